"""Why a xacro file did not expand, and what would make it."""

import glob
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from pose_sim.model.limits import MAX_ROBOT_BYTES, MAX_XACRO_MEMORY_BYTES, MAX_XACRO_SECONDS
from pose_sim.model.packages import enclosing_package
from pose_sim.model.text import similar_file
from pose_sim.model.xacro.expansion import Attempt, Expansion

_ENDLESS = (
    "Look for what repeats without end. If nothing does, expand it with the xacro command, and load the URDF."
)
_EXCEEDED = {
    "seconds": f"it takes more than the limit of {MAX_XACRO_SECONDS} s of processor time. {_ENDLESS}",
    "memory": f"it needs more than the limit of {MAX_XACRO_MEMORY_BYTES // 2**20} MiB of memory. {_ENDLESS}",
    "length": f"it expands to more than the limit of {MAX_ROBOT_BYTES // 2**20} MiB.",
    "depth": "macros or includes are nested without end.",
}
_HOW_TO_GIVE = "in xacro_args, or with --xacro {}:=VALUE."
_TRACER = "zqxj"  # Is in no file's name.
_MOST_SUSPECTS = 12


def explain(expansion: Expansion, given: Mapping[str, str], failure: Attempt) -> str:
    place = os.path.normpath(failure.file) + (f", macro {failure.macro!r}" if failure.macro else "")
    if failure.exceeded:
        return f"{place}: xacro: {_EXCEEDED[failure.exceeded]}"
    if name := failure.unset:
        return f"{place}: the xacro argument {name!r} has no value: give it one {_HOW_TO_GIVE.format(name)}"
    if package := re.search(r"package:/+([^/]+)", failure.missing or ""):
        return (
            f"{place}: the package {package[1]!r} is neither installed nor beside this file. "
            "Source the workspace that has it, or clone it next to this repository."
        )
    advice = "".join(_arguments_at_fault(expansion, given, failure))
    if not failure.missing:
        return f"{place}: xacro: {failure.error}.{advice}"
    path = Path(os.path.normpath(failure.missing))
    return f"{place}: it reads {path}: no such file.{advice or similar_file(path) or _unbuilt(path)}"


def _arguments_at_fault(expansion: Expansion, given: Mapping[str, str], failure: Attempt) -> Iterator[str]:
    """Tries each suspect with a tracer for its value: one is at fault if that turns up in what failed.

    Values alone would not tell. They pass through properties and macros, and an empty one is in anything.
    """
    absent = _first_absent(expansion, failure.missing) if failure.missing else None
    symptom = absent.name if absent else failure.error
    suspects = [(name, value) for name, value in failure.arguments.items() if value in symptom]
    for name, value in sorted(suspects, key=lambda suspect: -len(suspect[1]))[:_MOST_SUSPECTS]:
        traced = expansion.run({**given, name: _TRACER})
        if absent and traced.missing:
            template = _first_absent(expansion, traced.missing)
            if _TRACER not in template.name or template.parent != absent.parent:
                continue
        elif absent or traced.error.replace(_TRACER, value) != failure.error or _TRACER not in traced.error:
            continue
        state = f"is {value!r}" if name in given else f"was left at its default, {value!r}"
        values = _values_with_files(expansion, traced.missing) if traced.missing else []
        yield f" The argument {name!r} {state}: give it another value {_HOW_TO_GIVE.format(name)}"
        if values:
            yield f" There are files for {', '.join(values)}."


def _first_absent(expansion: Expansion, missing: str) -> Path:
    """A path, as far as its first part that does not exist."""
    path = Path(os.path.normpath(missing))
    while not os.path.exists(expansion.packages.in_source(path.parent)):  # noqa: PTH110
        path = path.parent
    return path


def _values_with_files(expansion: Expansion, traced: str) -> list[str]:
    """What could stand for the tracer in a path."""
    folder = _first_absent(expansion, traced).parent
    source, rest = expansion.packages.in_source(folder), os.path.relpath(traced, folder)
    form = re.compile("([^/]*)".join(map(re.escape, rest.split(_TRACER))))
    pattern = re.sub(f"({_TRACER})+", "*", glob.escape(rest))
    files = [str(file.relative_to(source)) for file in source.glob(pattern)]
    return sorted(
        {found[1] for found in map(form.fullmatch, files) if found and len(set(found.groups())) == 1}
    )


def _unbuilt(path: Path) -> str:
    package = enclosing_package(path)
    if package is None or package.folder.parent.name == "share":
        return ""
    return f" If building the package {package.name!r} puts it there, build it and source the workspace."
