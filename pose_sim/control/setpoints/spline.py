"""Piecewise polynomials in time, up to quintic, over vectors or poses."""

from __future__ import annotations

import bisect
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pose_sim import rotations
from pose_sim.rotations import Array

Indices = NDArray[np.intp]
Part = Indices | slice

DEGREE = 5
TIME_TOLERANCE = 1e-9
"""Times this close, in seconds, are the same: stamps count nanoseconds."""

# Turns [1, u, ..., u⁵] into u, ..., u⁵ and their first and second derivatives, side by side.
_POWERS = np.arange(DEGREE + 1.0)
_DERIVATIVE = np.diag(np.arange(1.0, DEGREE + 1), 1)
_BASIS = np.hstack([np.linalg.matrix_power(_DERIVATIVE, order)[:, 1:] for order in range(3)])


class Setpoint(NamedTuple):
    position: Array
    velocity: Array
    acceleration: Array


class Space:
    """Plain vectors, along the last axis."""

    def difference(self, value: Array, origin: Array) -> Array:
        return value - origin

    def add(self, origin: Array, offset: Array) -> Array:
        return origin + offset


class PoseSpace(Space):
    """Poses. An offset is a translation and a rotation vector, both in world axes."""

    def difference(self, value: Array, origin: Array) -> Array:
        return rotations.difference(value, origin)

    def add(self, origin: Array, offset: Array) -> Array:
        turned = rotations.multiply(rotations.exp(offset[..., 3:]), origin[..., 3:])
        return np.concatenate([origin[..., :3] + offset[..., :3], turned], axis=-1)


VECTORS = Space()
POSES = PoseSpace()


@dataclass(frozen=True)
class Spline:
    """From knots[i] on, the value is origins[i] plus the sum of rates[i, p] (t - knots[i])^(p + 1).

    The last piece lasts for ever. Before the first knot, the spline is as at that knot.
    """

    knots: Array  # (pieces,), in seconds, increasing.
    origins: Array  # (pieces, columns)
    rates: Array  # (pieces, DEGREE, columns); a pose's seven columns have six rates.
    space: Space = VECTORS

    @classmethod
    def constant(cls, time: float, value: Array, space: Space = VECTORS) -> Spline:
        return cls.through([time], value[None], space=space)

    @classmethod
    def coasting(
        cls, time: float, value: Array, rates: Array, age: float, duration: float, space: Space = VECTORS
    ) -> Spline:
        """Goes on from a sample of that age, at its velocity and acceleration, for so long.

        Then a cubic takes it back to the sample in twice that time, where it rests.
        """
        end, span = age + duration, 2 * duration
        far, speed = (end, end * end / 2), (1.0, end)
        weights = np.zeros((3, 1 + DEGREE, 2))
        weights[0, :3] = (age, age * age / 2), (1.0, age), (0.0, 0.5)
        weights[1, :4] = (
            far,
            speed,
            [(-3 * x / span - 2 * v) / span for x, v in zip(far, speed, strict=True)],
            [(2 * x / span + v) / span**2 for x, v in zip(far, speed, strict=True)],
        )
        terms, knots = weights @ rates, np.array([time, time + duration, time + 3 * duration])
        return cls(knots, space.add(value, terms[:, 0]), terms[:, 1:], space)

    @classmethod
    def through(
        cls,
        times: ArrayLike,
        positions: Array,
        velocities: Array | None = None,
        accelerations: Array | None = None,
        space: Space = VECTORS,
    ) -> Spline:
        """The spline through (points, columns) positions, which rests on the last of them.

        A piece is linear, cubic where both of its ends have a velocity, and quintic where both have an
        acceleration too. NaN is a derivative that was not given.
        """
        knots = np.asarray(times, float)
        span = (knots[1:] - knots[:-1])[:, None]
        slope = space.difference(positions[1:], positions[:-1]) / span
        rates = np.zeros((len(knots), DEGREE, slope.shape[1]))
        rates[:-1, 0] = slope
        if velocities is not None:
            v0, v1 = velocities[:-1], velocities[1:]
            _fill(rates, v0, (3 * slope - 2 * v0 - v1) / span, (v0 + v1 - 2 * slope) / span**2)
            if accelerations is not None:
                a0, a1 = accelerations[:-1] * span / 2, accelerations[1:] * span / 2
                cubic = (10 * slope - 6 * v0 - 4 * v1 - 3 * a0 + a1) / span**2
                quartic = (-15 * slope + 8 * v0 + 7 * v1 + 3 * a0 - 2 * a1) / span**3
                quintic = (6 * slope - 3 * v0 - 3 * v1 - a0 + a1) / span**4
                _fill(rates, v0, a0 / span, cubic, quartic, quintic)
        return cls(knots, positions, rates, space)

    def evaluate(self, times: Array) -> Setpoint:
        """One row for each of the times."""
        piece = self.knots[1:].searchsorted(times + TIME_TOLERANCE, "right")
        basis = np.maximum(times - self.knots[piece], 0.0)[:, None] ** _POWERS @ _BASIS
        terms = basis.reshape(-1, 3, DEGREE) @ self.rates[piece]
        return Setpoint(self.space.add(self.origins[piece], terms[:, 0]), terms[:, 1], terms[:, 2])

    def at(self, time: float) -> Setpoint:
        piece = bisect.bisect_right(self.knots, time + TIME_TOLERANCE, 1) - 1
        basis = max(time - self.knots.item(piece), 0.0) ** _POWERS @ _BASIS
        offset, velocity, acceleration = basis.reshape(3, DEGREE) @ self.rates[piece]
        return Setpoint(self.space.add(self.origins[piece], offset), velocity, acceleration)

    def then(self, later: Spline, now: float) -> Spline:
        """This spline until the other starts, and then that one. Pieces that ended by `now` are left out."""
        if later.knots[0] <= now + TIME_TOLERANCE:
            return later
        first = max(int(self.knots.searchsorted(now, "right")) - 1, 0)
        kept = slice(first, int(self.knots.searchsorted(later.knots[0] - TIME_TOLERANCE)))
        return Spline(
            np.concatenate([self.knots[kept], later.knots]),
            np.concatenate([self.origins[kept], later.origins]),
            np.concatenate([self.rates[kept], later.rates]),
            self.space,
        )

    def columns(self, columns: Part) -> Spline:
        return Spline(self.knots, self.origins[:, columns], self.rates[:, :, columns])


def _fill(rates: Array, *terms: Array) -> None:
    """Raises the degree of every piece and column for which all the terms are known."""
    block = np.stack(terms, axis=1)
    np.copyto(rates[:-1, : len(terms)], block, where=~np.isnan(block).any(axis=1, keepdims=True))
