"""The patch in which two shapes face each other: one's feature, clipped to the other's."""

from typing import NamedTuple

from pose_sim.dynamics.collision.support import FIRST, PLACED, POLYGON, POLYGONS, SECOND, extremes, feature
from pose_sim.dynamics.math.scalar import TINY, Scalar, minimum, where
from pose_sim.dynamics.math.spatial import ZERO, Vec3
from pose_sim.dynamics.nests import either
from pose_sim.dynamics.world import UNLIMITED, Table, World

LEAST_FIT = 0.5
"""The cosine of the angle to the axis beyond which a face takes no part."""
SLACK = 2e-6
"""Corners that are flush with the other's edge stay, however they round."""


class PatchPoint(NamedTuple):
    position: Vec3 = ZERO
    """On the second shape's core."""
    gap: Scalar = 0.0


class Patch(NamedTuple):
    points: Scalar = 0
    deepest: Scalar = UNLIMITED


PATCH = Table("patch", PatchPoint())


def clip(world: World, axis: Vec3) -> Patch:
    """Fills PATCH, with gaps along the axis. `extremes` has just been asked about it."""
    first, second = world.call(feature, FIRST, axis), world.call(feature, SECOND, -axis)
    first_fit, second_fit = first.normal.dot(axis), -second.normal.dot(axis)
    on_first = first_fit + 1e-6 >= second_fit
    reference, incident = either(on_first, (first, second), (second, first))
    side, fit = where(on_first, FIRST, SECOND), where(on_first, first_fit, second_fit)

    def against_a_face() -> Patch:
        outwards = where(on_first, 1.0, -1.0)
        start, count = _within(world, side, reference.corners, incident.corners, axis * outwards)
        origin, slope = world.row(POLYGONS, side * POLYGON), reference.normal * (1 / fit)

        def add(deepest: Scalar, index: Scalar) -> Scalar:
            corner = world.row(POLYGONS, start + index)
            gap = slope.dot(corner - origin)
            world.set_row(PATCH, index, PatchPoint(corner + axis * where(on_first, 0.0, gap), gap))
            return minimum(deepest, gap)

        return Patch(count, world.fold(count, add, UNLIMITED))

    are_lines = (first.corners == 2) & (second.corners == 2)
    return world.branch(
        fit > LEAST_FIT, against_a_face, world.branch(are_lines, lambda: _lines(world, axis), Patch())
    )


def clip_afresh(world: World, axis: Vec3) -> Patch:
    world.call(extremes, axis)
    return world.call(clip, axis)


def _within(world: World, side: Scalar, edges: Scalar, corners: Scalar, up: Vec3) -> tuple[Scalar, Scalar]:
    """Sutherland and Hodgman's clipping of the other side's polygon: where it ends up, and its corners."""

    def cut(state: tuple[Scalar, Scalar, Scalar, Vec3], edge: Scalar) -> tuple[Scalar, Scalar, Scalar, Vec3]:
        source, target, count, tail = state
        head = world.row(POLYGONS, side * POLYGON + edge)
        along = head - tail
        outwards = along.cross(up)
        limit = SLACK * (abs(along.x) + abs(along.y) + abs(along.z))

        def visit(state: tuple[Scalar, Vec3, Scalar], index: Scalar) -> tuple[Scalar, Vec3, Scalar]:
            kept, before, was = state
            corner = world.row(POLYGONS, source + index)
            beyond = outwards.dot(corner - tail) - limit

            def crossing() -> Scalar:
                world.set_row(POLYGONS, target + kept, before + (corner - before) * (was / (was - beyond)))
                return kept + 1

            is_edge = (count > 2) | (index > 0)  # A line has one edge, and a point none.
            crosses = ((was > 0) & (beyond < 0)) | ((was < 0) & (beyond > 0))
            kept = world.branch(crosses & is_edge & (kept < POLYGON - 2), crossing, kept)
            world.set_row(POLYGONS, target + kept, corner)
            return kept + where((beyond <= 0) & (kept < POLYGON - 1), 1, 0), corner, beyond

        last = world.row(POLYGONS, source + count - 1)
        return target, source, world.fold(count, visit, (0, last, outwards.dot(last - tail) - limit))[0], head

    start = (1 - side) * POLYGON, 2 * POLYGON, corners, world.row(POLYGONS, side * POLYGON + edges - 1)
    source, _, count, _ = world.fold(edges, cut, start)
    return source, count


def _lines(world: World, axis: Vec3) -> Patch:
    """The ends of the stretch along which two round shapes lie side by side."""
    a, b, c, d = (world.row(POLYGONS, side * POLYGON + end) for side in (FIRST, SECOND) for end in (0, 1))
    shapes = (world.row(PLACED, side).shape for side in (FIRST, SECOND))
    curvature = 1 / sum(shape.half.x + shape.radius for shape in shapes)
    along, length = (b - a).unit(), (b - a).norm()
    start, run = along.dot(c - a), along.dot(d - c)

    def ends() -> Patch:
        gaps = []
        for index, end in enumerate((0.0, length)):
            share = (end - start) / run
            position = c + (d - c) * where(share < 0, 0.0, minimum(share, 1.0))
            aside = axis.cross(along).dot(position - a)
            gaps.append(axis.dot(position - a) + 0.5 * curvature * aside * aside)
            world.set_row(PATCH, index, PatchPoint(position, gaps[-1]))
        return Patch(2, minimum(*gaps))

    overlap = ((start > 0) | (start + run > 0)) & ((start < length) | (start + run < length))
    is_level = abs(axis.dot(along)) < 0.1  # Else the first shape's end is nearest, and not its side.
    return world.branch(overlap & is_level & (abs(run) > 0.9 * (d - c).norm() + TINY), ends, Patch())
