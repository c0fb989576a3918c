"""Sine, cosine and arctangent as plain arithmetic: lanes have no library of their own, and every
target then rounds alike."""

import functools
import math
from collections.abc import Sequence

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from pose_sim.dynamics.math.scalar import TINY, Scalar, maximum, nearest_integer, sqrt, where

_TURN_HIGH = 6.28125
"""2 pi to so few bits that its whole multiples are exact."""
_TURN_LOW = 0.001935307179586477
"""The rest of 2 pi."""

# Taylor series in x² of 2 sin(x / 2) / x, cos(x / 2) and atan(x) / x.
_CHORD = tuple((-0.25) ** k / math.factorial(2 * k + 1) for k in range(14))
_HALF_COSINE = tuple((-0.25) ** k / math.factorial(2 * k) for k in range(14))
_ARCTANGENT = tuple((-1) ** k / (2 * k + 1) for k in range(24))


def sin_cos(angle: Scalar, epsilon: float) -> tuple[Scalar, Scalar]:
    """From the half angle, for which one polynomial covers the whole turn with no branch."""
    turns = nearest_integer(angle * (1 / math.tau))
    reduced = angle - turns * _TURN_HIGH - turns * _TURN_LOW
    square = reduced * reduced
    chord = reduced * _polynomial(_economised(_CHORD, math.pi**2, epsilon / 2), square)
    half_cosine = _polynomial(_economised(_HALF_COSINE, math.pi**2, epsilon), square)
    return chord * half_cosine, 1 - 0.5 * chord * chord


def atan2(y: Scalar, x: Scalar, epsilon: float) -> Scalar:
    """For y >= 0. Halving the angle twice leaves a tangent of at most tan(pi / 8)."""
    run = abs(x) + sqrt(x * x + y * y)
    tangent = y / maximum(run + sqrt(run * run + y * y), TINY)
    angle = (
        4
        * tangent
        * _polynomial(_economised(_ARCTANGENT, math.tan(math.pi / 8) ** 2, epsilon / 4), tangent * tangent)
    )
    return where(x < 0, math.pi - angle, angle)


@functools.cache
def _economised(taylor: tuple[float, ...], end: float, tolerance: float) -> list[float]:
    """The shortest polynomial that follows a series on [0, end], and is still exact at zero."""
    rest = Polynomial(taylor[1:]).convert(kind=Chebyshev, domain=[0, end]).trim(tolerance / end)
    return [taylor[0], *np.asarray(rest.convert(kind=Polynomial).coef).tolist()]


def _polynomial(coefficients: Sequence[float], x: Scalar) -> Scalar:
    return functools.reduce(lambda total, coefficient: total * x + coefficient, reversed(coefficients))
