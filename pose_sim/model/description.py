"""The frozen description of a world: links, joints, extra joints and their settings."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import Any, Literal

import numpy as np

from pose_sim.model.config.fit_record import FitRecord
from pose_sim.model.settings import Settings
from pose_sim.rotations import Array

Vector = tuple[float, float, float]
Pose = tuple[float, float, float, float, float, float, float]
"""[x, y, z, qx, qy, qz, qw], with a unit quaternion."""

JointType = Literal["fixed", "revolute", "continuous", "prismatic", "planar", "spherical", "floating"]
ExtraJointType = Literal["ball", "hinge", "piston", "fixed"]

IDENTITY: Pose = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)
DOF_COUNT: Mapping[JointType, int] = {
    "fixed": 0,
    "revolute": 1,
    "continuous": 1,
    "prismatic": 1,
    "planar": 3,
    "spherical": 3,
    "floating": 6,
}


@dataclass(frozen=True)
class Shape:
    """A visual or collision shape of a link."""

    kind: Literal["box", "cylinder", "capsule", "sphere", "mesh"]
    link_from_shape: Pose
    size: tuple[float, ...]
    """A box's sides, a cylinder's radius and length, a sphere's radius, or a mesh's scale.

    A capsule has a radius, and the length between its caps. Only collision shapes are capsules.
    """
    path: str | None = None
    """A mesh's file, or None where it was not found."""
    color: tuple[float, float, float, float] | None = None


@dataclass(frozen=True)
class Link:
    """A rigid link. Its inertia can change, and is among the settings."""

    name: str
    visuals: tuple[Shape, ...] = ()
    collisions: tuple[Shape, ...] = ()
    """Those that can be used: each has a size, and each mesh a path."""


@dataclass(frozen=True)
class Mimic:
    """position = multiplier * leader's position + offset. A leader is never a follower itself."""

    leader: str
    multiplier: float = 1.0
    offset: float = 0.0

    def position(self, leader: Any) -> Any:
        return self.multiplier * leader + self.offset if self.multiplier else self.offset

    def range(self, lower: Any, upper: Any) -> tuple[Any, Any]:
        """Where the follower goes, while its leader is within these limits."""
        ends = self.position(lower), self.position(upper)
        return ends if self.multiplier >= 0 else ends[::-1]


@dataclass(frozen=True)
class Joint:
    """A joint of the tree. Its limits and gains can change, and are among the settings."""

    name: str
    type: JointType
    parent: str | None
    """None for the joint that mounts a root link in the world."""
    child: str
    parent_from_joint: Pose = IDENTITY
    axis: Vector = (1.0, 0.0, 0.0)
    """A unit vector in the joint frame; the normal of a planar joint."""
    mimic: Mimic | None = None
    soft_range: tuple[float, float] = (-math.inf, math.inf)
    """The range of the URDF's safety controller."""
    command_interfaces: tuple[str, ...] | None = None
    """From the ros2_control block; None where no block lists the joint."""
    has_motor: bool = True
    """False where ros2_control only reads the joint. It is then passive, unless it is given gains."""

    @property
    def dof_count(self) -> int:
        return DOF_COUNT[self.type]


@dataclass(frozen=True)
class ExtraJoint:
    """A joint outside the tree, which closes a loop or joins two bodies. None is the world."""

    name: str
    type: ExtraJointType
    link1: str | None
    link2: str | None
    link1_from_joint: Pose = IDENTITY
    link2_from_joint: Pose = IDENTITY
    axis: Vector = (0.0, 0.0, 1.0)
    """A unit vector in the joint frame."""


@dataclass(frozen=True)
class Model:
    """Everything that a robot and its configuration say, validated.

    Links and joints are in file order, the robot's before those of other bodies. Every link is
    the child of exactly one joint: a root link's joint has no parent, and is fixed or floating.
    """

    name: str
    links: tuple[Link, ...]
    joints: tuple[Joint, ...]
    extra_joints: tuple[ExtraJoint, ...]
    settings: Settings
    world_frame: str
    """The robot's root link, or "world" when its base floats or has a pose."""
    urdf: str = ""
    """The robot's description as ROS is to get it: with xacro expanded, and acceptable to urdfdom."""
    body_urdfs: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    """Every repair or assumption that was made, once each."""
    body_names: Mapping[str, str] = field(default_factory=dict)
    """The robot name in each body's URDF."""
    mounts: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """The base, base_pose, xacro_args and urdf that each body was built with; the robot's are under ''."""
    contact_notes: tuple[str, ...] = ()
    """The notes on collision shapes and friction, which matter only while contact is on."""
    standing_joints: tuple[str, ...] = ()
    """The floating joints of `base: on_ground`. Their frames are the world's: the third DoF is the height."""
    fit: FitRecord = field(default_factory=FitRecord)
    """Where the configuration came from. It is empty unless that was fitted."""

    @cached_property
    def movable_joints(self) -> tuple[Joint, ...]:
        return tuple(joint for joint in self.joints if joint.dof_count)

    @cached_property
    def joint(self) -> Mapping[str, Joint]:
        """The movable joints, by name."""
        return {joint.name: joint for joint in self.movable_joints}

    @cached_property
    def inbound_joint(self) -> Mapping[str, Joint]:
        """Each link's joint, by the link's name."""
        return {joint.child: joint for joint in self.joints}

    @cached_property
    def link_index(self) -> Mapping[str, int]:
        return {link.name: index for index, link in enumerate(self.links)}

    @cached_property
    def dofs(self) -> Mapping[str, slice]:
        """Each movable joint's slice of a DoF array."""
        slices, start = {}, 0
        for joint in self.movable_joints:
            slices[joint.name] = slice(start, start + joint.dof_count)
            start += joint.dof_count
        return slices

    @cached_property
    def num_dofs(self) -> int:
        return sum(joint.dof_count for joint in self.joints)

    @cached_property
    def followers(self) -> tuple[tuple[int, int, Mimic], ...]:
        """Each mimic follower's DoF, its leader's, and what ties them."""
        mimics = ((joint.name, joint.mimic) for joint in self.movable_joints if joint.mimic)
        return tuple((self.dofs[name].start, self.dofs[mimic.leader].start, mimic) for name, mimic in mimics)

    @cached_property
    def coupling(self) -> Array:
        """(DoFs, DoFs): each DoF's velocity per unit of each other's. A follower's own column is zero."""
        matrix = np.eye(self.num_dofs)
        for dof, leader, mimic in self.followers:
            matrix[dof] = mimic.multiplier * matrix[leader]
        return matrix

    @cached_property
    def gearing(self) -> tuple[Mapping[int, float], ...]:
        """For each motor of the transmissions, its speed per unit of each DoF's."""
        return tuple(
            {self.dofs[joint].start: ratio for joint, ratio in zip(own.joints, row, strict=True) if ratio}
            for own in self.settings.transmissions.values()
            for row in own.matrix
        )

    @cached_property
    def gearing_matrix(self) -> Array:
        """The same, as (motors, DoFs)."""
        matrix = np.zeros((len(self.gearing), self.num_dofs))
        for row, ratios in zip(matrix, self.gearing, strict=True):
            row[list(ratios)] = list(ratios.values())
        return matrix

    def per_motor(self, key: str) -> list[Any]:
        """A setting of the transmissions, such as "friction", for each of those motors."""
        return [value for own in self.settings.transmissions.values() for value in getattr(own, key)]

    def coupled(self, positions: Array) -> Array:
        """A copy of (..., DoFs) positions, with each follower where its leader puts it."""
        coupled = np.array(positions)
        for dof, leader, mimic in self.followers:
            coupled[..., dof] = mimic.position(coupled[..., leader])
        return coupled

    def per_dof(self, key: str) -> list[Any]:
        """A setting of the joints, such as "encoder.delay", for each DoF."""
        read, joints = attrgetter(key), self.settings.joints
        return [read(joints[joint.name]) for joint in self.movable_joints for _ in range(joint.dof_count)]
