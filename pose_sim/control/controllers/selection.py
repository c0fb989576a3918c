"""Which robot and which files the user's arguments amount to."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from pose_sim.control.controllers.bases.assumptions import ready_to_drive
from pose_sim.control.controllers.bringup import Bringup
from pose_sim.control.controllers.files import ParameterFile
from pose_sim.control.controllers.moveit.bounds import planning_bounds
from pose_sim.control.controllers.moveit.controller_list import ControllerList
from pose_sim.control.controllers.moveit.discovery import Discovery
from pose_sim.control.controllers.moveit.initial_positions import with_initial_positions
from pose_sim.control.controllers.moveit.objects import ready_for_objects, without_awaited_objects
from pose_sim.control.controllers.moveit.package import MoveItPackage
from pose_sim.control.controllers.moveit.srdf import fixes_robot, with_disabled_collisions
from pose_sim.control.controllers.substitutions import Substitutions
from pose_sim.errors import ConfigError, ModelError
from pose_sim.model import ConfigLike, Model, load_model, merge_config, read_config, resolve_robot
from pose_sim.model.bundled import bundled_controllers
from pose_sim.model.notes import Notes
from pose_sim.model.urdf.source import is_text, locate

PACKAGE_FILES = ("moveit_controllers", "joint_limits", "srdf")
"""The arguments that choose among a MoveIt package's files."""


class Selection:
    """Reads a file of controllers when it is made, so that a bad one is refused before a robot comes."""

    def __init__(
        self,
        robot: str,
        config: ConfigLike,
        xacro_args: Mapping[str, str],
        files: Mapping[str, str],
        namespace: str = "/",
        *,
        ground: bool = False,
        planning_scene: bool = False,
    ) -> None:
        """`files` may have `moveit_config`, `controllers` and any of `PACKAGE_FILES`. Empty is not given.

        `ground` adds one, and stands the robot on it unless it is fixed to the world or `base` is configured.
        `planning_scene` turns contact on, and lets an object go without a shape until MoveIt gives it one.
        """
        self._ground, self._planning_scene = ground, planning_scene
        self.package = MoveItPackage.find(files["moveit_config"]) if files.get("moveit_config") else None
        self._config, self.config = config, read_config(config)
        self.robot, self.xacro_args = robot, dict(xacro_args)
        configured = {name: str(value) for name, value in (self.config.get("xacro_args") or {}).items()}
        self._stand_ins: list[str] = []
        if self.package and not robot:
            self.robot, *self._stand_ins = map(str, self.package.robots())
            self.xacro_args = self.package.xacro_args() | configured | self.xacro_args
        self._substitutions, self._namespace = Substitutions(configured | self.xacro_args), namespace
        self._chosen = {name: self._locate(files[name]) for name in PACKAGE_FILES if files.get(name)}
        if self._chosen and not self.package:
            raise ConfigError(f"{next(iter(self._chosen))} is for a MoveIt package. Give moveit_config too.")

        controllers = files.get("controllers") or ("" if self.package else bundled_controllers(robot))
        self.names_files = bool(self.package or controllers)
        self.serves_controllers = controllers.lower() != "none"
        self._given = self._file(
            self._locate(controllers) if controllers and self.serves_controllers else None
        )
        self._given_list = self._list_in_given_file()

    def load(self, robot: str = "", overrides: Mapping[str, Any] | None = None) -> Bringup:
        """The robot, or one that has come since, with what the files say about it."""
        source, config = resolve_robot(robot or self.robot, self._config)
        config = merge_config(config, overrides) if overrides else config
        config, awaited = without_awaited_objects(config) if self._planning_scene else (config, {})
        notes = Notes()
        model = self._model(source, config, notes)
        file, listed, moveit = self._given, self._given_list, None
        if self.package:
            moveit = self._discovery(self.package, source, model, notes)
            if self._stands_by_default(model, config) and fixes_robot(moveit):
                notes.add("The robot stays fixed above the ground, since its SRDF has a fixed virtual joint")
                model = moveit.model = self._model(source, merge_config(config, {"base": "fixed"}), notes)
            model, listed = with_disabled_collisions(model, moveit), moveit.controller_list
            if not file.path and self.serves_controllers:
                file = self._file(moveit.ros2_controllers(self._namespace))
        if self._planning_scene:
            model = ready_for_objects(model, awaited)
        model = ready_to_drive(model, map(file.declaration, file.names()), notes)
        bounds = planning_bounds(model, moveit.joint_limits if moveit else None)
        if self.package:
            model = with_initial_positions(model, read_config(config), self.package, bounds)
        if unset := sorted(self._substitutions.unset):
            notes.add("Taken as empty in the controllers' file, unless given as xacro arguments", *unset)
        return Bringup(
            model,
            bounds,
            file,
            self._given_list or listed or ControllerList(),
            moveit,
            notes,
            file_is_final=bool(self._given.path),
            awaited_objects=awaited,
        )

    def _stands_by_default(self, model: Model, config: ConfigLike) -> bool:
        return self._ground and model.mounts[""]["base"] == "on_ground" and "base" not in read_config(config)

    def _model(self, robot: str | os.PathLike[str], config: ConfigLike, notes: Notes) -> Model:
        """If the description that a package names is broken and it has another, that becomes `robot`."""
        load = partial(load_model, config=config, xacro_args=self.xacro_args, ground=self._ground)
        try:
            return load(robot)
        except ModelError as error:
            for other in self._stand_ins:
                with suppress(ModelError):
                    model, self.robot = load(other), other
                    notes.add(f"The robot is {other}, because {robot} does not load: {error}")
                    return model
            raise

    def _discovery(
        self, package: MoveItPackage, robot: str | os.PathLike[str], model: Model, notes: Notes
    ) -> Discovery:
        chosen = dict(self._chosen)
        if self._given_list:
            chosen.setdefault("moveit_controllers", self._given_list.paths[0])
        if not is_text(robot):
            chosen["robot"] = locate(robot, Path.cwd())
        return Discovery(package, model, self._substitutions, chosen, self._given.names(), notes)

    def _list_in_given_file(self) -> ControllerList | None:
        if not (path := self._given.path) or self._given.names():
            return None
        listed = ControllerList.read(self._substitutions.read(path), path)
        if not (listed and listed.entries):
            raise ConfigError(
                f"{path} declares no controller. Each needs a <name>.type among controller_manager's "
                "ros__parameters, or to be among MoveIt's controller_names."
            )
        return listed

    def _locate(self, name: str) -> Path:
        return self.package.locate(name) if self.package else locate(name, Path.cwd())

    def _file(self, path: Path | None) -> ParameterFile:
        return ParameterFile(path, self._substitutions, self._namespace)
