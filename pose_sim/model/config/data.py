"""Configurations as plain data: reading, merging and writing them, and their keys as dotted names."""

import os
from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from pose_sim.errors import ConfigError, suggestion
from pose_sim.model.config.key import Key
from pose_sim.model.config.keys import GENERAL, SECTIONS
from pose_sim.model.config.parsing import ConfigLike, extra_joint_items, parsed_config
from pose_sim.model.contact_settings import SHAPE_KEYS
from pose_sim.model.description import Model
from pose_sim.model.urdf.source import is_text


def read_config(config: ConfigLike) -> dict[str, Any]:
    """A copy of a YAML file or mapping as plain data, with its keys checked and its paths made absolute."""
    with parsed_config(config, None) as parsed:
        data: dict[str, Any] = _plain(parsed.data)
        for name, body in parsed.sections["bodies"].items():
            if "urdf" in body.values:
                data["bodies"][name]["urdf"] = body.values["urdf"]
        for name, entry in parsed.sections["objects"].items():
            if entry.values.get("mesh"):
                data["objects"][name]["mesh"] = entry.values["mesh"]
        return data


def merge_config(base: ConfigLike, changes: ConfigLike) -> dict[str, Any]:
    """One configuration that says what `changes` says, and otherwise what `base` does."""
    base, changes = read_config(base), read_config(changes)
    for name, own in (changes.get("objects") or {}).items():
        _drop_replaced_shape((base.get("objects") or {}).get(name) or {}, own or {})
    merged = _merged(base, changes)
    if "fit" in changes:  # Two fits' records say nothing together.
        merged["fit"] = changes["fit"]
    for section in ("joints", "links"):
        if base.get(section) and changes.get(section):
            merged[section] = reduce(_with_entry, changes[section].items(), base[section])
    if base.get("extra_joints") and "extra_joints" in changes:
        old, new = (
            {name: data for name, _, data in extra_joint_items(c["extra_joints"])} for c in (base, changes)
        )
        merged["extra_joints"] = [{"name": name, **(data or {})} for name, data in _merged(old, new).items()]
    return merged


def dump_config(config: ConfigLike, folder: Path) -> str:
    """The text of a YAML file that is to lie in a folder, with paths relative to it."""
    data = read_config(config)
    for body in (data.get("bodies") or {}).values():
        if body and "urdf" in body and not is_text(body["urdf"]):
            body["urdf"] = os.path.relpath(body["urdf"], folder)
    for own in (data.get("objects") or {}).values():
        if _has(own or {}, "mesh"):
            own["mesh"] = os.path.relpath(own["mesh"], folder)
    return yaml.safe_dump(data, sort_keys=False, allow_unicode=True, default_flow_style=None, width=110)


def flatten(model: Model) -> dict[str, Any]:
    """Every setting that can change, by its dotted name: joints.elbow.encoder.delay, for one.

    Vectors are tuples, or arrays with a row for each world. No limit is infinite, and None is
    automatic. Objects, `contact.exclude`, and keys that a joint cannot have are left out.
    """
    settings = model.settings
    flat = {
        name: _field(settings, name)
        for name, key in GENERAL.items()
        if not key.settled and name != "contact.exclude"
    }
    for section in ("joints", "links", "extra_joints", "transmissions", "sensors"):
        for owner, values in getattr(settings, section).items():
            for name, key in SECTIONS[section].items():
                if key.settled or (section == "joints" and not key.applies_to(model.joint[owner])):
                    continue
                value = _field(values, name)
                if name != "backlash" or value is not None:
                    flat[f"{section}.{owner}.{name}"] = value
    return flat


def unflatten(flat: Mapping[str, Any]) -> dict[str, Any]:
    """The configuration that some dotted names and their values stand for."""
    config: dict[str, Any] = {}
    for dotted, value in flat.items():
        *groups, last = _split(dotted)[0]
        reduce(lambda data, group: data.setdefault(group, {}), groups, config)[last] = value
    return config


def declaration(dotted: str) -> Key:
    """The key that a dotted name refers to."""
    return _split(dotted)[1]


def _split(dotted: str) -> tuple[list[str], Key]:
    """Names of joints and links may hold dots, so the key is found from the end."""
    if dotted in GENERAL:
        return dotted.split("."), GENERAL[dotted]
    section, _, rest = dotted.partition(".")
    table = SECTIONS.get(section, {})
    if name := max((name for name in table if rest.endswith("." + name)), key=len, default=""):
        return [section, rest.removesuffix("." + name), *name.split(".")], table[name]
    owner = rest.partition(".")[0]
    valid = [f"{section}.{owner}.{name}" for name in table] or GENERAL
    raise ConfigError(f"{dotted}: unknown key. {suggestion(dotted, valid)}")


def _field(settings: object, dotted: str) -> Any:
    value = reduce(getattr, dotted.split("."), settings)
    if isinstance(value, tuple) and len(value) == 1:
        return value[0]
    if isinstance(value, tuple) and any(isinstance(part, np.ndarray) for part in value):
        return np.stack(np.broadcast_arrays(*value), axis=-1)
    return value


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(entry) for entry in value]
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return str(value) if isinstance(value, os.PathLike) else value


def _has(data: Mapping[str, Any], key: str) -> bool:
    return data.get(key) not in (None, "null")


def _drop_replaced_shape(old: dict[str, Any], new: Mapping[str, Any]) -> None:
    """An object's new shape takes the place of its old one."""
    if any(_has(new, key) for key in SHAPE_KEYS):
        for key in SHAPE_KEYS if _has(new, "mesh") else (*SHAPE_KEYS, "scale"):
            old.pop(key, None)


def _merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        nested = isinstance(merged.get(key), Mapping) and isinstance(value, Mapping | None)
        merged[key] = _merged(merged[key], value or {}) if nested else value
    return merged


def _with_entry(entries: dict[str, Any], item: tuple[str, Any]) -> dict[str, Any]:
    """Adds an entry so that it wins, although later entries win and a name can only stand once."""
    name, changes = item[0], item[1] or {}
    if name not in entries:
        return {**entries, name: changes}
    entries, own = dict(entries), entries[name] or {}
    later = list(entries)[list(entries).index(name) + 1 :]
    covering = [other for other in later if fnmatchcase(name, other)]
    for other in later:
        if other in covering:
            own = _without(own, entries[other] or {})
        elif fnmatchcase(other, name):
            entries[other] = _without(entries[other] or {}, changes)
    if covering:
        del entries[name]
    return {**entries, name: _merged(own, changes)}


def _without(data: Mapping[str, Any], removed: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: _without(value, removed.get(key) or {}) if isinstance(value, Mapping) else value
        for key, value in data.items()
        if key not in removed or isinstance(value, Mapping)
    }
