"""Levels the sides of a hull that were drawn flat, and that simplifying the mesh has left uneven.

A humanoid would rock on the bumps of such a sole, and stand on a fraction of it.
"""

import numpy as np

from pose_sim.geometry.hulls import COPLANAR, Hull, hull_of
from pose_sim.geometry.polygons import plane_axes
from pose_sim.rotations import Array

UNEVENNESS = 5e-4
"""m. How far a vertex may be moved outwards."""
LEAST_WIDTH = 0.05
"""m. Nothing with a radius under 0.6 m is as wide within that depth."""

_CANDIDATES = 32
_AXES = np.concatenate([np.eye(3), -np.eye(3)])


def levelled(hull: Hull) -> Hull:
    """The mesh's own axes are tried first, and then the normals of its largest triangles."""
    vertices, sides = hull.mesh.vertices, list[tuple[Array, Array]]()
    for normal in (*_AXES, *hull.normals[np.argsort(-hull.mesh.areas, kind="stable")[:_CANDIDATES]]):
        depths = (heights := vertices @ normal).max() - heights
        near = depths < UNEVENNESS
        whole, flat = (_width(vertices[depths < most], normal) for most in (UNEVENNESS, COPLANAR))
        would_spoil = any(abs(other @ normal) > 1e-3 and (near & own).any() for other, own in sides)
        if whole > LEAST_WIDTH and depths.max() > 4 * UNEVENNESS and not would_spoil:
            sides.append((normal, near))
            if flat < 0.8 * whole:
                vertices = vertices + np.outer(depths * near, normal)
    return hull if vertices is hull.mesh.vertices else hull_of(vertices)


def _width(points: Array, normal: Array) -> float:
    """The least, seen along the normal, to within a few per cent."""
    angles = np.linspace(0, np.pi, 64, endpoint=False)
    u, v = plane_axes(normal[None])
    return float(np.ptp(points @ (u.T * np.cos(angles) + v.T * np.sin(angles)), axis=0).min())
