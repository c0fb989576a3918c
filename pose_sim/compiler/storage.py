"""The memory of all worlds, as (blocks, slots, worlds in a block), on the host or on a device."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pose_sim.compiler import transfers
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

    def gather(self, slots: slice, worlds: Array) -> Array:
        """`read`, for a list of worlds."""
        return self._array[worlds // self._lanes, slots, worlds % self._lanes]

    def scatter(self, slots: slice, values: Array | float, worlds: Array) -> None:
        """`write`, likewise."""
        self._array[worlds // self._lanes, slots, worlds % self._lanes] = values
        if used := self._worlds % self._lanes:
            self._array[-1, slots, used:] = self._array[-1, slots, used - 1 : used]

    def is_zero(self, slots: slice) -> bool:
        return not np.count_nonzero(self._array[:, slots])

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
        device = self._array.device
        if transfers.is_on_device(values):
            self.put(slots, values)
            transfers.wait(device)
        elif not isinstance(values, np.ndarray):
            self._array[slots].fill_(values)
        elif values.ndim < 2 or len(values) == 1:
            row = transfers.upload(values.reshape(-1, 1).astype(self._dtype), device)
            warp().copy(
                self._array[slots], transfers.broadcast(row, (slots.stop - slots.start, self._worlds))
            )
        else:
            self._array[slots].assign(np.array(values.T, self._dtype, order="C"))

    def gather(self, slots: slice, worlds: Array) -> Array:
        if slots.start == slots.stop or not len(worlds):
            return np.empty((len(worlds), slots.stop - slots.start), self._dtype)
        return np.array(self._indexed(slots, worlds).contiguous().numpy().T, order="C")

    def scatter(self, slots: slice, values: Array | float, worlds: Array) -> None:
        if (rows := np.broadcast_to(values, (len(worlds), slots.stop - slots.start))).size:
            columns = transfers.upload(rows.T.astype(self._dtype), self._array.device)
            warp().copy(self._indexed(slots, worlds), columns)

    def put(self, slots: slice, rows: Any, worlds: Any = None) -> None:
        """From rows on the device, where a mask that is there holds."""
        transfers.put(self._array[slots], rows, worlds)

    def is_zero(self, slots: slice) -> bool:
        return transfers.is_within(self._array[slots], 0.0)

    def _indexed(self, slots: slice, worlds: Array) -> Any:
        indices = transfers.upload(worlds.astype(np.int32), self._array.device)
        return warp().indexedarray(self._array[slots], [None, indices])

    def export(self, slots: slice) -> Any:
        """A copy that stays on the device, as (worlds, slots)."""
        return warp().clone(self._array[slots]).transpose()


Storage = HostStorage | DeviceStorage


def allocate(target: Target, worlds: int, slots: int) -> Storage:
    return (DeviceStorage if target.coalesced else HostStorage)(target, worlds, slots)
