"""A trajectory's points, and the spline that ros2_controllers would make of them."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from pose_sim.control.setpoints.spline import DEGREE, Indices, Setpoint, Spline
from pose_sim.rotations import Array


@dataclass(frozen=True)
class Points:
    """Tables of (points, joints), at increasing times. A field that a point leaves empty is a row of NaN."""

    times: Array
    positions: Array
    velocities: Array
    accelerations: Array
    efforts: Array

    @property
    def tables(self) -> tuple[Array, Array, Array, Array]:
        return self.positions, self.velocities, self.accelerations, self.efforts

    def delayed(self, seconds: float) -> Points:
        return replace(self, times=self.times + seconds)

    def widened(self, columns: Indices, rest: Array) -> Points:
        """With these points' joints at `columns`, and all others standing at `rest`."""
        tables = []
        for table, filling in zip(self.tables, (rest, *np.zeros((3, len(rest)))), strict=True):
            wide = np.where(np.isnan(table[:, :1]), np.nan, filling)
            wide[:, columns] = table
            tables.append(wide)
        return Points(self.times, *tables)

    def integrated(self, time: float, start: Setpoint) -> Points:
        """With missing velocities and positions found by the trapezoid rule."""
        positions, velocities = self.positions.copy(), self.velocities.copy()
        for row in np.flatnonzero(np.isnan(positions[:, 0])):
            before = (positions[row - 1], velocities[row - 1], self.accelerations[row - 1]) if row else start
            position, velocity, acceleration = np.nan_to_num(before)
            span = max(self.times[row] - (self.times[row - 1] if row else time), 0.0)
            if np.isnan(velocities[row, 0]):
                velocities[row] = velocity + (acceleration + self.accelerations[row]) * span / 2
            positions[row] = position + (velocity + velocities[row]) * span / 2
        return replace(self, positions=positions, velocities=velocities)

    def turned_towards(self, start: Array, continuous: Array) -> Points:
        """With continuous joints moved by whole turns, so that the first point is nearest to `start`."""
        turns = np.round((start - self.positions[0]) / math.tau) * continuous
        return replace(self, positions=self.positions + math.tau * turns)

    def inserted(self, row: int, time: float, state: Setpoint) -> Points:
        values = (*state, np.full_like(state.position, np.nan))
        tables = (
            np.concatenate([table[:row], value[None], table[row:]])
            for table, value in zip(self.tables, values, strict=True)
        )
        return Points(np.concatenate([self.times[:row], [time], self.times[row:]]), *tables)

    def spline(self) -> Spline:
        return Spline.through(self.times, self.positions, self.velocities, self.accelerations)

    def staircase(self, first: int) -> Spline:
        """From row `first` on, each segment is at its end point throughout."""
        levels = np.concatenate([self.positions[:first], self.positions[first + 1 :], self.positions[-1:]])
        return Spline(self.times, levels, np.zeros((len(levels), DEGREE, levels.shape[1])))


@dataclass(frozen=True)
class Timing:
    """A trajectory's own time, which was `progress` at the simulation's `time`, and runs at `speed`."""

    time: float
    progress: float
    speed: float

    def at(self, time: float) -> float:
        return self.progress + (time - self.time) * self.speed

    def applied(self, spline: Spline) -> Spline:
        """The spline in the simulation's time."""
        if self.speed == 0:
            return Spline.constant(self.time, spline.at(self.progress).position)
        knots = self.time + (spline.knots - self.progress) / self.speed
        return Spline(knots, spline.origins, spline.rates * self.speed ** np.arange(1, DEGREE + 1)[:, None])


def deceleration(now: float, position: Array, velocity: Array, rates: Array) -> Spline:
    """Each joint comes to rest at its own rate. Cubic segments between the stops are those parabolas."""
    stops = np.abs(velocity) / rates
    elapsed = np.unique(np.append(stops, 0.0).round(6))
    moving = np.minimum(elapsed[:, None], stops)
    velocities = velocity - np.sign(velocity) * rates * moving
    return Spline.through(now + elapsed, position + (velocity + velocities) / 2 * moving, velocities)
