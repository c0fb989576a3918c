"""What the controllers share that others can be chained to."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping

from pose_sim.control.commander import Commander
from pose_sim.control.controllers.chaining.references import References
from pose_sim.control.controllers.controller import Controller, Goal
from pose_sim.control.setpoints.spline import TIME_TOLERANCE
from pose_sim.errors import CommandError


class _Duty(Goal):
    """Has the joints for as long as the controller runs, which is a motion only while a goal is in front."""

    def __init__(self, commander: Commander, references: References) -> None:
        super().__init__(commander)
        self._references = references

    @property
    def moves(self) -> bool:
        return self._references.serve_a_motion


class ChainableController(Controller, ABC):
    """Turns its references into commands, in every cycle.

    The newest command has a joint here too. So once another has taken one, the controller pauses until it
    gets a new reference.
    """

    can_chain = True
    references: References
    _updated = 0.0

    @property
    def moving(self) -> bool:
        return False  # The controller in front of it says so.

    def activate(self) -> None:
        if self.state == "active" and not self.busy:
            self.goal, self._updated = _Duty(self._commander, self.references), self._commander.time
            self.goal.result.add_done_callback(lambda result: self._paused(result.result().reason))
            self._begin()

    def reset(self) -> None:
        self.abort("The simulation was reset.")
        self.activate()

    def update(self) -> None:
        """A pause between two cycles adds none, so that a run does not depend on where it was paused."""
        now, before = self._commander.time, self._updated
        cycle, last = (math.floor((time + TIME_TOLERANCE) / self.period) for time in (now, before))
        if self.goal and self.goal.active and cycle > last:
            self._updated = now
            self._control(self.goal, now - before)

    def _export(self, names: Iterable[str], joints: Mapping[str, str]) -> None:
        self.references = References(names, joints, self.activate)

    def _refer(self, values: Mapping[str, float]) -> None:
        """Takes references from its own topic."""
        self._require_active()
        prefix = f"{self.name}/"
        if any(claim.startswith(prefix) for claim in self._hardware.claimed):
            raise CommandError("The controller is chained. Deactivate the one that has its references.")
        self.references.write(values)

    def _begin(self) -> None:
        """Starts from the present state."""

    @abstractmethod
    def _control(self, goal: Goal, elapsed: float) -> None:
        """One cycle, `elapsed` seconds after the last."""

    def _paused(self, reason: str) -> None:
        self.outlet.withdraw_efforts()
        self.references.drop(reason)

    def _hold(self) -> None:
        self.outlet.stop()
