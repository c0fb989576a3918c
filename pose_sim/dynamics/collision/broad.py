"""The broad phase: a list of the shapes that are near each other, which lasts while no body moves far.

Each body's box has a skin that grows with its speed, so the list is made about once in twenty steps
of the fastest motion, and never at rest. Between times, a step's work is linear in the bodies.
"""

from typing import Any, NamedTuple

from pose_sim.dynamics.collision.narrow import allowance
from pose_sim.dynamics.collision.tables import (
    BODIES,
    CENSUS,
    COLLIDERS,
    EXCLUDED,
    MAX_PAIRS,
    PAIRS,
    SHAPES,
    TALLY,
    Body,
    Box,
    Collider,
    Couple,
    Mobility,
    Pair,
)
from pose_sim.dynamics.math.scalar import Scalar, maximum, minimum, where
from pose_sim.dynamics.math.spatial import Vec3
from pose_sim.dynamics.nests import either
from pose_sim.dynamics.world import UNLIMITED, Table, World

LEAST_SKIN = 0.005
SKIN_STEPS = 16

SHAPE_BOXES = Table("shape_boxes", Box())
COLLIDER_BOXES = Table("collider_boxes", Box())
NEW_PAIRS = Table("newly listed pairs of nearby shapes", Pair(), most=MAX_PAIRS)
TABLES: tuple[Table[Any], ...] = (SHAPE_BOXES, COLLIDER_BOXES, NEW_PAIRS)


class _Cursor(NamedTuple):
    """Both lists are in the order of their later shapes, and then of their earlier ones."""

    old: Scalar = 0
    new: Scalar = 0


def is_out_of_date(world: World) -> Scalar:
    def worse(excess: Scalar, index: Scalar) -> Scalar:
        body = world.row(BODIES, index)
        return maximum(excess, body.travelled + allowance(body) - body.skin)

    return world.fold(world.row(CENSUS, 0).bodies, worse, 0.0) > 0


def list_pairs(world: World) -> None:
    """A pair that was listed before keeps its axis, and when it is due."""
    census = world.row(CENSUS, 0)
    for collider in world.each(census.colliders):
        _bound(world, collider)
    count = world.fold(
        census.colliders, lambda cursor, later: _with_earlier(world, cursor, later), _Cursor()
    ).new
    world.require(PAIRS, count)
    for index in world.each(count):
        world.set_row(PAIRS, index, world.row(NEW_PAIRS, index))
    world.update(TALLY, 0, pairs=count)
    for index in world.each(census.bodies):
        world.update(BODIES, index, travelled=0.0, skin=_skin(world.row(BODIES, index)))


def _skin(body: Body) -> Scalar:
    return where(body.mobility == Mobility.FIXED, 0.0, LEAST_SKIN) + SKIN_STEPS * allowance(body)


def _bound(world: World, index: Scalar) -> None:
    collider = world.row(COLLIDERS, index)
    body = world.row(BODIES, collider.body)

    def add(ends: tuple[Vec3, Vec3], row: Scalar) -> tuple[Vec3, Vec3]:
        shape = world.row(SHAPES, row)
        centre, half = box = shape.bounds(body.frame @ shape.frame, _skin(body))
        world.set_row(SHAPE_BOXES, row, box)
        return Vec3(*map(minimum, ends[0], centre - half)), Vec3(*map(maximum, ends[1], centre + half))

    far = Vec3(UNLIMITED, UNLIMITED, UNLIMITED)
    low, high = world.fold(collider.shapes, add, (far, -far), collider.first_shape)
    world.set_row(COLLIDER_BOXES, index, Box((low + high) * 0.5, (high - low) * 0.5))


def _with_earlier(world: World, cursor: _Cursor, index: Scalar) -> _Cursor:
    later = world.row(COLLIDERS, index)

    def of_shape(cursor: _Cursor, shape: Scalar) -> _Cursor:
        box = world.row(SHAPE_BOXES, shape)

        def of_collider(cursor: _Cursor, other: Scalar) -> _Cursor:
            def near() -> _Cursor:
                earlier = world.row(COLLIDERS, other)
                count = where(_may_collide(world, later, earlier, other), earlier.shapes, 0)
                return world.fold(count, of_earlier_shape, cursor, earlier.first_shape)

            return world.branch(box.meets(world.row(COLLIDER_BOXES, other)), near, cursor)

        def of_earlier_shape(cursor: _Cursor, other: Scalar) -> _Cursor:
            meets = box.meets(world.row(SHAPE_BOXES, other))
            return world.branch(meets, lambda: _append(world, cursor, shape, other), cursor)

        return world.fold(index, of_collider, cursor)

    return world.fold(later.shapes, of_shape, cursor, later.first_shape)


def _may_collide(world: World, later: Collider, earlier: Collider, index: Scalar) -> Scalar:
    mobility = world.row(BODIES, later.body).mobility + world.row(BODIES, earlier.body).mobility
    is_allowed = (index >= later.flags) | (world.row(EXCLUDED, later.first_flag + index) == 0)
    return (mobility > 0) & (later.body != earlier.body) & is_allowed


def _append(world: World, cursor: _Cursor, later: Scalar, earlier: Scalar) -> _Cursor:
    count, shapes = world.row(TALLY, 0).pairs, world.row(CENSUS, 0).shapes

    def key(index: Scalar) -> Scalar:
        own = world.row(PAIRS, index).shapes
        return where(index < count, maximum(*own) * shapes + minimum(*own), shapes * shapes)

    wanted = later * shapes + earlier
    place = world.repeat(lambda index, _: (index, key(index) < wanted, index + 1), cursor.old)
    old, a, b = world.row(PAIRS, place), world.row(SHAPES, earlier), world.row(SHAPES, later)
    ordered = either(
        a.rank <= b.rank,
        (Couple(earlier, later), Couple(a.body, b.body)),
        (Couple(later, earlier), Couple(b.body, a.body)),
    )
    due = old.due - world.row(BODIES, a.body).travelled - world.row(BODIES, b.body).travelled
    world.require(NEW_PAIRS, cursor.new + 1)
    world.set_row(NEW_PAIRS, cursor.new, either(key(place) == wanted, old._replace(due=due), Pair(*ordered)))
    return _Cursor(place, cursor.new + 1)
