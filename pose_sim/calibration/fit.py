"""Fits a robot's configuration to recordings of it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from pose_sim.calibration.compare import LONGEST_DELAY
from pose_sim.calibration.efforts import require_tree
from pose_sim.calibration.log import Log
from pose_sim.calibration.pieces import lag_name
from pose_sim.calibration.quiet import quiet_simulators
from pose_sim.calibration.search import Search
from pose_sim.calibration.unknowns import as_settings
from pose_sim.model import Model, flatten, merge_config, unflatten

DELAY = "controller.delay"


@dataclass(frozen=True)
class Value:
    name: str
    value: float
    deviation: float
    """One standard deviation."""
    changed: bool
    """If not, the logs gave no reason to leave the model's own value."""
    revealed: bool
    """Whether the motion says much more about it than was known before."""


@dataclass(frozen=True)
class Fit:
    config: dict[str, Any]
    choices: dict[str, Any]
    """The kind of controller, and limits that had to give way, as dotted settings."""
    values: list[Value]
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
    found, deviations = best.estimate.values, free.deviations() | best.estimate.deviations()
    values = []
    for parameter in free.parameters:
        if as_settings({parameter.name: 0.0}, search.joints):
            value, deviation = found.get(parameter.name, parameter.centre), deviations[parameter.name]
            prior = parameter.spread * (value if parameter.logarithmic else 1.0)
            values.append(
                Value(parameter.name, value, deviation, parameter.name in found, deviation < 0.2 * prior)
            )

    settings = best.choices | as_settings(
        {name: _rounded(value) for name, value in found.items()}, search.joints
    )
    lags = {index: found[lag_name(index)] for index, log in enumerate(logs) if lag_name(index) in found}
    delay = float(model.settings.controller.delay)
    if delays := [index for index, lag in lags.items() if -0.005 < lag < LONGEST_DELAY]:
        least = min(delays, key=lags.__getitem__)
        delay = settings[DELAY] = round(max(lags[least], 0.0), 6)
        values.append(Value(DELAY, delay, deviations[lag_name(least)], changed=True, revealed=True))
    offsets = {logs[index].source: lag - delay for index, lag in lags.items() if abs(lag - delay) > 1e-3}
    settings = {
        name: _rounded(value) if isinstance(value, float) else value for name, value in settings.items()
    }
    return Fit(merge_config(config, unflatten(settings)), best.choices, values, offsets)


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
    return float(f"{value:.5g}")
