"""What it means in the simulation that MoveIt has attached an object to a link."""

import logging
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from pose_sim import rotations
from pose_sim.ros.moveit.scene.messages import Shape, is_near
from pose_sim.ros.moveit.scene.shapes import volume
from pose_sim.ros.node.loop import Loop
from pose_sim.ros.node.objects import WorldObjects
from pose_sim.rotations import Array

logger = logging.getLogger(__name__)

DENSITY = 500.0
"""kg/m³, which is about wood's. MoveIt drops the weight that it is told."""

_LEAST_MASS = 1e-6
_TRAIL_RATE, _TRAIL_LENGTH = 50.0, 250
_ASTRAY = 0.005, 0.1  # Metres and radians.
_BESIDE_TRAIL = 0.02  # Metres.


@dataclass
class _Grasp:
    link: str
    link_from_object: Array
    trail: deque[Array] = field(default_factory=lambda: deque(maxlen=_TRAIL_LENGTH))
    """The link's latest poses."""


class Grasps:
    """Poses are those of the simulation's objects. Not for the loop's own thread."""

    def __init__(self, loop: Loop, objects: WorldObjects, mode: Callable[[], str]) -> None:
        self._loop, self._sim, self._objects, self._mode = loop, loop.commander.sim, objects, mode
        self._held: dict[str, _Grasp] = {}
        """Replaced, and never changed in place, since the loop reads it."""
        loop.every(_TRAIL_RATE, self._extend_trails, lambda: bool(self._held))

    def __contains__(self, name: str) -> bool:
        return name in self._held

    def mass_for(self, name: str, shapes: Sequence[Shape]) -> float:
        mass = max(DENSITY * volume(shapes), _LEAST_MASS)
        logger.info(
            "%r is free from now on. At %g kg/m³ it has %.3g kg; `objects` can say otherwise.",
            name,
            DENSITY,
            mass,
        )
        return mass

    def begin(self, name: str, link: str, link_from_object: Array) -> None:
        """Of a free object. MoveIt repeats this with every change of its scene."""
        old, grasp = self._held.get(name), _Grasp(link, link_from_object)
        if old and old.link == link and is_near(old.link_from_object, link_from_object):
            return

        def take() -> None:
            grasp.trail.append(self._sim.link_pose(link)[0])
            self._sim.detach(name)
            if self._mode() == "attach":
                pose = rotations.compose(grasp.trail[0], link_from_object)
                if not is_near(pose, self._sim.object_pose(name)[0], *_ASTRAY):  # The link has gone ahead.
                    self._sim.set_object_state(name, pose)
                self._sim.attach(name, link)

        self._loop.call(take)
        self._held = {**self._held, name: grasp}
        outcome = "It is fixed there" if self._mode() == "attach" else "Only contact holds it"
        logger.info("MoveIt has attached %r to %r. %s.", name, link, outcome)

    def end(self, name: str) -> None:
        def release() -> None:
            if name in self._sim.attachments():
                self._sim.detach(name)

        if name in self._held:
            self._held = {other: grasp for other, grasp in self._held.items() if other != name}
            self._loop.call(release)

    def has_carried(self, name: str, pose: Array) -> bool:
        """Whether MoveIt has had it there of late. It tells of a detach, and of a move after that, as one."""
        grasp = self._held[name]
        trail = self._loop.call(lambda: np.array([*grasp.trail, self._sim.link_pose(grasp.link)[0]]))
        points = rotations.compose(trail, grasp.link_from_object)[:, :3]
        strides = np.linalg.norm(np.diff(points, axis=0), axis=1)
        return bool((np.linalg.norm(points[1:] - pose[:3], axis=1) < _BESIDE_TRAIL + strides).any())

    def _extend_trails(self) -> None:
        for grasp in self._held.values():
            grasp.trail.append(self._sim.link_pose(grasp.link)[0])
