"""The points at which a convex shape may touch a plane. They stay exact however it slides."""

from pose_sim.dynamics.collision.found import FOUND, QUERY, Found
from pose_sim.dynamics.collision.support import PLACED, POLYGON, POLYGONS, SECOND, feature, support
from pose_sim.dynamics.collision.tables import CONVEX_POINTS, CORNERS, EDGES, FACES, VERTICES, Kind, Shape
from pose_sim.dynamics.math.scalar import TINY, Scalar, maximum, minimum, sqrt, where
from pose_sim.dynamics.math.spatial import AXES, Vec3
from pose_sim.dynamics.nests import either
from pose_sim.dynamics.world import UNLIMITED, World

UP = AXES[2]
IN_THE_FACE = 2e-5
NEARLY_DOWN = 1e-3
"""A vertex that is no higher above the plane may touch under load, without any turn."""


def meet(world: World) -> tuple[Scalar, Scalar]:
    """Gives the gap, and how far the shape can turn before a vertex that was left out may touch."""
    shape = world.row(PLACED, SECOND).shape
    lowest = shape.frame.point(support(world, SECOND, -shape.frame.rotation.z))
    gap = lowest.z - shape.radius

    def near() -> Scalar:
        corners, _, face = world.call(feature, SECOND, -UP)

        def add(least: Scalar, index: Scalar) -> Scalar:
            corner = world.row(POLYGONS, SECOND * POLYGON + index)
            world.set_row(FOUND, index, Found(corner, UP, corner.z - shape.radius))
            return minimum(least, corner.z)

        lacks_lowest = world.fold(corners, add, UNLIMITED) > lowest.z + 0.1 * IN_THE_FACE
        has_faces = (shape.kind == Kind.BOX) | (shape.kind == Kind.HULL)
        has_room = has_faces & (corners < CONVEX_POINTS)
        first, second, following = world.branch(
            has_faces & (corners <= CONVEX_POINTS),
            lambda: _beyond(world, shape, face, lowest),
            (0.0, 0.0, lowest),
        )
        extra = either(lacks_lowest, lowest, following)
        world.set_row(FOUND, corners, Found(extra, UP, extra.z - shape.radius))
        world.update(QUERY, 0, points=corners + where(lacks_lowest | has_room, 1, 0))
        return where(lacks_lowest, 0.0, where(has_room, second, first))

    return gap, world.branch(gap <= world.row(QUERY, 0).margin, near, 0.0)


def _beyond(world: World, shape: Shape, face: Scalar, lowest: Vec3) -> tuple[Scalar, Scalar, Vec3]:
    """Of the vertices next to a face: the two least turns that may bring one down, and where that is."""
    own, scale = world.row(FACES, face), shape.scale
    up, origin = (
        shape.frame.rotation.z,
        shape.frame.rotation.transpose().apply(lowest - shape.frame.translation),
    )

    def of_corner(least: tuple[Scalar, Scalar, Scalar], corner: Scalar) -> tuple[Scalar, Scalar, Scalar]:
        vertex = world.row(VERTICES, world.row(CORNERS, corner).vertex)
        return world.fold(vertex.edges, of_edge, least, vertex.first_edge)

    def of_edge(least: tuple[Scalar, Scalar, Scalar], edge: Scalar) -> tuple[Scalar, Scalar, Scalar]:
        (first, second, which), end = least, world.row(EDGES, edge).end
        way = world.row(VERTICES, end).position.times(scale) - origin
        counts = (own.normal.dot(way) < -IN_THE_FACE) & (end != which)
        rise = up.dot(way)
        # A point that came in late, already pressed, would pump energy into a body that rocks on its facets.
        share = where(rise + 2 * minimum(lowest.z, 0.0) < NEARLY_DOWN, 1e-6, 0.5)
        squared = where(counts, share * rise * share * rise / (way.dot(way) + TINY * TINY), 1.0)
        return (
            minimum(first, squared),
            minimum(second, maximum(first, squared)),
            where(squared < first, end, which),
        )

    start = world.row(CORNERS, own.first_corner).vertex
    first, second, which = world.fold(own.corners, of_corner, (1.0, 1.0, start), own.first_corner)
    return sqrt(first), sqrt(second), shape.frame.point(world.row(VERTICES, which).position.times(scale))
