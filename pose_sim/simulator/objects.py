"""The part of the public Simulator that is about objects and contact."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pose_sim.analysis.arrays import Array, normalised, per_world
from pose_sim.compiler.budget import within_memory
from pose_sim.errors import CommandError, ConfigError, suggestion
from pose_sim.model import update_model, without_object
from pose_sim.model.contact_settings import GROUND
from pose_sim.simulator.options import whole_number, world_mask
from pose_sim.simulator.readings import Readings
from pose_sim.simulator.stage import Stage
from pose_sim.simulator.touches import Contact, Touches

_FARTHEST = 1e6


class Objects(Readings):
    @property
    def object_names(self) -> list[str]:
        """In the order that they were added."""
        return list(self._batch.declared.settings.objects)

    def add_object(self, name: str, **keys: Any) -> None:
        """With the keys of the configuration's `objects`, in every world. Only the first contact compiles."""
        if not isinstance(name, str):
            raise ConfigError(f"An object's name is text, not {name!r:.80}.")
        batch = self._batch
        if name in batch.declared.settings.objects:
            raise ConfigError(f"There is an object named {name!r} already.")
        with within_memory(f"The object {name!r}"):
            batch.configure(
                update_model(batch.declared, {"objects": {name: keys}}, worlds=batch.engine.worlds)
            )
        self._say(batch.contact_notes)

    def remove_object(self, name: str) -> None:
        self._stage_with(name)
        self._batch.configure(without_object(self._batch.declared, name))

    def object_pose(self, name: str) -> Array:
        """(worlds, 7)."""
        self._report_trouble()
        return self._stage_with(name).state(name)[0]

    def object_velocity(self, name: str) -> Array:
        """(worlds, 6): linear, then angular, in the world's axes at the object's origin."""
        return self._stage_with(name).state(name)[1]

    def set_object_state(
        self, name: str, pose: ArrayLike, velocity: ArrayLike | None = None, worlds: ArrayLike | None = None
    ) -> None:
        """Teleport. A fixed object can be moved so too, but has no velocity."""
        stage, count = self._stage_with(name), self._batch.engine.worlds
        mask, chosen = world_mask(worlds, count)
        poses, twists = np.tile([0.0] * 6 + [1.0], (count, 1)), np.zeros((count, 6))
        what = f"The pose of {name!r}"
        poses[chosen] = normalised(per_world(pose, what, len(chosen), 7), what)
        twists[chosen] = per_world(
            0.0 if velocity is None else velocity, f"The velocity of {name!r}", len(chosen), 6
        )
        if max(np.abs(poses).max(), np.abs(twists).max()) > _FARTHEST:
            raise CommandError(f"The pose or velocity of {name!r} is beyond the limit of {_FARTHEST:g}.")
        if twists.any() and stage.scene.things[name].settings.mass is None:
            raise CommandError(f"{name!r} has no mass, so it is fixed, and can have no velocity.")
        stage.place({name: (poses, twists)}, mask)

    def contact_wrench(self, name: str, other: str | None = None) -> Array:
        """(worlds, 6): what contact put on a link or object in the last step, in world axes about its origin.

        With `other`, only what that link or object did, or "ground".
        """
        settings, stage = self._batch.declared.settings, self._batch.stage
        known = [*settings.links, *settings.objects, GROUND]
        for each in (name,) if other is None else (name, other):
            if not isinstance(each, str) or each not in known:
                raise CommandError(f"There is no link or object {each!r}. {suggestion(each, known)}")
        if name == other or stage is None:
            return np.zeros((self._batch.engine.worlds, 6))
        return Touches(stage).wrench(name, other)

    def contacts(self, world: int = 0) -> list[Contact]:
        """The points that carried force in the last step."""
        count = self._batch.engine.worlds
        if (world := whole_number(world, "world", 0, CommandError)) >= count:
            raise CommandError(f"There is no world {world}: they go from 0 to {count - 1}.")
        return Touches(self._batch.stage).contacts(world) if self._batch.stage else []

    def _stage_with(self, name: str) -> Stage:
        stage = self._batch.stage
        if not (stage and isinstance(name, str) and name in stage.scene.things):
            raise CommandError(f"There is no object {name!r}. {suggestion(name, self.object_names)}")
        return stage
