"""What a file lacks of a configuration, by the declared keys: a new one is named until it is written."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from operator import attrgetter
from typing import Any

import numpy as np

from pose_sim.calibration.export.markup import listed
from pose_sim.model import Model
from pose_sim.model.config.key import Table
from pose_sim.model.config.keys import GENERAL, SECTIONS
from pose_sim.model.settings import Settings


def omissions(model: Model, other: Settings, held: Collection[str] = ()) -> list[str]:
    """A line for each key whose value is not as in `other`, and for the entries that `other` lacks.

    `held` are passed over: keys such as "gravity" or "joints.friction", or whole sections.
    """
    lines = [
        f"{key} = {_shown(value)}"
        for key, value in _differences(
            GENERAL, model.settings, other, ("version", "fit", *SECTIONS["bodies"])
        )
        if key not in held
    ]
    for section, table in SECTIONS.items():
        if section in held:
            continue
        own: Mapping[str, Any] = model.body_urdfs if section == "bodies" else getattr(model.settings, section)
        others = getattr(other, section, {})
        lines += listed(section, (name for name in own if name not in others))
        by_key = defaultdict[str, list[str]](list)
        for name in (name for name in own if name in others):
            for key, value in _differences(table, own[name], others[name]):
                by_key[f"{section}.{key}"].append(f"{name} = {_shown(value)}")
        lines += [line for key, names in by_key.items() if key not in held for line in listed(key, names)]
    if model.fit != type(model.fit)():
        lines.append("fit: the record of its logs and uncertainties")
    return lines


def unconfigured(settings: Settings) -> Settings:
    """The same entries, but for sensors, each with every key at its default."""
    sections: dict[str, Any] = {
        section: {name: type(entry)() for name, entry in getattr(settings, section, {}).items()}
        for section in SECTIONS.keys() - {"bodies", "sensors"}
    }
    return replace(Settings(), **sections)


def _differences(
    table: Table, own: object, other: object, skipped: Collection[str] = ()
) -> Iterator[tuple[str, Any]]:
    for key in table:
        # An extra joint's geometry is not among its settings, and goes with the joint itself.
        if key not in skipped and hasattr(own, key.partition(".")[0]):
            value, read = attrgetter(key)(own), attrgetter(key)
            if not _is_same(value, read(other)):
                yield key, value


def _is_same(a: object, b: object) -> bool:
    """Up to the rounding of a change of frame."""
    if isinstance(a, tuple) and isinstance(b, tuple):
        return len(a) == len(b) and all(map(_is_same, a, b))
    if isinstance(a, float) and isinstance(b, float):
        return bool(np.isclose(a, b, rtol=1e-12, atol=1e-12))
    return a == b


def _shown(value: object) -> str:
    if isinstance(value, tuple):
        return _shown(value[0]) if len(value) == 1 else f"[{', '.join(map(_shown, value))}]"
    if isinstance(value, bool) or value is None:
        return {True: "true", False: "false", None: "auto"}[value]
    return f"{value:.6g}" if isinstance(value, float) else str(value)
