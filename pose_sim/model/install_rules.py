"""Where a package's CMakeLists.txt would install its files, for a package that has not been built."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_COMMAND = re.compile(r"\b(install|ament_auto_package)\s*\(([^()]*)\)", re.IGNORECASE)
_KEYWORD = re.compile(r"[A-Z_]{4,}")
_VARIABLES = {
    "CMAKE_CURRENT_LIST_DIR": ".",
    "CMAKE_CURRENT_SOURCE_DIR": ".",
    "CMAKE_INSTALL_DATADIR": "share",
    "CMAKE_INSTALL_DATAROOTDIR": "share",
    "CMAKE_INSTALL_PREFIX": ".",
    "PROJECT_SOURCE_DIR": ".",
}


class Rule(NamedTuple):
    """A file or folder, and where it would be if the package's own folder were its share folder."""

    source: Path
    installed: Path


def install_rules(folder: Path, package: str) -> list[Rule]:
    try:
        text = re.sub(r"#.*", "", (folder / "CMakeLists.txt").read_text(errors="replace"))
    except OSError:
        return []
    variables = _VARIABLES | {"PROJECT_NAME": package}
    for name, value in re.findall(r"(?i)\bset\s*\(\s*(\w+)\s+([^()]*)\)", text):
        variables[name] = _expanded(value.strip(), variables)[:1000]
    share = Path("share", package)
    return [
        Rule(folder / source, folder / installed.relative_to(share))
        for _, arguments in _COMMAND.findall(text)
        for source, installed in _copies(_by_keyword(_expanded(arguments, variables)), share)
        if installed.is_relative_to(share)
    ]


def _expanded(text: str, variables: dict[str, str]) -> str:
    return re.sub(r"\$\{(\w+)\}", lambda use: variables.get(use[1], use[0]), text).replace('"', "")


def _by_keyword(arguments: str) -> dict[str, list[str]]:
    lists: dict[str, list[str]] = {}
    words: list[str] = []
    for word in arguments.split():
        if _KEYWORD.fullmatch(word):
            words = lists.setdefault(word, [])
        else:
            words.append(word)
    return lists


def _copies(command: dict[str, list[str]], share: Path) -> Iterator[tuple[str, Path]]:
    for destination in command.get("DESTINATION", ()):
        for source in command.get("DIRECTORY", ()):  # With a trailing slash, only what it holds is copied.
            yield source, Path(destination, source.rpartition("/")[2])
        for source in command.get("FILES", ()):
            yield source, Path(destination, *command.get("RENAME", [Path(source).name]))
    for source in command.get("INSTALL_TO_SHARE", ()):
        yield source, share / source.rpartition("/")[2]
