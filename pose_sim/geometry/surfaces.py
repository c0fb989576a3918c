"""A mesh as its own triangles, with a tree of bounding boxes over them."""

import numpy as np

from pose_sim.geometry.mesh import Mesh
from pose_sim.geometry.polyhedron import Indices, Polyhedron, Tree, bounding_box, edge_table
from pose_sim.rotations import Array

_LEAF = 5  # Triangles at most. Halving leaves 3 to 5.
_MOST_ON_EDGE = 8  # Of the triangles that share an edge, so many are compared.


def as_surface(mesh: Mesh) -> Polyhedron:
    """Of a mesh whose triangles all have an area."""
    centre, half = bounding_box(mesh.vertices)
    order = _spatial_order(mesh)
    triangles, vertices = mesh.triangles[order], mesh.vertices - centre
    return Polyhedron(
        centre,
        half,
        vertices,
        *edge_table(triangles, np.arange(len(triangles)), len(vertices)),
        normals=(mesh.area_vectors / mesh.areas[:, None])[order],
        corner_starts=3 * np.arange(len(triangles) + 1),
        corners=triangles.ravel(),
        across=_across(mesh)[order].ravel(),
        tree=_tree(vertices[triangles.ravel()]),
    )


def _spatial_order(mesh: Mesh) -> Indices:
    """An order in which each half of the triangles lies together, and each half of those."""
    from scipy.spatial import cKDTree

    # With equal coordinates, as on a grid, the k-d tree would split beside the middle.
    jitter = np.random.default_rng(0).uniform(0, 1e-6 * mesh.extent, mesh.centroids.shape)
    return np.asarray(cKDTree(mesh.centroids + jitter, leafsize=_LEAF).indices, np.int64)


def _across(mesh: Mesh) -> Indices:
    """(T, 3) Of several triangles on one edge, each takes the one that continues it most flatly."""
    sides, edges = mesh.edges
    across, thirds = mesh.triangles.flatten(), np.roll(mesh.triangles, 1, axis=1).ravel()
    same = edges[1:] == edges[:-1]
    first, second = sides[:-1][same], sides[1:][same]
    across[first], across[second] = thirds[second], thirds[first]
    crowded = np.isin(edges, edges[2:][edges[2:] == edges[:-2]])
    sides, edges = sides[crowded], edges[crowded]
    along = np.roll(mesh.triangles, -1, axis=1).ravel()[sides], mesh.triangles.ravel()[sides]
    wings = np.cross(mesh.area_vectors[sides // 3], mesh.vertices[along[0]] - mesh.vertices[along[1]])
    wings /= np.linalg.norm(wings, axis=1, keepdims=True)
    least = np.full(len(sides), np.inf)
    for shift in range(1 - _MOST_ON_EDGE, _MOST_ON_EDGE):
        cosines = np.einsum("sx,sx->s", wings, np.roll(wings, shift, axis=0))
        flatter = (np.roll(edges, shift) == edges) & (np.roll(sides, shift) != sides) & (cosines < least)
        least[flatter], across[sides[flatter]] = cosines[flatter], thirds[np.roll(sides, shift)[flatter]]
    return across.reshape(-1, 3)


def _tree(corners: Array) -> Tree:
    """Over the (3 T, 3) corners of triangles in spatial order. Nodes come depth first."""
    levels = [np.array([[0, len(corners) // 3]])]
    while len(inner := levels[-1][np.diff(levels[-1])[:, 0] > _LEAF]):
        middles = inner.sum(axis=1) // 2
        levels.append(np.stack([inner[:, 0], middles, middles, inner[:, 1]], axis=1).reshape(-1, 2))
    boxes = [np.empty((0, 2, 3))]
    for level in reversed(levels):
        boxes.append(_boxes(corners, level, boxes[-1]))
    ranges, (lowest, highest) = np.concatenate(levels), np.concatenate(boxes[::-1]).transpose(1, 0, 2)
    order = np.argsort(ranges[:, 0], kind="stable")
    starts, ends = ranges[order].T
    is_leaf = ends - starts <= _LEAF
    on_miss = np.where(ends < ends[0], np.searchsorted(starts, ends), -1)
    return Tree(
        centres=((lowest + highest) / 2)[order],
        halves=((highest - lowest) / 2)[order],
        first_faces=starts.copy(),
        face_counts=np.where(is_leaf, ends - starts, 0),
        on_hit=np.where(is_leaf, on_miss, np.arange(1, len(starts) + 1)),
        on_miss=on_miss,
    )


def _boxes(corners: Array, ranges: Indices, below: Array) -> Array:
    """The (N, 2, 3) lowest and highest corners of one level's nodes, given those of the level below."""
    is_leaf = np.diff(ranges)[:, 0] <= _LEAF
    leaves = 3 * ranges[is_leaf]
    in_leaves = corners[np.minimum(leaves[:, 0] + np.arange(3 * _LEAF)[:, None], leaves[:, 1] - 1)]
    boxes = np.empty((len(ranges), 2, 3))
    for end, extreme in enumerate((np.minimum, np.maximum)):
        boxes[is_leaf, end] = extreme.reduce(in_leaves)
        boxes[~is_leaf, end] = extreme(below[::2, end], below[1::2, end])
    return boxes
