"""The page around the scene: its title, how its boxes take typing, and where its panels stand."""

import json
from collections.abc import Callable
from typing import Any

import viser
from viser._messages import RunJavascriptMessage

from pose_sim.viewer.scene import ACCENT

_PANEL_WIDTH = 310

_SCRIPT = """
document.title = title;
const again = "poseSimMailbox" in window;  // A page that outlives its node gets the next one's script.
window.poseSimMailbox = mailbox;
const tell = (...news) => __viserMutable.sendMessage({
    type: "GuiUpdateMessage", uuid: poseSimMailbox, updates: {value: JSON.stringify([Math.random(), ...news])}
});

// viser drops what a page says before its camera is known, so this asks until the controls have moved.
function widen(tries) {
    if (innerWidth < 1200 || __viserMutable.canvas?.getBoundingClientRect().right < innerWidth - 100) return;
    tell("wide");
    if (tries) setTimeout(widen, 500, tries - 1);
}
setTimeout(widen, 0, 60);
if (again) return;

// viser would send a box's number at each key, and overwrite it at each redrawing. So it sees no typing.
let endTyping = null;
addEventListener("input", event => {
    const box = event.target, slider = box.closest(".mantine-Slider-root + *")?.previousElementSibling;
    if (!slider) return;
    event.stopImmediatePropagation();
    if (endTyping) return;
    const value = Object.getOwnPropertyDescriptor(box, "value");
    Object.defineProperty(box, "value", {...value, set() {}});
    box.setSelectionRange = () => {};  // A new setpoint would move the caret.
    endTyping = entered => {
        if (entered) tell("typed", slider.id, box.value);
        Object.defineProperty(box, "value", value);
        delete box.setSelectionRange;
        box.value = box.defaultValue;
        endTyping = null;
    };
}, true);
addEventListener("focusout", () => endTyping?.(true), true);
addEventListener("keydown", event => {
    if (!endTyping) return;
    event.stopPropagation();
    if (event.key == "Enter" || event.key == "Escape") endTyping(event.key == "Enter");
}, true);
"""


def set_up_page(
    server: viser.ViserServer, title: str, plots: viser.PanelHandle, on_typed: Callable[[str, str], None]
) -> None:
    """The panels are docked, so they never cover the robot. In a narrow window they share one side.

    `on_typed` gets a slider's id, and the text that was entered in its box.
    """
    gui = server.gui
    gui.configure_theme(dark_mode=True, show_logo=False, show_share_button=False, brand_color=ACCENT)
    plots.dock_left()
    plots.set_width(_PANEL_WIDTH)
    gui.main_panel.dock_above(plots)

    # viser has no public way to run a script, or to hear from one. This one writes into a hidden box.
    mailbox = gui.add_text("", "", visible=False)
    constants = f"const [title, mailbox] = {json.dumps([title, mailbox._impl.uuid])};"
    gui._websock_interface.queue_message(RunJavascriptMessage(constants + _SCRIPT))

    @mailbox.on_update
    async def _(event: viser.GuiEvent[Any]) -> None:
        match json.loads(mailbox.value):
            case [_, "wide"] if event.client:
                event.client.gui.main_panel.dock_right()
            case [_, "typed", str(slider), str(text)]:
                on_typed(slider, text)
