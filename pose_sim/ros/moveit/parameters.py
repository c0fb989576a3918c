"""move_group's parameters, from a package's files and MoveIt's defaults.

MoveIt's own builder wants the Setup Assistant's layout, which most vendors' packages do not have.
"""

import logging
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pose_sim.control.controllers.bringup import Bringup
from pose_sim.control.controllers.foreign_yaml import dotted, read_foreign, under
from pose_sim.control.controllers.moveit.controller_list import listing
from pose_sim.control.controllers.moveit.discovery import Discovery
from pose_sim.errors import ConfigError
from pose_sim.model.packages import Packages

logger = logging.getLogger(__name__)

_PLANNING = "robot_description_planning."
_KINEMATICS = "robot_description_kinematics."
_PILZ = "pilz_industrial_motion_planner"
_PIPELINE = "_planning.yaml"
_HUMBLES_ACCELERATION = {"has_acceleration_limits": True, "max_acceleration": 1.0}


def planning_parameters(moveit: Discovery) -> dict[str, Any]:
    """Kinematics, limits and pipelines, which RViz needs too. All names are dotted."""
    limits = _merged(moveit, moveit.joint_limit_files, _PLANNING)
    limits |= dotted(_with_accelerations(moveit), f"{_PLANNING}joint_limits.")
    named = moveit.package.launched("pilz_cartesian_limits")
    cartesian = [named] if named else moveit.named("pilz_cartesian_limits.yaml")
    limits |= _merged(moveit, cartesian or list(moveit.package.mentioning("cartesian_limits"))[:1], _PLANNING)
    if not (kinematics := _merged(moveit, moveit.kinematics_files(), _KINEMATICS)):
        logger.warning("%s names no kinematics solver, so pose goals will fail.", moveit.package.root)
    return (
        kinematics
        | limits
        | _pipelines(moveit, has_cartesian_limits=any(".cartesian_limits." in key for key in limits))
    )


def execution_parameters(bringup: Bringup, moveit: Discovery, namespace: str) -> dict[str, Any]:
    """How move_group reaches the controllers."""
    parameters = moveit.controller_list.parameters()
    if moveit.controller_list.lacks_entries:
        served = listing(bringup.controllers())
        logger.warning(
            "The package lists no controller for MoveIt, which gets %s.", ", ".join(served.entries) or "none"
        )
        parameters |= served.parameters()
    # MoveIt looks for controller_manager at the root, whatever its own namespace.
    manager = {"ros_control_namespace": namespace} if namespace != "/" else {}
    return _usable(dotted({"moveit_manage_controllers": True, **parameters, **manager}))


def sensor_parameters(moveit: Discovery) -> dict[str, Any]:
    file = moveit.package.launched("sensors_3d") or moveit.package.file("config/sensors_3d.yaml")
    parameters = _merged(moveit, [file] if file else [])
    return parameters if any(parameters.get("sensors", ())) else {}


def _with_accelerations(moveit: Discovery) -> dict[str, Mapping[str, Any]]:
    """The Setup Assistant leaves them out. Humble assumed a limit, and later releases fail every plan."""
    limits = dict(moveit.joint_limits)
    leaders = [
        joint.name for joint in moveit.model.movable_joints if joint.dof_count == 1 and not joint.mimic
    ]
    lacking = [name for name in leaders if not all(map(limits.get(name, {}).get, _HUMBLES_ACCELERATION))]
    if lacking:
        logger.warning(
            "With no max_acceleration in joint_limits, MoveIt is given 1 for %s.", ", ".join(lacking)
        )
    return limits | {name: {**limits.get(name, {}), **_HUMBLES_ACCELERATION} for name in lacking}


def _pipelines(moveit: Discovery, *, has_cartesian_limits: bool) -> dict[str, Any]:
    """The package's and MoveIt's own, less those that would make move_group abort."""
    defaults = _defaults()
    names = [path.name for path in (*moveit.named(f"*{_PIPELINE}"), *sorted(defaults.glob(f"*{_PIPELINE}")))]
    installed, pipelines = _planner_plugins(), {}
    for file in dict.fromkeys(names):
        name, own = (
            file.removesuffix(_PIPELINE),
            _pipeline(_merged(moveit, moveit.named(file)), defaults / file),
        )
        plugins = own.get("planning_plugins") or ["its plugin"]
        if missing := [plugin for plugin in plugins if f'"{plugin}"' not in installed]:
            logger.warning("The planning pipeline %s is left out: %s is not installed.", name, missing[0])
        elif name == _PILZ and not has_cartesian_limits:
            logger.warning("The planning pipeline %s is left out: the package has no cartesian_limits.", name)
        else:
            pipelines[name] = own
    if not pipelines:
        raise ConfigError("No planner is installed. Install ros-$ROS_DISTRO-moveit-planners.")
    default = "ompl" if "ompl" in pipelines else next(iter(pipelines))
    return {"planning_pipelines": list(pipelines), "default_planning_pipeline": default, **dotted(pipelines)}


def _pipeline(own: dict[str, Any], default: Path) -> dict[str, Any]:
    """A file that names no plugin leaves that to a vendor's launch file, or is in Humble's form."""
    if "planning_plugins" not in own and default.is_file():
        kept = {
            key: value for key, value in own.items() if key != "request_adapters" or isinstance(value, list)
        }
        own = dotted(read_foreign(default)) | kept
    if default.name == f"ompl{_PIPELINE}" and not any(key.startswith("planner_configs.") for key in own):
        own |= dotted(read_foreign(default.with_name("ompl_defaults.yaml")))
    return own


def _defaults() -> Path:
    if not (share := Packages(Path.cwd()).find("moveit_configs_utils")):
        raise ConfigError(
            "MoveIt is not installed. Install ros-$ROS_DISTRO-moveit, or pass move_group:=false rviz:=false."
        )
    return share / "default_configs"


def _planner_plugins() -> str:
    """The text of every description of moveit_core's plugins that pluginlib would find."""
    texts = []
    for prefix in map(Path, filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))):
        for entry in prefix.glob("share/ament_index/resource_index/moveit_core__pluginlib__plugin/*"):
            files = (prefix / line for line in entry.read_text().split())
            texts += [file.read_text(errors="replace") for file in files if file.is_file()]
    return "".join(texts).replace("'", '"')


def _merged(moveit: Discovery, paths: Iterable[Path], prefix: str = "") -> dict[str, Any]:
    """The files' keys under a prefix, whether or not they have that prefix, or a node's name, themselves."""
    merged: dict[str, Any] = {}
    for path in paths:
        keys = dotted(moveit.substitutions.read(path))
        keys = {key.rpartition("ros__parameters.")[2]: value for key, value in keys.items()}
        merged |= dotted(under(keys, prefix) or keys, prefix)
    return _usable(merged)


def _usable(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """A ROS parameter cannot be null, or a list with nothing in it."""
    return {key: value for key, value in parameters.items() if value not in (None, [])}
