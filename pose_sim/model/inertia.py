"""Rotational inertia: which are possible, and the nearest one to one that is not."""

import numpy as np
from numpy.typing import ArrayLike

from pose_sim.rotations import Array, rotate

_ROUNDING = 1e-3  # A flat plate lies on the edge of what is possible, and files round its moments.
_NOISE = 1e-12
_LEAST_GYRATION = 1e-5  # m. Small enough to leave a point mass a point mass.


def to_matrix(entries: ArrayLike) -> Array:
    """(..., 3, 3) from ixx, ixy, ixz, iyy, iyz, izz along the last axis."""
    return np.asarray(entries, float)[..., [[0, 1, 2], [1, 3, 4], [2, 4, 5]]]


def to_entries(matrix: Array) -> tuple[float, ...]:
    return tuple(matrix[np.triu_indices(3)].tolist())


def rotated(matrix: Array, quaternion: ArrayLike) -> Array:
    """An inertia that is given in a rotated frame, in the axes of that frame's parent."""
    transposed = rotate(quaternion, np.eye(3))
    return transposed.T @ matrix @ transposed


def is_indefinite(matrix: Array) -> bool:
    """Whether any of these inertias has a negative principal moment."""
    moments = np.linalg.eigvalsh(matrix)
    return bool(np.any(moments[..., 0] < -_NOISE * moments[..., 2]))


def repaired(matrix: Array, mass: float) -> Array | None:
    """The nearest inertia that a body can have; None where this one is already such."""
    moments, axes = np.linalg.eigh(matrix)
    low, middle, high = moments
    excess = high - middle - low  # No moment of a real body exceeds the sum of the other two.
    if low >= -_NOISE * high and excess <= _ROUNDING * high and (high > 0 or mass == 0):
        return None
    moments += np.array([1, 1, -1]) * max(excess, 0) / 3
    if moments[0] < 0:
        moments = np.array([0, 1, 1]) * max(middle + high, 0) / 2
    nearest: Array = (axes * (moments + mass * _LEAST_GYRATION**2)) @ axes.T
    return nearest
