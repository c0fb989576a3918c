"""What the contact solve works in. It is written afresh in every step."""

from typing import Any, NamedTuple

from pose_sim.dynamics.contact.law import Bounds
from pose_sim.dynamics.math import blocks
from pose_sim.dynamics.math.blocks import LOWER_ZEROS, SQUARE_ZEROS
from pose_sim.dynamics.math.scalar import Scalar, Scalars, moved
from pose_sim.dynamics.math.spatial import EYE, ZERO, Mat3, Spatial, Vec3
from pose_sim.dynamics.world import Table


class Row(NamedTuple):
    """A point during the step. Its trial impulses are along its own axes."""

    arm: Vec3 = ZERO
    """From the second body's origin, in the world's axes."""
    axes: Mat3 = EYE
    bounds: Bounds = Bounds()
    start: Vec3 = ZERO
    """The trial impulse if no velocity changed."""
    iterate: Vec3 = ZERO
    """Where the law is linearised."""
    solution: Vec3 = ZERO
    """Where that leads."""


class Term(NamedTuple):
    """A manifold during the step."""

    offset: Vec3 = ZERO
    """From the first body's origin to the second's."""
    matrix: Scalars = LOWER_ZEROS
    impulse: Spatial = Spatial()
    is_open: Scalar = 0.0
    """Whether its island is still being solved."""
    is_misfit: Scalar = 0.0
    excess_lag: Scalar = 0.0
    renewals: Scalar = 0.0
    next: Scalar = 0
    """In its island."""


class Node(NamedTuple):
    """A body in the linear system: matrix × its change of twist + Σ links × their ends' = impulse."""

    matrix: Scalars = LOWER_ZEROS
    impulse: Spatial = Spatial()

    def plus(self, other: "Node") -> "Node":
        return Node(moved(self.matrix, other.matrix), self.impulse.plus(other.impulse))

    def moved(self, origin: Vec3) -> "Node":
        """The same about another point, from which its own lies at `origin`."""
        shift = blocks.shift(origin)
        return Node(
            blocks.lower(shift.T @ (blocks.symmetric(self.matrix) @ shift)), self.impulse.acting_at(origin)
        )


class Vertex(NamedTuple):
    """The same body in the graph of that system."""

    is_listed: Scalar = 0
    turn: Scalar = 0
    """When it was eliminated."""
    degree: Scalar = 0
    """Its links to bodies that are not eliminated yet."""
    links: Scalar = 0
    first_link: Scalar = 0
    island: Scalar = 0
    """The body that stands for all those it is joined to: for the robot, the world."""


class Link(NamedTuple):
    """A block off the diagonal. Its twin has the transpose."""

    end: Scalar = 0
    next: Scalar = 0
    twin: Scalar = 0


class Counts(NamedTuple):
    listed: Scalar = 0
    eliminated: Scalar = 0
    links: Scalar = 0


ROWS = Table("rows", Row())
TERMS = Table("terms", Term())
NODES = Table("nodes", Node())
VERTICES = Table("graph", Vertex())
LINKS = Table("couplings between bodies", Link(), most=400_000)
BLOCKS = Table[Scalars]("blocks", SQUARE_ZEROS)
COUNTS = Table("counts", Counts())
LISTED = Table("listed", 0)
ORDER = Table("order", 0)
CHANGES = Table("changes", Spatial())
"""Of each body's twist over the step, in the last solution."""
ITERATES = Table("iterates", Spatial())

BY_BODY: tuple[Table[Any], ...] = (NODES, VERTICES, LISTED, ORDER, CHANGES, ITERATES)
TABLES: tuple[Table[Any], ...] = (ROWS, TERMS, LINKS, BLOCKS, COUNTS, *BY_BODY)
