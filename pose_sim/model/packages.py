"""Finding ROS packages, and the files that a description names in them, with or without ROS."""

# Where a folder is forbidden or a name too long, os.path answers no, and pathlib raises.
# ruff: noqa: PTH110, PTH112

import os
import re
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from pose_sim.model.install_rules import Rule, install_rules

_IN_PACKAGE = re.compile(r"(?:package://|model://|\$\(find\s+)([\w.-]+)\)?/(.*)")
_PACKAGE_NAME = re.compile(rb"<name>\s*([\w.-]+)\s*</name>")
_LEVELS = 5  # How far above a file its neighbours are looked for.
_WORKSPACE_FOLDERS = 5000  # How many folders of a workspace are looked into.


class Package(NamedTuple):
    name: str
    folder: Path


def enclosing_package(path: Path) -> Package | None:
    folders = Path(os.path.normpath(path)).parents
    return next((Package(name, folder) for folder in folders if (name := _package_name(folder))), None)


def installed_package(name: str) -> Path | None:
    """Its share folder."""
    prefixes = [*_search_path("AMENT_PREFIX_PATH"), Path(sys.prefix)]
    return next(filter(os.path.isdir, (prefix / "share" / name for prefix in prefixes)), None)


class Packages:
    """The packages that are installed, and those around one folder."""

    def __init__(self, folder: Path) -> None:
        folder = Path(os.path.realpath(folder))
        self._folders = [folder, *folder.parents]
        self._rules: dict[Path, list[Rule]] = {}

    def find(self, name: str) -> Path | None:
        """A package's share folder: through ament, else among the sources around the file."""
        if found := installed_package(name) or self._sources.get(name):
            return found
        roots = (*self._folders, *_search_path("ROS_PACKAGE_PATH"))
        return next(filter(os.path.isdir, (root / name for root in roots)), None) or self._workspace.get(name)

    def file(self, address: str) -> Path | None:
        """The file at a package:// or file:// address or a path, else one of that name beside the robot."""
        address = address.replace("\\", "/").removeprefix("file://")
        if named := _IN_PACKAGE.fullmatch(address):
            folder, path = self.find(named[1]), named[2].lstrip("/")
        else:
            folder, path = self._folders[0], address
        candidates = [self.in_source(folder / path)] if folder else []
        # A folder that was moved or renamed keeps the end of its paths; the longest is the surest.
        parts = path.strip("/").split("/")[-8:]
        tails = ("/".join(parts[start:]) for start in range(len(parts)))
        candidates += [near / tail for tail in tails for near in self._folders[:3]]
        candidates += [Path(unquote(str(candidate))) for candidate in candidates if "%" in path]
        return next(filter(os.path.isfile, candidates), None)

    def in_source(self, path: Path) -> Path:
        """The file that a path would lead to if the package that it is in were built; else the same path."""
        if os.path.exists(path) or not (package := enclosing_package(path)):
            return path
        if package.folder not in self._rules:
            self._rules[package.folder] = install_rules(package.folder, package.name)
        rules = self._rules[package.folder]
        # A relative path starts from where the file that names it is installed.
        for installed in (path, *_moved(path, rules)):
            for source in _moved(Path(os.path.normpath(installed)), [rule[::-1] for rule in rules]):
                if os.path.exists(source):
                    return source
        return path

    @cached_property
    def _workspace(self) -> dict[str, Path]:
        """The packages of the repositories that were cloned alongside, the shallowest first."""
        packages: dict[str, Path] = {}
        for root in (*self._workspace_root(), *_search_path("ROS_PACKAGE_PATH")):
            for folder in islice(_crawl(root), _WORKSPACE_FOLDERS):
                if name := _package_name(folder):
                    packages.setdefault(name, folder)
        return packages

    def _workspace_root(self) -> list[Path]:
        """The src folder above the file's package, else the folder that holds its repository."""
        if (package := enclosing_package(self._folders[0] / "file")) is None:
            above, assumed = self._folders, []
        else:
            above = [package.folder, *package.folder.parents]
            assumed = above[2:3]
        sources = [folder for folder in above if folder.name == "src"]
        clones = [folder.parent for folder in above if os.path.exists(folder / ".git")]
        return [root for root in (*clones[:1], *sources[:1]) or assumed if root != root.parent]

    @cached_property
    def _sources(self) -> dict[str, Path]:
        """Nearby packages by the names in their manifests, which their folders often don't have."""
        sources: dict[str, Path] = {}
        for folder in self._folders[:_LEVELS]:
            for candidate in (folder, *_children(folder)):
                if name := _package_name(candidate):
                    sources.setdefault(name, candidate)
        return sources


def _search_path(variable: str) -> list[Path]:
    return [Path(entry) for entry in os.environ.get(variable, "").split(os.pathsep) if entry]


def _moved(path: Path, moves: Iterable[tuple[Path, ...]]) -> list[Path]:
    return [new / path.relative_to(old) for old, new in moves if path.is_relative_to(old)]


def _crawl(root: Path) -> Iterator[Path]:
    """Folders, breadth first. Like colcon, it enters no package, and none that is hidden or to be ignored."""
    folders = deque([root])
    while folders:
        folder = folders.popleft()
        children = _children(folder)
        names = {child.name for child in children}
        if names.isdisjoint(("COLCON_IGNORE", "AMENT_IGNORE", "pyvenv.cfg")):
            yield folder
            if "package.xml" not in names:
                folders.extend(child for child in children if child.name[0] != "." and os.path.isdir(child))


def _children(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError:
        return []


def _package_name(folder: Path) -> str | None:
    try:
        found = _PACKAGE_NAME.search((folder / "package.xml").read_bytes())
    except (OSError, ValueError):
        return None
    return found[1].decode() if found else None
