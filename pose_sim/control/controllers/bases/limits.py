"""Limits on a command, on its rate of change, and on the rate of that."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod

from pose_sim.control.controllers.bases.keys import bound
from pose_sim.control.controllers.parameters import Declaration
from pose_sim.errors import ConfigError

Range = tuple[float, float]

_FREE: Range = (-math.inf, math.inf)


class Limiter(ABC):
    """Remembers its last two results."""

    _last = _before = 0.0

    def __call__(self, wanted: float, period: float) -> float:
        self._last, self._before = self._limited(wanted, period), self._last
        return self._last

    def reset(self) -> None:
        self._last = self._before = 0.0

    @abstractmethod
    def _limited(self, value: float, period: float) -> float: ...


class SpeedLimiter(Limiter):
    """One axis of a twist, such as `linear.x`: its jerk, then its acceleration, then itself."""

    def __init__(self, declaration: Declaration, axis: str) -> None:
        self.axis = axis
        self.speeds = _range(declaration, axis, "velocity", "min_velocity")
        self._jerks = _range(declaration, axis, "jerk", "min_jerk")
        # Up to Humble, whose files are known by this key, one lower limit served for both directions.
        is_humble = "use_stamped_vel" in declaration.parameters
        former = is_humble and f"{axis}.max_acceleration_reverse" not in declaration.parameters
        lower = "min_acceleration" if former else "max_acceleration_reverse"
        self._from_rest = self._forward = self._reverse = _range(declaration, axis, "acceleration", lower)
        if self._from_rest != _FREE:
            least, most = self._from_rest
            self._forward = bound(declaration, f"{axis}.max_deceleration", least), most
            self._reverse = least, bound(declaration, f"{axis}.max_deceleration_reverse", most)

    @property
    def cannot_start(self) -> bool:
        """Whether a limit on its rates is zero, which is often meant as no limit."""
        return any(self.speeds) and not (self._jerks[1] and self._from_rest[1])

    def _limited(self, value: float, period: float) -> float:
        last, change = self._last, self._last - self._before
        # Only while the acceleration grows. Limiting its decline too would overshoot, and oscillate.
        if (value - last - change) * (value - last) > 0:
            value = _clamped(value, self._jerks, last + change, period**2)
        rates = self._forward if last > 0 else self._reverse if last < 0 else self._from_rest
        return _clamped(_clamped(value, rates, last, period), self.speeds)


class TractionLimiter(Limiter):
    """A tricycle's wheel speed, in rad/s. Each limit holds for both directions."""

    def __init__(self, declaration: Declaration) -> None:
        self._speeds, self._accelerations, self._decelerations, self._jerks = (
            _magnitude(declaration, f"traction.max_{name}")
            for name in ("velocity", "acceleration", "deceleration", "jerk")
        )

    def _limited(self, value: float, period: float) -> float:
        value = _clamped(value, self._jerks, 2 * self._last - self._before, 2 * period**2)
        rates = self._accelerations if abs(value) >= abs(self._last) else self._decelerations
        return _clamped(_clamped(value, rates, self._last, period), self._speeds)


class SteeringLimiter(Limiter):
    """A tricycle's steering angle."""

    def __init__(self, declaration: Declaration) -> None:
        lower, upper = (_angle(declaration, f"steering.{side}_position") for side in ("min", "max"))
        self._angles = _FREE if math.isnan(lower) and math.isnan(upper) else _mirrored(lower, upper)
        if self._angles[0] > self._angles[1]:
            raise ConfigError("steering.min_position is above steering.max_position.")
        self._speeds = _magnitude(declaration, "steering.max_velocity")
        self._accelerations = _magnitude(declaration, "steering.max_acceleration")

    def _limited(self, value: float, period: float) -> float:
        value = _clamped(value, self._accelerations, 2 * self._last - self._before, 2 * period**2)
        return _clamped(_clamped(value, self._speeds, self._last, period), self._angles)


def _clamped(value: float, limits: Range, centre: float = 0.0, scale: float = 1.0) -> float:
    return min(max(value, centre + limits[0] * scale), centre + limits[1] * scale)


def _range(declaration: Declaration, axis: str, quantity: str, lower: str) -> Range:
    """With no upper limit there is no lower one either. The lower one mirrors it, unless it is given."""
    if not declaration.flag(f"{axis}.has_{quantity}_limits", default=True):
        return _FREE
    most = bound(declaration, f"{axis}.max_{quantity}", math.inf)
    return (bound(declaration, f"{axis}.{lower}", -most), most) if most < math.inf else _FREE


def _magnitude(declaration: Declaration, key: str) -> Range:
    most = bound(declaration, key, math.inf)
    return -most, most


def _angle(declaration: Declaration, key: str) -> float:
    value = declaration.value(key, math.nan)
    return value if isinstance(value, float) and not math.isfinite(value) else declaration.real(key)


def _mirrored(lower: float, upper: float) -> Range:
    return -upper if math.isnan(lower) else lower, -lower if math.isnan(upper) else upper
