"""Takes lone wild samples out of a log. Derivatives and starting states would spread each one far."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import median_filter

from pose_sim.analysis.arrays import Array
from pose_sim.calibration.stretches import SETTLING
from pose_sim.recordings.log import COMMANDS, Log, Signal

_WINDOW = 11  # Samples. A spike lasts less than half of it.
_WILD = 8.0  # Times what is usual.
_LEAST = 0.002  # Of the signal's range.
_FEW = 0.03  # A greater share of the samples is no accident, but how the signal goes.


def without_spikes(log: Log) -> tuple[Log, list[str]]:
    """Also says what it took. A command is mended instead, since the drive needs one."""
    signals, found = dict(log.signals), []
    for (joint, quantity), signal in log.signals.items():
        wild = _spikes(signal.values)
        if quantity in ("velocity", "effort"):  # A drive's first kick is real, and is not fitted anyway.
            wild &= signal.times > log.start + SETTLING
        if wild.any():
            rest = Signal(signal.times[~wild], signal.values[~wild])
            signals[joint, quantity] = (
                Signal(signal.times, rest.at(signal.times)) if quantity in COMMANDS else rest
            )
            found.append((float(signal.times[wild][0]), f"{joint}/{quantity}", int(wild.sum())))
    if not found:
        return log, []
    first, listing = min(found)[0], ", ".join(f"{count} of {name}" for _, name, count in found)
    note = (
        f"{log.place(first)} and on: samples that stand out from their neighbours are not fitted: {listing}."
    )
    return replace(log, signals=signals), [note]


def _spikes(values: Array) -> Array:
    """Medians keep steps and ramps as they are."""
    none = np.zeros(len(values), bool)
    if len(values) < 10 * _WINDOW:
        return none
    slopes = median_filter(np.diff(values), _WINDOW, mode="mirror")
    level = values - np.append(0.0, slopes.cumsum())
    away = np.abs(level - median_filter(level, _WINDOW, mode="mirror"))
    away[[0, 1, -2, -1]] /= 4  # Mirrored, a bend at an end looks like a spike.
    usual = np.quantile(np.maximum(away[1:-1], np.abs(np.diff(values, 2)) / 2), 0.9)
    span = np.ptp(np.quantile(values, [_FEW, 1 - _FEW]))
    wild = away > max(_WILD * usual, _LEAST * span, 1e-9)
    return wild if wild.mean() < _FEW else none
