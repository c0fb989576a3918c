"""How timed samples become a setpoint: interpolation towards those ahead, and streams."""

from __future__ import annotations

import bisect
import math
from dataclasses import dataclass, replace

import numpy as np

from pose_sim.control.setpoints.holds import ORDERS, newest_derivatives
from pose_sim.control.setpoints.spline import TIME_TOLERANCE, Indices, Part, Spline
from pose_sim.dynamics.reference.fields import GAP, LONGEST_TIMEOUT
from pose_sim.rotations import Array

LARGEST_VALUE = 1e9
"""No robot is asked for more, and with less no arithmetic on a setpoint overflows."""

_REMEMBERED = 4  # Past samples: the three of a parabola, and one to spare for those that arrive bunched.


@dataclass(frozen=True)
class Samples:
    """Rows of values at increasing times. NaN is a derivative that was not given."""

    times: Array
    positions: Array
    velocities: Array | None = None
    accelerations: Array | None = None

    def delayed(self, seconds: float) -> Samples:
        return Samples(self.times + seconds, self.positions, self.velocities, self.accelerations)

    def columns(self, columns: Part) -> Samples:
        rates = (None if rate is None else rate[:, columns] for rate in (self.velocities, self.accelerations))
        return Samples(self.times, self.positions[:, columns], *rates)


@dataclass(frozen=True)
class Hold:
    """The rules by which samples are joined."""

    mode: str
    time_step: float
    stream_timeout: float | None = None  # None: from the interval between samples.

    @property
    def gap(self) -> float:
        """Samples further apart are not one stream."""
        return TIME_TOLERANCE + (GAP if self.stream_timeout is None else self.stream_timeout)

    def timeout(self, interval: Array | float) -> Array:
        """For how long a stream goes on after its newest sample."""
        if self.stream_timeout is not None:
            return np.full_like(interval, self.stream_timeout)
        return np.minimum(1.5 * interval, LONGEST_TIMEOUT)


@dataclass(frozen=True)
class Track:
    """A setpoint over time, and the samples that it came from: the last few, and all that lie ahead."""

    spline: Spline
    times: Array
    values: Array
    interval: float = math.inf
    """Between samples, if the last message continued a stream that is extrapolated."""

    @classmethod
    def along(cls, spline: Spline) -> Track:
        return cls(spline, spline.knots[:0], spline.origins[:0])

    def queued(self, before: float) -> int:
        return bisect.bisect_left(self.times, before - TIME_TOLERANCE)

    def columns(self, columns: Indices) -> Track:
        return Track(self.spline.columns(columns), self.times, self.values[:, columns])

    def sampled(self, samples: Samples, now: float, hold: Hold) -> Track:
        """The track with these samples in place of whatever was queued from their first time on."""
        first = samples.times.item(0)
        end = self.queued(first)
        kept = slice(max(min(bisect.bisect_left(self.times, now), end) - _REMEMBERED, 0), end)
        times = np.concatenate([self.times[kept], samples.times])
        values = np.concatenate([self.values[kept], samples.positions])
        track = Track(self.spline, times, values)

        due = first < now + hold.time_step - TIME_TOLERANCE  # That is, before the coming step ends.
        if due and len(samples.times) == 1:
            return track._streamed(samples, now, hold)
        start = None if due else max(now, self.times[end - 1] if end else now)
        return Track(self.spline.then(track._interpolated(samples, start, hold), now), times, values)

    def _streamed(self, sample: Samples, now: float, hold: Hold) -> Track:
        """Extrapolates from the newest sample until the stream times out, and then returns to it."""
        space, value = self.spline.space, self.values[-1]
        stream = self._stream(hold.gap)
        if len(stream) == 1 or hold.mode == "zero_order":
            return Track(Spline.constant(now, value, space), self.times, self.values)

        used = stream[-ORDERS.get(hold.mode, 0) - 1 :]
        times = self.times[-_REMEMBERED:].tolist()
        rates = newest_derivatives([times[i] for i in used], space.difference(self.values[used], value))
        if hold.mode == "override":
            velocity, acceleration = (
                rates[0] if given is None else np.nan_to_num(given[0])
                for given in (sample.velocities, sample.accelerations)
            )
            rates = velocity, acceleration

        # A sample that is older than any stream lasts comes from a clock that is behind ours.
        age = now - times[-1] if now - times[-1] <= hold.gap else 0.0
        interval = (times[-1] - times[stream[0]]) / (len(stream) - 1)
        spline = Spline.coasting(now, value, np.array(rates), age, float(hold.timeout(interval)), space)
        return Track(spline, self.times, self.values, interval)

    def _stream(self, gap: float) -> list[int]:
        """The newest samples since a gap, less those that arrived too bunched to give a slope."""
        times = self.times[-_REMEMBERED:].tolist()
        intervals: list[float] = []
        while len(intervals) + 1 < len(times):
            interval = times[-len(intervals) - 1] - times[-len(intervals) - 2]
            if interval > gap:
                break
            intervals.append(interval)
        stream = [-1]
        for index in range(-2, -len(intervals) - 2, -1):
            if times[stream[0]] - times[index] >= max(intervals) / 4:
                stream.insert(0, index)
        return stream

    def _interpolated(self, samples: Samples, start: float | None, hold: Hold) -> Spline:
        """The way through the samples, from the setpoint at `start` if that is given."""
        times, rows = samples.times, [samples.positions, samples.velocities, samples.accelerations]
        if start is not None:
            times = np.concatenate([[start], times])
            present = self.spline.at(start)
            rows = [
                None if row is None else np.vstack([at, row]) for at, row in zip(present, rows, strict=True)
            ]
        positions, velocities, accelerations = rows
        assert positions is not None
        if hold.mode == "override":
            return Spline.through(times, positions, velocities, accelerations, self.spline.space)

        lines = Spline.through(times, positions, space=self.spline.space)
        if hold.mode == "first_order":
            return lines
        rates = np.zeros_like(lines.rates)
        if hold.mode == "second_order" and len(times) > 1:
            rates[:-1, 1] = self._curvatures(len(samples.times), hold.gap)[1 - len(times) :]
            rates[:-1, 0] = lines.rates[:-1, 0] - rates[:-1, 1] * np.diff(times)[:, None]
        return replace(lines, rates=rates)

    def _curvatures(self, count: int, gap: float) -> Array:
        """At each of the last samples, the curvature of the parabola through it and the two before."""
        earlier = 0
        while earlier < 2 and count + earlier < len(self.times):
            if self.times[-count - earlier] - self.times[-count - earlier - 1] > gap:
                break
            earlier += 1
        times, values = self.times[-count - earlier :], self.values[-count - earlier :]
        slopes = self.spline.space.difference(values[1:], values[:-1]) / np.diff(times)[:, None]
        curvatures = np.zeros((len(times), slopes.shape[1]))
        if len(times) > 2:
            curvatures[2:] = np.diff(slopes, axis=0) / (times[2:] - times[:-2])[:, None]
            curvatures[1] = curvatures[2]
        return curvatures[-count:]
