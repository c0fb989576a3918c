"""Putting signals on one clock: by how much some trail others, and the jitter of their stamps."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.ndimage import median_filter, minimum_filter1d, uniform_filter1d
from scipy.optimize import minimize_scalar
from scipy.signal import correlate

from pose_sim.recordings.log import Log, Signal
from pose_sim.rotations import Array

Pairs = Sequence[tuple[Signal, Signal]]
"""Each is a leading signal, and the one that trails it."""

_GRID = 20_000  # Points of the coarse search, however long the signals.
_LEAST_OVERLAP = 0.4


def apparent_lag(log: Log) -> float:
    """By how much positions trail their commands, for whatever reason."""
    positions, commands = log.quantity("position"), log.quantity("command")
    pairs = [(command, positions[joint]) for joint, command in commands.items() if joint in positions]
    return _find_lag(pairs) if pairs else 0.0


def _find_lag(pairs: Pairs) -> float:
    """The lag in seconds, at any distance. 0 if none explains the motion, as for a robot at rest."""
    start = min(signal.times[0] for pair in pairs for signal in pair)
    end = max(signal.times[-1] for pair in pairs for signal in pair)
    step = max((end - start) / _GRID, 0.002)
    grid = np.arange(start, end + step, step)
    lags, mismatch = np.arange(1 - len(grid), len(grid)) * step, _mismatch(pairs, grid)
    padded = np.pad(mismatch, 1, constant_values=np.inf)
    dips = (mismatch <= padded[:-2]) & (mismatch <= padded[2:]) & np.isfinite(mismatch)
    if not dips.any():
        return 0.0
    # A periodic motion matches once a period. The nearest of the good matches is the likeliest.
    good = lags[dips & (mismatch <= 2 * max(mismatch.min(), 0.0) + step**2)]
    return refine_lag(pairs, around=float(good[np.argmin(np.abs(good))]), within=2 * step)


def refine_lag(pairs: Pairs, around: float = 0.0, within: float = 0.25) -> float:
    """The lag near a guess with the least squared difference. 0 if it does not explain the motion."""
    overlaps = [
        (leading, _thinned(part, leading, around))
        for leading, trailing in pairs
        if (part := trailing.between(leading.times[0] + around, leading.times[-1] + around))
    ]

    def error(lag: float) -> float:
        return sum(
            float(np.sum((leading.at(part.times - lag) - part.values) ** 2)) for leading, part in overlaps
        )

    best = minimize_scalar(error, bounds=(around - within, around + within), options={"xatol": 1e-7})
    motion = sum(float(part.values.var()) * len(part.values) for _, part in overlaps)
    return float(best.x) if best.fun < motion / 2 else 0.0


def without_jitter(signal: Signal) -> Signal:
    """The samples at even times, if they are far smoother that way.

    A loop at a fixed rate computes its commands for even times, and a recorder stamps them a little late.
    A stiff drive would turn that into efforts that the robot never applied.
    """
    if gaps := signal.gaps():  # What follows a silence is a stream of its own.
        rows = signal.times.searchsorted([end for _, end in gaps])
        pieces = map(Signal, np.split(signal.times, rows), np.split(signal.values, rows))
        return Signal(np.concatenate([_evened(piece).times for piece in pieces]), signal.values)
    return _evened(signal)


def _evened(signal: Signal) -> Signal:
    if len(signal) < 100 and (len(signal) < 12 or signal.interval > 0.05):
        return signal
    evened = [Signal(times, signal.values) for times in _even_times(signal.times.tobytes())]
    roughness, even = min(
        ((_roughness(each), each) for each in evened or [signal]), key=lambda pair: pair[0][0]
    )
    return even if (roughness < _roughness(signal) / 2).any() else signal


@lru_cache(maxsize=2)  # The joints mostly share their times.
def _even_times(stamps: bytes) -> list[Array]:
    """One guess, or two where stamps are so far off that a stall could be taken for a loss."""
    times, guesses = np.frombuffer(stamps), []
    interval, finer = (float(np.median(times[apart:] - times[:-apart])) / apart for apart in (1, 8))
    interval = finer if abs(finer - interval) < 0.1 * interval else interval
    drift = times - interval * np.arange(len(times))
    for width in (9, 41) if np.ptp(np.diff(drift)) > interval / 2 else (9,):
        # Late stamps are a bump in the drift, and a lost sample is a step, which a median leaves as it is.
        level = median_filter(drift, width, mode="mirror")
        lost = interval * np.round(np.diff(level, prepend=level[0]) / interval).cumsum()
        padded = np.pad(level - lost, 100, mode="reflect", reflect_type="odd")
        guesses.append(times - drift + lost + uniform_filter1d(padded, 201)[100:-100])
    return [guess for guess in guesses if (np.diff(guess) > 0).all() and np.abs(guess - times).max() < 0.05]


def _roughness(signal: Signal) -> Array:
    """Of all of it, and of all but its few true steps."""
    kinks = np.sort(np.abs(np.diff(np.diff(signal.values) / np.diff(signal.times), 3)))
    return np.array([kinks.sum(), kinks[: len(kinks) * 9 // 10].sum()])


def _thinned(trailing: Signal, leading: Signal, lag: float) -> Signal:
    """Few enough samples, and none for which the leading signal is not known."""
    stride = len(trailing.times) // _GRID + 1
    times, values = trailing.times[::stride], trailing.values[::stride]
    known = _known(leading, times - lag) > 0
    return Signal(times[known], values[known]) if known.any() else Signal(times[:1], values[:1])


def _mismatch(pairs: Pairs, grid: Array) -> Array:
    """For every shift, the squared difference over the squared speed, so that shared rest proves nothing."""
    error, speed, overlap = np.zeros((3, 2 * len(grid) - 1))
    if len(grid) < 3:
        return np.full_like(error, np.inf)
    for leading, trailing in pairs:
        known_a, known_b = _known(leading, grid), _known(trailing, grid)
        centre = trailing.values.mean()
        a, b = leading.at(grid) - centre, trailing.at(grid) - centre
        error += correlate(known_b, known_a * a**2) + correlate(known_b * b**2, known_a)
        error -= 2 * correlate(known_b * b, known_a * a)
        speed += correlate(known_b, minimum_filter1d(known_a, 3) * np.gradient(a, grid) ** 2)
        overlap += correlate(known_b, known_a)
    usable = (overlap >= _LEAST_OVERLAP * overlap.max()) & (speed > 0.1 * max(speed.max(), 1e-9))
    return np.asarray(np.divide(error, speed, out=np.full_like(error, np.inf), where=usable))


def _known(signal: Signal, grid: Array) -> Array:
    known = (grid >= signal.times[0]) & (grid <= signal.times[-1])
    for start, end in signal.gaps():
        known[grid.searchsorted(start, "right") : grid.searchsorted(end)] = False
    return np.asarray(known, float)
