"""Finding ROS packages, and the files that a description names in them, with or without ROS."""

import os
import re
import sys
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

_IN_PACKAGE = re.compile(r"(?:package://|model://|\$\(find\s+)([\w.-]+)\)?/(.*)")
_PACKAGE_NAME = re.compile(rb"<name>\s*([\w.-]+)\s*</name>")
_LEVELS = 5  # How far above a file its neighbours are looked for.


class Packages:
    """The packages that are installed, and those around one folder."""

    def __init__(self, folder: Path) -> None:
        folder = Path(os.path.realpath(folder))
        self._folders = [folder, *folder.parents]

    def find(self, name: str) -> Path | None:
        """A package's share folder: through ament, else in a source tree that holds or adjoins the file."""
        prefixes = [*_search_path("AMENT_PREFIX_PATH"), Path(sys.prefix)]
        installed = [prefix / "share" / name for prefix in prefixes]
        if found := next(filter(os.path.isdir, installed), None) or self._sources.get(name):
            return found
        roots = (*self._folders, *_search_path("ROS_PACKAGE_PATH"))
        return next(filter(os.path.isdir, (root / name for root in roots)), None)

    def file(self, address: str) -> Path | None:
        """The file at a package:// or file:// address or a path, else one of that name beside the robot."""
        address = address.replace("\\", "/").removeprefix("file://")
        if named := _IN_PACKAGE.fullmatch(address):
            folder, path = self.find(named[1]), named[2].lstrip("/")
        else:
            folder, path = self._folders[0], address
        candidates = [folder / path] if folder else []
        # A folder that was moved or renamed keeps the end of its paths; the longest is the surest.
        parts = path.strip("/").split("/")[-8:]
        tails = ("/".join(parts[start:]) for start in range(len(parts)))
        candidates += [near / tail for tail in tails for near in self._folders[:3]]
        candidates += [Path(unquote(str(candidate))) for candidate in candidates if "%" in path]
        return next(filter(os.path.isfile, candidates), None)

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


def _children(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError:
        return []


def _package_name(folder: Path) -> str | None:
    try:
        found = _PACKAGE_NAME.search((folder / "package.xml").read_bytes())
    except OSError:
        return None
    return found[1].decode() if found else None
