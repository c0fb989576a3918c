"""Elementary functions as plain arithmetic: lanes have no library, and every target then rounds alike."""

import functools
import math
from collections.abc import Sequence

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from pose_sim.dynamics.math.scalar import TINY, Scalar, maximum, minimum, nearest_integer, sqrt, where

_TURN_HIGH = 6.28125
"""2 pi to so few bits that its whole multiples are exact."""
_TURN_LOW = 0.001935307179586477
"""The rest of 2 pi."""

# Taylor series in x² of 2 sin(x / 2) / x, cos(x / 2) and atan(x) / x.
_CHORD = tuple((-0.25) ** k / math.factorial(2 * k + 1) for k in range(14))
_HALF_COSINE = tuple((-0.25) ** k / math.factorial(2 * k) for k in range(14))
_ARCTANGENT = tuple((-1) ** k / (2 * k + 1) for k in range(24))
_DECAY = tuple((-1) ** (k + 1) / math.factorial(k + 1) for k in range(18))  # Of (exp(-x) - 1) / x, in x.
_DECAYED, _SQUARINGS = 40.0, 6


def sin_cos(angle: Scalar, epsilon: float) -> tuple[Scalar, Scalar]:
    """From the half angle, for which one polynomial covers the whole turn with no branch."""
    turns = nearest_integer(angle * (1 / math.tau))
    reduced = angle - turns * _TURN_HIGH - turns * _TURN_LOW
    square = reduced * reduced
    chord = reduced * _polynomial(_economised(_CHORD, math.pi**2, epsilon / 2), square)
    half_cosine = _polynomial(_economised(_HALF_COSINE, math.pi**2, epsilon), square)
    return chord * half_cosine, 1 - 0.5 * chord * chord


def atan2(y: Scalar, x: Scalar, epsilon: float) -> Scalar:
    """Halving the angle twice leaves a tangent of at most tan(pi / 8)."""
    size = maximum(abs(x), abs(y))
    scale = 1 / where(size > 0, size, 1.0)  # Or the squares could leave the range of a float.
    x, y = x * scale, y * scale
    run = abs(x) + sqrt(x * x + y * y)
    tangent = y / maximum(run + sqrt(run * run + y * y), TINY)
    angle = (
        4
        * tangent
        * _polynomial(_economised(_ARCTANGENT, math.tan(math.pi / 8) ** 2, epsilon / 4), tangent * tangent)
    )
    return where(x < 0, where(y < 0, -math.pi, math.pi) - angle, angle)


def decay(x: Scalar, epsilon: float) -> Scalar:
    """exp(-x) for x >= 0, to within epsilon of 1, by squaring that of a small part of x."""
    part = minimum(x, _DECAYED) / 2**_SQUARINGS
    less_one = part * _polynomial(_economised(_DECAY, _DECAYED / 2**_SQUARINGS, epsilon), part)
    for _ in range(_SQUARINGS):
        less_one = less_one * (2 + less_one)
    return 1 + less_one


@functools.cache
def _economised(taylor: tuple[float, ...], end: float, tolerance: float) -> list[float]:
    """The shortest polynomial that follows a series on [0, end], and is still exact at zero."""
    rest = Polynomial(taylor[1:]).convert(kind=Chebyshev, domain=[0, end]).trim(tolerance / end)
    return [taylor[0], *np.asarray(rest.convert(kind=Polynomial).coef).tolist()]


def _polynomial(coefficients: Sequence[float], x: Scalar) -> Scalar:
    return functools.reduce(lambda total, coefficient: total * x + coefficient, reversed(coefficients))
