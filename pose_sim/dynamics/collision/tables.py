"""The scene as rows. Objects, shapes and meshes are data, so adding one compiles nothing."""

from enum import IntEnum
from typing import Any, NamedTuple

from pose_sim.dynamics.math.scalar import Scalar, where
from pose_sim.dynamics.math.spatial import IDENTITY, ZERO, Spatial, Transform, Vec3
from pose_sim.dynamics.nests import either
from pose_sim.dynamics.world import Table

MAX_MANIFOLDS = 20_000
MAX_PAIRS = 200_000
CONVEX_POINTS, SURFACE_POINTS = 4, 16
"""The most points that stand for the contact of two convex shapes, and of a surface or a pressed hull."""


class Kind(IntEnum):
    """Of a shape's core, which its radius rounds. Of two shapes, the earlier kind is the first."""

    PLANE = 0
    """All that is below z = 0."""
    SURFACE = 1
    """The triangles of a fixed mesh."""
    BOX = 2
    HULL = 3
    CYLINDER = 4
    SEGMENT = 5
    """Of a capsule, or with no length, of a sphere."""
    TRIANGLE = 6
    """One of a surface's, while it is examined."""


class Mobility(IntEnum):
    FIXED = 0
    JOINTED = 1
    FREE = 2


# What all worlds share: the polyhedra, one after another, and what follows from the robot.


class Vertex(NamedTuple):
    """A hull's first eight repeat those that lie farthest into each octant."""

    position: Vec3 = ZERO
    first_edge: Scalar = 0
    edges: Scalar = 0


class Edge(NamedTuple):
    end: Scalar = 0
    face: Scalar = 0


class Face(NamedTuple):
    normal: Vec3 = ZERO
    first_corner: Scalar = 0
    corners: Scalar = 0


class Corner(NamedTuple):
    vertex: Scalar = 0
    across: Scalar = 0
    """On a surface, the far vertex of the triangle beyond the edge to the next corner."""


class Box(NamedTuple):
    centre: Vec3 = ZERO
    half: Vec3 = ZERO

    def meets(self, other: "Box") -> Scalar:
        room = self.half + other.half - abs(self.centre - other.centre)
        return (room.x >= 0) & (room.y >= 0) & (room.z >= 0)


class Branch(NamedTuple):
    """Of a surface's tree of boxes, with the next one to visit, or -1."""

    box: Box = Box()
    first_face: Scalar = 0
    faces: Scalar = 0
    on_hit: Scalar = 0
    on_miss: Scalar = 0


class Census(NamedTuple):
    bodies: Scalar = 0
    objects: Scalar = 0
    """They are the last of the bodies."""
    colliders: Scalar = 0
    shapes: Scalar = 0
    points: Scalar = 0
    """The rows of POINTS that each manifold has."""


VERTICES = Table("vertices", Vertex(), shared=True)
EDGES = Table("edges", Edge(), shared=True)
FACES = Table("faces", Face(), shared=True)
CORNERS = Table("corners", Corner(), shared=True)
BRANCHES = Table("branches", Branch(), shared=True)
CENSUS = Table("census", Census(), shared=True)
EXCLUDED = Table("excluded", 0, shared=True)
"""For each collider, a run of flags: whether it passes through each earlier one."""


# What the host gives each world.


class Shape(NamedTuple):
    kind: Scalar = 0
    body: Scalar = 0
    rank: Scalar = 0
    """The lower of two is the first: the flatter, and then the larger."""
    frame: Transform = IDENTITY
    """body_from_shape."""
    half: Vec3 = ZERO
    """Of the box about its origin that holds the core. A plane's is below the origin."""
    radius: Scalar = 0.0
    start: Scalar = 0
    """Its first vertex, or for a surface the root of its tree."""

    @property
    def scale(self) -> Vec3:
        """Of its vertices. All boxes share those of one cube."""
        return either(self.kind == Kind.BOX, self.half, Vec3(1.0, 1.0, 1.0))

    def bounds(self, frame: Transform, margin: Scalar) -> Box:
        """The box around it, in the frame that it is placed in."""
        half = (abs(row).dot(self.half) + (self.radius + margin) for row in frame.rotation)
        return Box(frame.point(Vec3(z=where(self.kind == Kind.PLANE, -self.half.z, 0.0))), Vec3(*half))


class Friction(NamedTuple):
    """Of a shape: its coefficients along a direction and across it."""

    along: Scalar = 0.0
    across: Scalar = 0.0
    direction: Vec3 = ZERO
    body: Scalar = 0
    """In whose frame that is."""


class Collider(NamedTuple):
    """The ground, a link or an object."""

    body: Scalar = 0
    first_shape: Scalar = 0
    shapes: Scalar = 0
    first_flag: Scalar = 0
    flags: Scalar = 0
    """How many of the earlier colliders its run in EXCLUDED covers."""


class Body(NamedTuple):
    """The world, then the robot's, then the objects. Motions are in the world's axes, at its origin."""

    mobility: Scalar = 0
    reach: Scalar = 0.0
    """From its origin to its farthest point."""
    frame: Transform = IDENTITY
    twist: Spatial = Spatial()
    acceleration: Spatial = Spatial()
    """What it has while no joint's velocity changes."""
    allowance: Scalar = 0.0
    """How far any of its points may go in this step."""
    way: Scalar = 0.0
    """How far any goes, in the last solution."""
    travelled: Scalar = 0.0
    """How far any may have gone since the pairs were listed."""
    skin: Scalar = 0.0
    """How far they can go before that list is out of date."""


SHAPES = Table("shapes", Shape())
FRICTIONS = Table("frictions", Friction())
COLLIDERS = Table("colliders", Collider())
BODIES = Table("bodies", Body())


# What each world finds, and keeps from step to step.


class Axis(NamedTuple):
    """The direction from the first shape to the second, in the first's frame, and where to search from."""

    direction: Vec3 = ZERO
    face: Scalar = 0
    """1 or 2 if it is the normal of a face of that shape."""
    first_vertex: Scalar = 0
    second_vertex: Scalar = 0


class Couple(NamedTuple):
    first: Scalar = 0
    second: Scalar = 0


class Pair(NamedTuple):
    """Two shapes that are near each other."""

    shapes: Couple = Couple()
    bodies: Couple = Couple()
    axis: Axis = Axis()
    due: Scalar = 0.0
    """They cannot touch before their bodies have travelled so far together."""


class Slack(NamedTuple):
    """How far the second shape may move against the first before their points are sought again."""

    shift: Scalar = 0.0
    turn: Scalar = 0.0


class Manifold(NamedTuple):
    """Two shapes that may touch within the step."""

    shapes: Couple = Couple()
    bodies: Couple = Couple()
    axis: Axis = Axis()
    points: Scalar = 0
    placement: Transform = IDENTITY
    """Of the second body in the first, when the points were found."""
    slack: Slack = Slack()
    covered: Scalar = 0.0
    """No point with a smaller gap is missing."""
    parted: Scalar = 0
    is_weld: Scalar = 0
    """Its points pull as well as push, and are never sought again. Its bodies do not collide."""
    friction: Scalar = 0.0
    aspect: Scalar = 1.0
    """The share of that friction which its points have along their second tangents."""
    centre: Vec3 = ZERO
    """Of the second shape in its body, as are the next three."""
    axle: Vec3 = ZERO
    """A cylinder's, or zero."""
    radius: Scalar = 0.0
    size: Scalar = 0.0


class Point(NamedTuple):
    """A point of the second shape's core, and a plane of the first. Each is in its own body's frame."""

    anchor: Vec3 = ZERO
    normal: Vec3 = ZERO
    tangent: Vec3 = ZERO
    offset: Scalar = 0.0
    """gap = normal · anchor - offset, with both in one frame."""
    held: Vec3 = ZERO
    """The elastic impulse along the tangents, and the last step's normal impulse."""
    grip: tuple[Scalar, Scalar] = (0.0, 0.0)
    """The last step's impulse along the tangents."""
    trial: Vec3 = ZERO
    """The last step's impulse before the law bounded it."""


class Tally(NamedTuple):
    pairs: Scalar = 0
    manifolds: Scalar = 0


PAIRS = Table("pairs of nearby shapes", Pair(), most=MAX_PAIRS)
MANIFOLDS = Table("contacts", Manifold(), most=MAX_MANIFOLDS)
POINTS = Table("points", Point())
TALLY = Table("tally", Tally())

TABLES: tuple[Table[Any], ...] = (
    *(VERTICES, EDGES, FACES, CORNERS, BRANCHES, CENSUS, EXCLUDED),
    *(SHAPES, FRICTIONS, COLLIDERS, BODIES, PAIRS, MANIFOLDS, POINTS, TALLY),
)
