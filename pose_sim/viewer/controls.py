"""What users can operate: the buttons, a slider for each joint, a link's handle, links and objects."""

import math
import threading
import time
from collections.abc import Mapping
from typing import Any

import numpy as np
import viser

from pose_sim.model.description import Model
from pose_sim.rotations import Array
from pose_sim.viewer.messages import Action, Frame, Request
from pose_sim.viewer.pushing import Pushing
from pose_sim.viewer.scene import Scene, place
from pose_sim.viewer.sliders import LEFT_ALONE, JointSlider, commanded_joints
from pose_sim.viewer.status import Status
from pose_sim.viewer.world import World

_NO_LINK = "(none)"
_HOW_TO_AIM = "Drag the handle or a slider to move the robot."
_HOW_TO_PUSH = "Drag a link to push it. The further, the harder."


class Controls:
    """The callbacks are coroutines so that viser runs them in order, on its event loop's thread."""

    def __init__(
        self,
        server: viser.ViserServer,
        model: Model,
        tip_link: str | None,
        scene: Scene,
    ) -> None:
        links = scene.movable_links
        self._lock = threading.Lock()
        self._request = Request()
        self._dragged_at = -math.inf
        self._dragging = False

        gui = server.gui
        self._pause = self._add_button(gui, "Pause", viser.Icon.PLAYER_PAUSE, "pause")
        self._resume = self._add_button(gui, "Resume", viser.Icon.PLAYER_PLAY, "resume")
        self._add_button(gui, "Reset", viser.Icon.RESTORE, "reset")
        self._status = Status(gui)
        self._ghost = gui.add_checkbox("Target ghost", True)
        self._pushing = Pushing(server, links)
        self._link = gui.add_dropdown(
            "Handle on",
            [_NO_LINK, *(link for link in links if link != _NO_LINK)],
            initial_value=tip_link if tip_link in links else _NO_LINK,
            hint="Drag the handle in the scene to give this link a target.",
        )
        self._release = self._add_button(gui, "Release links", viser.Icon.HAND_OFF, "release")
        self._world = World(server, scene, self._pushing, self._status.notice)
        with gui.add_folder("Joint targets"):
            self._sliders = [
                JointSlider(gui, model, joint, self._aim, self._status.notice)
                for joint in commanded_joints(model)
            ]
        self._handle = server.scene.add_transform_controls(
            "/handle", scale=90, fixed=True, line_width=3, depth_test=False, visible=False
        )
        self._handle.on_update(self._on_drag)
        self._link.on_update(self._on_other_link)
        server.on_client_disconnect(self._on_disconnect)

    @property
    def ghost_wanted(self) -> bool:
        return self._ghost.value

    def take_request(self) -> Request:
        """What users did since the last call."""
        with self._lock:
            request, self._request = self._request, Request()
        request.grab, request.forces = self._pushing.grab, self._world.forces_wanted
        request.drop = self._world.drops.pop(0) if self._world.drops else None
        return request

    def enter(self, slider_id: str, text: str) -> None:
        for slider in self._sliders:
            if slider.id == slider_id:
                slider.enter(text)

    def show(self, frame: Frame, link_poses: Mapping[str, Array]) -> None:
        self._world.show(frame)
        self._pause.visible, self._resume.visible = not frame.paused, frame.paused
        self._status.show(frame, _HOW_TO_PUSH if self._pushing.on else frame.why_no_handle or _HOW_TO_AIM)
        for slider in self._sliders:
            slider.show(frame)
        link = self._link.value
        self._link.visible = self._release.visible = not frame.why_no_handle
        self._release.disabled = not frame.link_targets
        self._handle.visible = self._link.visible and link != _NO_LINK and not self._pushing.on
        if self._handle.visible and not self._dragging and time.monotonic() - self._dragged_at > LEFT_ALONE:
            place(self._handle, frame.link_targets.get(link, link_poses[link]))

    def _add_button(
        self, gui: viser.GuiApi, label: str, icon: viser.IconName, action: Action
    ) -> viser.GuiButtonHandle:
        button = gui.add_button(label, icon=icon, color="gray")

        @button.on_click
        async def _(_: viser.GuiEvent[Any]) -> None:
            with self._lock:
                self._request.action = action

        return button

    def _aim(self, joint: str, target: float) -> None:
        with self._lock:
            self._request.joint_targets[joint] = target

    async def _on_other_link(self, _: viser.GuiEvent[Any]) -> None:
        self._dragged_at = -math.inf

    async def _on_drag(self, event: viser.TransformControlsEvent) -> None:
        self._dragging = event.phase != "end"
        self._dragged_at = time.monotonic()
        pose = np.concatenate([self._handle.position, np.roll(self._handle.wxyz, -1)])
        if event.phase == "update" and self._link.value != _NO_LINK and np.isfinite(pose).all():
            with self._lock:
                self._request.link_targets[self._link.value] = pose

    async def _on_disconnect(self, _: viser.ClientHandle) -> None:
        self._dragging = False
