"""Where a MoveIt configuration package keeps its robot and its other files."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pose_sim.control.controllers.foreign_yaml import read_foreign, section
from pose_sim.control.controllers.moveit.demo_launch import BUILDER, builder_arguments
from pose_sim.errors import ConfigError
from pose_sim.model.limits import MAX_CONFIG_BYTES
from pose_sim.model.packages import Packages
from pose_sim.model.text import read_text
from pose_sim.model.urdf.source import locate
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

    def robots(self) -> list[Path]:
        """The description that MoveIt's own launch files would load, then any that could stand in for it."""
        named = self.launched("robot_description") or self.file(f"config/{self.robot_name}.urdf.xacro")
        if xacros := list(dict.fromkeys(filter(None, [named, self._named_for_robot("config/*.urdf.xacro")]))):
            return xacros
        entry = self._assistant("urdf")
        if "package" in entry and "relative_path" in entry:
            package = str(entry["package"])
            folder = Packages(self.root).find(package)
            if folder is None:
                raise ConfigError(f"{self.root}: its robot is in {package!r}, which is not installed.")
            return [folder / str(entry["relative_path"])]
        if found := self.file(f"config/{self.robot_name}.urdf") or self._named_for_robot("config/*.urdf"):
            return [found]
        raise ConfigError(
            f"{self.root}: neither config/ nor .setup_assistant has a robot. Name the robot too."
        )

    @property
    def robot_name(self) -> str:
        """The one by which MoveIt looks for the package's files."""
        return self._builder.get(BUILDER) or self.root.name.removesuffix("_moveit_config")

    def xacro_args(self) -> dict[str, str]:
        words = str(self._assistant("urdf").get("xacro_args") or "").split()
        return {name: value for name, _, value in (word.partition(":=") for word in words)}

    def srdfs(self) -> list[Path]:
        """The one that the package names, or else all. Longer names are those of macros and variants."""
        listed = self.file(str(self._assistant("srdf").get("relative_path")))
        if (
            named := self.launched("robot_description_semantic")
            or listed
            or self._named_for_robot("config/*.srdf")
        ):
            return [named]
        return sorted(self.root.glob("*/*.srdf*"), key=lambda file: (len(file.name), file))

    def rviz_config(self) -> Path | None:
        return next(
            filter(None, (self.file(f"{place}/moveit.rviz") for place in ("config", "launch", "rviz"))), None
        )

    def launched(self, method: str) -> Path | None:
        """The file that the package's launch file passes to that method of MoveIt's builder."""
        return self.file(self._builder[method]) if method in self._builder else None

    def file(self, name: str) -> Path | None:
        return self.root / name if (self.root / name).is_file() else None

    def locate(self, name: str) -> Path:
        """A file that the user names: from the working directory, or else from the package's root."""
        path = locate(name, Path.cwd())
        return path if path.is_file() else self.file(name) or path

    def mentioning(self, *keys: str) -> Iterator[Path]:
        """The YAML files under config/ that have one of these keys somewhere."""
        pattern = re.compile(rf"""^[^#\n]*\b({"|".join(keys)})["' ]*:""", re.MULTILINE)
        return (path for path, text in self._texts.items() if pattern.search(text))

    @cached_property
    def _texts(self) -> dict[Path, str]:
        paths = (path for path in sorted(self.root.glob("config/**/*")) if path.suffix in (".yaml", ".yml"))
        small = (path for path in paths if path.is_file() and path.stat().st_size <= MAX_CONFIG_BYTES)
        return {path: read_text(path, MAX_CONFIG_BYTES, ConfigError) for path in small}

    @cached_property
    def _builder(self) -> dict[str, str]:
        return builder_arguments(self.root)

    def _assistant(self, name: str) -> Mapping[str, Any]:
        file = self.file(".setup_assistant")
        sections = section(read_foreign(file), "moveit_setup_assistant_config") if file else {}
        return section(sections, name) or section(sections, name.upper())

    def _named_for_robot(self, pattern: str) -> Path | None:
        """The only such file, else the one whose name the package's other files share."""
        files = sorted(self.root.glob(pattern))
        if len(files) > 1:
            stems = [file.name.partition(".")[0] for file in self.root.glob("config/*.[us]rdf*")]
            files = [file for file in files if stems.count(file.name.partition(".")[0]) > 1]
        return files[0] if len(files) == 1 else None
