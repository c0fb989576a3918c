"""Which of a MoveIt package's files are this robot's. What their names do not say, their contents do."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import combinations
from operator import or_
from pathlib import Path
from typing import Any, TypeVar

from pose_sim.control.controllers.files import MANAGER, ParameterFile
from pose_sim.control.controllers.foreign_yaml import dotted
from pose_sim.control.controllers.moveit.bounds import JointLimits, read_joint_limits
from pose_sim.control.controllers.moveit.controller_list import ControllerList
from pose_sim.control.controllers.moveit.package import MoveItPackage
from pose_sim.control.controllers.substitutions import Substitutions
from pose_sim.errors import ConfigError, PoseSimError
from pose_sim.model import Model
from pose_sim.model.notes import Notes
from pose_sim.model.urdf.markup import Element
from pose_sim.model.urdf.source import Source, read_source

Content = TypeVar("Content")


@dataclass
class Discovery:
    package: MoveItPackage
    model: Model
    substitutions: Substitutions
    chosen: Mapping[str, Path]
    """The files that the user has named, by the argument."""
    declared: Sequence[str]
    """The controllers of a file that the user has named."""
    notes: Notes

    @cached_property
    def controller_list(self) -> ControllerList:
        stems = ("moveit", "moveit2", self.package.robot_name)
        usual = filter(None, (self.package.file(f"config/{stem}_controllers.yaml") for stem in stems))
        named = self.chosen.get("moveit_controllers") or self.package.launched("trajectory_execution")
        main = next(filter(None, map(self._read_list, [named] if named else usual)), None)
        if main is None and "moveit_controllers" in self.chosen:
            raise ConfigError(f"{named} is no list of controllers: it has no controller_names.")
        if main is None or main.lacks_entries:
            return self._completed(self._likeliest_list(), self._list_files) | (main or ControllerList())
        return self._completed(
            main, [each for each in self._list_files if _are_neighbours(each, main.paths[0])]
        )

    def ros2_controllers(self, namespace: str) -> Path | None:
        """The file of controller_manager's that declares the most of what MoveIt calls."""
        if usual := self.package.file("config/ros2_controllers.yaml"):
            return usual

        def read(path: Path) -> dict[str, Any]:
            file = ParameterFile(path, self.substitutions, namespace)
            return {name: (file.of(MANAGER), file.of(name)) for name in file.names()}

        called = self.controller_list.entries.keys()
        files = self._readable(self.package.mentioning(MANAGER, "type"), read)
        files = _best(files, lambda _, declared: len(called & declared), least=int(bool(called)))
        files = _best(files, lambda path, _: path.parent in self._folders)
        if called and len(_distinct(files)) > 1:
            self.notes.add(
                "MoveIt's list is served as it stands. To serve one of the files that declare its "
                "controllers, name it with `controllers`",
                *map(self._shown, files),
            )
            return None
        return self._only(files, "its controllers", "controllers")

    @cached_property
    def joint_limits(self) -> JointLimits:
        limits = [read_joint_limits(self.substitutions.read(path), path) for path in self.joint_limit_files]
        if "joint_limits" in self.chosen and not any(limits):
            raise ConfigError(f"{self.chosen['joint_limits']} has no joint under a key joint_limits.")
        return reduce(or_, limits, {})

    @cached_property
    def joint_limit_files(self) -> list[Path]:
        named = self.chosen.get("joint_limits") or self.package.launched("joint_limits")
        if usual := [named] if named else self.named("joint_limits.yaml"):
            return usual
        files = self._readable(
            self.package.mentioning("joint_limits"),
            lambda path: read_joint_limits(self.substitutions.read(path), path),
        )
        files = _best(files, lambda _, limits: self._fit(limits), least=(False, 1))
        files = _best(files, lambda path, _: path.parent in self._folders)
        return list(filter(None, [self._only(files, "its joint limits", "joint_limits")]))

    def kinematics_files(self) -> list[Path]:
        named = self.package.launched("robot_description_kinematics")
        if usual := [named] if named else self.named("kinematics.yaml"):
            return usual
        return [path for path in self.package.mentioning("kinematics_solver") if self._names_a_group(path)]

    def named(self, pattern: str) -> list[Path]:
        """Such files beside MoveIt's list, and in config/ itself. The later have precedence."""
        return [path for folder in self._folders for path in sorted(folder.glob(pattern))]

    @cached_property
    def srdf(self) -> Source | None:
        """Of several, the first that has groups, and no joint in them that the robot lacks."""
        paths = [self.chosen["srdf"]] if "srdf" in self.chosen else self.package.srdfs()
        if not paths and (robot := self.chosen.get("robot")):
            paths = sorted(robot.parent.glob(f"{robot.name.partition('.')[0]}.srdf*"))

        def read(path: Path) -> Source:
            return read_source(path, self.substitutions.variables, Notes())

        if len(paths) <= 1:
            return read(paths[0]) if paths else None
        for path in paths:
            with suppress(PoseSimError):
                if _describes(source := read(path), self.model):
                    return source
        names = ", ".join(map(self._shown, paths))
        raise ConfigError(f"{self.package.root}: none of {names} fits the robot. Name the SRDF with `srdf`.")

    @cached_property
    def _folders(self) -> list[Path]:
        beside = (
            path.parent for path in self.controller_list.paths if path.is_relative_to(self.package.root)
        )
        return list(dict.fromkeys([self.package.root / "config", *beside]))

    @cached_property
    def _groups(self) -> set[str]:
        try:
            return _names(self.srdf.robot.all("group")) if self.srdf else set()
        except PoseSimError:  # The node can do without. Launching move_group will say what is wrong.
            return set()

    @cached_property
    def _list_files(self) -> list[Path]:
        return list(
            self.package.mentioning("controller_names", "controller_list", "moveit_controller_manager")
        )

    def _read_list(self, path: Path) -> ControllerList | None:
        return ControllerList.read(self.substitutions.read(path), path)

    def _completed(self, main: ControllerList, paths: Iterable[Path]) -> ControllerList:
        """With those of the lists that are for other joints of the robot, such as a gripper's."""
        if not main.entries:
            return main
        name = main.paths[0].name
        ranked = sorted(paths, key=lambda path: (path.name != name, path.parent.name not in self._groups))
        for path, other in self._readable(ranked, self._read_list).items():
            fits = other.joints <= self.model.joint.keys() and main.is_apart_from(other)
            if fits and not all(self.model.joint[joint].mimic for joint in other.joints):
                self.notes.add(
                    "MoveIt's list of controllers is added to, for other joints", self._shown(path)
                )
                main |= other
        return main

    def _likeliest_list(self) -> ControllerList:
        lists = self._readable(self._list_files, self._read_list)
        if self._list_files and not lists:
            self._read_list(self._list_files[0])  # If it is there but unreadable, say why.
        lists = _best(lists, lambda _, each: self._fit(each.joints))
        lists = _best(lists, lambda _, each: len(each.entries.keys() & self.declared))
        # ROS 1's fake controllers have no action.
        lists = _best(lists, lambda _, each: all("action_ns" in entry for entry in each.entries.values()))
        if lists and all(each.is_apart_from(other) for each, other in combinations(lists.values(), 2)):
            return next(iter(lists.values()))  # Each is for another arm, so there is no choice to make.
        solvers = self.package.mentioning("kinematics_solver")
        folders = {path.parent for path in solvers if self._names_a_group(path)}
        lists = _best(lists, lambda path, _: path.parent in folders)
        path = self._only(lists, "MoveIt's list of controllers", "moveit_controllers")
        return lists[path] if path else ControllerList()

    def _fit(self, joints: Iterable[str]) -> tuple[bool, int]:
        """Whether the robot has all of those joints, then how many it has."""
        present = [joint in self.model.joint for joint in joints]
        return any(present) and all(present), sum(present)

    def _names_a_group(self, path: Path) -> bool:
        """Whether a file of kinematics solvers is for this robot's SRDF."""
        solvers = self._readable([path], self.substitutions.read).get(path, {})
        return not self._groups.isdisjoint(part for key in dotted(solvers) for part in key.split("."))

    def _readable(self, paths: Iterable[Path], read: Callable[[Path], Content | None]) -> dict[Path, Content]:
        contents = {}
        for path in paths:
            try:
                if content := read(path):
                    contents[path] = content
            except PoseSimError as error:
                self.notes.add(f"A file was passed over: {error}")
        return contents

    def _only(self, files: Mapping[Path, object], what: str, argument: str) -> Path | None:
        if len(distinct := _distinct(files)) > 1:
            raise ConfigError(
                f"{self.package.root}: {what} may be in any of {', '.join(map(self._shown, distinct))}. "
                f"Choose with {argument}:=FILE, or --{argument.replace('_', '-')} FILE."
            )
        return next(iter(files), None)

    def _shown(self, path: Path) -> str:
        return str(path.relative_to(self.package.root) if path.is_relative_to(self.package.root) else path)


def _best(
    files: Mapping[Path, Content], score: Callable[[Path, Content], Any], least: Any = None
) -> dict[Path, Content]:
    """Those that have the highest score, unless even that is too low."""
    scores = {path: score(path, content) for path, content in files.items()}
    top = max([*scores.values(), *([] if least is None else [least])], default=None)
    return {path: content for path, content in files.items() if scores[path] == top}


def _distinct(files: Mapping[Path, object]) -> list[Path]:
    """The first of each set of files that say the same."""
    contents = list(files.values())
    return [path for index, path in enumerate(files) if contents.index(contents[index]) == index]


def _describes(srdf: Source, model: Model) -> bool:
    groups, virtual = srdf.robot.all("group"), _names(srdf.robot.all("virtual_joint"))
    used = _names(joint for group in groups for joint in group.all("joint"))
    return bool(groups) and used - virtual <= {joint.name for joint in model.joints}


def _names(elements: Iterable[Element]) -> set[str]:
    return {element.attributes.get("name", "") for element in elements}


def _are_neighbours(path: Path, other: Path) -> bool:
    """Whether they have one name, in folders side by side: each for a model, or for a gripper."""
    return path != other and (path.name, path.parents[1]) == (other.name, other.parent.parent)
