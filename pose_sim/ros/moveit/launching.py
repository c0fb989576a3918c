"""What moveit.launch.py starts: the processes of MoveIt's demo launch, with the node as its hardware."""

import copy
import os
import shlex
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from pose_sim.control.controllers.moveit_package import MoveItPackage
from pose_sim.control.controllers.selection import Selection
from pose_sim.errors import ConfigError
from pose_sim.model import resolve_robot
from pose_sim.model.bodies import is_placed
from pose_sim.model.config.values import Flag, Real
from pose_sim.model.notes import Notes
from pose_sim.model.urdf.source import locate, read_source
from pose_sim.ros import launching
from pose_sim.ros.launching import Process, launch_values, sim_processes
from pose_sim.ros.node.options import OPTIONS, Option, Text, xacro_arguments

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
    package = MoveItPackage.find(values["moveit_config"])
    arguments = xacro_arguments(values["xacro_args"])
    selection = Selection(
        values["robot"], values["config"] or None, arguments, str(package.root), values["controllers"]
    )
    resolved = {
        "robot": selection.robot,
        "xacro_args": shlex.join(f"{name}:={value}" for name, value in selection.xacro_args.items()),
        "moveit_config": str(package.root),
    }
    node, *publishers = sim_processes({**given, **resolved, "robot_description": "", "rviz": "false"})
    frequency = {"publish_frequency": values["publish_frequency"]}
    others = [replace(each, parameters={**each.parameters, **frequency}) for each in publishers]
    # A base that the configuration places or sets free has its transform from the node.
    if values["static_transforms"] and not is_placed(selection.config):
        others += _static_transforms(package, selection.variables)
    with_rviz = values["rviz"] and values["use_rviz"]
    if values["move_group"] or with_rviz:
        configs = _moveit_configs(package, selection)
        others += [_move_group(configs, values)] if values["move_group"] else []
        others += [_rviz(configs, values["rviz_config"] or package.rviz_config())] if with_rviz else []
    if values["publish_clock"]:
        others = [replace(each, parameters={**each.parameters, "use_sim_time": True}) for each in others]
    return [node, *others] if values["sim_node"] else others


def _static_transforms(package: MoveItPackage, variables: Mapping[str, str]) -> list[Process]:
    srdf = package.srdf()
    joints = read_source(srdf, variables, Notes()).robot.all("virtual_joint") if srdf else []
    return [
        Process(
            "tf2_ros",
            "static_transform_publisher",
            arguments=[
                "--frame-id",
                joint.required("parent_frame"),
                "--child-frame-id",
                joint.required("child_link"),
            ],
            name=f"static_transform_publisher{index}",
        )
        for index, joint in enumerate(joints)
    ]


def _move_group(configs: Any, values: Mapping[str, Any]) -> Process:
    scene = ("planning_scene", "geometry_updates", "state_updates", "transforms_updates")
    parameters = {
        **copy.deepcopy(configs).to_dict(),  # That adds to the limits, which RViz gets too.
        **{
            name: values[name]
            for name in ("allow_trajectory_execution", "capabilities", "disable_capabilities")
        },
        **{f"publish_{part}": values["publish_monitored_planning_scene"] for part in scene},
        "publish_robot_description_semantic": True,
        "monitor_dynamics": False,
    }
    return Process("moveit_ros_move_group", "move_group", parameters)


def _rviz(configs: Any, file: object) -> Process:
    parameters = configs.planning_pipelines | configs.robot_description_kinematics | configs.joint_limits
    return Process("rviz2", "rviz2", parameters, ["-d", str(file)] if file else [])


def _moveit_configs(package: MoveItPackage, selection: Selection) -> Any:
    """MoveIt's parameters, as MoveIt's own builder reads them."""
    try:
        from moveit_configs_utils import MoveItConfigsBuilder
    except ImportError:
        raise ConfigError(
            "MoveIt is not installed. Install ros-$ROS_DISTRO-moveit, or pass move_group:=false rviz:=false."
        ) from None
    srdf, controllers = package.srdf(), package.moveit_controllers()
    if srdf is None:
        raise ConfigError(f"{package.root} has no SRDF, which move_group needs.")
    robot = locate(resolve_robot(selection.robot)[0], Path.cwd())
    try:
        with _as_installed(package.root) as name:
            builder = MoveItConfigsBuilder(srdf.name.partition(".")[0], package_name=name)
            builder.robot_description(str(robot), dict(selection.variables))
            builder.robot_description_semantic(str(srdf), dict(selection.variables))
            return builder.trajectory_execution(controllers and str(controllers)).to_moveit_configs()
    except Exception as error:  # It passes on whatever xacro and PyYAML raise.
        raise ConfigError(f"MoveIt cannot read {package.root}: {error}") from None


@contextmanager
def _as_installed(root: Path) -> Iterator[str]:
    """A name under which the ament index finds the folder: MoveIt's builder takes nothing else."""
    name, before = "moveit_config", os.environ["AMENT_PREFIX_PATH"]
    with tempfile.TemporaryDirectory() as prefix:
        index = Path(prefix, "share/ament_index/resource_index/packages")
        index.mkdir(parents=True)
        (index / name).touch()
        Path(prefix, "share", name).symlink_to(root)
        os.environ["AMENT_PREFIX_PATH"] = os.pathsep.join([prefix, before])
        try:
            yield name
        finally:
            os.environ["AMENT_PREFIX_PATH"] = before
