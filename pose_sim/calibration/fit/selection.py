"""Which of an estimate's values the data calls for, and which of them it reveals at all."""

from __future__ import annotations

import numpy as np

from pose_sim.analysis.arrays import Array
from pose_sim.calibration.fit.estimation import Estimate
from pose_sim.calibration.fit.unknowns import LINKS

_REVEALED = 0.5
"""The share of its prior spread that a value may have left."""
_TOUCHED = 0.85
"""The same for values that a motion only ever shows in sums, as it does the links' inertias."""
_LEAST_SHIFT = 0.5
"""Standard deviations by which one of those must differ from the model's."""


class Selection:
    """Returns values to their centres one group at a time, and moves the rest to make up for it.

    The least likely are tried first, so that they cannot stand in for likelier ones.
    """

    def __init__(self, estimate: Estimate, *, lenient: bool = False) -> None:
        """`lenient` keeps what bears no burden of proof, such as gains, however little is known of it."""
        self._is_lenient = lenient
        self._parameters, self._samples = estimate.parameters, estimate.samples
        self.scores, self._covariance = estimate.scores.copy(), estimate.covariance
        self.kept = np.ones(len(self.scores), bool)
        self.unchanged: list[str] = []
        self.unrevealed: list[str] = []
        """The groups that were dropped, by why."""
        groups = {p.group: p.burden for p in self._parameters if p.group and not p.is_held}
        if held := [p for p in self._parameters if p.is_held]:
            self.unrevealed += {p.name if p.group in groups else str(p.group) for p in held}
            self._drop(np.flatnonzero([p.is_held for p in self._parameters]))
        sharpness = np.sqrt(np.diag(estimate.hessian))
        absent = {group for group in groups if self._is_absent(group, sharpness)}
        for group in sorted(
            groups, key=lambda g: (g in absent, groups[g].share, groups[g].deviations), reverse=True
        ):
            self._judge(group, is_absent=group in absent)
        self._thin_links()

    @property
    def values(self) -> dict[str, float]:
        """Of what is kept, to first order."""
        pairs = zip(self._parameters, self.scores, self.kept, strict=True)
        return {p.name: float(p.value(score)) for p, score, keep in pairs if keep}

    @property
    def assumed(self) -> list[str]:
        """Values that were not revealed, and that others which were cannot do without."""
        pairs = zip(self._parameters, self.kept & (self._spreads > _REVEALED), strict=True)
        return [p.name for p, is_vague in pairs if is_vague and p.group != LINKS]

    @property
    def _spreads(self) -> Array:
        return np.asarray(np.sqrt(np.abs(np.diag(self._covariance))))

    def _members(self, group: str, *, details: bool = True) -> Array:
        return np.flatnonzero(
            self.kept & [p.group == group and (details or not p.is_detail) for p in self._parameters]
        )

    def _is_absent(self, group: str, sharpness: Array) -> bool:
        """An amount that has stayed at zero would, to first order, be free to stand in as a negative one.

        Nor is a dip a curve, if it is as narrow as it may be: that is only friction's rounding at rest.
        """
        own = [(self._parameters[i], self.scores[i], i) for i in self._members(group)]
        is_narrow = any(p.is_detail and score < p.score(p.lower) + 0.3 for p, score, _ in own)
        return (is_narrow and own[0][1] < 0) or any(
            p.centre == p.lower and score < min(self._spreads[i] / 2, 3 / sharpness[i]) for p, score, i in own
        )

    def _judge(self, group: str, *, is_absent: bool) -> None:
        own = self._members(group, details=False)
        burden, scores = self._parameters[own[0]].burden, self.scores[own]
        chi_square = float(scores @ np.linalg.solve(self._covariance[np.ix_(own, own)], scores))
        is_revealed = self._spreads[own].min() < (_TOUCHED if group == LINKS else _REVEALED)
        is_revealed |= self._is_lenient and not burden.deviations
        if (
            is_revealed
            and not is_absent
            and (not burden.deviations or burden.is_met(chi_square, self._samples))
        ):
            return
        (self.unchanged if is_revealed else self.unrevealed).append(group)
        # Once an amount is gone its details have no effect, which to first order would be counted twice.
        details = np.setdiff1d(self._members(group), own)
        self.scores[details] = 0.0
        self._drop(self._members(group))

    def _thin_links(self) -> None:
        while len(own := self._members(LINKS)):
            spreads = self._spreads[own]
            shifts = np.abs(self.scores[own]) / spreads
            doubtful = (spreads > _TOUCHED) | (shifts < _LEAST_SHIFT)
            if not doubtful.any():
                return
            least = np.argmin(np.where(doubtful, shifts, np.inf))
            (self.unrevealed if spreads[least] > _REVEALED else self.unchanged).append(
                self._parameters[own[least]].name
            )
            self._drop(own[[least]])

    def _drop(self, own: Array) -> None:
        regression = np.linalg.solve(self._covariance[np.ix_(own, own)], self._covariance[own]).T
        self.scores -= regression @ self.scores[own]
        self._covariance = self._covariance - regression @ self._covariance[own]
        self.kept[own] = False
