"""The joint trajectory controller."""

from __future__ import annotations

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pose_sim.control.commander import Commander, require_distinct
from pose_sim.control.controllers.controller import INTERFACES, Code, Controller, Goal, Result, Status
from pose_sim.control.controllers.hardware import Hardware
from pose_sim.control.controllers.parameters import Declaration
from pose_sim.control.controllers.tolerances import Tolerances
from pose_sim.control.controllers.trajectory import Points, Timing, deceleration
from pose_sim.control.setpoints.spline import TIME_TOLERANCE, Indices, Setpoint, Spline
from pose_sim.errors import CommandError, ConfigError, suggestion
from pose_sim.rotations import Array

logger = logging.getLogger(__name__)

_TOPICS = ("joint_trajectory", "controller_state", "query_state", "speed_scaling_input")
_AT_REST = float(np.finfo(np.float32).eps)
_TOP_SPEED = 100
_SETTLING_TIME = 0.1  # Seconds in which a stream that ends at speed returns to its last point.


@dataclass(frozen=True)
class Trajectory:
    joints: Sequence[str]
    points: Points
    """Their times count from `start`."""
    start: float
    stamped: bool = False
    """Whether the sender chose the start. If not, it is the time of arrival."""


class Tracking(NamedTuple):
    """Rows of positions and velocities, and for the reference also accelerations."""

    reference: Array
    measured: Array
    error: Array


class TrajectoryGoal(Goal):
    """A trajectory under way, whether it came as a goal or on the topic."""

    def __init__(
        self,
        commander: Commander,
        spline: Spline,
        points: Points,
        start: float,
        tolerances: Tolerances,
        speed: float,
    ) -> None:
        super().__init__(commander)
        self.spline, self.times, self.start, self.tolerances = spline, points.times, start, tolerances
        self.timing = Timing(commander.time, commander.time, speed)
        self.efforts = None
        if not np.isnan(points.efforts).all():
            self.efforts = Spline.through(points.times, np.nan_to_num(points.efforts))
        self.judged = False

    @property
    def progress(self) -> float:
        return self.timing.at(self._commander.time)


class TrajectoryController(Controller):
    goal: TrajectoryGoal | None
    action_type = "FollowJointTrajectory"
    can_chain = True

    def __init__(self, declaration: Declaration, hardware: Hardware) -> None:
        joints = declaration.names("joints")
        command_joints, self._commanded_columns = _command_joints(declaration, joints, hardware)
        commanded = declaration.names("command_interfaces", ("position",), INTERFACES)
        measured = declaration.names("state_interfaces", ("position", "velocity"), INTERFACES)
        super().__init__(declaration, hardware, joints, commanded, measured, command_joints)
        self._measured_dofs = hardware.dofs(joints)
        self.actions = declaration.actions("follow_joint_trajectory")
        self.topics = {name: declaration.topic(f"~/{name}") for name in _TOPICS}
        self.feedback_rate = declaration.number("action_monitor_rate", 20.0)
        self.tolerances = Tolerances.declared(declaration, joints)
        self.set_speed(declaration.number("speed_scaling.initial_scaling_factor", 1.0))

        flag, number = declaration.flag, declaration.number
        self._allow_partial = flag("allow_partial_joints_goal")
        self._allow_integration = flag("allow_integration_in_goal_trajectories")
        self._allow_final_speed = flag("allow_nonzero_velocity_at_trajectory_end")
        self._from_setpoint = flag("interpolate_from_desired_state") or flag("open_loop_control")
        self._stepwise = declaration.text("interpolation_method", "splines", ("splines", "none")) == "none"
        timeout = number("cmd_timeout")
        self._timeout = timeout if timeout > number("constraints.goal_time") else math.inf
        rates = np.array([number(f"constraints.{joint}.max_deceleration_on_cancel") for joint in joints])
        self._decelerations = rates if flag("constraints.decelerate_on_cancel") and rates.all() else None
        self._judges_velocity = "velocity" in measured and not {"velocity", "effort"}.isdisjoint(commanded)
        described = self._commander.sim.model.joint
        self._continuous = np.array(
            [
                name in described and described[name].type == "continuous"
                for name in map(hardware.joint_behind, joints)
            ]
        )

    def start(self, trajectory: Trajectory, tolerances: Tolerances | None = None) -> TrajectoryGoal:
        """Follows a goal's trajectory, in place of any other."""
        return self._begin(trajectory, tolerances or self.tolerances, streamed=False)

    def stream(self, trajectory: Trajectory) -> None:
        """Follows a message of the topic, which may end at any speed."""
        self._begin(trajectory, self.tolerances, streamed=True)

    def set_speed(self, speed: float) -> None:
        """From now on, trajectories' time runs at this rate."""
        if not 0 <= speed <= _TOP_SPEED:
            raise CommandError(f"The speed scaling factor is {speed:g}, not from 0 to {_TOP_SPEED}.")
        self.speed = speed if speed > 1e-9 else 0.0
        if (motion := self.goal) and motion.active:
            motion.timing = Timing(self._commander.time, motion.progress, self.speed)
            self._follow(motion)

    def update(self) -> None:
        if not ((motion := self.goal) and motion.active):
            return
        late = motion.progress - motion.times[-1]
        arrived = late >= -TIME_TOLERANCE
        self._add_efforts(motion)
        if not (arrived and motion.judged):
            self._judge_path(motion)
        if arrived and motion.active:
            self._judge_arrival(motion, late)

    def tracking(self) -> Tracking:
        sim, reference = self._commander.sim, self._reference()
        measured = np.array([sim.positions[0, self._measured_dofs], sim.velocities[0, self._measured_dofs]])
        error = reference[:2] - measured
        error[0] -= math.tau * np.round(error[0] / math.tau) * self._continuous
        return Tracking(reference, measured, error)

    def query(self, time: float) -> Array:
        """Rows of the positions, velocities and accelerations that the reference will have."""
        self._require_active()
        if not ((motion := self.goal) and motion.active):
            return self._reference()
        spline = motion.timing.applied(motion.spline)
        if time < min(spline.knots[0], self._commander.time) - TIME_TOLERANCE:
            raise CommandError("That time precedes the trajectory.")
        return np.array(spline.at(time))

    def _reference(self) -> Array:
        """What its commands ask for. A joint that is only watched has the trajectory's own."""
        reference = np.empty((3, len(self.joints)))
        if len(self._dofs) < len(self.joints):
            if (motion := self.goal) and motion.active:
                reference[:] = motion.timing.applied(motion.spline).at(self._commander.time)
            else:
                reference[:] = np.array(self._commander.setpoint())[:, self._measured_dofs]
        reference[:, self._commanded_columns] = self.outlet.setpoint()
        return reference

    def _begin(self, trajectory: Trajectory, tolerances: Tolerances, *, streamed: bool) -> TrajectoryGoal:
        self._require_active()
        columns = self._columns(trajectory.joints)
        self._check_points(trajectory, streamed=streamed)
        now, setpoint = self._commander.time, Setpoint(*self._reference())
        start = setpoint if self._from_setpoint else self._measured_start(setpoint)
        # However long ago it arrived, a trajectory with no stamp is followed from its beginning.
        origin = trajectory.start if trajectory.stamped else max(trajectory.start, now)
        points = trajectory.points.delayed(origin).widened(columns, setpoint.position)
        points = points.integrated(now, start).turned_towards(start.position, self._continuous)
        spline = self._spline(points, start, streamed=streamed)
        self.goal = motion = TrajectoryGoal(self._commander, spline, points, origin, tolerances, self.speed)
        self._follow(motion)
        return motion

    def _columns(self, names: Sequence[str]) -> Indices:
        require_distinct(names, "Joint")
        for name in names:
            if name not in self.joints:
                raise CommandError(f"The controller has no joint {name!r}. {suggestion(name, self.joints)}")
        if len(names) < len(self.joints) and not self._allow_partial:
            missing = ", ".join(repr(joint) for joint in self.joints if joint not in names)
            raise CommandError(f"It leaves out {missing}, and allow_partial_joints_goal is false.")
        return np.array([self.joints.index(name) for name in names], np.intp)

    def _check_points(self, trajectory: Trajectory, *, streamed: bool) -> None:
        points = trajectory.points
        given = ~np.isnan([table[:, 0] for table in points.tables])
        if not (usable := given[:3].any(axis=0) if self._allow_integration else given[0]).all():
            raise CommandError(f"Point {usable.argmin()} has no positions.")
        if given[3].any() and "effort" not in self.command_interfaces:
            raise CommandError(f"Point {given[3].argmax()} has efforts, with no effort command interface.")
        moving = np.abs(points.velocities[-1]) > _AT_REST
        if moving.any() and not (streamed or self._allow_final_speed):
            raise CommandError(
                f"Point {len(points.times) - 1}, the last, has a velocity of "
                f"{points.velocities[-1, moving.argmax()]:g} for {trajectory.joints[moving.argmax()]!r}, "
                "and allow_nonzero_velocity_at_trajectory_end is false."
            )
        late = self._commander.time - trajectory.start - points.times[-1]
        if trajectory.stamped and late > TIME_TOLERANCE:
            raise CommandError(
                f"By its stamp, point {len(points.times) - 1}, the last, was due {late:.3g} s ago."
            )

    def _measured_start(self, setpoint: Setpoint) -> Setpoint:
        """What the state interfaces give. Nothing measures acceleration, so that is the setpoint's."""
        sim, unknown = self._commander.sim, np.full(len(self.joints), np.nan)
        return Setpoint(
            sim.positions[0, self._measured_dofs],
            sim.velocities[0, self._measured_dofs] if "velocity" in self.state_interfaces else unknown,
            setpoint.acceleration if "acceleration" in self.state_interfaces else unknown,
        )

    def _spline(self, points: Points, start: Setpoint, *, streamed: bool) -> Spline:
        now = self._commander.time
        approached = bool(points.times[0] >= now + self._commander.sim.time_step)
        if approached:
            points = points.inserted(0, now, start)
        if self._stepwise:
            return points.staircase(first=int(approached))
        if streamed and (np.abs(points.velocities[-1]) > _AT_REST).any():
            last = points.positions[-1]
            rest = Setpoint(last, np.zeros_like(last), np.full_like(last, np.nan))
            points = points.inserted(len(points.times), points.times[-1] + _SETTLING_TIME, rest)
        return points.spline()

    def _follow(self, motion: TrajectoryGoal) -> None:
        whole, columns = motion.timing.applied(motion.spline), self._commanded_columns
        spline = Spline(whole.knots, whole.origins[:, columns], whole.rates[..., columns])
        self.outlet.follow(spline, motion, own_velocities="velocity" in self.command_interfaces)
        self._add_efforts(motion)

    def _add_efforts(self, motion: TrajectoryGoal) -> None:
        if motion.efforts:
            efforts = motion.efforts.at(motion.progress).position
            self.outlet.add_efforts(efforts[self._commanded_columns], motion)

    def _judge_path(self, motion: TrajectoryGoal) -> None:
        motion.judged = True
        if violation := self._violation(motion, motion.tolerances.path):
            self._fail(motion, Code.PATH_TOLERANCE_VIOLATED, f"On the way, {violation}.")

    def _judge_arrival(self, motion: TrajectoryGoal, late: float) -> None:
        violation = self._violation(motion, motion.tolerances.goal)
        if violation is None:
            motion.end(Result(Status.SUCCEEDED))
        elif late > min(motion.tolerances.goal_time, self._timeout):
            self._fail(
                motion, Code.GOAL_TOLERANCE_VIOLATED, f"{late:.3g} s after the last point, {violation}."
            )

    def _violation(self, motion: TrajectoryGoal, bounds: Array) -> str | None:
        rows = slice(2 if self._judges_velocity else 1)
        if np.isinf(bounds[rows]).all():
            return None
        return motion.tolerances.violation(bounds[rows], self.tracking().error[rows])

    def _fail(self, motion: TrajectoryGoal, code: Code, reason: str) -> None:
        logger.warning("%s stopped. %s", self.name, reason)
        self._stop(motion, Result(Status.ABORTED, reason, code))

    def _hold(self) -> None:
        # An admittance controller behind it keeps the joints off the reference on purpose.
        offset = self._from_setpoint and self.outlet.following
        tracking, now = self.tracking(), self._commander.time
        state = (tracking.reference[:2] if offset else tracking.measured)[:, self._commanded_columns]
        if self._decelerations is not None:
            self.outlet.follow(
                deceleration(now, state[0], state[1], self._decelerations[self._commanded_columns])
            )
        elif offset:
            self.outlet.follow(Spline.constant(now, state[0]))
        else:
            super()._hold()


def _command_joints(
    declaration: Declaration, joints: tuple[str, ...], hardware: Hardware
) -> tuple[tuple[str, ...], list[int]]:
    """The joints that get commands, and the column of the trajectory that each of them gets."""
    named = declaration.names("command_joints", joints)
    if len(named) == len(joints):
        # If the controller behind is not served, `its_name/joint` goes to the joint's own drive.
        commanded = tuple(
            joint if name.endswith(f"/{joint}") and not hardware.exporter_of(name) else name
            for name, joint in zip(named, joints, strict=True)
        )
        return commanded, list(range(len(joints)))
    if not set(named) < set(joints):
        raise ConfigError("command_joints must be as many as joints, or else some of them.")
    return named, [joints.index(name) for name in named]
