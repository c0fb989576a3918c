"""A controller as a file declares it, and checked access to its parameters."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from pose_sim.control.setpoints.track import LARGEST_VALUE
from pose_sim.errors import CommandError, ConfigError, suggestion


@dataclass(frozen=True)
class Declaration:
    """Parameters that nothing asks for are ignored, as they are in ROS."""

    name: str
    type: str
    parameters: Mapping[str, object] = field(default_factory=dict)
    """By dotted name."""

    def action(self, default: str) -> str:
        """The full name of the controller's action. MoveIt's files choose its last part."""
        return require_ros_name(f"{self.name}/{self.text('action_ns', default)}".rstrip("/"))

    def flag(self, key: str, default: bool = False) -> bool:
        value = self.parameters.get(key, default)
        if not isinstance(value, bool):
            raise ConfigError(f"{key} must be true or false, not {value!r}.")
        return value

    def number(self, key: str, default: float = 0.0) -> float:
        value = self.parameters.get(key, default)
        if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < math.inf:
            raise ConfigError(f"{key} must be a number of 0 or more, not {value!r}.")
        return float(value)

    def text(self, key: str, default: str | None = None, choices: Collection[str] = ()) -> str:
        value = self.parameters.get(key, default)
        if not isinstance(value, str):
            raise ConfigError(
                f"{key} is missing." if value is None else f"{key} must be text, not {value!r}."
            )
        _check_choice(key, value, choices)
        return value

    def names(
        self, key: str, default: tuple[str, ...] = (), choices: Collection[str] = ()
    ) -> tuple[str, ...]:
        value = self.parameters.get(key) or default
        if not value:
            raise ConfigError(f"{key} is missing or empty.")
        if not isinstance(value, list | tuple):
            raise ConfigError(f"{key} must be a list of names, not {value!r}.")
        names = tuple(map(str, value))
        for index, name in enumerate(names):
            if name in names[:index]:
                raise ConfigError(f"{key} lists {name!r} twice.")
            _check_choice(key, name, choices)
        return names


def require_ros_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w{0,99}(/[A-Za-z_]\w{0,49})?", name, re.ASCII):
        raise ConfigError(f"{name!r} is not a ROS name: use letters, digits and underscores, no digit first.")
    return name


def _check_choice(key: str, value: str, choices: Collection[str]) -> None:
    if choices and value not in choices:
        raise ConfigError(f"{key} cannot be {value!r}. {suggestion(value, choices)}")


def require_sound(value: float, what: str) -> None:
    """Refuses a commanded value that is not a number, or larger than any robot is asked for."""
    if not abs(value) <= LARGEST_VALUE:
        raise CommandError(f"The {what} is {value}.")
