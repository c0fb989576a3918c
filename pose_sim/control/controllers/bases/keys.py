"""Checked access to the kinds of parameter that only a base has."""

from __future__ import annotations

import math

from pose_sim.control.controllers.parameters import Declaration
from pose_sim.errors import ConfigError

_SMALLEST = 1e-6  # Of a length, in metres, or of a factor on one.
_LONGEST_WINDOW = 10_000


def chosen(declaration: Declaration, key: str, *former: str) -> str:
    """The name that the file has a value under. As in ros2_controllers, a former name comes first."""
    return next((name for name in former if declaration.parameters.get(name)), key)


def positive(declaration: Declaration, key: str, default: float | None = None) -> float:
    if declaration.value(key, default) is None:
        raise ConfigError(f"{key} is missing.")
    if (value := declaration.real(key, default or 0.0)) < _SMALLEST:
        raise ConfigError(f"{key} must be positive, not {value:g}.")
    return value


def multiplier(declaration: Declaration, key: str) -> float:
    """A negative one is how a wheel whose axis points the other way is declared."""
    if abs(value := declaration.real(key, 1.0)) < _SMALLEST:
        raise ConfigError(f"{key} cannot be {value:g}.")
    return value


def bound(declaration: Declaration, key: str, default: float) -> float:
    """A limit on the side of zero that `default` is on, which stands for one that is absent or NaN."""
    value = declaration.value(key, math.nan)
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise ConfigError(f"{key} must be a number, or .NAN for no limit, not {value!r}.")
    if value * math.copysign(1, default) < 0:
        raise ConfigError(f"{key} must be 0 or {'more' if value < 0 else 'less'}, not {value:g}.")
    return default if math.isnan(value) else float(value)


def window(declaration: Declaration) -> int:
    key = "velocity_rolling_window_size"
    if not 1 <= (size := declaration.number(key, 10)) <= _LONGEST_WINDOW or size % 1:
        raise ConfigError(f"{key} must be a whole number from 1 to {_LONGEST_WINDOW}, not {size:g}.")
    return int(size)


def diagonal(declaration: Declaration, key: str, default: tuple[float, ...]) -> tuple[float, ...]:
    """Of a covariance. Files give what is not measured a huge one."""
    values = declaration.value(key, default)
    if not isinstance(values, list | tuple) or [type(each) in (int, float) for each in values] != [True] * 6:
        raise ConfigError(f"{key} must be a list of six numbers, not {values!r:.80}.")
    return tuple(map(float, values))


def joints(declaration: Declaration, key: str, count: int, default: tuple[str, ...] = ()) -> tuple[str, ...]:
    names = declaration.names(key, default or None)
    if len(names) != count:
        raise ConfigError(f"{key} must name {count} for this kind of base, and names {len(names)}.")
    return names
