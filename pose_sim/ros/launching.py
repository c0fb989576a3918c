"""What sim.launch.py starts. The decisions are made here, where they can be tested without launch."""

from collections.abc import Mapping
from typing import Any

import yaml

from pose_sim.control.controllers.bases.kinds import kind_of
from pose_sim.control.controllers.bringup import Bringup
from pose_sim.control.controllers.selection import Selection
from pose_sim.errors import ConfigError
from pose_sim.model import Model
from pose_sim.model.config.values import Flag
from pose_sim.ros.node.frames import description_topic
from pose_sim.ros.node.options import OPTIONS, Option, Text, xacro_arguments
from pose_sim.ros.processes import Process, yaml_file
from pose_sim.ros.ros2_control.real_manager import lockstep_parameters, manager_processes
from pose_sim.ros.ros2_control.topic_hardware import with_topic_hardware
from pose_sim.ros.serving import check_planning_scene

ARGUMENTS: Mapping[str, Option] = {
    **{"ground" if name == "add_ground" else name: option for name, option in OPTIONS.items()},
    "namespace": Option(Text(), "", "The namespace of every node"),
    "robot_state_publisher": Option(Flag(), True, "Starts robot_state_publisher"),
    "rviz": Option(Flag(), False, "Starts RViz"),
    "rviz_config": Option(
        Text(), "", "An RViz configuration, in place of one that shows the robot and bodies"
    ),
    "controller_manager": Option(
        Flag(), False, "Runs the controllers in the real controller_manager, with the node as its hardware"
    ),
    "active_controllers": Option(
        Text(), "", "Those that it activates, in place of each whose joints no earlier one has"
    ),
}


def launch_values(arguments: Mapping[str, Option], given: Mapping[str, str]) -> dict[str, Any]:
    """Each argument's value, from its text. One that is left empty has its default."""
    values = {
        name: _typed(name, option, given[name]) if given.get(name) else option.default
        for name, option in arguments.items()
    }
    if values.get("lockstep") and values.get("controller_manager") and not given.get("publish_clock"):
        values["publish_clock"] = True
    return values


def sim_processes(given: Mapping[str, str]) -> list[Process]:
    """The processes for the launch arguments, which are text. Bad input is refused before any starts."""
    values = launch_values(ARGUMENTS, given)
    # With no robot given, the description comes from a robot_state_publisher that is running already.
    named = values["robot"] or values["robot_description"]
    selection = select(values)
    bringup = selection.load() if named or (values["controller_manager"] and selection.robot) else None
    processes = robot_processes(given, bringup)
    if values["rviz"]:
        file = values["rviz_config"] or _rviz_file(bringup.model if bringup else None)
        processes.append(Process("rviz2", "rviz2", {"use_sim_time": values["publish_clock"]}, ["-d", file]))
    return processes


def select(values: Mapping[str, Any]) -> Selection:
    check_planning_scene(values)
    robot = values["robot"] or values.get("robot_description", "")
    arguments = xacro_arguments(values["xacro_args"])
    return Selection(
        robot,
        values["config"] or None,
        arguments,
        values,
        namespace_of(values),
        ground=values["ground"],
        planning_scene=values["planning_scene"],
    )


def namespace_of(values: Mapping[str, Any]) -> str:
    return f"/{values['namespace'].strip('/')}"


def robot_processes(given: Mapping[str, str], bringup: Bringup | None) -> list[Process]:
    """The node, then what publishes the robot's description, then the real controllers if they are wanted."""
    values = launch_values(ARGUMENTS, given)
    parameters = {name: values[name] for name in OPTIONS if name in values and given.get(name)}
    if values["ground"]:
        parameters["add_ground"] = True
    description, controllers = bringup.model.urdf if bringup else "", []
    if values["controller_manager"]:
        if not (bringup and values["robot_state_publisher"]):
            raise ConfigError(
                "controller_manager:=true needs a robot, and robot_state_publisher to pass it on. "
                "Give robot or moveit_config, and leave robot_state_publisher true."
            )
        if values["lockstep"]:
            parameters = lockstep_parameters(bringup, parameters)
        controllers = manager_processes(
            bringup, values["active_controllers"].split(), values["publish_clock"]
        )
        node = f"{namespace_of(values).rstrip('/')}/pose_sim"
        description = with_topic_hardware(bringup.model, node, lockstep=values["lockstep"])
        parameters["controllers"] = "none"
        if any(map(kind_of, bringup.controllers())):  # The real controller gives the base its parent on /tf.
            parameters.setdefault("world_under_base", True)
    elif values["active_controllers"]:
        raise ConfigError(
            "active_controllers is for the real controller_manager. Give controller_manager:=true."
        )
    # On robot_description, controller_manager might get the node's copy, and load the real robot's driver.
    remap = ["--ros-args", "-r", "robot_description:=~/robot_description", "--"] if controllers else []
    processes = [Process("pose_sim", "sim_node", parameters, remap, essential=True)]
    if description and values["robot_state_publisher"]:
        settings = {
            "robot_description": description,
            "publish_frequency": 100.0,
            "use_sim_time": values["publish_clock"],
        }
        processes.append(Process("robot_state_publisher", "robot_state_publisher", settings))
    return processes + controllers


def _typed(name: str, option: Option, text: str) -> Any:
    if isinstance(option.kind, Text):
        return text
    try:
        value = yaml.safe_load(text)
    except yaml.YAMLError:
        raise ConfigError(
            f"The launch argument {name} must be {option.kind.accepts}, not {text!r}."
        ) from None
    parsed = option.parse(name, value)
    return text if parsed is None else parsed


def _rviz_file(model: Model | None) -> str:
    robots = {"": "robot_description"} | {
        body: description_topic(body) for body in (model.body_urdfs if model else ())
    }
    displays = [
        {
            "Class": "rviz_default_plugins/RobotModel",
            "Name": body or "Robot",
            "Enabled": True,
            "TF Prefix": body,
            "Description Source": "Topic",
            "Description Topic": {"Value": topic, "Durability Policy": "Transient Local"},
        }
        for body, topic in robots.items()
    ]
    displays += [
        {"Class": "rviz_default_plugins/MarkerArray", "Name": name, "Enabled": on, "Topic": {"Value": topic}}
        for name, topic, on in (
            ("Objects", "pose_sim/objects", True),
            ("Contacts", "pose_sim/contacts", False),
        )
    ]
    manager = {
        "Global Options": {"Fixed Frame": model.world_frame if model else "world"},
        "Displays": [{"Class": "rviz_default_plugins/Grid", "Name": "Grid", "Enabled": True}, *displays],
        "Tools": [{"Class": "rviz_default_plugins/MoveCamera"}],
        "Views": {"Current": {"Class": "rviz_default_plugins/Orbit", "Distance": 2.5}},
    }
    panels = [{"Class": "rviz_common/Displays", "Name": "Displays"}]
    return yaml_file({"Panels": panels, "Visualization Manager": manager}, ".rviz")
