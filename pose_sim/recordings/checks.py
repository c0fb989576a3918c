"""A log as one of a given robot: checked against what that robot can do."""

import logging
import math
from dataclasses import replace

import numpy as np

from pose_sim.errors import suggestion
from pose_sim.model import Model
from pose_sim.recordings.log import LONGEST, QUANTITIES, Log, LogError, Signal
from pose_sim.recordings.reading import LogLike, read_log

logger = logging.getLogger(__name__)

_LARGEST = 1e9
_PAST_RANGE = {"revolute": 1.0, "prismatic": 0.1}  # Further than a careless URDF or calibration explains.
_FASTEST_TURN = 30.0  # rad/s, for a joint whose own limit is lower or unknown.


def for_robot(log: LogLike, model: Model) -> Log:
    """What the log says of the robot's joints with one DoF. One that has been checked is left as it is."""
    if not isinstance(log, Log):
        log = read_log(log)
    if log.checked:
        return log
    log = _named(log, [joint.name for joint in model.movable_joints if joint.dof_count == 1])
    _check_span(log)
    for (joint, quantity), signal in log.signals.items():
        _check_values(log, model, joint, quantity, signal)
    return replace(_unwrapped(log, model), checked=True)


def _named(log: Log, joints: list[str]) -> Log:
    by_lower_case = {joint.lower(): joint for joint in joints}
    signals, others = {}, list(log.other_columns)
    for (name, quantity), signal in log.signals.items():
        joint = name if name in joints else by_lower_case.get(name.lower())
        if joint:
            signals[joint, quantity] = signal
        elif log.lines:
            others.append(f"{name}/{quantity}")
    for name in others:
        joint, _, quantity = name.rpartition("/")
        # A column is taken for a mistake only where it could stand for one that is missing.
        if quantity in QUANTITIES and (lacking := [j for j in joints if (j, quantity) not in signals]):
            hint = suggestion(joint, lacking)
            raise LogError(f"{log.source}: the column {name!r} names no joint of the robot. {hint}")
        absent = [q for q in QUANTITIES if (joint, q) not in signals]
        if joint in joints and (meant := [q for q in absent if q[:3] == quantity[:3]]):
            hint = suggestion(quantity, meant)
            raise LogError(f"{log.source}: the column {name!r} names no known quantity. {hint}")
    if others:
        logger.warning("%s: ignoring the columns %s.", log.source, ", ".join(map(repr, others)))
    return replace(log, signals=signals)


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
