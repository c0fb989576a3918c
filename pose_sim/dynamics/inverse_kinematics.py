"""The routine of inverse kinematics: one descent from one start, by Levenberg-Marquardt within bounds.

It minimises Σ |position error|² + |lever × rotation error|² over the links, plus pull |q - seed|².
The joints and links are rows of tables, so one kernel serves every robot and every choice of links.
"""

from functools import partial
from typing import Any, NamedTuple

from pose_sim.dynamics.math import rotation
from pose_sim.dynamics.math.rotation import UNROTATED, Pose
from pose_sim.dynamics.math.scalar import Scalar, clamp, maximum, minimum, negate, sqrt, where
from pose_sim.dynamics.math.spatial import AXES, IDENTITY, ZERO, Spatial, Transform, Vec3
from pose_sim.dynamics.world import Field, Role, Table, World


class Manner(NamedTuple):
    """Of a descent."""

    passes: Scalar
    least_gain: Scalar
    """It gives up at a pass that takes off less than this share of the cost."""
    enough: Scalar = 1e-10
    """The error at which it is done, in metres."""
    damping: Scalar = 1.0
    """Of its first step."""
    pull: Scalar = 0.0


class Sizes(NamedTuple):
    axes: Scalar = 0
    unknowns: Scalar = 0
    tips: Scalar = 0


class Axis(NamedTuple):
    """A joint that turns about its z or slides along it, by so much per unit of an unknown."""

    parent: Scalar = 0
    """A row of FRAMES: 0 for the world, else one more than that of an earlier axis."""
    parent_from_joint: Transform = IDENTITY
    unknown: Scalar = 0
    turn: Scalar = 0.0
    slide: Scalar = 0.0


class Tip(NamedTuple):
    """A link that has a target."""

    frame: Scalar = 0
    frame_from_link: Transform = IDENTITY
    first_carrier: Scalar = 0
    carriers: Scalar = 0


class Aim(NamedTuple):
    pose: Pose = Pose(ZERO, UNROTATED)
    lever: Scalar = 0.0
    """The metres that a radian counts for. 0 leaves the rotation free."""


class Given(NamedTuple):
    start: Scalar = 0.0
    seed: Scalar = 0.0
    lower: Scalar = 0.0
    upper: Scalar = 0.0


class Miss(NamedTuple):
    distance: Scalar = 0.0
    angle: Scalar = 0.0


class _Offset(NamedTuple):
    """From a link to its target."""

    origin: Vec3 = ZERO
    error: Spatial = Spatial()


class _Unknown(NamedTuple):
    trial: Scalar = 0.0
    downhill: Scalar = 0.0
    inverse: Scalar = 0.0
    """Of its entry on the factor's diagonal. 0 while it is held at a bound."""
    step: Scalar = 0.0


SIZES = Table("sizes", Sizes(), shared=True)
JOINT_AXES = Table("axes", Axis(), shared=True)
TIPS = Table("tips", Tip(), shared=True)
CARRIERS = Table[Scalar]("carriers", 0, shared=True)
"""The axes that move each tip."""

MANNER = Field("manner", Role.INPUT, "a Manner", "world", len(Manner._fields))
AIMS, GIVEN = Table("aims", Aim()), Table("given", Given())
POSITIONS, MISSES = Table[Scalar]("positions", 0.0), Table("misses", Miss())

FRAMES = Table("frames", IDENTITY)
_OFFSETS, _UNKNOWNS = Table("offsets", _Offset()), Table("unknowns", _Unknown())
_COLUMNS = Table("columns", Spatial())
"""Of one tip's Jacobian."""
_NORMAL, _FACTOR = Table[Scalar]("normal", 0.0), Table[Scalar]("factor", 0.0)
"""JᵀJ, and the Cholesky factor of its damped form, as the lower triangles of squares."""


def room(sizes: Sizes) -> dict[Table[Any], int]:
    """The rows of each table that a descent has to itself."""
    return {
        **dict.fromkeys((GIVEN, POSITIONS, _UNKNOWNS, _COLUMNS), sizes.unknowns),
        **dict.fromkeys((AIMS, MISSES, _OFFSETS), sizes.tips),
        **dict.fromkeys((_NORMAL, _FACTOR), sizes.unknowns**2),
        FRAMES: sizes.axes + 1,
    }


TABLES: tuple[Table[Any], ...] = (SIZES, JOINT_AXES, TIPS, CARRIERS, *room(Sizes()))


class _Progress(NamedTuple):
    cost: Scalar
    damping: Scalar
    """As a share of the cost, so that the last steps are Newton's."""


def descend(world: World) -> None:
    """Leaves the best POSITIONS that it came by, and their MISSES."""
    sizes, manner = world.row(SIZES, 0), Manner(*world[MANNER])
    world.set_row(FRAMES, 0, IDENTITY)
    for index in world.each(sizes.unknowns):
        given = world.row(GIVEN, index)
        world.update(_UNKNOWNS, index, trial=clamp(given.start, given.lower, given.upper))

    def improve(last: _Progress, passes: Scalar) -> tuple[None, Scalar, _Progress]:
        cost = _measure(world, sizes)
        better = (passes == 0) | (cost < last.cost)
        world.when(better, _accept, sizes)
        damping = where(better, maximum(last.damping * 0.4, 1e-4), maximum(last.damping * 6, 0.05))
        stalled = (better & (passes > 0) & (last.cost - cost < manner.least_gain * cost)) | (damping > 1e6)
        cost = where(better, cost, last.cost)
        again = (cost > manner.enough * manner.enough) & (passes < manner.passes) & negate(stalled)
        world.when(again, _try_step, sizes.unknowns, damping * minimum(cost, 1.0) + 1e-13)
        return None, again, _Progress(cost, damping)

    world.repeat(improve, _Progress(0.0, manner.damping))


def _measure(world: World, sizes: Sizes) -> Scalar:
    """Places the axes and the tips at the trial positions, and gives their cost."""
    for index in world.each(sizes.axes):
        axis = world.row(JOINT_AXES, index)
        position = world.row(_UNKNOWNS, axis.unknown).trial
        motion = Transform(rotation.about(AXES[2], axis.turn * position), Vec3(z=axis.slide * position))
        world.set_row(FRAMES, index + 1, world.row(FRAMES, axis.parent) @ axis.parent_from_joint @ motion)

    def add_tip(cost: Scalar, index: Scalar) -> Scalar:
        tip, (target, lever) = world.row(TIPS, index), world.row(AIMS, index)
        pose = Pose.of(world.row(FRAMES, tip.frame) @ tip.frame_from_link)
        turn = rotation.log(target.rotation.times(pose.rotation.inverse()))
        error = Spatial(target.position - pose.position, turn * lever)
        world.set_row(_OFFSETS, index, _Offset(pose.position, error))
        return cost + error.dot(error)

    def add_pull(cost: Scalar, index: Scalar) -> Scalar:
        away = world.row(_UNKNOWNS, index).trial - world.row(GIVEN, index).seed
        return cost + Manner(*world[MANNER]).pull * away * away

    return world.fold(sizes.tips, add_tip, world.fold(sizes.unknowns, add_pull, 0.0))


def _accept(world: World, sizes: Sizes) -> None:
    """Keeps the trial positions, and sets up the normal equations around them."""
    size, pull = sizes.unknowns, Manner(*world[MANNER]).pull
    for i in world.each(size):
        position = world.row(_UNKNOWNS, i).trial
        world.set_row(POSITIONS, i, position)
        world.update(_UNKNOWNS, i, downhill=pull * (world.row(GIVEN, i).seed - position))
        for j in world.each(i):
            world.set_row(_NORMAL, i * size + j, 0.0)
        world.set_row(_NORMAL, i * size + i, pull)

    for index in world.each(sizes.tips):
        (origin, error), lever = world.row(_OFFSETS, index), world.row(AIMS, index).lever
        angle = error.angular.norm() / where(lever > 0, lever, 1.0)
        world.set_row(MISSES, index, Miss(error.linear.norm(), angle))
        _set_columns(world, size, world.row(TIPS, index), origin, lever)
        for i in world.each(size):
            column = world.row(_COLUMNS, i)
            world.update(_UNKNOWNS, i, downhill=world.row(_UNKNOWNS, i).downhill + column.dot(error))
            for j in world.each(i + 1):
                entry = world.row(_NORMAL, i * size + j) + column.dot(world.row(_COLUMNS, j))
                world.set_row(_NORMAL, i * size + j, entry)


def _set_columns(world: World, size: Scalar, tip: Tip, origin: Vec3, lever: Scalar) -> None:
    """The logarithm's own Jacobian is left out: it maps the error to itself, so the gradient is exact."""
    for index in world.each(size):
        world.set_row(_COLUMNS, index, Spatial())
    for place in world.each(tip.carriers, tip.first_carrier):
        index = world.row(CARRIERS, place)
        axis, frame = world.row(JOINT_AXES, index), world.row(FRAMES, index + 1)
        direction = frame.rotation.transpose().z
        spin = direction * axis.turn
        rate = Spatial(spin.cross(origin - frame.translation) + direction * axis.slide, spin * lever)
        world.set_row(_COLUMNS, axis.unknown, world.row(_COLUMNS, axis.unknown).plus(rate))


def _try_step(world: World, size: Scalar, damping: Scalar) -> None:
    """By Cholesky's method. An unknown that the cost presses against a bound stays there."""

    def less_product(first: Scalar, second: Scalar, total: Scalar, k: Scalar) -> Scalar:
        return total - world.row(_FACTOR, first * size + k) * world.row(_FACTOR, second * size + k)

    def less_step(first: Scalar, stride: Scalar, total: Scalar, k: Scalar) -> Scalar:
        return total - world.row(_FACTOR, first + k * stride) * world.row(_UNKNOWNS, k).step

    def reduced(i: Scalar, j: Scalar) -> Scalar:
        return world.fold(j, partial(less_product, i, j), world.row(_NORMAL, i * size + j))

    for i in world.each(size):
        for j in world.each(i):
            world.set_row(_FACTOR, i * size + j, reduced(i, j) * world.row(_UNKNOWNS, j).inverse)
        given, position, downhill = (
            world.row(GIVEN, i),
            world.row(POSITIONS, i),
            world.row(_UNKNOWNS, i).downhill,
        )
        leeway = where(downhill < 0, position - given.lower, given.upper - position)
        inverse = where(leeway > 0, 1 / sqrt(maximum(reduced(i, i), 0.0) + damping), 0.0)
        step = world.fold(i, partial(less_step, i * size, 1), downhill) * inverse
        world.update(_UNKNOWNS, i, inverse=inverse, step=step)

    for later in world.each(size):
        i = size - 1 - later
        own, given = world.row(_UNKNOWNS, i), world.row(GIVEN, i)
        step = world.fold(later, partial(less_step, i, size), own.step, i + 1) * own.inverse
        world.update(
            _UNKNOWNS, i, step=step, trial=clamp(world.row(POSITIONS, i) + step, given.lower, given.upper)
        )
