"""What RViz needs and robot_state_publisher cannot give: mounts, larger joints and other bodies."""

import logging
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from geometry_msgs.msg import TransformStamped
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from pose_sim import rotations
from pose_sim.model import Model
from pose_sim.model.description import Joint
from pose_sim.ros.node.loop import Loop
from pose_sim.ros.node.messages import to_stamp
from pose_sim.ros.node.outputs import STATE_QOS, to_transform

logger = logging.getLogger(__name__)

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)

_SHORTEST_INTERVAL = 9_000_000  # Nanoseconds. Poses are dear, and TF interpolates.


def description_topic(body: str) -> str:
    """A body's name need not be a valid ROS name."""
    return re.sub(r"^(?=\d)|[^A-Za-z0-9_]", "_", body) + "/robot_description"


def publish_description(node: Node, topic: str, urdf: str) -> None:
    node.create_publisher(String, topic, LATCHED).publish(String(data=urdf))


def publish_frames(node: Node, loop: Loop) -> None:
    model = loop.commander.sim.model
    for body, urdf in model.body_urdfs.items():
        publish_description(node, description_topic(body), urdf)

    # The description has every joint of several DoFs as floating, which robot_state_publisher leaves alone.
    bodies = tuple(f"{body}/" for body in model.body_urdfs)
    joints = [
        joint
        for joint in model.joints
        if joint.child != model.world_frame
        and (joint.parent is None or joint.dof_count > 1 or joint.child.startswith(bodies))
    ]
    if not joints:
        return
    try:
        from tf2_msgs.msg import TFMessage
    except ImportError:
        logger.warning(
            "/tf lacks the frames of %s. Install ros-$ROS_DISTRO-tf2-msgs, or run `make env`.",
            ", ".join(joint.child for joint in joints),
        )
        return
    if fixed := [joint for joint in joints if not joint.dof_count]:
        transforms = _transforms(model, fixed, [joint.parent_from_joint for joint in fixed], loop.stamp())
        node.create_publisher(TFMessage, "/tf_static", LATCHED).publish(TFMessage(transforms=transforms))
    if moving := [joint for joint in joints if joint.dof_count]:
        loop.on_publish.append(
            _MovingFrames(loop, node.create_publisher(TFMessage, "/tf", STATE_QOS), moving)
        )


class _MovingFrames:
    def __init__(self, loop: Loop, publisher: Any, joints: Sequence[Joint]) -> None:
        self._loop, self._publisher, self._joints = loop, publisher, joints
        self._mounted = np.array([joint.parent is None for joint in joints])[:, None]
        self._links = [joint.child for joint in joints] + [joint.parent or joint.child for joint in joints]
        self._stamp = -_SHORTEST_INTERVAL

    def __call__(self) -> None:
        stamp, sim = self._loop.stamp(), self._loop.commander.sim
        recent = abs(stamp - self._stamp) < _SHORTEST_INTERVAL and not self._loop.paused
        if recent or not self._publisher.get_subscription_count():
            return
        self._stamp = stamp
        children, parents = sim.link_poses(self._links).reshape(2, -1, 7)
        poses = np.where(self._mounted, children, rotations.compose(rotations.invert(parents), children))
        if np.isfinite(poses).all():
            transforms = _transforms(sim.model, self._joints, poses.tolist(), stamp)
            self._publisher.publish(self._publisher.msg_type(transforms=transforms))


def _transforms(
    model: Model, joints: Sequence[Joint], poses: Sequence[Sequence[float]], stamp: int
) -> list[Any]:
    transforms = []
    for joint, pose in zip(joints, poses, strict=True):
        transform = TransformStamped(
            child_frame_id=joint.child, transform=to_transform([float(x) for x in pose])
        )
        transform.header.stamp, transform.header.frame_id = to_stamp(stamp), joint.parent or model.world_frame
        transforms.append(transform)
    return transforms
