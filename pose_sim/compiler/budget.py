"""Refuses what cannot fit in memory, before any of it is allocated."""

import os
import resource
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pose_sim.compiler.runtime import warp
from pose_sim.compiler.target import Target
from pose_sim.errors import DeviceError

_WORTH_CHECKING = 64 << 20
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_RESIDENT_THREADS = 2048
"""The most on one multiprocessor."""
_frames: Counter[str] = Counter()
"""The largest stack that each GPU has been given already."""


def require(size: int, device: str, what: str) -> None:
    if size < _WORTH_CHECKING:
        return
    free = _free_on_host() if device == "cpu" else int(warp().get_device(device).free_memory)
    if size > free:
        raise DeviceError(
            f"{what} would take {size / 1e9:,.1f} GB of memory, and {device} has {free / 1e9:.1f} GB free."
        )


def require_stack(kernel: Any, target: Target) -> None:
    """At a kernel's first launch, CUDA gives a stack to every thread that the GPU can hold."""
    wp, device = warp(), target.device
    frame = wp.get_cuda_kernel_properties(kernel, device, target.block_dim)["local_memory_size"]
    if more := max(frame - _frames[device], 0):
        threads = wp.get_device(device).sm_count * _RESIDENT_THREADS
        require(more * threads, device, f"A stack of {frame:,} bytes for each of {threads:,} threads")
        _frames[device] = frame


@contextmanager
def within_memory(what: str) -> Iterator[None]:
    """For work whose temporary arrays were not counted beforehand."""
    try:
        yield
    except MemoryError:
        raise DeviceError(f"{what} would take more memory than this process can get.") from None


def _free_on_host() -> int:
    bounds = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    bounds += _amounts("/proc/meminfo", "MemAvailable")
    for kind, usage in ((resource.RLIMIT_AS, "VmSize"), (resource.RLIMIT_DATA, "VmData")):
        if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
            bounds.append(limit - sum(_amounts("/proc/self/status", usage)))
    bounds += [int(line) for path in _CONTAINER_LIMITS for line in _lines(path) if line.isdigit()]
    return min(bounds)


def _amounts(path: str, name: str) -> list[int]:
    return [int(line.split()[1]) * 1024 for line in _lines(path) if line.startswith(name)]


def _lines(path: str) -> list[str]:
    try:
        return Path(path).read_text().splitlines()
    except OSError:
        return []
