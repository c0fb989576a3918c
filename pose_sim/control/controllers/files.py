"""Controllers as ros2_control's parameter files declare them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from pose_sim.control.controllers.foreign_yaml import dotted, under
from pose_sim.control.controllers.node_arguments import NodeArguments
from pose_sim.control.controllers.parameters import Declaration
from pose_sim.control.controllers.substitutions import Substitutions
from pose_sim.errors import ConfigError
from pose_sim.model.urdf.source import locate

MANAGER = "controller_manager"


class ParameterFile:
    """The parameters that a file gives to the nodes of one namespace. With no path, there are none."""

    def __init__(self, path: Path | None, substitutions: Substitutions, namespace: str = "/") -> None:
        self.path, self._substitutions, self.namespace = path, substitutions, namespace.rstrip("/")
        self._sections = list(_sections(substitutions.read(path))) if path else []

    def of(self, node: str) -> dict[str, Any]:
        """A file that was written for another namespace serves too, if it has nothing for this one."""
        named = [path for path, _ in self._sections if path.endswith(f"/{node}")]
        own = f"{self.namespace}/{node}"
        if named and not any(_matches(own, path) for path in named):
            own = named[0]
        return {
            key: value for path, keys in self._sections if _matches(own, path) for key, value in keys.items()
        }

    def names(self) -> list[str]:
        """The controllers that it declares."""
        keys = (re.fullmatch(r"([^.]+)\.(type|params_file)", key) for key in self.of(MANAGER))
        typed = [path.rpartition("/")[2] for path, keys in self._sections if "type" in keys]
        return list(dict.fromkeys([*(key[1] for key in keys if key), *typed]))

    def declaration(self, name: str) -> Declaration:
        """A controller whose own files cannot be read is declared with that fault."""
        parameters = self.of(name)
        entry = under(self.of(MANAGER), f"{name}.")
        kind = str(entry.get("type") or parameters.get("type") or "")
        own = Declaration(name, kind, parameters, namespace=self.namespace, source=str(self.path or ""))
        try:
            return self.loaded(own, entry)
        except ConfigError as error:
            return replace(own, fault=str(error))

    def loaded(self, declared: Declaration, entry: Mapping[str, Any]) -> Declaration:
        """With what controller_manager's `<name>.type`, `.params_file` and `.node_options_args` add."""
        arguments = NodeArguments.parse(declared.name, _texts(entry, "node_options_args"))
        added: dict[str, Any] = {}
        for file in (*_texts(entry, "params_file"), *arguments.files):
            added |= ParameterFile(self._located(file), self._substitutions, self.namespace).of(declared.name)
        return replace(
            declared,
            type=str(entry.get("type") or declared.type or added.get("type") or ""),
            parameters={**declared.parameters, **added, **arguments.parameters},
            remappings={**declared.remappings, **arguments.remappings},
        )

    def _located(self, name: str) -> Path:
        """From the working directory, as in ros2_control, or else from this file's folder."""
        path = locate(name, Path.cwd())
        return locate(name, self.path.parent) if self.path and not path.is_file() else path


def _texts(entry: Mapping[str, Any], key: str) -> list[str]:
    value = entry.get(key)
    return [str(each) for each in (value if isinstance(value, list) else [value]) if each]


def _sections(data: Mapping[str, Any], path: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    """Each node's full name or pattern, with its parameters."""
    for key, value in data.items():
        if key == "ros__parameters":
            yield path, dotted(value) if isinstance(value, dict) else {}
        elif isinstance(value, dict):
            yield from _sections(value, f"{path}/{key.strip('/')}")


def _matches(node: str, pattern: str) -> bool:
    return fnmatchcase(node, pattern) or fnmatchcase(node, pattern.replace("/**/", "/"))
