"""How badly one world fits each channel, in a measure that a few bad samples cannot move.

A residual r counts as c² atan(r² / c²): as its square while it is small, and no more once it is beyond c.
A channel counts for as many samples as are independent: a model's errors last for seconds, and taken for
white noise they would overrule every prior.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pose_sim.analysis.arrays import Array

FLOOR = 1e-14
"""A mean square below this is rounding."""

_USUAL, _OUTLYING = 0.95, 3.0  # c is so many times that quantile: six standard deviations of a normal noise.
_BLOCKS = (0.05, 0.25, 1.0)  # Seconds over which residuals are summed, to see how long they last.


@dataclass(frozen=True)
class Misfit:
    times: Sequence[Array]
    """Of each stretch."""
    residuals: Array
    """(channels, times), with 0 where a sample is missing."""
    known: Array
    is_robust: bool

    @cached_property
    def counts(self) -> Array:
        return np.asarray(self.known.sum(axis=1))

    @cached_property
    def reach(self) -> Array:
        """c, as (channels, 1)."""
        sizes = (np.abs(own[known]) for own, known in zip(self.residuals, self.known, strict=True))
        usual = [np.quantile(own, _USUAL if self.is_robust else 1) if len(own) else 0.0 for own in sizes]
        return np.asarray(np.maximum(usual, FLOOR**0.5)[:, None] * (_OUTLYING if self.is_robust else 1e6))

    @cached_property
    def trust(self) -> Array:
        """Each sample's weight, from 1 down to 0 for an outlier."""
        return np.asarray(1 / (1 + np.square((self.residuals / self.reach) ** 2)))

    @cached_property
    def mean_squares(self) -> Array:
        return self.measure(self.residuals)

    def measure(self, residuals: Array) -> Array:
        """The mean squares of other residuals (..., channels, times), with this one's c."""
        squares = np.arctan((residuals / self.reach) ** 2).sum(axis=-1) * self.reach[:, 0] ** 2
        return np.asarray(squares / np.maximum(self.counts, 1) + FLOOR)

    @cached_property
    def independent(self) -> Array:
        """How many of each channel's samples are."""
        residuals = self.trust * self.residuals
        squares = (residuals**2).sum(axis=1) + FLOOR
        lasting = np.max([self._block_squares(residuals, seconds) for seconds in _BLOCKS], axis=0)
        return np.asarray(self.counts * squares / np.maximum(lasting, squares))

    def _block_squares(self, residuals: Array, seconds: float) -> Array:
        """The squares of the sums over blocks of time. For white noise, its sum of squares."""
        firsts = np.concatenate([np.diff((own - own[0]) // seconds, prepend=-1) for own in self.times])
        return np.asarray((np.add.reduceat(residuals, np.flatnonzero(firsts), axis=1) ** 2).sum(axis=1))
