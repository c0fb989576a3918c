"""Playing a table of targets, one row per step, and recording what happens."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from types import SimpleNamespace

import numpy as np
from numpy.typing import ArrayLike

from pose_sim.analysis.arrays import Array, normalised, per_step
from pose_sim.dynamics import fields
from pose_sim.dynamics.contact.objects import OBJECT_POSES
from pose_sim.dynamics.world import Field
from pose_sim.errors import CommandError, suggestion
from pose_sim.simulator.batch import Batch

_KEPT = (
    fields.POSITIONS,
    fields.VELOCITIES,
    fields.EFFORTS,
    fields.ENCODER_POSITIONS,
    fields.ENCODER_VELOCITIES,
)
_REPORTED = (fields.CONTROLLER_EFFORTS, fields.LIMIT_EFFORTS, fields.FRICTION_EFFORTS, fields.ACCELERATIONS)
RESULTS = {field.name: field for field in (*_KEPT, *_REPORTED)}

_EVERY_STEP, _NO_STEP = np.ones((1, 1, 1)), np.zeros((1, 1, 1))


class Rollout(SimpleNamespace):
    """What was recorded after each step, as (worlds, steps, num_dofs). What was not recorded is absent."""

    positions: Array
    velocities: Array
    accelerations: Array
    efforts: Array
    controller_efforts: Array
    limit_efforts: Array
    friction_efforts: Array
    encoder_positions: Array
    encoder_velocities: Array
    object_poses: Array
    """(worlds, steps, objects, 7)."""


def result_field(batch: Batch, name: str) -> Field:
    """Ideal encoders take no memory: they read the state."""
    if not isinstance(name, str) or name not in RESULTS:
        raise CommandError(f"There is no result {name!r}. {suggestion(name, [*RESULTS, OBJECT_POSES.name])}")
    return RESULTS[name if RESULTS[name] in batch.engine.layout else name.removeprefix("encoder_")]


class Tables:
    """The checked inputs of a rollout."""

    def __init__(self, batch: Batch, targets: ArrayLike) -> None:
        self._batch, self._worlds, self._dofs = batch, batch.engine.worlds, batch.tree.num_dofs
        self._rows = {fields.TARGET: per_step(targets, "targets", self._worlds, None, self._dofs)}
        self._steps: int = self._rows[fields.TARGET].shape[1]

    def add_velocities(self, velocities: ArrayLike) -> None:
        self._rows[fields.TARGET_VELOCITY] = self._table(velocities, "velocities", self._dofs)
        self._rows[fields.VELOCITY_GIVEN] = _EVERY_STEP

    def add_feedforward(self, efforts: ArrayLike) -> None:
        self._rows[fields.FEEDFORWARD] = self._table(efforts, "feedforward", self._dofs)

    def add_links(self, field: Field, given: Field, tables: Mapping[str, ArrayLike]) -> None:
        """Their targets or their velocities. A link without gains has no use for either."""
        if not isinstance(tables, Mapping):
            raise CommandError(f"Each {field.name} table goes under its link's name, in a mapping.")
        for link, table in tables.items():
            self._batch.mechanism.check_link(link)
            name = f"The {field.name} of {link!r}"
            rows = self._table(table, name, field.width)
            rows = normalised(rows, name) if field is fields.LINK_TARGET else rows
            if field.of(link) in self._batch.engine.layout:
                self._rows[field.of(link)], self._rows[given.of(link)] = rows, _EVERY_STEP

    def play(self, record: Sequence[str], out: Rollout | None, *, on_device: bool) -> Rollout:
        batch, names = self._batch, list(dict.fromkeys([record] if isinstance(record, str) else record))
        slots = list(map(self._slots, names))
        if out is not None and on_device:
            raise CommandError("out holds arrays on the host, so it cannot go with on_device.")
        sinks = [None if out is None else self._reused(out, name) for name in names]
        for link in batch.features.tracked_links:
            self._rows.setdefault(fields.LINK_TARGET_GIVEN.of(link), _NO_STEP)
        outputs = list(zip(slots, sinks, strict=True))
        reports, tick = any(RESULTS.get(name) in _REPORTED for name in names), batch.engine.ticks.count
        try:
            results = (batch.leads if batch.leads.all else batch.engine).play(
                self._steps, self._rows, outputs, reports=reports, on_device=on_device
            )
        finally:
            if batch.engine.ticks.count != tick:
                batch.link_targets = None
        found = Rollout(**dict(zip(names, results, strict=True)))
        if OBJECT_POSES.name in names and not on_device:
            found.object_poses = found.object_poses.reshape(self._shape(OBJECT_POSES.name))
        return found

    def _slots(self, name: str) -> slice:
        layout = self._batch.engine.layout
        if not (isinstance(name, str) and name == OBJECT_POSES.name):
            return layout[result_field(self._batch, name)]
        start = layout[OBJECT_POSES].start if OBJECT_POSES in layout else 0
        return slice(start, start + math.prod(self._shape(name)[2:]))

    def _shape(self, name: str) -> tuple[int, ...]:
        row = (len(self._batch.declared.settings.objects), 7) if name == OBJECT_POSES.name else (self._dofs,)
        return self._worlds, self._steps, *row

    def _table(self, values: ArrayLike, name: str, length: int) -> Array:
        return per_step(values, name, self._worlds, self._steps, length)

    def _reused(self, out: Rollout, name: str) -> Array:
        array, shape, dtype = getattr(out, name, None), self._shape(name), self._batch.engine.target.dtype
        if not (
            isinstance(array, np.ndarray)
            and (array.shape, array.dtype) == (shape, dtype)
            and array.flags.behaved
            and (array.ndim == 3 or array.flags.c_contiguous)
        ):
            raise CommandError(
                f"out.{name} must be a writable {dtype} array of shape {shape}, as a rollout returns."
            )
        if any(np.may_share_memory(array, rows) for rows in self._rows.values()):
            raise CommandError(f"out.{name} is also an input of this rollout. Pass a copy of it as that.")
        return array if array.ndim == 3 else array.reshape(*shape[:2], math.prod(shape[2:]))
