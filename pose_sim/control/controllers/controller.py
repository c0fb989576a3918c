"""What all controllers share: joints, a life cycle, and goals that always end with a result."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from enum import Enum, IntEnum
from typing import Literal

from pose_sim.control.commander import Commander
from pose_sim.control.controllers.chaining.references import References
from pose_sim.control.controllers.hardware import Hardware
from pose_sim.control.controllers.outlet import Outlet
from pose_sim.control.controllers.parameters import Declaration
from pose_sim.control.sensors import Sensor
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
        self.on_displaced: Callable[[], None] = lambda: None

    @property
    def active(self) -> bool:
        return not self.result.done()

    @property
    def moves(self) -> bool:
        return self.active

    def end(self, result: Result) -> None:
        if self.active:
            self._commander.release(self)
            self.result.set_result(result)

    def displaced(self, reason: str) -> None:
        if self.active:
            self.end(Result(Status.ABORTED, reason, Code.INVALID_GOAL))
            self.on_displaced()


class Controller:
    """Only the commander's thread may call it."""

    action_type = ""
    """MoveIt's name for the type of its action, if it has one."""
    can_chain = False
    """Whether all its commands go through `outlet`, so that it may claim another controller's references."""
    references: References | None = None
    """Its own, if others can be chained to it."""
    exported_states: Sequence[str] = ()
    """The state interfaces that others may read under its name."""
    sensors: Sequence[Sensor] = ()
    sensor_interfaces: Sequence[str] = ()
    """The state interfaces that it reads beside those of its joints."""

    def __init__(
        self,
        declaration: Declaration,
        hardware: Hardware,
        joints: tuple[str, ...],
        command_interfaces: tuple[str, ...],
        state_interfaces: tuple[str, ...],
        commanded: tuple[str, ...] | None = None,
        claims: Sequence[str] | None = None,
    ) -> None:
        """It reads `joints`, and commands those too unless `commanded` names others.

        It claims every command interface of each, unless `claims` says which.
        """
        self.declaration, self.name, self.type = declaration, declaration.name, declaration.type
        self.joints, self.commanded = joints, joints if commanded is None else commanded
        self.command_interfaces, self.state_interfaces = command_interfaces, state_interfaces
        self.claims = list(claims or interface_names(self.commanded, command_interfaces))
        self.update_rate = hardware.achievable_rate(declaration.number("update_rate"))
        self.period = max(1 / self.update_rate, hardware.commander.sim.time_step)
        self.state: State = "inactive"
        self.goal: Goal | None = None
        """The latest, which may have ended."""
        self._hardware, self._commander = hardware, hardware.commander
        self._dofs = (hardware if self.can_chain else self._commander).dofs(self.commanded)
        self.outlet = Outlet(hardware, self.claims)

    @property
    def busy(self) -> bool:
        """Whether `update` has anything to do."""
        return bool(self.goal and self.goal.active)

    @property
    def moving(self) -> bool:
        """Whether new parameters would cut a motion short."""
        return self.busy

    def activate(self) -> None:
        """It has become active."""

    def reset(self) -> None:
        """The simulation was reset."""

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
        self.outlet.follow(Spline.constant(commander.time, commander.sim.positions[0, self.outlet.dofs]))


def interface_names(joints: Iterable[str], interfaces: Sequence[str]) -> list[str]:
    return [f"{joint}/{interface}" for joint in joints for interface in interfaces]
