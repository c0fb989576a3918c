"""What a header means: each column's joint, quantity and unit, as people and their tools write them."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pose_sim.recordings.log import COMMANDS, MEASUREMENTS, QUANTITIES, Key, LogError
from pose_sim.recordings.messages import COMMAND_TOPIC

_SECONDS = {"s": 1, "sec": 1, "secs": 1, "seconds": 1, "ms": 1e-3, "msec": 1e-3, "milliseconds": 1e-3}
_SECONDS |= {"us": 1e-6, "μs": 1e-6, "ns": 1e-9}
_DEGREE = math.pi / 180
_POSITIONS = {"rad": 1, "radians": 1, "mrad": 1e-3, "m": 1, "cm": 1e-2, "mm": 1e-3}
_POSITIONS |= {"deg": _DEGREE, "degrees": _DEGREE, "°": _DEGREE}
_VELOCITIES = {f"{unit}/{s}": size for unit, size in _POSITIONS.items() for s in ("s", "sec")}
_EFFORTS = {"nm": 1, "mnm": 1e-3, "nmm": 1e-3, "n": 1, "kn": 1e3, "a": 1, "ma": 1e-3}
_UNITS = dict(zip(QUANTITIES, [_POSITIONS, _VELOCITIES | {"rpm": math.pi / 30}, _EFFORTS] * 2, strict=True))

_TIMES = ("time", "__time", "x__time", "timestamp", "stamp", "t")  # Of several, the first counts.
_BRACKETED = re.compile(r"(.*?)\s*[(\[]([^()\[\]]*[^()\[\]\d][^()\[\]]*)[)\]]", re.DOTALL)
_SLASHED = re.compile(rf"(.*?)\s*/\s*({'|'.join(QUANTITIES)})", re.DOTALL | re.IGNORECASE)
_JOINED = re.compile(rf"(.+?)[_. ]({'|'.join(QUANTITIES)})", re.DOTALL | re.IGNORECASE)
_TOPIC = re.compile(r"(/(?:[^/]+/)*?[^/]*joint_(?:state|command)[^/]*|/.+)/(.+)", re.DOTALL)
_NUMBERED_COMMAND = re.compile(r"(.*(?:commands/data|(?:reference|desired)/positions))[.\[/](\d+)\]?")
_FORMULA = re.compile(r"'*\s*[=+\-@]")


@dataclass(frozen=True)
class Column:
    index: int
    scale: float = 1.0
    """To SI units."""


@dataclass(frozen=True)
class Header:
    time: Column
    columns: dict[Key, Column]
    numbered: dict[str, list[Column]]
    """By topic, the commands that PlotJuggler numbers for want of names."""
    others: list[str]


def is_time(name: str) -> bool:
    return _time_name(name)[0] in _TIMES


def is_signal(name: str) -> bool:
    return any(form.fullmatch(_split_unit(name)[0]) for form in (_SLASHED, _JOINED))


def is_time_unit(cell: str) -> bool:
    return _plain(cell) in _SECONDS or cell == "-"


def column_name(key: Key) -> str:
    """With an apostrophe before what a spreadsheet would run as a formula."""
    return "'" * bool(_FORMULA.match(key[0])) + "/".join(key)


def joint_named(name: str, joints: Collection[str]) -> str | None:
    """The joint that a column's name means, though a tool has changed its case or its punctuation."""
    if name in joints:
        return name
    for fold in (str.lower, lambda text: re.sub(r"^x(?=\d)|[\W_]", "", text.lower())):
        if len(alike := [joint for joint in joints if fold(joint) == fold(name)]) == 1:
            return alike[0]
    return None


def interpret(
    place: str, names: Sequence[str], units: Sequence[str], joints: Collection[str] | None
) -> Header:
    """`units` is the row under the names, or empty. Columns of other joints than those are passed over."""
    units = [*units, *[""] * len(names)]
    times = sorted((_TIMES.index(_time_name(name)[0]), at) for at, name in enumerate(names) if is_time(name))
    if len(times) > 1 and times[0][0] == times[1][0]:
        raise LogError(f"{place}: the column {names[times[1][1]]!r} appears twice.")
    at = times[0][1]
    header = Header(
        Column(at, _scale(place, names[at], _time_name(names[at])[1] or units[at], _SECONDS)), {}, {}, []
    )
    # MATLAB's tables have no slashes. Beside names that do, tool_position is some other column.
    form = _SLASHED if any(_SLASHED.fullmatch(_split_unit(name)[0]) for name in names) else _JOINED
    for index, name in sorted(enumerate(names), key=lambda each: bool(_split_unit(each[1])[1])):
        stem, unit = _split_unit(name)
        match = form.fullmatch(stem)
        key = _key(match[1], match[2].lower(), joints) if match else None
        if (
            key
            and key in header.columns
            and bool(unit) == bool(_split_unit(names[header.columns[key].index])[1])
        ):
            raise LogError(f"{place}: the column {name!r} appears twice.")
        if key and key not in header.columns:
            header.columns[key] = Column(index, _scale(place, name, unit or units[index], _UNITS[key[1]]))
        elif name and index != at and not _NUMBERED_COMMAND.fullmatch(name):
            header.others.append(name)
    numbered = [(int(m[2]), m[1], i) for i, m in enumerate(map(_NUMBERED_COMMAND.fullmatch, names)) if m]
    for _, topic, index in sorted(numbered):
        header.numbered.setdefault(topic, []).append(Column(index))
    return header


def _key(name: str, quantity: str, joints: Collection[str] | None) -> Key | None:
    if name.startswith("'") and _FORMULA.match(name):
        name = name[1:]
    if name not in (joints or ()) and (exported := _TOPIC.fullmatch(name)):  # PlotJuggler's /topic/joint.
        name = exported[2]
        if quantity in MEASUREMENTS and COMMAND_TOPIC.search(exported[1]):
            quantity = COMMANDS[MEASUREMENTS.index(quantity)]
    joint = name if joints is None else joint_named(name, joints)
    return (joint, quantity) if joint else None


def _split_unit(name: str) -> tuple[str, str]:
    match = _BRACKETED.fullmatch(name)
    return (match[1], match[2]) if match else (name, "")


def _time_name(name: str) -> tuple[str, str]:
    stem, unit = _split_unit(name.lower())
    before, _, after = stem.rpartition("_")
    return (before, after) if after in _SECONDS else (stem, unit)


def _plain(unit: str) -> str:
    return re.sub(r"[\s()\[\]·⋅*.\-]", "", unit.casefold())


def _scale(place: str, name: str, unit: str, known: dict[str, float]) -> float:
    if _plain(unit) and _plain(unit) not in known:
        raise LogError(f"{place}: {unit!r} is no unit for the column {name!r}. Known: {', '.join(known)}.")
    return known.get(_plain(unit), 1.0)
