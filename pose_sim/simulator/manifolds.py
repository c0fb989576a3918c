"""A copy of the worlds' manifolds and their points, for the host to read or edit."""

import numpy as np

from pose_sim.analysis.arrays import Array
from pose_sim.compiler.memory import Cells
from pose_sim.dynamics.collision.tables import MANIFOLDS, POINTS, TALLY, Manifold
from pose_sim.scene.rows import as_columns


class Manifolds:
    def __init__(self, engine: Cells, pitch: int) -> None:
        self._engine, self._tally = engine, engine.rows(TALLY)
        counts = as_columns(TALLY, self._tally).manifolds
        used = int(counts.max())
        self.exists: Array = np.arange(used) < counts
        """(worlds, manifolds). Clearing an entry drops that manifold."""
        self.rows = engine.rows(MANIFOLDS, used)
        self.points = engine.rows(POINTS, used * pitch).reshape(engine.worlds, used, pitch, POINTS.columns)

    @property
    def columns(self) -> Manifold:
        return as_columns(MANIFOLDS, self.rows)

    def append(self, rows: Array, points: Array) -> None:
        """(worlds or 1, manifolds, columns) and (worlds or 1, manifolds, points, columns)."""
        count, more = self._engine.worlds, rows.shape[1]
        padded = np.zeros((count, more, *self.points.shape[2:]))
        padded[:, :, : points.shape[2]] = points
        self.rows = np.concatenate([self.rows, np.broadcast_to(rows, (count, *rows.shape[1:]))], axis=1)
        self.points = np.concatenate([self.points, padded], axis=1)
        self.exists = np.hstack([self.exists, np.ones((count, more), bool)])

    def save(self, pitch: int) -> None:
        """Those that exist, in their order."""
        engine, counts = self._engine, self.exists.sum(axis=1, keepdims=True)
        order = np.argsort(~self.exists, axis=1, kind="stable")[:, : counts.max(), None]
        kept = np.take_along_axis(self.points, order[..., None], axis=1)[:, :, :pitch]
        points = np.zeros((*kept.shape[:2], pitch, POINTS.columns))
        points[:, :, : kept.shape[2]] = kept
        as_columns(TALLY, self._tally).manifolds[:] = counts
        engine.set_rows(MANIFOLDS, np.take_along_axis(self.rows, order, axis=1))
        engine.set_rows(POINTS, points.reshape(engine.worlds, order.shape[1] * pitch, POINTS.columns))
        engine.set_rows(TALLY, self._tally)
