"""Refuses what cannot fit in memory, before any of it is allocated."""

import os
from pathlib import Path

from pose_sim.compiler.kernels import warp
from pose_sim.errors import DeviceError

_WORTH_CHECKING = 64 << 20
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def require(size: int, device: str, what: str) -> None:
    if size < _WORTH_CHECKING:
        return
    free = _free_on_host() if device == "cpu" else int(warp().get_device(device).free_memory)
    if size > free:
        raise DeviceError(
            f"{what} would take {size / 1e9:,.1f} GB of memory, and {device} has {free / 1e9:.1f} GB free."
        )


def _free_on_host() -> int:
    bounds = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    bounds += [
        int(line.split()[1]) * 1024 for line in _lines("/proc/meminfo") if line.startswith("MemAvailable")
    ]
    bounds += [int(line) for path in _CONTAINER_LIMITS for line in _lines(path) if line.isdigit()]
    return min(bounds)


def _lines(path: str) -> list[str]:
    try:
        return Path(path).read_text().splitlines()
    except OSError:
        return []
