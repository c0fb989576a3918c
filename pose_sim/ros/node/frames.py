"""What RViz needs and robot_state_publisher cannot give: mounts, larger joints and other bodies."""

import logging
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
from geometry_msgs.msg import TransformStamped
from numpy.typing import ArrayLike
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from pose_sim import rotations
from pose_sim.model.description import IDENTITY, Joint
from pose_sim.ros.entities.states import base_joints
from pose_sim.ros.node.loop import Loop
from pose_sim.ros.node.messages import to_stamp
from pose_sim.ros.node.outputs import STATE_QOS, to_transform
from pose_sim.rotations import Array

logger = logging.getLogger(__name__)

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)

_SHORTEST_INTERVAL = 9_000_000  # Nanoseconds. Poses are dear, and TF interpolates.

Edge = tuple[str, str, ArrayLike]
"""A frame's parent, its name, and its pose in that parent."""


@dataclass(frozen=True, eq=False)
class Odometer:
    """A controller's claim to know where a base is in a frame of its own."""

    odom: str
    base: str
    link: str
    """The link that `base` stands for, which differs from it by a prefix at most."""
    carrier: Joint | None
    """The joint on which that link moves."""
    is_active: Callable[[], bool]


def description_topic(body: str) -> str:
    """A body's name need not be a valid ROS name."""
    return re.sub(r"^(?=\d)|[^A-Za-z0-9_]", "_", body) + "/robot_description"


def publish_description(node: Node, topic: str, urdf: str) -> None:
    node.create_publisher(String, topic, LATCHED).publish(String(data=urdf))


class Frames:
    """The frames form one tree, in which every link is where it truly is in the world.

    An odometer's frame goes between a base and its parent, where it takes up the odometry's error.
    With `world_under_base`, the robot's base is the world's parent, and what is above it is left to others.
    """

    def __init__(self, node: Node, loop: Loop, *, world_under_base: bool = False) -> None:
        self._loop, self._sim = loop, loop.commander.sim
        self._model = model = self._sim.model
        self.odometers: list[Odometer] = []
        """Of several active ones on one base, the first counts. Other threads replace the list whole."""
        for body, urdf in model.body_urdfs.items():
            publish_description(node, description_topic(body), urdf)

        # robot_state_publisher leaves joints of several DoFs alone, since the description has them floating.
        bodies = tuple(f"{body}/" for body in model.body_urdfs)
        joints = [
            joint
            for joint in model.joints
            if joint.child != model.world_frame
            and (joint.parent is None or joint.dof_count > 1 or joint.child.startswith(bodies))
        ]
        self._moving = [joint for joint in joints if joint.dof_count]
        base = next(iter(base_joints(model).values()))
        self._upturned = base if world_under_base and self._parent(base) == model.world_frame else None
        self._stamp = -_SHORTEST_INTERVAL
        if joints:
            self._advertise(node, joints)

    def odometry_edges(self, odometer: Odometer, odom_from_base: Array) -> list[Edge]:
        """What its controller is to publish: the way from the world to the base, by way of its frame."""
        model, joint = self._model, odometer.carrier
        if odometer not in self._counting():
            return []
        # A base that is fixed has no parent to give up, so there the whole tree goes under the odometry.
        root = self._upturned.child if self._upturned else model.world_frame
        top, parent = (joint.child, self._parent(joint)) if joint and joint in self._moving else (root, root)
        base, *others = self._poses([odometer.link, top, parent])
        base_from_top, base_from_parent = rotations.compose(rotations.invert(base), others)
        if odometer.base not in model.link_index:
            edges: list[Edge] = [
                (odometer.odom, odometer.base, odom_from_base),
                (odometer.base, top, base_from_top),
            ]
        elif odometer.base == top:
            edges = [(odometer.odom, top, odom_from_base)]
        else:
            edges = [(odometer.odom, top, rotations.compose(odom_from_base, base_from_top))]
        if top != root:
            edges.append(
                (parent, odometer.odom, rotations.invert(rotations.compose(odom_from_base, base_from_parent)))
            )
        return edges

    def _advertise(self, node: Node, joints: list[Joint]) -> None:
        try:
            from tf2_msgs.msg import TFMessage
        except ImportError:
            logger.warning(
                "/tf lacks the frames of %s. Install ros-$ROS_DISTRO-tf2-msgs, or run `make env`.",
                ", ".join(joint.child for joint in joints),
            )
            return
        if fixed := [self._edge(joint, joint.parent_from_joint) for joint in joints if not joint.dof_count]:
            publish_edges(node.create_publisher(TFMessage, "/tf_static", LATCHED), fixed, self._loop.stamp())
        if self._moving:
            self._publisher = node.create_publisher(TFMessage, "/tf", STATE_QOS)
            self._loop.on_publish.append(self._publish)

    def _publish(self) -> None:
        stamp = self._loop.stamp()
        recent = abs(stamp - self._stamp) < _SHORTEST_INTERVAL and not self._loop.paused
        if recent or not self._publisher.get_subscription_count():
            return
        self._stamp = stamp
        claimed = [odometer.carrier for odometer in self._counting()]
        if joints := [joint for joint in self._moving if joint is self._upturned or joint not in claimed]:
            frames = [*(joint.child for joint in joints), *map(self._parent, joints)]
            children, parents = self._poses(frames).reshape(2, -1, 7)
            poses = rotations.compose(rotations.invert(parents), children)
            publish_edges(self._publisher, map(self._edge, joints, poses), stamp)

    def _counting(self) -> list[Odometer]:
        """One whose frame is the world's or a link's would give that frame a second place."""
        taken = self._model.link_index.keys() | {self._model.world_frame}
        first: dict[str | None, Odometer] = {}
        for each in self.odometers:
            if each.is_active() and each.odom not in taken:
                first.setdefault(each.carrier.name if each.carrier else None, each)
                taken.add(each.odom)
        return list(first.values())

    def _edge(self, joint: Joint, pose: ArrayLike) -> Edge:
        if joint is self._upturned:
            return joint.child, self._parent(joint), rotations.invert(pose)
        return self._parent(joint), joint.child, pose

    def _parent(self, joint: Joint) -> str:
        return joint.parent or self._model.world_frame

    def _poses(self, frames: list[str]) -> Array:
        """In the world, whose own frame need not be a link."""
        poses = np.tile(IDENTITY, (len(frames), 1))
        links = [frame in self._model.link_index for frame in frames]
        poses[links] = self._sim.link_poses(compress(frames, links))[0]
        return poses


def publish_edges(publisher: Any, edges: Iterable[Edge], stamp: int) -> None:
    """As one TFMessage, unless a pose is not finite."""
    transforms = []
    for parent, child, pose in edges:
        if not np.isfinite(pose).all():
            return
        transform = TransformStamped(
            child_frame_id=child, transform=to_transform(np.asarray(pose, float).tolist())
        )
        transform.header.stamp, transform.header.frame_id = to_stamp(stamp), parent
        transforms.append(transform)
    if transforms:
        publisher.publish(publisher.msg_type(transforms=transforms))
