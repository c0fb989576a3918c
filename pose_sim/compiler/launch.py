"""Launches a kernel over all worlds: on threads of the host, or on a device."""

from __future__ import annotations

import functools
import itertools
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import numpy as np

from pose_sim.compiler.job import Job
from pose_sim.compiler.kernels import Kernel, warp
from pose_sim.compiler.recycling import Recycler
from pose_sim.compiler.storage import Array
from pose_sim.compiler.target import Target

THREADED_WORK = 2_000_000
"""Operations below which waking threads costs more than it saves: about 0.3 ms."""

Strides = tuple[int, int, int]
"""Between a table's worlds, steps and columns, in elements."""


class _Launch:
    """A recorded launch of some blocks, with a job of its own."""

    def __init__(self, kernel: Kernel, target: Target, blocks: range, job_size: int) -> None:
        wp, device = warp(), target.device
        self.job = np.zeros(job_size, np.int64)
        self.first_block = blocks.start
        self.orders = wp.array(self.job, dtype=wp.int64, device=device, copy=device != "cpu")
        command = wp.launch(
            kernel.function,
            len(blocks),
            [self.orders],
            device=device,
            block_dim=target.block_dim,
            record_cmd=True,
        )
        self.launch = command.launch

    def fill(self, job: Sequence[int]) -> None:
        self.job[: len(job)] = job
        self.job[Job.FIRST_BLOCK] = self.first_block


class HostLauncher:
    """Tables are NumPy arrays, read and written in place."""

    def __init__(self, kernel: Kernel, target: Target, worlds: int, threads: int, job_size: int) -> None:
        blocks = -(-worlds // target.lanes)
        self._dtype, self._work = target.dtype, blocks * kernel.operations
        self._results = Recycler()
        self._whole = _Launch(kernel, target, range(blocks), job_size)
        threads = min(threads, blocks)
        edges = [blocks * part // threads for part in range(threads + 1)] if threads > 1 else []
        self._parts = [_Launch(kernel, target, range(*span), job_size) for span in itertools.pairwise(edges)]

    def source(self, rows: Array) -> tuple[Any, int, Strides]:
        """What holds a table of (worlds or 1, steps or 1, columns), its address and its strides."""
        return rows, rows.ctypes.data, _strides(rows.shape, rows.strides, rows.itemsize)

    def sink(self, shape: tuple[int, int, int]) -> tuple[Any, int, Strides]:
        return self.source(self._results.empty(shape, self._dtype))

    def to_host(self, table: Any) -> Array:
        return np.asarray(table)

    def run(self, job: Sequence[int]) -> None:
        if not self._parts or self._work * job[Job.STEPS] < THREADED_WORK:
            self._whole.fill(job)
            self._whole.launch()
            return
        for part in self._parts:
            part.fill(job)
        pool = _pool(os.getpid(), len(self._parts) - 1)
        others = [pool.submit(part.launch) for part in self._parts[1:]]
        try:
            self._parts[0].launch()
        finally:  # Even on Ctrl-C: they write to tables that the caller is about to free.
            wait(others)


class DeviceLauncher:
    """Tables are copied once per launch, with the worlds along their fastest axis."""

    def __init__(self, kernel: Kernel, target: Target, worlds: int, job_size: int) -> None:
        self._target = target
        self._launch = _Launch(kernel, target, range(worlds), job_size)

    def source(self, rows: Array) -> tuple[Any, int, Strides]:
        wp = warp()
        return self._described(
            wp.array(np.array(rows.transpose(1, 2, 0), order="C"), device=self._target.device)
        )

    def sink(self, shape: tuple[int, int, int]) -> tuple[Any, int, Strides]:
        wp, (worlds, steps, columns) = warp(), shape
        dtype = getattr(wp, self._target.precision)
        return self._described(wp.empty((steps, columns, worlds), dtype=dtype, device=self._target.device))

    @staticmethod
    def _described(array: Any) -> tuple[Any, int, Strides]:
        table = array.transpose((2, 0, 1))
        return table, array.ptr or 0, _strides(table.shape, table.strides, array.strides[-1])

    def to_host(self, table: Any) -> Array:
        return np.asarray(table.transpose((1, 2, 0)).numpy()).transpose(2, 0, 1)

    def run(self, job: Sequence[int]) -> None:
        self._launch.fill(job)
        self._launch.orders.assign(self._launch.job)
        self._launch.launch()


Launcher = HostLauncher | DeviceLauncher


def _strides(shape: Sequence[int], strides: Sequence[int], item: int) -> Strides:
    return (
        strides[0] // item if shape[0] > 1 else 0,
        strides[1] // item if shape[1] > 1 else 0,
        strides[2] // item,
    )


@functools.cache
def _pool(process: int, workers: int) -> ThreadPoolExecutor:
    """One for each process, since a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(workers, thread_name_prefix=f"pose_sim-{process}")
