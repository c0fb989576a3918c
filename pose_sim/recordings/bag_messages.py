"""The messages of a rosbag2 recording that may hold joint data."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from rosbags.rosbag2 import Reader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from pose_sim.recordings.log import LogError

JOINT_STATE = "sensor_msgs/msg/JointState"
TRAJECTORY = "trajectory_msgs/msg/JointTrajectory"
CONTROLLER_STATE = "control_msgs/msg/JointTrajectoryControllerState"

# Distributions differ in what follows these fields, and older bags hold no definitions.
_CONTROLLER_STATE_START = """
std_msgs/Header header
string[] joint_names
trajectory_msgs/JointTrajectoryPoint reference
trajectory_msgs/JointTrajectoryPoint feedback
"""


class Received(NamedTuple):
    topic: str
    type: str
    time: int
    """When the recorder got it, in nanoseconds."""
    message: Any


def joint_messages(path: Path) -> Iterator[Received]:
    types = get_typestore(Stores.LATEST)
    types.register(get_types_from_msg(_CONTROLLER_STATE_START, CONTROLLER_STATE))
    count = 0
    try:
        with Reader(path) as reader:
            wanted = [
                c for c in reader.connections if c.msgtype in (JOINT_STATE, TRAJECTORY, CONTROLLER_STATE)
            ]
            expected = sum(connection.msgcount for connection in wanted)
            for connection, time, data in reader.messages(wanted) if wanted else ():
                yield Received(
                    connection.topic, connection.msgtype, time, _decode(types, connection.msgtype, data)
                )
                count += 1
    # Damage surfaces as whatever SQLite, a decompressor or a parser happens to raise.
    except Exception as error:
        place = f"after {count} messages" if count else "before its first message"
        raise LogError(f"{path}: the bag is truncated or damaged, {place}: {error}") from None
    if count < expected:
        raise LogError(f"{path}: the bag is truncated, after {count} of its {expected} joint messages.")


def _decode(types: Typestore, name: str, data: bytes) -> Any:
    """As Typestore.deserialize_cdr, which refuses a message that is longer than its definition."""
    definition = types.get_msgdef(name)
    decode = definition.deserialize_cdr_le if data[1] else definition.deserialize_cdr_be
    return decode(data[4:], 0, definition.cls, types)[0]
