"""Controllers as users declare them: in ros2_control's parameter files, or in MoveIt's list."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from pose_sim.control.controllers.manager import GRIPPER, PARALLEL_GRIPPER, TRAJECTORY
from pose_sim.control.controllers.parameters import Declaration
from pose_sim.errors import ConfigError
from pose_sim.model.config.yaml_file import read_yaml
from pose_sim.model.text import DECIMAL

logger = logging.getLogger(__name__)

_VARIABLE = re.compile(r"\$\(var\s+([^\s)]+)\s*\)")
_MOVEIT_LIST = "moveit_simple_controller_manager."


class ParameterFiles:
    """The parameters that some files give to the nodes of one namespace. Later files win."""

    def __init__(self, paths: Sequence[Path], variables: Mapping[str, str], namespace: str = "/") -> None:
        self._variables, self._namespace = variables, namespace.rstrip("/")
        self._unset: set[str] = set()
        self._sections = [section for path in paths for section in _sections(self._read(path))]
        if self._unset:
            names = ", ".join(sorted(self._unset))
            logger.info(
                "Taken as empty in the controllers' file, unless given as xacro arguments: %s.", names
            )

    def of(self, node: str) -> dict[str, Any]:
        """A file that was written for another namespace serves too, if it has nothing for this one."""
        named = [path for path, _ in self._sections if path.endswith(f"/{node}")]
        own = f"{self._namespace}/{node}"
        if named and not any(_matches(own, path) for path in named):
            own = named[0]
        return {
            key: value for path, keys in self._sections if _matches(own, path) for key, value in keys.items()
        }

    def controllers(self) -> list[Declaration]:
        manager = self.of("controller_manager")
        listed = [key.removesuffix(".type") for key in manager if re.fullmatch(r"[^.]+\.type", key)]
        typed = [path.rpartition("/")[2] for path, keys in self._sections if "type" in keys]
        return [
            Declaration(name, str(manager.get(f"{name}.type") or self.of(name).get("type")), self.of(name))
            for name in dict.fromkeys(listed + typed)
        ]

    def moveit_controllers(self) -> list[Declaration]:
        """Those of MoveIt's simple controller manager, with its defaults first."""
        keys = {key: value for _, section in self._sections for key, value in section.items()}
        names = keys.get(f"{_MOVEIT_LIST}controller_names") or []
        if not isinstance(names, list):
            raise ConfigError(f"{_MOVEIT_LIST}controller_names must be a list, not {names!r}.")
        entries = {str(name): _under(keys, f"{_MOVEIT_LIST}{name}.") for name in names}
        ordered = sorted(entries, key=lambda name: not entries[name].get("default"))
        return [_from_moveit(name, entries[name]) for name in ordered]

    def _read(self, path: Path) -> dict[str, Any]:
        data, _ = read_yaml(path, repeats=True)
        if not isinstance(data, dict | None):
            raise ConfigError(f"{path}: a controllers' file is a mapping, and this one is not.")
        substituted: dict[str, Any] = self._substituted(data or {})
        return substituted

    def _substituted(self, value: Any, *, key: bool = False) -> Any:
        if isinstance(value, dict):
            return {
                self._substituted(name, key=True): self._substituted(item) for name, item in value.items()
            }
        if isinstance(value, list):
            return [self._substituted(item) for item in value]
        if not isinstance(value, str):
            return value
        self._unset.update(name for name in _VARIABLE.findall(value) if name not in self._variables)
        text = _VARIABLE.sub(lambda found: str(self._variables.get(found[1], "")), value)
        return _typed(text) if _VARIABLE.fullmatch(value) and not key else text


def _typed(text: str) -> object:
    """A variable can stand for a number or a flag, and its value is always text."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    return float(text) if re.fullmatch(DECIMAL, text) else text


def _from_moveit(name: str, entry: Mapping[str, Any]) -> Declaration:
    kind, joints = str(entry.get("type")), entry.get("joints")
    parameters = {"action_ns": entry["action_ns"] or ""} if "action_ns" in entry else {}
    if kind == "FollowJointTrajectory":
        # MoveIt sends only the joints of the group that it planned for, and stops them only nearly.
        allowed = {"allow_partial_joints_goal": True, "allow_nonzero_velocity_at_trajectory_end": True}
        return Declaration(name, TRAJECTORY, {"joints": joints, **allowed, **parameters})
    joint = entry.get("command_joint") or (joints[0] if joints and isinstance(joints, list) else None)
    grippers = {"GripperCommand": GRIPPER, "ParallelGripperCommand": PARALLEL_GRIPPER}
    return Declaration(name, grippers.get(kind, kind), {"joint": joint, **parameters})


def _sections(data: Mapping[str, Any], path: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    """Each node's full name or pattern, with its parameters. MoveIt's files name no node."""
    for key, value in data.items():
        if key == "ros__parameters":
            yield path, _dotted(value) if isinstance(value, dict) else {}
        elif key == _MOVEIT_LIST.rstrip("."):
            yield path, _dotted({key: value})
        elif isinstance(value, dict):
            yield from _sections(value, f"{path}/{key.strip('/')}")


def _dotted(data: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in data.items():
        flat |= _dotted(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


def _under(keys: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    return {key.removeprefix(prefix): value for key, value in keys.items() if key.startswith(prefix)}


def _matches(node: str, pattern: str) -> bool:
    return fnmatchcase(node, pattern) or fnmatchcase(node, pattern.replace("/**/", "/"))
