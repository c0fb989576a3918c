"""The real controller_manager and its spawners, for the controllers that the node would otherwise serve."""

import logging
import math
from collections.abc import Mapping, Sequence
from typing import Any

from pose_sim.control.controllers.bringup import Bringup
from pose_sim.control.controllers.chaining import order
from pose_sim.control.controllers.files import MANAGER
from pose_sim.control.controllers.parameters import Declaration
from pose_sim.errors import ConfigError, suggestion
from pose_sim.model.packages import installed_package
from pose_sim.ros.processes import Process, yaml_file
from pose_sim.ros.ros2_control import topic_hardware

logger = logging.getLogger(__name__)

_ACTIONS = ("follow_joint_trajectory", "gripper_cmd")
_SENSING = ("/ForceTorqueSensorBroadcaster", "/IMUSensorBroadcaster", "admittance_controller/")
_START_UP = "120"  # Seconds for which a spawner waits on a busy machine.
_CLOCK_LAG = 0.002


def manager_processes(bringup: Bringup, active: Sequence[str], use_sim_time: bool) -> list[Process]:
    """Each controller has a spawner of its own, so that one whose plugin is missing stops no other.

    Active chains share one, since their order matters.
    """
    _require_installed()
    declared = bringup.controllers()
    names = [each.name for each in declared]
    for name in active:
        if name not in names:
            raise ConfigError(
                f"active_controllers: no controller {name!r} is declared. {suggestion(name, names)}"
            )
    _check(declared)
    for note in bringup.notes:
        logger.warning("%s", note)
    chosen, file = active or _first_for_each_joint(declared), yaml_file(_parameters(bringup, declared))
    chained = [
        each.name
        for each in order.following_first(declared)
        if each.name in chosen
        and any(order.names(each, other) or order.names(other, each) for other in declared)
    ]
    clock = {"use_sim_time": use_sim_time}
    return [
        Process(MANAGER, "ros2_control_node", clock, essential=True, parameter_files=[file]),
        *(_spawner([name], active=name in chosen) for name in names if name not in chained),
        *([_spawner(chained, active=True)] if chained else []),
    ]


def lockstep_parameters(bringup: Bringup, given: Mapping[str, Any]) -> dict[str, Any]:
    """The node's. controller_manager sleeps on /clock, so each state must be a whole cycle after the last."""
    step = bringup.model.settings.time_step
    rate = 1 / (step * math.ceil(1 / (bringup.update_rate * step) - 1e-9))
    if not given.get("publish_clock", True):
        raise ConfigError("lockstep with controller_manager:=true needs publish_clock, which it implies.")
    if given.get("publish_rate", 0) > rate * (1 + 1e-9):
        raise ConfigError(
            f"In lockstep, controller_manager cannot answer more than {rate:g} states a second. "
            "Leave publish_rate out, or raise its update_rate."
        )
    return {"publish_clock": True, "publish_rate": rate, "clock_lag": _CLOCK_LAG, **given}


def _require_installed() -> None:
    for package in (MANAGER, topic_hardware.PACKAGE):
        if not installed_package(package):
            name = package.replace("_", "-")
            raise ConfigError(f"controller_manager:=true needs {package}. Install ros-$ROS_DISTRO-{name}.")


def _check(declared: Sequence[Declaration]) -> None:
    for each in declared:
        if each.fault:
            raise ConfigError(f"{each.source}: the controller {each.name!r}: {each.fault}")
        called = (each.called or each).parameters.get("action_ns", _ACTIONS[0])
        if called not in _ACTIONS:
            logger.warning("MoveIt calls %s/%s, which the real controller does not serve.", each.name, called)
        if _reads_a_sensor(each):
            logger.warning(
                "%s gets no readings, since only joints reach the real controller_manager. It is inactive "
                "unless active_controllers names it. Without controller_manager:=true, the node serves it.",
                each.name,
            )


def _reads_a_sensor(declaration: Declaration) -> bool:
    return any(kind in declaration.type for kind in _SENSING)


def _spawner(names: Sequence[str], *, active: bool) -> Process:
    patience = ["--controller-manager-timeout", _START_UP, "--switch-timeout", _START_UP]
    return Process(MANAGER, "spawner", arguments=[*names, *patience, *([] if active else ["--inactive"])])


def _first_for_each_joint(declared: Sequence[Declaration]) -> list[str]:
    """As the node chooses, but by the parameters alone, since the types may be the user's own."""
    chosen: list[str] = []
    taken: set[str] = set()
    for each in sorted(declared, key=lambda each: "JointGroup" in each.type or "ForwardCommand" in each.type):
        given = (each.parameters.get(key) for key in ("command_joints", "dof_names", "joints", "joint"))
        named = "Broadcaster" not in each.type and next(filter(None, given), None)
        joints = {str(joint) for joint in (named if isinstance(named, list) else [named]) if joint}
        if taken.isdisjoint(joints) and not _reads_a_sensor(each):
            chosen.append(each.name)
            taken |= joints
    for each in order.following_first(declared):
        needed = (other.name for other in declared if order.names(each, other))
        if each.name in chosen and not set(needed) <= set(chosen):
            chosen.remove(each.name)
    return chosen


def _parameters(bringup: Bringup, declared: Sequence[Declaration]) -> dict[str, Any]:
    """The user's file with its substitutions made, for any namespace."""
    manager = {
        key: value for key, value in bringup.file.of(MANAGER).items() if not key.endswith(".params_file")
    }
    nodes = {MANAGER: manager | {f"{each.name}.type": each.type for each in declared}}
    for each in declared:
        nodes[each.name] = _required(each) | dict(each.parameters)
        if "JointStateBroadcaster" in each.type:  # The node's joint_states has every joint, within bounds.
            nodes[each.name]["use_local_topics"] = True
    return {
        f"/**/{name}": {
            "ros__parameters": {key: value for key, value in keys.items() if value not in (None, [])}
        }
        for name, keys in nodes.items()
        if keys
    }


def _required(declaration: Declaration) -> dict[str, Any]:
    """What the node takes by default, and the real controller must be told."""
    if "JointTrajectoryController" not in declaration.type:
        return {}
    return {"command_interfaces": ["position"], "state_interfaces": ["position", "velocity"]}
