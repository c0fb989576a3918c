"""Each controller's action, topics and service."""

import math
from abc import abstractmethod
from functools import partial
from typing import Any, TypeVar

import numpy as np
from control_msgs import action, msg, srv
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from pose_sim.control.controllers.broadcaster import Broadcaster
from pose_sim.control.controllers.controller import Controller, Goal, Result
from pose_sim.control.controllers.forward import ForwardController
from pose_sim.control.controllers.gripper import Grip, GripperController
from pose_sim.control.controllers.reported_state import FIELDS
from pose_sim.control.controllers.tolerances import JointTolerance
from pose_sim.control.controllers.trajectory import Points
from pose_sim.control.controllers.trajectory_controller import Motion, Trajectory, TrajectoryController
from pose_sim.errors import CommandError, PoseSimError
from pose_sim.ros.node.frames import LATCHED
from pose_sim.ros.node.goal_server import GoalServer
from pose_sim.ros.node.inbox import Inbox
from pose_sim.ros.node.loop import Job, Loop
from pose_sim.ros.node.messages import nanoseconds, point_table, point_times, to_stamp
from pose_sim.ros.node.outputs import STATE_QOS, JointPublisher
from pose_sim.rotations import Array

GoalT = TypeVar("GoalT", bound=Goal)

_ROWS = ("positions", "velocities", "accelerations")


class Endpoints:
    """Some of a controller's names on the graph."""

    @property
    def has_listeners(self) -> bool:
        """Whether `report` has something to publish even while the controller has no goal."""
        return False

    def report(self) -> None:
        """Publishes what is due. On the loop's thread."""

    def destroy(self) -> None:
        """Takes the names off the graph."""


def endpoints_of(controller: Controller, node: Node, loop: Loop, inbox: Inbox) -> list[Endpoints]:
    if isinstance(controller, TrajectoryController):
        actions = (_TrajectoryAction(controller, name, node, loop, inbox) for name in controller.actions)
        return [_TrajectoryTopics(controller, node, loop, inbox), *actions]
    if isinstance(controller, GripperController):
        server = _GripperAction if controller.action_type == "GripperCommand" else _ParallelGripperAction
        return [server(controller, name, node, loop, inbox) for name in controller.actions]
    if isinstance(controller, ForwardController):
        return [_ForwardTopic(controller, node, inbox)]
    assert isinstance(controller, Broadcaster)
    return [_BroadcasterTopics(controller, node, loop)]


class _BroadcasterTopics(Endpoints):
    def __init__(self, controller: Broadcaster, node: Node, loop: Loop) -> None:
        self._controller, self._node, self._loop = controller, node, loop
        self._states = self._dynamic = None
        if controller.topic:
            self._states = JointPublisher(node, controller.topic, controller.names)
            self._states.message.header.frame_id = controller.frame_id
        if controller.dynamic_topic and hasattr(msg, "DynamicJointState"):  # It is deprecated after Kilted.
            self._dynamic = node.create_publisher(msg.DynamicJointState, controller.dynamic_topic, STATE_QOS)
        self._publishers = [
            each for each in (self._states.publisher if self._states else None, self._dynamic) if each
        ]

    @property
    def has_listeners(self) -> bool:
        return any(publisher.get_subscription_count() for publisher in self._publishers)

    def report(self) -> None:
        if not self.has_listeners:
            return
        controller, stamp, table = self._controller, self._loop.stamp(), self._controller.read()
        shown = table[[FIELDS.index(field) for field in controller.fields]]
        if not np.isfinite(shown).all():
            return
        if self._states:
            self._states.publish_unchecked(stamp, *table)
        if self._dynamic and self._dynamic.get_subscription_count():
            message = msg.DynamicJointState(joint_names=list(controller.names))
            message.header.stamp, message.header.frame_id = to_stamp(stamp), controller.frame_id
            message.interface_values = [
                msg.InterfaceValue(interface_names=list(controller.fields), values=values)
                for values in shown.T.tolist()
            ]
            self._dynamic.publish(message)

    def destroy(self) -> None:
        for publisher in self._publishers:
            self._node.destroy_publisher(publisher)


class _ForwardTopic(Endpoints):
    def __init__(self, controller: ForwardController, node: Node, inbox: Inbox) -> None:
        def read(message: Any) -> Job:
            return partial(controller.command, message.data)

        self._node = node
        self._subscription = inbox.subscribe(Float64MultiArray, controller.topic, read)

    def destroy(self) -> None:
        self._node.destroy_subscription(self._subscription)


class _ControllerAction(GoalServer[GoalT], Endpoints):
    action_type: Any

    def __init__(self, controller: Any, name: str, node: Node, loop: Loop, inbox: Inbox) -> None:
        super().__init__(node, inbox, self.action_type, name)
        self._controller, self._loop = controller, loop
        self._reported = -math.inf

    @abstractmethod
    def feedback_message(self, goal: GoalT) -> Any: ...

    def cancel(self, goal: GoalT) -> None:
        self._loop.call(partial(self._controller.cancel, goal))

    def report(self) -> None:
        goal, now = self._controller.goal, self._loop.commander.time
        if (
            goal in self._handles
            and goal.active
            and (now - self._reported) * self._controller.feedback_rate > 0.999
        ):
            self._reported = now
            self.publish_feedback(goal, self.feedback_message(goal))


class _GripperAction(_ControllerAction[Grip]):
    action_type = action.GripperCommand
    _controller: GripperController

    def start(self, request: Any) -> Grip:
        return self._loop.call(
            partial(self._controller.start, request.command.position, request.command.max_effort)
        )

    def feedback_message(self, goal: Grip) -> Any:
        return self.action_type.Feedback(**self._fields(goal))

    def result_message(self, goal: Grip, result: Result) -> Any:
        return self.action_type.Result(**self._fields(goal), stalled=goal.stalled, reached_goal=goal.reached)

    def _fields(self, goal: Grip) -> dict[str, Any]:
        return {"position": goal.reading.position, "effort": goal.reading.effort}


class _ParallelGripperAction(_GripperAction):
    action_type = action.ParallelGripperCommand

    def start(self, request: Any) -> Grip:
        command = request.command
        if len(command.position) != 1:
            raise CommandError(f"It has {len(command.position)} positions, and must have exactly one.")
        limits = (values[0] if values else 0.0 for values in (command.effort, command.velocity))
        return self._loop.call(partial(self._controller.start, command.position[0], *limits))

    def _fields(self, goal: Grip) -> dict[str, Any]:
        values = {field: [value] for field, value in goal.reading._asdict().items()}
        return {"state": JointState(name=list(self._controller.joints), **values)}


class _TrajectoryAction(_ControllerAction[Motion]):
    action_type = action.FollowJointTrajectory
    _controller: TrajectoryController

    def start(self, request: Any) -> Motion:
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

    def feedback_message(self, goal: Motion) -> Any:
        desired, actual, error = map(_point, self._controller.tracking())
        elapsed = desired.time_from_start
        elapsed.sec, elapsed.nanosec = divmod(round((goal.progress - goal.start) * 1e9), 10**9)
        actual.time_from_start = elapsed
        feedback = self.action_type.Feedback(desired=desired, actual=actual, error=error)
        if hasattr(feedback, "index"):  # From Kilted on.
            feedback.index = min(int(goal.times.searchsorted(goal.progress, "right")), len(goal.times) - 1)
        return _headed(feedback, self._controller, self._loop)

    def result_message(self, goal: Motion, result: Result) -> Any:
        return self.action_type.Result(error_code=int(result.code), error_string=result.reason)


class _TrajectoryTopics(Endpoints):
    def __init__(self, controller: TrajectoryController, node: Node, loop: Loop, inbox: Inbox) -> None:
        self._controller, self._node, self._loop = controller, node, loop
        topics = controller.topics
        self._state = node.create_publisher(
            msg.JointTrajectoryControllerState, topics["controller_state"], STATE_QOS
        )
        self._query = node.create_service(srv.QueryTrajectoryState, topics["query_state"], self._answer_query)
        self._subscriptions = [
            inbox.subscribe(JointTrajectory, topics["joint_trajectory"], self._read_stream)
        ]
        if scaling := getattr(msg, "SpeedScalingFactor", None):  # Early releases of Jazzy lack it.
            topic = topics["speed_scaling_input"]
            self._subscriptions.append(inbox.subscribe(scaling, topic, self._read_speed, LATCHED))

    @property
    def has_listeners(self) -> bool:
        return bool(self._state.get_subscription_count())

    def report(self) -> None:
        if self.has_listeners:
            reference, feedback, error = map(_point, self._controller.tracking())
            state = self._state.msg_type(
                reference=reference, feedback=feedback, error=error, output=reference
            )
            if hasattr(state, "speed_scaling_factor"):
                state.speed_scaling_factor = self._controller.speed
            self._state.publish(_headed(state, self._controller, self._loop))

    def destroy(self) -> None:
        self._node.destroy_publisher(self._state)
        self._node.destroy_service(self._query)
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)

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


def _headed(message: Any, controller: Controller, loop: Loop) -> Any:
    message.header.stamp = to_stamp(loop.stamp())
    message.joint_names = list(controller.joints)
    return message


def _points(message: Any) -> Points:
    names, points = message.joint_names, message.points
    times = point_times(names, points, "joint")
    fields = (*_ROWS, "effort")
    tables = [point_table([getattr(point, field) for point in points], names, field) for field in fields]
    empty = np.full((len(points), len(names)), np.nan)
    return Points(times, *(empty if table is None else table for table in tables))


def _point(rows: Array) -> Any:
    return JointTrajectoryPoint(**dict(zip(_ROWS, rows.tolist(), strict=False)))
