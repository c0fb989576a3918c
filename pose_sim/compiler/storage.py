"""The memory of all worlds, as (blocks, slots, worlds in a block), on the host or on a device."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pose_sim.compiler.runtime import warp
from pose_sim.compiler.target import Target

Array = NDArray[Any]

_CACHE_LINE = 64


class HostStorage:
    """Blocks of lanes, which the kernel and NumPy share with no copy."""

    def __init__(self, target: Target, worlds: int, slots: int) -> None:
        self._worlds, self._lanes = worlds, target.lanes
        shape = (-(-worlds // target.lanes), slots, target.lanes)
        size = math.prod(shape) * target.dtype.itemsize
        raw = np.zeros(size + _CACHE_LINE, np.uint8)
        start = -raw.ctypes.data % _CACHE_LINE  # Vector loads need the alignment.
        self._array = raw[start : start + size].view(target.dtype).reshape(shape)
        self.address: int = raw.ctypes.data + start

    def read(self, slots: slice) -> Array:
        """A copy, as (worlds, slots)."""
        if self._lanes == 1:
            return self._array[:, slots, 0].copy()
        blocks = self._array[:, slots].transpose(0, 2, 1).copy()
        return blocks.reshape(len(blocks) * self._lanes, slots.stop - slots.start)[: self._worlds]

    def write(self, slots: slice, values: Array | float) -> None:
        """From (worlds, slots), or from anything that broadcasts to it."""
        if slots.start == slots.stop:
            return
        if not isinstance(values, np.ndarray):
            self._array[:, slots] = values
        elif values.ndim < 2 or len(values) == 1:
            self._array[:, slots] = values.reshape(-1, 1)
        else:
            blocks = len(self._array)
            if spare := blocks * self._lanes - self._worlds:  # The kernel counts on these copies.
                values = np.concatenate([values, values[[-1] * spare]])
            self._array[:, slots] = values.reshape(blocks, self._lanes, -1).transpose(0, 2, 1)

    def view(self, slots: slice) -> Array:
        return self._array[:, slots].squeeze(axis=2)

    def export(self, slots: slice) -> Any:
        return self.read(slots)


class DeviceStorage:
    """One row per slot, in which neighbouring threads touch neighbouring addresses."""

    def __init__(self, target: Target, worlds: int, slots: int) -> None:
        wp = warp()
        self._dtype, self._worlds = target.dtype, worlds
        self._array = wp.zeros(
            (max(slots, 1), worlds), dtype=getattr(wp, target.precision), device=target.device
        )
        self.address: int = self._array.ptr

    def read(self, slots: slice) -> Array:
        if slots.start == slots.stop:
            return np.empty((self._worlds, 0), self._dtype)
        return np.array(self._array[slots].numpy().T, order="C")

    def write(self, slots: slice, values: Array | float) -> None:
        if slots.start == slots.stop:
            return
        if isinstance(values, np.ndarray):
            rows = np.broadcast_to(values, (self._worlds, slots.stop - slots.start)).T
            self._array[slots].assign(np.array(rows, self._dtype, order="C"))
        else:
            self._array[slots].fill_(values)

    def export(self, slots: slice) -> Any:
        """A copy that stays on the device, as (worlds, slots)."""
        return warp().clone(self._array[slots]).transpose()


Storage = HostStorage | DeviceStorage


def allocate(target: Target, worlds: int, slots: int) -> Storage:
    return (DeviceStorage if target.coalesced else HostStorage)(target, worlds, slots)
