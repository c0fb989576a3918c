"""Live plots of the last seconds' tracking errors and efforts."""

import html
import itertools
import math
import time
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import viser
from viser import uplot

from pose_sim.model.description import Model
from pose_sim.rotations import Array
from pose_sim.viewer.messages import Frame
from pose_sim.viewer.scene import separation
from pose_sim.viewer.sliders import commanded_joints

_COLORS = ("#38bdf8", "#fb923c", "#4ade80", "#f472b6", "#facc15", "#a78bfa", "#f87171", "#2dd4bf")
_WINDOW = 10.0  # s of simulation time.
_MOST_SAMPLES = 1000  # In slow motion, the window would hold any number.
_REDRAW_PERIOD = 0.2  # s. Each redraw sends every sample.
# An axis spans zero, and no less than this. Its labels have three decimals at most, and so they stay true.
_Y_RANGE: Any = {"min": {"soft": -0.05, "mode": 1, "pad": 0.1}, "max": {"soft": 0.05, "mode": 1, "pad": 0.1}}


class _Line(NamedTuple):
    label: str
    color: str


_LINK_LINE = _Line("link target", "#f1f5f9")


class Plots:
    """Shows as many joints at once as there are colours; a menu offers the others."""

    def __init__(self, server: viser.ViserServer, model: Model) -> None:
        self._dofs = model.dofs
        joints = [joint.name for joint in commanded_joints(model)]
        self._groups, self._colors = _groups(joints), dict(zip(joints, itertools.cycle(_COLORS)))
        self._samples: deque[tuple[Frame, float]] = deque(maxlen=_MOST_SAMPLES)
        """Each frame, with the largest distance of a link from its target."""
        self._drawn_at = -math.inf

        gui = server.gui
        self.panel = gui.add_panel()
        with self.panel.add_tab("Tracking", viser.Icon.CHART_LINE):
            self._menu = gui.add_dropdown("Joints", list(self._groups))
            self._legend = gui.add_html("")
            self._errors = _add_plot(gui, "Error, mrad or mm")
            self._efforts = _add_plot(gui, "Effort, N·m or N")

    def show(self, frame: Frame, link_poses: Mapping[str, Array]) -> None:
        if not self._samples or (frame.time > self._samples[-1][0].time and not frame.ahead):
            misses = [separation(link_poses[link], pose)[0] for link, pose in frame.link_targets.items()]
            self._samples.append((frame, float(max(misses, default=0.0))))
        while self._samples[0][0].time < self._samples[-1][0].time - _WINDOW:
            self._samples.popleft()
        if time.monotonic() - self._drawn_at > _REDRAW_PERIOD:
            self._drawn_at = time.monotonic()
            self._draw()

    def _draw(self) -> None:
        joints = self._groups[self._menu.value]
        dofs = [self._dofs[joint].start for joint in joints]
        frames, link_errors = zip(*self._samples, strict=True)
        times = np.array([frame.time for frame in frames]) - frames[-1].time
        errors = np.array([(frame.joint_targets - frame.positions)[dofs] for frame in frames])
        efforts = np.array([frame.efforts[dofs] for frame in frames])
        lines = [_Line(joint, self._colors[joint]) for joint in joints]
        self._legend.content = _legend([*lines, _LINK_LINE])
        _fill(self._errors, times, 1000 * np.column_stack([errors, link_errors]), [*lines, _LINK_LINE])
        _fill(self._efforts, times, efforts, lines)


def _groups(joints: list[str]) -> dict[str, list[str]]:
    """The menu: all joints, a plotful at a time, and then each alone."""
    size = len(_COLORS)
    plotfuls = [joints[first : first + size] for first in range(0, len(joints), size)]
    together = {f"{group[0]} … {group[-1]}": group for group in plotfuls if len(group) > 1}
    return (together if len(plotfuls) > 1 else {"(all)": joints}) | {joint: [joint] for joint in joints}


def _add_plot(gui: viser.GuiApi, title: str) -> viser.GuiUplotHandle:
    return gui.add_uplot(
        (np.zeros(1), np.zeros(1)),
        (uplot.Series(), uplot.Series()),
        title=title,
        scales={"x": uplot.Scale(time=False, range=(-_WINDOW, 0.0)), "y": uplot.Scale(range=_Y_RANGE)},
        axes=_axes(0.0),
        legend=uplot.Legend(show=False),
        height=170,
        padding=(8, 16, 0, 0),
    )


def _axes(peak: float) -> tuple[uplot.Axis, uplot.Axis]:
    """With room for the longest label of values up to this size."""
    characters = max(len("-0.025"), len(f"-{2 * peak:,.0f}"))
    return uplot.Axis(size=30), uplot.Axis(size=16 + 7 * characters)


def _fill(plot: viser.GuiUplotHandle, times: Array, values: Array, lines: Sequence[_Line]) -> None:
    series = (
        uplot.Series(label=label, stroke=color, width=1.5, points={"show": False}) for label, color in lines
    )
    layout = (uplot.Series(label="time"), *series), _axes(float(np.abs(values).max(initial=0.0)))
    if layout != (plot.series, plot.axes):  # viser would send them even so, and the page redraw its plot.
        plot.series, plot.axes = layout
    plot.data = (times, *values.T)


def _legend(lines: Sequence[_Line]) -> str:
    entries = "".join(
        f'<span><span style="color: {color}">●</span> {html.escape(label)}</span>' for label, color in lines
    )
    style = "display: flex; flex-wrap: wrap; gap: 0 0.8em; padding: 0 1em 0.8em; font-size: 0.75em"
    return f'<div style="{style}">{entries}</div>'
