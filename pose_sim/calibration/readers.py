"""Reads a run between its steps, as its chunks go by, so that it is never kept whole."""

import numpy as np

from pose_sim.rotations import Array
from pose_sim.simulator import Simulator


class Reader:
    """Interpolates between rows."""

    def __init__(self, rows: Array, sim: Simulator) -> None:
        self._before = np.floor(rows + 1e-6).astype(np.intp)
        self._share = (rows - self._before)[:, None]
        self._seen = 0
        self.values = np.empty((sim.worlds, len(rows), sim.num_dofs))

    def take(self, chunk: Array) -> None:
        bounds = np.array([self._seen, self._seen + chunk.shape[1]])
        own = slice(*self._before.searchsorted(bounds))
        self.values[:, own] = chunk[:, self._before[own] - self._seen]
        own = slice(*self._before.searchsorted(bounds - 1))
        self.values[:, own] += self._share[own] * (
            chunk[:, self._before[own] + 1 - self._seen] - self.values[:, own]
        )
        self._seen += chunk.shape[1]


class MeanReader:
    """The mean over `width` rows around each, from a running sum."""

    def __init__(self, rows: Array, width: float, sim: Simulator) -> None:
        # Row k stands for the step from k - 1/2 to k + 1/2, so the sum up to it ends at k + 1/2.
        self._width = float(np.clip(width, 1, max(rows[-1], 1)))
        ends = np.clip(rows - 0.5 + self._width / 2, self._width, max(rows[-1], 1))
        self._sums = Reader(ends - self._width, sim), Reader(ends, sim)
        self._total = np.zeros((sim.worlds, 1, sim.num_dofs))

    @property
    def values(self) -> Array:
        return (self._sums[1].values - self._sums[0].values) / self._width

    def take(self, chunk: Array) -> None:
        sums = self._total + chunk.cumsum(axis=1, dtype=float)
        self._total = sums[:, -1:]
        for reader in self._sums:
            reader.take(sums)
