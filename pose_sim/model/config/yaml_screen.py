"""Refuses YAML that is malformed, holds objects or expands without end, before anything is built of it.

This reads libyaml's events, which come fast enough for the largest file to be refused at once.
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from pose_sim.errors import ConfigError
from pose_sim.model.limits import (
    MAX_NESTING,
    MAX_PATTERNS,
    MAX_YAML_ALIASES,
    MAX_YAML_TEXT_BYTES,
    MAX_YAML_VALUES,
)

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_PLAIN_TAG = re.compile(r"!|tag:yaml\.org,2002:(map|seq|str|int|float|bool|null|binary|timestamp|merge)")


class _Size(NamedTuple):
    values: int
    characters: int
    depth: int = 0

    def holding(self, item: "_Size") -> "_Size":
        return _Size(
            self.values + item.values, self.characters + item.characters, max(self.depth, item.depth + 1)
        )


def screen_yaml(text: str, path: Path) -> None:
    try:
        _check_size(_counted(yaml.parse(text, _LOADER)))
        documents = [node for node in yaml.compose_all(text, _LOADER) if not node.tag.endswith(":null")]
        if len(documents) > 1:
            raise _problem(documents[1], "a second document begins, and a configuration is only one")
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        raise ConfigError(f"{path}, line {line + 1}: {error.problem}.{_hint(text, line)}") from None
    except yaml.YAMLError as error:
        raise ConfigError(f"{path}: not YAML: {str(error).splitlines()[0]}.") from None


def _counted(events: Iterable[Any]) -> Iterator[Any]:
    """The same events, until too many of them stand for others."""
    aliases = patterns = 0
    for event in events:
        aliases += isinstance(event, yaml.AliasEvent)
        patterns += isinstance(event, yaml.ScalarEvent) and bool(re.search(r"[*?[]", event.value))
        if aliases > MAX_YAML_ALIASES:
            raise _problem(event, f"more aliases than the limit of {MAX_YAML_ALIASES}")
        if patterns > MAX_PATTERNS:
            raise _problem(event, f"more patterns than the limit of {MAX_PATTERNS}")
        yield event


def _check_size(events: Iterable[Any]) -> None:
    """Adds up what each collection would hold with its aliases expanded."""
    anchors: list[str | None] = []  # Of the collections that are open.
    sizes = [_Size(0, 0)]  # Of the file, then of those.
    anchored: dict[str | None, _Size] = {}
    for event in events:
        if (tag := getattr(event, "tag", None)) and not _PLAIN_TAG.fullmatch(tag):
            raise _problem(event, f"the tag {tag} is not supported: write a plain value, in SI units")
        if isinstance(event, yaml.CollectionStartEvent):
            anchors.append(event.anchor)
            sizes.append(_Size(1, 0))
        elif isinstance(event, yaml.CollectionEndEvent):
            size = anchored[anchors.pop()] = sizes.pop()
            sizes[-1] = sizes[-1].holding(size)
        elif isinstance(event, yaml.ScalarEvent):
            size = anchored[event.anchor] = _Size(1, len(event.value))
            sizes[-1] = sizes[-1].holding(size)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor in anchors:
                raise _problem(event, f"the alias *{event.anchor} holds itself")
            sizes[-1] = sizes[-1].holding(anchored.get(event.anchor, _Size(1, 0)))
        if excess := _excess(sizes[-1], len(anchors)):
            raise _problem(event, excess)


def _excess(size: _Size, level: int) -> str | None:
    if level + max(size.depth - 1, 0) > MAX_NESTING:
        return f"nested deeper than the limit of {MAX_NESTING}"
    if size.values > MAX_YAML_VALUES:
        return f"more values than the limit of {MAX_YAML_VALUES}, with aliases expanded"
    if size.characters > MAX_YAML_TEXT_BYTES:
        return f"more text than the limit of {MAX_YAML_TEXT_BYTES // 2**20} MiB, with aliases expanded"
    return None


def _problem(where: Any, cause: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=cause, problem_mark=where.start_mark)


def _hint(text: str, line: int) -> str:
    content = "".join(text.split("\n")[line : line + 1])
    if re.match(r" *\t", content):
        return " Indent with spaces, not tabs."
    if re.search(r"(^|[{,]) *\*[^\s,]*:", content[:1000]):
        return ' Put a pattern that starts with * in quotes: "*".'
    return f" The line reads {content.strip()[:60]!r}." if content.strip() else ""
