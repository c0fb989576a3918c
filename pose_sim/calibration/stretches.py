"""The parts of a log that can be simulated without a break, and what was measured in each."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from pose_sim.model import Model
from pose_sim.recordings.log import COMMANDS, Log, LogError, Signal
from pose_sim.rotations import Array

Span = tuple[float, float]

SETTLING = 0.2
"""Seconds in which the error of a stretch's starting state dies away. It is the replay's, not the robot's."""

_EARLY = 0.002  # Seconds by which a stretch may begin before its first command.


@dataclass(frozen=True)
class Stretch:
    """Measurements of shape (times, DoFs), with NaN where there are none."""

    log: Log
    times: Array
    positions: Array
    efforts: Array

    @staticmethod
    def of(log: Log, model: Model, times: Array) -> Stretch:
        tables = np.full((2, len(times), model.num_dofs), np.nan)
        for table, quantity in zip(tables, ("position", "effort"), strict=True):
            for joint, signal in log.quantity(quantity).items():
                rows = np.minimum(signal.times.searchsorted(times), len(signal.times) - 1)
                table[:, model.dofs[joint].start] = np.where(
                    signal.times[rows] == times, signal.values[rows], np.nan
                )
        for follower in model.movable_joints:
            if follower.mimic:  # Its leader carries its effort.
                tables[1, :, model.dofs[follower.name]] = np.nan
        return Stretch(log, times, *tables)

    @property
    def span(self) -> Span:
        return float(self.times[0]), float(self.times[-1])


def require_measurements(log: Log) -> None:
    if not log.quantity("position"):
        raise LogError(f"{log.source}: it has no measured positions.")
    if not log.has_commands and not log.quantity("effort"):
        raise LogError(f"{log.source}: it has neither commands nor efforts, so there is nothing to simulate.")


def sample_times(log: Log, model: Model, offset: float = 0.0) -> list[Array]:
    """For each stretch, the times of its measurements, when these trail the commands by `offset`."""
    require_measurements(log)
    positions = log.quantity("position")
    measured = [*positions.values(), *log.quantity("effort").values()]
    times = np.unique(np.concatenate([signal.times for signal in measured]))
    breaks = [(-math.inf, max(signal.times[0] for signal in positions.values()))]
    breaks += max(positions.values(), key=lambda signal: len(signal.times)).gaps()
    if log.has_commands:
        breaks += _without_commands(log, offset, float(np.max(model.settings.controller.delay)))
    else:  # Every effort depends on every joint's motion.
        breaks += [
            gap for each in positions.values() for gap in each.gaps() if np.ptp(each.at(np.array(gap))) > 0.01
        ]
    usable, labels = np.ones(len(times), bool), np.zeros(len(times), int)
    for start, end in breaks:
        after = times.searchsorted(end)
        usable[times.searchsorted(start, "right") : after] = False
        labels[after : after + 1] = 1
    parts = np.split(times[usable], np.flatnonzero(np.diff(labels.cumsum()[usable])) + 1)
    if not (parts := [part for part in parts if len(part) > 1]):
        raise LogError(
            f"{log.source}: its commands and measurements share no time, at an offset of {offset:g} s."
        )
    return parts


def sample_interval(log: Log) -> float:
    """Seconds between the log's efforts, or between the commands of a stream that is slower."""
    streams = [each.interval for (_, quantity), each in log.signals.items() if quantity in COMMANDS]
    efforts = [each.interval for each in log.quantity("effort").values()]
    return max([min([*efforts, 0.1]) if efforts else 0.0, *(each for each in streams if each <= 0.05)])


def is_moving(position: Signal, time: float, within: float = 0.05) -> bool:
    """Whether it changes by more than the noise of a joint at rest, in those seconds around a time."""
    within = max(within, 1.5 * position.interval)
    part = position.between(time - within, time + within)
    return bool(part and np.ptp(part.values) > 0.002)


def is_dropout(log: Log, joint: str, gap: Span, lag: float) -> bool:
    """Whether a joint went on moving while its commands are missing. If not, the last command stood."""
    position, command = log.signals.get((joint, "position")), log.signals[joint, "command"]
    if position is None:
        return False
    before, after = command.at(np.array(gap))
    reached = position.at(gap[1] + lag)
    return bool(
        abs(reached - after) < abs(reached - before) and abs(after - before) > _usual_change(command, gap[0])
    )


def _usual_change(command: Signal, time: float) -> float:
    """How far a command that had only fallen silent might be from its next value."""
    return max(2 * abs(float(command.at(time) - command.at(time - command.interval))), 1e-3)


def _without_commands(log: Log, offset: float, delay: float) -> list[Span]:
    """The measurements' times for which the commands are not known."""
    first = min(signal.times[0] for (_, quantity), signal in log.signals.items() if quantity in COMMANDS)
    dropouts = [
        (start + offset + delay, end + offset + delay)
        for joint, command in log.quantity("command").items()
        for start, end in command.gaps()
        if is_dropout(log, joint, (start, end), offset + delay)
    ]
    return [(-math.inf, first + offset - _EARLY), *dropouts, (log.end + offset + _EARLY, math.inf)]
