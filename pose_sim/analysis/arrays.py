"""Between callers' arrays and the scalars of the physics."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pose_sim.dynamics.math.scalar import Scalar
from pose_sim.errors import CommandError

Array = NDArray[Any]

HOST = "cpu"

_LARGE = 10_000
_DEVICES = {1: HOST, 3: HOST, 2: "cuda:{}", 13: "cuda:{}", 8: "metal:{}", 10: "rocm:{}"}
"""By DLPack's numbers. Pinned memory is the host's, and managed memory its GPU's."""


def scalars(rows: Array) -> list[Scalar]:
    """The columns of (N, length). With one row they are floats, which are ten times as quick."""
    return list(rows[0].tolist() if len(rows) == 1 else np.ascontiguousarray(rows.T, float))


def stacked(values: Iterable[Scalar], rows: int = 1) -> Array:
    """Scalars as the columns of an array with at least that many rows."""
    columns = list(values)
    shape = np.broadcast_shapes(
        (rows,), *{column.shape for column in columns if isinstance(column, np.ndarray)}
    )
    result = np.empty((*shape, len(columns)))
    if shape == (1,) and not any(isinstance(column, np.ndarray) for column in columns):
        result[0] = columns
    else:
        for index, column in enumerate(columns):
            result[..., index] = column
    return result


def device_of(value: Any) -> str | None:
    """Of a DLPack array."""
    if not hasattr(value, "__dlpack_device__"):
        return None
    try:
        kind, number = map(int, value.__dlpack_device__())
    except (BufferError, RuntimeError, ValueError):
        return f"{getattr(value, 'device', 'unknown')} (which DLPack does not know)"
    return _DEVICES.get(kind, f"{{}} of DLPack's type {kind}").format(number)


def on_host(value: Any, name: str) -> Any:
    """Another library's array as NumPy's, with no copy. Anything else stays as it is."""
    if isinstance(value, np.ndarray) or (device := device_of(value)) is None:
        return value
    if device != HOST:
        raise CommandError(f"{name} is on the device {device}, and this runs on the host.")
    try:
        return np.from_dlpack(value)
    except (BufferError, RuntimeError, SystemError, TypeError, ValueError) as error:
        raise CommandError(f"{name} cannot be read through DLPack: {error}") from None


def distinct(array: Array) -> Array:
    """A broadcast view, which may stand for more than fits in memory, without the axes that only repeat."""
    return array[tuple(slice(None if stride else 1) for stride in array.strides)]


def finite(value: ArrayLike, name: str, *, single: bool = False) -> Array:
    """In float64. With `single`, float32 stays so."""
    try:
        array = np.asarray(on_host(value, name))
    except (TypeError, ValueError) as error:
        raise CommandError(f"{name} must be an array of numbers: {error}") from None
    if array.dtype.kind not in "fiu":
        raise CommandError(
            f"{name} must be an array of real numbers, and it holds {array.dtype.name} values."
        )
    if array.size > _LARGE and distinct(array).size < array.size:
        return np.broadcast_to(finite(distinct(array), name, single=single), array.shape)
    array = array.astype(
        np.float32 if single and array.dtype == np.float32 else np.float64, copy=not array.flags.aligned
    )
    if array.size > _LARGE and array.flags.c_contiguous and np.isfinite(np.einsum("i->", array.ravel())):
        return array  # A sum is the quickest way through a table.
    if np.count_nonzero(np.isfinite(array)) < array.size:
        place = tuple(int(index) for index in np.argwhere(~np.isfinite(array))[0])
        raise CommandError(f"{name}{list(place) or ''} is {array[place]}, and must be finite.")
    return array


def per_world(value: ArrayLike, name: str, worlds: int | None, length: int) -> Array:
    """Checked, as (worlds or 1, length). With None for worlds, any number of rows will do."""
    array = finite(value, name)
    if array.ndim == 0:
        return np.full((1, length), array)
    if (
        array.ndim > 2
        or array.shape[-1] != length
        or (array.ndim == 2 and worlds is not None and len(array) not in (1, worlds))
    ):
        rows = "N" if worlds is None else worlds
        raise CommandError(
            f"{name} has shape {array.shape}, and must have ({length},) or ({rows}, {length})."
        )
    return array if array.ndim == 2 else array[None]


def per_step(value: ArrayLike, name: str, worlds: int, steps: int | None, length: int) -> Array:
    """Checked, as (worlds or 1, steps, length). With None for steps, any number will do."""
    given = finite(value, name, single=True)
    array = given[None] if given.ndim == 2 else given
    if (
        array.ndim != 3
        or len(array) not in (1, worlds)
        or array.shape[2] != length
        or steps not in (None, array.shape[1])
    ):
        rows = f"{'steps' if steps is None else steps}, {length}"
        raise CommandError(f"{name} has shape {given.shape}, and must have ({rows}) or ({worlds}, {rows}).")
    return array


def normalised(poses: Array, name: str) -> Array:
    """Poses with unit quaternions."""
    size = np.abs(poses[..., 3:]).max(axis=-1, keepdims=True)
    if (size < 1e-9).any():
        raise CommandError(f"{name} has a zero quaternion. A pose is [x, y, z, qx, qy, qz, qw].")
    rotations = poses[..., 3:] / size
    return np.concatenate(
        [poses[..., :3], rotations / np.linalg.norm(rotations, axis=-1, keepdims=True)], axis=-1
    )
