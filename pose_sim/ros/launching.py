"""What sim.launch.py starts. The decisions are made here, where they can be tested without launch."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import yaml

from pose_sim.errors import ConfigError
from pose_sim.model import Model, load_model
from pose_sim.model.config.values import Flag
from pose_sim.ros.node.frames import description_topic
from pose_sim.ros.node.options import OPTIONS, Option, Text, xacro_arguments

ARGUMENTS: Mapping[str, Option] = {
    **OPTIONS,
    "namespace": Option(Text(), "", "The namespace of every node"),
    "robot_state_publisher": Option(Flag(), True, "Starts robot_state_publisher"),
    "rviz": Option(Flag(), False, "Starts RViz"),
    "rviz_config": Option(
        Text(), "", "An RViz configuration, in place of one that shows the robot and bodies"
    ),
}


@dataclass(frozen=True)
class Process:
    package: str
    executable: str
    parameters: Mapping[str, Any] = field(default_factory=dict)
    arguments: Sequence[str] = ()
    name: str | None = None
    """The node's name, in place of its own."""
    essential: bool = False
    """Whether the launch ends when this process does."""


def launch_values(arguments: Mapping[str, Option], given: Mapping[str, str]) -> dict[str, Any]:
    """Each argument's value, from its text. One that is left empty has its default."""
    return {
        name: _typed(name, option, given[name]) if given.get(name) else option.default
        for name, option in arguments.items()
    }


def sim_processes(given: Mapping[str, str]) -> list[Process]:
    """The processes for the launch arguments, which are text. Bad input is refused before any starts."""
    values = launch_values(ARGUMENTS, given)
    parameters = {name: values[name] for name in OPTIONS if given.get(name)}
    processes = [Process("pose_sim", "sim_node", parameters, essential=True)]

    model, clock = None, {"use_sim_time": values["publish_clock"]}
    if robot := values["robot"] or values["robot_description"]:
        model = load_model(robot, values["config"] or None, xacro_args=xacro_arguments(values["xacro_args"]))
    # With no robot given, the description comes from a robot_state_publisher that is running already.
    if model and values["robot_state_publisher"]:
        description = {"robot_description": model.urdf, "publish_frequency": 100.0}
        processes.append(Process("robot_state_publisher", "robot_state_publisher", description | clock))
    if values["rviz"]:
        processes.append(Process("rviz2", "rviz2", clock, ["-d", values["rviz_config"] or _rviz_file(model)]))
    return processes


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
    manager = {
        "Global Options": {"Fixed Frame": model.world_frame if model else "world"},
        "Displays": [{"Class": "rviz_default_plugins/Grid", "Name": "Grid", "Enabled": True}, *displays],
        "Tools": [{"Class": "rviz_default_plugins/MoveCamera"}],
        "Views": {"Current": {"Class": "rviz_default_plugins/Orbit", "Distance": 2.5}},
    }
    panels = [{"Class": "rviz_common/Displays", "Name": "Displays"}]
    with tempfile.NamedTemporaryFile("w", prefix="pose_sim-", suffix=".rviz", delete=False) as file:
        yaml.safe_dump({"Panels": panels, "Visualization Manager": manager}, file)
    return file.name
