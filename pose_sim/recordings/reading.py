"""Reads a log of either kind, and checks that it could have come from the robot."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from pose_sim.model import Model
from pose_sim.recordings.csv_log import read_csv
from pose_sim.recordings.log import LONGEST, Log, LogError, Signal

_LARGEST = 1e9
_PAST_RANGE = {"revolute": 1.0, "prismatic": 0.1}  # Further than a careless URDF or calibration explains.
_FASTEST_TURN = 30.0  # rad/s, for a joint whose own limit is lower or unknown.


def read_log(
    path: Path, model: Model, measured_topic: str | None = None, command_topic: str | None = None
) -> Log:
    """A CSV file, a rosbag2 folder, or one of its files. Only joints with one DoF are read."""
    joints = [joint.name for joint in model.movable_joints if joint.dof_count == 1]
    if path.name == "metadata.yaml":
        path = path.parent
    if path.is_dir() and not (path / "metadata.yaml").exists():
        raise LogError(f"{path}: no metadata.yaml, so not a whole bag. Name one of its .mcap or .db3 files.")
    if path.is_dir() or (path.suffix.lower() in (".mcap", ".db3") and path.exists()):
        from pose_sim.recordings.bag_log import read_bag  # rosbags is slow to import.

        topics = (name and "/" + name.lstrip("/") for name in (measured_topic, command_topic))
        log = read_bag(path, model, joints, *topics)
    else:
        log = read_csv(path, joints)
    _check_span(log)
    for (joint, quantity), signal in log.signals.items():
        _check_values(log, model, joint, quantity, signal)
    return _unwrapped(log, model)


def _check_span(log: Log) -> None:
    if not log.signals:
        raise LogError(f"{log.source}: it has no values for any joint of the robot.")
    if log.end == 0:
        raise LogError(f"{log.source}: all of its samples have one time.")
    positions = log.quantity("position").values()
    if positions and all(len(signal.times) > 100 and signal.interval >= 0.99 for signal in positions):
        interval = min(signal.interval for signal in positions)
        raise LogError(
            f"{log.source}: samples are {interval:g} apart. Time must be in seconds, not milliseconds."
        )
    if log.end > LONGEST:
        raise LogError(f"{log.place(log.end)}: the log lasts {log.end:g} s, over the limit of {LONGEST:g} s.")


def _check_values(log: Log, model: Model, joint: str, quantity: str, signal: Signal) -> None:
    def refuse(wrong: np.ndarray, reason: str) -> None:
        if wrong.any():
            row = int(np.argmax(wrong))
            raise LogError(
                f"{log.place(signal.times[row])}: {joint}/{quantity} is {signal.values[row]:g}, {reason}"
            )

    refuse(np.abs(signal.values) > _LARGEST, "which no robot reaches.")
    kind, settings = model.joint[joint].type, model.settings.joints[joint]
    units = "millimetres; logs are in metres." if kind == "prismatic" else "degrees; logs are in radians."
    fastest = max(_FASTEST_TURN, 3 * float(np.nan_to_num(settings.velocity_limit, posinf=0)))
    if quantity in ("command", "position") and kind in _PAST_RANGE:
        lower, upper = float(settings.lower_limit), float(settings.upper_limit)
        outside = np.maximum(lower - signal.values, signal.values - upper) > _PAST_RANGE[kind]
        # A command may well lie past an end stop, but not by a whole turn.
        if quantity == "command" and kind == "revolute":
            outside &= np.abs(signal.values) > 2 * math.pi
        refuse(outside, f"far outside the joint's range of {lower:g} to {upper:g}. It looks like {units}")
    if quantity == "position" and kind == "continuous" and len(signal.times) > 10:
        speeds = np.abs(np.diff(signal.values) / np.diff(signal.times))
        if np.median(speeds) > fastest:
            refuse(
                speeds > fastest, f"and changes by {np.median(speeds):.0f} a second. It looks like {units}"
            )
    if quantity == "velocity" and kind == "revolute":
        refuse(np.abs(signal.values) > fastest, f"far past the joint's speed. It looks like {units}")


def _unwrapped(log: Log, model: Model) -> Log:
    """Continuous joints with no jumps of a turn, and with their commands on the turn that they are on."""
    signals = dict(log.signals)
    for joint, measured in log.quantity("position").items():
        if model.joint[joint].type != "continuous":
            continue
        measured = signals[joint, "position"] = Signal(measured.times, np.unwrap(measured.values))
        if command := signals.get((joint, "command")):
            wraps = (
                np.ptp(command.values) <= 2 * math.pi + 1e-6
                and np.abs(np.diff(command.values)).max(initial=0) > 6
            )
            values = np.unwrap(command.values) if wraps else command.values
            turns = np.round(np.median(measured.at(command.times) - values) / (2 * math.pi))
            signals[joint, "command"] = Signal(command.times, values + 2 * math.pi * turns)
    return replace(log, signals=signals)
