"""Keeps a manifold of points for each pair of shapes that may touch within the step.

Points are sought again only when the two have moved against each other, so a grasp or a stance costs
no collision at all. Bringing manifolds up to date twice changes nothing, as a step that pauses needs.
"""

from functools import partial

from pose_sim.dynamics.collision import broad, friction, narrow
from pose_sim.dynamics.collision.found import FOUND
from pose_sim.dynamics.collision.narrow import ROUND_SLACK, allowance, detect
from pose_sim.dynamics.collision.tables import (
    BODIES,
    CENSUS,
    MANIFOLDS,
    PAIRS,
    POINTS,
    SHAPES,
    SURFACE_POINTS,
    TALLY,
    Couple,
    Kind,
    Manifold,
    Pair,
    Point,
    Slack,
)
from pose_sim.dynamics.math.scalar import Scalar, maximum, where
from pose_sim.dynamics.math.spatial import Mat3, Transform, Vec3
from pose_sim.dynamics.nests import either
from pose_sim.dynamics.world import UNLIMITED, Table, World

LOADED_POINTS = Table("loaded_points", Point())
SCRATCH = narrow.SCRATCH | {LOADED_POINTS: SURFACE_POINTS}


def refresh(world: World) -> Scalar:
    """Brings them up to date for the bodies' poses and allowances, and counts those that changed."""
    world.branch(broad.is_out_of_date(world), lambda: world.alone(broad.list_pairs), None)
    world.alone(_examine_pairs)

    def check(changed: Scalar, index: Scalar) -> Scalar:
        manifold = world.row(MANIFOLDS, index)
        first, second = (world.row(BODIES, body) for body in manifold.bodies)
        placement = first.frame.to(second.frame)
        turned, slack = placement.rotation - manifold.placement.rotation, manifold.slack
        shift = turned.apply(manifold.centre) + (placement.translation - manifold.placement.translation)
        twice_the_turn = sum(row.dot(row) for row in turned)  # Squared, as the others are.
        has_moved = (shift.dot(shift) > slack.shift * slack.shift) | (
            twice_the_turn > 2 * slack.turn * slack.turn
        )

        def renew() -> Scalar:
            world.update(MANIFOLDS, index, placement=placement)
            world.alone(_find_points, index)
            return changed + 1.0

        return world.branch(
            has_moved | (allowance(first) + allowance(second) > manifold.covered), renew, changed
        )

    return world.fold(world.row(TALLY, 0).manifolds, check, 0.0)


def drop_parted(world: World) -> None:
    """Hands the manifolds whose shapes have parted back to their pairs. The last one takes each place."""
    count, pitch = world.row(TALLY, 0).manifolds, world.row(CENSUS, 0).points

    def visit(left: Scalar, turn: Scalar) -> Scalar:
        index = count - 1 - turn

        def drop() -> Scalar:
            manifold = world.row(MANIFOLDS, index)
            for row in world.each(world.row(TALLY, 0).pairs):
                is_own = _are_same(world.row(PAIRS, row).shapes, manifold.shapes)
                world.branch(is_own, partial(world.update, PAIRS, row, due=0.0, axis=manifold.axis), None)
            world.set_row(MANIFOLDS, index, last := world.row(MANIFOLDS, left - 1))
            for point in world.each(last.points):
                world.set_row(POINTS, index * pitch + point, world.row(POINTS, (left - 1) * pitch + point))
            return left - 1

        return world.branch(world.row(MANIFOLDS, index).parted > 0, drop, left)

    world.update(TALLY, 0, manifolds=world.fold(count, visit, count))


def basis(point: Point, aspect: Scalar = 1.0) -> Mat3:
    """Its two tangents and its normal, as rows. A shorter second tangent makes the law's cone elliptic."""
    return Mat3(point.tangent, point.normal.cross(point.tangent) * aspect, point.normal)


def _examine_pairs(world: World) -> None:
    for index in world.each(world.row(TALLY, 0).pairs):
        pair = world.row(PAIRS, index)
        first, second = (world.row(BODIES, body) for body in pair.bodies)
        travelled, margin = first.travelled + second.travelled, allowance(first) + allowance(second)
        world.when(travelled + margin >= pair.due, _examine, index, travelled, margin)


def _examine(world: World, index: Scalar, travelled: Scalar, margin: Scalar) -> None:
    pair = world.row(PAIRS, index)
    gap, axis, *_ = world.call(detect, pair.shapes, pair.axis, 1)
    world.when(gap <= margin, _open, pair._replace(axis=axis))
    world.update(PAIRS, index, axis=axis, due=where(gap <= margin, UNLIMITED, travelled + gap))


def _open(world: World, pair: Pair) -> None:
    """Gives a pair a manifold, unless it has one from before it was listed, or its bodies are welded."""
    count = world.row(TALLY, 0).manifolds

    def add() -> None:
        world.require(MANIFOLDS, count + 1)
        world.require(POINTS, (count + 1) * world.row(CENSUS, 0).points)
        world.set_row(MANIFOLDS, count, Manifold(pair.shapes, pair.bodies, pair.axis))
        world.update(TALLY, 0, manifolds=count + 1)

    def count_own(known: Scalar, index: Scalar) -> Scalar:
        own = world.row(MANIFOLDS, index)
        joins_them = _are_same(own.bodies, pair.bodies) | _are_same(
            own.bodies, Couple(*reversed(pair.bodies))
        )
        is_own = ((own.is_weld > 0) & joins_them) | ((own.is_weld == 0) & _are_same(own.shapes, pair.shapes))
        return known + where(is_own, 1, 0)

    world.branch(world.fold(count, count_own, 0) == 0, add, None)


def _are_same(a: Couple, b: Couple) -> Scalar:
    return (a.first == b.first) & (a.second == b.second)


def _find_points(world: World, index: Scalar) -> None:
    manifold, start = world.row(MANIFOLDS, index), index * world.row(CENSUS, 0).points

    def set_aside(count: Scalar, row: Scalar) -> Scalar:
        world.set_row(LOADED_POINTS, count, point := world.row(POINTS, row))
        return count + where(point.held.z > 0, 1, 0)

    loaded = world.fold(manifold.points, set_aside, 0, start)
    gap, axis, count, covered, slack = world.call(detect, manifold.shapes, manifold.axis, loaded)
    first, second = (world.row(SHAPES, shape) for shape in manifold.shapes)
    margin = sum(allowance(world.row(BODIES, body)) for body in manifold.bodies)
    placement = world.row(MANIFOLDS, index).placement
    ellipse = friction.between(world, manifold.shapes, world.row(BODIES, first.body).frame.rotation)
    for row in world.each(count):
        world.set_row(POINTS, start + row, _point(world, row, first.frame, placement, ellipse))
    for row in world.each(where(count > 0, loaded, 0)):
        _hand_on(world, world.row(LOADED_POINTS, row), start, count, manifold.size)

    world.update(
        MANIFOLDS,
        index,
        axis=axis,
        points=count,
        slack=either(ellipse.aspect < 1, Slack(ROUND_SLACK, ROUND_SLACK), slack),  # Tangents turn too.
        covered=maximum(where(gap > margin, gap, covered), margin),
        parted=where(gap > margin, 1, 0),
        friction=ellipse.major,
        aspect=ellipse.aspect,
        radius=second.radius,
        centre=second.frame.translation,
        axle=second.frame.rotation.transpose().z * where(second.kind == Kind.CYLINDER, 1.0, 0.0),
        size=second.half.norm() + second.radius,
    )


def _point(
    world: World,
    row: Scalar,
    body_from_shape: Transform,
    first_from_second: Transform,
    ellipse: friction.Ellipse,
) -> Point:
    found = world.row(FOUND, row)
    position, normal = body_from_shape.point(found.position), body_from_shape.rotation.apply(found.normal)
    anchor = first_from_second.rotation.transpose().apply(position - first_from_second.translation)
    return Point(anchor, normal, ellipse.tangent(normal), normal.dot(position) - found.gap)


def _hand_on(world: World, old: Point, start: Scalar, count: Scalar, lever: Scalar) -> None:
    """Adds an old point's impulses to the nearest new one's, so that their sums stay."""

    def nearer(best: tuple[Scalar, Scalar], row: Scalar) -> tuple[Scalar, Scalar]:
        new = world.row(POINTS, row)
        apart, turned = new.anchor - old.anchor, (new.normal - old.normal) * lever
        distance = apart.dot(apart) + turned.dot(turned)
        return either(distance < best[1], (row, distance), best)

    row, _ = world.fold(count, nearer, (start, UNLIMITED), start)
    new = world.row(POINTS, row)
    turn = basis(new) @ basis(old).transpose()

    def turned(impulse: Vec3) -> Vec3:
        along = turn.apply(Vec3(impulse.x, impulse.y))
        return Vec3(along.x, along.y, impulse.z)

    world.update(POINTS, row, held=new.held + turned(old.held), trial=new.trial + turned(old.trial))
