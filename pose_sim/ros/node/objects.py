"""The world's objects, as any thread changes them while the loop steps on."""

import logging
from collections.abc import Collection, Mapping
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pose_sim.dynamics.contact.objects import OBJECT_POSES
from pose_sim.errors import ConfigError, PoseSimError
from pose_sim.model import without_object
from pose_sim.model.contact_settings import GROUND, ObjectSettings
from pose_sim.model.description import IDENTITY
from pose_sim.ros.node.loop import Loop
from pose_sim.rotations import Array
from pose_sim.simulator import batch_of
from pose_sim.viewer.looks import Arrows

logger = logging.getLogger(__name__)

Keys = Mapping[str, Any]
"""Those of one entry of the configuration's `objects`."""


class WorldObjects:
    """Changes are made in the order that they were asked for, each whole or not at all.

    Each returns at once with a future, for which `loop.wait` waits. One that fails is logged. A reset undoes
    a change unless it is `lasting`, which makes it a part of the world as the configuration's objects are.
    """

    def __init__(self, loop: Loop) -> None:
        self._loop, self._sim, self._batch = loop, loop.commander.sim, batch_of(loop.commander.sim)
        self.revision = 0
        """Grows whenever an object comes, goes or gets other settings; not when one moves."""
        self.origins: Mapping[str, Array] = {}
        """Object from frame, for those that ROS knows by another frame than their shape's."""
        self._lasting, self._excluded = dict(self.settings), self._batch.declared.settings.contact.exclude
        self._keeps_spawned = False
        loop.on_reset.append(self._restore)

    @property
    def settings(self) -> Mapping[str, ObjectSettings]:
        """Of all that exist now, in their order. The mapping is never changed in place."""
        return self._batch.declared.settings.objects

    def origin(self, name: str) -> Array:
        return self.origins.get(name, np.array(IDENTITY))

    def add(
        self, name: str, keys: Keys, *, lasting: bool = False, origin: Array | None = None
    ) -> Future[None]:
        """Refuses a name that is taken."""

        def prepare() -> None:
            if name in self.settings:
                raise ConfigError(f"There is an object named {name!r} already.")
            self._sim.prepare({"objects": {name: keys}})

        def then() -> None:
            self._put({name: keys}, lasting)
            if origin is not None and not np.array_equal(origin, IDENTITY):
                self.origins = {**self.origins, name: origin}

        return self._loop.when_compiled(prepare, then)

    def put(
        self,
        objects: Mapping[str, Keys],
        *,
        lasting: bool = False,
        origins: Mapping[str, Array] | None = None,
    ) -> Future[None]:
        """Adds those that are new, and changes the keys given of the others. Another `pose` moves one."""

        def then() -> None:
            self._put(objects, lasting)
            if origins:
                merged = {**self.origins, **origins}
                self.origins = {
                    name: own for name, own in merged.items() if not np.array_equal(own, IDENTITY)
                }

        return self._loop.when_compiled(partial(self._sim.prepare, {"objects": objects}), then)

    def remove(self, names: Collection[str], *, lasting: bool = False) -> Future[None]:
        return self._loop.when_compiled(lambda: None, partial(self._remove, names, lasting))

    def move(self, name: str, pose: ArrayLike, velocity: ArrayLike | None = None) -> Future[None]:
        """Teleports it. Where a reset puts it stays."""
        move = partial(self._sim.set_object_state, name, pose, velocity)
        return self._loop.when_compiled(lambda: None, move)

    # The rest is for the loop's own thread.

    def poses(self) -> Array:
        """(objects, 7), in the order of `settings`."""
        if not self.settings:
            return np.zeros((0, 7))
        return self._batch.engine.rows(OBJECT_POSES)[0, : len(self.settings)].astype(float)

    def arrows(self) -> Arrows:
        """The last step's contact forces."""
        rows = np.array([(each.position, each.force) for each in self._sim.contacts()]).reshape(-1, 2, 3)
        return Arrows.of(rows[:, 0], rows[:, 1])

    def remove_spawned(self) -> None:
        """Those that a reset would."""
        if spawned := [name for name in self.settings if name not in self._lasting]:
            self._remove(spawned, lasting=False)

    def reset_keeping_spawned(self) -> None:
        self._keeps_spawned = True
        try:
            self._loop.reset()
        finally:
            self._keeps_spawned = False

    def _put(self, objects: Mapping[str, Keys], lasting: bool) -> None:
        self._loop.commander.configure({"objects": objects})
        self.revision += 1
        if lasting:
            self._lasting |= {name: self.settings[name] for name in objects}

    def _remove(self, names: Collection[str], lasting: bool) -> None:
        model = self._batch.declared
        for name in names:
            model = without_object(model, name)
        self._batch.configure(model)
        self.revision += 1
        self.origins = {name: own for name, own in self.origins.items() if name in self.settings}
        if lasting:
            self._lasting = {name: own for name, own in self._lasting.items() if name not in names}

    def _restore(self) -> None:
        model, present = self._batch.declared, self.settings
        objects = {**self._lasting, **present} if self._keeps_spawned else dict(self._lasting)
        if objects.keys() == present.keys() and all(present[name] is own for name, own in objects.items()):
            return
        names = {*model.settings.links, *objects, GROUND}
        contact = replace(
            model.settings.contact, exclude=tuple(pair for pair in self._excluded if names.issuperset(pair))
        )
        try:
            self._batch.configure(
                replace(model, settings=replace(model.settings, objects=objects, contact=contact))
            )
            self.revision += 1
            self.origins = {
                name: own for name, own in self.origins.items() if objects.get(name) is present[name]
            }
        except PoseSimError as error:  # The mesh of a deleted object may have gone too.
            logger.error("The reset left the objects that exist as they were: %s", error)
