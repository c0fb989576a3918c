"""A configuration checked against the declared keys, before any robot is known."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pose_sim.errors import ConfigError, suggestion
from pose_sim.model.config.key import Table
from pose_sim.model.config.keys import GENERAL, SECTIONS
from pose_sim.model.config.values import Name, RefusedError, Worlds, refusal
from pose_sim.model.config.yaml_file import KeyPath, read_yaml
from pose_sim.model.text import COMMA_ADVICE
from pose_sim.model.urdf.source import is_text, locate

ConfigLike = str | os.PathLike[str] | Mapping[str, Any] | None


class KeyRefusedError(ConfigError):
    """An error at one key, which gains the file and line where those are known."""

    def __init__(self, path: KeyPath, cause: object) -> None:
        dotted = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)
        super().__init__(f"{dotted[1:] or 'The configuration'}: {cause}")
        self.path = path


@dataclass(frozen=True)
class Entry:
    """The values under one name, by their dotted keys."""

    path: KeyPath
    values: dict[str, Any]

    def error(self, key: str, cause: object) -> KeyRefusedError:
        return KeyRefusedError((*self.path, *filter(None, key.split("."))), cause)


@dataclass(frozen=True)
class Parsed:
    data: Mapping[str, Any]
    """The configuration as it was given, but that `ground` is always a mapping."""
    general: Entry
    sections: Mapping[str, dict[str, Entry]]


@contextmanager
def parsed_config(config: ConfigLike, worlds: Worlds) -> Iterator[Parsed]:
    """Parses a configuration. Errors at its keys, here or in the block, come out with their file and line."""
    lines: dict[KeyPath, int] = {}
    data, path = config, None
    if isinstance(config, str | os.PathLike):
        path = locate(config, Path.cwd())
        data, lines = read_yaml(path)
    try:
        yield _parse(data, path.parent if path else None, worlds)
    except KeyRefusedError as error:
        known = (error.path[:length] for length in range(len(error.path), 0, -1))
        line = next((lines[key] for key in known if key in lines), 1)
        raise ConfigError(f"{config}, line {line}: {error}" if path else str(error)) from None


def extra_joint_items(section: object) -> Iterator[tuple[str, str | int, Any]]:
    """Each extra joint's name, its key or index, and its data, from a list or from a mapping by name."""
    if not isinstance(section, list | tuple):
        for name, data in _mapping(section, ("extra_joints",)).items():
            yield name, name, data
        return
    for index, data in enumerate(section):
        given = _mapping(data, ("extra_joints", index)).get("name", f"extra_joint_{index}")
        try:
            yield Name().parse(given, 1), index, data
        except RefusedError as cause:
            raise KeyRefusedError(("extra_joints", index, "name"), cause) from None


def _parse(config: object, folder: Path | None, worlds: Worlds) -> Parsed:
    data = _mapping(config, ())
    if "ground" in data:
        data["ground"] = _ground(data["ground"])
    general = _entry(GENERAL, {key: value for key, value in data.items() if key not in SECTIONS}, (), worlds)
    if "ground" in data:
        general.values.setdefault("ground.enabled", True)
    sections: dict[str, dict[str, Entry]] = {}
    for section, table in SECTIONS.items():
        if section == "extra_joints":
            items = list(extra_joint_items(data.get(section)))
        else:
            items = [(name, name, entry) for name, entry in _mapping(data.get(section), (section,)).items()]
        sections[section] = {}
        for name, key, entry in items:
            if name in sections[section]:
                raise KeyRefusedError((section, key), f"the name {name!r} is repeated.")
            sections[section][name] = _entry(table, entry, (section, key), worlds)
    for body in sections["bodies"].values():
        if "urdf" in body.values and not is_text(body.values["urdf"]):
            body.values["urdf"] = str(locate(body.values["urdf"], folder or Path.cwd()))
    for entry in sections["objects"].values():
        if entry.values.get("mesh"):
            entry.values["mesh"] = str(locate(entry.values["mesh"], folder or Path.cwd()))
    return Parsed(data, general, sections)


def _ground(given: object) -> Mapping[str, Any]:
    """As a mapping that says something, so that it keeps its meaning when it is merged with another."""
    if isinstance(given, bool | np.bool_):
        return {"enabled": bool(given)}
    if not isinstance(given, Mapping | None):
        raise KeyRefusedError(("ground",), refusal("true, false, or a mapping of keys to values", given))
    return given or {"enabled": True}


def _entry(table: Table, data: object, path: KeyPath, worlds: Worlds) -> Entry:
    return Entry(path, dict(_values(table, data, path, "", worlds)))


def _values(
    table: Table, data: object, path: KeyPath, group: str, worlds: Worlds
) -> Iterator[tuple[str, Any]]:
    for name, value in _mapping(data, path).items():
        key = group + name
        if key in table and "." not in name:
            try:
                yield key, table[key].kind.parse(value, worlds)
            except RefusedError as cause:
                raise KeyRefusedError((*path, name), cause) from None
        elif any(known.startswith(key + ".") for known in table):
            yield from _values(table, value, (*path, name), key + ".", worlds)
        else:
            raise KeyRefusedError((*path, name), f"unknown key. {_advice(table, group, name)}")


def _advice(table: Table, group: str, name: str) -> str:
    if name.isdecimal():  # What is left of {damping: 0,5}.
        return COMMA_ADVICE
    inside = [key.removeprefix(group) for key in table if key.startswith(group)]
    for key in inside:
        if "." in key and name in (key, key.partition(".")[2]):
            return "Did you mean {}: {{{}: ...}}?".format(*key.split("."))
    sections = SECTIONS if table is GENERAL and not group else ()
    return suggestion(name, [*(key.partition(".")[0] for key in inside), *sections])


def _mapping(data: object, path: KeyPath) -> dict[str, Any]:
    if data is None:
        return {}
    if not isinstance(data, Mapping):
        raise KeyRefusedError(path, refusal("a mapping of keys to values", data))
    return {str(key): value for key, value in data.items()}
