"""Centres of mass and inertias, at uniform density."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pose_sim.geometry.mesh import Mesh
from pose_sim.rotations import Array


class Moments(NamedTuple):
    amount: float
    """The volume, which is negative where the triangles face inward; or a shell's area."""
    centre: Array
    spread: Array
    """(3, 3) The mean of r rᵀ, about the centre."""

    @property
    def inertia(self) -> Array:
        """Per kg, about the centre."""
        inertia: Array = np.trace(self.spread) * np.eye(3) - self.spread
        return inertia


def volume_of(mesh: Mesh) -> float:
    """What a closed mesh holds: negative where its triangles face inward."""
    return float(np.einsum("tx,tx->", mesh.centroids - mesh.vertices[0], mesh.area_vectors)) / 3


def of_solid(mesh: Mesh) -> Moments:
    """A closed mesh, as the signed tetrahedra between its triangles and one point."""
    apex = mesh.vertices.mean(axis=0)
    return _of_simplices(mesh, apex, np.einsum("tx,tx->t", mesh.centroids - apex, mesh.area_vectors) / 3, 4)


def of_shell(mesh: Mesh) -> Moments:
    return _of_simplices(mesh, mesh.vertices.mean(axis=0), mesh.areas, 3)


def of_all(parts: Sequence[Moments]) -> Moments:
    amounts, centres, spreads = (np.array(column) for column in zip(*parts, strict=True))
    shares = amounts / amounts.sum()
    arms = centres - (centre := shares @ centres)
    spread = np.einsum("p,pxy->xy", shares, spreads + arms[:, :, None] * arms[:, None, :])
    return Moments(float(amounts.sum()), centre, spread)


def _of_simplices(mesh: Mesh, origin: Array, amounts: Array, count: int) -> Moments:
    """Over a simplex of n corners v with the sum s, the mean of r rᵀ is (Σ v vᵀ + s sᵀ) / (n (n + 1))."""
    shares, sums = amounts / amounts.sum(), 3 * (mesh.centroids - origin)
    points = mesh.vertices - origin
    weights = np.bincount(mesh.triangles.ravel(), np.repeat(shares, 3), len(points))
    mean = shares @ sums / count
    second = ((points.T * weights) @ points + (sums.T * shares) @ sums) / (count * (count + 1))
    return Moments(float(amounts.sum()), origin + mean, second - np.outer(mean, mean))
