"""Keeps a manifold of points for each pair of shapes that may touch within the step.

Points are sought again only when the two have moved against each other, so a grasp or a stance costs
no collision at all. Bringing manifolds up to date twice changes nothing, as a step that pauses needs.
"""

from functools import partial

from pose_sim.dynamics.collision import broad, narrow
from pose_sim.dynamics.collision.narrow import allowance, detect
from pose_sim.dynamics.collision.renewal import DISPLACED, find_points
from pose_sim.dynamics.collision.tables import (
    BODIES,
    CENSUS,
    MANIFOLDS,
    PAIRS,
    POINTS,
    SURFACE_POINTS,
    TALLY,
    Couple,
    Manifold,
    Pair,
)
from pose_sim.dynamics.math.scalar import Scalar, where
from pose_sim.dynamics.world import UNLIMITED, World

SCRATCH = narrow.SCRATCH | {DISPLACED: SURFACE_POINTS}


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
            world.alone(find_points, index)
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
