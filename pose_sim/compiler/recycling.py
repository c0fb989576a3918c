"""Memory for results, taken back once nothing refers to it.

The system hands out fresh memory a page at a time, which can add a fifth to a rollout of a batch.
"""

import math
import weakref
from collections import deque
from typing import Any

import numpy as np

from pose_sim.compiler.storage import Array

_SIZES = range(1 << 20, 64 << 20)
"""In bytes. Less than this the allocator recycles by itself, and more is not worth holding on to."""
_KEPT = 3
"""A rollout's usual results."""


class Recycler:
    def __init__(self) -> None:
        self._spare: deque[Array] = deque(maxlen=_KEPT)

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
        size = math.prod(shape) * dtype.itemsize
        if size not in _SIZES:
            return np.empty(shape, dtype)
        memory = self._spare.pop() if self._spare else None
        if memory is None or memory.size != size:
            memory = np.empty(size, np.uint8)
        # Through a buffer, so that every view of the result keeps this array alive, and not just its memory.
        owner = np.frombuffer(memory.data, dtype)
        weakref.finalize(owner, self._spare.append, memory)
        return owner.reshape(shape)
