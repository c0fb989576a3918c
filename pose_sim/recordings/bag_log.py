"""Logs from rosbag2: topics are found by type, and joints by name in every message."""

from __future__ import annotations

import logging
import math
import re
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pose_sim.errors import CommandError, suggestion
from pose_sim.recordings.bag_messages import CONTROLLER_STATE, JOINT_STATE, Received, joint_messages
from pose_sim.recordings.log import COMMANDS, LONGEST, MEASUREMENTS, Log, LogError, Signal
from pose_sim.recordings.waypoints import Waypoints
from pose_sim.rotations import Array

logger = logging.getLogger(__name__)

_COMMAND_NAME = re.compile("command|cmd|setpoint|target|desired|reference|goal", re.IGNORECASE)
_OTHER_CLOCK = 10.0  # Seconds. Stamps that differ by more, for the same arrival, count from different epochs.

Signals = dict[tuple[str, str], Signal]


def read_bag(path: Path, measured_topic: str | None, command_topic: str | None) -> Log:
    """Each joint's measurements and commands, from the topics that are named or else the likeliest."""
    topics: dict[str, _Messages] = {}
    for received in joint_messages(path):
        if received.topic not in topics:
            is_command = _is_command(received.topic, measured_topic, command_topic)
            topics[received.topic] = _Messages(path, received, is_command)
        topics[received.topic].add(received)
    measured = _choose(path, _named(path, topics, measured_topic), MEASUREMENTS, "--measured-topic")
    commanded = _choose(path, _named(path, topics, command_topic), COMMANDS, "--command-topic")
    if not measured and not commanded:
        found = ", ".join(topics) or "no topic of joint states or trajectories"
        raise LogError(f"{path}: no message names a joint. The bag has {found}.")

    clock = next(iter((measured or commanded).values()))
    signals: Signals = {}
    for role, sources, quantities in (
        ("Measurements", measured, MEASUREMENTS),
        ("Commands", commanded, COMMANDS),
    ):
        for topic in dict.fromkeys(sources.values()):
            logger.info("%s come from %s.", role, topic.name)
            found_here = topic.signals(clock, signals)
            signals |= {
                (joint, quantity): signal
                for (joint, quantity), signal in found_here
                if quantity in quantities and sources.get(joint) is topic
            }
    start = min(float(signal.times[0]) for signal in signals.values())
    shifted = {key: Signal(signal.times - start, signal.values) for key, signal in signals.items()}
    return Log(str(path), shifted)


def _is_command(topic: str, measured_topic: str | None, command_topic: str | None) -> bool:
    """Of a JointState topic: the type serves both ends, so the name has to tell."""
    if topic in (measured_topic, command_topic):
        return topic == command_topic
    return bool(_COMMAND_NAME.search(topic))


def _named(path: Path, topics: dict[str, _Messages], name: str | None) -> list[_Messages]:
    if name is not None and name not in topics:
        raise LogError(f"{path}: no joint messages on {name!r}. {suggestion(name, topics)}")
    return [topic for topic in topics.values() if name in (None, topic.name)]


def _choose(
    path: Path, topics: list[_Messages], quantities: Sequence[str], option: str
) -> dict[str, _Messages]:
    """For each joint, the topic that is most likely to hold those quantities as the robot had them."""
    candidates = defaultdict(list)
    for topic in topics:
        for joint in topic.joints_with(quantities):
            candidates[joint].append(topic)
    chosen = {}
    for joint, holders in candidates.items():
        ranks = [topic.rank(quantities) for topic in holders]
        best = [topic for topic, rank in zip(holders, ranks, strict=True) if rank == min(ranks)]
        if len(best) > 1:
            names = " and ".join(topic.name for topic in best)
            raise LogError(f"{path}: {names} each have joint {joint!r}. Choose one with {option}.")
        chosen[joint] = best[0]
    return chosen


class _Messages:
    """What one topic said about the robot's joints."""

    def __init__(self, path: Path, first: Received, is_command: bool) -> None:
        self.name, self._type, self._path = first.topic, first.type, path
        self._is_command = is_command
        self._stamps, self._arrivals = array("q"), array("q")
        # Pairs of a message's number and a value.
        self._samples: dict[tuple[str, str], array[float]] = defaultdict(lambda: array("d"))
        self._trajectories: dict[str, list[tuple[int, Array]]] = defaultdict(list)

    def add(self, received: Received) -> None:
        message = received.message
        self._stamps.append(_nanoseconds(message.header.stamp))
        self._arrivals.append(received.time)
        try:
            if self._type == JOINT_STATE:
                self._add_joint_state(message)
            elif self._type == CONTROLLER_STATE:
                self._add_controller_state(message)
            else:
                self._add_trajectory(message)
        except CommandError as error:
            raise LogError(f"{self._place(len(self._stamps) - 1)}: {error}") from None

    def joints_with(self, quantities: Sequence[str]) -> list[str]:
        sampled = [joint for joint, quantity in self._samples if quantity in quantities]
        return list(dict.fromkeys([*sampled, *(self._trajectories if "command" in quantities else ())]))

    def rank(self, quantities: Sequence[str]) -> int:
        """Lower is better. A controller's reference is what acted, whatever was sent to it."""
        if quantities == COMMANDS:
            return {CONTROLLER_STATE: 0, JOINT_STATE: 1}.get(self._type, 2)
        return 2 if self._type == CONTROLLER_STATE else 0 if self.name.endswith("/joint_states") else 1

    def signals(self, clock: _Messages, measured: Signals) -> Iterator[tuple[tuple[str, str], Signal]]:
        """On the clock of another topic's stamps."""
        times = self._times(clock)
        for key, samples in self._samples.items():
            numbers, values = np.reshape(samples, (-1, 2)).T
            own = times[numbers.astype(int)]
            if (backwards := np.diff(own) < 0).any():
                row = int(np.argmax(backwards))
                raise LogError(
                    f"{self._place(int(numbers[row + 1]))}: time runs backwards, by "
                    f"{own[row] - own[row + 1]:.6g} s, for joint {key[0]!r}."
                )
            if signal := Signal.of(own, values):
                yield key, signal
        for joint, trajectories in self._trajectories.items():
            waypoints = Waypoints(measured.get((joint, "position")))
            for number, points in trajectories:
                waypoints.add(times[number], points)
            yield (joint, "command"), waypoints.signal()

    def _skew(self) -> float:
        """By how many seconds stamps are ahead of arrivals."""
        stamps, arrivals = np.array(self._stamps), np.array(self._arrivals)
        return float(np.median((stamps - arrivals)[stamps != 0])) / 1e9 if stamps.any() else 0.0

    def _times(self, clock: _Messages) -> Array:
        stamps, origin = np.array(self._stamps), clock._arrivals[0]
        skew, own_skew = clock._skew(), self._skew()
        stamped = (stamps - origin) / 1e9 - (own_skew if abs(own_skew - skew) > _OTHER_CLOCK else skew)
        # Unstamped commands acted on arrival, which is on the stamps' scale unless they have another epoch.
        arrived = (np.array(self._arrivals) - origin) / 1e9 - (skew if abs(skew) < _OTHER_CLOCK else 0.0)
        times: Array = np.where(stamps != 0, stamped, arrived)
        if np.ptp(times) > LONGEST:
            number = int(np.argmax(np.abs(np.diff(times)))) + 1
            raise LogError(f"{self._place(number)}: the stamps span more than the limit of {LONGEST:g} s.")
        return times

    def _add_joint_state(self, message: Any) -> None:
        for field, command in zip(MEASUREMENTS, COMMANDS, strict=True):
            values = getattr(message, field)
            if self._is_command and len(values):
                self._add(
                    message.name,
                    command,
                    np.resize(values, len(message.name)) if len(values) == 1 else values,
                )
            else:
                self._add(message.name, field, values)

    def _add_controller_state(self, message: Any) -> None:
        # The reference's velocities are left out: whether the drive uses them is velocity_feedforward.
        self._add(message.joint_names, "command", message.reference.positions)
        self._add(message.joint_names, "position", message.feedback.positions)
        self._add(message.joint_names, "velocity", message.feedback.velocities)

    def _add(self, names: list[str], quantity: str, values: Array) -> None:
        if len(values) not in (0, len(names)):
            raise CommandError(f"The message has {len(values)} values of {quantity} for {len(names)} names.")
        for name, value in zip(names, values.tolist(), strict=False):
            if not math.isnan(value):
                self._samples[name, quantity].extend((len(self._stamps) - 1, value))

    def _add_trajectory(self, message: Any) -> None:
        points = np.full((len(message.joint_names), len(message.points), 4), np.nan)
        for row, point in enumerate(message.points):
            points[:, row, 0] = _nanoseconds(point.time_from_start) / 1e9
            for column, values in enumerate(
                (point.positions, point.velocities, point.accelerations), start=1
            ):
                if len(values) == len(points):
                    points[:, row, column] = values
        times, positions = points[..., 0], points[..., 1]
        if not (points.size and np.isfinite(positions).all() and (np.diff(times) > 0).all()):
            logger.warning(
                "%s: ignored, as a controller would refuse it.", self._place(len(self._stamps) - 1)
            )
            return
        for name, own in zip(message.joint_names, points, strict=True):
            self._trajectories[name].append((len(self._stamps) - 1, own))

    def _place(self, number: int) -> str:
        return f"{self._path}, {self.name}, message {number + 1}"


def _nanoseconds(stamp: Any) -> int:
    return int(stamp.sec * 1_000_000_000 + stamp.nanosec)
