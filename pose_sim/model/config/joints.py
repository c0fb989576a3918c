"""The joints section of a configuration, applied: who is passive, ranges, and where joints start."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from pose_sim.errors import suggestion
from pose_sim.model.config.entries import Changes, assign, gather
from pose_sim.model.config.keys import JOINT
from pose_sim.model.config.parsing import Entry
from pose_sim.model.config.values import Number, Real, Reals, RefusedError
from pose_sim.model.description import Joint, Mimic, Model
from pose_sim.model.joint_settings import JointSettings
from pose_sim.model.notes import Notes

_GAINS = ("stiffness", "damping")
_PLACEMENT = ("initial_position", "lower_limit", "upper_limit")
_OUTPUT = "encoder.output_joint"


def configure_joints(
    model: Model, entries: Mapping[str, Entry], worlds: int, notes: Notes, *, building: bool
) -> dict[str, JointSettings]:
    """Every joint's settings after these entries, when the model is built or later."""
    for name, entry in entries.items():
        if name not in model.joint and any(joint.name == name for joint in model.joints):
            raise entry.error("", f"{name!r} is a fixed joint, which has no settings.")
    settings = dict(model.settings.joints)
    outputs = {own.encoder.output_joint for own in settings.values()}
    if building:
        outputs = _check_outputs(model, _gather(model, entries, set()))
    changes = _gather(model, entries, outputs)
    if building:
        changes = {name: changes.get(name, Changes()) for name in settings}
    for name, own in changes.items():
        joint = model.joint[name]
        values = _values(joint, own, worlds)
        values |= _gains(joint, own, name in outputs, notes, building)
        if not building:
            values |= _unsettled(name, settings[name], own)
        elif values.get(_OUTPUT):
            values.setdefault("encoder.side", "output")
        settings[name] = assign(settings[name], values)
        _check_motor(name, settings[name], own)
    moved = {
        name for name, own in changes.items() if building or not own.values.keys().isdisjoint(_PLACEMENT)
    }
    for joint in sorted(model.movable_joints, key=lambda joint: joint.mimic is not None) if moved else ():
        own = changes.get(joint.name, Changes())
        if joint.mimic and (joint.name in moved or joint.mimic.leader in moved):
            settings[joint.name] = _following(joint, joint.mimic, settings, own, notes)
        elif joint.dof_count == 1 and joint.name in moved:
            settings[joint.name] = _in_range(joint.name, settings[joint.name], own)
    return settings


def _gather(model: Model, entries: Mapping[str, Entry], outputs: set[str | None]) -> dict[str, Changes]:
    def skips(name: str, key: str) -> bool:
        joint = model.joint[name]
        if joint.type == "floating" or not JOINT[key].applies_to(joint):
            return True
        if key == "initial_position":
            return joint.dof_count > 1 or joint.mimic is not None or name in outputs
        driving = key in _GAINS or key == "gravity_compensation" or JOINT[key].scope == "drive"
        return driving and (joint.mimic is not None or name in outputs)

    return gather(entries, model.joint, "joint", skips)


def _check_outputs(model: Model, changes: Mapping[str, Changes]) -> set[str | None]:
    """The joints that encoders read beyond their motors."""
    outputs = {name: own.values[_OUTPUT] for name, own in changes.items() if own.values.get(_OUTPUT)}
    for name, output_name in outputs.items():
        motor, output = model.joint[name], model.joint.get(output_name)
        if output is None:
            cause = f"is no movable joint. {suggestion(output_name, model.joint)}"
        elif output is motor:
            cause = "is the motor's own joint."
        elif output.dof_count > 1:
            cause = f"has {output.dof_count} DoFs, and an encoder reads one."
        elif (output.type == "prismatic") != (motor.type == "prismatic"):
            cause = f"is {output.type}, and its motor's joint {name!r} is {motor.type}."
        elif output.mimic:
            cause = f"is driven: it mimics {output.mimic.leader!r}."
        elif output_name in outputs:
            cause = "has an output joint of its own."
        elif changes[name].values.get("backlash") is not None:
            cause = f"is the play of {name!r}, which has backlash too. Use one or the other."
        else:
            continue
        raise changes[name].error(f"the output joint {output_name!r} {cause}", _OUTPUT)
    return set(outputs.values())


def _values(joint: Joint, changes: Changes, worlds: int) -> dict[str, Any]:
    values = dict(changes.values)
    for key in values:
        if not JOINT[key].applies_to(joint):
            reason = f"mimics {joint.mimic.leader!r}" if joint.mimic else f"has {joint.dof_count} DoFs"
            raise changes.error(f"{joint.name!r} {reason}, and so cannot have this key.", key)
    if (start := values.get("initial_position")) is not None:
        try:
            if joint.dof_count > 1 or start.shape in ((1,), (worlds, 1)):
                values["initial_position"] = Reals(joint.dof_count).parse(start, worlds)
            else:
                values["initial_position"] = (Real().parse(start, worlds),)
        except RefusedError as cause:
            raise changes.error(cause, "initial_position") from None
    return values


def _gains(joint: Joint, changes: Changes, is_output: bool, notes: Notes, building: bool) -> dict[str, Any]:
    gains = {key: changes.values[key] for key in _GAINS if key in changes.values}
    driven = [key for key, gain in gains.items() if gain is not None and np.any(gain)]
    if is_output and driven:
        raise changes.error(f"{joint.name!r} is an encoder's output joint, and cannot be driven.", *driven)
    if joint.mimic and driven:
        notes.add("Gains are ignored on mimic followers, which their leaders drive", joint.name)
    if is_output or joint.mimic:
        return dict.fromkeys(_GAINS, 0.0)
    if building and not (joint.has_motor or gains):
        notes.add(
            "Joints with no command interface in <ros2_control> have no motor, unless given gains", joint.name
        )
        return dict.fromkeys(_GAINS, 0.0) | {
            "gravity_compensation": changes.values.get("gravity_compensation", False)
        }
    if joint.type == "floating":
        gains = {key: 0.0 if gain is None else gain for key, gain in gains.items()}
    if building and (joint.type == "floating" or any(gain is not None for gain in gains.values())):
        return dict.fromkeys(_GAINS, 0.0) | gains
    return gains


def _unsettled(name: str, settings: JointSettings, changes: Changes) -> dict[str, Any]:
    """Refuses a change of the mechanism. No play is what a backlash of zero asks of a joint without any."""
    if changes.values.get(_OUTPUT, settings.encoder.output_joint) != settings.encoder.output_joint:
        raise changes.error("output joints are settled when the simulator is built.", _OUTPUT)
    play = changes.values.get("backlash", settings.backlash)
    if settings.backlash is None and play is not None and np.any(play):
        cause = f"{name!r} was built without backlash. Give it one at the start, if only 0."
        raise changes.error(cause, "backlash")
    if settings.backlash is not None and play is None:
        raise changes.error(
            f"{name!r} was built with backlash, which can be set to 0 but not removed.", "backlash"
        )
    return {"backlash": None} if settings.backlash is None else {}


def _check_motor(name: str, settings: JointSettings, changes: Changes) -> None:
    keys = ("motor.no_load_speed", "motor.stall_effort")
    if changes.values.keys().isdisjoint(keys):
        return
    if np.any(np.isfinite(settings.motor.no_load_speed) & np.isinf(settings.motor.stall_effort)):
        raise changes.error(f"the motor of {name!r} has a no_load_speed, and so needs a stall_effort.", *keys)


def _in_range(name: str, settings: JointSettings, changes: Changes) -> JointSettings:
    lower, upper, (start,) = settings.lower_limit, settings.upper_limit, settings.initial_position
    if np.any(lower > upper):
        cause = f"the lower limit of {name!r}, {lower}, is above its upper limit, {upper}."
        raise changes.error(cause, "lower_limit", "upper_limit")
    inside = np.clip(start, lower, upper)
    if "initial_position" in changes.values and np.any(np.abs(inside - start) > 1e-9):
        raise changes.error(
            f"{start} is outside the range of {name!r}, [{lower}, {upper}].", "initial_position"
        )
    return replace(settings, initial_position=(_number(inside),))


def _following(
    joint: Joint, mimic: Mimic, settings: Mapping[str, JointSettings], changes: Changes, notes: Notes
) -> JointSettings:
    """A follower starts where its leader puts it, and only a configured limit of its own holds it back."""
    own, leader = settings[joint.name], settings[mimic.leader]

    lowest, highest = mimic.range(leader.lower_limit, leader.upper_limit)
    reach = {
        "lower_limit": np.minimum(own.lower_limit, lowest),
        "upper_limit": np.maximum(own.upper_limit, highest),
    }
    widened = {key: _number(limit) for key, limit in reach.items() if key not in changes.values}
    if not all(np.allclose(limit, getattr(own, key), rtol=0, atol=1e-9) for key, limit in widened.items()):
        notes.add("The range of mimic followers is widened to where their leaders take them", joint.name)
    start = mimic.position(leader.initial_position[0])
    if "initial_position" in changes.values and not np.allclose(own.initial_position[0], start):
        notes.add(
            "initial_position is ignored on mimic followers, which start with their leaders", joint.name
        )
    own = assign(own, {**widened, "initial_position": (start,)})
    if np.any((start < own.lower_limit) | (start > own.upper_limit)):
        cause = f"{mimic.leader!r} starts {joint.name!r} at {start}, outside its range."
        raise changes.error(cause, "lower_limit", "upper_limit")
    return own


def _number(value: Any) -> Number:
    return float(value) if np.ndim(value) == 0 else np.asarray(value, float)
