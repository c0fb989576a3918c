"""A controller as a file declares it, and checked access to its parameters."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeGuard

from pose_sim.control.setpoints.track import LARGEST_VALUE
from pose_sim.errors import CommandError, ConfigError, suggestion

_TOKEN = r"[A-Za-z_]\w*"
_LONGEST_NAME = 180  # The middleware takes 255 characters, with the namespace and an action's own suffixes.


@dataclass(frozen=True)
class Declaration:
    name: str
    type: str
    parameters: Mapping[str, object] = field(default_factory=dict)
    """By dotted name. Those that nothing asks for are ignored, as they are in ROS."""
    remappings: Mapping[str, str] = field(default_factory=dict)
    namespace: str = ""
    """The node's, with no slash at its end."""
    called: Declaration | None = None
    """The controller of this name as MoveIt's list describes it."""
    source: str = ""
    """The file that declares it."""
    fault: str = ""
    """Why it cannot be served, if reading its files showed that."""
    _asked: set[str] = field(default_factory=set, init=False, compare=False, repr=False)

    def topic(self, name: str) -> str:
        """Where one of its names, such as `~/commands`, is on the graph: relative, if in the namespace."""
        full = self._expanded(name)
        remapped = (to for given, to in self.remappings.items() if self._expanded(given) == full)
        return require_ros_name(self._expanded(next(remapped, name)).removeprefix(f"{self.namespace}/"))

    def actions(self, default: str) -> tuple[str, ...]:
        """The names of the controller's action: its own, and the one that MoveIt calls."""
        own = self.topic(f"~/{self.text('action_ns', default)}".rstrip("/"))
        return tuple(dict.fromkeys((own, *(self.called.actions(default) if self.called else ()))))

    def ignored(self) -> list[str]:
        """The parameters that nothing has asked for. Of a group with none that acts, only its name."""
        acting = {key.partition(".")[0] for key in self._asked}
        unasked = (key for key in self.parameters if key not in self._asked | {"type", "use_sim_time"})
        return list(
            dict.fromkeys(key if (group := key.partition(".")[0]) in acting else group for key in unasked)
        )

    def value(self, key: str, default: object = None) -> object:
        """Unchecked."""
        return self._get(key, default)

    def flag(self, key: str, default: bool = False) -> bool:
        value = self._get(key, default)
        if not isinstance(value, bool):
            raise ConfigError(f"{key} must be true or false, not {value!r}.")
        return value

    def number(self, key: str, default: float = 0.0) -> float:
        value = self._get(key, default)
        if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < math.inf:
            raise ConfigError(f"{key} must be a number of 0 or more, not {value!r}.")
        return float(value)

    def real(self, key: str, default: float = 0.0) -> float:
        """Of either sign. It may be infinite if the default is."""
        value = self._get(key, default)
        if not _is_real(value) or not (abs(value) <= LARGEST_VALUE or math.isinf(default)):
            raise ConfigError(f"{key} must be a number within ±{LARGEST_VALUE:g}, not {value!r}.")
        return float(value)

    def reals(self, key: str, count: int, default: tuple[float, ...] | None = None) -> tuple[float, ...]:
        values = self._list(key, count, default)
        if not all(_is_real(value) and abs(value) <= LARGEST_VALUE for value in values):
            raise ConfigError(f"{key} must be {count} numbers within ±{LARGEST_VALUE:g}, not {values!r}.")
        return tuple(map(float, values))

    def flags(self, key: str, count: int) -> tuple[bool, ...]:
        values = self._list(key, count, None)
        if not all(isinstance(value, bool) for value in values):
            raise ConfigError(f"{key} must be {count} of true or false, not {values!r}.")
        return tuple(values)

    def text(self, key: str, default: str | None = None, choices: Collection[str] = ()) -> str:
        value = self._get(key, default)
        if not isinstance(value, str):
            raise ConfigError(
                f"{key} is missing." if value is None else f"{key} must be text, not {value!r}."
            )
        _check_choice(key, value, choices)
        return value

    def names(
        self, key: str, default: tuple[str, ...] | None = None, choices: Collection[str] = ()
    ) -> tuple[str, ...]:
        value = self._get(key) or default
        if value is None:
            raise ConfigError(f"{key} is missing or empty.")
        if not isinstance(value, list | tuple):
            raise ConfigError(f"{key} must be a list of names, not {value!r}.")
        names = tuple(map(str, value))
        for index, name in enumerate(names):
            if name in names[:index]:
                raise ConfigError(f"{key} lists {name!r} twice.")
            _check_choice(key, name, choices)
        return names

    def _list(self, key: str, count: int, default: object) -> list[Any]:
        if (values := self._get(key, default)) is None:
            raise ConfigError(f"{key} is missing.")
        if not isinstance(values, list | tuple) or len(values) != count:
            raise ConfigError(f"{key} must be a list of {count}, not {values!r}.")
        return list(values)

    def _expanded(self, name: str) -> str:
        namespace = self.remappings.get("__ns", self.namespace).rstrip("/")
        node = self.remappings.get("__node", self.remappings.get("__name", self.name))
        name = node + name[1:] if name.startswith("~") else name
        return name if name.startswith("/") else f"{namespace}/{name}"

    def _get(self, key: str, default: object = None) -> object:
        self._asked.add(key)
        return self.parameters.get(key, default)


def require_ros_name(name: str) -> str:
    if len(name) > _LONGEST_NAME or not re.fullmatch(rf"/?{_TOKEN}(/{_TOKEN})*", name, re.ASCII):
        raise ConfigError(f"{name!r} is not a ROS name: use letters, digits and underscores, no digit first.")
    return name


def _is_real(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool) and value == value


def _check_choice(key: str, value: str, choices: Collection[str]) -> None:
    if choices and value not in choices:
        raise ConfigError(f"{key} cannot be {value!r}. {suggestion(value, choices)}")


def require_sound(value: float, what: str) -> None:
    """Refuses a commanded value that is not a number, or larger than any robot is asked for."""
    if not abs(value) <= LARGEST_VALUE:
        raise CommandError(f"The {what} is {value}.")
