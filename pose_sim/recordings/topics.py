"""What one topic of a bag said about the joints, and when."""

from __future__ import annotations

import logging
from array import array
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pose_sim.errors import CommandError
from pose_sim.model import Model
from pose_sim.recordings import messages
from pose_sim.recordings.forward import name_commands
from pose_sim.recordings.log import COMMANDS, LONGEST, Key, LogError, Signal, logged_joints, sampled
from pose_sim.recordings.messages import (
    CONTROLLER_STATE,
    FORWARD_COMMAND,
    JOINT_STATE,
    OTHER_CLOCK,
    TRAJECTORY,
)
from pose_sim.recordings.waypoints import Waypoints
from pose_sim.rotations import Array

logger = logging.getLogger(__name__)

_NUMBERED = "numbered"  # The quantity of a forward controller's values, until their joints are known.
_COMMAND_TYPES = (CONTROLLER_STATE, JOINT_STATE, TRAJECTORY, FORWARD_COMMAND)


class Topic:
    def __init__(self, path: Path, name: str, kind: str, model: Model | None, is_command: bool) -> None:
        self.name, self.type, self._path = name, kind, path
        self._model, self._is_command = model, is_command
        self._joints = set(logged_joints(model)) if model else None
        self._stamps, self._arrivals = array("q"), array("q")
        # Pairs of a message's number and a value.
        self._samples: dict[Key, array[float]] = defaultdict(lambda: array("d"))
        self._trajectories: dict[str, list[tuple[int, Array]]] = defaultdict(list)

    @property
    def duration(self) -> float:
        return (self._arrivals[-1] - self._arrivals[0]) / 1e9

    def add(self, message: Any, arrival: int) -> None:
        number = len(self._stamps)
        self._stamps.append(0 if self.type == FORWARD_COMMAND else messages.nanoseconds(message.header.stamp))
        self._arrivals.append(min(arrival, 2**62))
        try:
            if self.type == TRAJECTORY:
                for joint, points in messages.trajectory(message).items():
                    if self._is_wanted(joint):
                        self._trajectories[joint].append((number, points))
            else:
                for key, value in self._values(message).items():
                    if key[1] == _NUMBERED or self._is_wanted(key[0]):
                        self._samples[key].extend((number, value))
        except CommandError as error:
            if self.type != TRAJECTORY:
                advice = " Give read_log the robot." if self._is_command and not self._model else ""
                raise LogError(f"{self._place(number)}: {error}{advice}") from None
            logger.warning("%s: ignored, as a controller would refuse it.", self._place(number))

    def name_joints(self, clock: Topic, measured: Mapping[Key, Signal], joints: Sequence[str] | None) -> None:
        """Of a forward controller's values."""
        keys = list(self._samples)
        columns = list(self.signals([name for name, _ in keys], [_NUMBERED], clock, {}).values())
        if columns:
            named = name_commands(f"{self._path}, {self.name}", columns, measured, joints)
            self._samples = {new: self._samples[old] for new, old in zip(named, keys, strict=True)}

    def joints_with(self, quantities: Sequence[str]) -> list[str]:
        joints = [joint for joint, quantity in self._samples if quantity in quantities]
        return list(dict.fromkeys([*joints, *(self._trajectories if "command" in quantities else ())]))

    def rank(self, quantities: Sequence[str]) -> tuple[int, bool]:
        """Lower is better. A controller's reference is what acted, whatever was sent to it."""
        repeats = self.type == CONTROLLER_STATE and self.name.endswith("/state")  # Humble publishes both.
        if quantities == COMMANDS:
            return _COMMAND_TYPES.index(self.type), repeats
        return 2 if self.type == CONTROLLER_STATE else 0 if self.name.endswith(
            "/joint_states"
        ) else 1, repeats

    def signals(
        self, joints: Collection[str], quantities: Sequence[str], clock: Topic, measured: Mapping[Key, Signal]
    ) -> dict[Key, Signal]:
        """On the clock of another topic's stamps."""
        (times, arrivals), columns = self._times(clock), {}
        for (joint, quantity), samples in self._samples.items():
            if joint in joints and quantity in quantities:
                numbers, values = np.reshape(samples, (-1, 2)).T
                own = times[numbers.astype(int)]
                if (backwards := np.diff(own) < 0).any():
                    row = int(np.argmax(backwards))
                    raise LogError(
                        f"{self._place(int(numbers[row + 1]))}: time runs backwards, by "
                        f"{own[row] - own[row + 1]:.6g} s, for joint {joint!r}."
                    )
                columns[joint, quantity] = (own, values, numbers)
        signals = sampled(columns, lambda number: self._place(int(number)))
        if quantities == COMMANDS and self.type != CONTROLLER_STATE:
            signals = {key: messages.as_sent(key[1], signal) for key, signal in signals.items()}
            for joint in filter(self._trajectories.__contains__, joints):
                waypoints = Waypoints()
                for number, points in self._trajectories[joint]:
                    waypoints.add(times[number], arrivals[number], points, measured.get((joint, "position")))
                signals[joint, "command"] = waypoints.signal()
        return signals

    def _is_wanted(self, joint: str) -> bool:
        return self._joints is None or joint in self._joints

    def _values(self, message: Any) -> dict[Key, float]:
        if self.type == FORWARD_COMMAND:
            return {(str(index), _NUMBERED): value for index, value in enumerate(message.data.tolist())}
        if self.type == CONTROLLER_STATE:
            return messages.controller_state(message)
        return messages.commands(message, self._model) if self._is_command else messages.measurements(message)

    def _skew(self) -> float:
        """By how many seconds stamps are ahead of arrivals."""
        stamps, arrivals = np.array(self._stamps), np.array(self._arrivals)
        return float(np.median((stamps - arrivals)[stamps != 0])) / 1e9 if stamps.any() else 0.0

    def _times(self, clock: Topic) -> tuple[Array, Array]:
        """When each message counts, and when it came."""
        stamps, origin = np.array(self._stamps), clock._arrivals[0]
        skew, own_skew = clock._skew(), self._skew()
        stamped = (stamps - origin) / 1e9 - (own_skew if abs(own_skew - skew) > OTHER_CLOCK else skew)
        # Unstamped commands acted on arrival, which is on the stamps' scale unless they have another epoch.
        arrived = (np.array(self._arrivals) - origin) / 1e9 - (skew if abs(skew) < OTHER_CLOCK else 0.0)
        times: Array = np.where(stamps != 0, stamped, arrived)
        if np.ptp(times) > LONGEST:
            number = int(np.argmax(np.abs(np.diff(times)))) + 1
            raise LogError(f"{self._place(number)}: the stamps span more than the limit of {LONGEST:g} s.")
        return times, arrived

    def _place(self, number: int) -> str:
        return f"{self._path}, {self.name}, message {number + 1}"
