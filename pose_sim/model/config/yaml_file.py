"""YAML, read safely and within limits, with the line of every key."""

import re
from pathlib import Path
from typing import Any

import yaml

from pose_sim.errors import ConfigError
from pose_sim.model.limits import MAX_CONFIG_BYTES, MAX_NESTING, MAX_YAML_VALUES
from pose_sim.model.text import DECIMAL, read_text

KeyPath = tuple[str | int, ...]
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_TAG = "tag:yaml.org,2002:"


def read_yaml(path: Path, *, repeats: bool = False) -> tuple[Any, dict[KeyPath, int]]:
    """A file's data, and the line of each key and list entry. Keys are always strings.

    With `repeats`, a key may recur, as in ROS's parameter files: mappings add up, else the last wins.
    """
    text = read_text(path, MAX_CONFIG_BYTES, ConfigError)
    text = text.replace("\N{NO-BREAK SPACE}", " ")  # As pasted from a web page.
    lines: dict[KeyPath, int] = {}
    try:
        _check_size(text)
        documents = [node for node in yaml.compose_all(text, _LOADER) if node.tag != _TAG + "null"]
        if len(documents) > 1:
            raise _problem(documents[1], "a second document begins, and a configuration is only one")
        return (_convert(documents[0], (), lines, repeats) if documents else None), lines
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        raise ConfigError(f"{path}, line {line + 1}: {error.problem}.{_hint(text, line)}") from None
    except yaml.YAMLError as error:
        raise ConfigError(f"{path}: not YAML: {str(error).splitlines()[0]}.") from None


def _problem(where: Any, cause: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=cause, problem_mark=where.start_mark)


def _hint(text: str, line: int) -> str:
    content = "".join(text.split("\n")[line : line + 1])
    if re.match(r" *\t", content):
        return " Indent with spaces, not tabs."
    if re.search(r"(^|[{,]) *\*[^\s,]*:", content):
        return ' Put a pattern that starts with * in quotes: "*".'
    return f" The line reads {content.strip()[:60]!r}." if content.strip() else ""


def _check_size(text: str) -> None:
    """Counts what aliases would expand to, from the parser's events, before anything is built."""
    count = 0
    opened: list[tuple[str | None, int]] = []
    sizes: dict[str | None, int] = {}
    for event in yaml.parse(text, _LOADER):
        count += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, count))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = count - start
        if len(opened) > MAX_NESTING:
            raise _problem(event, f"nested deeper than the limit of {MAX_NESTING}")
        if count > MAX_YAML_VALUES:
            raise _problem(event, f"more values than the limit of {MAX_YAML_VALUES}, with aliases expanded")
        if isinstance(event, yaml.AliasEvent) and any(anchor == event.anchor for anchor, _ in opened):
            raise _problem(event, f"the alias *{event.anchor} holds itself")


def _convert(node: yaml.Node, path: KeyPath, lines: dict[KeyPath, int], repeats: bool, depth: int = 0) -> Any:
    if depth > MAX_NESTING:
        raise _problem(node, f"nested deeper than the limit of {MAX_NESTING}")
    if not node.tag.startswith(_TAG) or node.tag.startswith(_TAG + "python"):
        raise _problem(node, f"the tag {node.tag} is not supported: write a plain value, in SI units")
    if isinstance(node, yaml.ScalarNode):
        return _scalar(node)
    if isinstance(node, yaml.SequenceNode):
        lines.update({(*path, index): item.start_mark.line + 1 for index, item in enumerate(node.value)})
        return [
            _convert(item, (*path, index), lines, repeats, depth + 1) for index, item in enumerate(node.value)
        ]
    merged: dict[str, Any] = {}
    own: dict[str, Any] = {}
    for key, value in node.value:
        if not isinstance(key, yaml.ScalarNode):
            raise _problem(key, "a key must be a name")
        if key.value in own and not repeats:
            raise _problem(
                key, f"the key {key.value!r} is repeated: line {lines[*path, key.value]} has it too"
            )
        if key.tag == _TAG + "merge":
            for base in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                if not isinstance(base, yaml.MappingNode):
                    raise _problem(base, "only a mapping can be merged with <<")
                merged = _convert(base, path, lines, repeats, depth + 1) | merged
        else:
            lines[*path, key.value] = key.start_mark.line + 1
            item = _convert(value, (*path, key.value), lines, repeats, depth + 1)
            own[key.value] = _overlaid(own.get(key.value), item)
    return {key: value for key, value in merged.items() if key not in own} | own


def _overlaid(earlier: Any, later: Any) -> Any:
    if isinstance(earlier, dict) and isinstance(later, dict):
        return earlier | {key: _overlaid(earlier.get(key), value) for key, value in later.items()}
    return later


def _scalar(node: yaml.ScalarNode) -> object:
    """Numbers are YAML 1.2's: 1e4 is one, 010 is ten, and 1:30 is not ninety."""
    text: str = node.value
    if node.tag == _TAG + "null":
        return None
    if node.tag == _TAG + "bool":
        return text.lower() in ("true", "yes", "on")
    if node.style:
        return text
    if re.fullmatch(r"[-+]?[0-9]{1,18}", text):
        return int(text)
    if re.fullmatch(r"[-+]?\.(inf|nan)", text.lower()):
        return float(text.replace(".", ""))
    digits = re.sub(r"(?<=[0-9])_(?=[0-9]{3})", "", text)
    return float(digits) if re.fullmatch(DECIMAL, digits) else text
