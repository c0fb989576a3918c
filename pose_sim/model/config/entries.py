"""From a section's entries to the changes that they make to each joint or link."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any, TypeVar

from pose_sim.errors import suggestion
from pose_sim.model.config.parsing import Entry, KeyRefusedError

T = TypeVar("T")


@dataclass
class Changes:
    """The winning value of each key for one joint or link, and the entry that gave it."""

    values: dict[str, Any] = field(default_factory=dict)
    entries: dict[str, Entry] = field(default_factory=dict)

    def error(self, cause: object, *keys: str) -> KeyRefusedError:
        """An error at the first of these keys that was given."""
        key = next(key for key in (*keys, *self.entries) if key in self.entries)
        return self.entries[key].error(key, cause)


def gather(
    entries: Mapping[str, Entry],
    names: Collection[str],
    noun: str,
    skips: Callable[[str, str], bool] = lambda name, key: False,
) -> dict[str, Changes]:
    """Matches names and patterns, in order. Patterns pass over the names and keys that `skips` picks."""
    changes: dict[str, Changes] = {}
    for pattern, entry in entries.items():
        literal = pattern in names
        matches = [pattern] if literal else [name for name in names if fnmatchcase(name, pattern)]
        if not matches:
            missing = "matches" if set(pattern) & set("*?[") else "is named"
            raise entry.error("", f"no {noun} {missing} {pattern!r}. {suggestion(pattern, names)}")
        for name in matches:
            for key, value in entry.values.items():
                if literal or not skips(name, key):
                    own = changes.setdefault(name, Changes())
                    own.values[key], own.entries[key] = value, entry
    return changes


def assign(settings: T, values: Mapping[str, Any]) -> T:
    """A copy of frozen settings, with the fields at these dotted keys replaced."""
    fields: dict[str, Any] = {}
    for key, value in values.items():
        group, _, inner = key.partition(".")
        fields[group] = (
            assign(fields.get(group, getattr(settings, group)), {inner: value}) if inner else value
        )
    return replace(settings, **fields)  # type: ignore[type-var]
