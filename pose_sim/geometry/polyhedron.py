"""Hulls and surfaces, as the tables that collision detection walks."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pose_sim.rotations import Array

Indices = NDArray[np.int64]

MAX_CORNERS = 16


class Tree(NamedTuple):
    """Bounding boxes, for a walk without a stack. Node 0 is the root, and a leaf's faces are consecutive."""

    centres: Array
    halves: Array
    first_faces: Indices
    face_counts: Indices
    """0 for an inner node."""
    on_hit: Indices
    on_miss: Indices
    """The next node, or -1 to end. A leaf has the same for both."""


@dataclass(frozen=True, eq=False)
class Polyhedron:
    """A convex hull, or a surface of triangles. Its arrays are shared, and so cannot be written."""

    centre: Array
    """(3,) Of its bounding box, in the mesh's frame. All other coordinates are relative to it."""
    half: Array
    """(3,) The half sizes of that box."""
    vertices: Array
    """(V, 3)"""
    edge_starts: Indices
    """(V + 1,) Where the edges that leave each vertex start. A hull's are those of its triangulation."""
    edge_ends: Indices
    """(E,) The vertex at the other end."""
    edge_faces: Indices
    """(E,) A face beside the edge. Every face at a vertex appears among its edges."""
    normals: Array
    """(F, 3) Unit vectors: outward for a hull, and by winding for a surface."""
    corner_starts: Indices
    """(F + 1,) Where each face's corners start."""
    corners: Indices
    """(C,) The vertices of convex polygons of 3 to `MAX_CORNERS`, anticlockwise about their normals."""
    across: Indices
    """(C,) The third vertex of the triangle across the edge to the next corner, or at a boundary the
    corner's own. A hull has zeros."""
    tree: Tree | None
    """Only a surface has one."""

    def __post_init__(self) -> None:
        for array in self.arrays:
            array.flags.writeable = False

    @property
    def arrays(self) -> list[NDArray[np.generic]]:
        return [
            value for value in (*vars(self).values(), *(self.tree or ())) if isinstance(value, np.ndarray)
        ]


def bounding_box(points: Array) -> tuple[Array, Array]:
    """Its centre and half sizes."""
    lowest, highest = points.min(axis=0), points.max(axis=0)
    return (lowest + highest) / 2, (highest - lowest) / 2


def edge_table(triangles: Indices, faces: Indices, count: int) -> tuple[Indices, Indices, Indices]:
    """The edge starts, ends and faces of `count` vertices, given the face that each triangle belongs to."""
    tails, heads = triangles.ravel(), np.roll(triangles, -1, axis=1).ravel()
    forward, backward, beside = tails * count + heads, heads * count + tails, np.repeat(faces, 3)
    known, order = np.sort(forward), np.argsort(backward)
    found = known[np.minimum(np.searchsorted(known, backward[order]), len(known) - 1)]
    lacking = order[found != backward[order]]  # At a boundary, or where windings disagree.
    edges, beside = np.concatenate([forward, backward[lacking]]), np.concatenate([beside, beside[lacking]])
    order = np.argsort(edges, kind="stable")
    tails, heads = np.divmod(edges[order], count)
    return np.searchsorted(tails, np.arange(count + 1)), heads, beside[order]
