"""What the physics may do with a scalar, beyond arithmetic, comparisons, `&` and `|`.

A scalar is a float, a NumPy array with one entry per world, or a symbol that records what is done
to it. The physics therefore never branches on a scalar's value: it chooses with `where`.
"""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

Scalar: TypeAlias = Any
Scalars: TypeAlias = Sequence[Scalar]

TINY = 1e-15
"""Added to a length before dividing by it. Its square is still a normal float32."""


class Symbol(ABC):
    """A scalar whose value is not known yet."""

    __slots__ = ()
    __array_ufunc__ = None  # NumPy's scalars then leave mixed arithmetic to the symbol.

    @abstractmethod
    def apply(self, function: str, *arguments: Scalar) -> Scalar:
        """Record a call of one of this module's functions."""


def _generic(name: str, on_numbers: Callable[..., Scalar]) -> Callable[..., Scalar]:
    def function(*arguments: Scalar) -> Scalar:
        for argument in arguments:
            if not is_constant(argument) and isinstance(argument, Symbol):
                return argument.apply(name, *arguments)
        return on_numbers(*arguments)

    return function


def is_constant(value: Scalar) -> bool:
    return isinstance(value, float | int)


def is_zero(value: Scalar) -> bool:
    """Whether the value is known to be zero, so that work on it can be left out."""
    return is_constant(value) and bool(value == 0)


sqrt = _generic("sqrt", np.sqrt)
nearest_integer = _generic("round", np.rint)
minimum = _generic("min", np.minimum)
maximum = _generic("max", np.maximum)
negate = _generic("not", np.logical_not)
sin_cos = _generic("sin_cos", lambda angle: (np.sin(angle), np.cos(angle)))
atan2 = _generic("atan2", np.arctan2)
decay = _generic("decay", lambda x: np.exp(-x))
"""exp(-x), for x >= 0."""
together = _generic("together", lambda *values: values)
"""The same values, worked out as one piece. Like pieces that follow each other are compiled as a loop."""
_select = _generic("select", np.where)


def where(condition: Scalar, if_true: Scalar, if_false: Scalar) -> Scalar:
    if isinstance(condition, bool | np.bool_):
        return if_true if condition else if_false
    return _select(condition, if_true, if_false)


def where_each(condition: Scalar, if_true: Scalars, if_false: Scalars) -> list[Scalar]:
    return [where(condition, a, b) for a, b in zip(if_true, if_false, strict=True)]


def clamp(value: Scalar, lower: Scalar, upper: Scalar) -> Scalar:
    return minimum(maximum(value, lower), upper)


def dot(a: Iterable[Scalar], b: Iterable[Scalar]) -> Scalar:
    total: Scalar = 0.0
    for x, y in zip(a, b, strict=True):
        if not (is_zero(x) or is_zero(y)):
            total = total + x * y
    return total


def moved(start: Scalars, direction: Scalars, fraction: Scalar = 1.0) -> list[Scalar]:
    return [a + fraction * b for a, b in zip(start, direction, strict=True)]


def sign(value: Scalar) -> Scalar:
    """1 or -1, never 0."""
    return where(value > 0, 1.0, -1.0)


def largest(values: Iterable[Scalar]) -> Scalar:
    """The largest magnitude."""
    return functools.reduce(maximum, map(abs, values), 0.0)
