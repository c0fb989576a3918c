"""The trajectory controller's action, topics and service."""

from functools import partial
from typing import Any

import numpy as np
from control_msgs import action, msg, srv
from rclpy.node import Node
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from pose_sim.control.controllers.controller import Result
from pose_sim.control.controllers.tolerances import JointTolerance
from pose_sim.control.controllers.trajectory import Points
from pose_sim.control.controllers.trajectory_controller import (
    Trajectory,
    TrajectoryController,
    TrajectoryGoal,
)
from pose_sim.errors import CommandError, PoseSimError
from pose_sim.ros.node.frames import LATCHED
from pose_sim.ros.node.inbox import Inbox
from pose_sim.ros.node.loop import Job, Loop
from pose_sim.ros.node.messages import nanoseconds, point_table, point_times, to_stamp
from pose_sim.ros.node.outputs import STATE_QOS
from pose_sim.ros.ros2_control.endpoints import ControllerAction, Endpoints
from pose_sim.rotations import Array

_ROWS = ("positions", "velocities", "accelerations")


class TrajectoryAction(ControllerAction[TrajectoryGoal]):
    action_type = action.FollowJointTrajectory
    _controller: TrajectoryController

    def start(self, request: Any) -> TrajectoryGoal:
        if request.multi_dof_trajectory.points:
            raise CommandError("It has a multi_dof_trajectory, which this controller does not follow.")
        path, goal = (
            [JointTolerance(each.name, each.position, each.velocity) for each in wishes]
            for wishes in (request.path_tolerance, request.goal_tolerance)
        )
        tolerances = self._controller.tolerances.overridden(
            path, goal, nanoseconds(request.goal_time_tolerance) / 1e9
        )
        points = _points(request.trajectory)
        return self._loop.call(
            lambda: self._controller.start(_timed(request.trajectory, points, self._loop), tolerances)
        )

    def feedback_message(self, goal: TrajectoryGoal) -> Any:
        desired, actual, error = map(_point, self._controller.tracking())
        elapsed = desired.time_from_start
        elapsed.sec, elapsed.nanosec = divmod(round((goal.progress - goal.start) * 1e9), 10**9)
        actual.time_from_start = elapsed
        feedback = self.action_type.Feedback(desired=desired, actual=actual, error=error)
        if hasattr(feedback, "index"):  # From Kilted on.
            feedback.index = min(int(goal.times.searchsorted(goal.progress, "right")), len(goal.times) - 1)
        feedback.header.stamp, feedback.joint_names = (
            to_stamp(self._loop.stamp()),
            list(self._controller.joints),
        )
        return feedback

    def result_message(self, goal: TrajectoryGoal, result: Result) -> Any:
        return self.action_type.Result(error_code=int(result.code), error_string=result.reason)


class TrajectoryTopics(Endpoints):
    def __init__(self, controller: TrajectoryController, node: Node, loop: Loop, inbox: Inbox) -> None:
        self._controller, self._node, self._loop = controller, node, loop
        topics = controller.topics
        self._state = node.create_publisher(
            msg.JointTrajectoryControllerState, topics["controller_state"], STATE_QOS
        )
        # One message is reused, since it may be due in every step.
        reference, feedback, error = points = [
            _point(np.zeros((rows, len(controller.joints)))) for rows in (3, 2, 2)
        ]
        self._message = self._state.msg_type(
            joint_names=list(controller.joints),
            reference=reference,
            feedback=feedback,
            error=error,
            output=reference,
        )
        self._tables = [
            [np.asarray(row) for name in _ROWS if (row := getattr(each, name))] for each in points
        ]
        self._query = node.create_service(srv.QueryTrajectoryState, topics["query_state"], self._answer_query)
        self._subscriptions = [
            inbox.subscribe(JointTrajectory, topics["joint_trajectory"], self._read_stream)
        ]
        if scaling := getattr(msg, "SpeedScalingFactor", None):  # Early releases of Jazzy lack it.
            topic = topics["speed_scaling_input"]
            self._subscriptions.append(
                inbox.subscribe(scaling, topic, self._read_speed, LATCHED, answers=False)
            )

    @property
    def has_listeners(self) -> bool:
        return bool(self._state.get_subscription_count())

    def report(self) -> None:
        if self.has_listeners:
            for table, rows in zip(self._tables, self._controller.tracking(), strict=True):
                for array, row in zip(table, rows, strict=True):
                    array[:] = row
            self._message.header.stamp = to_stamp(self._loop.stamp())
            if hasattr(self._message, "speed_scaling_factor"):
                self._message.speed_scaling_factor = self._controller.speed
            self._state.publish(self._message)

    def destroy(self) -> None:
        self._node.destroy_publisher(self._state)
        self._node.destroy_service(self._query)
        for subscription in self._subscriptions:
            subscription.destroy()

    def _read_stream(self, message: Any) -> Job:
        points = _points(message)
        return lambda: self._controller.stream(_timed(message, points, self._loop))

    def _read_speed(self, message: Any) -> Job:
        return partial(self._controller.set_speed, message.factor)

    def _answer_query(self, request: Any, response: Any) -> Any:
        response.name = list(self._controller.joints)
        try:
            rows = self._loop.call(
                lambda: self._controller.query(self._loop.time_of(nanoseconds(request.time)))
            )
            response.position, response.velocity, response.acceleration = rows.tolist()
            response.success = True
        except PoseSimError as error:
            response.message = str(error)
        return response


def _timed(message: Any, points: Points, loop: Loop) -> Trajectory:
    stamp = nanoseconds(message.header.stamp)
    return Trajectory(message.joint_names, points, loop.time_of(stamp), stamped=bool(stamp))


def _points(message: Any) -> Points:
    names, points = message.joint_names, message.points
    times = point_times(names, points, "joint")
    fields = (*_ROWS, "effort")
    tables = [point_table([getattr(point, field) for point in points], names, field) for field in fields]
    empty = np.full((len(points), len(names)), np.nan)
    return Points(times, *(empty if table is None else table for table in tables))


def _point(rows: Array) -> Any:
    return JointTrajectoryPoint(**dict(zip(_ROWS, rows.tolist(), strict=False)))
