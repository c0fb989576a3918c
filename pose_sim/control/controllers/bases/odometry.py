"""Dead reckoning in the plane."""

from __future__ import annotations

import cmath
import math
from collections import deque
from typing import NamedTuple

import numpy as np

from pose_sim.rotations import Array


class Twist(NamedTuple):
    """In the base's own axes: m/s forward, m/s to the left, and rad/s anticlockwise."""

    x: float = 0.0
    y: float = 0.0
    yaw: float = 0.0


def chord(turn: float) -> complex:
    """Along an arc that turns by this angle: the way from its start to its end, over its first tangent."""
    half = turn / 2
    return cmath.rect(math.sin(half) / half if half else 1.0, half)


class Odometry:
    """Points of the plane are complex numbers, so that a product turns them."""

    def __init__(self, window: int = 1, *, along_arcs: bool = True) -> None:
        """The twist is the mean of the last `window`. Without `along_arcs`, a step turns first."""
        self._twists: deque[Twist] = deque(maxlen=window)
        self._along_arcs = along_arcs
        self.position, self.heading = 0j, 0.0

    @property
    def pose(self) -> Array:
        half = self.heading / 2
        return np.array([self.position.real, self.position.imag, 0, 0, 0, math.sin(half), math.cos(half)])

    @property
    def twist(self) -> Twist:
        return Twist(*(sum(column) / len(column) for column in zip(*self._twists, strict=True)))

    def advance(self, twist: Twist, period: float) -> None:
        turn = twist.yaw * period
        bend = chord(turn) if self._along_arcs else cmath.rect(1, turn)
        self.position += cmath.rect(period, self.heading) * bend * complex(twist.x, twist.y)
        self.heading += turn
        self._twists.append(twist)

    def place(self, x: float = 0.0, y: float = 0.0, heading: float = 0.0) -> None:
        self.position, self.heading = complex(x, y), heading
        self._twists.clear()
