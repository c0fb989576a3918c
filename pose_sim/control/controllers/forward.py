"""The forward position, velocity and effort controllers."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pose_sim.control.controllers.controller import Controller, Goal
from pose_sim.control.controllers.hardware import Hardware
from pose_sim.control.controllers.parameters import Declaration, require_sound
from pose_sim.control.controllers.reported_state import FIELDS
from pose_sim.errors import CommandError
from pose_sim.rotations import Array


class ForwardController(Controller):
    """Passes on one value per joint. As in ros2_control, it stands until the next."""

    can_chain = True

    def __init__(self, declaration: Declaration, hardware: Hardware, interface: str | None = None) -> None:
        interface = interface or declaration.text("interface_name", choices=FIELDS)
        super().__init__(declaration, hardware, declaration.names("joints"), (interface,), ())
        self.topic = declaration.topic("~/commands")

    @property
    def busy(self) -> bool:
        return False

    def command(self, values: Sequence[float]) -> None:
        self._require_active()
        row = sound_command(values, self.claims)
        if not (self.goal and self.goal.active):
            self.goal = Goal(self._commander)
        self.outlet.write(row, self.goal)

    def abort(self, reason: str) -> None:
        if self.state == "active":
            self.outlet.withdraw_efforts()
        super().abort(reason)

    def _hold(self) -> None:
        self.outlet.stop()


def sound_command(values: Sequence[float], claims: Sequence[str]) -> Array:
    if len(values) != len(claims):
        raise CommandError(f"The command has {len(values)} values for {len(claims)} joints.")
    for claim, value in zip(claims, values, strict=True):
        joint, _, interface = claim.rpartition("/")
        require_sound(value, f"{interface} for {joint!r}")
    return np.array(values, float)
