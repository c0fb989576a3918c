"""What following MoveIt's planning scene means for the configuration."""

from collections.abc import Mapping
from typing import Any

from pose_sim.errors import ConfigError
from pose_sim.model import ConfigLike, Model, read_config, update_model
from pose_sim.model.contact_settings import SHAPE_KEYS

Awaited = Mapping[str, Mapping[str, Any]]


def without_awaited_objects(config: ConfigLike) -> tuple[ConfigLike, Awaited]:
    """The rest of a configuration, and its objects that have no shape."""
    data = read_config(config)
    objects = {name: keys or {} for name, keys in (data.get("objects") or {}).items()}
    awaited = {
        name: keys for name, keys in objects.items() if all(keys.get(key) is None for key in SHAPE_KEYS)
    }
    if not awaited:  # A file is passed on as one, so that errors have its line numbers.
        return config, {}
    for name, keys in awaited.items():
        if others := sorted(keys.keys() - {"mass", "friction"}):
            raise ConfigError(
                f"objects.{name}.{others[0]}: an object with no shape of its own is MoveIt's, "
                "and takes only a mass and a friction."
            )
    return {**data, "objects": {name: keys for name, keys in objects.items() if name not in awaited}}, awaited


def ready_for_objects(model: Model, awaited: Awaited) -> Model:
    """With contact on, so that no object has to compile. A bad name among the awaited is refused now."""
    update_model(model, {"objects": {name: {**keys, "sphere": 1.0} for name, keys in awaited.items()}})
    is_open = model.settings.contact.enabled is None
    return update_model(model, {"contact": {"enabled": True}}) if is_open else model
