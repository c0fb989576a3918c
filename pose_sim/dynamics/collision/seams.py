"""Lets a shape pass an edge that it only grazes, as when it slides from one tile onto the next.

The nearest features of a box and the next tile are their two sides, which would stop it dead. So before
a pair takes any load, the other faces at that edge are tried as its axis.
"""

from pose_sim.dynamics.collision.found import QUERY, radii
from pose_sim.dynamics.collision.gjk import Gap, measure
from pose_sim.dynamics.collision.support import FIRST, PLACED, SECOND, extremes
from pose_sim.dynamics.collision.tables import EDGES, FACES, VERTICES, Kind
from pose_sim.dynamics.math.scalar import Scalar, minimum, sign, where
from pose_sim.dynamics.math.spatial import Vec3
from pose_sim.dynamics.nests import either
from pose_sim.dynamics.world import UNLIMITED, World

GRAZE = 1e-4
"""An edge that stands out by less than this catches nothing."""
DOUBT = 2e-5
"""A face is preferred to an edge that would be missed by less than this."""
ACROSS = 0.7
"""The cosine below which two axes are those of different sides."""
KEPT, TURNED, PASSED = range(3)


def past_the_edge(world: World, gap: Gap, face: Scalar, near: Vec3) -> tuple[Scalar, Gap]:
    """KEPT or TURNED with the axis to use, or PASSED if the shapes meet only edge to edge."""
    shift, rounding = world.row(QUERY, 0).shift, radii(world)
    first, second = world.row(PLACED, FIRST), world.row(PLACED, SECOND).shape

    def ahead(own: Gap) -> Scalar:
        return own.size - rounding + minimum(shift.dot(own.direction), 0.0)

    def of_side(best: tuple[Gap, Scalar], side: Scalar) -> tuple[Gap, Scalar]:
        own = world.row(PLACED, side)
        aside = (near - own.shape.frame.point(own.middle)).unit() * where(side == FIRST, 0.05, -0.05)
        corner = world.call(extremes, gap.direction + aside).first
        vertex = world.row(VERTICES, own.shape.start + world.row(PLACED, side).vertex)

        def of_face(best: tuple[Gap, Scalar], edge: Scalar) -> tuple[Gap, Scalar]:
            normal = own.shape.frame.rotation.apply(world.row(FACES, world.row(EDGES, edge).face).normal)
            axis = normal * where(side == FIRST, sign(normal.dot(second.frame.translation - corner)), -1.0)

            def attempt() -> tuple[Gap, Scalar]:
                found = measure(world, axis)
                return either(ahead(found) > best[1], (found, ahead(found)), best)

            is_new = (axis.dot(gap.direction) < 1 - 1e-6) & (axis.dot(best[0].direction) < 1 - 1e-6)
            return world.branch(is_new, attempt, best)

        kind = own.shape.kind
        has_faces = (kind == Kind.BOX) | (kind == Kind.HULL) | (kind == Kind.TRIANGLE)
        return world.fold(where(has_faces, vertex.edges, 0), of_face, best, vertex.first_edge)

    # A corner that stands between two triangles would pass both by its own faces.
    sides = where(first.shape.kind == Kind.TRIANGLE, 1, 2)
    other, room = world.fold(sides, of_side, (gap, -UNLIMITED))
    clears = room > -GRAZE
    is_better = room + where(face > 0, 0.0, DOUBT) > ahead(gap)
    turns = (clears & is_better) | ((room > ahead(gap)) & (other.size > gap.size))
    passes = clears & (other.direction.dot(gap.direction) < ACROSS)
    return where(turns, TURNED, where(passes, PASSED, KEPT)), either(turns, other, gap)
