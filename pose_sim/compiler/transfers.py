"""Other libraries' arrays on the worlds' own device, as Warp arrays that share their memory."""

import functools
from types import ModuleType
from typing import Any

import numpy as np

from pose_sim.compiler.runtime import warp

DeviceArray = Any


def is_on_device(value: object) -> bool:
    """For what has been through `borrow`, or is the host's."""
    return type(value).__module__.startswith("warp.")


def borrow(value: object) -> DeviceArray:
    return value if is_on_device(value) else warp().from_dlpack(value)


def kind(array: DeviceArray) -> str:
    """Of its elements, such as "float32" or "bool"."""
    return str(array.dtype.__name__)


def upload(values: np.ndarray[Any, Any], device: str) -> DeviceArray:
    return warp().array(np.ascontiguousarray(values), device=device)


def broadcast(array: DeviceArray, shape: tuple[int, ...]) -> DeviceArray:
    """A view, as NumPy would make it."""
    own = (stride if size > 1 else 0 for size, stride in zip(array.shape, array.strides, strict=True))
    return _view(array, shape, (*[0] * (len(shape) - array.ndim), *own))


def split_columns(array: DeviceArray, shape: tuple[int, ...]) -> DeviceArray:
    """A view with its last axis as two."""
    return _view(array, shape, (*array.strides[:-1], shape[-1] * array.strides[-1], array.strides[-1]))


def is_within(array: DeviceArray, limit: float) -> bool:
    """Whether no magnitude is above a limit. Only that answer comes to the host."""
    if not array.size:
        return True
    values = broadcast(array, (*[1] * (3 - array.ndim), *array.shape))
    distinct = tuple(size if stride else 1 for size, stride in zip(values.shape, values.strides, strict=True))
    found = warp().zeros(1, dtype=warp().int32, device=array.device)
    _launch(_kernels().find_beyond, distinct, values, warp().float64(limit), found)
    return not found.numpy()[0]


def put(slots: DeviceArray, rows: DeviceArray, worlds: DeviceArray | None = None) -> None:
    """Fills (slots, worlds) from (worlds or 1, slots) of either precision, where a mask holds."""
    _launch(_kernels().put, slots.shape, slots, broadcast(rows, slots.shape[::-1]), worlds)


def wait(device: str) -> None:
    """Until the device has read what was borrowed, whose owner may then write to it again."""
    warp().synchronize_device(device)


def _view(array: DeviceArray, shape: tuple[int, ...], strides: tuple[int, ...]) -> DeviceArray:
    if not array.size:
        return warp().empty(shape, dtype=array.dtype, device=array.device)
    view = warp().array(ptr=array.ptr, dtype=array.dtype, shape=shape, strides=strides, device=array.device)
    view.owner_of_its_memory = array
    return view


def _launch(kernel: Any, threads: tuple[int, ...], *arguments: Any) -> None:
    wp = warp()
    with wp.ScopedLogLevel(wp.LOG_WARNING):
        wp.launch(kernel, threads, list(arguments), device=arguments[0].device)


@functools.cache
def _kernels() -> ModuleType:
    warp()
    from pose_sim.compiler import device_kernels

    return device_kernels
