"""Dual numbers: a scalar with its rates along a few directions. Both may be floats or symbols.

A rate that is known to be zero costs nothing, so a direction pays only for what it reaches.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator
from itertools import zip_longest

from pose_sim.dynamics.math import scalar
from pose_sim.dynamics.math.scalar import Scalar, Scalars, Symbol, is_zero, maximum, where

TIE = 1e-14
"""A minimum or maximum follows its first argument unless the second wins by more than this.

So a value that rounding has put on its bound keeps its rate: whether a limit holds is the solver's to say.
"""


def dual(value: Scalar, rates: Iterable[Scalar] = ()) -> Scalar:
    """A number with no rates stays a number. A symbol does not: it could not be combined with a Dual."""
    rates = tuple(rates)
    if all(map(is_zero, rates)):
        return Dual(value, ()) if isinstance(value, Symbol) else value
    return Dual(value, rates)


def value_of(number: Scalar) -> Scalar:
    return number.value if type(number) is Dual else number


def rates_of(number: Scalar, directions: int = 0) -> Scalars:
    return (number.rates if type(number) is Dual else ()) or (0.0,) * directions


def _pairs(a: Scalar, b: Scalar) -> Iterator[tuple[Scalar, Scalar]]:
    return zip_longest(rates_of(a), rates_of(b), fillvalue=0.0)


def _chosen(condition: Scalar, if_true: Scalar, if_false: Scalar) -> Iterator[Scalar]:
    return (where(condition, a, b) for a, b in _pairs(if_true, if_false))


def _on_values(function: Callable[[Scalar, Scalar], Scalar]) -> Callable[[Dual, Scalar], Scalar]:
    return lambda self, other: dual(function(self.value, value_of(other)))


class Dual(Symbol):
    __slots__ = ("rates", "value")

    def __init__(self, value: Scalar, rates: tuple[Scalar, ...]) -> None:
        self.value, self.rates = value, rates

    def __bool__(self) -> bool:
        raise TypeError("A dual number has no truth value: choose with where().")

    def apply(self, function: str, *arguments: Scalar) -> Scalar:
        values = list(map(value_of, arguments))
        match function, values:
            case "select", [condition, a, b]:
                return dual(where(condition, a, b), _chosen(condition, *arguments[1:]))
            case "min", [a, b]:
                return dual(scalar.minimum(a, b), _chosen(a <= b + TIE, *arguments))
            case "max", [a, b]:
                return dual(maximum(a, b), _chosen(b <= a + TIE, *arguments))
            case "sqrt", [square]:  # The length of a zero vector is only ever multiplied by that vector.
                root = scalar.sqrt(square)
                return self._through(root, where(root > 0, 0.5 / maximum(root, 1e-150), 0.0))
            case "sin_cos", [angle]:
                sine, cosine = scalar.sin_cos(angle)
                return self._through(sine, cosine), self._through(cosine, -sine)
            case "atan2", [y, x]:
                inverse = 1 / maximum(x * x + y * y, 1e-300)
                return dual(
                    scalar.atan2(y, x), ((x * dy - y * dx) * inverse for dy, dx in _pairs(*arguments))
                )
            case "decay", [x]:
                return self._through(left := scalar.decay(x), -left)
            case "together", _:
                scalar.together(*values, *(rate for argument in arguments for rate in rates_of(argument)))
                return arguments
            case "round", [x]:
                return dual(scalar.nearest_integer(x))
            case "not", [condition]:
                return dual(scalar.negate(condition))
        raise TypeError(f"{function} has no derivative here yet.")

    def _through(self, value: Scalar, slope: Scalar) -> Scalar:
        return dual(value, (rate * slope for rate in self.rates))

    def __neg__(self) -> Scalar:
        return self._through(-self.value, -1.0)

    def __abs__(self) -> Scalar:
        return self._through(abs(self.value), where(self.value < 0, -1.0, 1.0))

    def __add__(self, other: Scalar) -> Scalar:
        return dual(self.value + value_of(other), (a + b for a, b in _pairs(self, other)))

    def __sub__(self, other: Scalar) -> Scalar:
        return dual(self.value - value_of(other), (a - b for a, b in _pairs(self, other)))

    def __rsub__(self, other: Scalar) -> Scalar:
        return -self + other

    def __mul__(self, other: Scalar) -> Scalar:
        x, y = self.value, value_of(other)
        return dual(x * y, (dx * y + x * dy for dx, dy in _pairs(self, other)))

    def __truediv__(self, other: Scalar) -> Scalar:
        return _quotient(self, other)

    def __rtruediv__(self, other: Scalar) -> Scalar:
        return _quotient(other, self)

    __radd__, __rmul__ = __add__, __mul__
    __lt__, __le__, __gt__, __ge__ = map(_on_values, (operator.lt, operator.le, operator.gt, operator.ge))
    __eq__, __ne__ = map(_on_values, (operator.eq, operator.ne))
    __and__ = __rand__ = _on_values(operator.and_)
    __or__ = __ror__ = _on_values(operator.or_)
    __hash__ = None  # type: ignore[assignment]


def _quotient(a: Scalar, b: Scalar) -> Scalar:
    quotient, inverse = value_of(a) / value_of(b), 1 / value_of(b)
    return dual(quotient, ((da - quotient * db) * inverse for da, db in _pairs(a, b)))
