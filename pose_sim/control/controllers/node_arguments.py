"""The ROS arguments of one controller: `node_options_args`, or a spawner's `--controller-ros-args`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import yaml

from pose_sim.errors import ConfigError

_RULE = re.compile(r"(?:(\w+):)?(?:ros(?:topic|service)://)?([^:]+):=(.*)", re.DOTALL)
_LOGGING = re.compile(r"--(enable|disable)-[\w-]+-logs")


@dataclass
class NodeArguments:
    files: list[str] = field(default_factory=list)
    parameters: dict[str, Any] = field(default_factory=dict)
    remappings: dict[str, str] = field(default_factory=dict)

    @classmethod
    def parse(cls, node: str, words: Sequence[str]) -> NodeArguments:
        """Those about logging are passed over: a controller has no log of its own."""
        parsed = cls()
        rest = (word for word in words if word not in ("--ros-args", "--") and not _LOGGING.fullmatch(word))
        for flag in rest:
            value = next(rest, "")
            rule = _RULE.fullmatch(value)
            if flag == "--params-file" and value:
                parsed.files.append(value)
            elif flag in ("-p", "--param") and rule:
                if rule[1] in (None, node):
                    parsed.parameters[rule[2]] = _value(rule[3])
            elif flag in ("-r", "--remap") and rule:
                if rule[1] in (None, node):
                    parsed.remappings.setdefault(rule[2], rule[3])  # In ROS, the first rule wins.
            elif flag != "--log-level":
                raise ConfigError(
                    f"node_options_args cannot have {f'{flag} {value}'.strip()!r}. It takes -p NAME:=VALUE, "
                    "-r FROM:=TO and --params-file FILE, with each word as an entry of the list."
                )
        return parsed


def _value(text: str) -> Any:
    try:
        value = yaml.safe_load(text)
        return float(text) if re.fullmatch(r"[-+]?\d+[eE][-+]?\d+", text) else value
    except (yaml.YAMLError, ValueError, RecursionError):
        raise ConfigError(f"node_options_args has the value {text[:80]!r}, which is not YAML.") from None
