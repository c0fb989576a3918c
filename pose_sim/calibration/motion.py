"""The motion that a log measured: smoothed, differentiated, and the efforts that it takes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.signal import savgol_coeffs, savgol_filter

from pose_sim.model import Model
from pose_sim.recordings.log import Log, Signal
from pose_sim.rotations import Array

_WINDOWS = 0.04 * 1.5 ** np.arange(7)  # Seconds. The shortest passes about 40 Hz.
_ORDER = 4
_STILL = 1e-3  # rad/s.


@dataclass(frozen=True)
class Motion:
    """Arrays of shape (times, DoFs). A joint that the log lacks rests at its initial position."""

    positions: Array
    velocities: Array
    accelerations: Array
    directions: Array
    """The sign of the velocity, fading to 0 where noise hides it."""

    @staticmethod
    def measured(log: Log, model: Model, times: Array, span: tuple[float, float]) -> Motion:
        """At those times, from the samples within the span."""
        table = np.zeros((4, len(times), model.num_dofs))
        table[0] = initial_positions(model)
        for joint, signal in log.quantity("position").items():
            part = signal.between(*span) or Signal(times[:1], signal.at(times[:1]))
            table[:, :, model.dofs[joint].start] = _differentiated(part, times)
        table[0], table[1:] = model.coupled(table[0]), table[1:] @ model.coupling.T
        table[3] = np.clip(table[3], -1, 1)
        return Motion(*table)


def initial_positions(model: Model) -> Array:
    joints = model.settings.joints
    return np.array([value for name in model.joint for value in joints[name].initial_position], float)


def _differentiated(signal: Signal, times: Array) -> list[Array]:
    """Position, velocity, acceleration and direction, by local polynomials."""
    if len(signal.times) < 2:
        return [signal.at(times), *np.zeros((3, len(times)))]
    span = signal.times[-1] - signal.times[0]
    count = round(span / max(signal.interval, span / (10 * len(signal.times)))) + 1
    grid, step = np.linspace(signal.times[0], signal.times[-1], count, retstep=True)
    values = signal.at(grid)
    window, noise = _choose_window(values, float(step))
    order = min(_ORDER, window - 1)
    position, velocity, acceleration = (
        np.interp(times, grid, savgol_filter(values, window, order, deriv, float(step))) for deriv in range(3)
    )
    doubt = _STILL + 20 * noise / (step * window**1.5)  # About twice the velocity's own noise.
    return [position, velocity, acceleration, np.clip(velocity / doubt, -1, 1)]


@cache
def _weights(size: int) -> Array:
    return np.asarray(savgol_coeffs(size, _ORDER))


def _choose_window(values: Array, step: float) -> tuple[int, float]:
    """The longest that removes little more than the noise, in samples, and that noise."""
    sizes = [min(max(round(window / step) | 1, _ORDER + 3), len(values)) for window in _WINDOWS]
    if len(values) <= sizes[0]:
        return len(values), 0.0
    noise = float(np.std(np.diff(values, 4))) / 70**0.5  # 70 = 1 + 4² + 6² + 4² + 1.
    window = sizes[0]
    for size in sizes[1:]:
        smooth = np.convolve(values, _weights(size), "valid")
        if np.std(values[size // 2 :][: len(smooth)] - smooth) > 1.15 * noise or len(smooth) < size:
            break
        window = size
    return window, noise
