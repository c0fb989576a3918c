"""Fits a robot's configuration to recordings of it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np

from pose_sim.calibration.compare.comparison import LONGEST_DELAY, Channel, compare
from pose_sim.calibration.compare.efforts import require_tree
from pose_sim.calibration.fit.naming import EFFORT_LEAD, RIPPLE_PHASE, is_setting, key_of
from pose_sim.calibration.fit.result import Fit, Trial, Value
from pose_sim.calibration.fit.search import Search
from pose_sim.calibration.fit.segments import lag_name
from pose_sim.calibration.fit.spikes import without_spikes
from pose_sim.calibration.fit.verdict import setbacks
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

    cleaned, of_spikes = zip(*map(without_spikes, fitted), strict=True)
    search = Search(model, cleaned, _given(model, given), progress)
    with quiet_simulators():
        found = search.run()
    settings = dict(found.settings)
    uncertainty = {name: found.deviations[name] for name in settings}
    lags = {
        index: found.values[name]
        for index, name in enumerate(map(lag_name, range(len(fitted))))
        if name in found.values and name not in found.assumed
    }
    delay = float(model.settings.controller.delay)
    if delays := [index for index, lag in lags.items() if -0.005 < lag < LONGEST_DELAY]:
        least = min(delays, key=lags.__getitem__)
        settings[DELAY] = delay = max(lags[least], 0.0)
        uncertainty[DELAY] = found.deviations[lag_name(least)]
    offsets = {fitted[index].source: lag - delay for index, lag in lags.items() if abs(lag - delay) > 1e-3}

    values = _plain(settings, 5)
    result = merge_config(given, unflatten(found.choices | values))
    after = load_model(robot, result)
    with quiet_simulators():
        trials = [
            Trial(compare(model, log), compare(after, log), is_validation=index >= len(fitted))
            for index, log in enumerate(fitted + apart)
        ]
    notes = [
        *(note for log in fitted for note in log.left_out),
        *(note for own in of_spikes for note in own),
        *found.notes,
        *setbacks(trials),
    ]
    if assumed := _keys(filter(is_setting, found.assumed)):
        notes.append(
            f"Little more than guesses, which revealed values cannot do without: {', '.join(assumed)}."
        )
    result["fit"] = _record(trials[: len(fitted)], _plain(uncertainty, 2), notes)
    sources = [robot, config, *(log.source for log in fitted + apart)]
    sources += [(body or {}).get("urdf") for body in (given.get("bodies") or {}).values()]
    inputs = tuple(
        Path(name).absolute() for name in sources if isinstance(name, str | os.PathLike) and not is_text(name)
    )
    unchanged, unrevealed = _keys(found.unchanged), _keys(found.unrevealed)
    return Fit(
        result,
        values,
        _plain(uncertainty, 2),
        found.choices,
        unchanged,
        unrevealed,
        notes,
        offsets,
        trials,
        inputs,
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


def _keys(names: Iterable[str]) -> list[str]:
    """As a user knows them, less what only describes a recording."""
    return sorted(key_of(name) for name in names if name not in (EFFORT_LEAD, RIPPLE_PHASE))


def _given(model: Model, config: Mapping[str, Any]) -> set[str]:
    """The dotted keys that a configuration sets, by name or by pattern."""

    def keys(data: Mapping[str, Any], prefix: str) -> Iterator[str]:
        for key, value in data.items():
            yield from keys(value, f"{prefix}{key}.") if isinstance(value, Mapping) else [prefix + key]

    patterns = list(keys(config, ""))
    return {
        name for name in flatten(model) if any(name == each or fnmatchcase(name, each) for each in patterns)
    }


def _plain(settings: Mapping[str, Any], digits: int) -> dict[str, Value]:
    return {name: np.vectorize(_rounded)(value, digits).tolist() for name, value in settings.items()}


def _rounded(value: float, digits: int) -> float:
    return round(float(f"{value:.{digits}g}"), 10) + 0.0
