"""One line that says what is going on, or why nothing is."""

import html
import math
import time

import viser

from pose_sim.viewer.messages import Frame

_SHOWN_FOR = 6.0  # s
_USUAL, _BUSY, _REFUSED = "#94a3b8", "#38bdf8", "#fb923c"


class Status:
    def __init__(self, gui: viser.GuiApi) -> None:
        self._line = gui.add_html("")
        self._notice, self._noticed_at = "", -math.inf

    def notice(self, text: str) -> None:
        self._notice, self._noticed_at = text, time.monotonic()

    def show(self, frame: Frame, usual: str) -> None:
        if frame.refusal:
            self.notice(frame.refusal)
        text, color = self._news(frame) or (usual, _USUAL)
        # Its height is fixed, so that no slider moves from under the pointer.
        style = f"color: {color}; height: 3.2em; overflow: auto; padding: 0 1em; font-size: 0.75em"
        self._line.content = f'<div role="status" style="{style}">{html.escape(text)}</div>'

    def _news(self, frame: Frame) -> tuple[str, str] | None:
        if frame.push_force is not None:
            when = " The simulation is paused." if frame.paused else ""
            return f"Pushing with {frame.push_force:.1f} N.{when}", _BUSY
        if frame.compiling:
            return "Compiling a step for this. The robot follows in a few seconds.", _BUSY
        if time.monotonic() - self._noticed_at < _SHOWN_FOR:
            return self._notice, _REFUSED
        return None
