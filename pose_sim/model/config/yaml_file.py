"""A YAML file as plain data, with the line of every key."""

import re
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.constructor import RoundTripConstructor
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from pose_sim.errors import ConfigError
from pose_sim.model.config.yaml_screen import screen_yaml
from pose_sim.model.limits import MAX_CONFIG_BYTES
from pose_sim.model.text import DECIMAL, read_text

KeyPath = tuple[str | int, ...]

_TAG = "tag:yaml.org,2002:"
_FLAGS = {
    spelling: word in ("true", "yes", "on")
    for word in ("true", "yes", "on", "false", "no", "off")
    for spelling in (word, word.title(), word.upper())
}


def read_yaml(path: Path, *, repeats: bool = False) -> tuple[Any, dict[KeyPath, int]]:
    """A file's data, and the line of each key and list entry. Keys are always strings.

    With `repeats`, a key may recur, as in ROS's parameter files: mappings add up, else the last wins.
    """
    text = read_text(path, MAX_CONFIG_BYTES, ConfigError)
    text = text.replace("\N{NO-BREAK SPACE}", " ")  # As pasted from a web page.
    screen_yaml(text, path)
    yaml = YAML()
    yaml.Constructor, yaml.allow_duplicate_keys = _Constructor, repeats
    try:
        # YAML lets a tab separate a value from its key or comment, and ruamel.yaml does not.
        documents = [data for data in yaml.load_all(text.replace("\t", " ")) if data is not None]
    except MarkedYAMLError as error:
        raise ConfigError(f"{path}, line {error.problem_mark.line + 1}: {error.problem}.") from None
    lines: dict[KeyPath, int] = {}
    return (_plain(documents[0], (), lines) if documents else None), lines


class _Constructor(RoundTripConstructor):
    """Where a configuration differs from ruamel.yaml's reading: scalars, merges and repeated keys."""

    def construct_object(self, node: Any, deep: bool = False) -> Any:
        return _scalar(node) if isinstance(node, ScalarNode) else super().construct_object(node, deep)

    def flatten_mapping(self, node: Any) -> list[Any]:
        """Puts what `<<` brings before the mapping's own keys, since later patterns win."""
        merged: dict[str, tuple[ScalarNode, Node]] = {}
        own = []
        for key, value in node.value:
            if not isinstance(key, ScalarNode):
                raise _problem(key, "a key must be a name")
            if key.tag != _TAG + "merge":
                own.append((ScalarNode(_TAG + "str", key.value, key.start_mark, style='"'), value))
                continue
            for base in value.value if isinstance(value, SequenceNode) else [value]:
                if not isinstance(base, MappingNode):
                    raise _problem(base, "only a mapping can be merged with <<")
                self.flatten_mapping(base)
                merged = {pair[0].value: pair for pair in base.value} | merged
        names = {key.value for key, _ in own}
        node.value = [pair for name, pair in merged.items() if name not in names] + own
        return []

    def check_mapping_key(self, node: Any, key_node: Any, mapping: Any, key: Any, value: Any) -> bool:
        if key not in mapping:
            return True
        if not self.allow_duplicate_keys:
            raise _problem(key_node, f"the key {key!r} is repeated: line {_line(mapping, key)} has it too")
        mapping[key] = _overlaid(mapping[key], value)
        return False


def _problem(node: Node, cause: str) -> MarkedYAMLError:
    return MarkedYAMLError(problem=cause, problem_mark=node.start_mark)


def _line(collection: Any, key: str | int) -> int:
    return int(collection.lc.data[key][0]) + 1


def _plain(data: Any, path: KeyPath, lines: dict[KeyPath, int]) -> Any:
    if not isinstance(data, CommentedMap | CommentedSeq):
        return data
    keys = list(data) if isinstance(data, CommentedMap) else range(len(data))
    lines.update({(*path, key): _line(data, key) for key in keys})
    values = [_plain(data[key], (*path, key), lines) for key in keys]
    return dict(zip(keys, values, strict=True)) if isinstance(data, CommentedMap) else values


def _overlaid(earlier: Any, later: Any) -> Any:
    if not (isinstance(earlier, CommentedMap) and isinstance(later, CommentedMap)):
        return later
    both = CommentedMap({**earlier, **{key: _overlaid(earlier.get(key), later[key]) for key in later}})
    both.lc.data = (earlier.lc.data or {}) | (later.lc.data or {})
    return both


def _scalar(node: ScalarNode) -> object:
    """Numbers are YAML 1.2's decimals: 1e4 is one, 010 is ten, and 1:30 is not ninety. Flags are 1.1's."""
    text: str = node.value
    if node.tag == _TAG + "null":
        return None
    if node.tag == _TAG + "bool" or (text in _FLAGS and not node.style):
        return _FLAGS.get(text.lower(), False)
    if node.style:
        return text.replace("\a", "") if node.style == ">" else text  # ruamel.yaml marks each fold.
    if re.fullmatch(r"[-+]?[0-9]{1,18}", text):
        return int(text)
    if re.fullmatch(r"[-+]?\.(inf|nan)", text.lower()):
        return float(text.replace(".", ""))
    digits = re.sub(r"(?<=[0-9])_(?=[0-9]{3})", "", text)
    return float(digits) if re.fullmatch(DECIMAL, digits) else text
