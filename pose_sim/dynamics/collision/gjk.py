"""The axis along which two convex shapes are farthest apart, or overlap least.

Shapes that overlap are lifted clear along the best axis so far, and the direction between their nearest
points, by Gilbert, Johnson and Keerthi's method, is a better one. That ends at the nearest face of their
Minkowski difference, as an expanding polytope would, with no memory but a triangle.
"""

from typing import NamedTuple

from pose_sim.dynamics.collision.support import FIRST, PLACED, SECOND, extremes, separation
from pose_sim.dynamics.math.scalar import TINY, Scalar, clamp, maximum, sign
from pose_sim.dynamics.math.spatial import AXES, ZERO, Vec3
from pose_sim.dynamics.nests import either
from pose_sim.dynamics.world import World

MAX_LIFTS = 8
MAX_PASSES = 32
TOLERANCE = 1e-5
"""Of the distance, as a share of it."""


class Gap(NamedTuple):
    direction: Vec3 = ZERO
    size: Scalar = 0.0
    witness: Vec3 = ZERO
    """The second shape's nearest point."""


class _Vertex(NamedTuple):
    difference: Vec3
    second: Vec3

    def towards(self, other: "_Vertex", share: Scalar) -> "_Vertex":
        return _Vertex(*(a + (b - a) * share for a, b in zip(self, other, strict=True)))

    @property
    def size(self) -> Scalar:
        return self.difference.dot(self.difference)


class _Simplex(NamedTuple):
    corners: list[_Vertex]
    nearest: _Vertex


def measure(world: World, direction: Vec3) -> Gap:
    first, second = world.call(extremes, direction)
    return Gap(direction, direction.dot(second - first), second)


def afresh(world: World, gap: Gap) -> Gap:
    """The best of this, the shapes' own axes and the line between them: a start on the right side."""
    frame = world.row(PLACED, SECOND).shape.frame
    between = frame.translation - world.row(PLACED, FIRST).middle

    def attempt(state: tuple[Gap, list[Vec3]], _: Scalar) -> tuple[Gap, list[Vec3]]:
        best, (axis, *others) = state
        found = measure(world, axis * sign(axis.dot(between) + TINY))
        return either(found.size > best.size, found, best), [*others, axis]

    axes = [(between + AXES[2] * 1e-9).unit(), *AXES, *frame.rotation.transpose()]
    return world.fold(len(axes), attempt, (gap, axes))[0]


def widest(world: World, start: Gap) -> Gap:
    clear = max(1e-4, 1e4 * world.epsilon)  # So that rounding does not turn the direction.

    def improve(gap: Gap, lifts: Scalar) -> tuple[Gap, Scalar, Gap]:
        lift = maximum(clear - gap.size, 0.0)
        nearest = _nearest(world, gap.direction, gap.direction * lift)
        direction = nearest.difference.unit()
        found = Gap(direction, separation(world, direction), nearest.second)
        is_better = (found.size > gap.size - world.tie) & (nearest.size > (0.01 * clear) ** 2)
        best = either(is_better, found, gap._replace(witness=nearest.second))
        return best, (lift > 0) & (best.size > gap.size + 1e-3 * clear) & (lifts < MAX_LIFTS), best

    return world.repeat(improve, start)


def _nearest(world: World, direction: Vec3, lift: Vec3) -> _Vertex:
    def lowest(along: Vec3) -> _Vertex:
        first, second = world.call(extremes, along)
        return _Vertex(second - first + lift, second)

    def improve(simplex: _Simplex, passes: Scalar) -> tuple[_Vertex, Scalar, _Simplex]:
        old = simplex.nearest
        new = lowest(old.difference)
        gains = old.size - old.difference.dot(new.difference) > TOLERANCE * old.size
        found = world.branch(gains, lambda: _with_vertex(world, simplex, new), simplex)
        return found.nearest, (found.nearest.size < old.size) & (passes < MAX_PASSES), found

    start = lowest(direction)
    return world.repeat(improve, _Simplex([start] * 3, start))


def _with_vertex(world: World, simplex: _Simplex, new: _Vertex) -> _Simplex:
    """The nearest of the three triangles that a new vertex makes with the old edges."""

    def attempt(state: tuple[_Simplex, list[_Vertex]], _: Scalar) -> tuple[_Simplex, list[_Vertex]]:
        best, (p, q, r) = state
        found = _Simplex([new, p, q], _on_triangle(world, new, p, q))
        return either(found.nearest.size < best.nearest.size, found, best), [q, r, p]

    return world.fold(3, attempt, (simplex, simplex.corners))[0]


def _on_triangle(world: World, a: _Vertex, b: _Vertex, c: _Vertex) -> _Vertex:
    """Its point nearest the origin, if that is inside it. Otherwise that of the edge from a to b."""
    ab, ac = b.difference - a.difference, c.difference - a.difference
    normal = ab.cross(ac)
    area = normal.dot(normal)
    of_b, of_c = ac.cross(a.difference).dot(normal), a.difference.cross(ab).dot(normal)
    has_area = area > 16 * world.epsilon * ab.dot(ab) * ac.dot(ac)

    def inside() -> _Vertex:
        second = a.second + ((b.second - a.second) * of_b + (c.second - a.second) * of_c) * (1 / area)
        return _Vertex(normal * (a.difference.dot(normal) / area), second)

    on_edge = a.towards(b, clamp(-a.difference.dot(ab) / (ab.dot(ab) + TINY * TINY), 0.0, 1.0))
    return world.branch(has_area & (of_b > 0) & (of_c > 0) & (of_b + of_c < area), inside, on_edge)
