"""Which robot and which controllers the user's arguments and files amount to."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from pose_sim.control.controllers.files import ParameterFiles
from pose_sim.control.controllers.manager import BROADCASTER, TRAJECTORY
from pose_sim.control.controllers.moveit_package import MoveItPackage
from pose_sim.control.controllers.parameters import Declaration
from pose_sim.errors import ConfigError
from pose_sim.model import ConfigLike, Model, read_config
from pose_sim.model.urdf.source import locate


class Selection:
    """Reads the files when it is made, so that a bad one is refused before anything compiles."""

    def __init__(
        self,
        robot: str,
        config: ConfigLike,
        xacro_args: Mapping[str, str],
        moveit_config: str = "",
        controllers: str = "",
        namespace: str = "/",
    ) -> None:
        self.package = MoveItPackage.find(moveit_config) if moveit_config else None
        self.config = read_config(config)
        self.robot, self.xacro_args = robot, dict(xacro_args)
        configured = {name: str(value) for name, value in (self.config.get("xacro_args") or {}).items()}
        if self.package and not robot:
            self.robot = str(self.package.robot())
            self.xacro_args = self.package.xacro_args() | configured | self.xacro_args
        self.names_files = bool(moveit_config or controllers)
        self.serves_controllers = controllers.lower() != "none"
        self.variables, self._namespace = configured | self.xacro_args, namespace
        self._file = locate(controllers, Path.cwd()) if controllers and self.serves_controllers else None
        self._declared = self._read(given=bool(controllers)) if self.serves_controllers else []

    def started(self, model: Model, config: ConfigLike) -> Model:
        """The model that was loaded with that configuration, with the package's initial positions."""
        return self.package.with_initial_positions(model, read_config(config)) if self.package else model

    def controllers(self, model: Model) -> list[Declaration]:
        """In the order in which they get their joints. The model's automatic gains must be resolved."""
        if self._declared:
            return self._declared
        settings = model.settings.joints
        simple = [joint.name for joint in model.movable_joints if joint.dof_count == 1 and not joint.mimic]
        driven = [name for name in simple if settings[name].stiffness or settings[name].damping]
        return [Declaration("joint_trajectory_controller", TRAJECTORY, {"joints": driven})] if driven else []

    def spawned(self, name: str, given_type: str, files: Sequence[str]) -> Declaration:
        """A controller that a spawner asks for, with the type and the parameter files that it brought."""
        parameters = self._files(*filter(None, [self._file]), *map(Path, files))
        declared = {each.name: each.type for each in parameters.controllers()}
        found = given_type or declared.get(name) or (name == "joint_state_broadcaster" and BROADCASTER)
        if not found:
            raise ConfigError(f"No file gives {name!r} a type.")
        return Declaration(name, found, parameters.of(name))

    def _read(self, *, given: bool) -> list[Declaration]:
        moveit_file = self.package.moveit_controllers() if self.package else None
        listed = self._files(moveit_file).moveit_controllers() if moveit_file else []
        self._file = self._file or (self.package.ros2_controllers() if self.package else None)
        if self._file is None:
            return listed
        files = self._files(self._file)
        declared = files.controllers() or files.moveit_controllers()
        if given and not declared:
            raise ConfigError(
                f"{self._file} declares no controller. Each needs a <name>.type among controller_manager's "
                "ros__parameters, or an entry in moveit_simple_controller_manager."
            )
        ranks = {each.name: rank for rank, each in enumerate(listed)}
        return sorted(declared, key=lambda each: ranks.get(each.name, len(ranks))) or listed

    def _files(self, *paths: Path) -> ParameterFiles:
        return ParameterFiles(paths, self.variables, self._namespace)
