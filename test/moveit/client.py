"""A client that executes trajectories as MoveIt does, with every check that MoveIt makes."""

import math
from dataclasses import dataclass
from xml.etree import ElementTree

import numpy as np
from action_msgs.msg import GoalStatus
from control_msgs.action import FollowJointTrajectory
from rclpy.action import ActionClient
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from support.graph import by_name, seconds, trajectory

# MoveIt's defaults.
STATE_WAIT = 1.0
START_TOLERANCE = 0.01
DURATION_SCALING = 1.1
DURATION_MARGIN = 0.5
RESAMPLING = 0.1


def action_client(graph, action_type, name, **options):
    """Made on the executor's thread: rclpy lets an executor that is spinning see one that is half made."""
    return graph.result(graph.executor.create_task(ActionClient, graph.node, action_type, name, **options))


class MoveItError(AssertionError):
    """One of MoveIt's checks failed."""


@dataclass(frozen=True)
class Bounds:
    """As MoveIt reads them from the URDF: the limits, narrowed by the safety controller's."""

    lower: float
    upper: float
    speed: float
    continuous: bool
    follower: bool

    @classmethod
    def of(cls, joint):
        limit, soft = (getattr(joint.find(tag), "attrib", {}) for tag in ("limit", "safety_controller"))
        lower = max(float(limit.get("lower", 0)), float(soft.get("soft_lower_limit", -math.inf)))
        upper = min(float(limit.get("upper", 0)), float(soft.get("soft_upper_limit", math.inf)))
        continuous = joint.get("type") == "continuous"
        if continuous:
            lower, upper = math.nextafter(-math.pi, 0), math.pi
        speed = float(limit.get("velocity", 0)) or math.inf
        return cls(lower, upper, speed, continuous, joint.find("mimic") is not None)


@dataclass(frozen=True)
class Execution:
    duration: float
    overrun: float
    """How long after the trajectory's end its result came, on MoveIt's clock."""
    error: float
    """The largest distance of a joint from the goal, in the state that MoveIt takes as at rest."""


class MoveItClient:
    def __init__(self, graph, action, joints, *, use_sim_time=False, patience=0.0):
        """`patience` is added to MoveIt's deadlines, for a machine that is busy with other things."""
        self._graph, self.joints, self._patience = graph, list(joints), patience
        graph.node.set_parameters([Parameter("use_sim_time", value=use_sim_time)])
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        robot = ElementTree.fromstring(graph.listen(String, "robot_description", latched).latest.data)
        movable = [joint for joint in robot.findall("joint") if joint.get("type") != "fixed"]
        self.bounds = {joint.get("name"): Bounds.of(joint) for joint in movable}
        self._states = graph.listen(JointState, "joint_states", qos=1)
        self._action = action_client(graph, FollowJointTrajectory, action)
        graph.wait(lambda: self._action.server_is_ready() and self._states.latest and self._now(), action)

    def run(self, count, seed, accelerations):
        """Plans and executes moves to seeded goals, one after another, at the robot's full speed."""
        random = np.random.default_rng(seed)
        lower, upper = np.transpose(
            [(self.bounds[name].lower, self.bounds[name].upper) for name in self.joints]
        )
        for _ in range(count):
            yield self.execute(self.plan(random.uniform(lower, upper), accelerations))

    def plan(self, goal, accelerations):
        """The quickest straight move in joint space: (time, positions, velocities, accelerations) rows."""
        state = self._fresh_state()
        self._check_bounds(state)
        start = self._positions(state)
        way = self._distance(goal, start)
        speeds = np.array([self.bounds[name].speed for name in self.joints])
        with np.errstate(divide="ignore"):
            acceleration = np.min(accelerations / np.abs(way))
            speed = min(np.min(speeds / np.abs(way)), math.sqrt(acceleration))
        ramp = speed / acceleration
        duration = 1 / speed + ramp

        def at(when):
            if when < ramp:
                return acceleration * when**2 / 2, acceleration * when, acceleration
            if (left := duration - when) < ramp:
                return 1 - acceleration * left**2 / 2, acceleration * left, -acceleration
            return speed * (when - ramp / 2), speed, 0.0

        times = [*np.arange(0, duration - 1e-6, RESAMPLING), duration]
        return [(when, *(np.outer(at(when), way) + np.outer([1, 0, 0], start))) for when in times]

    def execute(self, points):
        offset = np.abs(self._distance(self._positions(self._fresh_state()), points[0][1])).max()
        if offset > START_TOLERANCE:
            raise MoveItError(f"The start deviates from the present state by {offset:.4f}.")
        if not self._action.server_is_ready():
            raise MoveItError("The action server is not connected.")
        goal = FollowJointTrajectory.Goal(trajectory=trajectory(self.joints, points))
        handle = self._graph.result(self._action.send_goal_async(goal))
        if not handle.accepted:
            raise MoveItError("The goal was rejected.")
        started, duration, result = self._now(), points[-1][0], handle.get_result_async()
        deadline = started + duration * DURATION_SCALING + DURATION_MARGIN + self._patience
        self._graph.wait(lambda: result.done() or self._now() > deadline, "the result")
        if not result.done():
            handle.cancel_goal_async()
            raise MoveItError(f"The controller took too long over a move of {duration:.2f} s.")
        overrun = self._now() - started - duration
        if result.result().status != GoalStatus.STATUS_SUCCEEDED:
            raise MoveItError(f"The goal did not succeed: {result.result().result.error_string}")
        error = np.abs(self._distance(self._await_rest(), points[-1][1])).max()
        return Execution(duration, overrun, float(error))

    def _now(self):
        return self._graph.node.get_clock().now().nanoseconds / 1e9

    def _fresh_state(self):
        """A complete state that is stamped no earlier than the present."""
        asked = self._now()

        def fresh():
            late = self._now() > asked + STATE_WAIT + self._patience
            if seconds((state := self._states.latest).header.stamp) >= asked:
                return state
            if late:
                raise MoveItError(f"No state with a recent stamp came within {STATE_WAIT} s.")
            return None

        state = self._graph.wait(fresh, "a fresh state")
        needed = {name for name, bounds in self.bounds.items() if not bounds.follower}
        if len(state.name) != len(state.position) or not needed <= set(state.name):
            raise MoveItError(f"The state is incomplete: {state.name}.")
        return state

    def _check_bounds(self, state):
        """With no margin at all."""
        for name, position, velocity in zip(state.name, state.position, state.velocity, strict=True):
            bounds = self.bounds.get(name)
            if bounds and not (bounds.lower <= position <= bounds.upper and abs(velocity) <= bounds.speed):
                raise MoveItError(f"{name} is out of bounds at {position!r}, with velocity {velocity!r}.")

    def _await_rest(self):
        deadline, still = self._now() + STATE_WAIT + self._patience, 0
        previous = self._positions(self._states.latest)
        while still < 3:
            if self._now() > deadline:
                raise MoveItError("The robot did not come to rest.")
            self._states.next()
            positions = self._positions(self._fresh_state())
            still = still + 1 if np.abs(self._distance(positions, previous)).max() <= START_TOLERANCE else 0
            previous = positions
        return previous

    def _positions(self, state):
        return np.array([by_name(state)[name] for name in self.joints])

    def _distance(self, positions, origin):
        way = np.subtract(positions, origin)
        return way - math.tau * np.round(way / math.tau) * [
            self.bounds[name].continuous for name in self.joints
        ]
