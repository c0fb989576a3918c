"""The points at which a convex shape may touch the triangles of a fixed mesh, from either side."""

from pose_sim.dynamics.collision import convex, gjk
from pose_sim.dynamics.collision.clipping import Patch, clip, clip_afresh
from pose_sim.dynamics.collision.convex import DEEP, Meeting
from pose_sim.dynamics.collision.found import QUERY, radii
from pose_sim.dynamics.collision.support import FIRST, PLACED, SECOND, extremes
from pose_sim.dynamics.collision.tables import BRANCHES, CORNERS, EDGES, FACES, VERTICES, Box, Kind
from pose_sim.dynamics.math.scalar import Scalar, maximum, minimum, negate, sign, where
from pose_sim.dynamics.math.spatial import ZERO, Vec3
from pose_sim.dynamics.world import World

LEVEL = 1e-3
"""The slope below which an edge counts as lying across an axis."""


def meet(world: World) -> Scalar:
    """Adds the points of every triangle nearby to those found, and gives a lower bound of the gap."""
    surface, shape = world.row(PLACED, FIRST).shape, world.row(PLACED, SECOND).shape
    reach = 2 * world.row(QUERY, 0).margin
    bounds = shape.bounds(shape.frame, reach)
    world.update(PLACED, FIRST, shape=surface._replace(kind=int(Kind.TRIANGLE), start=0))
    world.update(QUERY, 0, loaded=0, covered=reach)  # Each triangle is new to it.

    def visit(state: tuple[Scalar, Scalar], _: Scalar) -> tuple[Scalar, Scalar, tuple[Scalar, Scalar]]:
        branch = world.row(BRANCHES, state[0])
        is_hit = branch.box.meets(bounds)
        least = world.fold(
            where(is_hit, branch.faces, 0),
            lambda least, face: minimum(least, _triangle(world, face, bounds, reach)),
            state[1],
            branch.first_face,
        )
        following = where(is_hit, branch.on_hit, branch.on_miss)
        return least, following >= 0, (following, least)

    return world.repeat(visit, (surface.start, reach))


def _triangle(world: World, face: Scalar, bounds: Box, beyond: Scalar) -> Scalar:
    own, margin = world.row(FACES, face), world.row(QUERY, 0).margin
    corners = [
        world.row(VERTICES, world.row(CORNERS, own.first_corner + i).vertex).position for i in range(3)
    ]
    low, high = (
        Vec3(*(pick(pick(a, b), c) for a, b, c in zip(*corners, strict=True))) for pick in (minimum, maximum)
    )

    def examine() -> Scalar:
        middle, rounding = sum(corners, ZERO) * (1 / 3), radii(world)
        world.update(PLACED, FIRST, triangle=face, middle=middle)
        flat = gjk.measure(world, own.normal * sign(own.normal.dot(bounds.centre - middle)))
        gap = world.branch(flat.size - rounding <= margin, lambda: _near(world, flat), flat.size) - rounding
        covered = world.row(QUERY, 0).covered
        world.update(QUERY, 0, covered=where(gap > margin, minimum(covered, gap), covered))
        return gap

    return world.branch(Box((low + high) * 0.5, (high - low) * 0.5).meets(bounds), examine, beyond)


def _near(world: World, flat: gjk.Gap) -> Scalar:
    """An edge or a vertex counts only where it stands out of the mesh. Elsewhere the face does."""
    rounding = radii(world)
    is_deep = flat.size - rounding < -DEEP
    on_face = Meeting(
        flat, 1, world.branch(negate(is_deep), lambda: world.call(clip, flat.direction), Patch())
    )

    def search() -> Meeting:
        found = world.call(convex.search, flat, where(is_deep, 1, 0))

        def by_its_face() -> Meeting:
            patch = clip_afresh(world, flat.direction)
            is_real = patch.deepest - rounding > minimum(found.gap.size - rounding, 0.0) - DEEP
            return Meeting(flat, 1, Patch(where(is_real, patch.points, 0), patch.deepest))

        def near() -> Meeting:
            is_hidden = _is_hidden(world, found.gap.direction) & (
                found.gap.direction.dot(flat.direction) < 1 - 1e-6
            )
            return world.branch(is_hidden, by_its_face, convex.witnessed(world, found))

        return world.branch(found.gap.size - rounding <= world.row(QUERY, 0).margin, near, found)

    meeting = world.branch(negate(on_face.is_explained), search, on_face)
    return world.call(convex.take, meeting).gap.size


def _is_hidden(world: World, axis: Vec3) -> Scalar:
    """Whether the mesh rises along an axis, from the triangle's highest edge or vertex."""
    top = world.call(extremes, axis).first
    placed = world.row(PLACED, FIRST)
    start = world.row(FACES, placed.triangle).first_corner

    def slope(vertex: Scalar) -> Scalar:
        return axis.dot((world.row(VERTICES, vertex).position - top).unit())

    def of_edge(state: tuple[Scalar, Scalar], index: Scalar) -> tuple[Scalar, Scalar]:
        corner = world.row(CORNERS, start + index)
        following = world.row(CORNERS, start + where(index == 2, 0, index + 1))
        is_top = minimum(slope(corner.vertex), slope(following.vertex)) > -LEVEL
        return state[0] + where(is_top, 1, 0), maximum(state[1], where(is_top, slope(corner.across), 0.0))

    edges, rise = world.fold(3, of_edge, (0, 0.0))
    vertex = world.row(VERTICES, placed.vertex)
    rise = world.fold(
        where(edges == 0, vertex.edges, 0),
        lambda rise, edge: maximum(rise, slope(world.row(EDGES, edge).end)),
        rise,
        vertex.first_edge,
    )
    return rise > LEVEL
