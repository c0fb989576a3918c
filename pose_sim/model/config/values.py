"""The kinds of value that a configuration key can take. Each parses its own, and says what it accepts."""

from __future__ import annotations

import math
import numbers
import os
import re
import reprlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from pose_sim import rotations
from pose_sim.errors import nearest
from pose_sim.model.text import DECIMAL, comma_hint
from pose_sim.rotations import Array, unit

Number = float | Array
"""One value for all worlds, or an array of shape (worlds,)."""

Worlds = int | None
"""How many entries a per-world array has; None while that is not known."""


class RefusedError(Exception):
    """Why a value will not do. Whoever knows its key turns this into a ConfigError."""


class Kind(Protocol):
    @property
    def accepts(self) -> str: ...

    def parse(self, value: object, worlds: Worlds) -> object: ...


def refusal(accepts: str, value: object, hint: str = "") -> RefusedError:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, str) and re.fullmatch(DECIMAL, value):
        hint = hint or " Write a number without quotes."
    try:
        shown = "null" if value is None else reprlib.repr(value)
    except ValueError:  # An integer too long to print.
        shown = "so large a number"
    return RefusedError(f"must be {accepts}, not {shown}.{hint or comma_hint(value)}")


@dataclass(frozen=True)
class Real:
    """A number, or an array with one for each world."""

    sign: Literal["", ">= 0", "> 0", "!= 0"] = ""
    most: float = math.inf
    none: float | None = None
    """What null stands for, where it is allowed."""
    per_world: bool = True
    least: float = -math.inf

    @property
    def accepts(self) -> str:
        if self.least > -math.inf:
            return f"a number from {self.least:g} to {self.most:g}"
        most = f" and <= {self.most:g}" if self.most < math.inf else ""
        return (
            f"a number {self.sign}".strip() + most + (", or null for none" if self.none is not None else "")
        )

    def holds(self, number: Number) -> bool:
        """Whether it is within `least` and `most`, in every world."""
        within = (number >= self.least) & (number <= self.most)
        return within if isinstance(within, bool) else bool(within.all())

    def parse(self, value: object, worlds: Worlds) -> Number:
        if value is None and self.none is not None:
            return self.none
        array = _array(value, self.accepts)
        signed = {"": True, ">= 0": array >= 0, "> 0": array > 0, "!= 0": array != 0}[self.sign]
        if not (self.holds(array) and (signed & (np.isfinite(array) | (array == self.none))).all()):
            raise refusal(self.accepts, value)
        if array.ndim and not self.per_world:
            raise refusal("one number for all worlds", value)
        return _per_world(array, worlds)


@dataclass(frozen=True)
class Optional:
    """Another kind, or None for null or a word that stands for it."""

    kind: Kind
    word: str = "null"

    @property
    def accepts(self) -> str:
        return f"{self.kind.accepts}, or {self.word}"

    def parse(self, value: object, worlds: Worlds) -> object:
        if value is None or (isinstance(value, str) and value == self.word):
            return None
        return self.kind.parse(value, worlds)


@dataclass(frozen=True)
class Reals:
    """A vector, or an array with one row for each world."""

    size: int
    per_world: bool = True

    @property
    def accepts(self) -> str:
        return f"{self.size} numbers"

    def parse(self, value: object, worlds: Worlds) -> tuple[Number, ...]:
        if isinstance(value, list | tuple) and len(value) == self.size and self.per_world:
            entries = [_array(entry, self.accepts) for entry in value]
            if {entry.ndim for entry in entries} == {0, 1}:  # Only some components differ between worlds.
                return tuple(Real().parse(entry, worlds) for entry in entries)
        array = _array(value, self.accepts)
        if (
            array.shape[-1:] != (self.size,)
            or array.ndim > 1 + self.per_world
            or not np.isfinite(array).all()
        ):
            raise refusal(self.accepts, value)
        return tuple(_per_world(column, worlds) for column in array.T)


@dataclass(frozen=True)
class Coordinates:
    """A joint's position, say. How many numbers that takes is checked once the joint is known."""

    accepts: str = "a number for each DoF"

    def parse(self, value: object, worlds: Worlds) -> Array:
        array = _array(value, self.accepts)
        if not np.isfinite(array).all():
            raise refusal(self.accepts, value)
        return array


@dataclass(frozen=True)
class Matrix:
    accepts: str = "rows of numbers up to 1e6, equally long and none all zero"

    def parse(self, value: object, worlds: Worlds) -> tuple[tuple[float, ...], ...]:
        array = _array(value, self.accepts)
        if array.ndim != 2 or not (array.size and (np.abs(array) <= 1e6).all() and array.any(axis=1).all()):
            raise refusal(self.accepts, value)
        return tuple(map(tuple, array.tolist()))


@dataclass(frozen=True)
class Geometry:
    """A direction, rotation or pose, the same in all worlds. Rotations come out as unit quaternions."""

    form: Literal["axis", "rotation", "pose"]

    @property
    def accepts(self) -> str:
        return {
            "axis": "[x, y, z], not zero",
            "rotation": "[x, y, z, angle in degrees], with an axis that is not zero",
            "pose": "[x, y, z, qx, qy, qz, qw], with a quaternion that is not zero",
        }[self.form]

    def parse(self, value: object, worlds: Worlds) -> tuple[float, ...]:
        array = _array(value, self.accepts)
        if array.shape == ({"axis": 3, "rotation": 4, "pose": 7}[self.form],) and np.isfinite(array).all():
            values = array.tolist()
            if self.form == "axis" and (axis := unit(values)):
                return axis
            if self.form == "pose" and (rotation := unit(values[3:])):
                return (*values[:3], *rotation)
            if self.form == "rotation" and (axis := unit(values[:3] if values[3] else (1, 0, 0))):
                angle = math.radians(math.remainder(values[3], 360))
                return tuple(rotations.exp(np.multiply(axis, angle)).tolist())
        raise refusal(self.accepts, value)


@dataclass(frozen=True)
class Choice:
    options: tuple[str, ...]

    @property
    def accepts(self) -> str:
        return f"{', '.join(self.options[:-1])} or {self.options[-1]}"

    def parse(self, value: object, worlds: Worlds) -> str:
        if not isinstance(value, str):
            raise refusal(self.accepts, value)
        if value not in self.options:
            near = nearest(value, self.options)
            raise refusal(self.accepts, value, f" Did you mean {near!r}?" if near else "")
        return str(value)


@dataclass(frozen=True)
class Flag:
    accepts: str = "true or false"

    def parse(self, value: object, worlds: Worlds) -> bool:
        if not isinstance(value, bool | np.bool_):
            raise refusal(self.accepts, value)
        return bool(value)


@dataclass(frozen=True)
class Integer:
    least: int
    most: int

    @property
    def accepts(self) -> str:
        return str(self.least) if self.least == self.most else f"an integer from {self.least} to {self.most}"

    def parse(self, value: object, worlds: Worlds) -> int:
        array = _array(value, self.accepts)
        if array.ndim or not self.least <= array <= self.most or array % 1:
            raise refusal(self.accepts, value)
        return int(array)


@dataclass(frozen=True)
class Name:
    accepts: str = "a name"

    def parse(self, value: object, worlds: Worlds) -> str:
        if isinstance(value, os.PathLike) or (type(value) is int and abs(value) < 10**20):
            value = str(value)
        if not isinstance(value, str) or not value.strip():
            raise refusal(self.accepts, value)
        return str(value)


@dataclass(frozen=True)
class Names:
    accepts: str = "a list of different names"

    def parse(self, value: object, worlds: Worlds) -> tuple[str, ...]:
        if not isinstance(value, list | tuple):
            raise refusal(self.accepts, value)
        names = tuple(Name().parse(entry, worlds) for entry in value)
        if not names or len(set(names)) < len(names):
            raise refusal(self.accepts, value)
        return names


@dataclass(frozen=True)
class Arguments:
    accepts: str = "a mapping of names to values"

    def parse(self, value: object, worlds: Worlds) -> dict[str, str]:
        if value is None:
            return {}
        plain = (str, numbers.Real, os.PathLike)
        if not isinstance(value, Mapping) or not all(isinstance(entry, plain) for entry in value.values()):
            raise refusal(self.accepts, value)
        return {
            str(name): str(entry).lower() if type(entry) is bool else str(entry)
            for name, entry in value.items()
        }


def _array(value: object, accepts: str) -> Array:
    """A copy of the numbers in a value."""
    if not _is_numeric(value, depth=2):
        raise refusal(accepts, value)
    try:
        array = np.array(value, float)
    except (ValueError, TypeError, OverflowError):
        raise refusal(accepts, value) from None
    array.flags.writeable = False
    return array


def _is_numeric(value: object, depth: int) -> bool:
    if isinstance(value, np.ndarray | np.generic) and not isinstance(value, str):
        return value.dtype.kind in "iuf"
    if isinstance(value, list | tuple | range):
        return depth > 0 and all(_is_numeric(entry, depth - 1) for entry in value)
    if isinstance(value, str):  # PyYAML leaves 1e4 a string, in a mapping that a program has loaded itself.
        return "e" in value.lower() and re.fullmatch(DECIMAL, value) is not None
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def _per_world(array: Array, worlds: Worlds) -> Number:
    if array.ndim == 0:
        return float(array)
    if array.ndim > 1 or not len(array) or worlds not in (None, len(array)):
        count = f" ({worlds})" if worlds else ""
        raise RefusedError(
            f"must have one value, or one for each world{count}, but has the shape {array.shape}."
        )
    return float(array[0]) if worlds == 1 else array
