"""Newton's method on the contacts, around the robot's own solve.

Each pass takes every point's law as linear, eliminates the objects, and has the robot take its step under
what is left, with its drives, limits and loops as exact as ever. Nearly always, the first pass fits the law.

The solve writes nothing that lasts, so it can be done again: when a step has paused for room, or when
a body has gone farther than its contacts were sought for.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from pose_sim.dynamics import fields
from pose_sim.dynamics.collision import broad, manifolds
from pose_sim.dynamics.collision import tables as scene
from pose_sim.dynamics.collision.narrow import LEAST_ALLOWANCE, allowance
from pose_sim.dynamics.collision.tables import BODIES, CENSUS, TALLY
from pose_sim.dynamics.contact import graph, islands, matrix, objects, points, robot, tables
from pose_sim.dynamics.contact.islands import Verdict
from pose_sim.dynamics.contact.robot import Robot
from pose_sim.dynamics.contact.tables import CHANGES
from pose_sim.dynamics.integration.active_set import ActiveSet
from pose_sim.dynamics.integration.midpoint import Balance
from pose_sim.dynamics.integration.velocity import Problem
from pose_sim.dynamics.math.scalar import Scalar, Scalars, dot, maximum, minimum, moved, where
from pose_sim.dynamics.world import Table, World

FORESIGHT = 1.5
"""Contacts are sought for so many times the way that a body went in its last step."""
MOST_ALLOWANCE = 0.5
"""In metres. A step in which a body goes farther counts as one that did not converge."""

BY_BODY: tuple[Table[Any], ...] = (*tables.BY_BODY, islands.ISLANDS)
TABLES: tuple[Table[Any], ...] = (
    objects.OBJECT_POSES,  # First, so that a recording finds it in its place when other tables have grown.
    *(*scene.TABLES, *broad.TABLES, *manifolds.SCRATCH),
    *(*tables.TABLES, *matrix.TABLES, islands.ISLANDS, objects.OBJECTS),
    *(robot.PATHS, robot.CARRIERS, robot.AXES),
)

Solve = Callable[[Problem, Scalars, Sequence[ActiveSet]], Balance]
"""The robot's step, from a guess and an active set."""


class _Iterate(NamedTuple):
    velocities: Scalars
    active: Sequence[ActiveSet]


class _Motion(NamedTuple):
    """Of all bodies, in a solution."""

    overrun: Scalar = 0.0
    """How many went beyond their allowance."""
    farthest: Scalar = 0.0
    total: Scalar = 0.0
    """Not finite if any is not."""


def solve_with_contact(
    problem: Problem,
    own: Robot,
    solve: Solve,
    guess: Scalars,
    active: Sequence[ActiveSet],
) -> tuple[Balance, Scalar]:
    """Also gives a size of the objects' motion, which is finite if that is."""
    world = problem.world
    objects.place(world)
    is_running = world[fields.HALTED][0] == 0
    world.branch(is_running, lambda: world.call(manifolds.refresh), 0.0)

    def attempt(_: None, __: Scalar) -> tuple[tuple[Balance, Scalar], Scalar, None]:
        count = where(is_running, world.row(TALLY, 0).manifolds, 0)
        points.prepare(world, count)
        balance, gave_up = _iterate(problem, own, solve, _Iterate(guess, active), count)
        motion = _widen_allowances(world)
        changed = world.branch(is_running & (motion.overrun > 0), lambda: world.call(manifolds.refresh), 0.0)
        failed = maximum(gave_up, where(motion.farthest > MOST_ALLOWANCE, 1.0, 0.0))
        outcome = balance.outcome._replace(unconverged=maximum(balance.outcome.unconverged, failed))
        return (balance._replace(outcome=outcome), motion.total), changed > 0, None

    return world.repeat(attempt, None)


def commit(world: World) -> None:
    """The part of the step's end that is in tables."""
    for index in world.each(world.row(CENSUS, 0).bodies):
        body = world.row(BODIES, index)
        world.update(BODIES, index, travelled=body.travelled + body.way, allowance=_allowance_for(body.way))
    objects.advance(world)
    world.branch(points.commit(world) > 0, lambda: world.alone(manifolds.drop_parted), None)


def _iterate(
    problem: Problem, own: Robot, solve: Solve, start: _Iterate, count: Scalar
) -> tuple[Balance, Scalar]:
    """Every island takes passes until it is settled. The robot's solve drops out once its own is."""
    world = problem.world

    def with_robot(
        last: _Iterate, passes: Scalar
    ) -> tuple[tuple[Balance, Verdict, Scalar], Scalar, _Iterate]:
        crossings = world.call(_condense, count)
        loads = own.loads(count > 0, crossings)
        balance = solve(replace(problem, contact=loads), last.velocities, last.active)
        solution = balance.outcome.velocities
        own.move(moved(solution, problem.velocities, -1.0))
        way = moved(solution, last.velocities, -1.0)

        def reconsider() -> Verdict:
            curvature = world.branch(passes > 0, lambda: dot(way, problem.inertia.apply(way)), 0.0)
            return world.alone(islands.reconsider, count, passes, curvature)

        verdict = world.branch(world.call(_expand, count) > 0, reconsider, Verdict())
        following = _Iterate(moved(solution, way, verdict.robot_fraction - 1), balance.outcome.active)
        return (balance, verdict, passes), verdict.robot_is_open > 0, following

    balance, verdict, passes = world.repeat(with_robot, start)

    def without_robot(gave_up: Scalar, more: Scalar) -> tuple[Scalar, Scalar, Scalar]:
        world.call(_condense, count)
        found = world.branch(
            world.call(_expand, count) > 0,
            lambda: world.alone(islands.reconsider, count, passes + 1 + more, 0.0),
            Verdict(),
        )
        return (failed := maximum(gave_up, found.gave_up)), found.open_islands > 0, failed

    gave_up = verdict.gave_up
    return balance, world.branch(
        verdict.open_islands > 0, lambda: world.repeat(without_robot, gave_up), gave_up
    )


def _condense(world: World, count: Scalar) -> Scalar:
    points.linearise(world, count)
    return world.alone(graph.condense, count)


def _expand(world: World, count: Scalar) -> Scalar:
    world.branch(world.row(tables.COUNTS, 0).eliminated > 0, lambda: world.alone(graph.expand), None)
    return points.judge(world, count)


def _widen_allowances(world: World) -> _Motion:
    def visit(motion: _Motion, index: Scalar) -> _Motion:
        body = world.row(BODIES, index)
        twist = body.twist.plus(world.row(CHANGES, index))
        way = world[fields.TIME_STEP][0] * (twist.linear.norm() + twist.angular.norm() * body.reach)
        overruns = minimum(way, MOST_ALLOWANCE) > allowance(body)
        world.update(BODIES, index, way=way, allowance=where(overruns, _allowance_for(way), body.allowance))
        return _Motion(
            motion.overrun + where(overruns, 1.0, 0.0), maximum(motion.farthest, way), motion.total + way
        )

    return world.fold(world.row(CENSUS, 0).bodies, visit, _Motion())


def _allowance_for(way: Scalar) -> Scalar:
    return minimum(LEAST_ALLOWANCE + FORESIGHT * way, MOST_ALLOWANCE)
