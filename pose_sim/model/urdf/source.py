"""From a path or text to plain URDF: decoding it, and expanding xacro."""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.dom import minidom

from pose_sim.errors import ModelError
from pose_sim.model.limits import MAX_JOINTS, MAX_ROBOT_BYTES
from pose_sim.model.notes import Notes
from pose_sim.model.packages import Packages
from pose_sim.model.text import read_text
from pose_sim.model.urdf.markup import Element, parse_xml, tidy

_XACRO = threading.Lock()  # xacro keeps its state in globals.
_HOW_TO_GIVE = "give it one in xacro_args, or with --xacro {}:=VALUE."


@dataclass(frozen=True)
class Source:
    """A robot's description, with xacro expanded."""

    text: str
    robot: Element
    packages: Packages


def is_text(robot: object) -> bool:
    """Whether a robot is given as its description, rather than as a path."""
    return isinstance(robot, str) and (robot.lstrip("\ufeff \t").startswith("<") or "\n" in robot)


def read_source(robot: str | os.PathLike[str], xacro_args: Mapping[str, str], notes: Notes) -> Source:
    if not isinstance(robot, str | os.PathLike) or robot == "":
        raise ModelError(f"A robot is a URDF or xacro path, or URDF text, not {robot!r:.80}.")
    if is_text(robot):
        name, path, text = "the robot description", Path.cwd() / "robot_description", str(robot)
        if len(text) > MAX_ROBOT_BYTES:
            raise ModelError(f"{name} is larger than the limit of {MAX_ROBOT_BYTES // 2**20} MiB.")
    else:
        path = locate(robot, Path.cwd())
        name, text = str(robot), read_text(path, MAX_ROBOT_BYTES, ModelError)
    text, packages, arguments = tidy(text), Packages(path.parent), _Arguments(xacro_args)
    root = _parse_robot(text, name)
    if path.suffix == ".xacro" or any(element.tag.startswith("xacro:") for element in root.walk()):
        text = _expand(text, path, arguments, packages, notes)
        root = _parse_robot(text, f"{name} (after xacro)")
    if unused := [argument for argument in xacro_args if argument not in arguments.used]:
        notes.add("xacro arguments that the description does not use", *unused)
    return Source(text, root, packages)


def locate(address: str | os.PathLike[str], folder: Path) -> Path:
    """The absolute path of a file that is named from a folder, or as package://NAME/PATH."""
    address = str(os.fspath(address))
    if address.startswith("package://"):
        return Packages(folder).file(address) or Path(address)
    path = Path(address.removeprefix("file://"))
    with suppress(RuntimeError, ValueError):  # No such user.
        path = path.expanduser()
    return folder / path


def _parse_robot(text: str, name: str) -> Element:
    root = parse_xml(text, name)
    if root.tag != "robot":
        raise root.error(f"this is not a URDF: its root is <{root.tag}>, not <robot>.")
    for tag, limit in (("joint", MAX_JOINTS), ("link", MAX_JOINTS + 1)):
        if len(elements := root.all(tag)) > limit:
            raise elements[limit].error(f"the file has {len(elements)} {tag}s, and the limit is {limit}.")
    return root


class _Arguments(dict[str, str]):
    """xacro's arguments, which remember whether it asked for them."""

    def __init__(self, arguments: Mapping[str, str]) -> None:
        super().__init__(arguments)
        self.used: set[object] = set()
        self._given = set(arguments)

    def __contains__(self, name: object) -> bool:
        self.used.add(name)
        return super().__contains__(name)

    def __getitem__(self, name: str) -> str:
        if name not in self:
            raise ModelError(f"the xacro argument {name!r} has no value: {_HOW_TO_GIVE.format(name)}")
        return super().__getitem__(name)

    def advice(self, message: str) -> str:
        """Vendors make an argument required by giving it a default that fails."""
        return "".join(
            f" The argument {name!r} was left at its default, {value!r}: {_HOW_TO_GIVE.format(name)}"
            for name, value in self.items()
            if name not in self._given and re.fullmatch(r"\w{3,}", str(value)) and f"/{value}" in message
        )


def _expand(text: str, path: Path, arguments: _Arguments, packages: Packages, notes: Notes) -> str:
    import xacro
    from xacro import substitution_args

    missing: list[str] = []

    def find(package: str) -> str:
        # Many only name a mesh or a Gazebo plugin's file; one that is needed fails when it is opened.
        if folder := packages.find(package):
            return str(folder)
        missing.append(package)
        return f"package://{package}"

    def parse_included(_: None, name: str) -> minidom.Document:
        included = tidy(read_text(Path(name), MAX_ROBOT_BYTES, ModelError))
        parse_xml(included, name)
        return minidom.parseString(included)

    with (
        _XACRO,
        _replaced(vars(xacro), "parse", parse_included),
        _replaced(vars(xacro), "substitution_args_context", {"filename": str(path)}),
        _replaced(vars(substitution_args), "_eval_find", find),
        _replaced(substitution_args._eval_dict, "find", find),
    ):
        try:
            xacro.init_stacks(str(path))
            document = minidom.parseString(text)
            xacro.process_doc(document, mappings=arguments)
            expanded: str = document.toprettyxml(indent="  ")
        except Exception as error:  # xacro evaluates Python, which can raise anything.
            cause = _explain(error, missing)
            raise ModelError(f"{xacro.filestack[-1]}: {cause}{arguments.advice(cause)}") from None
    if missing:
        notes.add("Packages that $(find) did not find", *missing)
    return expanded.replace("file://package://", "package://")


def _explain(error: BaseException, missing: list[str]) -> str:
    cause: BaseException | None = error
    while cause is not None and not isinstance(cause, ModelError | RecursionError):
        cause = getattr(cause, "exc", None) or cause.__context__
    if isinstance(cause, RecursionError):
        return "xacro: macros or includes are nested without end."
    message = str(cause) if cause else f"xacro: {' '.join(str(error).split()).rstrip('.')}."
    for package in missing:
        if f"package://{package}/" in message or f"package:/{package}/" in message:
            return (
                f"the package {package!r} is neither installed nor beside this file. "
                "Source the workspace that has it."
            )
    return message


@contextmanager
def _replaced(namespace: dict[str, Any], name: str, value: object) -> Iterator[None]:
    """xacro has no hooks for finding packages or reading files."""
    original, namespace[name] = namespace[name], value
    try:
        yield
    finally:
        namespace[name] = original
