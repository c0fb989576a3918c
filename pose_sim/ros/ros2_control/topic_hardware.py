"""A robot's description for the real controller_manager, with the node in place of all its hardware."""

import logging
from xml.dom import minidom

from pose_sim.control.controllers.reported_state import FIELDS
from pose_sim.model import Model

logger = logging.getLogger(__name__)

PACKAGE = "joint_state_topic_hardware_interface"
PLUGIN = f"{PACKAGE}/JointStateTopicSystem"
_MOCK = "mock_components/GenericSystem"


def with_topic_hardware(model: Model, node: str, *, lockstep: bool = False) -> str:
    """No <ros2_control> block keeps its plugin, so no driver is loaded. `node` is the simulator's full name.

    A robot whose blocks list no joint gets one, in which every driven joint takes any kind of command.
    """
    document = minidom.parseString(model.urdf)
    robot = document.documentElement
    assert robot is not None
    if not any(_children(block, "joint") for block in _children(robot, "ros2_control")):
        _add_block(robot, model)
    listed: set[str] = set()
    for block in _children(robot, "ros2_control"):
        for joint in _children(block, "joint"):
            if (name := joint.getAttribute("name")) in listed:  # controller_manager refuses a second.
                block.removeChild(joint)
            elif name in model.joint:
                _complete(joint, float(model.settings.joints[name].initial_position[0]))
            listed.add(name)
        _replace_hardware(block, node, lockstep)
    return robot.toxml()


def _add_block(robot: minidom.Element, model: Model) -> None:
    block = _add(robot, "ros2_control", name="pose_sim")
    own = {joint.getAttribute("name") for joint in _children(robot, "joint")}
    for joint in model.movable_joints:
        if joint.name in own and joint.dof_count == 1 and not joint.mimic:
            element = _add(block, "joint", name=joint.name)
            for interface in FIELDS:
                _add(element, "command_interface", name=interface)


def _complete(joint: minidom.Element, start: float) -> None:
    """The plugin throws on a state that has no interface. Until one is read, the initial one counts."""
    for state in _children(joint, "state_interface"):
        if state.getAttribute("name") in FIELDS:
            joint.removeChild(state)
    for interface, value in zip(FIELDS, (start, 0.0, 0.0), strict=True):
        _add(_add(joint, "state_interface", name=interface), "param", repr(value), name="initial_value")


def _replace_hardware(block: minidom.Element, node: str, lockstep: bool) -> None:
    for hardware in _children(block, "hardware"):
        block.removeChild(hardware)
    block.setAttribute("type", "system")
    hardware = _add(block, "hardware")
    if _children(block, "joint"):
        _add(hardware, "plugin", PLUGIN)
        _add(hardware, "param", f"{node}/joint_commands", name="joint_commands_topic")
        _add(hardware, "param", f"{node}/encoders", name="joint_states_topic")
        if lockstep:  # By default it is silent while the robot does what it was told.
            _add(hardware, "param", "-1", name="trigger_joint_command_threshold")
    else:
        _add(hardware, "plugin", _MOCK)
    if unserved := [
        each.getAttribute("name") for tag in ("sensor", "gpio") for each in _children(block, tag)
    ]:
        logger.warning(
            "Beside the real controller_manager, these sensors and GPIOs are not simulated: %s.",
            ", ".join(unserved),
        )


def _children(parent: minidom.Element, tag: str) -> list[minidom.Element]:
    return [
        child for child in parent.childNodes if isinstance(child, minidom.Element) and child.tagName == tag
    ]


def _add(parent: minidom.Element, tag: str, text: str = "", *, name: str = "") -> minidom.Element:
    document = minidom.Document()
    element = parent.appendChild(document.createElement(tag))
    if name:
        element.setAttribute("name", name)
    if text:
        element.appendChild(document.createTextNode(text))
    return element
