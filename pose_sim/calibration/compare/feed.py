"""A running robot's messages, as a log of its last few seconds on the clock of its measurements."""

from __future__ import annotations

import bisect
import math
from array import array
from collections import defaultdict, deque
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pose_sim.dynamics.reference.fields import GAP
from pose_sim.model import Model
from pose_sim.recordings.log import COMMANDS, Key, Log, Signal
from pose_sim.recordings.messages import CONTROLLER_STATE, OTHER_CLOCK, as_sent
from pose_sim.recordings.waypoints import Waypoints
from pose_sim.rotations import Array

LATENCY = 0.05
"""Seconds for which a measurement waits, so that the commands around it have come in too."""

_PATIENCE = 0.3  # Seconds for which it waits for a stream of them to go on, or for a second measurement.
_AROUND = 0.02  # Seconds of a stream that a measurement needs beyond its own time.
_QUEUE = 10_000
_LONGEST_GAP = 5.0  # Seconds. After a longer silence the log starts anew.
_REORDERED = 0.5  # Seconds. A stamp that is older by more shows that the clock went back.
_AHEAD = 1.0  # Seconds of a trajectory that are worked out before they are due.
_DAY = 86_400.0


class Measurement(NamedTuple):
    stamp: int
    """Nanoseconds, on the robot's clock."""
    arrival: int
    """Nanoseconds, on ours."""
    time: float
    """Seconds, in the log."""
    values: Mapping[Key, float]


class Command(NamedTuple):
    stamp: int
    """0 for one that acts on arrival."""
    arrival: int
    type: str
    values: Mapping[Key, float] = {}
    trajectories: Mapping[str, Array] = {}


class Feed:
    def __init__(self, model: Model) -> None:
        self._continuous = {joint.name for joint in model.movable_joints if joint.type == "continuous"}
        self.commands: deque[Command] = deque(maxlen=_QUEUE)
        """Those that have yet to be given their place in the log."""
        self.restarts = 0
        self.clear()

    def clear(self) -> None:
        self.restarts += 1
        self.newest, self._arrived = 0.0, -math.inf
        self.stretches: dict[str, float] = {}
        """For a joint that rests before its first command, how far its target is from its position."""
        self._origin: int | None = None
        self._waiting: deque[Measurement] = deque(maxlen=_QUEUE)
        self._recent: deque[Measurement] = deque(maxlen=500)
        self._series: dict[Key, _Series] = defaultdict(_Series)
        self._waypoints: dict[str, Waypoints] = {}
        self._sampled: set[str] = set()  # The joints whose commands are a controller's reference.

    def measure(self, values: Mapping[Key, float], stamp: int, arrival: int) -> None:
        if self._origin is None or not -_REORDERED < self._time(stamp) - self.newest < _LONGEST_GAP:
            self.clear()
            self._origin = stamp
        time = self._time(stamp)
        self.newest = max(self.newest, time)
        for key, value in values.items():
            series = self._series[key]
            if key[1] == "position" and key[0] in self._continuous and series.times:
                value = series.values[-1] + math.remainder(value - series.values[-1], math.tau)
            if not series.times or time >= series.times[-1]:
                series.put(time, value)
        for queue in (self._waiting, self._recent):
            queue.append(Measurement(stamp, arrival, time, values))

    def take_due(self, now: int, lag: float) -> list[Measurement]:
        """Those whose commands, which act `lag` seconds after their times, are taken to have come."""
        while self.commands and self._recent and (times := self._times_of(self.commands[0])):
            self._enter(self.commands.popleft(), *times)
        ends = [series.times[-2:] for key, series in self._series.items() if key[1] in COMMANDS]
        ends += [array("d", waypoints.last_times()) for waypoints in self._waypoints.values()]
        streams = [end[0] + lag for end in ends if len(end) == 2 and end[1] - end[0] < GAP]
        due = []
        while self._waiting:
            first = self._waiting[0]
            is_open = not self.newest or any(-_AROUND < first.time - end < 2 * GAP for end in streams)
            if 0 <= now - first.arrival < (_PATIENCE if is_open else LATENCY) * 1e9:
                break
            due.append(self._waiting.popleft())
        return sorted(due, key=lambda measurement: measurement.time)

    def log(self, since: float) -> Log:
        """Forgets what is older, but for the commands that stand."""
        signals = {}
        for key, series in list(self._series.items()):
            series.forget(since)
            is_sent = key[1] in COMMANDS and key[0] not in self._sampled
            if series.times and (key[1] in COMMANDS or series.times[-1] >= since):
                signals[key] = as_sent(key[1], series.signal()) if is_sent else series.signal()
        for joint, waypoints in self._waypoints.items():
            waypoints.forget(since)
            later, earlier = waypoints.signal(since, self.newest + _AHEAD), signals.get((joint, "command"))
            signals[joint, "command"] = earlier.then(later) if earlier else later
        return Log("the robot", signals)

    def _time(self, stamp: int) -> float:
        return (stamp - (self._origin or 0)) / 1e9

    def _times_of(self, command: Command) -> tuple[float, float] | None:
        """When it counts, and when it came. None until that can be told."""
        after = bisect.bisect_right(self._recent, command.arrival, key=lambda each: each.arrival)
        if after == len(self._recent):
            return None
        # By the skew of the measurement that was the least delayed on its way.
        near = (self._recent[row] for row in range(max(after - 50, 0), max(after, 1)))
        arrived = self._time(command.arrival + max(each.stamp - each.arrival for each in near))
        # The robot's clock may have stood still meanwhile, or been slow. No two come at the same time.
        arrived = self._arrived = max(min(arrived, self._recent[after].time), self._arrived + 1e-6)
        stamped, ahead = self._time(command.stamp), _DAY if command.trajectories else OTHER_CLOCK
        return stamped if command.stamp and -OTHER_CLOCK < stamped - arrived < ahead else arrived, arrived

    def _enter(self, command: Command, time: float, arrived: float) -> None:
        """A command takes the place of any of another kind, as it does in the drive."""
        for joint in {*(joint for joint, _ in command.values), *command.trajectories}:
            given = {quantity for own, quantity in command.values if own == joint} or {"command"}
            for quantity in set(COMMANDS) - given:
                self._series.pop((joint, quantity), None)
            (self._sampled.add if command.type == CONTROLLER_STATE else self._sampled.discard)(joint)
            if joint in command.trajectories:
                waypoints = self._waypoints.setdefault(joint, Waypoints())
                waypoints.add(
                    time, arrived, command.trajectories[joint], None if waypoints else self._setpoint(joint)
                )
            elif (followed := self._waypoints.pop(joint, None)) and "command" in given:
                past = followed.signal(time - _LONGEST_GAP, time)
                for row in zip(past.times, past.values, strict=True):
                    self._series[joint, "command"].put(*row)
        for key, value in command.values.items():
            self._series[key].put(time, value)

    def _setpoint(self, joint: str) -> Signal | None:
        """From where a first trajectory sets out."""
        if (commands := self._series.get((joint, "command"))) and commands.times:
            return commands.signal()
        if (positions := self._series.get((joint, "position"))) and positions.times:
            measured = positions.signal()
            return Signal(measured.times, measured.values + self.stretches.get(joint, 0.0))
        return None


class _Series:
    def __init__(self) -> None:
        self.times, self.values = array("d"), array("d")

    def put(self, time: float, value: float) -> None:
        """In place of whatever is there from that time on."""
        while self.times and self.times[-1] >= time:
            del self.times[-1], self.values[-1]
        self.times.append(time)
        self.values.append(value)

    def forget(self, before: float) -> None:
        count = max(bisect.bisect_left(self.times, before) - 1, 0)
        del self.times[:count], self.values[:count]

    def signal(self) -> Signal:
        return Signal(np.array(self.times), np.array(self.values))
