"""The ground, the links and the objects, each as the convex shapes or the surface that it collides with."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from pose_sim.analysis.arrays import Array, stacked
from pose_sim.dynamics.collision.tables import SHAPES, Kind, Shape
from pose_sim.dynamics.contact.robot import body_numbers
from pose_sim.dynamics.math.rotation import Pose
from pose_sim.dynamics.math.scalar import Scalar, Scalars
from pose_sim.dynamics.math.spatial import EYE, IDENTITY, ZERO, Mat3, Transform, Vec3
from pose_sim.dynamics.multibody.tree import WORLD, Tree
from pose_sim.errors import ConfigError, ModelError
from pose_sim.geometry.polyhedron import Polyhedron
from pose_sim.geometry.solids import link_hull, object_solid
from pose_sim.model.contact_settings import GROUND, SHAPE_KEYS, GroundSettings, ObjectSettings
from pose_sim.scene.rows import as_array

_RANKS = 1 << 20
_GROUND_EXTENT = Vec3(1e9, 1e9, 1e3)


class Part(NamedTuple):
    """A shape, before the scene has given it its place in the tables."""

    kind: Kind
    frame: Transform
    half: Vec3
    radius: Scalar = 0.0
    polyhedron: Polyhedron | None = None

    @property
    def size(self) -> Scalar:
        return self.half.norm() + self.radius

    def lowest(self, world_from_body: Transform) -> Scalar:
        """The height of its lowest point."""
        frame = world_from_body @ self.frame
        up = frame.rotation.z
        if self.polyhedron:
            depth = -(stacked(up) @ self.polyhedron.vertices.T).min(axis=1)
        elif self.kind is Kind.CYLINDER:
            depth = self.half.x * np.hypot(up.x, up.y) + self.half.z * abs(up.z)
        else:
            depth = abs(up).dot(self.half)
        return frame.translation.z - depth - self.radius


@dataclass(frozen=True, eq=False)
class Collider:
    name: str
    parts: Sequence[Part]
    """In the frame of its body."""
    origin: Transform = field(default_factory=lambda: IDENTITY)
    """Its own frame, in that of its body."""

    @functools.cached_property
    def rows(self) -> Array:
        """Of SHAPES, but for their body and start."""

        def row(part: Part) -> Shape:
            smallness = _RANKS - 1 - np.minimum(np.rint(part.size * 1e4), _RANKS - 1)
            rank = (Kind.BOX if part.kind is Kind.HULL else part.kind) * _RANKS + smallness
            return Shape(int(part.kind), 0, rank, part.frame, part.half, part.radius)

        return as_array(SHAPES, map(row, self.parts))

    @functools.cached_property
    def reach(self) -> Scalar:
        return functools.reduce(
            np.maximum, (part.frame.translation.norm() + part.size for part in self.parts), 0.0
        )


@dataclass(frozen=True, eq=False)
class Thing:
    """An object. Its body's frame is its principal one, at its centre of mass."""

    settings: ObjectSettings
    collider: Collider
    gyration: Vec3
    """Its principal moments, per kg."""
    notes: Sequence[str] = ()


def of_ground(ground: GroundSettings) -> Collider:
    plane = Part(Kind.PLANE, Transform(EYE, Vec3(z=ground.height)), _GROUND_EXTENT)
    return Collider(GROUND, [plane] if ground.enabled else [])


def of_links(tree: Tree) -> Iterator[tuple[Collider, int]]:
    """Those that have a shape, each with its row of BODIES."""
    numbers = body_numbers(tree) | {WORLD: 0}
    for link in tree.model.links:
        body, body_from_link = tree.frames[link.name]
        parts = []
        for shape in link.collisions:
            frame = body_from_link @ Pose.unpack(shape.link_from_shape).transform()
            try:
                part = (
                    _of_mesh(link_hull(shape.path, shape.size))
                    if shape.path
                    else _primitive(shape.kind, shape.size)
                )
            except ModelError as error:
                raise ModelError(f"The collision mesh of link {link.name!r}: {error}") from None
            parts.append(_as_wheel(tree, body, part._replace(frame=frame @ part.frame)))
        if parts:
            yield Collider(link.name, parts, body_from_link), numbers[body]


def of_object(name: str, settings: ObjectSettings) -> Thing:
    if settings.mesh is None:
        size = getattr(settings, settings.shape)
        part = _primitive(settings.shape, size if isinstance(size, tuple) else (size,))
        return Thing(settings, Collider(name, [part]), _gyration(part))
    try:
        solid = object_solid(settings.mesh, settings.scale, fixed=settings.mass is None)
    except ModelError as error:
        raise ConfigError(f"objects.{name}.mesh: {error}") from None
    moments, axes = np.linalg.eigh(solid.inertia)
    axes = np.eye(3) if settings.mass is None else axes * np.linalg.det(axes)
    origin = Transform(Mat3(*(Vec3(*row) for row in axes.tolist())), Vec3(*solid.centre.tolist())).inverse()
    parts = [part._replace(frame=origin @ part.frame) for part in map(_of_mesh, solid.parts)]
    notes = [f"Object {name!r}: {note}" for note in solid.notes]
    return Thing(settings, Collider(name, parts, origin), Vec3(*moments.tolist()), notes)


def updated(thing: Thing, settings: ObjectSettings) -> Thing:
    """It keeps its collider unless its shape has changed, or it has become free or fixed."""
    old = thing.settings
    if settings is old:
        return thing
    keys = (*SHAPE_KEYS, "scale")
    is_same = all(is_equal(getattr(old, key), getattr(settings, key)) for key in keys)
    if is_same and (old.mass is None) == (settings.mass is None):
        return replace(thing, settings=settings)
    return of_object(thing.collider.name, settings)


def is_equal(a: object, b: object) -> bool:
    """For settings, which may hold arrays."""
    if isinstance(a, tuple) and isinstance(b, tuple):
        return len(a) == len(b) and all(map(is_equal, a, b))
    return a is b or np.array_equal(np.asarray(a, object), np.asarray(b, object))


def _primitive(kind: str, size: Scalars) -> Part:
    match kind:
        case "box":
            return Part(Kind.BOX, IDENTITY, Vec3(*size) * 0.5)
        case "cylinder":
            return Part(Kind.CYLINDER, IDENTITY, Vec3(size[0], size[0], 0.5 * size[1]))
    return Part(Kind.SEGMENT, IDENTITY, Vec3(z=0.5 * size[1]) if kind == "capsule" else ZERO, size[0])


def _of_mesh(polyhedron: Polyhedron) -> Part:
    frame, half = Transform(EYE, Vec3(*polyhedron.centre.tolist())), Vec3(*polyhedron.half.tolist())
    return Part(Kind.SURFACE if polyhedron.tree else Kind.HULL, frame, half, polyhedron=polyhedron)


def _gyration(part: Part) -> Vec3:
    """From the mean squares of x, y and z over the solid."""
    half, radius = part.half, part.radius
    if part.kind is Kind.BOX:
        x, y, z = half.times(half) * (1 / 3)
    elif part.kind is Kind.CYLINDER:
        x, y, z = half.times(half).times(Vec3(1 / 4, 1 / 4, 1 / 3))
    else:
        in_caps = 2 * radius / (2 * radius + 3 * half.z)
        x = y = radius**2 * (in_caps / 5 + (1 - in_caps) / 4)
        z = in_caps * (half.z**2 + 0.75 * half.z * radius + radius**2 / 5) + (1 - in_caps) * half.z**2 / 3
    return Vec3(y + z, x + z, x + y)


def _as_wheel(tree: Tree, index: int, part: Part) -> Part:
    """A cylinder on an endless axle of a mobile robot gets a round tread, which touches in its mid-plane.

    On the two edges of a flat one, it would have to scrub in every turn.
    """
    if part.kind is not Kind.CYLINDER or index == WORLD or part.half.z >= part.half.x:
        return part
    body, axis = tree.bodies[index], part.frame.rotation.transpose().z
    joint = tree.joints[body.dofs[0]]
    own = tree.model.settings.joints[joint.name]
    is_endless = joint.type in ("continuous", "revolute") and np.all(
        own.upper_limit - own.lower_limit > 4 * math.tau
    )
    is_mobile = any(
        tree.joints[tree.bodies[each].dofs[0]].type in ("floating", "planar") for each in tree.path(index)
    )
    is_on_axle = (
        axis.cross(body.axis).norm() < 0.01
        and part.frame.translation.cross(body.axis).norm() < 0.1 * part.half.x
    )
    if not (is_endless and is_mobile and is_on_axle):
        return part
    disc = part.half.x - part.half.z
    return part._replace(half=Vec3(disc, disc), radius=part.half.z)
