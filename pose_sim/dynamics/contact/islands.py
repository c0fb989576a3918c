"""What each island does about a solution that a manifold objects to. It runs alone.

The iterate moves towards the solution for as long as the step's convex cost falls. A solution that fits
the law, but whose normal impulses allow other friction, has its bounds renewed. Any other is final.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from pose_sim.dynamics.collision.tables import CENSUS, MANIFOLDS
from pose_sim.dynamics.contact import objects
from pose_sim.dynamics.contact.law import Compliance, respond
from pose_sim.dynamics.contact.tables import CHANGES, COUNTS, ITERATES, ORDER, ROWS, TERMS, VERTICES, Row
from pose_sim.dynamics.math import blocks
from pose_sim.dynamics.math.scalar import TINY, Scalar, maximum, negate, where
from pose_sim.dynamics.nests import either
from pose_sim.dynamics.world import Table, World

State = TypeVar("State")

MAX_PASSES = 200
MAX_RENEWALS = 3
MAX_SEARCHES = 40
FLAT = 0.1
"""The search ends where the cost's slope is this share of what it was at the iterate."""
ROBOT = 0


class Island(NamedTuple):
    manifolds: Scalar = 0
    first_manifold: Scalar = 0
    is_misfit: Scalar = 0.0
    excess_lag: Scalar = 0.0
    curvature: Scalar = 0.0
    """dᵀ M d, for the way d from the iterate to the solution."""
    fraction: Scalar = 0.0
    is_open: Scalar = 0.0


ISLANDS = Table("islands", Island())


class Verdict(NamedTuple):
    robot_is_open: Scalar = 0.0
    robot_fraction: Scalar = 1.0
    open_islands: Scalar = 0.0
    gave_up: Scalar = 0.0


def reconsider(world: World, manifolds: Scalar, passes: Scalar, robot_curvature: Scalar) -> Verdict:
    """The first solution is taken whole: the guess that it came from was no state of the bodies."""
    bodies = world.row(COUNTS, 0).eliminated
    world.set_row(ISLANDS, ROBOT, Island(curvature=robot_curvature))
    for turn in world.each(bodies):
        world.set_row(ISLANDS, world.row(ORDER, turn), Island())
    for turn in world.each(bodies):
        _add_inertia(world, world.row(ORDER, turn))
    for index in world.each(manifolds):
        world.when(world.row(TERMS, index).is_open > 0, _add_manifold, index)

    def visit(verdict: Verdict, turn: Scalar) -> Verdict:
        root = where(turn == bodies, ROBOT, world.row(ORDER, turn))
        is_open, gave_up = world.branch(
            world.row(ISLANDS, root).manifolds > 0, lambda: _decide(world, root, passes), (0.0, 0.0)
        )
        return verdict._replace(
            open_islands=verdict.open_islands + is_open, gave_up=maximum(verdict.gave_up, gave_up)
        )

    verdict = world.fold(bodies + 1, visit, Verdict())
    for turn in world.each(bodies):
        body = world.row(ORDER, turn)
        change, fraction = (
            world.row(CHANGES, body),
            world.row(ISLANDS, world.row(VERTICES, body).island).fraction,
        )
        short = world.row(ITERATES, body).minus(change).scaled(1 - fraction)
        world.set_row(ITERATES, body, either(fraction < 1, change.plus(short), change))
    robot = world.row(ISLANDS, ROBOT)
    return verdict._replace(robot_is_open=robot.is_open, robot_fraction=robot.fraction)


def _add_inertia(world: World, body: Scalar) -> None:
    way, root = world.row(CHANGES, body).minus(world.row(ITERATES, body)), world.row(VERTICES, body).island
    momentum = blocks.times(blocks.symmetric(objects.untouched(world, body).matrix), way)
    world.update(ISLANDS, root, curvature=world.row(ISLANDS, root).curvature + way.dot(momentum))


def _add_manifold(world: World, index: Scalar) -> None:
    term, ends = (
        world.row(TERMS, index),
        (world.row(VERTICES, body) for body in world.row(MANIFOLDS, index).bodies),
    )
    root = maximum(*(end.island * end.is_listed for end in ends))
    island = world.row(ISLANDS, root)
    world.update(TERMS, index, next=island.first_manifold)
    world.update(
        ISLANDS,
        root,
        manifolds=island.manifolds + 1,
        first_manifold=index,
        is_misfit=maximum(island.is_misfit, term.is_misfit),
        excess_lag=island.excess_lag + where(term.renewals < MAX_RENEWALS, term.excess_lag, 0.0),
    )


def _decide(world: World, root: Scalar, passes: Scalar) -> tuple[Scalar, Scalar]:
    island = world.row(ISLANDS, root)
    is_misfit, has_time = island.is_misfit > 0, passes < MAX_PASSES
    renews = negate(is_misfit) & (island.excess_lag > 0) & has_time
    is_open = where(has_time & (is_misfit | renews), 1.0, 0.0)
    fraction = world.branch(is_misfit & has_time & (passes > 0), lambda: _search(world, island), 1.0)
    world.update(ISLANDS, root, fraction=fraction, is_open=is_open)

    def move(index: Scalar, _: Scalar) -> Scalar:
        manifold, term = world.row(MANIFOLDS, index), world.row(TERMS, index)
        world.update(TERMS, index, is_open=is_open, renewals=term.renewals + where(renews, 1.0, 0.0))
        for row in world.each(where(is_open > 0, manifold.points, 0), index * world.row(CENSUS, 0).points):
            own = world.row(ROWS, row)
            friction = where(renews, manifold.friction * maximum(own.solution.z, 0.0), own.bounds.friction)
            iterate = either(
                fraction < 1, own.iterate + (own.solution - own.iterate) * fraction, own.solution
            )
            world.update(ROWS, row, iterate=iterate, bounds=own.bounds._replace(friction=friction))
        return term.next

    world.fold(island.manifolds, move, island.first_manifold)
    return is_open, where(is_misfit & negate(has_time), 1.0, 0.0)


def _over_points(world: World, island: Island, visit: Callable[[State, Row], State], state: State) -> State:
    def of_manifold(place: tuple[Scalar, State], _: Scalar) -> tuple[Scalar, State]:
        index, so_far = place
        count, start = world.row(MANIFOLDS, index).points, index * world.row(CENSUS, 0).points
        so_far = world.fold(count, lambda state, row: visit(state, world.row(ROWS, row)), so_far, start)
        return world.row(TERMS, index).next, so_far

    return world.fold(island.manifolds, of_manifold, (island.first_manifold, state))[1]


class _Bracket(NamedTuple):
    fraction: Scalar = 1.0
    low: Scalar = 0.0
    high: Scalar = 1.0
    last_move: Scalar = 2.0


def _search(world: World, island: Island) -> Scalar:
    """The root of the cost's slope along the way, by Newton's method within a bracket.

    The joints' own forces are convex and were solved exactly, so their slope at the solution bounds theirs
    on the way there. With that bound in their place, the root is never past the cost's least.
    """
    inertial = island.curvature * Compliance(world).mass

    def at_the_iterate(sums: tuple[Scalar, Scalar], row: Row) -> tuple[Scalar, Scalar]:
        way, response = row.solution - row.iterate, respond(row.iterate, row.bounds)
        return sums[0] + way.dot(response.impulse), sums[1] + way.dot(response.slope.apply(way))

    work, stiffness = _over_points(world, island, at_the_iterate, (0.0, 0.0))
    flat = FLAT * (inertial + stiffness)

    def narrow(bracket: _Bracket, searches: Scalar) -> tuple[Scalar, Scalar, _Bracket]:
        fraction = bracket.fraction

        def add(sums: tuple[Scalar, Scalar], row: Row) -> tuple[Scalar, Scalar]:
            way = row.solution - row.iterate
            response = respond(row.iterate + way * fraction, row.bounds)
            return sums[0] + way.dot(response.impulse), sums[1] + way.dot(response.slope.apply(way))

        start = (fraction - 1) * inertial - work - stiffness, inertial + TINY * TINY
        slope, curvature = _over_points(world, island, add, start)
        low, high = where(slope < 0, fraction, bracket.low), where(slope < 0, bracket.high, fraction)
        newton = fraction - slope / curvature
        converges = (newton > low) & (newton < high) & (2 * abs(newton - fraction) < bracket.last_move)
        following = where(converges, newton, 0.5 * (low + high))
        again = (abs(slope) > flat) & (low < 1) & (searches < MAX_SEARCHES)
        return fraction, again, _Bracket(following, low, high, abs(following - fraction))

    return world.repeat(narrow, _Bracket())
