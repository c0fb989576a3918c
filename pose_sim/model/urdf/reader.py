"""One URDF, as a tree of links and joints with the settings that it gives them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import cast

from pose_sim.errors import suggestion
from pose_sim.model import inertia
from pose_sim.model.description import DOF_COUNT, Joint, JointType, Link
from pose_sim.model.joint_settings import JointSettings
from pose_sim.model.notes import Notes
from pose_sim.model.settings import LinkSettings
from pose_sim.model.transmission_settings import TransmissionSettings
from pose_sim.model.urdf.markup import Element
from pose_sim.model.urdf.mimics import read_mimics
from pose_sim.model.urdf.published import SIMULATED_TYPE
from pose_sim.model.urdf.ros2_control import Listing, note_unserved, read_listings, without_motors
from pose_sim.model.urdf.shapes import ShapeReader, as_vector, read_origin
from pose_sim.model.urdf.slips import note_slips
from pose_sim.model.urdf.source import Source
from pose_sim.model.urdf.transmissions import read_transmissions
from pose_sim.rotations import unit

_UNBOUNDED = (-math.inf, math.inf)


@dataclass(frozen=True)
class UrdfTree:
    """What a URDF says, repaired. A joint's initial position is yet to be brought into its range."""

    name: str
    root: str
    links: tuple[Link, ...]
    joints: tuple[Joint, ...]
    link_settings: dict[str, LinkSettings]
    joint_settings: dict[str, JointSettings]
    transmissions: dict[str, TransmissionSettings]


def read_urdf(source: Source, prefix: str, notes: Notes) -> UrdfTree:
    """The tree of a description, with a prefix before the name of each link and joint."""
    robot = source.robot
    links, joints = _by_name(robot.all("link"), prefix), _by_name(robot.all("joint"), prefix)
    if not links:
        hint = " If it only defines macros, load the file that calls them." if "xacro" in robot.source else ""
        raise robot.error(f"the robot has no links.{hint}")
    note_slips(robot, prefix, notes)
    parsed = {name: _joint(name, element, prefix, links) for name, element in joints.items()}
    root = _root(parsed.values(), joints, links)
    listings = read_listings(robot, prefix, joints, notes)
    mimics = read_mimics(parsed, joints, listings, prefix, notes)
    settings = {}
    for name, joint in parsed.items():
        if joint.dof_count:
            settings[name] = _joint_settings(joint, joints[name], notes)
        if joint.dof_count == 1:
            listing, soft = (
                listings.get(name, Listing()),
                _soft_range(joint, joints[name], settings[name], notes),
            )
            interfaces = listing.command_interfaces if name in listings else None
            parsed[name] = replace(
                joint, mimic=mimics.get(name), soft_range=soft, command_interfaces=interfaces
            )
            start = _start(parsed[name], listing, settings[name], notes)
            settings[name] = replace(settings[name], initial_position=(start,))
            note_unserved(name, listing, settings[name], notes)
    for name in without_motors(listings, mimics, settings, notes):
        parsed[name] = replace(parsed[name], has_motor=False)
    shapes = ShapeReader(source, notes)
    return UrdfTree(
        name=robot.attributes.get("name", "").strip() or "robot",
        root=root,
        links=tuple(Link(name, shapes.read(element, "visual", name)) for name, element in links.items()),
        joints=tuple(parsed.values()),
        link_settings={name: _inertial(name, element, notes) for name, element in links.items()},
        joint_settings=settings,
        transmissions=read_transmissions(robot, parsed, prefix, notes),
    )


def parents_first(root: str, joints: Iterable[Joint]) -> list[Joint]:
    """The joints that hang from a link, each after the joint of its parent."""
    outbound: dict[str | None, list[Joint]] = {}
    for joint in joints:
        outbound.setdefault(joint.parent, []).append(joint)
    ordered = list(outbound.get(root, ()))
    for joint in ordered:
        ordered.extend(outbound.get(joint.child, ()))
    return ordered


def _by_name(elements: list[Element], prefix: str) -> dict[str, Element]:
    named: dict[str, Element] = {}
    for element in elements:
        earlier = named.setdefault(prefix + element.required("name"), element)
        if earlier is not element:
            raise element.error(f"the name is repeated: line {earlier.line} has it too.")
    return named


def _joint(name: str, element: Element, prefix: str, links: dict[str, Element]) -> Joint:
    kind = element.required("type")
    if kind == "floating":
        kind = element.attributes.get(SIMULATED_TYPE, kind)
    if kind not in DOF_COUNT:
        raise element.error(f"unknown type {kind!r}. {suggestion(kind, DOF_COUNT)}")
    ends = []
    for end in map(element.optional, ("parent", "child")):
        ends.append(prefix + end.required("link"))
        if ends[-1] not in links:
            raise end.error(f"unknown {end.tag} link {ends[-1]!r}. {suggestion(ends[-1], links)}")
    joint = Joint(name, cast(JointType, kind), ends[0], ends[1], read_origin(element))
    if kind in ("fixed", "spherical", "floating"):
        return joint
    axis = element.optional("axis")
    if direction := unit(axis.numbers("xyz", 3, joint.axis)):
        return replace(joint, axis=as_vector(direction))
    raise axis.error("the axis is zero.")


def _root(joints: Iterable[Joint], elements: dict[str, Element], links: dict[str, Element]) -> str:
    advice = "A URDF is a tree: close loops with extra_joints in the configuration."
    inbound: dict[str, Joint] = {}
    for joint in joints:
        if (other := inbound.setdefault(joint.child, joint)) is not joint:
            raise elements[joint.name].error(
                f"{joint.child!r} is already the child of {other.name!r}. {advice}"
            )
    roots = [name for name in links if name not in inbound]
    if len(roots) > 1:
        raise links[roots[1]].error(f"no joint joins it to {roots[0]!r}. A URDF has one root link.")
    reached = {joint.name for root in roots for joint in parents_first(root, inbound.values())}
    for name, element in elements.items():
        if name not in reached:
            raise element.error(f"it hangs from a cycle of joints. {advice}")
    return roots[0]


def _joint_settings(joint: Joint, element: Element, notes: Notes) -> JointSettings:
    limit, dynamics = element.optional("limit"), element.optional("dynamics")
    bounds = {kind: limit.number(kind, math.inf, limit=True) for kind in ("effort", "velocity")}
    for kind, bound in bounds.items():
        if bound <= 0:
            notes.add(f"Joints whose {kind} limit is zero or less have no {kind} limit", joint.name)
            bounds[kind] = math.inf
    lower, upper = _range(joint, limit, notes)
    return JointSettings(
        effort_limit=bounds["effort"],
        velocity_limit=bounds["velocity"],
        lower_limit=lower,
        upper_limit=upper,
        passive_damping=_not_negative(dynamics, "damping"),
        friction=_not_negative(dynamics, "friction"),
        initial_position=(0.0,) * joint.dof_count,
    )


def _range(joint: Joint, limit: Element, notes: Notes) -> tuple[float, float]:
    lower, upper = (limit.number(end, 0.0, limit=True) for end in ("lower", "upper"))
    if joint.type not in ("revolute", "prismatic"):
        if lower < upper and (lower, upper) != _UNBOUNDED:
            notes.add(f"Position limits are ignored on {joint.type} joints, which are unbounded", joint.name)
        return _UNBOUNDED
    if lower >= upper:
        notes.add("Joints whose lower limit is not below the upper one have no position limits", joint.name)
        return _UNBOUNDED
    return lower, upper


def _soft_range(joint: Joint, element: Element, hard: JointSettings, notes: Notes) -> tuple[float, float]:
    safety = element.optional("safety_controller")
    lower = safety.number("soft_lower_limit", -math.inf, limit=True)
    upper = safety.number("soft_upper_limit", math.inf, limit=True)
    if joint.type == "continuous" or lower == upper == 0:
        return _UNBOUNDED
    if lower >= upper or lower > hard.upper_limit or upper < hard.lower_limit:
        notes.add("Soft limits that are empty or outside the joint's range are ignored", joint.name)
        return _UNBOUNDED
    return lower, upper


def _start(joint: Joint, listing: Listing, settings: JointSettings, notes: Notes) -> float:
    """The <ros2_control> initial value, else the point nearest zero of the soft range."""
    if (value := listing.initial_position) is None:
        return min(max(0.0, joint.soft_range[0]), joint.soft_range[1])
    if not (joint.mimic or settings.lower_limit <= value <= settings.upper_limit):
        notes.add("Joints whose <ros2_control> initial value is out of range start at a limit", joint.name)
    return value


def _inertial(name: str, link: Element, notes: Notes) -> LinkSettings:
    if (element := link.first("inertial")) is None:
        return LinkSettings()
    mass, origin = _not_negative(element.optional("mass"), "value"), read_origin(element)
    moments = element.optional("inertia")
    matrix = inertia.to_matrix(
        [moments.number(key, 0.0) for key in ("ixx", "ixy", "ixz", "iyy", "iyz", "izz")]
    )
    if (nearest := inertia.repaired(matrix, mass)) is not None:
        notes.add("Links with a zero, indefinite or impossible inertia have the nearest valid one", name)
        matrix = nearest
    return LinkSettings(mass, origin[:3], inertia.to_entries(inertia.rotated(matrix, origin[3:])))


def _not_negative(element: Element, attribute: str) -> float:
    if (value := element.number(attribute, 0.0)) < 0:
        raise element.error(f'<{element.tag} {attribute}="{value:g}"> is negative.')
    return value
