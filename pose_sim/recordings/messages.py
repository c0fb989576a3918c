"""What a message says of the joints, whether it comes from a bag or from a running robot."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from pose_sim.control.direct import spread
from pose_sim.dynamics.reference.fields import GAP
from pose_sim.errors import CommandError
from pose_sim.model import Model
from pose_sim.recordings.log import COMMANDS, MEASUREMENTS, Key, Signal
from pose_sim.rotations import Array

JOINT_STATE = "sensor_msgs/msg/JointState"
TRAJECTORY = "trajectory_msgs/msg/JointTrajectory"
CONTROLLER_STATE = "control_msgs/msg/JointTrajectoryControllerState"
FORWARD_COMMAND = "std_msgs/msg/Float64MultiArray"
TYPES = (JOINT_STATE, TRAJECTORY, CONTROLLER_STATE, FORWARD_COMMAND)

COMMAND_TOPIC = re.compile("command|cmd|setpoint|target|desired|reference|goal", re.IGNORECASE)
"""A JointState serves both ends, so its topic's name has to tell."""

OTHER_CLOCK = 10.0
"""Seconds. Stamps that differ by more, for the same arrival, count from different epochs."""

SUDDEN = 1e-5
"""Seconds in which a command that was sent by itself takes over. It asks for no velocity."""


def nanoseconds(stamp: Any) -> int:
    return int(stamp.sec * 1_000_000_000 + stamp.nanosec)


def measurements(message: Any) -> dict[Key, float]:
    """Of a JointState."""
    return _named(message.name, {field: getattr(message, field) for field in MEASUREMENTS})


def commands(message: Any, model: Model | None) -> dict[Key, float]:
    """Of a JointState. Only the robot can tell which joints a short array is for."""
    arrays = [getattr(message, field) for field in MEASUREMENTS]
    if model:
        arrays = [spread(model, message.name, *each) for each in zip(MEASUREMENTS, arrays, strict=True)]
    return _named(message.name, dict(zip(COMMANDS, arrays, strict=True)))


def controller_state(message: Any) -> dict[Key, float]:
    """The reference's velocities are left out: whether the drive uses them is velocity_feedforward."""
    old = hasattr(message, "desired") and len(message.desired.positions)
    reference, feedback = (message.desired, message.actual) if old else (message.reference, message.feedback)
    arrays = {"command": reference.positions, "position": feedback.positions, "velocity": feedback.velocities}
    return _named(message.joint_names, arrays)


def trajectory(message: Any) -> dict[str, Array]:
    """For each joint, rows of time, position, velocity and acceleration. NaN is a rate that was not given."""
    points = np.full((len(message.joint_names), len(message.points), 4), np.nan)
    for row, point in enumerate(message.points):
        points[:, row, 0] = nanoseconds(point.time_from_start) / 1e9
        for column, values in enumerate((point.positions, point.velocities, point.accelerations), start=1):
            if len(values) == len(points):
                points[:, row, column] = values
    if not (points.size and np.isfinite(points[..., 1]).all() and (np.diff(points[..., 0]) > 0).all()):
        raise CommandError("A trajectory needs points at rising times, each with a position for every joint.")
    return dict(zip(message.joint_names, points, strict=True))


def as_sent(quantity: str, signal: Signal) -> Signal:
    """Commands that are no stream stand until the next, which a table's rows would be interpolated to.

    A gap in a stream of positions is left, since the joint shows whether commands were lost in it.
    """
    silent = np.diff(signal.times) > GAP
    if quantity == "command":
        silent &= np.append(silent[1:], True) | np.append(True, silent[:-1]) if len(silent) else silent
    rows = np.flatnonzero(silent & (np.diff(signal.values) != 0)) + 1
    times = signal.times.copy()
    times[rows] += SUDDEN  # It cannot act in the step that ends at its stamp.
    once = Signal(
        np.insert(times, rows, signal.times[rows]), np.insert(signal.values, rows, signal.values[rows - 1])
    )
    return Signal.of(np.maximum.accumulate(once.times), once.values) or signal


def _named(names: Sequence[str], arrays: dict[str, Any]) -> dict[Key, float]:
    samples = {}
    for quantity, values in arrays.items():
        if len(values) not in (0, len(names)):
            raise CommandError(f"The message has {len(values)} values of {quantity} for {len(names)} names.")
        for name, value in zip(names, values.tolist(), strict=False):
            if not math.isnan(value):
                samples[name, quantity] = value
    return samples
