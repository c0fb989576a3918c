"""The state on topics. Only `joint_states` costs anything while nobody subscribes."""

import math
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np
from geometry_msgs.msg import Quaternion, Transform, Vector3
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.serialization import serialize_message
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState, MultiDOFJointState

from pose_sim.control.capacity import per_dof
from pose_sim.model import Model
from pose_sim.ros.node.loop import Loop
from pose_sim.ros.node.messages import to_stamp
from pose_sim.rotations import Array

STATE_QOS = QoSProfile(depth=250)
"""Reliable, and deep enough for the states of the longest catch-up at 1 kHz."""

_FIELDS = ("position", "velocity", "effort")


class JointPublisher:
    """Publishes JointState by writing into its serialised form, at a third of the cost of a message."""

    def __init__(self, node: Node, topic: str, names: Sequence[str], fields: Sequence[str] = _FIELDS) -> None:
        self._publisher = node.create_publisher(JointState, topic, STATE_QOS)
        # Where the middleware puts each field shows in a message that is full of markers.
        markers = {field: math.pi + index for index, field in enumerate(fields)}
        template = JointState(
            name=list(names), **{field: [mark] * len(names) for field, mark in markers.items()}
        )
        self._data = bytearray(serialize_message(template))
        offsets = [
            max(self._data.rfind(struct.pack("=d", mark) * len(names)), 0) for mark in markers.values()
        ]
        self._arrays = [np.frombuffer(self._data, np.float64, len(names), offset) for offset in offsets]
        self._checked = np.zeros((len(fields), len(names)))

    @property
    def wanted(self) -> bool:
        return bool(self._publisher.get_subscription_count())

    def publish(self, stamp: int, *values: Array) -> None:
        """One array for each field. A state that is not finite is withheld."""
        self._checked[:] = values
        if math.isfinite(self._checked.sum()):
            for array, value in zip(self._arrays, values, strict=True):
                array[:] = value
            struct.pack_into("=iI", self._data, 4, *divmod(stamp, 1_000_000_000))  # After CDR's own header.
            self._publisher.publish(bytes(self._data))


class Outputs:
    def __init__(self, node: Node, loop: Loop) -> None:
        self.wrap_continuous_joints = True
        self._loop, self._sim = loop, loop.commander.sim
        model, dof_names = self._sim.model, loop.commander.dof_names
        simple = [joint for joint in model.movable_joints if joint.dof_count == 1]
        names = [joint.name for joint in simple]
        self._dofs = loop.commander.dofs(names)
        self._continuous = np.flatnonzero([joint.type == "continuous" for joint in simple])
        self._limits_from: Model | None = None

        self._states = JointPublisher(node, "joint_states", names)
        self._encoders = JointPublisher(node, "~/encoders", names)
        self._efforts = JointPublisher(node, "~/controller_efforts", dof_names, ["effort"])
        self._setpoints = JointPublisher(node, "~/setpoints", dof_names, ["position", "velocity"])
        self._link_poses = node.create_publisher(MultiDOFJointState, "~/link_poses", STATE_QOS)
        if loop.pace.publish_clock:
            self._clock = node.create_publisher(Clock, "/clock", STATE_QOS)
            self._clock_stamp = -1
            loop.on_tick.append(self._publish_clock)
            loop.on_publish.append(self._publish_new_clock)
        loop.on_publish.append(self._publish)

    def _publish(self) -> None:
        sim, dofs, stamp = self._sim, self._dofs, self._loop.stamp()
        efforts = sim.efforts[0][dofs]
        self._states.publish(stamp, self._bounded(sim.positions[0][dofs]), sim.velocities[0][dofs], efforts)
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

    def _bounded(self, positions: Array) -> Array:
        """MoveIt refuses to plan from a state that is out of bounds by even a rounding error."""
        if self._limits_from is not self._sim.model:
            self._limits_from = self._sim.model
            self._lower = per_dof(self._sim, "lower_limit")[self._dofs]
            self._upper = per_dof(self._sim, "upper_limit")[self._dofs]
        positions = np.minimum(np.maximum(positions, self._lower), self._upper)
        if self.wrap_continuous_joints and len(self._continuous):
            positions[self._continuous] = wrapped(positions[self._continuous])
        return positions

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

    def _publish_new_clock(self) -> None:
        """No state is ever ahead of the clock."""
        if self._loop.stamp() != self._clock_stamp:
            self._publish_clock()


def wrapped(angles: Array) -> Array:
    """Within (-π, π]."""
    result = np.clip(angles - 2 * np.pi * np.round(angles / (2 * np.pi)), -np.pi, np.pi)
    return np.where(result == -np.pi, np.pi, result)


def to_transform(pose: Sequence[float]) -> Any:
    x, y, z, qx, qy, qz, qw = pose
    return Transform(translation=Vector3(x=x, y=y, z=z), rotation=Quaternion(x=qx, y=qy, z=qz, w=qw))
