"""Says when a robot and its simulation have parted, rather than differed for a moment, and until when."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pose_sim.analysis.arrays import stacked
from pose_sim.analysis.friction import largest_frictions
from pose_sim.calibration.compare.shadow import Sample
from pose_sim.calibration.replay import per_dof
from pose_sim.model import Model

_AVERAGING = 0.05  # Seconds.
_PERSISTENCE = 0.2  # Seconds for which an error must last.
_RECOVERY = 0.75  # Seconds for which it must be gone,
_GONE = 0.6  # which is to be within this share of what is allowed.
_STILL = 0.01  # rad/s.


class _Rule(NamedTuple):
    """The tolerances of one quantity. A share is of the simulated effort."""

    default: float
    share: float
    least: float
    """Where a fit has left a residual: what is allowed beyond four times that."""
    fitted_share: float


# A torque constant is not known to better than 3% before it is fitted.
_RULES = {"position": _Rule(0.01, 0.0, 0.001, 0.0), "effort": _Rule(0.5, 0.03, 0.1, 0.01)}
_RESIDUALS = 4


class Divergence:
    """Arrays have shape (2, DoFs): positions, and then efforts."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._friction = np.abs(stacked(largest_frictions(model)) * per_dof(model, "effort_sensor.scale"))[
            0, 0
        ]
        shape = (2, model.num_dofs)
        self.errors = np.zeros(shape)
        """Measured less simulated, averaged over the last moments."""
        self.parted = np.zeros(shape, bool)
        self.tolerances, self._shares, self._slack, self._contrary_for = np.zeros((4, *shape))
        self._times, self._efforts = np.full(shape, -np.inf), np.zeros(model.num_dofs)
        self.allow(None, None)

    def allow(self, position: float | None, effort: float | None) -> None:
        """None is to go by each joint's residuals in the fit, or without those by a default."""
        for row, (given, (quantity, rule)) in enumerate(zip((position, effort), _RULES.items(), strict=True)):
            self.tolerances[row], self._shares[row] = rule.default if given is None else given, rule.share
            for joint, residuals in self._model.fit.residuals.items() if given is None else ():
                if joint in self._model.dofs and (rms := getattr(residuals, quantity)) is not None:
                    self.tolerances[row, self._model.dofs[joint]] = rule.least + _RESIDUALS * rms
                    self._shares[row, self._model.dofs[joint]] = rule.fitted_share
        self.parted &= np.abs(self.errors) > self.tolerances + self._slack

    def add(self, sample: Sample, timing: float) -> None:
        """The two may be out of step by `timing` seconds: what changes in that time is no error."""
        errors, speeds, efforts = sample.error[::2], np.abs(sample.simulated[1]), sample.simulated[2]
        # Several publishers may each report some of the joints.
        known, silence = ~np.isnan(errors), np.abs(sample.time - self._times)
        elapsed, lapsed = np.minimum(silence, 2 * _AVERAGING) * known, silence > _RECOVERY
        self._times[known] = sample.time
        self._efforts = np.where(lapsed[1], efforts, self._efforts)

        # The rate of the averaged effort, as a drive's ripple would excuse any error.
        share, changes = 1 - np.exp(-elapsed / _AVERAGING), efforts - self._efforts
        self._efforts += share[1] * changes
        sticking = self._friction * (speeds < _STILL)  # Such a joint holds any effort within its friction.
        slack = self._shares * np.abs(efforts) + [
            timing * speeds,
            timing * np.abs(changes) / _AVERAGING + sticking,
        ]
        self.errors += share * (np.nan_to_num(errors) - self.errors)
        self._slack += share * (slack - self._slack)

        excess, allowed = np.abs(self.errors), self.tolerances + self._slack
        # One wild sample keeps the average up for long, so the error must still be there.
        is_there = ~(np.abs(errors) <= _GONE * allowed)
        contrary = np.where(self.parted, excess <= _GONE * allowed, (excess > allowed) & is_there)
        # A moment's doubt sets a recovery back to its start, but not a warning.
        otherwise = np.maximum(self._contrary_for - elapsed, 0) * ~self.parted
        self._contrary_for = np.where(contrary, self._contrary_for + elapsed, otherwise)
        turned = self._contrary_for >= np.where(self.parted, _RECOVERY, _PERSISTENCE)
        self.parted ^= turned
        self._contrary_for[turned] = 0
        self.parted[lapsed & ~known], self.errors[lapsed & ~known] = False, 0.0
