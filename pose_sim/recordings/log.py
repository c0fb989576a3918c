"""A recording: what was asked of each joint, and what it did."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from pose_sim.errors import PoseSimError
from pose_sim.rotations import Array

COMMANDS = ("command", "velocity_command", "effort_command")
MEASUREMENTS = ("position", "velocity", "effort")
QUANTITIES = COMMANDS + MEASUREMENTS

LONGEST = 6 * 3600.0
"""The most seconds that a log may span."""


class LogError(PoseSimError):
    """A recording that cannot be read, or that does not hold what is needed."""


@dataclass(frozen=True)
class Signal:
    """One or more finite samples, at rising times."""

    times: Array
    values: Array

    @staticmethod
    def of(times: Array, values: Array) -> Signal | None:
        """Those samples, less the NaNs, with the last of any that share a time. None if none are left."""
        known = ~np.isnan(values)
        if not known.any():
            return None
        times, values = times[known], values[known]
        last = np.append(np.diff(times) > 0, True)
        return Signal(times[last], values[last])

    @cached_property
    def interval(self) -> float:
        """The usual time between samples; 0 for a lone one."""
        return float(np.median(np.diff(self.times))) if len(self.times) > 1 else 0.0

    def at(self, times: Array | float) -> Array:
        """Interpolated linearly, and level beyond the ends."""
        return np.asarray(np.interp(times, self.times, self.values))

    def between(self, start: float, end: float) -> Signal | None:
        rows = slice(np.searchsorted(self.times, start), np.searchsorted(self.times, end, side="right"))
        return Signal(self.times[rows], self.values[rows]) if rows.stop > rows.start else None

    def held_until(self, ends: Sequence[float]) -> Signal:
        """With its value kept up through the gaps that end at those times, until the last moment."""
        rows = self.times.searchsorted(ends)
        times = np.insert(self.times, rows, np.subtract(ends, self.interval))
        return Signal(times, np.insert(self.values, rows, self.values[rows - 1]))

    def gaps(self) -> list[tuple[float, float]]:
        """The times between which far more than a sample or two is missing."""
        wide = np.flatnonzero(np.diff(self.times) > max(5 * self.interval, 0.1))
        return [(float(self.times[row]), float(self.times[row + 1])) for row in wide]


@dataclass(frozen=True)
class Log:
    """Signals by joint and quantity, each with times of its own."""

    source: str
    signals: Mapping[tuple[str, str], Signal]
    origin: float = 0.0
    """The file's time at the signals' time 0. Kept apart, because float64 rounds Unix times to 0.2 µs."""
    lines: Signal | None = None
    """For a text file, the line at each time."""
    other_columns: tuple[str, ...] = ()
    """Those of a table that name no quantity."""
    checked: bool = False
    """Whether it has been held against a robot."""

    @staticmethod
    def from_arrays(time: ArrayLike, columns: Mapping[str, ArrayLike], source: str = "arrays") -> Log:
        """`columns` are named as in a CSV file, such as `elbow/position`. NaN is a missing sample."""
        times = np.array(time, float)
        found = {
            name.rpartition("/")[::2]: Signal.of(times - times[0], np.array(values, float))
            for name, values in columns.items()
        }
        return Log(source, {key: signal for key, signal in found.items() if signal}, float(times[0]))

    def between(self, start: float | None, end: float | None) -> Log:
        """A part, in seconds from the beginning of the recording."""
        if start is None and end is None:
            return self
        span = (start or 0.0, self.end if end is None else end)
        parts = {key: part for key, signal in self.signals.items() if (part := signal.between(*span))}
        if not parts:
            raise LogError(
                f"{self.source}: nothing is from {span[0]:g} to {span[1]:g} s. It ends at {self.end:g} s."
            )
        return replace(self, signals=parts)

    def quantity(self, name: str) -> dict[str, Signal]:
        """That quantity, by joint."""
        return {joint: signal for (joint, quantity), signal in self.signals.items() if quantity == name}

    @property
    def has_commands(self) -> bool:
        return any(quantity in COMMANDS for _, quantity in self.signals)

    @property
    def end(self) -> float:
        return max(float(signal.times[-1]) for signal in self.signals.values())

    def place(self, time: float) -> str:
        """Where to look in the file, for a message."""
        if self.lines is None:
            return f"{self.source}, {time:.3f} s in"
        return f"{self.source}, line {self.lines.at(time):.0f}"
