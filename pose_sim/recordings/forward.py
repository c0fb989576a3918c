"""A forward controller's commands are bare numbers. Their joints are told by which of them follow."""

import logging
from collections.abc import Mapping, Sequence

import numpy as np

from pose_sim.errors import suggestion
from pose_sim.recordings.log import COMMANDS, MEASUREMENTS, Key, LogError, Signal

logger = logging.getLogger(__name__)

_SLACK = 0.05  # How far a soft drive may be from a command that stands still.
_FOLLOWS = 0.7  # The share of a command's own variation that may be left.
_ALIKE = 1e-3


def name_commands(
    place: str, columns: Sequence[Signal], measured: Mapping[Key, Signal], joints: Sequence[str] | None
) -> dict[Key, Signal]:
    """The columns by joint and quantity. `place` ends in their topic, whose name may say the quantity."""
    from scipy.optimize import linear_sum_assignment

    known = list(dict.fromkeys(joint for joint, _ in measured))
    if joints is not None:
        _check_joints(place, joints, known, len(columns))
    candidates = list(joints or known)
    said = [field for field in MEASUREMENTS if field in place.rpartition(", ")[2].lower()]
    readings = []
    for field in said or MEASUREMENTS:
        costs = np.array([[_mismatch(own, measured, name, field) for name in candidates] for own in columns])
        order = np.arange(len(joints)) if joints else linear_sum_assignment(costs**2)[1]
        readings.append((float(costs[np.arange(len(order)), order].max(initial=0)), field, order, costs))
    worst, field, order, costs = min(readings, key=lambda reading: reading[0])
    if not (joints and len(said) == 1) and (worst > _FOLLOWS or len(order) < len(columns)):
        raise LogError(
            f"{place}: these commands name no joints, and no joints are seen to follow them. Give the "
            "controller's joints with --command-joints, and have position, velocity or effort in its name."
        )
    for column, own in enumerate([] if joints else order):
        for other, rival in enumerate(order[:column]):
            kept, swapped = (costs[column, a] + costs[other, b] for a, b in ((own, rival), (rival, own)))
            if (
                swapped < 1.5 * kept
                and np.abs(columns[column].values - columns[other].at(columns[column].times)).max() > _ALIKE
            ):
                raise LogError(
                    f"{place}: these commands name no joints, and {candidates[own]} and {candidates[rival]} "
                    "move too much alike to tell theirs apart. Give their order with --command-joints."
                )
    names = [candidates[index] for index in order]
    logger.info("%s: taken as %s commands for %s.", place, field, ", ".join(names))
    quantity = COMMANDS[MEASUREMENTS.index(field)]
    return {(name, quantity): signal for name, signal in zip(names, columns, strict=True)}


def _check_joints(place: str, joints: Sequence[str], known: list[str], count: int) -> None:
    if len(set(joints)) != count or len(joints) != count:
        raise LogError(f"{place}: its commands are for {count} joints, not for {', '.join(joints)}.")
    for joint in joints:
        if known and joint not in known:
            raise LogError(f"{place}: no joint {joint!r} was measured. {suggestion(joint, known)}")


def _mismatch(command: Signal, measured: Mapping[Key, Signal], joint: str, field: str) -> float:
    """The usual distance between a command and a joint, over the command's own variation."""
    signal = measured.get((joint, field))
    if signal is None and field == "velocity":
        position = measured.get((joint, "position"))
        if position and len(position.times) > 1:
            signal = Signal(position.times, np.gradient(position.values, position.times))
    if signal is None or not (signal := signal.between(command.times[0], np.inf)):
        return 1e6
    held = command.values[command.times.searchsorted(signal.times, "right") - 1]
    apart = np.abs(held - signal.values)
    if field == "position":  # A continuous joint may be reported within one turn.
        apart = np.abs((apart + np.pi) % (2 * np.pi) - np.pi)
    return float(np.nan_to_num(apart.mean() / (held.std() + _SLACK), nan=1e6, posinf=1e6))
