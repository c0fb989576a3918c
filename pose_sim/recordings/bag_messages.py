"""The messages of a bag that may hold joint data, decoded."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import zstandard
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from pose_sim.recordings.messages import CONTROLLER_STATE, TYPES
from pose_sim.recordings.storage import CutShortError, Stored, stored_messages

# Distributions differ in what follows the first points, and older bags hold no definitions.
_HUMBLE_STATE = "control_msgs/msg/HumbleState"
_POINTS = {
    CONTROLLER_STATE: ("reference", "feedback"),
    _HUMBLE_STATE: ("unused_reference", "unused_feedback", "error", "output", "desired", "actual"),
}
_LARGEST_MESSAGE = 1 << 28


def joint_messages(path: Path) -> Iterator[tuple[Stored, Any]]:
    for stored in stored_messages(path, TYPES):
        try:
            message = _decoded(stored)
        except Exception as error:  # Whatever the parser happens to raise.
            raise CutShortError(f"{path}: a message on {stored.topic} is damaged ({error})") from None
        yield stored, message


def _decoded(stored: Stored) -> Any:
    data = stored.data
    if stored.ros1_definition is not None:
        return _ros1_types(stored.type, stored.ros1_definition).deserialize_ros1(data, stored.type)
    if data.startswith(zstandard.FRAME_HEADER):  # rosbag2 can compress each message by itself.
        data = zstandard.decompress(data, _LARGEST_MESSAGE)
    message = _beginning(data, stored.type)
    if stored.type == CONTROLLER_STATE and not len(message.reference.positions):
        with suppress(Exception):  # Humble's ~/state fills two later points, which no other has.
            return _beginning(data, _HUMBLE_STATE)
    return message


def _beginning(data: bytes, name: str) -> Any:
    """As Typestore.deserialize_cdr, which refuses a message that is longer than its definition."""
    types = _ros2_types()
    definition = types.get_msgdef(name)
    decode = definition.deserialize_cdr_le if data[1] else definition.deserialize_cdr_be
    return decode(data[4:], 0, definition.cls, types)[0]


@cache
def _ros2_types() -> Typestore:
    types = get_typestore(Stores.LATEST)
    for name, points in _POINTS.items():
        fields = [f"trajectory_msgs/JointTrajectoryPoint {point}" for point in points]
        types.register(
            get_types_from_msg("\n".join(["std_msgs/Header header", "string[] joint_names", *fields]), name)
        )
    return types


@cache
def _ros1_types(name: str, definition: str) -> Typestore:
    types = get_typestore(Stores.EMPTY)
    types.register(get_types_from_msg(definition, name))
    return types
