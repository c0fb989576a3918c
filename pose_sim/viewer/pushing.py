"""Dragging a link's own shape pushes it, while that is switched on. Dragging an object carries it."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import viser

from pose_sim import rotations
from pose_sim.rotations import Array
from pose_sim.viewer.messages import Grab


class Pushing:
    """One grab at a time: the newest, until its user lets go or leaves."""

    def __init__(self, server: viser.ViserServer, links: Mapping[str, viser.FrameHandle]) -> None:
        self.grab: Grab | None = None
        self._holder: int | None = None
        self._links = links
        self._switch = server.gui.add_checkbox("Push links", False, hint="Drag a link itself, to push it.")
        self._switch.on_update(self._on_switch)
        server.on_client_disconnect(self._on_disconnect)

    @property
    def on(self) -> bool:
        return self._switch.value

    def allow(self, name: str, node: viser.FrameHandle, allowed: bool) -> None:
        """Whether a link or an object can be dragged."""
        node.remove_drag_callback()
        if allowed:
            node.on_drag(partial(self._on_drag, name))
        else:
            self.let_go_of(name)

    def let_go_of(self, name: str) -> None:
        if (grab := self.grab) and grab.link == name:
            self.grab = self._holder = None

    async def _on_switch(self, _: viser.GuiEvent[Any]) -> None:
        """It takes a switch, because a link that can be dragged keeps the pointer from a handle within it."""
        for link, node in self._links.items():
            self.allow(link, node, self.on)

    async def _on_drag(self, link: str, event: viser.SceneNodeDragEvent[Any]) -> None:
        if event.phase == "end":
            await self._on_disconnect(event.client)
        elif event.phase == "start" and (self.on or link not in self._links):
            link_from_world = rotations.conjugate(np.roll(event.target.wxyz, -1))
            point = rotations.rotate(link_from_world, np.array(event.start_position) - event.target.position)
            self._holder = event.client_id
            self._hold(link, point, event.end_position)
        elif (grab := self.grab) and event.client_id == self._holder:
            self._hold(link, grab.point, event.end_position)

    def _hold(self, link: str, point: Array, pointer: tuple[float, float, float]) -> None:
        if np.isfinite([*point, *pointer]).all():
            self.grab = Grab(link, point, np.array(pointer))

    async def _on_disconnect(self, client: viser.ClientHandle) -> None:
        if client.client_id == self._holder:
            self.grab = self._holder = None
