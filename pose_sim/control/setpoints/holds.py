"""Setpoint holds: the constant, line or parabola through the newest samples."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from pose_sim import rotations
from pose_sim.errors import CommandError, ConfigError, suggestion
from pose_sim.rotations import Array

ORDERS: Mapping[str, int] = {"zero_order": 0, "first_order": 1, "second_order": 2}


def newest_derivatives(times: Sequence[float] | Array, values: Array) -> tuple[Array, Array]:
    """The first and second derivative, at the last of one to three samples, of the polynomial through all."""
    zero = np.zeros(values.shape[1:])
    if len(times) == 1:
        return zero, zero
    interval = times[-1] - times[-2]
    slope = (values[-1] - values[-2]) / interval
    if len(times) == 2:
        return slope, zero
    earlier_slope = (values[-2] - values[-3]) / (times[-2] - times[-3])
    curvature = (slope - earlier_slope) / (times[-1] - times[-3])
    return slope + curvature * interval, 2 * curvature


class SetpointHold:
    """Turns samples of a number or an array into a value and two derivatives at any time.

    `mode` is zero_order, first_order or second_order. The order is lower until there are enough
    samples, and with none the hold gives zero.
    """

    def __init__(self, mode: str = "first_order") -> None:
        if not isinstance(mode, str) or mode not in ORDERS:
            raise ConfigError(f"No hold mode {mode!r}. {suggestion(mode, ORDERS)}")
        self._mode = mode
        self._shape: tuple[int, ...] = ()
        self._newest = -math.inf
        self._samples: list[tuple[float, Array]] = []
        self._override: tuple[Array, Array, Array] | None = None

    @property
    def mode(self) -> str:
        return self._mode

    def set(self, value: ArrayLike, time: float) -> None:
        """Adds a sample. One at the newest sample's time replaces it, and an earlier one is an error."""
        sample, time = self._checked(value), _seconds(time)
        if time < self._newest:
            raise CommandError(f"A sample at {time} s is earlier than the hold's time, {self._newest} s.")
        if self._samples and sample.shape != self._shape:
            raise CommandError(f"A sample has shape {sample.shape}, but earlier ones had {self._shape}.")
        earlier = [(when, old) for when, old in self._samples if when < time]
        self._samples = [*earlier, (time, sample)][-ORDERS[self._mode] - 1 :]
        self._newest, self._shape, self._override = time, sample.shape, None

    def override(self, value: ArrayLike, d1: ArrayLike, d2: ArrayLike) -> None:
        """Gives exactly these, at any time, until the next `set` or `reset`."""
        sample = self._checked(value)
        shape = self._rate_shape(sample)
        rates = _finite(d1, "d1"), _finite(d2, "d2")
        if any(rate.shape not in (shape, ()) for rate in rates):
            raise CommandError(f"d1 and d2 need shape {shape}, not {rates[0].shape} and {rates[1].shape}.")
        self._override = (sample, np.full(shape, rates[0]), np.full(shape, rates[1]))
        if not self._samples:
            self._shape = sample.shape

    def evaluate(self, time: float) -> tuple[Array, Array, Array]:
        """The value, and its first and second derivative."""
        time = _seconds(time)
        if self._override is not None:
            value, d1, d2 = self._override
        elif not self._samples:
            value, d1, d2 = self._zero()
        else:
            times, values = zip(*self._samples, strict=True)
            d1, d2 = newest_derivatives(times, self._offsets(np.array(values)))
            elapsed = time - times[-1]
            offset = (d1 + d2 * elapsed / 2) * elapsed
            value, d1, d2 = self._moved(values[-1], offset, d1 + d2 * elapsed, d2)
        # Indexing turns an array with no axes into a number.
        return np.array(value)[()], np.array(d1)[()], np.array(d2)[()]

    def reset(self, time: float = 0.0) -> None:
        """Forgets every sample. New ones may come from `time` on."""
        self._newest, self._samples, self._override = _seconds(time), [], None

    def _checked(self, value: ArrayLike) -> Array:
        return _finite(value, "A sample")

    def _rate_shape(self, value: Array) -> tuple[int, ...]:
        return value.shape

    def _zero(self) -> tuple[Array, Array, Array]:
        zero = np.zeros(self._shape)
        return zero, zero, zero

    def _offsets(self, values: Array) -> Array:
        offsets: Array = values - values[-1]
        return offsets

    def _moved(self, origin: Array, offset: Array, d1: Array, d2: Array) -> tuple[Array, Array, Array]:
        return origin + offset, d1, d2


class RotationHold(SetpointHold):
    """A hold for quaternions [x, y, z, w], along the short arc. With no samples it gives the identity.

    The derivatives are the angular velocity and acceleration, in the rotating frame.
    """

    def _checked(self, value: ArrayLike) -> Array:
        quaternion = _finite(value, "A quaternion")
        if quaternion.shape != (4,):
            raise CommandError(f"A quaternion is [x, y, z, w], but this has shape {quaternion.shape}.")
        length = math.hypot(*quaternion)
        if length < 1e-9:
            raise CommandError("A zero quaternion is no rotation. The identity is [0, 0, 0, 1].")
        return quaternion / length

    def _rate_shape(self, value: Array) -> tuple[int, ...]:
        return (3,)

    def _zero(self) -> tuple[Array, Array, Array]:
        return np.array([0.0, 0.0, 0.0, 1.0]), np.zeros(3), np.zeros(3)

    def _offsets(self, values: Array) -> Array:
        return rotations.log(rotations.multiply(rotations.conjugate(values[-1]), values))

    def _moved(self, origin: Array, offset: Array, d1: Array, d2: Array) -> tuple[Array, Array, Array]:
        # The angular velocity is J d1, with J = 1 - a [offset] + b [offset]², the right Jacobian of exp.
        angle = math.hypot(*offset)
        if angle < 1e-2:  # The closed forms cancel here.
            a, b, a_rate, b_rate = 1 / 2 - angle**2 / 24, 1 / 6 - angle**2 / 120, -1 / 12, -1 / 60
        else:
            a, b = (1 - math.cos(angle)) / angle**2, (angle - math.sin(angle)) / angle**3
            a_rate, b_rate = (math.sin(angle) / angle - 2 * a) / angle**2, (a - 3 * b) / angle**2
        cross = np.cross(np.eye(3), offset)
        jacobian = np.eye(3) - a * cross + b * cross @ cross
        swing = cross @ d1
        drift = (offset @ d1) * (b_rate * cross @ swing - a_rate * swing) + b * np.cross(d1, swing)
        return rotations.multiply(origin, rotations.exp(offset)), jacobian @ d1, jacobian @ d2 + drift


def _finite(value: ArrayLike, what: str) -> Array:
    try:
        array = np.array(value, float)
    except (TypeError, ValueError, OverflowError):
        raise CommandError(f"{what} must be numeric, not {value!r}.") from None
    if not np.isfinite(array).all():
        raise CommandError(f"{what} must be finite, not {value!r}.")
    return array


def _seconds(time: float) -> float:
    seconds = _finite(time, "A time")
    if seconds.ndim:
        raise CommandError(f"A time must be one number, not {time!r}.")
    return float(seconds)
