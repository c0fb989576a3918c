"""The description that ROS gets: one that Jazzy's urdfdom accepts, and reads as the simulator does.

robot_state_publisher, RViz, MoveIt and ros2_control all parse with urdfdom, which is the stricter reader.
"""

import math
import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element as Node

from pose_sim.model.urdf.markup import LARGEST, NUMBER, Element
from pose_sim.model.urdf.source import Source
from pose_sim.rotations import unit

SIMULATED_TYPE = "pose_sim_type"
"""The attribute that keeps the true type of a joint which is published as floating."""

_NONE = f"{LARGEST:g}"  # urdfdom has no infinity. Our reader takes this for one.
_MOMENTS = ("ixx", "ixy", "ixz", "iyy", "iyz", "izz")
_NUMBERS = {  # How many each attribute holds.
    "origin": {"xyz": 3, "rpy": 3, "quat_xyzw": 4},
    "axis": {"xyz": 3},
    "limit": dict.fromkeys(("lower", "upper", "effort", "velocity"), 1),
    "dynamics": {"damping": 1, "friction": 1},
    "mimic": {"multiplier": 1, "offset": 1},
    "calibration": {"rising": 1, "falling": 1},
    "safety_controller": dict.fromkeys(
        ("soft_lower_limit", "soft_upper_limit", "k_position", "k_velocity"), 1
    ),
    "mass": {"value": 1},
    "inertia": dict.fromkeys(_MOMENTS, 1),
    "box": {"size": 3},
    "cylinder": {"radius": 1, "length": 1},
    "capsule": {"radius": 1, "length": 1},
    "sphere": {"radius": 1},
    "mesh": {"scale": 3},
    "color": {"rgba": 4},
}
_SHAPES = {
    "box": {"size"},
    "cylinder": {"radius", "length"},
    "capsule": {"radius", "length"},
    "sphere": {"radius"},
    "mesh": {"filename"},
}
_UNTIDY = re.compile(  # What our XML parser hides, and urdfdom's trips over.
    r"""
    =\s*["'][-+.\deE ]*+[\t\n][-+.\deE\s]*+["']  # A tab or line break among numbers.
    | <!DOCTYPE[^<>\[]*\[                        # Declarations of a DTD.
    | (?<!\?)>\s*<\?                             # An instruction that is not at the very top.
    """,
    re.VERBOSE,
)
_BANNER = "<!-- Rewritten by pose_sim, so that urdfdom reads what is simulated. -->\n"


def published_urdf(source: Source) -> str:
    """The text itself where it is sound. The description must have been read without an error."""
    robot = as_node(source.robot)
    before = ElementTree.tostring(robot)
    _repair(robot)
    if ElementTree.tostring(robot) == before and not _UNTIDY.search(source.text):
        return source.text
    ElementTree.indent(robot)
    return _BANNER + ElementTree.tostring(robot, encoding="unicode") + "\n"


def as_node(element: Element) -> Node:
    node = Node(element.tag, element.attributes)
    node.text = element.text
    node.extend(map(as_node, element.children))
    return node


def _repair(robot: Node) -> None:
    robot.set("name", robot.get("name", "").strip() or "robot")
    if robot.get("version") != "1.0":
        robot.attrib.pop("version", None)
    links, joints, materials = (robot.findall(tag) for tag in ("link", "joint", "material"))
    for part in (*links, *joints, *materials):
        for node in part.iter():
            _tidy_values(node)
    for link in links:
        _repair_link(link)
    names = {joint.get("name") for joint in joints}
    for joint in joints:
        _repair_joint(joint, names)
    first = {material.get("name"): material for material in reversed(materials)}
    _drop(robot, set(materials) - {material for name, material in first.items() if name is not None})


def _tidy_values(node: Node) -> None:
    """Strips names, spells numbers as urdfdom wants them, and drops those that the reader passed over."""
    for name in ("name", "type", "link", "joint", "filename") if node.tag != "material" else ():
        if name in node.attrib:
            node.set(name, node.attrib[name].strip())
    for name, count in _NUMBERS.get(node.tag, {}).items():
        if (text := node.get(name)) is None:
            continue
        words = text.split()
        if name == "scale" and len(words) == 1:
            words *= 3
        if len(words) != count or not all(map(NUMBER.fullmatch, words)):
            del node.attrib[name]
            continue
        words = [
            word if math.isfinite(float(word)) else f"{math.copysign(LARGEST, float(word)):g}"
            for word in words
        ]
        # A vector may have spare spaces, and a lone number may not.
        if words != (list(filter(None, text.split(" "))) if count > 1 else [text.lstrip(" ")]):
            node.set(name, " ".join(words))
    if node.tag == "origin" and (quaternion := unit(map(float, node.attrib.pop("quat_xyzw", "").split()))):
        node.set("rpy", " ".join(map(repr, roll_pitch_yaw(*quaternion))))


def roll_pitch_yaw(x: float, y: float, z: float, w: float) -> tuple[float, float, float]:
    """From half of roll plus and less yaw, which stay accurate at a pitch of a quarter turn."""
    plus, less = math.atan2(x + z, w - y), math.atan2(x - z, w + y)
    pitch = 2 * math.atan2(math.hypot(w + y, x - z), math.hypot(w - y, x + z)) - math.pi / 2
    return math.remainder(plus + less, math.tau), pitch, math.remainder(plus - less, math.tau)


def _repair_link(link: Node) -> None:
    if (inertial := link.find("inertial")) is not None:
        _complete(inertial, "mass", value="0")
        _complete(inertial, "inertia", **dict.fromkeys(_MOMENTS, "0"))
    # At a shape that it cannot read, urdfdom drops all the others of the link.
    shapes = (*link.findall("visual"), *link.findall("collision"))
    _drop(link, {shape for shape in shapes if not _repair_shape(shape)})


def _repair_shape(shape: Node) -> bool:
    """Whether it has a form that can be kept."""
    geometry = shape.find("geometry")
    if geometry is None or (form := next(filter(_is_whole, geometry), None)) is None:
        return False
    del geometry[: list(geometry).index(form)]
    if form.tag == "capsule":
        form.tag = "cylinder"
    if shape.tag == "visual" and shape.find("material") is not None:
        _complete(shape, "material", name="")
    return True


def _is_whole(form: Node) -> bool:
    return form.tag in _SHAPES and all(map(form.get, _SHAPES[form.tag]))


def _repair_joint(joint: Node, names: set[str | None]) -> None:
    kind = joint.attrib["type"]
    if kind in ("planar", "spherical"):
        # urdfdom has no spherical joint, and robot_state_publisher takes a planar one for fixed. It leaves
        # the frame of a floating joint to the node, and MoveIt reads such a joint from TF.
        joint.attrib |= {"type": "floating", SIMULATED_TYPE: kind}
    if kind in ("revolute", "prismatic") and joint.find("limit") is None:
        _complete(joint, "limit", lower="-" + _NONE, upper=_NONE)
    if joint.find("limit") is not None:
        _complete(joint, "limit", effort=_NONE, velocity=_NONE)
    if (safety := joint.find("safety_controller")) is not None:
        _complete(joint, "safety_controller", k_velocity="0")
        if "soft_lower_limit" in safety.attrib or "soft_upper_limit" in safety.attrib:
            _complete(joint, "safety_controller", soft_lower_limit="-" + _NONE, soft_upper_limit=_NONE)
    if (dynamics := joint.find("dynamics")) is not None and "friction" not in dynamics.attrib:
        _complete(joint, "dynamics", damping="0")
    _drop(joint, {mimic for mimic in joint.findall("mimic") if mimic.get("joint") not in names})
    if kind in ("revolute", "continuous", "prismatic") and (axis := joint.find("axis")) is not None:
        direction = [float(word) for word in axis.attrib.setdefault("xyz", "1 0 0").split()]
        if abs((length := math.hypot(*direction)) - 1) > 1e-3:
            axis.set("xyz", " ".join(repr(component / length) for component in direction))


def _complete(parent: Node, tag: str, **defaults: str) -> None:
    """Makes sure of a child, and of some of its attributes."""
    if (child := parent.find(tag)) is None:
        child = ElementTree.SubElement(parent, tag)
    for name, value in defaults.items():
        child.attrib.setdefault(name, value)


def _drop(parent: Node, children: set[Node]) -> None:
    parent[:] = [child for child in parent if child not in children]
