"""One joint's setpoint, rebuilt from the trajectories that were sent to its controller."""

import bisect
import math

import numpy as np

from pose_sim.control.setpoints.spline import Spline
from pose_sim.dynamics.reference.fields import GAP, LONGEST_TIMEOUT
from pose_sim.recordings.log import LONGEST, LogError, Signal
from pose_sim.rotations import Array

_INTERVAL = 0.005  # Seconds between the samples of a spline.
_INSTANT = 1e-6


class Waypoints:
    """Rows of time, position, velocity and acceleration; NaN is a derivative that was not given."""

    def __init__(self) -> None:
        self._rows: list[list[float]] = []

    def __bool__(self) -> bool:
        return bool(self._rows)

    def add(self, start: float, received: float, points: Array, measured: Signal | None) -> None:
        """A trajectory whose times count from `start`, in place of what was queued.

        A controller sets out for the first point as soon as it has received it, however late that is due.
        """
        sets_out = received if received < start - 2 * _INTERVAL else start
        first = start + points[0, 0]
        replaced = []
        while self._rows and self._rows[-1][0] >= first:
            replaced.append(self._rows.pop())
        # A first message whose point is due at once may be from the middle of a stream.
        if first > sets_out + (0.0 if self._rows else GAP):
            self._depart(sets_out, replaced[-1:], measured)
        elif self._rows and start > self._rows[-1][0] + GAP:  # A first point at time zero is a step.
            self._depart(start - 100 * _INSTANT, replaced[-1:], measured)
        self._rows += np.add(points, [start, 0, 0, 0]).tolist()

    def last_times(self) -> list[float]:
        return [row[0] for row in self._rows[-2:]]

    def forget(self, before: float) -> None:
        del self._rows[: max(self._row_at(before) - 1, 0)]

    def signal(self, since: float = -math.inf, until: float = math.inf) -> Signal:
        """At least that span of it. Points that come as often as a stream's stay as they were sent."""
        rows = self._rows[: self._row_at(until) + 1]
        knots, positions = np.array(rows)[:, :2].T
        first, last = np.clip([since, until], knots[0], knots[-1])
        if last - first > LONGEST:
            raise LogError(f"The trajectories span more than the limit of {LONGEST:g} s.")
        spans = np.diff(knots)
        if spans.max(initial=0) <= 4 * _INTERVAL:
            return Signal(knots, positions)
        sent = np.append(True, spans > 10 * _INSTANT)
        dense = sent.sum() > 10 and np.median(spans) <= 4 * _INTERVAL
        step = max(float(np.median(spans)), _INTERVAL / 5) if dense else _INTERVAL
        times = np.arange(math.ceil(first / step - 1e-6), math.ceil(last / step) + 1) * step
        if dense:  # Only what lies between the streams is filled in.
            piece = np.clip(knots.searchsorted(times), 1, len(spans))
            clear = np.minimum(times - knots[piece - 1], knots[piece] - times) > step / 2
            times = np.union1d(knots[sent], times[clear & (spans[piece - 1] > 4 * _INTERVAL)])
        return Signal(times, _spline(rows).evaluate(np.clip(times, knots[0], knots[-1])).position[:, 0])

    def _row_at(self, time: float) -> int:
        return bisect.bisect_left(self._rows, time, key=lambda row: row[0])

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
