"""The two convex shapes under examination: their farthest points and faces in a direction.

Everything is in the first shape's frame, and of the cores: the radii are taken off at the end.
"""

import math
from typing import NamedTuple

from pose_sim.dynamics.collision.tables import CORNERS, EDGES, FACES, VERTICES, Kind, Shape
from pose_sim.dynamics.math.scalar import TINY, Scalar, sign, sqrt, where
from pose_sim.dynamics.math.spatial import AXES, ZERO, Vec3
from pose_sim.dynamics.nests import either
from pose_sim.dynamics.world import Table, World

FIRST, SECOND = 0, 1
MOST_CORNERS = 16
POLYGON = 2 * MOST_CORNERS + 2
"""Rows for one polygon: clipping adds a corner for each edge of the other."""


class Placed(NamedTuple):
    shape: Shape = Shape()
    """Its frame is in the first shape's."""
    vertex: Scalar = 0
    """The last that was farthest, from the shape's first."""
    triangle: Scalar = 0
    middle: Vec3 = ZERO
    """A point inside it, in its own frame."""


PLACED = Table("placed", Placed())
POLYGONS = Table("polygons", ZERO)
"""The first shape's feature, the second's, and a spare."""


class Extremes(NamedTuple):
    """The first shape's farthest point along a direction, and the second's against it."""

    first: Vec3 = ZERO
    second: Vec3 = ZERO


class Feature(NamedTuple):
    """A face, a line or a point."""

    corners: Scalar = 0
    normal: Vec3 = ZERO
    """Outwards. Zero but for a face."""
    face: Scalar = 0


def extremes(world: World, direction: Vec3) -> Extremes:
    frame = world.row(PLACED, SECOND).shape.frame
    second = support(world, SECOND, -frame.rotation.transpose().apply(direction))
    return Extremes(support(world, FIRST, direction), frame.point(second))


def separation(world: World, direction: Vec3) -> Scalar:
    """The gap along a unit vector. The distance is the largest of these."""
    first, second = world.call(extremes, direction)
    return direction.dot(second - first)


def support(world: World, side: int, direction: Vec3) -> Vec3:
    """In the shape's own frame."""
    shape, last, triangle, _ = world.row(PLACED, side)
    octant = sum(where(component > 0, bit, 0) for component, bit in zip(direction, (4, 2, 1), strict=True))
    corner = Vec3(*(where(d > 0, half, -half) for d, half in zip(direction, shape.half, strict=True)))

    def of_hull() -> tuple[Vec3, Scalar]:
        vertex = _climb(world, direction, shape.start + last, shape.start + octant)
        return world.row(VERTICES, vertex).position, vertex - shape.start

    def of_cylinder() -> tuple[Vec3, Scalar]:
        return _radial(direction, world.epsilon) * shape.half.x + Vec3(z=corner.z), 0

    def of_triangle() -> tuple[Vec3, Scalar]:
        start = world.row(FACES, triangle).first_corner
        vertices = [world.row(CORNERS, start + corner).vertex for corner in range(3)]
        best, *others = ((world.row(VERTICES, vertex).position, vertex - shape.start) for vertex in vertices)
        for other in others:
            best = either(other[0].dot(direction) > best[0].dot(direction), other, best)
        return best

    found = corner, octant
    found = world.branch(shape.kind == Kind.HULL, of_hull, found)
    found = world.branch(shape.kind == Kind.CYLINDER, of_cylinder, found)
    if side == FIRST:
        found = world.branch(shape.kind == Kind.TRIANGLE, of_triangle, found)
    world.update(PLACED, side, vertex=found[1])
    return found[0]


def _climb(world: World, direction: Vec3, *starts: Scalar) -> Scalar:
    """From vertex to higher neighbour. The second start keeps it off a level face at the very bottom."""

    def measured(vertex: Scalar) -> tuple[Scalar, Scalar]:
        return vertex, world.row(VERTICES, vertex).position.dot(direction)

    def higher(best: tuple[Scalar, Scalar], other: tuple[Scalar, Scalar]) -> tuple[Scalar, Scalar]:
        return either(other[1] > best[1], other, best)

    def move(here: tuple[Scalar, Scalar], _: Scalar) -> tuple[Scalar, Scalar, tuple[Scalar, Scalar]]:
        vertex = world.row(VERTICES, here[0])
        best = world.fold(
            vertex.edges,
            lambda best, edge: higher(best, measured(world.row(EDGES, edge).end)),
            here,
            vertex.first_edge,
        )
        return best[0], best[0] != here[0], best

    return world.repeat(move, higher(*map(measured, starts)))


def _radial(direction: Vec3, epsilon: float) -> Vec3:
    """The unit vector across z that is nearest to a direction, or x where rounding would choose."""
    across = direction.x * direction.x + direction.y * direction.y
    leans = across > (16 * epsilon) ** 2 * direction.z * direction.z
    return either(leans, Vec3(direction.x, direction.y) * (1 / sqrt(across + TINY * TINY)), AXES[0])


def facing(world: World, side: Scalar, direction: Vec3) -> tuple[Vec3, Scalar]:
    """The normal of the face that looks most nearly along a direction, or zero, and which face that is.

    `extremes` has just been asked about that direction.
    """
    shape, last, triangle, _ = world.row(PLACED, side)
    local = shape.frame.rotation.transpose().apply(direction)

    def around_the_vertex() -> tuple[Vec3, Scalar]:
        def nearer(best: tuple[Scalar, Scalar], edge: Scalar) -> tuple[Scalar, Scalar]:
            face = world.row(EDGES, edge).face
            fit = world.row(FACES, face).normal.dot(local)
            return either(fit > best[1], (face, fit), best)

        vertex = world.row(VERTICES, shape.start + last)
        face, _ = world.fold(vertex.edges, nearer, (0, -2.0), vertex.first_edge)
        return world.row(FACES, face).normal, face

    def of_triangle() -> tuple[Vec3, Scalar]:
        normal = world.row(FACES, triangle).normal
        return normal * sign(normal.dot(local)), triangle

    is_cap = (shape.kind == Kind.CYLINDER) & (local.z * local.z > 0.5)
    found = Vec3(z=where(is_cap, sign(local.z), 0.0)), 0
    found = world.branch((shape.kind == Kind.BOX) | (shape.kind == Kind.HULL), around_the_vertex, found)
    normal, face = world.branch(shape.kind == Kind.TRIANGLE, of_triangle, found)
    return shape.frame.rotation.apply(normal), face


def feature(world: World, side: Scalar, direction: Vec3) -> Feature:
    """What of a shape faces a direction. Its corners go into POLYGONS, anticlockwise about its normal."""
    normal, face = world.call(facing, side, direction)
    shape, start = world.row(PLACED, side).shape, side * POLYGON
    frame, local = shape.frame, shape.frame.rotation.transpose().apply(direction)

    def of_face() -> Scalar:
        own, scale = world.row(FACES, face), shape.scale
        backwards = own.normal.dot(local) < 0  # A triangle faces both ways.
        for index in world.each(own.corners):
            corner = world.row(CORNERS, own.first_corner + where(backwards, own.corners - 1 - index, index))
            position = world.row(VERTICES, corner.vertex).position
            world.set_row(POLYGONS, start + index, frame.point(position.times(scale)))
        return own.corners

    def of_round() -> Scalar:
        rim, end = _radial(local, world.epsilon) * shape.half.x, Vec3(z=shape.half.z)
        world.set_row(POLYGONS, start, frame.point(rim + end))
        world.set_row(POLYGONS, start + 1, frame.point(rim - end))
        line = where(shape.half.z > 0, 2, 1)
        return world.branch(
            normal.dot(normal) > 0, lambda: _cap(world, start, shape, rim, sign(local.z)), line
        )

    is_round = (shape.kind == Kind.CYLINDER) | (shape.kind == Kind.SEGMENT)
    has_faces = (shape.kind == Kind.BOX) | (shape.kind == Kind.HULL) | (shape.kind == Kind.TRIANGLE)
    return Feature(world.branch(is_round, of_round, world.branch(has_faces, of_face, 0)), normal, face)


def _cap(world: World, start: Scalar, shape: Shape, rim: Vec3, end: Scalar) -> Scalar:
    """A polygon within a cylinder's end, from the lowest point of its rim."""
    cosine, sine = math.cos(math.tau / MOST_CORNERS), math.sin(math.tau / MOST_CORNERS)

    def add(spoke: Vec3, index: Scalar) -> Vec3:
        world.set_row(POLYGONS, start + index, shape.frame.point(Vec3(z=end * shape.half.z) + spoke))
        return spoke * cosine + Vec3(z=end).cross(spoke) * sine

    world.fold(MOST_CORNERS, add, rim)
    return MOST_CORNERS
