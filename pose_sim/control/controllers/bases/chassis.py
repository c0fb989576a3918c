"""Where a base's frame and wheels are in the robot, with every joint at zero."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from pose_sim import rotations
from pose_sim.control.controllers.bases.drive import Drive
from pose_sim.errors import ConfigError, suggestion
from pose_sim.model import Model
from pose_sim.model.description import IDENTITY, Joint
from pose_sim.rotations import Array


class Chassis:
    def __init__(self, model: Model, drive: Drive) -> None:
        self._model, links, wiring = model, model.inbound_joint, drive.wiring
        self.wheels, self.steering = (
            [self._joint(name) for name in names] for names in (drive.wheels, drive.steering)
        )
        prefixed = wiring.prefix + wiring.base_frame
        self.link = prefixed if prefixed in links else wiring.base_frame
        """That of `base_frame_id`."""
        if self.link not in links:
            raise ConfigError(
                f"base_frame_id: there is no link {self.link!r}. {suggestion(self.link, links)}"
            )
        if wiring.odom_frame in ("", wiring.base_frame):
            raise ConfigError(f"odom_frame_id cannot be {wiring.odom_frame!r}: it needs a name of its own.")
        self.carrier = self._carrier(self.link)
        """The joint on which it moves. None if it is fixed to the world."""

    @property
    def rolls(self) -> bool:
        """Whether the wheels have to carry it."""
        return self.carrier is not None and self.carrier.type == "floating"

    def pose(self, link: str) -> Array:
        """In the base's frame."""
        return rotations.compose(rotations.invert(self._placed(self.link)), self._placed(link))

    def axle(self, joint: Joint) -> Array:
        """Its axis, in the base's frame."""
        return rotations.rotate(self.pose(joint.child)[3:], joint.axis)

    def coupled(self, joint: Joint) -> list[Joint]:
        """A joint, and those that mimic it."""
        joints = self._model.movable_joints
        return [each for each in joints if joint.name in (each.name, each.mimic and each.mimic.leader)]

    def solids(self, joint: Joint) -> list[str]:
        """The links with a collision shape that this joint moves, and no later one."""
        links = (link for link in self._model.links if link.collisions)
        return [link.name for link in links if self._carrier(link.name) == joint]

    def carries_joints(self, joint: Joint) -> bool:
        parents = (each.parent for each in self._model.movable_joints if each.parent)
        return any(self._carrier(parent) == joint for parent in parents)

    def _joint(self, name: str) -> Joint:
        """In a chain, the names of controllers stand in front of it."""
        while name not in self._model.joint and "/" in name:
            name = name.partition("/")[2]
        if (joint := self._model.joint.get(name)) is None or joint.dof_count > 1:
            raise ConfigError(f"{name!r} is no joint of a wheel.")
        return joint

    def _carrier(self, link: str) -> Joint | None:
        return next((joint for joint in self._above(link) if joint.dof_count), None)

    def _placed(self, link: str) -> Array:
        pose = np.array(IDENTITY)
        for joint in self._above(link):
            pose = rotations.compose(joint.parent_from_joint, pose)
        return pose

    def _above(self, link: str | None) -> Iterator[Joint]:
        while link is not None:
            yield (joint := self._model.inbound_joint[link])
            link = joint.parent
