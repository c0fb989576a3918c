"""What users can operate: the buttons, a slider for each joint, and the handle of a link."""

import math
import threading
import time
from collections.abc import Mapping
from typing import Any

import numpy as np
import viser

from pose_sim.model.description import Joint, Model
from pose_sim.rotations import Array
from pose_sim.viewer.messages import Action, Frame, Request
from pose_sim.viewer.scene import moving_joint, place

_NO_LINK = "(none)"
_LEFT_ALONE = 1.0  # s. A control that users have not touched for this long follows the simulation again.


def commanded_joints(model: Model) -> list[Joint]:
    """The one-DoF joints that follow no other."""
    return [joint for joint in model.movable_joints if joint.dof_count == 1 and joint.mimic is None]


class Controls:
    """The callbacks are coroutines so that viser runs them in order, on its event loop's thread."""

    def __init__(self, server: viser.ViserServer, model: Model, tip_link: str | None) -> None:
        self._model = model
        self._lock = threading.Lock()
        self._request = Request()
        self._touched: dict[str | None, float] = {}  # When, by joint; None is the handle.
        self._dragging = False

        gui = server.gui
        self._pause = self._add_button(gui, "Pause", viser.Icon.PLAYER_PAUSE, "pause")
        self._resume = self._add_button(gui, "Resume", viser.Icon.PLAYER_PLAY, "resume")
        self._add_button(gui, "Reset", viser.Icon.RESTORE, "reset")
        self._ghost = gui.add_checkbox("Target ghost", True)
        self._link = gui.add_dropdown(
            "Handle on",
            [_NO_LINK, *(link.name for link in model.links if moving_joint(model, link.name))],
            initial_value=tip_link if moving_joint(model, tip_link) else _NO_LINK,
            hint="Drag the handle in the scene to give this link a target.",
        )
        with gui.add_folder("Joint targets"):
            self._sliders = {joint.name: self._add_slider(gui, joint) for joint in commanded_joints(model)}
        self._handle = server.scene.add_transform_controls(
            "/handle", scale=90, fixed=True, line_width=3, depth_test=False, visible=False
        )
        self._handle.on_update(self._on_drag)
        server.on_client_disconnect(self._on_disconnect)

    @property
    def ghost_wanted(self) -> bool:
        return self._ghost.value

    def take_request(self) -> Request:
        """What users did since the last call."""
        with self._lock:
            request, self._request = self._request, Request()
        return request

    def show(self, frame: Frame, link_poses: Mapping[str, Array]) -> None:
        self._pause.visible, self._resume.visible = not frame.paused, frame.paused
        for joint, slider in self._sliders.items():
            target = round(float(frame.joint_targets[self._model.dofs[joint].start]), 3)
            shown = min(max(target, slider.min), slider.max)
            if self._is_left_alone(joint) and slider.value != shown:
                slider.value = shown  # type: ignore[misc]  # mypy misses the setter.
        link = self._link.value
        self._handle.visible = link != _NO_LINK
        if self._handle.visible and not self._dragging and self._is_left_alone(None):
            place(self._handle, frame.link_targets.get(link, link_poses[link]))

    def _is_left_alone(self, control: str | None) -> bool:
        return time.monotonic() - self._touched.get(control, -math.inf) > _LEFT_ALONE

    def _add_button(
        self, gui: viser.GuiApi, label: str, icon: viser.IconName, action: Action
    ) -> viser.GuiButtonHandle:
        button = gui.add_button(label, icon=icon, color="gray")

        @button.on_click
        async def _(_: viser.GuiEvent[Any]) -> None:
            with self._lock:
                self._request.action = action

        return button

    def _add_slider(self, gui: viser.GuiApi, joint: Joint) -> viser.GuiSliderHandle[float]:
        settings = self._model.settings.joints[joint.name]
        lower, upper = _slider_range(joint, float(settings.lower_limit), float(settings.upper_limit))
        slider = gui.add_slider(joint.name, lower, upper, 0.001, lower, marks=())

        @slider.on_update
        async def _(event: viser.GuiEvent[Any]) -> None:
            if event.client is None:  # Moved by `show`.
                return
            self._touched[joint.name] = time.monotonic()
            with self._lock:
                self._request.joint_targets[joint.name] = slider.value

        return slider

    async def _on_drag(self, event: viser.TransformControlsEvent) -> None:
        self._dragging = event.phase != "end"
        self._touched[None] = time.monotonic()
        if event.phase == "update":
            pose = np.concatenate([self._handle.position, np.roll(self._handle.wxyz, -1)])
            with self._lock:
                self._request.link_targets[self._link.value] = pose

    async def _on_disconnect(self, _: viser.ClientHandle) -> None:
        self._dragging = False


def _slider_range(joint: Joint, lower: float, upper: float) -> tuple[float, float]:
    """The joint's range in whole thousandths, cut down to what a slider can resolve."""
    reach = 10.0 if joint.type == "prismatic" else 2 * math.pi
    middle = min(max(0.0, lower), upper)
    first, last = math.ceil(1000 * max(lower, middle - reach)), math.floor(1000 * min(upper, middle + reach))
    return first / 1000, max(last, first + 1) / 1000
