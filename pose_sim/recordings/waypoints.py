"""One joint's setpoint, rebuilt from the trajectories that were sent to its controller."""

import math

import numpy as np

from pose_sim.control.setpoints.spline import Spline
from pose_sim.dynamics.reference.fields import LONGEST_TIMEOUT
from pose_sim.recordings.log import LONGEST, LogError, Signal
from pose_sim.rotations import Array

_INTERVAL = 0.005  # Seconds between the samples of a spline.
_INSTANT = 1e-6


class Waypoints:
    """Rows of time, position, velocity and acceleration; NaN is a derivative that was not given."""

    def __init__(self) -> None:
        self._rows: list[list[float]] = []

    def add(self, start: float, points: Array, measured: Signal | None) -> None:
        """A trajectory that began at `start`, in place of what was queued. Its times count from there."""
        first = start + points[0, 0]
        replaced = []
        while self._rows and self._rows[-1][0] >= first:
            replaced.append(self._rows.pop())
        if first > start:
            self._depart(start, replaced[-1:], measured)
        self._rows += np.add(points, [start, 0, 0, 0]).tolist()

    def signal(self) -> Signal:
        times, positions = np.array(self._rows)[:, :2].T
        if times[-1] - times[0] > LONGEST:
            raise LogError(f"The trajectories span more than the limit of {LONGEST:g} s.")
        if np.diff(times).max(initial=0) > 4 * _INTERVAL:
            times = np.linspace(times[0], times[-1], math.ceil((times[-1] - times[0]) / _INTERVAL) + 1)
            positions = _spline(self._rows).evaluate(times).position[:, 0]
        return Signal(times, positions)

    def _depart(self, start: float, abandoned: list[list[float]], measured: Signal | None) -> None:
        """Adds the setpoint at `start`, from which the first point is approached."""
        if not self._rows:
            if measured:
                self._rows.append([start, float(measured.at(start)), 0.0, 0.0])
        # Between the messages of a stream the joint does not come to rest.
        elif start > self._rows[-1][0] + (0.0 if abandoned else LONGEST_TIMEOUT / 2):
            if not abandoned:
                self._rows.append([self._rows[-1][0] + _INSTANT, self._rows[-1][1], 0.0, 0.0])
            spline = _spline(self._rows[-1:] + abandoned)
            ending, present = ([time, *np.concatenate(spline.at(time))] for time in (start - _INSTANT, start))
            if abandoned and ending[0] > self._rows[-1][0]:
                # The piece that is cut off keeps its degree.
                self._rows.append(np.where(np.isnan(abandoned[0]), np.nan, ending).tolist())
            self._rows.append(present)


def _spline(rows: list[list[float]]) -> Spline:
    table = np.array(rows)
    return Spline.through(table[:, 0], table[:, 1:2], table[:, 2:3], table[:, 3:4])
