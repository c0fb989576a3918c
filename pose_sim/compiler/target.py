"""The machines that one graph is compiled for."""

from __future__ import annotations

import functools
import os
import platform
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from pose_sim.errors import DeviceError

Precision = Literal["float32", "float64"]

VECTOR_BITS = "POSE_SIM_VECTOR_BITS"
"""The environment variable that overrides the width of the processor's vectors."""


@dataclass(frozen=True)
class Target:
    precision: Precision
    lanes: int = 1
    """Worlds that one call steps together. Each slot of such a block is one vector in memory."""
    coalesced: bool = False
    """One thread per world, and each slot contiguous over all worlds, as a GPU wants it."""
    device: str = "cpu"

    @staticmethod
    def choose(device: str, precision: Precision, worlds: int) -> Target:
        if device != "cpu":
            return Target(precision, coalesced=True, device=device)
        return Target(precision, 1 if worlds == 1 else vector_bits() // (8 * np.dtype(precision).itemsize))

    @property
    def block_dim(self) -> int:
        """Threads in a Warp block. A launch with another number than its module's would compile it again.

        A step uses every register, so small blocks lose nothing, and spread few worlds over a whole GPU.
        """
        return 1 if self.device == "cpu" else 64

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self.precision)

    @property
    def epsilon(self) -> float:
        return float(np.finfo(self.dtype).eps)


def vector_bits() -> int:
    chosen = os.environ.get(VECTOR_BITS)
    if chosen is None:
        flags = processor().split()
        return 512 if "avx512f" in flags else 256 if "avx2" in flags else 128
    if chosen not in ("128", "256", "512"):
        raise DeviceError(f"{VECTOR_BITS} is {chosen!r}. It can be 128, 256 or 512.")
    return int(chosen)


@functools.cache
def processor() -> str:
    """What decides whether code built for this machine runs on another: its model and extensions."""
    try:
        first_core = Path("/proc/cpuinfo").read_text().partition("\n\n")[0]
    except OSError:
        first_core = ""
    wanted = ("model name", "flags", "Features", "CPU part")
    lines = [line for line in first_core.splitlines() if line.startswith(wanted)]
    return " ".join([platform.machine(), *lines] if lines else [platform.machine(), platform.node()])
