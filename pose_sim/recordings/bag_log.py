"""Logs from bags: topics are found by type, and joints by name in every message."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pose_sim.errors import suggestion
from pose_sim.model import Model
from pose_sim.recordings.bag_messages import joint_messages
from pose_sim.recordings.log import COMMANDS, MEASUREMENTS, Key, Log, LogError, Signal
from pose_sim.recordings.messages import COMMAND_TOPIC, FORWARD_COMMAND
from pose_sim.recordings.storage import CutShortError
from pose_sim.recordings.topics import Topic

logger = logging.getLogger(__name__)


class Choices(NamedTuple):
    """What the user has said of a bag."""

    measured_topic: str | None
    command_topic: str | None
    command_joints: Sequence[str] | None

    def is_command(self, topic: str) -> bool:
        if topic in (self.measured_topic, self.command_topic):
            return topic == self.command_topic
        return bool(COMMAND_TOPIC.search(topic))


def read_bag(path: Path, model: Model | None, choices: Choices, end: float | None) -> Log:
    """Each joint's measurements and commands. Damage does no harm after `end`."""
    topics = _read_topics(path, model, choices, end)
    measured = _choose(path, _named(path, topics, choices.measured_topic), MEASUREMENTS, "--measured-topic")
    commanders = _named(path, topics, choices.command_topic)
    clock = next(iter(measured.values()), commanders[0] if commanders else None)
    signals: dict[Key, Signal] = {}
    if clock:
        signals = _signals("Measurements", measured, MEASUREMENTS, clock, {})
        _name_forward_commands(commanders, clock, signals, choices)
        commanded = _choose(path, commanders, COMMANDS, "--command-topic")
        signals |= _signals("Commands", commanded, COMMANDS, clock, signals)
    if not signals:
        found = ", ".join(topics) or "no topic of joint states or trajectories"
        raise LogError(f"{path}: no message names a joint of the robot. The bag has {found}.")
    start = min(float(signal.times[0]) for signal in signals.values())
    return Log(
        str(path), {key: Signal(signal.times - start, signal.values) for key, signal in signals.items()}
    )


def _read_topics(path: Path, model: Model | None, choices: Choices, end: float | None) -> dict[str, Topic]:
    topics: dict[str, Topic] = {}
    try:
        for stored, message in joint_messages(path):
            is_command = choices.is_command(stored.topic)
            if is_command or stored.type != FORWARD_COMMAND:
                if stored.topic not in topics:
                    topics[stored.topic] = Topic(path, stored.topic, stored.type, model, is_command)
                if stored.type == topics[stored.topic].type:
                    topics[stored.topic].add(message, stored.time)
    except CutShortError as error:
        whole = max((topic.duration for topic in topics.values()), default=0.0) // 0.01 * 0.01
        if not whole:
            raise LogError(f"{error}.") from None
        if end is None or end > whole + 1e-9:
            raise LogError(f"{error}. It is whole up to --end {whole:.2f}.") from None
    return topics


def _name_forward_commands(
    topics: list[Topic], clock: Topic, measured: dict[Key, Signal], choices: Choices
) -> None:
    commanded = {joint for topic in topics for joint in topic.joints_with(COMMANDS)}
    if commanded and all(joint in commanded for joint, _ in measured):
        return
    for topic in topics:
        if topic.type == FORWARD_COMMAND:
            try:
                topic.name_joints(clock, measured, choices.command_joints)
            except LogError as error:
                if choices.command_topic or choices.command_joints:
                    raise
                logger.warning("%s They are left out.", error)


def _signals(
    role: str, sources: dict[str, Topic], quantities: Sequence[str], clock: Topic, measured: dict[Key, Signal]
) -> dict[Key, Signal]:
    signals: dict[Key, Signal] = {}
    for topic in dict.fromkeys(sources.values()):
        logger.info("%s come from %s.", role, topic.name)
        joints = [joint for joint, source in sources.items() if source is topic]
        signals |= topic.signals(joints, quantities, clock, measured)
    return signals


def _named(path: Path, topics: dict[str, Topic], name: str | None) -> list[Topic]:
    if name is not None and name not in topics:
        raise LogError(f"{path}: no joint messages on {name!r}. {suggestion(name, topics)}")
    return [topic for topic in topics.values() if name in (None, topic.name)]


def _choose(path: Path, topics: list[Topic], quantities: Sequence[str], option: str) -> dict[str, Topic]:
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
