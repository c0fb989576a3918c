"""A recording: what was asked of each joint, and what it did."""

from __future__ import annotations

import logging
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from pose_sim.errors import PoseSimError, suggestion
from pose_sim.model import Model
from pose_sim.rotations import Array

logger = logging.getLogger(__name__)

Key = tuple[str, str]
"""A joint and a quantity."""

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

    def __len__(self) -> int:
        return len(self.times)

    @cached_property
    def interval(self) -> float:
        """The usual time between samples; 0 for a lone one."""
        spans = np.sort(np.diff(self.times))  # A median, at a fifth of np.median's cost for a short signal.
        return float(spans[len(spans) // 2] + spans[(len(spans) - 1) // 2]) / 2 if len(spans) else 0.0

    def at(self, times: Array | float) -> Array:
        """Interpolated linearly, and level beyond the ends."""
        return np.asarray(np.interp(times, self.times, self.values))

    def between(self, start: float, end: float) -> Signal | None:
        rows = slice(np.searchsorted(self.times, start), np.searchsorted(self.times, end, side="right"))
        return Signal(self.times[rows], self.values[rows]) if rows.stop > rows.start else None

    def then(self, later: Signal) -> Signal:
        """Up to where another begins, and that one from there."""
        rows = self.times < later.times[0]
        return Signal(np.append(self.times[rows], later.times), np.append(self.values[rows], later.values))

    def held_until(self, ends: Sequence[float]) -> Signal:
        """With its value kept up through the gaps that end at those times, until the last moment."""
        rows = self.times.searchsorted(ends)
        times = np.insert(self.times, rows, np.subtract(ends, self.interval))
        return Signal(times, np.insert(self.values, rows, self.values[rows - 1]))

    def gaps(self) -> list[tuple[float, float]]:
        """The times between which far more than a sample or two is missing."""
        wide = np.flatnonzero(np.diff(self.times) > max(5 * self.interval, 0.1))
        return [(float(self.times[row]), float(self.times[row + 1])) for row in wide]


@dataclass(frozen=True, repr=False)
class Log:
    """Signals by joint and quantity, each with times of its own, in seconds from the beginning."""

    source: str
    signals: Mapping[Key, Signal]
    origin: float = 0.0
    """The file's time at the signals' time 0. Kept apart, because float64 rounds Unix times to 0.2 µs."""
    lines: Signal | None = None
    """For a text file, the line at each time."""
    other_columns: tuple[str, ...] | None = None
    """For a table whose names are yet to be held against a robot's, those that were not read."""
    path: Path | None = None
    """Of the file or the folder that it was read from."""
    part: tuple[float | None, float | None] = (None, None)
    """The start and the end that were asked for."""
    checked: bool = False
    """Whether it has been held against a robot."""
    left_out: tuple[str, ...] = ()
    """What that robot cannot have measured, each with its place."""

    @staticmethod
    def from_arrays(time: ArrayLike, columns: Mapping[str, ArrayLike], source: str = "arrays") -> Log:
        """`columns` are named as in a CSV file, such as `elbow/position`. NaN is a missing sample."""
        times, table = _vector(source, "time", time), {}
        for name, values in columns.items():
            joint, _, quantity = str(name).rpartition("/")
            if name == "time":  # So that a whole table can be given.
                continue
            if not joint or quantity not in QUANTITIES:
                hint = suggestion(quantity, QUANTITIES)
                raise LogError(f"{source}: {name!r} is not of the form <joint>/<quantity>. {hint}")
            table[joint, quantity] = _vector(source, name, values)
            if (count := len(table[joint, quantity])) != len(times):
                raise LogError(f"{source}: {name!r} has {count} values for {len(times)} times.")
        return Log.of_table(source, times, table)

    @staticmethod
    def of_table(
        source: str,
        times: Array,
        columns: Mapping[Key, Array],
        lines: Array | None = None,
        other_columns: tuple[str, ...] = (),
    ) -> Log:
        """`lines` are the rows' numbers in a file."""

        def place(row: float) -> str:
            return f"{source}, " + (f"row {row:.0f}" if lines is None else f"line {lines[int(row)]:.0f}")

        if not (usable := np.abs(times) < 1e11).all():
            row = int(np.argmin(usable))
            raise LogError(f"{place(row)}: the time is {times[row]:g}, not one in seconds.")
        if (backwards := np.diff(times) < 0).any():
            row = int(np.argmax(backwards)) + 1
            raise LogError(f"{place(row)}: time runs backwards, from {times[row - 1]} to {times[row]}.")
        origin, rows = float(times[0]), np.arange(len(times), dtype=float)
        times = times - origin
        signals = sampled({key: (times, values, rows) for key, values in columns.items()}, place)
        if empty := ["/".join(key) for key in columns if key not in signals]:
            logger.warning("%s: there are no values in %s.", source, ", ".join(map(repr, empty)))
        return Log(source, signals, origin, None if lines is None else Signal(times, lines), other_columns)

    def __repr__(self) -> str:
        joints, quantities = (", ".join(dict.fromkeys(key[at] for key in self.signals)) for at in (0, 1))
        return f"<Log {self.source}, {self.start:g} to {self.end:g} s: {quantities} of {joints}>"

    def between(self, start: float | None, end: float | None) -> Log:
        """A part, in seconds from the beginning of the recording."""
        if start is None and end is None:
            return self
        first, last = 0.0 if start is None else start, math.inf if end is None else end
        if not 0 <= first < last:
            raise LogError(f"{self.source}: a start of {start} and an end of {end} leave nothing of it.")
        parts = {}
        for key, signal in self.signals.items():
            part = signal.between(first - 1e-6, last + 1e-6)
            # A command stands until the next.
            if (
                key[1] in COMMANDS
                and signal.times[0] < first < self.end
                and (not part or part.times[0] > first + 0.1)
            ):
                row = signal.times.searchsorted(first) - 1
                part = Signal(
                    np.append(first, part.times if part else []),
                    np.append(signal.values[row], part.values if part else []),
                )
            if part:
                parts[key] = part
        if not parts:
            raise LogError(
                f"{self.source}: nothing in it is from {first:g} to {last:g} s. It ends at {self.end:g} s."
            )
        return replace(self, signals=parts, part=(start, end))

    def quantity(self, name: str) -> dict[str, Signal]:
        """That quantity, by joint."""
        return {joint: signal for (joint, quantity), signal in self.signals.items() if quantity == name}

    @property
    def has_commands(self) -> bool:
        return any(quantity in COMMANDS for _, quantity in self.signals)

    @property
    def start(self) -> float:
        return min((float(signal.times[0]) for signal in self.signals.values()), default=0.0)

    @property
    def end(self) -> float:
        return max((float(signal.times[-1]) for signal in self.signals.values()), default=0.0)

    def place(self, time: float) -> str:
        """Where to look in the file, for a message."""
        if self.lines is None:
            return f"{self.source}, {time:.3f} s in"
        return f"{self.source}, line {self.lines.at(time):.0f}"


def logged_joints(model: Model) -> list[str]:
    """Those that a log can speak of."""
    return [joint.name for joint in model.movable_joints if joint.dof_count == 1]


def sampled(
    columns: Mapping[Key, tuple[Array, Array, Array]], place: Callable[[float], str]
) -> dict[Key, Signal]:
    """From times, values and the numbers by which `place` knows them. Few may be lost for sharing a time."""
    signals, worst = {}, (0, 1, 0.0)
    for key, (times, values, numbers) in columns.items():
        if signal := Signal.of(times, values):
            signals[key], known = signal, ~np.isnan(values)
            lost = (np.diff(times[known]) == 0) & (values[known][1:] != values[known][:-1])
            if lost.sum() > worst[0]:
                worst = (int(lost.sum()), int(known.sum()), numbers[known][np.argmax(lost) + 1])
    count, total, number = worst
    remark = f"{count} of {total} samples have the time of another"
    if count > max(10, 0.05 * total):
        raise LogError(f"{place(number)}: {remark}. The times are too coarse: save them with more digits.")
    if count:
        logger.warning("%s: %s. Of those, the last counts.", place(number), remark)
    return signals


def _vector(source: str, name: str, values: ArrayLike) -> Array:
    try:
        vector = np.array(values)
        if vector.dtype.kind not in "mMc" and vector.ndim == 1 and len(vector):
            return vector.astype(float)
    except (TypeError, ValueError):
        pass
    raise LogError(f"{source}: {name!r} must be a row of numbers.")
