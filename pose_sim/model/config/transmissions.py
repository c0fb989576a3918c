"""The transmissions section of a configuration, applied."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from pose_sim.errors import suggestion
from pose_sim.model.config.parsing import Entry, KeyRefusedError
from pose_sim.model.config.values import Number, Real, Reals, RefusedError, refusal
from pose_sim.model.description import Model
from pose_sim.model.limits import MAX_MOTORS
from pose_sim.model.transmission_settings import MOTOR_KEYS, TransmissionSettings
from pose_sim.rotations import Array

_GEARING = ("joints", "matrix")
_SETTLED = "settled when the simulator is built."


def configure_transmissions(
    model: Model, entries: Mapping[str, Entry], worlds: int, *, building: bool
) -> dict[str, TransmissionSettings]:
    """One that is configured takes the place of the URDF's on the same joints."""
    known = model.settings.transmissions
    configured = {}
    for name, entry in entries.items():
        own = known.get(name)
        if own is None or any(
            entry.values.get(key, getattr(own, key)) != getattr(own, key) for key in _GEARING
        ):
            if not building:
                raise entry.error(
                    "", f"which transmissions exist, and their joints and matrix, is {_SETTLED}"
                )
            own = _geared(model, name, entry)
        values = {
            key: _per_motor(entry, key, len(own.matrix), worlds) for key in MOTOR_KEYS if key in entry.values
        }
        configured[name] = replace(own, **values)  # type: ignore[arg-type]
    taken = [set(own.joints) for own in configured.values()] if building else []
    found = {name: own for name, own in known.items() if set(own.joints) not in taken} | configured
    if (count := sum(len(own.matrix) for own in found.values())) > MAX_MOTORS:
        raise KeyRefusedError(("transmissions",), f"there are {count} motors, and the limit is {MAX_MOTORS}.")
    return found


def _geared(model: Model, name: str, entry: Entry) -> TransmissionSettings:
    known = model.settings.transmissions
    joints, matrix = (entry.values.get(key, getattr(known.get(name), key, ())) for key in _GEARING)
    if not (joints and matrix):
        others = f" The URDF has none of this name. {suggestion(name, known)}" if known else ""
        raise entry.error("", f"a transmission needs joints and a matrix.{others}")
    for joint in joints:
        if joint not in model.joint:
            raise entry.error(
                "joints", f"no movable joint is named {joint!r}. {suggestion(joint, model.joint)}"
            )
        if (count := model.joint[joint].dof_count) > 1:
            raise entry.error("joints", f"{joint!r} has {count} DoFs, and a motor turns with joints of one.")
    if len(matrix[0]) != len(joints):
        cause = f"needs a column for each of the {len(joints)} joints, and has {len(matrix[0])}."
        raise entry.error("matrix", cause)
    return TransmissionSettings.ideal(joints, matrix)


def _per_motor(entry: Entry, key: str, motors: int, worlds: int) -> tuple[Number, ...]:
    given: Array = entry.values[key]
    try:
        if np.any(given < 0):
            raise refusal("numbers >= 0", given)
        if given.ndim == 0 or (motors == 1 and given.ndim == 1 and worlds > 1 and len(given) > 1):
            return (Real().parse(given, worlds),) * motors
        if given.shape[-1] != motors:
            raise refusal(f"a number for each of the matrix's {motors} rows", given)
        return Reals(motors).parse(given, worlds)
    except RefusedError as cause:
        raise entry.error(key, cause) from None
