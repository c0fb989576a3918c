"""The user's own URDF, with the configured values written into it.

What it cannot hold is found by loading the result, and comparing its settings with those that were asked for.
"""

import math
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element as Node
from xml.parsers import expat

from pose_sim import rotations
from pose_sim.calibration.export.markup import Export, add, assign, child, listed
from pose_sim.calibration.export.masses import assumed_armatures, loaded
from pose_sim.calibration.export.omissions import omissions
from pose_sim.model import Model, load_model
from pose_sim.model.bodies import WORLD
from pose_sim.model.description import IDENTITY, Joint, Link
from pose_sim.model.joint_settings import JointSettings
from pose_sim.model.packages import Packages
from pose_sim.model.settings import LinkSettings, Settings
from pose_sim.model.urdf.markup import LARGEST
from pose_sim.model.urdf.published import SIMULATED_TYPE, roll_pitch_yaw
from pose_sim.simulator import Simulator, batch_of

_MOMENTS = ("ixx", "ixy", "ixz", "iyy", "iyz", "izz")
_FRICTION_KEYS = ("friction", "friction_across", "friction_direction", "friction_frame")


def as_urdf(sim: Simulator, packages: Packages, folder: Path) -> Export:
    """`packages` finds the files that the description names, and the result is for `folder`."""
    model = sim.declared_model
    robot, preamble = _parsed(model.urdf)
    missing = list(_relocate(robot, packages, folder))
    links = {node.attrib["name"]: node for node in robot.findall("link")}
    for name, node in links.items():
        _write_inertial(node, loaded(model.settings.links[name]))
    for node in robot.findall("joint"):
        _write_joint(robot, node, model.inbound_joint[child(node, "child").attrib["link"]], model.settings)
    _mount(robot, model.joints[0], model.settings)

    def read_back() -> Settings:
        return load_model(ElementTree.tostring(robot, encoding="unicode")).settings

    plain, own = read_back(), [link for link in model.links if link.name in links]
    for link in own:
        _write_friction(robot, link, model.settings.links[link.name], plain.links[link.name])

    written = read_back()
    capsules = (link.name for link in own if any(shape.kind == "capsule" for shape in link.collisions))
    balls = (node.attrib["name"] for node in robot.findall("joint") if SIMULATED_TYPE in node.attrib)
    rotors = (batch_of(sim).tree.joints[dof].name for dof in assumed_armatures(sim))
    left_out = [
        *omissions(_of_robot(model, written, links), written),
        *listed("The caps of capsules, which become cylinders", capsules),
        *listed("Spherical joints, which programs other than pose_sim read as floating", balls),
    ]
    notes = [
        *listed("A URDF has no drives. pose_sim chooses automatic gains again for", sim.automatic_joints),
        *listed("pose_sim assumes an armature, where none is given, for", rotors),
        *listed("Files that were not found keep their addresses", missing),
    ]
    return Export(robot, left_out, notes, preamble)


def _parsed(text: str) -> tuple[Node, list[Node]]:
    """The root with its comments, and those outside it. A prefix stays a part of its tag, declared or not."""
    builder, parser = ElementTree.TreeBuilder(insert_comments=True), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler, parser.CommentHandler = builder.data, builder.comment
    builder.start("document", {})
    parser.Parse(text, True)
    nodes = list(builder.end("document"))
    for node in nodes:
        node.tail = None
    (robot,) = (node for node in nodes if node.tag == "robot")
    return robot, [node for node in nodes if node is not robot]


def _relocate(robot: Node, packages: Packages, folder: Path) -> Iterator[str]:
    """Makes absolute each address that would not lead to its file from there. Yields those of no file."""
    there = Packages(folder)
    for node in (node for link in robot if link.tag in ("link", "material") for node in link.iter()):
        if node.tag not in ("mesh", "texture") or not (address := node.get("filename")):
            continue
        if (file := packages.file(address)) is None:
            yield address
            continue
        package, _, path = address.removeprefix("package://").partition("/")
        start = there.find(package) if address.startswith("package://") else None
        plain = start / path if start else folder / address.removeprefix("file://")
        if not (plain.is_file() and plain.samefile(file)):
            node.set("filename", f"file://{file.resolve()}")


def _write_inertial(node: Node, link: LinkSettings) -> None:
    if link.mass or any(link.inertia) or node.find("inertial") is not None:
        inertial = child(node, "inertial")
        assign(child(inertial, "origin"), xyz=link.center, rpy=(0, 0, 0))
        assign(child(inertial, "mass"), value=link.mass)
        assign(child(inertial, "inertia"), **dict(zip(_MOMENTS, link.inertia, strict=True)))


def _write_joint(robot: Node, node: Node, joint: Joint, settings: Settings) -> None:
    assign(node, name=joint.name)
    if joint.type == "planar":
        node.attrib.pop(SIMULATED_TYPE, None)
        assign(node, type="planar")
    if not joint.dof_count:
        return
    own = settings.joints[joint.name]
    _write_limits(node, joint, own)
    if own.passive_damping or own.friction or node.find("dynamics") is not None:
        assign(child(node, "dynamics"), damping=own.passive_damping, friction=own.friction)
    if joint.mimic is None:
        node[:] = [each for each in node if each.tag != "mimic"]
    elif node.find("mimic") is None:  # Only <ros2_control> had it.
        add(
            node,
            "mimic",
            joint=joint.mimic.leader,
            multiplier=joint.mimic.multiplier,
            offset=joint.mimic.offset,
        )
    if joint.dof_count == 1:
        _write_start(robot, joint.name, float(own.initial_position[0]))


def _write_limits(node: Node, joint: Joint, own: JointSettings) -> None:
    limits = {"effort": own.effort_limit, "velocity": own.velocity_limit}
    if joint.type == "continuous" and (math.isfinite(own.lower_limit) or math.isfinite(own.upper_limit)):
        assign(node, type="revolute")
    if node.get("type") in ("revolute", "prismatic"):
        limits |= {"lower": own.lower_limit, "upper": own.upper_limit}
    if node.find("limit") is not None or any(map(math.isfinite, limits.values())):
        assign(
            child(node, "limit"), **{key: max(-LARGEST, min(float(x), LARGEST)) for key, x in limits.items()}
        )


def _write_start(robot: Node, name: str, start: float) -> None:
    """Only a joint whose position <ros2_control> lists has a place for it."""
    for listing in (node for node in robot.findall("ros2_control/joint") if node.get("name") == name):
        for state in listing.findall("state_interface[@name='position']"):
            given = state.find("param[@name='initial_value']")
            if given is not None or start:
                (add(state, "param", name="initial_value") if given is None else given).text = repr(start)


def _mount(robot: Node, joint: Joint, settings: Settings) -> None:
    """A base that moves or has a pose hangs from a link `world`. Its joint comes first, as its DoFs do."""
    if joint.type == "fixed" and joint.parent_from_joint == IDENTITY:
        return
    node = assign(Node("joint"), type=joint.type)
    add(node, "parent", link=WORLD)
    add(node, "child", link=joint.child)
    add(node, "origin", xyz=joint.parent_from_joint[:3], rpy=roll_pitch_yaw(*joint.parent_from_joint[3:]))
    if joint.type == "planar":
        add(node, "axis", xyz=joint.axis)
    _write_joint(robot, node, joint, settings)
    robot[:0] = assign(Node("link"), name=WORLD), node


def _write_friction(robot: Node, link: Link, own: LinkSettings, written: LinkSettings) -> None:
    if all(getattr(own, key) == getattr(written, key) for key in _FRICTION_KEYS):
        return
    for gazebo in (node for node in robot.findall("gazebo") if node.get("reference") == link.name):
        for parent in (gazebo, *gazebo.findall(".//friction/ode")):
            parent[:] = [each for each in parent if each.tag not in ("mu", "mu1", "mu2", "fdir1")]
    if own.friction is None:
        return
    gazebo = add(robot, "gazebo", reference=link.name)
    for tag, value in (("mu1", own.friction), ("mu2", own.friction_across)):
        add(gazebo, tag).text = repr(float(own.friction if value is None else value))
    if own.friction_across is not None and (direction := own.friction_direction):
        node = add(gazebo, "fdir1")
        if own.friction_frame:
            robot.attrib.setdefault("xmlns:gz", "http://gazebosim.org/schema")
            node.set("gz:expressed_in", own.friction_frame)
        elif link.collisions:  # Gazebo takes it in the shape's frame.
            shape_from_link = rotations.conjugate(link.collisions[0].link_from_shape[3:])
            direction = tuple(rotations.rotate(shape_from_link, direction).tolist())
        node.text = " ".join(map(repr, direction))


def _of_robot(model: Model, written: Settings, links: Collection[str]) -> Model:
    """The settings that the file ought to give. Other bodies are named as wholes, not by their parts."""
    joints = {name: own for name, own in model.settings.joints.items() if model.joint[name].child in links}
    masses = {name: loaded(model.settings.links[name]) for name in links}
    for name, link in masses.items():
        if link.mass and not any(link.inertia):  # Reading gives a point mass a size of micrometres.
            masses[name] = replace(link, inertia=written.links[name].inertia)
    return replace(model, settings=replace(model.settings, joints=joints, links=masses))
