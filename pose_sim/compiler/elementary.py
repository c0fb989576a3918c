"""Sine, cosine and arctangent as plain arithmetic: lanes have no library of their own, and every
target then rounds alike."""

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from pose_sim.dynamics.scalar import TINY, Scalar, maximum, nearest_integer, sqrt, where

_TURN_HIGH = 6.28125
"""2 pi to so few bits that its whole multiples are exact."""
_TURN_LOW = 0.001935307179586477
"""The rest of 2 pi."""


def sin_cos(angle: Scalar, epsilon: float) -> tuple[Scalar, Scalar]:
    """From the half angle, for which one polynomial covers the whole turn with no branch."""
    turns = nearest_integer(angle * (1 / math.tau))
    reduced = angle - turns * _TURN_HIGH - turns * _TURN_LOW
    square = reduced * reduced
    terms = _terms(lambda k: (math.pi / 2) ** (2 * k) / math.factorial(2 * k), epsilon)
    half_sine = reduced * _polynomial(
        [(-0.25) ** k / math.factorial(2 * k + 1) for k in range(terms)], square
    )
    half_cosine = _polynomial([(-0.25) ** k / math.factorial(2 * k) for k in range(terms)], square)
    return half_sine * half_cosine, 1 - 0.5 * half_sine * half_sine  # half_sine is twice the sine.


def atan2(y: Scalar, x: Scalar, epsilon: float) -> Scalar:
    """For y >= 0. Halving the angle twice leaves a tangent of at most tan(pi / 8)."""
    run = abs(x) + sqrt(x * x + y * y)
    tangent = y / maximum(run + sqrt(run * run + y * y), TINY)
    angle = 4 * tangent * _polynomial(_arctangent_series(epsilon), tangent * tangent)
    return where(x < 0, math.pi - angle, angle)


@functools.cache
def _arctangent_series(epsilon: float) -> list[float]:
    """atan(t) / t as a polynomial in t², economised from its Taylor series."""
    taylor = Polynomial([(-1) ** k / (2 * k + 1) for k in range(24)])
    series = taylor.convert(kind=Chebyshev, domain=[0, math.tan(math.pi / 8) ** 2]).trim(epsilon / 8)
    return [float(c) for c in np.asarray(series.convert(kind=Polynomial).coef)]


def _terms(size: Callable[[int], float], epsilon: float) -> int:
    return next(k for k in range(1, 30) if size(k) < epsilon)


def _polynomial(coefficients: Sequence[float], x: Scalar) -> Scalar:
    return functools.reduce(lambda total, coefficient: total * x + coefficient, reversed(coefficients))
