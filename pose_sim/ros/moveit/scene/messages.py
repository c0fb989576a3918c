"""CollisionObjects as arrays, and back. Whatever is wrong with one is named."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Pose, Quaternion
from moveit_msgs.msg import CollisionObject, PlanningScene, RobotState
from shape_msgs.msg import Mesh, MeshTriangle, SolidPrimitive

from pose_sim import rotations
from pose_sim.errors import CommandError
from pose_sim.geometry.polyhedron import Indices
from pose_sim.model.description import IDENTITY
from pose_sim.model.limits import MAX_SHAPES, MAX_TRIANGLES
from pose_sim.rotations import Array

ROUNDING = 1e-9
"""Metres or radians. What MoveIt hands back has been through its own matrices."""

_PRIMITIVES = {
    SolidPrimitive.BOX: ("box", 3),
    SolidPrimitive.SPHERE: ("sphere", 1),
    SolidPrimitive.CYLINDER: ("cylinder", 2),
    SolidPrimitive.CONE: ("cone", 2),
}
_TYPES = {kind: number for number, (kind, _) in _PRIMITIVES.items()}
_FARTHEST = 1e6


@dataclass(frozen=True, eq=False)
class Shape:
    kind: str
    numbers: Array
    """A primitive's dimensions in the message's order, a plane's coefficients, or a mesh's vertices."""
    object_from_shape: Array = field(default_factory=lambda: np.array(IDENTITY))
    triangles: Indices = field(default_factory=lambda: np.zeros((0, 3), np.int64))

    def is_like(self, other: "Shape") -> bool:
        return (
            (self.kind, self.numbers.shape) == (other.kind, other.numbers.shape)
            and np.allclose(self.numbers, other.numbers, rtol=0, atol=ROUNDING)
            and np.array_equal(self.triangles, other.triangles)
            and is_near(self.object_from_shape, other.object_from_shape)
        )


def are_alike(first: Sequence[Shape], second: Sequence[Shape]) -> bool:
    return len(first) == len(second) and all(map(Shape.is_like, first, second))


def is_near(a: Array, b: Array, distance: float = ROUNDING, angle: float = ROUNDING) -> bool:
    chord = min(np.linalg.norm(a[3:] - b[3:]), np.linalg.norm(a[3:] + b[3:]))
    return bool(np.linalg.norm(a[:3] - b[:3]) <= distance and 2 * chord <= angle)


def read_pose(position: Any, rotation: Any) -> Array:
    """As in MoveIt, a quaternion of zeros is no rotation."""
    pose = np.array([position.x, position.y, position.z, rotation.x, rotation.y, rotation.z, rotation.w])
    if not (np.abs(pose) <= _FARTHEST).all():
        raise CommandError(f"The pose {pose.tolist()} is not within {_FARTHEST:g}.")
    pose[3:] = rotations.unit(pose[3:]) or IDENTITY[3:]
    return pose


def to_pose(pose: Array) -> Pose:
    x, y, z, qx, qy, qz, qw = map(float, pose)
    return Pose(position=Point(x=x, y=y, z=z), orientation=Quaternion(x=qx, y=qy, z=qz, w=qw))


def read_shapes(message: Any) -> list[Shape]:
    if not (count := len(message.primitives) + len(message.meshes) + len(message.planes)):
        raise CommandError("It has no shape.")
    if count > MAX_SHAPES:
        raise CommandError(f"It has {count:,} shapes, and the limit is {MAX_SHAPES:,}.")
    shapes = []
    for read, listed, poses in (
        (_primitive, message.primitives, message.primitive_poses),
        (_mesh, message.meshes, message.mesh_poses),
        (_plane, message.planes, message.plane_poses),
    ):
        if len(poses) > len(listed):
            raise CommandError(f"It has {len(poses)} poses for {len(listed)} shapes.")
        for each, pose in zip(listed, [*poses, *[Pose()] * (len(listed) - len(poses))], strict=True):
            shapes.append(read(each, read_pose(pose.position, pose.orientation)))
    return shapes


def to_object(
    name: str, operation: bytes, frame: str = "", pose: Array | None = None, shapes: Sequence[Shape] = ()
) -> CollisionObject:
    message = CollisionObject(id=name, operation=operation, pose=Pose() if pose is None else to_pose(pose))
    message.header.frame_id = frame
    for shape in shapes:
        if shape.kind == "mesh":
            vertices = [Point(x=x, y=y, z=z) for x, y, z in shape.numbers.tolist()]
            triangles = [MeshTriangle(vertex_indices=each) for each in shape.triangles.astype(np.uint32)]
            message.meshes.append(Mesh(vertices=vertices, triangles=triangles))
            message.mesh_poses.append(to_pose(shape.object_from_shape))
        else:
            primitive = SolidPrimitive(type=_TYPES[shape.kind], dimensions=shape.numbers.tolist())
            message.primitives.append(primitive)
            message.primitive_poses.append(to_pose(shape.object_from_shape))
    return message


def empty_diff() -> PlanningScene:
    return PlanningScene(is_diff=True, robot_state=RobotState(is_diff=True))


def _primitive(message: Any, pose: Array) -> Shape:
    if message.type not in _PRIMITIVES:
        raise CommandError(f"A primitive has type {message.type}, and is no box, sphere, cylinder or cone.")
    kind, count = _PRIMITIVES[message.type]
    sizes = np.array(message.dimensions[:count], float)
    if len(sizes) < count or not ((sizes > 0) & (sizes <= _FARTHEST)).all():
        raise CommandError(f"A {kind} needs {count} positive dimensions, not {list(message.dimensions)}.")
    return Shape(kind, sizes, pose)


def _mesh(message: Any, pose: Array) -> Shape:
    if not 0 < (count := len(message.triangles)) <= MAX_TRIANGLES:
        raise CommandError(f"A mesh has {count:,} triangles, and must have from 1 to {MAX_TRIANGLES:,}.")
    vertices = np.array([(each.x, each.y, each.z) for each in message.vertices], float)
    triangles = np.array([each.vertex_indices for each in message.triangles], np.int64)
    if triangles.max() >= len(vertices):
        raise CommandError(f"A mesh has {len(vertices):,} vertices, and uses vertex {triangles.max():,}.")
    if not (np.abs(vertices) <= _FARTHEST).all():
        raise CommandError(f"A mesh has a vertex that is not within {_FARTHEST:g} m.")
    return Shape("mesh", vertices, pose, triangles)


def _plane(message: Any, pose: Array) -> Shape:
    coefficients = np.array(message.coef, float)
    if not ((np.abs(coefficients) <= _FARTHEST).all() and np.linalg.norm(coefficients[:3]) > ROUNDING):
        raise CommandError(f"The coefficients {coefficients.tolist()} are those of no plane.")
    return Shape("plane", coefficients, pose)
