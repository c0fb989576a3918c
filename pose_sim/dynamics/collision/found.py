"""The points that one pair of shapes has found so far, and the choice of a few among them."""

from typing import NamedTuple

from pose_sim.dynamics.collision.clipping import PATCH
from pose_sim.dynamics.collision.support import FIRST, PLACED, SECOND
from pose_sim.dynamics.collision.tables import SURFACE_POINTS
from pose_sim.dynamics.math.scalar import Scalar, minimum, where
from pose_sim.dynamics.math.spatial import ZERO, Vec3
from pose_sim.dynamics.nests import either
from pose_sim.dynamics.world import UNLIMITED, Table, World

ROOM = 96
SAME_POINT = 1e-4
"""Points nearer than this are one."""
LEVEL = 1e-6
"""A later point has to be this much deeper to count as the deepest, so that rounding does not choose."""


class Found(NamedTuple):
    position: Vec3 = ZERO
    """On the second shape's core."""
    normal: Vec3 = ZERO
    gap: Scalar = 0.0
    """Between the surfaces."""
    spread: Scalar = 0.0


class Query(NamedTuple):
    """What is asked about the pair, and what has been found."""

    margin: Scalar = 0.0
    """The largest gap that may close within the step."""
    shift: Vec3 = ZERO
    """How far the second shape will move, at its present velocity."""
    loaded: Scalar = 0
    points: Scalar = 0
    covered: Scalar = 0.0
    """The least gap among what was left out for being beyond the margin."""


FOUND = Table("found", Found())
QUERY = Table("query", Query())


def radii(world: World) -> Scalar:
    return world.row(PLACED, FIRST).shape.radius + world.row(PLACED, SECOND).shape.radius


def collect(world: World, normal: Vec3, count: Scalar) -> None:
    """Takes those of PATCH's points that are within the margin."""
    query, rounding = world.row(QUERY, 0), radii(world)

    def take(state: tuple[Scalar, Scalar], index: Scalar) -> tuple[Scalar, Scalar]:
        (points, covered), (position, between_cores) = state, world.row(PATCH, index)
        gap = between_cores - rounding
        world.set_row(FOUND, points, Found(position, normal, gap))
        return either(gap <= query.margin, (points + 1, covered), (points, minimum(covered, gap)))

    points = world.branch(
        query.points + count >= ROOM, lambda: world.call(thin, query.points, SURFACE_POINTS), query.points
    )
    points, covered = world.fold(count, take, (points, query.covered))
    world.update(QUERY, 0, points=points, covered=covered)


def thin(world: World, count: Scalar, most: Scalar) -> Scalar:
    """Moves those to the front that a manifold keeps, and counts them.

    They are the deepest, and then each time the one that is farthest from the chosen, for its gap.
    """
    shape, margin = world.row(PLACED, SECOND).shape, world.row(QUERY, 0).margin
    lever = shape.half.dot(shape.half) + shape.radius * shape.radius

    def deeper(best: tuple[Scalar, Scalar], index: Scalar) -> tuple[Scalar, Scalar]:
        gap = world.row(FOUND, index).gap
        world.update(FOUND, index, spread=UNLIMITED)
        return either(gap < best[1] - LEVEL, (index, gap), best)

    first, deepest = world.fold(count, deeper, (0, UNLIMITED))

    def choose(state: tuple[Scalar, Scalar], _: Scalar) -> tuple[Scalar, Scalar, tuple[Scalar, Scalar]]:
        kept, index = state
        chosen, displaced = world.row(FOUND, index), world.row(FOUND, kept)
        world.set_row(FOUND, index, displaced)
        world.set_row(FOUND, kept, chosen)

        def farther(best: tuple[Scalar, Scalar], other: Scalar) -> tuple[Scalar, Scalar]:
            point = world.row(FOUND, other)
            apart, turned = point.position - chosen.position, point.normal - chosen.normal
            spread = minimum(point.spread, apart.dot(apart) + lever * turned.dot(turned))
            world.update(FOUND, other, spread=spread)
            worth = where(spread > SAME_POINT**2, spread / (0.1 * margin + abs(point.gap - deepest)), 0.0)
            return either(worth > 1.01 * best[1], (other, worth), best)

        following, worth = world.fold(count - kept - 1, farther, (0, 0.0), kept + 1)
        return kept + 1, (worth > 0) & (kept + 1 < most), (kept + 1, following)

    return world.repeat(choose, (0, first))
