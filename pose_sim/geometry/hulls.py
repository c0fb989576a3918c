"""Convex hulls, with their coplanar triangles merged into faces."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from pose_sim.geometry.mesh import Mesh
from pose_sim.geometry.polygons import outline, plane_axes
from pose_sim.geometry.polyhedron import MAX_CORNERS, Indices, Polyhedron, bounding_box, edge_table
from pose_sim.rotations import Array

COPLANAR = 1e-5
"""m. Triangles that lie this near the plane of a larger one join its face."""
LEAST_THICKNESS = 1e-4
"""m. What a flat mesh, a line or a point is given."""

_MOST_UNJOGGLED = 1000  # Points. Qhull takes tens of seconds to merge the exact cap of a fine cylinder.
_ROUNDING = 1e-6  # Of a mesh's size: files hold six or seven digits.


@dataclass(frozen=True, eq=False)
class Hull:
    """A hull as triangles, anticlockwise from outside."""

    mesh: Mesh
    normals: Array
    """(T, 3) Sound even where a triangle has no area."""
    neighbours: Indices
    """(T, 3) The triangle opposite each corner."""
    is_thickened: bool

    @property
    def offsets(self) -> Array:
        """(T,) Of each triangle's plane, along its normal."""
        offsets: Array = np.einsum("tx,tx->t", self.normals, self.mesh.centroids)
        return offsets


def hull_of(points: Array) -> Hull:
    from scipy.spatial import ConvexHull, QhullError

    thick = _thickened(points)
    centred = thick - thick.mean(axis=0)
    try:
        found = ConvexHull(centred, qhull_options="QJ" if len(centred) > _MOST_UNJOGGLED else None)
    except QhullError:  # Nearly coincident points can defeat it, unless it may joggle them a little.
        found = ConvexHull(centred, qhull_options="QJ")
    triangles, neighbours = found.simplices.astype(np.int64), found.neighbors.astype(np.int64)
    normals = np.array(found.equations[:, :3], float)
    inward = np.einsum("tx,tx->t", Mesh(centred, triangles).area_vectors, normals) < 0
    triangles[inward], neighbours[inward] = triangles[inward, ::-1], neighbours[inward, ::-1]
    mesh = Mesh(thick, triangles).subset(np.arange(len(triangles)))
    return Hull(mesh, normals, neighbours, is_thickened=thick is not points)


def as_polyhedron(hull: Hull) -> Polyhedron:
    faces, seeds = _merged(hull)
    for _ in range(3):
        if (spare := _spare_vertices(hull, faces, seeds)).any():
            hull = hull_of(hull.mesh.vertices[~spare])
            faces, seeds = _merged(hull)
        else:
            break
    centre, half = bounding_box(hull.mesh.vertices)
    counts, corners = _outlines(hull, faces, seeds)
    return Polyhedron(
        centre,
        half,
        hull.mesh.vertices - centre,
        *edge_table(hull.mesh.triangles, faces, len(hull.mesh.vertices)),
        normals=hull.normals[seeds],
        corner_starts=np.concatenate([[0], np.cumsum(counts)]),
        corners=corners,
        across=np.zeros_like(corners),
        tree=None,
    )


def _thickened(points: Array) -> Array:
    """The same points, or two layers of them across each direction in which they are too thin."""
    centred = points - points.mean(axis=0)
    for axis in np.linalg.eigh(centred.T @ centred)[1].T:
        heights = points @ axis
        if np.ptp(heights) < 0.99 * LEAST_THICKNESS:
            flat = points + np.outer((heights.min() + heights.max()) / 2 - heights, axis)
            points = np.concatenate([flat + axis * LEAST_THICKNESS / 2, flat - axis * LEAST_THICKNESS / 2])
    return points


def _merged(hull: Hull) -> tuple[Indices, Indices]:
    """Each triangle's face, and each face's largest triangle.

    A face grows from that triangle, and every other is held to its plane, so that a smooth surface
    does not become one face by small steps.
    """
    mesh = hull.mesh
    tolerance = min(COPLANAR, 1e-3 * mesh.extent)
    # A neighbour shares two corners, so only its third has to be tested.
    own = np.arange(len(mesh.triangles))[:, None, None]
    opposite = (hull.neighbours[hull.neighbours] == own).argmax(axis=2)
    # Views index as fast as lists, without a Python object for each number.
    thirds, neighbours = mesh.triangles[hull.neighbours, opposite].ravel().data, hull.neighbours.ravel().data
    x, y, z = (column.tolist() for column in mesh.vertices.T)
    nx, ny, nz = (column.tolist() for column in hull.normals.T)
    floors = (hull.offsets - tolerance).tolist()
    faces, seeds = [-1] * len(floors), list[int]()
    for seed in np.argsort(-mesh.areas, kind="stable").tolist():
        if faces[seed] >= 0:
            continue
        a, b, c, floor, face = nx[seed], ny[seed], nz[seed], floors[seed], len(seeds)
        faces[seed], members = face, [seed]
        seeds.append(seed)
        for member in members:
            for side in range(3 * member, 3 * member + 3):
                other, third = neighbours[side], thirds[side]
                if (
                    faces[other] < 0
                    and a * x[third] + b * y[third] + c * z[third] >= floor
                    and a * nx[other] + b * ny[other] + c * nz[other] > 0  # Not round a knife's edge.
                ):
                    faces[other] = face
                    members.append(other)
    return np.array(faces), np.array(seeds)


def _spare_vertices(hull: Hull, faces: Indices, seeds: Indices) -> NDArray[np.bool_]:
    """Those within a flat face, or along the edge between two, which only rounding put on the hull.

    A climb along the edges could stop at one, with all its neighbours level, on the wrong side of the hull.
    """
    mesh, normals = hull.mesh, hull.normals[seeds]
    depths = hull.offsets[seeds][faces] - np.einsum("tcx,tx->tc", mesh.corners, normals[faces]).min(axis=1)
    is_curved = np.bincount(faces, depths > _ROUNDING * mesh.extent) > 0
    vertices, around = mesh.triangles.ravel(), np.repeat(faces, 3)
    first, last = np.full(len(mesh.vertices), len(seeds)), np.zeros(len(mesh.vertices), np.int64)
    np.minimum.at(first, vertices, around)
    np.maximum.at(last, vertices, around)
    is_needed = is_curved[around] | ((around != first[vertices]) & (around != last[vertices]))
    is_blunt = np.einsum("vx,vx->v", normals[first], normals[last]) > -0.9
    spare: NDArray[np.bool_] = (np.bincount(vertices, is_needed) == 0) & is_blunt
    return spare


def _outlines(hull: Hull, faces: Indices, seeds: Indices) -> tuple[Indices, Indices]:
    """How many corners each face has, and all of them in a row."""
    triangles = hull.mesh.triangles
    table = np.full((len(seeds), MAX_CORNERS), -1)
    table[:, :3] = triangles[seeds]
    on_rim = (faces[hull.neighbours] != faces[:, None]) & (np.bincount(faces) > 1)[faces, None]
    at_rim = np.roll(on_rim, 1, axis=1) | np.roll(on_rim, -1, axis=1)
    keys = np.sort((faces[:, None] << 32 | triangles)[at_rim])
    owners, vertices = np.divmod(keys[np.diff(keys, prepend=-1) > 0], 2**32)
    u, v = (
        np.einsum("px,px->p", axis[owners], hull.mesh.vertices[vertices])
        for axis in plane_axes(hull.normals[seeds])
    )
    for start, end in pairwise(np.flatnonzero(np.diff(owners, prepend=-1, append=-1)).tolist()):
        points = zip(u[start:end].tolist(), v[start:end].tolist(), vertices[start:end].tolist(), strict=True)
        if len(ring := outline(points, MAX_CORNERS)) >= 3:
            table[owners[start], : len(ring)] = ring
    return (table >= 0).sum(axis=1), table[table >= 0]
