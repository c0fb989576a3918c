"""Quaternions [x, y, z, w] and poses [x, y, z, qx, qy, qz, qw] along the last axis of NumPy arrays."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]

# Products as constant tensors: on a handful of numbers, one einsum is far quicker than slicing.
_CROSS = np.cross(np.eye(3)[:, None], np.eye(3)[None, :])
_HAMILTON = np.zeros((4, 4, 4))
_HAMILTON[:3, :3, :3] = _CROSS
_HAMILTON[:3, :3, 3] = -np.eye(3)
_HAMILTON[3] = _HAMILTON[:, 3] = np.eye(4)


def unit(values: Iterable[float]) -> tuple[float, ...] | None:
    """The same direction at length 1; None where there is no direction."""
    values = tuple(values)
    length = math.hypot(*values)
    return tuple(value / length for value in values) if 1e-12 < length < math.inf else None


def multiply(a: ArrayLike, b: ArrayLike) -> Array:
    """The rotation b, then a."""
    product: Array = np.einsum("...i,...j,ijk->...k", np.asarray(a), np.asarray(b), _HAMILTON)
    return product


def conjugate(quaternion: ArrayLike) -> Array:
    conjugated: Array = np.asarray(quaternion, float) * (-1.0, -1.0, -1.0, 1.0)
    return conjugated


def rotate(quaternion: ArrayLike, vector: ArrayLike) -> Array:
    quaternion, vector = np.asarray(quaternion, float), np.asarray(vector, float)
    axis, w = quaternion[..., :3], quaternion[..., 3:]
    twice = 2 * np.einsum("...i,...j,ijk->...k", axis, vector, _CROSS)
    rotated: Array = vector + w * twice + np.einsum("...i,...j,ijk->...k", axis, twice, _CROSS)
    return rotated


def matrix(quaternion: ArrayLike) -> Array:
    """(..., 3, 3)."""
    return rotate(np.asarray(quaternion)[..., None, :], np.eye(3)).swapaxes(-1, -2)


def from_rpy(angles: ArrayLike) -> Array:
    """Roll, pitch and yaw, about the fixed x, y and z in turn."""
    roll, pitch, yaw = exp(np.diag(np.asarray(angles, float)))
    return multiply(yaw, multiply(pitch, roll))


def exp(rotation_vector: ArrayLike) -> Array:
    """The quaternion of a rotation vector."""
    half = np.asarray(rotation_vector, float) / 2
    angle = np.sqrt((half * half).sum(axis=-1, keepdims=True))
    return np.concatenate([half * np.sinc(angle / np.pi), np.cos(angle)], axis=-1)


def log(quaternion: ArrayLike) -> Array:
    """The rotation vector of a unit quaternion, along the short arc."""
    quaternion = np.asarray(quaternion, float)
    axis, w = quaternion[..., :3], quaternion[..., 3:]
    sine = np.maximum(np.sqrt((axis * axis).sum(axis=-1, keepdims=True)), 1e-150)
    vector: Array = axis * np.copysign(2 * np.arctan2(sine, np.abs(w)) / sine, w)
    return vector


def compose(a_from_b: ArrayLike, b_from_c: ArrayLike) -> Array:
    """The pose a_from_c."""
    first, second = np.asarray(a_from_b, float), np.asarray(b_from_c, float)
    position = first[..., :3] + rotate(first[..., 3:], second[..., :3])
    return np.concatenate([position, multiply(first[..., 3:], second[..., 3:])], axis=-1)


def difference(pose: Array, origin: Array) -> Array:
    """The translation and the rotation vector that lead from one pose to another, in the world's axes."""
    turn = multiply(pose[..., 3:], conjugate(origin[..., 3:]))
    return np.concatenate([pose[..., :3] - origin[..., :3], log(turn)], axis=-1)


def invert(pose: ArrayLike) -> Array:
    pose = np.asarray(pose, float)
    rotation = conjugate(pose[..., 3:])
    return np.concatenate([-rotate(rotation, pose[..., :3]), rotation], axis=-1)
