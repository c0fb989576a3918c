"""What launch would substitute in a parameter file."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pose_sim.control.controllers.foreign_yaml import read_foreign
from pose_sim.model.packages import Packages
from pose_sim.model.text import DECIMAL

_VARIABLE = re.compile(r"\$\(var\s+([^\s)]+)\s*\)")
_SHARE = re.compile(r"\$\(find-pkg-share\s+([^\s)]+)\s*\)")


class Substitutions:
    """`$(var NAME)` is the xacro argument of that name, or else empty."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        self.variables = variables
        self.unset: set[str] = set()
        """The variables that were taken as empty."""

    def read(self, path: Path) -> dict[str, Any]:
        data: dict[str, Any] = self._applied(read_foreign(path), Packages(path.parent))
        return data

    def _applied(self, value: Any, packages: Packages) -> Any:
        if isinstance(value, dict):
            return {self._text(str(key)): self._applied(item, packages) for key, item in value.items()}
        if isinstance(value, list):
            return [self._applied(item, packages) for item in value]
        if not isinstance(value, str):
            return value
        text = _SHARE.sub(lambda found: str(packages.find(found[1]) or found[0]), self._text(value))
        return _typed(text) if _VARIABLE.fullmatch(value) else text

    def _text(self, text: str) -> str:
        self.unset.update(name for name in _VARIABLE.findall(text) if name not in self.variables)
        return _VARIABLE.sub(lambda found: str(self.variables.get(found[1], "")), text)


def _typed(text: str) -> object:
    """A variable can stand for a number or a flag, and its value is always text."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if re.fullmatch(r"[-+]?[0-9]{1,18}", text):
        return int(text)
    return float(text) if re.fullmatch(DECIMAL, text) else text
