"""The force sensors and IMUs of a URDF's <gazebo> tags, which are written in SDF."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from pose_sim import rotations
from pose_sim.errors import suggestion
from pose_sim.model.description import IDENTITY, Model, Pose
from pose_sim.model.urdf.markup import Element, parse_xml
from pose_sim.model.urdf.shapes import as_pose

Kind = Literal["force_torque", "imu"]

_QUANTITIES = {"force_torque": ("force", "torque"), "imu": ("angular_velocity", "linear_acceleration")}
_OF_CLASSIC = {"angular_velocity": "rate", "linear_acceleration": "accel"}  # Up to SDF 1.5.
_UNSIMULATED = ("dynamic_bias_stddev", "precision")


class Gaussian(NamedTuple):
    """The <noise> of one axis. A bias is drawn once, and has either sign."""

    mean: float = 0.0
    stddev: float = 0.0
    bias_mean: float = 0.0
    bias_stddev: float = 0.0


@dataclass(frozen=True)
class GazeboSensor:
    link: str
    """For a force sensor, the child of its joint."""
    link_from_sensor: Pose
    frame: str
    """The axes of its readings: the `sensor`'s, or those of its joint's `child` or `parent`."""
    is_reversed: bool
    """Whether it reads the parent's side on the child's."""
    noise: dict[str, list[Gaussian]]
    """Each quantity's x, y and z."""
    unsimulated: tuple[str, ...]
    """Its tags that would change its readings, and have no effect."""


def gazebo_sensor(model: Model, name: str, kind: Kind) -> GazeboSensor | None:
    """The robot's sensor of that name and kind, if it has one."""
    for gazebo in parse_xml(model.urdf, "the robot's description").all("gazebo"):
        for sensor in gazebo.all("sensor"):
            if [sensor.attributes.get(key, "").strip() for key in ("name", "type")] == [name, kind]:
                return _read(sensor, _link(gazebo, model, kind), kind)
    return None


def _link(gazebo: Element, model: Model, kind: Kind) -> str:
    links = {link.name: link.name for link in model.links}
    joints = {joint.name: joint.child for joint in model.joints}
    known = links | joints if kind == "force_torque" else joints | links  # Both may have one name.
    if (reference := gazebo.required("reference")) not in known:
        raise gazebo.error(
            f"<gazebo> refers to no link or joint {reference!r}. {suggestion(reference, known)}"
        )
    return known[reference]


def _read(sensor: Element, link: str, kind: Kind) -> GazeboSensor:
    own = sensor.optional(kind)
    unsimulated = [each.tag for each in own.walk() if each.tag in _UNSIMULATED and _number(each)]
    if own.optional("orientation_reference_frame").optional("localization").text.strip() not in ("", "ENU"):
        unsimulated.append("orientation_reference_frame")
    direction = _choice(own.optional("measure_direction"), "child_to_parent", "parent_to_child")
    return GazeboSensor(
        link,
        _pose(sensor.optional("pose")),
        "sensor" if kind == "imu" else _choice(own.optional("frame"), "child", "parent", "sensor"),
        direction == "parent_to_child",
        {quantity: [_gaussian(own, quantity, axis) for axis in "xyz"] for quantity in _QUANTITIES[kind]},
        tuple(dict.fromkeys(unsimulated)),
    )


def _pose(pose: Element) -> Pose:
    if frame := pose.attributes.get("relative_to", "").strip():
        raise pose.error(f"a sensor's <pose> is read in its own link or joint, not relative to {frame!r}.")
    if not pose.text.strip():
        return IDENTITY
    is_quaternion = pose.attributes.get("rotation_format") == "quat_xyzw"
    values = pose.parse(pose.text, "a sensor's <pose>", 7 if is_quaternion else 6)
    if not is_quaternion:
        in_degrees = pose.attributes.get("degrees", "").strip().lower() in ("true", "1")
        return as_pose(
            (*values[:3], *rotations.from_rpy(np.radians(values[3:]) if in_degrees else values[3:]))
        )
    if not (rotation := rotations.unit(values[3:])):
        raise pose.error("the quaternion of a sensor's <pose> is zero.")
    return as_pose(values[:3] + rotation)


def _gaussian(sensor: Element, quantity: str, axis: str) -> Gaussian:
    classic = sensor.optional("noise").optional(_OF_CLASSIC.get(quantity, quantity))
    noise = sensor.optional(quantity).optional(axis).first("noise") or classic
    if noise.attributes.get("type") == "none":
        return Gaussian()
    return Gaussian(*(_number(noise.optional(tag)) for tag in Gaussian._fields))


def _number(element: Element) -> float:
    return element.parse(element.text.strip() or "0", f"a sensor's <{element.tag}>", 1)[0]


def _choice(element: Element, default: str, *others: str) -> str:
    if (text := element.text.strip() or default) not in (default, *others):
        raise element.error(
            f"a sensor's <{element.tag}> cannot be {text!r}. {suggestion(text, (default, *others))}"
        )
    return text
