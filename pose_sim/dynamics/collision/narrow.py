"""The narrow phase: the gap between two shapes, and the few points that stand for their contact."""

from typing import Any, NamedTuple

from pose_sim.dynamics.collision import convex, found, planes, surfaces
from pose_sim.dynamics.collision.clipping import PATCH
from pose_sim.dynamics.collision.found import FOUND, QUERY, Query
from pose_sim.dynamics.collision.support import FIRST, PLACED, POLYGON, POLYGONS, SECOND, Placed
from pose_sim.dynamics.collision.tables import (
    BODIES,
    CENSUS,
    CONVEX_POINTS,
    SHAPES,
    Axis,
    Body,
    Couple,
    Kind,
    Slack,
)
from pose_sim.dynamics.fields import TIME_STEP
from pose_sim.dynamics.math.scalar import Scalar, maximum, where
from pose_sim.dynamics.math.spatial import IDENTITY
from pose_sim.dynamics.nests import either
from pose_sim.dynamics.world import UNLIMITED, Table, World

LEAST_ALLOWANCE = 1e-4
FLAT_SLACK = 2e-5
"""In metres, for shapes whose points of contact are corners or the crossings of edges."""
ROUND_SLACK = 1e-10
"""Where the point rolls with the shape: one that stayed behind would push it on."""
PLANE_SLACK = 5e-3
"""Only so as to notice when a shape has left."""

SCRATCH: dict[Table[Any], int] = {
    PLACED: 2,
    POLYGONS: 3 * POLYGON,
    PATCH: POLYGON + 1,
    FOUND: found.ROOM,
    QUERY: 1,
}
"""The tables that it works in, and their rows."""


class Detection(NamedTuple):
    """The points are the first of FOUND, in the first shape's frame."""

    gap: Scalar
    """Never more than the distance."""
    axis: Axis
    points: Scalar
    covered: Scalar
    slack: Slack


def allowance(body: Body) -> Scalar:
    return maximum(body.allowance, LEAST_ALLOWANCE)


def detect(world: World, shapes: Couple, last: Axis, loaded: Scalar) -> Detection:
    first, second = (world.row(SHAPES, shape) for shape in shapes)
    own, other = world.row(BODIES, first.body), world.row(BODIES, second.body)
    frame = first.frame.to(own.frame.to(other.frame) @ second.frame)
    margin = allowance(own) + allowance(other)

    world.set_row(PLACED, SECOND, Placed(second._replace(frame=frame), last.second_vertex))
    world.set_row(QUERY, 0, Query(margin, loaded=loaded, covered=UNLIMITED))
    world.when(first.kind != Kind.PLANE, _place_first, shapes, last.first_vertex)

    size = second.half.norm() + second.radius
    flat, rolling = Slack(FLAT_SLACK, FLAT_SLACK / size), Slack(ROUND_SLACK, ROUND_SLACK / size)

    def with_a_plane() -> tuple[Scalar, Axis, Slack]:
        gap, turn = planes.meet(world)
        turn = where(second.kind == Kind.SEGMENT, 1.0, maximum(turn, flat.turn))
        slack = Slack(PLANE_SLACK, where(second.kind == Kind.CYLINDER, rolling.turn, turn))
        return gap, last._replace(second_vertex=world.row(PLACED, SECOND).vertex), slack

    def with_a_surface() -> tuple[Scalar, Axis, Slack]:
        return world.call(surfaces.meet), last, either(second.kind >= Kind.CYLINDER, rolling, flat)

    def with_a_convex_shape() -> tuple[Scalar, Axis, Slack]:
        gap, face, _ = convex.meet(world, last)
        vertices = (world.row(PLACED, side).vertex for side in (FIRST, SECOND))
        # A sphere's anchor is its centre, which on a face is right wherever it rolls.
        is_curved = (first.kind >= Kind.CYLINDER) | (second.kind == Kind.CYLINDER)
        rolls = is_curved | ((second.kind == Kind.SEGMENT) & (face != 1 + FIRST))
        return (
            gap.size - first.radius - second.radius,
            Axis(gap.direction, face, *vertices),
            either(rolls, rolling, flat),
        )

    is_surface = first.kind == Kind.SURFACE
    result = world.branch(first.kind == Kind.PLANE, with_a_plane, (0.0, last, flat))
    result = world.branch(is_surface, with_a_surface, result)
    gap, axis, slack = world.branch(first.kind > Kind.SURFACE, with_a_convex_shape, result)
    query = world.row(QUERY, 0)
    # Were a few chosen among many that are pressed in, the force would jump whenever the choice did.
    is_pressed = (second.kind < Kind.CYLINDER) & ((gap < -FLAT_SLACK) | (loaded > CONVEX_POINTS))
    most = where(is_surface | is_pressed, world.row(CENSUS, 0).points, CONVEX_POINTS)
    crowded = query.points > where(is_surface, 1, most)  # Triangles repeat each other's points.
    points = world.branch(crowded, lambda: world.call(found.thin, query.points, most), query.points)
    return Detection(gap, axis, points, query.covered, slack)


def _place_first(world: World, shapes: Couple, vertex: Scalar) -> None:
    """And notes how the second moves against it. A plane needs neither."""
    first, second = (world.row(SHAPES, shape) for shape in shapes)
    own, other = world.row(BODIES, first.body), world.row(BODIES, second.body)
    arm = other.frame.rotation.apply(second.frame.translation)
    velocity = other.twist.velocity_at(arm) - own.twist.velocity_at(
        arm + other.frame.translation - own.frame.translation
    )
    shift = first.frame.rotation.transpose().apply(own.frame.rotation.transpose().apply(velocity))
    world.set_row(PLACED, FIRST, Placed(first._replace(frame=IDENTITY), vertex))
    world.update(QUERY, 0, shift=shift * world[TIME_STEP][0])
