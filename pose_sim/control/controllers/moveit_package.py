"""Where a MoveIt configuration package keeps its robot, its SRDF and its controllers."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from pose_sim.errors import ConfigError
from pose_sim.model import Model, update_model
from pose_sim.model.config.yaml_file import read_yaml
from pose_sim.model.packages import Packages
from pose_sim.paths import bundled


@dataclass(frozen=True)
class MoveItPackage:
    root: Path

    @classmethod
    def find(cls, name: str) -> MoveItPackage:
        """By its root folder, or by the name of an installed package or of the bundled arm_moveit_config."""
        for root in (Path(name).expanduser(), Packages(Path.cwd()).find(name), bundled("config", name)):
            if root and (root / "config").is_dir():
                return cls(root.absolute())
        raise ConfigError(
            f"{name}: neither a folder that holds config/, nor an installed package that does. "
            "Give a MoveIt configuration's root folder, or source its workspace."
        )

    def robot(self) -> Path:
        """The description that MoveIt's own launch files would load."""
        if found := self._named_for_robot("config/*.urdf.xacro"):
            return found
        entry = self._assistant("urdf")
        if "package" in entry and "relative_path" in entry:
            package = str(entry["package"])
            folder = Packages(self.root).find(package)
            if folder is None:
                raise ConfigError(f"{self.root}: its robot is in {package!r}, which is not installed.")
            return folder / str(entry["relative_path"])
        if found := self._named_for_robot("config/*.urdf"):
            return found
        raise ConfigError(
            f"{self.root}: neither config/ nor .setup_assistant has a robot. Name the robot too."
        )

    def xacro_args(self) -> dict[str, str]:
        pairs = (
            pair.partition(":=") for pair in str(self._assistant("urdf").get("xacro_args") or "").split()
        )
        return {name: value for name, _, value in pairs}

    def srdf(self) -> Path | None:
        if found := self._named_for_robot("config/*.srdf"):
            return found
        if listed := self._assistant("srdf").get("relative_path"):
            return self.root / str(listed)
        candidates = sorted(self.root.glob("*/*.srdf*"), key=lambda file: (len(file.name), file))
        return candidates[0] if candidates else None  # Longer names are those of macros and variants.

    def rviz_config(self) -> Path | None:
        return _existing(self.root / "config/moveit.rviz") or _existing(self.root / "launch/moveit.rviz")

    def ros2_controllers(self) -> Path | None:
        return _existing(self.root / "config" / "ros2_controllers.yaml")

    def moveit_controllers(self) -> Path | None:
        """The file that the package's demo.launch.py gives MoveIt, else config/moveit_controllers.yaml."""
        demo = _existing(self.root / "launch" / "demo.launch.py")
        text = demo.read_text(errors="replace") if demo else ""
        named = re.search(r"""trajectory_execution\(\s*(?:file_path\s*=\s*)?["']([^"']+)""", text)
        return (named and _existing(self.root / named[1])) or _existing(
            self.root / "config/moveit_controllers.yaml"
        )

    def with_initial_positions(self, model: Model, config: Mapping[str, Any]) -> Model:
        """Applies initial_positions.yaml, where neither the configuration nor ros2_control has a say."""
        file = _existing(self.root / "config" / "initial_positions.yaml")
        listed = _mapping(read_yaml(file)[0], "initial_positions") if file else {}
        configured = [
            name for name, keys in (config.get("joints") or {}).items() if "initial_position" in (keys or {})
        ]
        changes = {}
        for name, value in listed.items():
            joint = model.joint.get(name)
            if not joint or joint.mimic or joint.dof_count > 1 or joint.command_interfaces is not None:
                continue
            if isinstance(value, bool) or not isinstance(value, int | float):
                raise ConfigError(
                    f"{file}: the initial position of {name!r} must be a number, not {value!r}."
                )
            if not any(fnmatchcase(name, pattern) for pattern in configured):
                # The Setup Assistant writes zero for every joint, whatever its range.
                limits = model.settings.joints[name]
                lower = max(float(limits.lower_limit), joint.soft_range[0])
                upper = min(float(limits.upper_limit), joint.soft_range[1])
                changes[name] = {"initial_position": min(max(value, lower), upper)}
        return update_model(model, {"joints": changes}) if changes else model

    def _assistant(self, section: str) -> Mapping[str, Any]:
        file = _existing(self.root / ".setup_assistant")
        sections = _mapping(read_yaml(file)[0], "moveit_setup_assistant_config") if file else {}
        return _mapping(sections, section) or _mapping(sections, section.upper())

    def _named_for_robot(self, pattern: str) -> Path | None:
        """The only such file, else the one whose name the package's other files share."""
        files = sorted(self.root.glob(pattern))
        if len(files) > 1:
            stems = [file.name.partition(".")[0] for file in self.root.glob("config/*.[us]rdf*")]
            files = [file for file in files if stems.count(file.name.partition(".")[0]) > 1]
        return files[0] if len(files) == 1 else None


def _existing(path: Path) -> Path | None:
    return path if path.is_file() else None


def _mapping(data: object, key: str) -> Mapping[str, Any]:
    value = data.get(key) if isinstance(data, Mapping) else None
    return value if isinstance(value, Mapping) else {}
