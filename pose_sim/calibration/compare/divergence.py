"""Says when a robot and its simulation have parted, rather than differed for a moment."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pose_sim.calibration.compare.shadow import Sample
from pose_sim.rotations import Array

_AVERAGING = 0.1  # Seconds.
_PERSISTENCE = 0.25  # Seconds for which an error must last.
_EFFORT_SHARE = 0.03  # Of the effort itself: a torque constant is not known any better.
_STILL = 0.01  # rad/s.


@dataclass(frozen=True)
class Thresholds:
    position: float
    effort: float
    timing: float
    """Seconds by which the two may be out of step. Whatever changes in that time is no error."""


class Divergence:
    """Arrays have shape (2, DoFs): positions, and then efforts."""

    def __init__(self, friction: Array) -> None:
        """`friction` is each DoF's, in the units of the recorded efforts."""
        self.errors = np.zeros((2, len(friction)))
        """Measured less simulated, averaged over the last moments."""
        self._friction = friction
        self._allowed, self._outside_for = np.zeros((2, *self.errors.shape))
        self._times = np.zeros(len(friction))

    @property
    def parted(self) -> NDArray[np.bool_]:
        return self._outside_for >= _PERSISTENCE

    def add(self, sample: Sample, thresholds: Thresholds) -> None:
        errors, speeds = sample.error[::2], np.abs(sample.simulated[1])
        known = ~np.isnan(errors)
        # Several publishers may each report some of the joints.
        elapsed = np.minimum(sample.time - self._times, _AVERAGING) * known
        self._times[known.any(axis=0)] = sample.time
        # A joint that sticks holds any effort within its friction.
        slack = _EFFORT_SHARE * np.abs(sample.simulated[2]) + self._friction * (speeds < _STILL)
        allowed = [thresholds.timing * speeds, thresholds.timing * sample.effort_rates + slack]

        share = 1 - np.exp(-elapsed / _AVERAGING)
        self.errors += share * (np.nan_to_num(errors) - self.errors)
        self._allowed += share * (allowed - self._allowed)
        outside = np.abs(self.errors) > self._allowed + np.array([[thresholds.position], [thresholds.effort]])
        self._outside_for = (self._outside_for + elapsed) * outside
