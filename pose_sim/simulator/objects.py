"""The part of the public Simulator that is about objects and contact."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pose_sim.analysis.arrays import Array, normalised, per_world
from pose_sim.compiler.budget import within_memory
from pose_sim.dynamics.features import Features
from pose_sim.errors import CommandError, ConfigError, suggestion
from pose_sim.model import update_model, without_object
from pose_sim.model.contact_settings import GROUND
from pose_sim.simulator.options import whole_number
from pose_sim.simulator.readings import Readings
from pose_sim.simulator.stage import Stage
from pose_sim.simulator.touches import Contact, Touches
from pose_sim.simulator.welds import Welds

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
        """Teleport, which detaches it. A fixed object can be moved so too, but has no velocity."""
        stage, memory, host = self._stage_with(name), self._only(worlds), self._inputs.host
        what = f"The pose of {name!r}"
        poses = normalised(per_world(host(pose, what), what, memory.worlds, 7), what)
        what = f"The velocity of {name!r}"
        twists = per_world(0.0 if velocity is None else host(velocity, what), what, memory.worlds, 6)
        if max(np.abs(poses).max(initial=0), np.abs(twists).max(initial=0)) > _FARTHEST:
            raise CommandError(f"The pose or velocity of {name!r} is beyond the limit of {_FARTHEST:g}.")
        if twists.any() and stage.scene.things[name].settings.mass is None:
            raise CommandError(f"{name!r} has no mass, so it is fixed, and can have no velocity.")
        if memory.worlds:
            stage.place({name: (poses, twists)}, memory)

    def attach(self, name: str, link: str, worlds: ArrayLike | None = None) -> None:
        """Fixes a free object, or one of `bodies` that floats, to a link where it is now."""
        batch, held, count = self._batch, self._attachable(name), self._only(worlds).worlds
        batch.mechanism.check_link(link)
        model, frames = batch.model, batch.tree.frames
        if held in model.link_index and frames[held].body in batch.tree.path(frames[link].body):
            raise CommandError(f"{link!r} is part of {name!r}, which cannot be attached to itself.")
        if batch.stage is None:
            with within_memory("Attaching"):
                batch.configure(batch.declared, more=Features(contact=True))
        if count:
            Welds(batch, self._only(worlds)).make(1 + model.link_index[link], self._number(held))

    def detach(self, name: str, worlds: ArrayLike | None = None) -> None:
        """Lets it go with the velocity that it has, wherever it is attached."""
        held, memory = self._attachable(name), self._only(worlds)
        if self._batch.stage and memory.worlds:
            Welds(self._batch, memory).release(self._number(held))

    def attachments(self, world: int = 0) -> dict[str, str]:
        """Each object or body that is attached, with its link."""
        world, scene = self._one_world(world), self._batch.scene
        if scene is None:
            return {}
        bodies = {link: body for body, link in self._floating_bodies().items()}
        welds = Welds(self._batch, self._only([world])).in_force()
        return {bodies.get(scene.names[held], scene.names[held]): scene.names[link] for link, held in welds}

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
        world = self._one_world(world)
        return Touches(self._batch.stage).contacts(world) if self._batch.stage else []

    def _one_world(self, world: int) -> int:
        count = self._batch.engine.worlds
        if (world := whole_number(world, "world", 0, CommandError)) >= count:
            raise CommandError(f"There is no world {world}: they go from 0 to {count - 1}.")
        return world

    def _floating_bodies(self) -> dict[str, str]:
        """Each with the link that floats."""
        model = self._batch.model
        floating = [joint.child for joint in reversed(model.movable_joints) if joint.type == "floating"]
        return {body: link for body in model.body_urdfs for link in floating if link.startswith(f"{body}/")}

    def _attachable(self, name: str) -> str:
        """The object, or the body's link."""
        objects = self._batch.declared.settings.objects
        known = self._floating_bodies() | {each: each for each in objects}
        if not isinstance(name, str) or name not in known:
            raise CommandError(f"There is no object or floating body {name!r}. {suggestion(name, known)}")
        if name in objects and objects[name].mass is None:
            raise CommandError(f"{name!r} has no mass, so it is fixed in the world. Give it one first.")
        return known[name]

    def _number(self, name: str) -> int:
        assert self._batch.scene
        return self._batch.scene.names.index(name, 1)

    def _stage_with(self, name: str) -> Stage:
        stage = self._batch.stage
        if not (stage and isinstance(name, str) and name in stage.scene.things):
            raise CommandError(f"There is no object {name!r}. {suggestion(name, self.object_names)}")
        return stage
