"""Whether a mesh is its own hull."""

import numpy as np

from pose_sim.geometry.hulls import COPLANAR, Hull, hull_of
from pose_sim.geometry.mesh import Mesh
from pose_sim.rotations import Array

_SAMPLE = 2000
_PRODUCTS = 4_000_000  # Of points and planes, at a time.


def hull_if_convex(mesh: Mesh) -> Hull | None:
    """Its hull, if its triangles all lie on that and cover it. Their winding does not matter."""
    tolerance = max(COPLANAR, 2e-6 * mesh.extent)  # Files hold six or seven digits.
    if len(mesh.vertices) > 2 * _SAMPLE:
        # What lies inside the hull of some vertices lies inside that of all, which takes far longer to find.
        pick = np.random.default_rng(0).choice
        inner = hull_of(pick(mesh.vertices, _SAMPLE))
        if not inner.is_thickened and _any_inside(inner, pick(mesh.centroids, _SAMPLE), tolerance):
            return None
    hull = hull_of(mesh.vertices)
    if hull.is_thickened:
        return hull if mesh.is_closed and 0.999 * _outline_area(hull) <= mesh.areas.sum() / 2 else None
    if mesh.areas.sum() < (1 - 1e-4) * hull.mesh.areas.sum():  # An open bin lies on its hull too.
        return None
    points = mesh.centroids
    if len(hull.mesh.vertices) < len(mesh.vertices):
        points = np.concatenate([points, mesh.vertices])
    return None if _any_inside(hull, points, tolerance) else hull


def _outline_area(flat: Hull) -> float:
    normal = flat.normals[flat.mesh.areas.argmax()]
    return float(np.abs(flat.mesh.area_vectors @ normal).sum()) / 2


def _any_inside(hull: Hull, points: Array, tolerance: float) -> bool:
    """Whether a point lies deeper than that below the planes of all its triangles."""
    from scipy.spatial import KDTree

    normals, floors = hull.normals, hull.offsets - tolerance
    if len(points) * len(normals) > _PRODUCTS:  # Most points are cleared by the nearest triangle alone.
        nearest = KDTree(hull.mesh.centroids, balanced_tree=False).query(points, eps=1)[1]
        points = points[np.einsum("px,px->p", points, normals[nearest]) < floors[nearest]]
    chunks = np.array_split(points, 1 + len(points) * len(normals) // _PRODUCTS)
    return any((chunk @ normals.T < floors).all(axis=1).any() for chunk in chunks)
