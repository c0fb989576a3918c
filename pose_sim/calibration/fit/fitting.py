"""Fits a robot's configuration to recordings of it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from pose_sim.calibration.compare.comparison import LONGEST_DELAY
from pose_sim.calibration.compare.efforts import require_tree
from pose_sim.calibration.fit.estimation import Estimate
from pose_sim.calibration.fit.search import Search
from pose_sim.calibration.fit.segments import lag_name
from pose_sim.calibration.fit.unknowns import as_settings, is_setting
from pose_sim.calibration.quiet import quiet_simulators
from pose_sim.model import Model, flatten, merge_config, unflatten
from pose_sim.recordings.log import Log

DELAY = "controller.delay"

_REVEALED = 0.3  # The share of its prior spread that a value may have left.


@dataclass(frozen=True)
class Value:
    name: str
    value: float
    deviation: float
    """One standard deviation."""


@dataclass(frozen=True)
class Fit:
    config: dict[str, Any]
    choices: dict[str, Any]
    """The kind of controller, and limits that had to give way, as dotted settings."""
    values: list[Value]
    unchanged: list[str]
    """What the logs bear out as the model has it."""
    unrevealed: list[str]
    """What they say little about. It stays at the model's value, or near it."""
    clock_offsets: dict[str, float]
    """By log. They belong to the recordings, and so are not in the configuration."""


def fit(
    model: Model, config: Mapping[str, Any], logs: Sequence[Log], on_batch: Callable[[str], object]
) -> Fit:
    """`model` was loaded with `config`. `on_batch` is told what is being fitted, after every batch."""
    for log in logs:
        if not log.has_commands:
            require_tree(model, log.source)
    search = Search(model, logs, _given(model, config), on_batch)
    with quiet_simulators():
        best, free = search.run()
    # From before anything was dropped: a value is no surer because its rival has been fixed.
    found, deviations = best.estimate.values, free.deviations()
    values = [
        Value(name, _rounded(value), deviations[name]) for name, value in found.items() if is_setting(name)
    ]

    lags = {index: found[lag_name(index)] for index in range(len(logs)) if lag_name(index) in found}
    delay = float(model.settings.controller.delay)
    if delays := [index for index, lag in lags.items() if -0.005 < lag < LONGEST_DELAY]:
        least = min(delays, key=lags.__getitem__)
        delay = _rounded(max(lags[least], 0.0))
        values.append(Value(DELAY, delay, deviations[lag_name(least)]))
    offsets = {logs[index].source: lag - delay for index, lag in lags.items() if abs(lag - delay) > 1e-3}

    settings = best.choices | as_settings({each.name: each.value for each in values}, search.joints)
    return Fit(
        merge_config(config, unflatten(settings)), best.choices, values, *_verdicts(free, found), offsets
    )


def _verdicts(free: Estimate, found: Mapping[str, float]) -> tuple[list[str], list[str]]:
    """What is unchanged, and what is unrevealed. A group that was dropped goes by its own name."""
    revealed: dict[str, bool] = {}
    for parameter, variance in zip(free.parameters, np.diag(free.covariance()), strict=True):
        if is_setting(parameter.name):
            name = parameter.name if parameter.name in found else parameter.group or parameter.name
            revealed[name] = revealed.get(name, False) or variance < _REVEALED**2
    unchanged = [name for name, known in revealed.items() if known and name not in found]
    return unchanged, [name for name, known in revealed.items() if not known]


def _given(model: Model, config: Mapping[str, Any]) -> set[str]:
    """The dotted keys that a configuration sets, by name or by pattern."""

    def keys(data: Mapping[str, Any], prefix: str) -> list[str]:
        nested = (
            keys(value, f"{prefix}{key}.") if isinstance(value, Mapping) else [prefix + key]
            for key, value in data.items()
        )
        return [key for group in nested for key in group]

    patterns = keys(config, "")
    return {
        name for name in flatten(model) if any(name == each or fnmatchcase(name, each) for each in patterns)
    }


def _rounded(value: float) -> float:
    return round(float(f"{value:.5g}"), 8) + 0.0
