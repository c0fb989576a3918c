"""From a section's entries to the changes that they make to each joint or link."""

from __future__ import annotations

import fnmatch
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from pose_sim.errors import suggestion
from pose_sim.model.config.parsing import Entry, KeyRefusedError
from pose_sim.model.limits import MAX_PATTERN_LENGTH, MAX_PATTERNS, MAX_YAML_VALUES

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
    _check_patterns({pattern: entry for pattern, entry in entries.items() if pattern not in names})
    count = 0
    for pattern, entry in entries.items():
        literal = pattern in names
        matches = [pattern] if literal else fnmatch.filter(names, pattern)
        if not matches:
            missing = "matches" if set(pattern) & set("*?[") else "is named"
            raise entry.error("", f"no {noun} {missing} {pattern!r}. {suggestion(pattern, names)}")
        if (count := count + len(matches) * len(entry.values)) > MAX_YAML_VALUES:
            raise entry.error("", f"more values than the limit of {MAX_YAML_VALUES}, with patterns expanded.")
        for name in matches:
            for key, value in entry.values.items():
                if literal or not skips(name, key):
                    own = changes.setdefault(name, Changes())
                    own.values[key], own.entries[key] = value, entry
    return changes


def _check_patterns(patterns: Mapping[str, Entry]) -> None:
    """Each is compiled, and tried on every name."""
    for count, (pattern, entry) in enumerate(patterns.items(), start=1):
        if count > MAX_PATTERNS:
            raise entry.error("", f"more patterns or unknown names than the limit of {MAX_PATTERNS}.")
        if len(pattern) > MAX_PATTERN_LENGTH:
            raise entry.error("", f"the pattern is longer than the limit of {MAX_PATTERN_LENGTH} characters.")


def assign(settings: T, values: Mapping[str, Any]) -> T:
    """A copy of frozen settings, with the fields at these dotted keys replaced."""
    fields: dict[str, Any] = {}
    for key, value in values.items():
        group, _, inner = key.partition(".")
        fields[group] = (
            assign(fields.get(group, getattr(settings, group)), {inner: value}) if inner else value
        )
    return replace(settings, **fields)  # type: ignore[type-var]
