"""Other tools' YAML files, read as those tools read them."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from pose_sim.errors import ConfigError
from pose_sim.model.config.yaml_file import read_yaml
from pose_sim.model.config.yaml_screen import screen_yaml
from pose_sim.model.limits import MAX_CONFIG_BYTES
from pose_sim.model.text import DECIMAL, read_text

_XACRO_UNITS = {
    "!radians": 1.0,
    "!degrees": math.pi / 180,
    "!meters": 1.0,
    "!millimeters": 1e-3,
    "!foot": 0.3048,
    "!inches": 0.0254,
}


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """PyYAML, with xacro's units. 1e-2 is a number, as it is by the time that a node gets it."""

    def construct_quantity(self, node: yaml.ScalarNode) -> float | str:
        text: str = self.construct_scalar(node)
        return float(text) * _XACRO_UNITS[node.tag] if re.fullmatch(DECIMAL, text) else text


_Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"[-+]?[\d.]*\d[eE][-+]?\d+$"), None)
for _tag in _XACRO_UNITS:
    _Loader.add_constructor(_tag, _Loader.construct_quantity)


def read_foreign(path: Path) -> dict[str, Any]:
    """A file's mapping. Repeated sections add up in ROS's parameter files; in any other, the last wins."""
    text = read_text(path, MAX_CONFIG_BYTES, ConfigError).replace("\N{NO-BREAK SPACE}", " ")
    if re.search(r"^[^#\n]*ros__parameters", text, re.MULTILINE):
        data, _ = read_yaml(path, repeats=True)
    else:
        screen_yaml(re.sub("|".join(_XACRO_UNITS), "", text), path)
        try:
            data = next(filter(None, yaml.load_all(text, _Loader)), None)
        except (yaml.YAMLError, ValueError) as error:
            raise ConfigError(f"{path}: {' '.join(str(error).split())}.") from None
    if not isinstance(data, dict | None):
        raise ConfigError(f"{path}: such a file is a mapping, and this one is not.")
    return data or {}


def dotted(data: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested mappings as one, under the names that ROS gives such parameters."""
    flat: dict[str, Any] = {}
    for key, value in data.items():
        flat |= dotted(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat


def under(keys: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    return {key.removeprefix(prefix): value for key, value in keys.items() if key.startswith(prefix)}


def section(data: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    """The mapping under a key, which is empty if there is none."""
    value = data.get(key)
    return value if isinstance(value, Mapping) else {}
