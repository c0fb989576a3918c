"""The state on topics. Only `joint_states` costs anything while nobody subscribes."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from geometry_msgs.msg import Quaternion, Transform, TwistStamped, Vector3
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState, MultiDOFJointState

from pose_sim import rotations
from pose_sim.control.controllers.reported_state import FIELDS, ReportedState
from pose_sim.ros.entities.states import base_joints
from pose_sim.ros.node.loop import Loop
from pose_sim.ros.node.messages import to_header, to_pose, to_stamp, to_twist
from pose_sim.rotations import Array

STATE_QOS = QoSProfile(depth=250)
"""Reliable, and deep enough for the states of the longest catch-up at 1 kHz."""


class JointPublisher:
    """Publishes one JointState again and again, with new values written into its arrays."""

    def __init__(self, node: Node, topic: str, names: Sequence[str], fields: Sequence[str] = FIELDS) -> None:
        self.publisher = node.create_publisher(JointState, topic, STATE_QOS)
        self.message = JointState(name=list(names), **{field: [0.0] * len(names) for field in fields})
        self._arrays = [np.asarray(getattr(self.message, field)) for field in fields]

    @property
    def wanted(self) -> bool:
        return bool(self.publisher.get_subscription_count())

    def publish(self, stamp: int, *values: Array) -> None:
        """One array for each field. A state that is not finite is withheld."""
        if math.isfinite(np.add.reduce(values, axis=None)):
            self.publish_unchecked(stamp, *values)

    def publish_unchecked(self, stamp: int, *values: Array) -> None:
        for array, value in zip(self._arrays, values, strict=True):
            array[:] = value
        own = self.message.header.stamp
        own.sec, own.nanosec = divmod(stamp, 1_000_000_000)
        self.publisher.publish(self.message)


class Outputs:
    def __init__(self, node: Node, loop: Loop, state: ReportedState, tip_link: Callable[[], str]) -> None:
        self._loop, self._sim, self._state = loop, loop.commander.sim, state
        names, dof_names = state.joints, loop.commander.dof_names
        self._states = JointPublisher(node, "joint_states", names)
        self._encoders = JointPublisher(node, "~/encoders", names)
        self._efforts = JointPublisher(node, "~/controller_efforts", dof_names, ["effort"])
        self._setpoints = JointPublisher(node, "~/setpoints", dof_names, ["position", "velocity"])
        self._link_poses = node.create_publisher(MultiDOFJointState, "~/link_poses", STATE_QOS)
        self._tip_link, self._errors = (
            tip_link,
            node.create_publisher(TwistStamped, "~/target_error", STATE_QOS),
        )
        base = next(iter(base_joints(self._sim.model).values()))
        self._base = base.child
        self._truth = node.create_publisher(Odometry, "~/ground_truth", STATE_QOS) if base.dof_count else None
        if loop.pace.publish_clock:
            self._clock = node.create_publisher(Clock, "/clock", STATE_QOS)
            self._clock_stamp = -1
            loop.on_tick.append(self._tick)
        loop.on_publish.append(self._publish_with_clock if loop.pace.publish_clock else self._publish)

    @property
    def _clock_lag(self) -> float:
        return self._loop.pace.clock_lag if self._loop.lockstep.engaged else 0.0

    def _tick(self) -> None:
        if not self._clock_lag or self._loop.stamp() == self._clock_stamp:
            self._publish_clock()

    def _publish_with_clock(self) -> None:
        """No state is ahead of the clock, unless that is to wake a controller which then reads the state."""
        if lag := self._clock_lag:
            self._publish()
            time.sleep(lag)
        if self._loop.stamp() != self._clock_stamp:
            self._publish_clock()
        if not lag:
            self._publish()

    def _publish(self) -> None:
        sim, dofs, stamp = self._sim, self._state.dofs, self._loop.stamp()
        if self._truth and self._truth.get_subscription_count():
            self._publish_truth(self._truth, stamp)  # First, for those who act on joint_states.
        positions, velocities, efforts = self._state.read()
        self._states.publish(stamp, positions, velocities, efforts)
        if self._encoders.wanted:
            self._encoders.publish(
                stamp, sim.encoder_positions[0][dofs], sim.encoder_velocities[0][dofs], efforts
            )
        if self._efforts.wanted:
            self._efforts.publish(stamp, sim.controller_efforts[0])
        if self._setpoints.wanted:
            self._setpoints.publish(stamp, *self._loop.commander.setpoint()[:2])
        if self._link_poses.get_subscription_count():
            self._publish_link_poses(stamp)
        if self._errors.get_subscription_count():
            self._publish_target_error(stamp)

    def _publish_target_error(self, stamp: int) -> None:
        if np.isfinite(error := self._loop.commander.target_error(self._tip_link())).all():
            header = to_header(stamp, self._sim.model.world_frame)
            self._errors.publish(TwistStamped(header=header, twist=to_twist(error)))

    def _publish_truth(self, publisher: Any, stamp: int) -> None:
        """The twist is in the base's own axes, as Odometry has it."""
        sim = self._sim
        pose, in_world = sim.link_pose(self._base)[0], sim.link_jacobian(self._base)[0] @ sim.velocities[0]
        twist = rotations.rotate(rotations.conjugate(pose[3:]), in_world.reshape(2, 3)).ravel()
        if np.isfinite(twist).all():
            message = Odometry(child_frame_id=self._base)
            message.header.stamp, message.header.frame_id = to_stamp(stamp), sim.model.world_frame
            message.pose.pose, message.twist.twist = to_pose(pose), to_twist(twist)
            publisher.publish(message)

    def _publish_link_poses(self, stamp: int) -> None:
        poses = self._sim.link_poses()[0]
        if np.isfinite(poses).all():
            message = MultiDOFJointState(joint_names=list(self._sim.link_names))
            message.header.stamp, message.header.frame_id = to_stamp(stamp), self._sim.model.world_frame
            message.transforms = [to_transform(pose) for pose in poses.tolist()]
            self._link_poses.publish(message)

    def _publish_clock(self) -> None:
        self._clock_stamp = self._loop.stamp()
        self._clock.publish(Clock(clock=to_stamp(self._clock_stamp)))


def to_transform(pose: Sequence[float]) -> Any:
    x, y, z, qx, qy, qz, qw = pose
    return Transform(translation=Vector3(x=x, y=y, z=z), rotation=Quaternion(x=qx, y=qy, z=qz, w=qw))
