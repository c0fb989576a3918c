"""The forward position, velocity and effort controllers."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pose_sim.control.controllers.controller import Controller, Goal
from pose_sim.control.controllers.hardware import Hardware
from pose_sim.control.controllers.parameters import Declaration, require_sound
from pose_sim.control.setpoints.spline import Indices
from pose_sim.errors import CommandError
from pose_sim.rotations import Array

_INTERFACES = ("position", "velocity", "effort")


class ForwardController(Controller):
    """Passes one value per joint to the drives. As in ros2_control, it stands until the next."""

    def __init__(self, declaration: Declaration, hardware: Hardware, interface: str | None = None) -> None:
        self._interface = interface or declaration.text("interface_name", choices=_INTERFACES)
        super().__init__(declaration, hardware, declaration.names("joints"), (self._interface,), ())
        self.topic = declaration.topic("~/commands")
        self._taken = self._dofs
        """The DoFs that its last command had to itself."""

    @property
    def busy(self) -> bool:
        return False

    def command(self, values: Sequence[float]) -> None:
        self._require_active()
        if len(values) != len(self.joints):
            raise CommandError(f"The command has {len(values)} values for {len(self.joints)} joints.")
        for joint, value in zip(self.joints, values, strict=True):
            require_sound(value, f"{self._interface} for {joint!r}")
        row = np.array(values, float)
        if self._interface == "effort":
            self._push(row)
        else:
            self._take(self._dofs, row)
            self._hardware.feed_forward(self._dofs)

    def abort(self, reason: str) -> None:
        if self._interface == "effort" and self.state == "active":
            pushed = self._dofs[self._hardware.efforts[self._dofs] != 0]
            self._hardware.efforts[pushed] = 0.0
            self._commander.add_efforts(pushed, self._hardware.efforts[pushed])
        super().abort(reason)

    def _push(self, efforts: Array) -> None:
        """On a joint that another controller steers, the effort adds to that one's."""
        self._hardware.efforts[self._dofs] = efforts
        alone = np.array([not self._hardware.is_steered(joint) for joint in self.joints])
        if alone.any():
            self._take(self._dofs[alone], efforts[alone])
        self._commander.add_efforts(self._dofs, efforts)

    def _take(self, dofs: Indices, values: Array) -> None:
        if not (self.goal and self.goal.active):
            self.goal = Goal(self._commander)
        positions, velocities, efforts = (values if each == self._interface else None for each in _INTERFACES)
        self._commander.command(dofs, positions, velocities, efforts, owner=self.goal, expires=False)
        self._taken = dofs

    def _hold(self) -> None:
        if self._interface != "position":  # A position stands by itself.
            self._commander.brake(self._taken)
