"""Triangles that share their vertices, and what can be measured of them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pose_sim.geometry.polyhedron import Indices
from pose_sim.rotations import Array

_WELD = 1e-6  # m, or less for a mesh under 0.1 m. Vertices that round to the same multiple are one.
_LEAST_HEIGHT = 1e-9  # m. A thinner triangle has no normal to speak of.


@dataclass(frozen=True, eq=False)
class Mesh:
    vertices: Array
    """(V, 3) Each belongs to a triangle."""
    triangles: Indices
    """(T, 3)"""

    @staticmethod
    def welded(corners: Array) -> Mesh:
        """From the (T, 3, 3) corners of separate triangles."""
        points = corners.reshape(-1, 3)
        extent = float(np.ptp(points, axis=0).max())
        cell = max(min(_WELD, extent * 1e-5), extent / 2**30, 1e-12)
        x, y, z = np.rint((points - points[0]) / cell).astype(np.int64).T + 2**30
        _, columns = np.unique(x << 31 | y, return_inverse=True)
        _, indices = np.unique(columns << 32 | z, return_inverse=True)
        vertices = np.empty((indices.max() + 1, 3))
        vertices[indices] = points
        return Mesh(vertices, indices.reshape(-1, 3))

    @cached_property
    def corners(self) -> Array:
        """(T, 3, 3)"""
        return self.vertices[self.triangles]

    @cached_property
    def centroids(self) -> Array:
        centroids: Array = np.einsum("tcx->tx", self.corners) / 3
        return centroids

    @cached_property
    def area_vectors(self) -> Array:
        """(T, 3) Each triangle's normal by its winding, times its area."""
        first, second, third = self.corners.transpose(1, 0, 2)
        return np.cross(second - first, third - first) / 2

    @cached_property
    def areas(self) -> Array:
        areas: Array = np.sqrt(np.einsum("tx,tx->t", self.area_vectors, self.area_vectors))
        return areas

    @cached_property
    def extent(self) -> float:
        """The longest side of its bounding box."""
        return float(np.ptp(self.vertices, axis=0).max())

    @cached_property
    def is_closed(self) -> bool:
        """Whether it bounds a volume: each edge is run through as often in one direction as in the other."""
        tails, heads = self.triangles.ravel(), np.roll(self.triangles, -1, axis=1).ravel()
        return np.array_equal(np.sort(tails << 32 | heads), np.sort(heads << 32 | tails))

    @cached_property
    def edges(self) -> tuple[Indices, Indices]:
        """All triangles' sides, as 3 × triangle + corner, sorted by their edges; and those edges."""
        tails, heads = self.triangles.ravel(), np.roll(self.triangles, -1, axis=1).ravel()
        keys = np.minimum(tails, heads) << 32 | np.maximum(tails, heads)
        sides = np.argsort(keys, kind="stable")
        return sides, keys[sides]

    def subset(self, chosen: Indices) -> Mesh:
        """Those triangles, with only the vertices that they use."""
        triangles = self.triangles[chosen]
        used = np.zeros(len(self.vertices), bool)
        used[triangles] = True
        return Mesh(self.vertices[used], (np.cumsum(used) - 1)[triangles])

    def cleaned(self) -> Mesh:
        """Less the triangles that have no area, and those that repeat another in either winding."""
        sides = self.corners[:, 1:] - self.corners[:, :1]
        length = np.sqrt(np.einsum("tsx,tsx->t", sides, sides))
        sound = np.flatnonzero(2 * self.areas > _LEAST_HEIGHT * length)
        low, middle, high = np.sort(self.triangles[sound], axis=1).T
        _, pairs = np.unique(low << 32 | middle, return_inverse=True)
        _, first = np.unique(pairs << 32 | high, return_index=True)
        return self if len(first) == len(self.triangles) else self.subset(sound[np.sort(first)])

    def parts(self, most: int) -> list[Mesh]:
        """Its connected parts, or none if there are too many. Parts that only touch at an edge are apart."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        sides, edges = self.edges
        same = np.concatenate([[False], edges[1:] == edges[:-1], [False]])
        pairs = np.flatnonzero(same[1:-1] & ~same[:-2] & ~same[2:])
        ends = sides[pairs] // 3, sides[pairs + 1] // 3
        graph = coo_array((np.ones(len(pairs)), ends), shape=(len(self.triangles),) * 2)
        count, labels = connected_components(graph.tocsr(), directed=False)
        if count == 1:
            return [self]
        return [self.subset(np.flatnonzero(labels == part)) for part in range(count)] if count <= most else []
