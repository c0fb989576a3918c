"""Slips that leave a URDF valid and the robot different: misspelt names, and angles in degrees.

Any tool may add its own tags and attributes, so one that is merely unknown gets no note.
"""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import islice

from pose_sim.errors import ModelError, misspelt
from pose_sim.model.notes import Notes
from pose_sim.model.urdf.markup import Element

_SHAPE = ("name", "origin geometry material")
_INTERFACE = ("name data_type size", "param limits")
_VOCABULARY: Mapping[
    str, tuple[str, str]
] = {  # An element's attributes and children, by its tag or its path.
    "robot": ("name version", "link joint material ros2_control transmission gazebo sensor"),
    "link": ("name", "inertial visual collision"),
    "inertial": ("", "origin mass inertia"),
    "mass": ("value", ""),
    "inertia": ("ixx ixy ixz iyy iyz izz", ""),
    "visual": _SHAPE,
    "collision": _SHAPE,
    "geometry": ("", "box cylinder capsule sphere mesh"),
    "mesh": ("filename scale", ""),
    "origin": ("xyz rpy quat_xyzw", ""),
    "joint": ("name type", "parent child origin axis limit dynamics mimic safety_controller calibration"),
    "axis": ("xyz", ""),
    "limit": ("lower upper effort velocity", ""),
    "dynamics": ("damping friction", ""),
    "mimic": ("joint multiplier offset", ""),
    "safety_controller": ("soft_lower_limit soft_upper_limit k_position k_velocity", ""),
    "ros2_control": ("name type", "hardware joint sensor gpio transmission"),
    "ros2_control/joint": ("name mimic", "command_interface state_interface param limits"),
    "command_interface": _INTERFACE,
    "state_interface": _INTERFACE,
}
_REPEATABLE = {"link", "joint", "visual", "collision", "ros2_control", "command_interface", "state_interface"}
_PARAMETERS = ("initial_value", "min", "max")
_SURELY_DEGREES = (15, 720)  # Wrists reach two turns in radians, and a far larger limit stands for none.
_MOST_UNKNOWN = 5000  # Comparing names is slow.

_misspelt = lru_cache(misspelt)


def note_slips(robot: Element, prefix: str, notes: Notes) -> None:
    def note(sentence: str, element: Element) -> None:
        owner = f" ({element.owner})" if element.owner else ""
        notes.add(sentence, f"{prefix.rstrip('/')} line {element.line}{owner}".lstrip())

    for element, name, valid, form in islice(_unknown_names(robot), _MOST_UNKNOWN):
        if ":" not in name and (meant := _misspelt(name, valid)):  # A prefix marks a name as another tool's.
            note(f"{form.format(name)} is ignored. If {form.format(meant)} was meant, correct it", element)
    for joint in robot.all("joint"):
        if joint.attributes.get("type", "").strip() == "revolute" and _has_limits_in_degrees(joint):
            note("Limits that look like degrees are read as radians", joint)
    for owner in (*robot.all("joint"), *(part for link in robot.all("link") for part in link.children)):
        if (origin := owner.first("origin")) and any(map(_is_round_degrees, _numbers(origin, "rpy", 3))):
            note("An rpy that looks like degrees is read as radians", origin)


def _unknown_names(element: Element, parent: str = "") -> Iterator[tuple[Element, str, tuple[str, ...], str]]:
    """Each with its element, the names that could still stand in its place, and the form that they take."""
    if (known := _VOCABULARY.get(f"{parent}/{element.tag}") or _VOCABULARY.get(element.tag)) is None:
        return
    attributes, tags = (names.split() for names in known)
    absent = tuple(name for name in attributes if name not in element.attributes)
    for name in element.attributes:
        if name not in attributes:
            yield element, name, absent, f"<{element.tag} {{}}=...>"
    present = {child.tag for child in element.children} - _REPEATABLE
    absent = tuple(tag for tag in tags if tag not in present)
    for child in element.children:
        if child.tag not in tags:
            yield child, child.tag, absent, "<{}>"
        elif child.tag != "param":
            yield from _unknown_names(child, element.tag)
        elif known is _INTERFACE and (name := child.attributes.get("name", "").strip()) not in _PARAMETERS:
            yield child, name, _PARAMETERS, '<param name="{}">'


def _has_limits_in_degrees(joint: Element) -> bool:
    limit = joint.optional("limit")
    widest = max(map(abs, (*_numbers(limit, "lower", 1), *_numbers(limit, "upper", 1))), default=0)
    return _is_degrees(widest)


def _is_degrees(angle: float) -> bool:
    """Large, and no whole number of half turns."""
    least, most = _SURELY_DEGREES
    return least <= abs(angle) <= most and (angle.is_integer() or abs(math.remainder(angle, math.pi)) > 0.02)


def _is_round_degrees(angle: float) -> bool:
    return angle.is_integer() and _is_degrees(angle)


def _numbers(element: Element, attribute: str, count: int) -> tuple[float, ...]:
    with suppress(ModelError):
        return element.numbers(attribute, count, ())
    return ()
