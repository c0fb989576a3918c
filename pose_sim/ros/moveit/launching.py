"""What moveit.launch.py starts: the processes of MoveIt's demo launch, with the node as its hardware."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pose_sim.control.controllers.bringup import Bringup
from pose_sim.control.controllers.moveit.discovery import Discovery
from pose_sim.errors import ConfigError
from pose_sim.model.bodies import is_placed
from pose_sim.model.config.values import Flag, Real
from pose_sim.ros import launching
from pose_sim.ros.launching import launch_values, namespace_of, robot_processes, select
from pose_sim.ros.moveit.parameters import execution_parameters, planning_parameters, sensor_parameters
from pose_sim.ros.node.options import OPTIONS, Option, Text
from pose_sim.ros.processes import Process

ARGUMENTS: Mapping[str, Option] = {
    **{name: option for name, option in launching.ARGUMENTS.items() if name != "robot_description"},
    "moveit_config": replace(OPTIONS["moveit_config"], default="arm_moveit_config"),
    "sim_node": Option(Flag(), True, "Starts the simulator"),
    "move_group": Option(Flag(), True, "Starts move_group"),
    "static_transforms": Option(Flag(), True, "Publishes the SRDF's virtual joints"),
    "rviz": Option(Flag(), True, "Starts RViz"),
    "use_rviz": Option(Flag(), True, "The name that MoveIt's demo launch has for `rviz`"),
    "rviz_config": Option(Text(), "", "An RViz configuration, in place of the package's moveit.rviz"),
    "publish_frequency": Option(Real("> 0", per_world=False), 15.0, "Of robot_state_publisher, in Hz"),
    "allow_trajectory_execution": Option(Flag(), True, "Lets move_group execute its plans"),
    "publish_monitored_planning_scene": Option(Flag(), True, "Has move_group publish its planning scene"),
    "capabilities": Option(Text(), "", "More capabilities for move_group"),
    "disable_capabilities": Option(Text(), "", "Default capabilities that move_group is to do without"),
}


def moveit_processes(given: Mapping[str, str]) -> list[Process]:
    """The processes for the launch arguments, which are text. Bad input is refused before any starts."""
    values = launch_values(ARGUMENTS, given)
    if values["planning_scene"] and values["move_group"] and not values["publish_monitored_planning_scene"]:
        raise ConfigError(
            "planning_scene:=true follows what publish_monitored_planning_scene:=false turns off."
        )
    selection = select(values)
    bringup = selection.load()
    moveit = bringup.moveit
    assert moveit is not None  # moveit_config has a default.
    node, *others = robot_processes(
        {**given, "moveit_config": str(moveit.package.root), "robot_description": ""}, bringup
    )
    if values["robot_state_publisher"]:
        others[0] = _with(others[0], publish_frequency=values["publish_frequency"])
    # A base that the configuration places or sets free has its transform from the node.
    is_free = bringup.model.mounts[""]["base"] != "fixed"
    if values["static_transforms"] and not (is_free or is_placed(selection.config)):
        others += _static_transforms(moveit)
    with_rviz = values["rviz"] and values["use_rviz"]
    if values["move_group"] or with_rviz:
        planning = planning_parameters(moveit)
        others += [_move_group(bringup, moveit, planning, values)] if values["move_group"] else []
        others += (
            [_rviz(planning, values["rviz_config"] or moveit.package.rviz_config())] if with_rviz else []
        )
    if values["publish_clock"]:
        others = [_with(each, use_sim_time=True) if each.executable != "spawner" else each for each in others]
    return [node, *others] if values["sim_node"] else others


def _with(process: Process, **parameters: Any) -> Process:
    return replace(process, parameters={**process.parameters, **parameters})


def _static_transforms(moveit: Discovery) -> list[Process]:
    joints = moveit.srdf.robot.all("virtual_joint") if moveit.srdf else []
    frames = [(joint.required("parent_frame"), joint.required("child_link")) for joint in joints]
    return [
        Process(
            "tf2_ros",
            "static_transform_publisher",
            arguments=["--frame-id", parent, "--child-frame-id", child],
            name=f"static_transform_publisher{index}",
        )
        for index, (parent, child) in enumerate(frames)
        if parent != child
    ]


def _move_group(
    bringup: Bringup, moveit: Discovery, planning: Mapping[str, Any], values: Mapping[str, Any]
) -> Process:
    if moveit.srdf is None:
        raise ConfigError(
            f"{moveit.package.root} has no SRDF, which move_group needs. Name one with srdf:=FILE."
        )
    scene = ("planning_scene", "geometry_updates", "state_updates", "transforms_updates")
    parameters = {
        "robot_description": bringup.model.urdf,
        "robot_description_semantic": moveit.srdf.text,
        **planning,
        **execution_parameters(bringup, moveit, namespace_of(values)),
        **sensor_parameters(moveit),
        **{
            name: values[name]
            for name in ("allow_trajectory_execution", "capabilities", "disable_capabilities")
        },
        **{f"publish_{part}": values["publish_monitored_planning_scene"] for part in scene},
        "publish_robot_description": False,
        "publish_robot_description_semantic": True,
        "monitor_dynamics": False,
    }
    return Process("moveit_ros_move_group", "move_group", parameters, essential=True)


def _rviz(planning: Mapping[str, Any], file: object) -> Process:
    return Process("rviz2", "rviz2", planning, ["-d", str(file)] if file else [])
