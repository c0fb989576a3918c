"""From a path or text to plain URDF: decoding it, and expanding xacro."""

import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pose_sim.errors import ModelError
from pose_sim.model.limits import MAX_JOINTS, MAX_ROBOT_BYTES
from pose_sim.model.notes import Notes
from pose_sim.model.packages import Packages
from pose_sim.model.text import read_text
from pose_sim.model.urdf.markup import Element, parse_xml, tidy
from pose_sim.model.xacro.expansion import Expansion
from pose_sim.model.xacro.faults import explain


@dataclass(frozen=True)
class Source:
    """A robot's description, with xacro expanded."""

    text: str
    robot: Element
    packages: Packages
    included: tuple[Path, ...] = ()
    """The other files that xacro read."""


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
    text, packages = tidy(text), Packages(path.parent)
    used: Collection[str] = ()
    root, expansion = _parse_robot(text, name), Expansion(text, path, packages)
    if path.suffix == ".xacro" or any(element.tag.startswith("xacro:") for element in root.walk()):
        text, used = _expand(expansion, xacro_args, notes)
        root = _parse_robot(text, f"{name} (after xacro)")
    if unused := [argument for argument in xacro_args if argument not in used]:
        notes.add("xacro arguments that the description does not use", *unused)
    return Source(text, root, packages, tuple(expansion.included))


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


def _expand(expansion: Expansion, arguments: Mapping[str, str], notes: Notes) -> tuple[str, Collection[str]]:
    """The plain URDF, and the arguments that it has."""
    outcome = expansion.run(arguments)
    if outcome.text is None:
        raise ModelError(explain(expansion, arguments, outcome))
    if expansion.absent_packages:
        notes.add("Packages that $(find) did not find", *expansion.absent_packages)
    return outcome.text.replace("file://package://", "package://"), outcome.arguments
