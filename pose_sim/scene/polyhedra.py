"""All hulls and surfaces of a scene, in the tables that its worlds share."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from pose_sim.analysis.arrays import Array
from pose_sim.dynamics.collision.tables import BRANCHES, CORNERS, EDGES, FACES, VERTICES
from pose_sim.dynamics.world import Table
from pose_sim.errors import ConfigError
from pose_sim.geometry.polyhedron import Polyhedron, edge_table

_TABLES: tuple[Table[Any], ...] = (VERTICES, EDGES, FACES, CORNERS, BRANCHES)
_OCTANTS = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))


def _cube() -> Polyhedron:
    """From -1 to 1. A box is this, scaled."""
    quads = np.array([[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]])
    edges = edge_table(np.concatenate([quads[:, :3], quads[:, [0, 2, 3]]]), np.tile(np.arange(6), 2), 8)
    normals, corners = _OCTANTS[quads].mean(axis=1), quads.ravel()
    return Polyhedron(
        np.zeros(3), np.ones(3), _OCTANTS, *edges, normals, np.arange(0, 25, 4), corners, 0 * corners, None
    )


CUBE = _cube()


class Polyhedra:
    def __init__(self, polyhedra: Iterable[Polyhedron]) -> None:
        self.members = tuple(dict.fromkeys((CUBE, *polyhedra)))
        self._offsets: dict[Polyhedron, list[int]] = {}
        sizes = [0] * len(_TABLES)
        for each in self.members:
            self._offsets[each] = sizes
            own = len(each.vertices) + 8, len(each.edge_ends), len(each.normals), len(each.corners)
            sizes = np.add(sizes, (*own, len(each.tree.centres) if each.tree else 0)).tolist()
        if max(sizes) > EDGES.most:
            raise ConfigError(
                f"The meshes have {max(sizes):,} edges in all, and the limit is {EDGES.most:,}."
            )

    def start(self, polyhedron: Polyhedron) -> int:
        """Its first vertex, or the root of its tree."""
        return self._offsets[polyhedron][-1 if polyhedron.tree else 0]

    def tables(self) -> Iterator[tuple[Table[Any], Array]]:
        for table, runs in zip(_TABLES, zip(*map(self._rows, self.members), strict=True), strict=True):
            yield table, np.concatenate(runs)

    def _rows(self, own: Polyhedron) -> list[Array]:
        first_vertex, edge, face, corner, branch = self._offsets[own]
        vertex = first_vertex + len(_OCTANTS)
        vertices = np.column_stack([own.vertices, edge + own.edge_starts[:-1], np.diff(own.edge_starts)])
        branches = np.zeros((0, BRANCHES.columns))
        if tree := own.tree:
            following = (np.where(each < 0, -1, branch + each) for each in (tree.on_hit, tree.on_miss))
            branches = np.column_stack(
                [tree.centres, tree.halves, face + tree.first_faces, tree.face_counts, *following]
            )
        return [
            np.concatenate([vertices[(own.vertices @ _OCTANTS.T).argmax(axis=0)], vertices]),
            np.column_stack([vertex + own.edge_ends, face + own.edge_faces]),
            np.column_stack([own.normals, corner + own.corner_starts[:-1], np.diff(own.corner_starts)]),
            np.column_stack([vertex + own.corners, vertex + own.across]),
            branches,
        ]
