"""The gripper controllers: one joint goes to a position, or stalls on the way."""

from __future__ import annotations

import logging
import math
from typing import NamedTuple

import numpy as np

from pose_sim.control.capacity import per_dof
from pose_sim.control.commander import Commander
from pose_sim.control.controllers.controller import Controller, Goal, Result, Status
from pose_sim.control.controllers.hardware import Hardware
from pose_sim.control.controllers.parameters import Declaration, require_sound
from pose_sim.control.setpoints.spline import Spline

logger = logging.getLogger(__name__)

_STANDSTILL = 0.1  # Seconds. A cancelled goal that has stood for less may just have begun.


class Reading(NamedTuple):
    position: float
    velocity: float
    effort: float


class Grip(Goal):
    def __init__(self, commander: Commander, target: float, reading: Reading) -> None:
        super().__init__(commander)
        self.target, self.reading = target, reading
        self.last_moved = commander.time
        self.reached = self.stalled = False


class GripperController(Controller):
    goal: Grip | None

    def __init__(self, declaration: Declaration, hardware: Hardware) -> None:
        super().__init__(
            declaration, hardware, (declaration.text("joint"),), ("position",), ("position", "velocity")
        )
        self.action_type = "ParallelGripperCommand" if "parallel" in self.type.lower() else "GripperCommand"
        self.actions = declaration.actions("gripper_cmd")
        # With `parallel: true` in its list, MoveIt sends the sum of two fingers' positions.
        self._fingers = 2 if declaration.flag("parallel") else 1
        self.feedback_rate = declaration.number("action_monitor_rate", 20.0)
        self._tolerance = declaration.number("goal_tolerance", 0.01)
        self._allow_stalling = declaration.flag("allow_stalling")
        self._stall_speed = declaration.number("stall_velocity_threshold", 0.001)
        self._stall_timeout = declaration.number("stall_timeout", 1.0)

        def limit(key: str, default: float) -> float:
            # Upstream's defaults reach a gripper only through an interface that the file names for them.
            wired = declaration.text(f"{key}_interface", "")
            return declaration.number(key, default if wired else 0.0) or math.inf

        self._max_effort, self._max_speed = limit("max_effort", 10.0), limit("max_velocity", 0.1)

    def start(self, position: float, max_effort: float = 0.0, max_speed: float = 0.0) -> Grip:
        """A limit that is not positive is the controller's own."""
        self._require_active()
        for what, value in (("position", position), ("effort", max_effort), ("velocity", max_speed)):
            require_sound(value, f"{what} for {self.joints[0]!r}")
        if self.goal:
            self.goal.end(Result(Status.CANCELED, "A new goal replaced it."))
        self.goal = grip = Grip(self._commander, position, self._read())
        self._hardware.follow(self._dofs, self._approach(grip, max_speed), grip)
        self._limit_effort(max_effort if max_effort > 0 else self._max_effort)
        return grip

    def update(self) -> None:
        grip, now = self.goal, self._commander.time
        if not (grip and grip.active):
            return
        grip.reading = self._read()
        if abs(grip.target - grip.reading.position) < self._tolerance:
            grip.reached = True
            grip.end(Result(Status.SUCCEEDED))
        elif abs(grip.reading.velocity) > self._stall_speed:
            grip.last_moved = now
        elif now - grip.last_moved > self._stall_timeout:
            grip.stalled = True  # It goes on pushing, which is how it holds what it has grasped.
            status = Status.SUCCEEDED if self._allow_stalling else Status.ABORTED
            grip.end(Result(status, f"{self.joints[0]!r} stalled at {grip.reading.position:.4g}."))
            if not self._allow_stalling:
                self._advise(grip, "is aborted, as in ros2_controllers", "allow_stalling: true")

    def cancel(self, goal: Goal) -> None:
        if (
            isinstance(goal, Grip)
            and goal.active
            and (stood := self._commander.time - goal.last_moved) > _STANDSTILL
        ):
            settings = "" if self._allow_stalling else "allow_stalling: true and "
            self._advise(
                goal,
                f"was cancelled {stood:.2f} s later, as MoveIt does with a late one. That ends the squeeze",
                f"{settings}a stall_timeout below that, in place of {self._stall_timeout:g} s",
            )
        super().cancel(goal)

    def _advise(self, grip: Grip, outcome: str, settings: str) -> None:
        logger.warning(
            "%s: %r stalled %.3g short of its goal, which %s. For a grasp to succeed, give the controller "
            "%s, or ask for a position within its goal_tolerance of %g.",
            *(self.name, self.joints[0], abs(grip.target - grip.reading.position)),
            *(outcome, settings, self._tolerance),
        )

    def _approach(self, grip: Grip, max_speed: float) -> Spline:
        """A ramp, by default at the joint's top speed: towards a step, a damped drive would only creep."""
        commander, dof = self._commander, self._dofs[0]
        start, end = grip.reading.position / self._fingers, grip.target / self._fingers
        speed = max_speed if max_speed > 0 else self._max_speed
        top_speed = per_dof(commander.sim, "velocity_limit")[dof]
        if speed >= top_speed:  # The setpoint may be further on already, and a grasp must not slacken.
            start = np.clip(commander.setpoint().position[dof], min(start, end), max(start, end))
        duration = abs(end - start) / max(min(speed, top_speed), 1e-9)
        if duration < commander.sim.time_step:
            return Spline.constant(commander.time, np.array([end]))
        return Spline.through([commander.time, commander.time + duration], np.array([[start], [end]]))

    def _hold(self) -> None:
        super()._hold()
        self._limit_effort(self._max_effort)

    def _limit_effort(self, limit: float) -> None:
        if limit < math.inf:
            self._commander.limit_effort(self._dofs, limit)

    def _read(self) -> Reading:
        sim, dof = self._commander.sim, self._dofs[0]
        position, velocity = (self._fingers * float(each[0, dof]) for each in (sim.positions, sim.velocities))
        return Reading(position, velocity, float(sim.efforts[0, dof]))
