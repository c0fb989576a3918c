"""What the controllers share that others can be chained to."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from pose_sim.control.controllers.chaining.references import References
from pose_sim.control.controllers.controller import Controller, Goal
from pose_sim.control.setpoints.spline import TIME_TOLERANCE
from pose_sim.errors import CommandError


class ChainableController(Controller):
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
            self.goal, self._updated = Goal(self._commander), self._commander.time
            self.goal.result.add_done_callback(lambda result: self._paused(result.result().reason))
            self._begin()

    def reset(self) -> None:
        self.abort("The simulation was reset.")
        self.activate()

    def update(self) -> None:
        elapsed = self._commander.time - self._updated
        if self.goal and self.goal.active and elapsed > TIME_TOLERANCE:
            self._updated = self._commander.time
            self._control(self.goal, elapsed)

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

    def _control(self, goal: Goal, elapsed: float) -> None:
        """One cycle, `elapsed` seconds after the last."""
        raise NotImplementedError

    def _paused(self, reason: str) -> None:
        self.outlet.withdraw_efforts()
        self.references.drop(reason)

    def _hold(self) -> None:
        self.outlet.stop()
