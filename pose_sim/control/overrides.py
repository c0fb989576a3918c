"""Settings that a command changes for as long as it lasts, laid over the user's own."""

from collections.abc import Mapping
from dataclasses import asdict, is_dataclass
from typing import Any, Literal

from pose_sim.simulator import Simulator

Config = Mapping[str, Any]
Part = tuple[Literal["joints", "links"], str]
"""A section of the configuration, and a name in it."""


class Overrides:
    def __init__(self, sim: Simulator) -> None:
        self._sim = sim
        self._active: dict[Part, Config] = {}
        self._originals: dict[Part, Config] = {}

    def __bool__(self) -> bool:
        return bool(self._active)

    def set(self, wanted: Mapping[Part, Config]) -> None:
        """Gives each part these keys in place of its earlier overrides. None restores the user's."""
        changed = {part: keys for part, keys in wanted.items() if keys != self._active.get(part, {})}
        if not changed:
            return
        originals = {
            part: {**self._present(part, keys), **self._originals.get(part, {})}
            for part, keys in changed.items()
        }
        self._sim.update(as_config({part: {**originals[part], **keys} for part, keys in changed.items()}))
        for part, keys in changed.items():
            if keys:
                self._active[part], self._originals[part] = keys, originals[part]
            else:
                del self._active[part], self._originals[part]

    def configure(self, config: Config) -> None:
        """Changes the user's settings, which show through once an override is lifted."""
        active = dict(self._active)
        self.set({part: {} for part in active})
        try:
            self._sim.update(config)
        finally:
            self.set(active)

    def clear(self) -> None:
        self.set({part: {} for part in self._active})

    def _present(self, part: Part, keys: Config) -> Config:
        section, name = part
        settings = getattr(self._sim.declared_model.settings, section)[name]
        values = {key: getattr(settings, key) for key in keys}
        return {
            key: asdict(value) if is_dataclass(value) and not isinstance(value, type) else value
            for key, value in values.items()
        }


def as_config(parts: Mapping[Part, Config]) -> Config:
    config: dict[str, dict[str, Config]] = {}
    for (section, name), keys in parts.items():
        config.setdefault(section, {})[name] = keys
    return config
