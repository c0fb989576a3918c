"""How far each fitted setting may be from the truth, for every reason that a fit can see."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import numpy as np

from pose_sim.calibration.fit.estimation import Estimate
from pose_sim.calibration.fit.naming import Naming, is_setting
from pose_sim.rotations import Array

Values = Mapping[str, float]
Rivals = Iterable[tuple[Values, Values]]
"""Pairs of answers to one question, either of which may be right."""

_STEP = 1e-4


def deviations(free: Estimate, found: Values, rivals: Rivals, naming: Naming) -> dict[str, Array]:
    """One standard deviation, by dotted key, and by name for what is no setting.

    The noise's part is from before anything was dropped: a value is no surer because its rival has been
    fixed. To that come what the dropping moved, and the differences between rivals.
    """

    def settings(values: Values) -> dict[str, Array]:
        named = naming.settings(values) | {name: own for name, own in values.items() if not is_setting(name)}
        return {name: np.asarray(value) for name, value in named.items()}

    size = len(free.scores)
    stepped = free.scores + _STEP * np.eye(size + 1, size, -1)
    columns = {p.name: p.value(column) for p, column in zip(free.parameters, stepped.T, strict=True)}
    variances = {}
    for name, rows in settings(columns).items():  # type: ignore[arg-type]
        slopes = (rows[1:] - rows[0]) / _STEP
        variances[name] = np.abs(np.sum(slopes * (free.covariance @ slopes), axis=0))
    for pair in [(free.values, found), *rivals]:
        one, other = map(settings, pair)
        for name in variances.keys() & one.keys() & other.keys():
            variances[name] = variances[name] + (one[name] - other[name]) ** 2
    # An inertia is only scaled, so each entry is as doubtful as the largest.
    return {
        name: np.sqrt(np.full_like(own, own.max()) if name.endswith(".inertia") else own)
        for name, own in variances.items()
    }


def halfway(one: Values, other: Values) -> tuple[Values, Values]:
    """Two answers that are as likely as each other have half their difference as a standard deviation."""
    return one, {name: (value + other.get(name, value)) / 2 for name, value in one.items()}
