"""MoveIt's list of the controllers that it calls, in each of the forms that packages give it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pose_sim.control.controllers.foreign_yaml import dotted, under
from pose_sim.control.controllers.parameters import Declaration
from pose_sim.control.controllers.type_names import GRIPPER, PARALLEL_GRIPPER, TRAJECTORY
from pose_sim.errors import ConfigError

_SIMPLE = "moveit_simple_controller_manager"
_MANAGER = "moveit_controller_manager"
_SECTION = "ros__parameters."
_GRIPPERS = {"GripperCommand": GRIPPER, "ParallelGripperCommand": PARALLEL_GRIPPER}


@dataclass(frozen=True)
class ControllerList:
    entries: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """Each controller's `type`, `joints`, `action_ns` and so on."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The file's other parameters for move_group, by dotted name."""
    paths: tuple[Path, ...] = field(default=(), compare=False)

    @classmethod
    def read(cls, data: Mapping[str, Any], path: Path) -> ControllerList | None:
        """None for a file that neither lists controllers nor chooses MoveIt's manager of them."""
        keys = dotted(data)
        for last in ("controller_names", "controller_list", _MANAGER):
            if found := next((key for key in keys if key.rpartition(".")[2] == last), None):
                break
        else:
            return None
        node = "".join(found.rpartition(_SECTION)[:2])  # A parameter file names the node first.
        keys, found = under(keys, node), found.removeprefix(node)
        if last == _MANAGER:
            return cls({}, keys, (path,))
        listed, level = keys.pop(found) or [], found.removesuffix(last)
        if not isinstance(listed, list):
            raise ConfigError(f"{path}: {found} must be a list, not {listed!r}.")
        if last == "controller_list":  # The form of ROS 1.
            entries = {str(each.get("name")): dotted(each) for each in listed if isinstance(each, dict)}
        else:
            entries = {str(name): under(keys, f"{level}{name}.") for name in listed}
        own = (f"{_SIMPLE}.", *(f"{level}{name}." for name in entries))
        return cls(entries, {key: value for key, value in keys.items() if not key.startswith(own)}, (path,))

    @property
    def joints(self) -> set[str]:
        return {joint for entry in self.entries.values() for joint in _joints(entry)}

    @property
    def lacks_entries(self) -> bool:
        """Whether the list is in another file. MoveIt's other managers ask controller_manager for theirs."""
        return not self.entries and _SIMPLE in str(self.settings.get(_MANAGER, _SIMPLE))

    def is_apart_from(self, other: ControllerList) -> bool:
        return self.joints.isdisjoint(other.joints) and self.entries.keys().isdisjoint(other.entries)

    def __or__(self, other: ControllerList) -> ControllerList:
        entries, settings = {**self.entries, **other.entries}, {**other.settings, **self.settings}
        return ControllerList(entries, settings, tuple(dict.fromkeys(self.paths + other.paths)))

    def declarations(self, namespace: str = "") -> list[Declaration]:
        """Controllers that answer MoveIt's calls, with its defaults first."""
        source = ", ".join(map(str, self.paths))
        return [
            Declaration(name, *_served_as(entry), namespace=namespace, source=source)
            for name, entry in sorted(self.entries.items(), key=lambda item: not item[1].get("default"))
        ]

    def parameters(self) -> dict[str, Any]:
        """For move_group, which needs the top level, a manager's name, and each entry's `action_ns`."""
        if not self.entries:
            return dict(self.settings)
        entries = {name: _completed(entry) for name, entry in self.entries.items()}
        manager = {_MANAGER: f"{_SIMPLE}/MoveItSimpleControllerManager"}
        return {**manager, **self.settings, _SIMPLE: {"controller_names": list(entries), **entries}}


def listing(declarations: Sequence[Declaration]) -> ControllerList:
    """The list by which MoveIt would call those controllers, for a package that has none."""
    entries = {}
    for each in declarations:
        given = each.parameters
        if "JointTrajectoryController" in each.type and "joints" in given:
            entries[each.name] = {"type": "FollowJointTrajectory", "joints": given["joints"]}
        elif "GripperActionController" in each.type and "joint" in given:
            kind = "ParallelGripperCommand" if "parallel" in each.type.lower() else "GripperCommand"
            entries[each.name] = {"type": kind, "joints": [given["joint"]]}
    return ControllerList(entries)


def _joints(entry: Mapping[str, Any]) -> list[str]:
    joints = entry.get("joints")
    return [str(joint) for joint in joints] if isinstance(joints, list) else []


def _completed(entry: Mapping[str, Any]) -> dict[str, Any]:
    usual = "gripper_cmd" if str(entry.get("type")) in _GRIPPERS else "follow_joint_trajectory"
    reals = {
        key: float(value) for key, value in entry.items() if key.startswith("max_") and type(value) is int
    }
    return {**entry, **reals, "action_ns": entry.get("action_ns", usual) or ""}


def _served_as(entry: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """The type and the parameters of a controller for the entry."""
    kind, action = str(entry.get("type") or ""), {"action_ns": _completed(entry)["action_ns"]}
    if kind == "FollowJointTrajectory":
        # MoveIt sends only the joints of the group that it planned for, and stops them only nearly.
        allowed = {"allow_partial_joints_goal": True, "allow_nonzero_velocity_at_trajectory_end": True}
        return TRAJECTORY, {"joints": entry.get("joints"), **allowed, **action}
    joint = entry.get("command_joint") or next(iter(_joints(entry)), None)
    return _GRIPPERS.get(kind, kind), {"joint": joint, "parallel": bool(entry.get("parallel")), **action}
