"""Fits a robot's configuration to recordings of it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np

from pose_sim.calibration.compare.comparison import LONGEST_DELAY, Channel, compare
from pose_sim.calibration.compare.efforts import require_tree
from pose_sim.calibration.fit.estimation import Estimate
from pose_sim.calibration.fit.result import Fit, Trial, Value
from pose_sim.calibration.fit.search import Search
from pose_sim.calibration.fit.segments import lag_name
from pose_sim.calibration.fit.unknowns import as_settings, is_setting
from pose_sim.calibration.quiet import quiet_simulators
from pose_sim.calibration.stretches import require_measurements
from pose_sim.model import (
    ConfigLike,
    Model,
    flatten,
    load_model,
    merge_config,
    read_config,
    resolve_robot,
    unflatten,
)
from pose_sim.model.urdf.source import is_text
from pose_sim.recordings.checks import for_robot
from pose_sim.recordings.log import Log, LogError
from pose_sim.recordings.reading import LogLike

DELAY = "controller.delay"

_REVEALED = 0.3  # The share of its prior spread that a value may have left.


def fit(
    robot: str | os.PathLike[str],
    logs: Sequence[LogLike] | LogLike,
    config: ConfigLike = None,
    validate: LogLike | None = None,
    *,
    progress: Callable[[str], object] = lambda _: None,
) -> Fit:
    """Finds the configuration that best explains some recordings.

    Args:
        robot, config: As for a Simulator. The configuration is where the fit starts.
        logs: Logs, or their paths.
        validate: Another motion, on which the result is only compared.
        progress: Is told what is being fitted, after each batch of simulations.
    """
    robot, config = resolve_robot(robot, config)
    model, given = load_model(robot, config), read_config(config)
    logs = [logs] if isinstance(logs, Log | str | os.PathLike) else logs
    fitted = [_usable(log, model) for log in logs]
    if not fitted:
        raise LogError("A fit needs at least one log.")
    apart = [] if validate is None else [_usable(validate, model)]

    search = Search(model, fitted, _given(model, given), progress)
    with quiet_simulators():
        best, free = search.run()
    # From before anything was dropped: a value is no surer because its rival has been fixed.
    found, deviations = best.estimate.values, free.deviations()
    values = {name: _rounded(value) for name, value in found.items() if is_setting(name)}
    lags = {index: found[lag_name(index)] for index in range(len(fitted)) if lag_name(index) in found}
    delay = float(model.settings.controller.delay)
    if delays := [index for index, lag in lags.items() if -0.005 < lag < LONGEST_DELAY]:
        least = min(delays, key=lags.__getitem__)
        values[DELAY] = delay = _rounded(max(lags[least], 0.0))
        deviations[DELAY] = deviations[lag_name(least)]
    offsets = {fitted[index].source: lag - delay for index, lag in lags.items() if abs(lag - delay) > 1e-3}

    settings = _plain(as_settings(values, search.joints))
    uncertainty = _plain(as_settings({name: _rounded(deviations[name], 2) for name in values}, search.joints))
    result = merge_config(given, unflatten(best.choices | settings))
    after = load_model(robot, result)
    with quiet_simulators():
        trials = [
            Trial(compare(model, log), compare(after, log), is_validation=index >= len(fitted))
            for index, log in enumerate(fitted + apart)
        ]
    result["fit"] = _record(trials[: len(fitted)], uncertainty, [])
    sources = [robot, config, *(log.source for log in fitted + apart)]
    sources += [(body or {}).get("urdf") for body in (given.get("bodies") or {}).values()]
    inputs = tuple(
        Path(name).absolute() for name in sources if isinstance(name, str | os.PathLike) and not is_text(name)
    )
    return Fit(
        result, settings, uncertainty, best.choices, *_verdicts(free, found), [], offsets, trials, inputs
    )


def _usable(log: LogLike, model: Model) -> Log:
    log = for_robot(log, model)
    require_measurements(log)
    if not log.has_commands:
        require_tree(model, log.source)
    return log


def _record(
    trials: Sequence[Trial], uncertainty: Mapping[str, Value], notes: Sequence[str]
) -> dict[str, Any]:
    """The configuration's key `fit`."""

    def span(log: Log) -> dict[str, Any]:
        start = min(float(signal.times[0]) for signal in log.signals.values())
        return {"source": log.source, "start": round(start, 3), "end": round(log.end, 3)}

    channels: dict[str, dict[str, list[Channel]]] = {}
    for trial in trials:
        for quantity, own in (("position", trial.after.positions), ("effort", trial.after.efforts)):
            for joint, channel in own.items():
                channels.setdefault(joint, {}).setdefault(quantity, []).append(channel)
    residuals = {
        joint: {quantity: _rms(each) for quantity, each in own.items()} for joint, own in channels.items()
    }
    record = {
        "logs": [span(trial.after.log) for trial in trials],
        "uncertainty": dict(uncertainty),
        "residuals": residuals,
    }
    return record | ({"notes": list(notes)} if notes else {})


def _rms(channels: Sequence[Channel]) -> float:
    residuals = np.concatenate([channel.residual for channel in channels])
    return _rounded(float(np.sqrt(np.mean(residuals**2))), 3)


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

    def keys(data: Mapping[str, Any], prefix: str) -> Iterator[str]:
        for key, value in data.items():
            yield from keys(value, f"{prefix}{key}.") if isinstance(value, Mapping) else [prefix + key]

    patterns = list(keys(config, ""))
    return {
        name for name in flatten(model) if any(name == each or fnmatchcase(name, each) for each in patterns)
    }


def _plain(settings: Mapping[str, Any]) -> dict[str, Value]:
    return {name: np.asarray(value).tolist() for name, value in settings.items()}


def _rounded(value: float, digits: int = 5) -> float:
    return round(float(f"{value:.{digits}g}"), 10) + 0.0
