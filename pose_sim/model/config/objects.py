"""The objects section of a configuration, applied, and the names that contact leaves out."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from pose_sim.errors import ConfigError, suggestion
from pose_sim.model.config.parsing import Entry, KeyRefusedError
from pose_sim.model.contact_settings import GROUND, SHAPE_KEYS, ObjectSettings
from pose_sim.model.description import Model
from pose_sim.model.limits import MAX_OBJECTS
from pose_sim.model.settings import Settings
from pose_sim.model.text import similar_file

_BARE = ObjectSettings()


def configure_objects(settings: Settings, entries: Mapping[str, Entry]) -> Mapping[str, ObjectSettings]:
    """Every object after these entries. Those that no entry names stay the same Python objects."""
    if not entries:
        return settings.objects
    objects = dict(settings.objects)
    if (count := len(objects) + sum(name not in objects for name in entries)) > MAX_OBJECTS:
        raise KeyRefusedError(("objects",), f"there would be {count:,}, and the limit is {MAX_OBJECTS:,}.")
    for name, entry in entries.items():
        if not name.strip():
            raise entry.error("", "an object needs a name.")
        if name in settings.links or name in (GROUND, "world"):
            owner = "a link" if name in settings.links else f"the {name}"
            raise entry.error("", f"{name!r} is the name of {owner}. Give the object another.")
        objects[name] = _changed(objects.get(name, _BARE), entry)
    return objects


def without_object(model: Model, name: str) -> Model:
    """The same world less one object, and less the pairs of `contact.exclude` that name it."""
    settings = model.settings
    if not isinstance(name, str) or name not in settings.objects:
        raise ConfigError(f"There is no object {name!r}. {suggestion(name, settings.objects)}")
    objects = {other: own for other, own in settings.objects.items() if other != name}
    contact = settings.contact
    if any(name in pair for pair in contact.exclude):
        contact = replace(contact, exclude=tuple(pair for pair in contact.exclude if name not in pair))
    return replace(model, settings=replace(settings, objects=objects, contact=contact))


def check_excluded(settings: Settings, general: Entry) -> None:
    for pair in general.values.get("contact.exclude", ()):
        for name in pair:
            if not (name in settings.links or name in settings.objects or name == GROUND):
                advice = suggestion(name, [*settings.links, *settings.objects, GROUND])
                raise general.error("contact.exclude", f"no link or object is named {name!r}. {advice}")


def _changed(before: ObjectSettings, entry: Entry) -> ObjectSettings:
    values = entry.values
    shapes = [key for key in SHAPE_KEYS if values.get(key) is not None]
    if len(shapes) > 1:
        raise entry.error(shapes[1], f"an object has one shape, and this one has a {shapes[0]} too.")
    if shapes:
        scale = before.scale if shapes == ["mesh"] else _BARE.scale
        values = {**dict.fromkeys(SHAPE_KEYS), "scale": scale, **values}
    after = replace(before, **values) if values else before
    if all(getattr(after, key) is None for key in SHAPE_KEYS):
        raise entry.error("", f"an object needs a shape: {', '.join(SHAPE_KEYS[:-1])} or {SHAPE_KEYS[-1]}.")
    if after.mesh is None and after.scale != _BARE.scale:
        raise entry.error("scale", "only a mesh has a scale. Give other shapes their true size.")
    if (mesh := values.get("mesh")) and not os.path.isfile(mesh):  # noqa: PTH113 - pathlib raises for a long name.
        raise entry.error("mesh", f"{mesh}: no such file.{similar_file(Path(mesh))}")
    return after
