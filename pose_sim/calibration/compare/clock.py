"""By how much a running robot's measurements trail its commands: what `compare` calls the time offset."""

import math
from dataclasses import replace

import numpy as np

from pose_sim.calibration.alignment import apparent_lag
from pose_sim.calibration.compare.comparison import LONGEST_DELAY, compare
from pose_sim.calibration.stretches import is_moving
from pose_sim.model import Model
from pose_sim.recordings.log import Log, Signal
from pose_sim.rotations import Array

LONGEST_SEARCH = 8.0
"""Seconds. It takes about twice the offset to find one."""

_APART = 0.05  # rad or m, between a moving joint and its first command.
_TRIAL = 0.25  # Seconds between two searches, which must agree to a hundredth of that.
_MEMORY = 20.0  # Seconds.
_DOUBT = 0.01  # rad²/s: as much motion as it takes to be believed by half.


class TimeOffset:
    """Clocks that are far apart are matched once, at the start. What is left is followed, within a bound."""

    def __init__(self, given: float | None) -> None:
        self.value = self._centre = given or 0.0
        self.is_known = self._is_given = given is not None
        self._began: float | None = None
        self._trial = (-math.inf, 0.0)
        self._sums, self._time = np.zeros(2), -math.inf

    @property
    def is_sought(self) -> bool:
        return self._began is not None and not self.is_known

    @property
    def drift(self) -> float:
        return self.value - self._centre

    def seek(self, model: Model, log: Log, time: float) -> None:
        """A robot that is under way when its commands begin, and far from them, is on another clock."""
        commands = {joint: each for joint, each in log.quantity("command").items() if each.times[0] <= time}
        if self.is_known or not commands:
            return
        if self._began is None:
            self._began = time
            positions = log.quantity("position")
            self.is_known = not any(
                _are_apart(commands[j], positions[j]) for j in commands.keys() & positions
            )
        elif time - self._trial[0] >= _TRIAL:
            lag = apparent_lag(log)
            if lag and abs(lag - self._trial[1]) < _TRIAL / 100 + 0.1 * abs(lag) * (abs(lag) < LONGEST_DELAY):
                self.is_known = True
                if abs(lag) > LONGEST_DELAY:  # Some of it is the robot's own, which the model knows.
                    self.value = self._centre = compare(model, replace(log, checked=True)).time_offset
            self.is_known |= time - self._began > LONGEST_SEARCH
            self._trial = time, lag

    def follow(self, time: float, errors: Array, speeds: Array, within: float) -> None:
        """By least squares on (times, DoFs): a joint that trails is off by its speed times the lag."""
        if not self._is_given:
            elapsed, self._time = min(time - self._time, _TRIAL), time
            weights = np.where(np.isnan(errors), 0.0, speeds**2).sum()
            sums = np.array([weights * self.drift - np.nansum(errors * speeds), weights])
            self._sums = self._sums * math.exp(-elapsed / _MEMORY) + sums * elapsed / len(errors)
            self.value = self._centre + float(
                np.clip(self._sums[0] / (self._sums[1] + _DOUBT), -within, within)
            )


def _are_apart(command: Signal, position: Signal) -> bool:
    """Whether a joint that moves is farther from its first command than any delay explains."""
    first = max(command.times[0], position.times[0])
    speed = np.ptp(position.at(first + np.array([-0.05, 0.0, 0.05]))) / 0.05
    apart = abs(position.at(first) - command.at(first)) > _APART + LONGEST_DELAY * speed
    return bool(apart) and is_moving(position, max(first - 0.05, position.times[0]))
