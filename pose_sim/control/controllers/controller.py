"""What all controllers share: joints, a life cycle, and goals that always end with a result."""

from __future__ import annotations

from concurrent.futures import Future
from dataclasses import dataclass
from enum import Enum, IntEnum
from typing import Literal

from pose_sim.control.commander import Commander
from pose_sim.control.controllers.parameters import Declaration
from pose_sim.control.setpoints.spline import Spline
from pose_sim.errors import CommandError

State = Literal["unloaded", "unconfigured", "inactive", "active"]
INTERFACES = ("position", "velocity", "acceleration", "effort")


class Status(Enum):
    SUCCEEDED = "succeeded"
    ABORTED = "aborted"
    CANCELED = "canceled"


class Code(IntEnum):
    """FollowJointTrajectory's error codes."""

    SUCCESSFUL = 0
    INVALID_GOAL = -1
    PATH_TOLERANCE_VIOLATED = -4
    GOAL_TOLERANCE_VIOLATED = -5


@dataclass(frozen=True)
class Result:
    status: Status
    reason: str = ""
    code: Code = Code.SUCCESSFUL


class Goal:
    """Has a controller's joints until it ends, which it does once."""

    def __init__(self, commander: Commander) -> None:
        self._commander = commander
        self.result: Future[Result] = Future()

    @property
    def active(self) -> bool:
        return not self.result.done()

    def end(self, result: Result) -> None:
        if self.active:
            self._commander.release(self)
            self.result.set_result(result)

    def displaced(self, reason: str) -> None:
        self.end(Result(Status.ABORTED, reason, Code.INVALID_GOAL))


class Controller:
    """By itself, one that commands nothing: a broadcaster. Only the commander's thread may call it."""

    def __init__(
        self,
        declaration: Declaration,
        commander: Commander,
        joints: tuple[str, ...] = (),
        command_interfaces: tuple[str, ...] = (),
        state_interfaces: tuple[str, ...] = ("position", "velocity"),
    ) -> None:
        self.name, self.type, self.joints = declaration.name, declaration.type, joints
        self.command_interfaces, self.state_interfaces = command_interfaces, state_interfaces
        self.state: State = "inactive"
        self.goal: Goal | None = None
        """The latest, which may have ended."""
        self._commander = commander
        self._dofs = commander.dofs(joints)

    def update(self) -> None:
        """Judges the active goal by the present state."""

    def cancel(self, goal: Goal) -> None:
        if goal.active:
            self._stop(goal, Result(Status.CANCELED, "The goal was cancelled."))

    def abort(self, reason: str) -> None:
        if self.goal and self.goal.active:
            self._stop(self.goal, Result(Status.ABORTED, reason, Code.INVALID_GOAL))

    def _require_active(self) -> None:
        if self.state != "active":
            raise CommandError(f"The controller is {self.state}. Activate it with switch_controller.")

    def _stop(self, goal: Goal, result: Result) -> None:
        goal.end(result)
        self._hold()

    def _hold(self) -> None:
        commander = self._commander
        commander.follow(self._dofs, Spline.constant(commander.time, commander.sim.positions[0, self._dofs]))
