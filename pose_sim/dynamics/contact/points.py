"""Each manifold's part in the solve, in lanes: its points' impulses, as linear functions of its twist.

A manifold's twist is the change of its second body's velocity against its first's, over the step. It and
the impulse on the second body are in the world's axes, at that body's origin.
"""

from typing import NamedTuple

from pose_sim.dynamics.collision.renewal import basis
from pose_sim.dynamics.collision.tables import BODIES, CENSUS, MANIFOLDS, POINTS, TALLY
from pose_sim.dynamics.contact.drift import Drift
from pose_sim.dynamics.contact.law import Bounds, Compliance, respond, sliding_size
from pose_sim.dynamics.contact.tables import CHANGES, ROWS, TERMS, Row
from pose_sim.dynamics.fields import TIME_STEP
from pose_sim.dynamics.math import blocks
from pose_sim.dynamics.math.scalar import TINY, Scalar, maximum, minimum, where
from pose_sim.dynamics.math.spatial import EYE, Mat3, Spatial
from pose_sim.dynamics.nests import either
from pose_sim.dynamics.world import UNLIMITED, World

TOLERANCE = 3e-4
"""By what share a manifold's impulses may differ from their linear model, in a solution."""
LAG = 0.05
"""By what share an island's friction may differ from what the solution's own normal impulses allow."""


def prepare(world: World, count: Scalar) -> None:
    """Each point's arm, axes and trial impulse. A loaded one is first linearised where it last ended."""
    law, pitch = Compliance(world), world.row(CENSUS, 0).points
    world.require(TERMS, count)
    world.require(ROWS, count * pitch)
    for index in world.each(count):
        manifold = world.row(MANIFOLDS, index)
        first, second = (world.row(BODIES, body) for body in manifold.bodies)
        offset, is_weld = second.frame.translation - first.frame.translation, manifold.is_weld > 0
        twist = second.twist.minus(first.twist.seen_at(offset))
        drift = Drift(world[TIME_STEP][0], manifold, first, second, twist)
        twist = twist.plus(drift.twist)
        world.update(TERMS, index, offset=offset, is_open=where(manifold.points > 0, 1.0, 0.0), renewals=0.0)
        for row in world.each(manifold.points, index * pitch):
            point, rotation = world.row(POINTS, row), first.frame.rotation
            turned = point._replace(
                normal=rotation.apply(point.normal), tangent=rotation.apply(point.tangent)
            )
            axes = basis(turned, manifold.aspect)
            anchor = second.frame.rotation.apply(point.anchor)
            arm, gap = anchor - axes.z * manifold.radius, axes.z.dot(anchor + offset) - point.offset
            start = law.trial(
                gap, axes.apply(twist.velocity_at(arm) + drift.at(anchor, axes.z)), point.held, is_weld
            )
            bounds = Bounds(manifold.friction * point.held.z, where(is_weld, -UNLIMITED, 0.0))
            iterate = either(point.held.z > 0, point.trial, start)
            world.set_row(ROWS, row, Row(arm, axes, bounds, start, iterate))


class _Sums(NamedTuple):
    linear: tuple[Scalar, ...] = (0.0,) * 6
    across: Mat3 = EYE * 0.0
    angular: tuple[Scalar, ...] = (0.0,) * 6
    impulse: Spatial = Spatial()


def linearise(world: World, count: Scalar) -> None:
    """impulse = term.impulse - term.matrix twist, for each manifold that is still open."""
    for index in world.each(count):
        world.when(world.row(TERMS, index).is_open > 0, _linearise, index)


def _linearise(world: World, index: Scalar) -> None:
    mass = Compliance(world).mass

    def add(sums: _Sums, row: Scalar) -> _Sums:
        arm, axes, bounds, start, iterate, _ = world.row(ROWS, row)
        response, lever = respond(iterate, bounds), Mat3.skew(arm)
        linear = Mat3.symmetric(*(axes.transpose() @ (response.slope * mass) @ axes).upper())
        across = lever @ linear
        impulse = Spatial(axes.transpose().apply(response.tangent(start))).acting_at(arm)
        return _Sums(
            (Mat3.symmetric(*sums.linear) + linear).upper(),
            sums.across + across,
            (Mat3.symmetric(*sums.angular) - across @ lever).upper(),
            sums.impulse.plus(impulse),
        )

    sums = world.fold(world.row(MANIFOLDS, index).points, add, _Sums(), index * world.row(CENSUS, 0).points)
    matrix = blocks.of_parts(Mat3.symmetric(*sums.linear), sums.across, Mat3.symmetric(*sums.angular))
    world.update(TERMS, index, matrix=blocks.lower(matrix), impulse=sums.impulse)


class _Errors(NamedTuple):
    misfit: Scalar = 0.0
    allowed: Scalar = 0.0
    lag: Scalar = 0.0
    friction: Scalar = 0.0


def judge(world: World, count: Scalar) -> Scalar:
    """Holds the law against the solution of its linear model. Gives how many manifolds object."""

    def visit(objections: Scalar, index: Scalar) -> Scalar:
        return world.branch(
            world.row(TERMS, index).is_open > 0, lambda: objections + _judge(world, index), objections
        )

    return world.fold(count, visit, 0.0)


def _judge(world: World, index: Scalar) -> Scalar:
    manifold, mass = world.row(MANIFOLDS, index), Compliance(world).mass
    first, second = (world.row(CHANGES, body) for body in manifold.bodies)
    twist = second.minus(first.seen_at(world.row(TERMS, index).offset)).scaled(mass)
    rounding = (16 * world.epsilon) ** 2

    def add(errors: _Errors, row: Scalar) -> _Errors:
        arm, axes, bounds, start, iterate, _ = world.row(ROWS, row)
        solution = start - axes.apply(twist.velocity_at(arm))
        world.update(ROWS, row, solution=solution)
        impulse = respond(solution, bounds).impulse
        error = impulse - respond(iterate, bounds).tangent(solution)
        demand, renewed = sliding_size(solution), manifold.friction * impulse.z
        return _Errors(
            errors.misfit + error.dot(error),
            errors.allowed + TOLERANCE**2 * impulse.dot(impulse) + rounding * start.dot(start),
            errors.lag + minimum(demand, renewed) - minimum(demand, bounds.friction),
            errors.friction + maximum(renewed, bounds.friction),
        )

    errors = world.fold(
        manifold.points, add, _Errors(allowed=TINY * TINY), index * world.row(CENSUS, 0).points
    )
    is_misfit, lag = errors.misfit > errors.allowed, abs(errors.lag) - LAG * errors.friction - TINY
    world.update(TERMS, index, is_misfit=where(is_misfit, 1.0, 0.0), excess_lag=lag)
    return where(is_misfit | (lag > 0), 1.0, 0.0)


def commit(world: World) -> Scalar:
    """Keeps what the next step starts from. Gives how many manifolds have parted."""
    law, pitch = Compliance(world), world.row(CENSUS, 0).points

    def visit(parted: Scalar, index: Scalar) -> Scalar:
        manifold = world.row(MANIFOLDS, index)
        for row in world.each(manifold.points, index * pitch):
            own = world.row(ROWS, row)
            impulse = respond(own.solution, own.bounds).impulse
            held = law.held(world.row(POINTS, row).held, impulse, manifold.friction)
            world.update(POINTS, row, held=held, grip=(impulse.x, impulse.y), trial=own.solution)
        return parted + manifold.parted

    return world.fold(world.row(TALLY, 0).manifolds, visit, 0.0)
