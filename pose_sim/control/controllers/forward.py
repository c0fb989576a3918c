"""The forward position, velocity and effort controllers."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pose_sim.control.commander import Commander
from pose_sim.control.controllers.controller import Controller, Goal
from pose_sim.control.controllers.parameters import Declaration, require_sound
from pose_sim.errors import CommandError

_INTERFACES = ("position", "velocity", "effort")


class ForwardController(Controller):
    """Passes one value per joint to the drives. As in ros2_control, it stands until the next."""

    def __init__(self, declaration: Declaration, commander: Commander, interface: str | None = None) -> None:
        self._interface = interface or declaration.text("interface_name", choices=_INTERFACES)
        super().__init__(declaration, commander, declaration.names("joints"), (self._interface,), ())

    def command(self, values: Sequence[float]) -> None:
        self._require_active()
        if len(values) != len(self.joints):
            raise CommandError(f"The command has {len(values)} values for {len(self.joints)} joints.")
        for joint, value in zip(self.joints, values, strict=True):
            require_sound(value, f"{self._interface} for {joint!r}")
        if not (self.goal and self.goal.active):
            self.goal = Goal(self._commander)
        positions, velocities, efforts = (
            np.array(values, float) if interface == self._interface else None for interface in _INTERFACES
        )
        self._commander.command(self._dofs, positions, velocities, efforts, owner=self.goal, expires=False)

    def _hold(self) -> None:
        if self._interface != "position":  # A position stands by itself.
            self._commander.brake(self._dofs)
