"""The passthrough controller of ros2_control's demonstration of chains."""

from __future__ import annotations

from collections.abc import Sequence

from pose_sim.control.controllers.chaining.chainable import ChainableController
from pose_sim.control.controllers.controller import Goal
from pose_sim.control.controllers.forward import sound_command
from pose_sim.control.controllers.hardware import Hardware
from pose_sim.control.controllers.parameters import Declaration


class PassthroughController(ChainableController):
    """Has a reference for each of its command interfaces, and of the same name."""

    def __init__(self, declaration: Declaration, hardware: Hardware) -> None:
        claims = declaration.names("interfaces")
        joints = tuple(dict.fromkeys(claim.rpartition("/")[0] for claim in claims))
        interfaces = tuple(dict.fromkeys(claim.rpartition("/")[2] for claim in claims))
        super().__init__(declaration, hardware, joints, interfaces, (), claims=claims)
        self.outlet.require_drives()
        self._export(claims, {joint: hardware.joint_behind(joint) for joint in joints})
        self.topic = declaration.topic("~/commands")

    def command(self, values: Sequence[float]) -> None:
        self._refer(dict(zip(self.claims, sound_command(values, self.claims), strict=True)))

    def _control(self, goal: Goal, elapsed: float) -> None:
        self.outlet.write(self.references.at(self._commander.time + self.period), goal)
