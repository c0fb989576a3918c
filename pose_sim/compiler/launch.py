"""Launches a kernel over all worlds: on threads of the host, or on a device."""

from __future__ import annotations

import ctypes
import functools
import os
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, NamedTuple

import numpy as np

from pose_sim.compiler import budget
from pose_sim.compiler.job import Job
from pose_sim.compiler.kernels import Kernel
from pose_sim.compiler.runtime import warp
from pose_sim.compiler.storage import Array
from pose_sim.compiler.target import Target

THREADED_WORK = 2_000_000
"""Operations below which waking threads costs more than it saves: about 0.3 ms."""
LAUNCH_WORK = 400_000_000
"""Operations that a thread does in one launch, after which Ctrl-C is heard: about 0.1 s."""

_DEVICE_THREADS = 16_384
_STEPS, _TICK, _NEXT_BLOCK = map(int, (Job.STEPS, Job.TICK, Job.NEXT_BLOCK))  # An enum's are slow to look up.


class Buffer(NamedTuple):
    """An array of (worlds or 1, steps or 1, columns), as a kernel reaches it."""

    array: Any
    address: int
    strides: tuple[int, int, int]
    """In elements."""
    item: int
    """The bytes of one."""


class Ticks:
    """The count of steps taken. It is moved where a launch ends, so Ctrl-C cannot come between the two."""

    count = 0


class HostLauncher:
    """Calls the kernel by its address, at a tenth of the cost of Warp's launch. Buffers are NumPy's."""

    def __init__(self, kernel: Kernel, target: Target, worlds: int, threads: int, ticks: Ticks) -> None:
        self._dtype, self._ticks, self._address = target.dtype, ticks, _address(kernel.function)
        self._call = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(self._address)
        self._blocks = -(-worlds // target.lanes)
        self._threads, self._work = min(threads, self._blocks), self._blocks * max(kernel.operations, 1)
        self.longest = max(LAUNCH_WORK * self._threads // self._work, 1)
        """The most steps to take in one launch."""

    def source(self, rows: Array) -> Buffer:
        return Buffer(
            rows, rows.ctypes.data, _strides(rows.shape, rows.strides, rows.itemsize), rows.itemsize
        )

    def sink(self, shape: tuple[int, int, int], out: Array | None) -> Buffer:
        return self.source(np.empty(shape, self._dtype) if out is None else out)

    def to_host(self, buffer: Buffer, out: Array | None) -> Array:
        return np.asarray(buffer.array)

    def job(self, entries: Sequence[int]) -> Any:
        job = (ctypes.c_int64 * len(entries))()
        job[:] = list(entries)
        job[Job.BLOCKS] = job[Job.GRAIN] = self._blocks
        return job

    def run(self, job: Any, steps: int) -> None:
        job[_STEPS], job[_TICK], job[_NEXT_BLOCK] = steps, self._ticks.count, 0
        if self._threads > 1 and self._work * steps >= THREADED_WORK:
            self._share(self.job(job[:]), steps)  # A copy, which a thread that starts late finds finished.
            return
        try:
            self._call(job)
        finally:
            self._ticks.count += steps

    def brief(self, entries: Sequence[int]) -> Callable[[], None]:
        """One step, over and over, that is too short to be worth giving up the GIL for."""
        job, call = self.job(entries), ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(self._address)
        job[_STEPS], address = 1, ctypes.addressof(job)

        def run() -> None:
            job[_NEXT_BLOCK] = 0
            call(address)

        return run

    def _share(self, job: Any, steps: int) -> None:
        job[Job.GRAIN] = max(self._blocks // (16 * self._threads), 1)
        pool = _pool(os.getpid(), self._threads - 1)
        others: list[Future[None]] = []
        try:
            others.extend(pool.submit(self._call, job) for _ in range(self._threads - 1))
            self._call(job)
            wait(others)
        except BaseException:  # Even on Ctrl-C, no world is left behind.
            self._call(job)
            wait(others)
            raise
        finally:
            self._ticks.count += steps


class DeviceLauncher:
    """The host's buffers are copied once, in the worlds' precision, with the worlds as the fastest axis."""

    def __init__(self, kernel: Kernel, target: Target, worlds: int, ticks: Ticks) -> None:
        self._kernel, self._target, self._worlds, self._ticks = kernel, target, worlds, ticks
        self.longest = max(LAUNCH_WORK // (max(kernel.operations, 1) * -(-worlds // _DEVICE_THREADS)), 1)
        self._commands: dict[int, tuple[Any, Any]] = {}
        if target.device != "cpu":
            budget.require_stack(kernel.function, target)

    def source(self, rows: Any) -> Buffer:
        """A Warp array is read where it is. Of a broadcast one, only what is distinct travels."""
        if not isinstance(rows, np.ndarray):
            return self._described(rows)
        target, rows = self._target, rows[tuple(slice(None if stride else 1) for stride in rows.strides[:2])]
        budget.require(rows.size * target.dtype.itemsize, target.device, f"A table of the shape {rows.shape}")
        columns = np.array(rows.transpose(1, 2, 0), target.dtype, order="C")
        return self._described(warp().array(columns, device=target.device).transpose((2, 0, 1)))

    def sink(self, shape: tuple[int, int, int], out: Array | None) -> Buffer:
        wp, (worlds, steps, columns) = warp(), shape
        dtype = getattr(wp, self._target.precision)
        array = wp.empty((steps, columns, worlds), dtype=dtype, device=self._target.device)
        return self._described(array.transpose((2, 0, 1)))

    @staticmethod
    def _described(rows: Any) -> Buffer:
        item = warp().types.type_size_in_bytes(rows.dtype)
        return Buffer(rows, rows.ptr or 0, _strides(rows.shape, rows.strides, item), item)

    def to_host(self, buffer: Buffer, out: Array | None) -> Array:
        rows = np.asarray(buffer.array.transpose((1, 2, 0)).numpy()).transpose(2, 0, 1)
        if out is None:
            return rows
        out[...] = rows
        return out

    def job(self, entries: Sequence[int]) -> Any:
        return np.array(entries, np.int64)

    def run(self, job: Any, steps: int) -> None:
        job[_STEPS], job[_TICK] = steps, self._ticks.count
        orders, command = self._commands.get(len(job)) or self._record(len(job))
        orders.assign(job)
        try:
            command.launch()
        finally:
            self._ticks.count += steps

    def _record(self, size: int) -> tuple[Any, Any]:
        wp, target = warp(), self._target
        orders = wp.zeros(size, dtype=wp.int64, device=target.device)
        options = {"device": target.device, "block_dim": target.block_dim, "record_cmd": True}
        self._commands[size] = orders, wp.launch(self._kernel.function, self._worlds, [orders], **options)
        return self._commands[size]


Launcher = HostLauncher | DeviceLauncher


@functools.cache
def _address(function: Any) -> int:
    wp, job = warp(), np.zeros(len(Job), np.int64)
    wp.launch(
        function, 1, [wp.array(job, dtype=wp.int64, device="cpu", copy=False)], device="cpu", block_dim=1
    )
    return int(job[Job.MEMORY])


def _strides(shape: Sequence[int], strides: Sequence[int], item: int) -> tuple[int, int, int]:
    return (
        strides[0] // item if shape[0] > 1 else 0,
        strides[1] // item if shape[1] > 1 else 0,
        strides[2] // item,
    )


@functools.cache
def _pool(process: int, workers: int) -> ThreadPoolExecutor:
    """One for each process, since a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(workers, thread_name_prefix=f"pose_sim-{process}")
