"""The objects in the scene, the contact forces, the collision shapes, and the controls for them."""

import itertools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import viser

from pose_sim.errors import PoseSimError
from pose_sim.model.contact_settings import ObjectSettings
from pose_sim.model.description import IDENTITY
from pose_sim.rotations import Array
from pose_sim.scene.colliders import of_links, of_object
from pose_sim.viewer.colliders import add_collider
from pose_sim.viewer.looks import FORCE_COLOR, Arrows, object_color
from pose_sim.viewer.messages import Drop, Frame
from pose_sim.viewer.pushing import Pushing
from pose_sim.viewer.scene import Scene, add_parts, place
from pose_sim.viewer.shapes import object_parts

_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
_PLACES = 12  # Boxes that are dropped in a row start apart, on a spiral.


@dataclass
class _Drawn:
    settings: ObjectSettings
    node: viser.FrameHandle
    visuals: list[viser.SceneNodeHandle]
    collider: viser.FrameHandle | None = None
    pose: Array | None = None
    draggable: bool = False


class World:
    def __init__(
        self, server: viser.ViserServer, scene: Scene, pushing: Pushing, notice: Callable[[str], None]
    ) -> None:
        self._api, self._scene, self._pushing, self._notice = server.scene, scene, pushing, notice
        self._objects: dict[str, _Drawn] = {}
        self._numbers, self._dropped = itertools.count(), itertools.count()
        self._link_colliders: list[viser.FrameHandle] | None = None
        self._arrows: viser.SceneNodeHandle | None = None
        self._switches = (False, False)
        self.drops: list[Drop] = []
        gui = server.gui
        with gui.add_folder("World"):
            gui.add_button("Drop a box", icon=viser.Icon.CUBE_PLUS, color="gray").on_click(self._on_drop)
            self._forces = gui.add_checkbox("Contact forces", False)
            self._shapes = gui.add_checkbox("Collision shapes", False)
            self._fixed = gui.add_checkbox(
                "Drag fixed", False, hint="Lets you drag fixed objects, as you can free ones."
            )

    @property
    def forces_wanted(self) -> bool:
        return self._forces.value

    def show(self, frame: Frame) -> None:
        if frame.objects is not None:
            self._update(frame.objects)
        switches = self._shapes.value, self._fixed.value
        if frame.objects is not None or switches != self._switches:
            self._switches = switches
            self._show_colliders(switches[0])
            for name, drawn in self._objects.items():
                if drawn.draggable != (wanted := switches[1] or drawn.settings.mass is not None):
                    drawn.draggable = wanted
                    self._pushing.allow(name, drawn.node, wanted)
        for drawn, pose in zip(self._objects.values(), frame.object_poses, strict=True):
            if np.isfinite(pose).all() and (drawn.pose is None or np.abs(pose - drawn.pose).max() > 1e-6):
                drawn.pose = pose
                place(drawn.node, pose)
        self._show_arrows(frame.arrows)

    def _update(self, objects: Mapping[str, ObjectSettings]) -> None:
        """Those that look as they did keep their nodes."""
        looks = {name: replace(own, pose=IDENTITY, friction=None) for name, own in objects.items()}
        for name in [name for name, drawn in self._objects.items() if looks.get(name) != drawn.settings]:
            self._pushing.let_go_of(name)
            self._objects.pop(name).node.remove()
        self._objects = {name: self._objects.get(name) or self._add(name, own) for name, own in looks.items()}

    def _add(self, name: str, settings: ObjectSettings) -> _Drawn:
        node = self._api.add_frame(f"/objects/{next(self._numbers)}", show_axes=False)
        return _Drawn(settings, node, add_parts(self._api, node.name, object_parts(name, settings)))

    def _show_colliders(self, on: bool) -> None:
        """In place of the visuals. They are built when they are first asked for."""
        try:
            if on:
                self._build_colliders()
        except PoseSimError as error:
            self._notice(f"Some collision shapes cannot be shown: {error}")
        drawn = self._objects.values()
        for node in (*(self._link_colliders or ()), *(each.collider for each in drawn if each.collider)):
            node.visible = on
        for visual in (*self._scene.visuals, *(node for each in drawn for node in each.visuals)):
            visual.visible = not on

    def _build_colliders(self) -> None:
        if self._link_colliders is None:
            self._link_colliders = []
            for collider, _ in of_links(self._scene.tree):
                parent = self._scene.links[collider.name].name
                self._link_colliders.append(add_collider(self._api, parent, collider))
        for name, drawn in self._objects.items():
            if not drawn.collider:
                collider = of_object(name, drawn.settings).collider
                drawn.collider = add_collider(
                    self._api, drawn.node.name, collider, object_color(name, drawn.settings)
                )

    def _show_arrows(self, arrows: Arrows | None) -> None:
        if arrows and arrows.cut:
            self._notice(arrows.cut)
        if arrows and len(arrows.forces):
            width = self._scene.size / 650
            self._arrows = self._api.add_arrows(
                "/forces",
                arrows.ends(),
                FORCE_COLOR,
                shaft_radius=width,
                head_radius=2.5 * width,
                head_length=5 * width,
            )
        elif self._arrows:
            self._arrows.remove()
            self._arrows = None

    async def _on_drop(self, event: viser.GuiEvent[Any]) -> None:
        """From a little nearer than what this user looks at, and higher."""
        if not event.client:
            return
        camera, size = event.client.camera, self._scene.size
        side, count = float(f"{size / 18:.1g}"), next(self._dropped) % _PLACES
        bearing = math.atan2(*(camera.position - camera.look_at)[1::-1])
        centre = camera.look_at[:2] + 0.3 * size * _direction(bearing)
        x, y = centre + 1.5 * side * math.sqrt(count) * _direction(count * _GOLDEN_ANGLE)
        z = max(camera.look_at[2], self._scene.floor) + 0.25 * size
        self.drops.append(Drop(side, np.array([x, y, z]), self._scene.floor, 6 * size))


def _direction(angle: float) -> Array:
    return np.array([math.cos(angle), math.sin(angle)])
