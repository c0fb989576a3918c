"""A log as one of a given robot: its names, its times, and whether that robot could have made it."""

import logging
from dataclasses import replace

from pose_sim.errors import suggestion
from pose_sim.model import Model
from pose_sim.recordings.columns import joint_named
from pose_sim.recordings.log import LONGEST, QUANTITIES, Log, LogError, logged_joints
from pose_sim.recordings.plausibility import plausible
from pose_sim.recordings.reading import LogLike, read_log

logger = logging.getLogger(__name__)

_SHORTEST_INTERVAL = 2e-5  # Seconds. No joint is logged at 50 kHz, and a second is 1.2e-5 days.


def for_robot(log: LogLike, model: Model) -> Log:
    """What the log says of the robot's joints with one DoF. One that has been checked is left as it is."""
    if not isinstance(log, Log):
        log = read_log(log, robot=model)
    joints = logged_joints(model)
    if log.checked and all(joint in joints for joint, _ in log.signals):
        return log
    log = _named(log, joints)
    _check_times(log)
    log = plausible(log, model)
    for remark in log.left_out:
        logger.warning("%s", remark)
    return replace(log, checked=True)


def _named(log: Log, joints: list[str]) -> Log:
    signals, others = {}, list(log.other_columns or ())
    for (name, quantity), signal in log.signals.items():
        joint = name if log.other_columns is None else joint_named(name, joints)
        if joint is not None and (joint, quantity) in signals:
            raise LogError(f"{log.source}: the column '{name}/{quantity}' appears twice.")
        if joint is not None and joint in joints:
            signals[joint, quantity] = signal
        elif log.other_columns is not None:
            others.append(f"{name}/{quantity}")
    for name in others:
        joint, _, quantity = (part.strip() for part in name.rpartition("/"))
        # A column is taken for a mistake only where it could stand for one that is missing.
        if quantity.lower() in QUANTITIES and (
            lacking := [j for j in joints if (j, quantity.lower()) not in signals]
        ):
            hint = suggestion(joint.rpartition("/")[2], lacking)
            raise LogError(f"{log.source}: the column {name!r} names no joint of the robot. {hint}")
        absent = [q for q in QUANTITIES if (joint, q) not in signals]
        if joint in joints and (meant := [q for q in absent if q[:3] == quantity[:3].lower()]):
            hint = suggestion(quantity, meant)
            raise LogError(f"{log.source}: the column {name!r} names no known quantity. {hint}")
    if not signals:
        found = ", ".join(dict.fromkeys([*(joint for joint, _ in log.signals), *others][:8])) or "none"
        raise LogError(f"{log.source}: it has no values for any joint of the robot. It has {found}.")
    if others:
        logger.warning("%s: ignoring the columns %s.", log.source, ", ".join(map(repr, others)))
    return replace(log, signals=signals, other_columns=None)


def _check_times(log: Log) -> None:
    if log.end == log.start:
        raise LogError(f"{log.source}: all of its samples have one time.")
    positions = log.quantity("position").values()
    if positions and all(len(signal) > 100 and signal.interval >= 0.99 for signal in positions):
        interval = min(signal.interval for signal in positions)
        raise LogError(
            f"{log.source}: samples are {interval:g} apart. Time must be in seconds, not milliseconds."
        )
    longest = max(log.signals.values(), key=len)
    if (
        len(longest) > 10
        and (interval := (longest.times[-1] - longest.times[0]) / len(longest)) < _SHORTEST_INTERVAL
    ):
        raise LogError(f"{log.source}: samples are {interval:.3g} apart. Time must be in seconds, not days.")
    if (duration := log.end - log.start) > LONGEST:
        raise LogError(
            f"{log.place(log.end)}: the log lasts {duration:g} s, over the limit of {LONGEST:g} s."
        )
