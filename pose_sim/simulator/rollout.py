"""Playing a table of targets, and recording what happens."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pose_sim.analysis.arrays import Array, distinct, normalised
from pose_sim.compiler import transfers
from pose_sim.dynamics import fields
from pose_sim.dynamics.contact.objects import OBJECT_POSES
from pose_sim.dynamics.queries import LINK_POSES
from pose_sim.dynamics.world import Field
from pose_sim.errors import CommandError, suggestion
from pose_sim.simulator.batch import Batch
from pose_sim.simulator.inputs import Inputs

_KEPT = (
    fields.POSITIONS,
    fields.VELOCITIES,
    fields.EFFORTS,
    fields.ENCODER_POSITIONS,
    fields.ENCODER_VELOCITIES,
)
_REPORTED = (fields.CONTROLLER_EFFORTS, fields.LIMIT_EFFORTS, fields.FRICTION_EFFORTS, fields.ACCELERATIONS)
RESULTS = {field.name: field for field in (*_KEPT, *_REPORTED)}
_POSES = (LINK_POSES.name, OBJECT_POSES.name)

_EVERY_STEP, _NO_STEP = np.ones((1, 1, 1)), np.zeros((1, 1, 1))


class Rollout(SimpleNamespace):
    """What was recorded after each row, as (worlds, rows, num_dofs). What was not recorded is absent."""

    positions: Array
    velocities: Array
    accelerations: Array
    efforts: Array
    controller_efforts: Array
    limit_efforts: Array
    friction_efforts: Array
    encoder_positions: Array
    encoder_velocities: Array
    link_poses: Array
    """(worlds, rows, links, 7)."""
    object_poses: Array
    """(worlds, rows, objects, 7)."""


def result_field(batch: Batch, name: str, also: Sequence[str] = ()) -> Field:
    """Ideal encoders take no memory: they read the state."""
    if not isinstance(name, str) or name not in RESULTS:
        raise CommandError(f"There is no result {name!r}. {suggestion(name, [*RESULTS, *also])}")
    return RESULTS[name if RESULTS[name] in batch.engine.layout else name.removeprefix("encoder_")]


class Tables:
    """The checked inputs of a rollout."""

    def __init__(self, batch: Batch, inputs: Inputs, substeps: int) -> None:
        self._batch, self._inputs, self._substeps, self._dofs = batch, inputs, substeps, batch.tree.num_dofs
        self._tables: dict[Field, Any] = {}
        self._rows: int | None = None

    def add_targets(self, targets: ArrayLike) -> None:
        self._tables[fields.TARGET] = self._table(targets, "targets", self._dofs)
        for link in self._batch.features.tracked_links:
            self._tables[fields.LINK_TARGET_GIVEN.of(link)] = _NO_STEP

    def add_velocities(self, velocities: ArrayLike) -> None:
        self._tables[fields.TARGET_VELOCITY] = self._table(velocities, "velocities", self._dofs)
        self._tables[fields.VELOCITY_GIVEN] = _EVERY_STEP

    def add_feedforward(self, efforts: ArrayLike) -> None:
        self._tables[fields.FEEDFORWARD] = self._table(efforts, "feedforward", self._dofs)

    def add_links(self, field: Field, given: Field, tables: Mapping[str, ArrayLike]) -> None:
        """Their targets or their velocities. A link without gains has no use for either."""
        if not isinstance(tables, Mapping):
            raise CommandError(f"Each {field.name} table goes under its link's name, in a mapping.")
        for link, table in tables.items():
            self._batch.mechanism.check_link(link)
            name = f"The {field.name} of {link!r}"
            if field is fields.LINK_TARGET:
                given_rows = self._table(self._inputs.host(table, name), name, 7)
                poses = np.broadcast_to(own := distinct(given_rows), (*own.shape[:2], 7))
                rows = np.broadcast_to(normalised(poses.astype(float), name), given_rows.shape)
            else:
                rows = self._table(table, name, field.width)
            if field.of(link) in self._batch.engine.layout:
                self._tables[field.of(link)], self._tables[given.of(link)] = rows, _EVERY_STEP

    def play(self, record: Sequence[str], out: Rollout | None, *, on_device: bool) -> Rollout:
        batch, names = self._batch, list(dict.fromkeys([record] if isinstance(record, str) else record))
        if self._rows is None:
            raise CommandError("A rollout needs a table: of targets, or of anything else that it takes.")
        if self._rows * self._substeps >= 1 << 62:
            raise CommandError(f"{self._rows:,} rows of {self._substeps:,} substeps are too many steps.")
        if out is not None and on_device:
            raise CommandError("out holds arrays on the host, so it cannot go with on_device.")
        # Link poses follow from the recorded positions, so the step pays nothing for them.
        has_links = LINK_POSES.name in names
        of_step = dict.fromkeys(fields.POSITIONS.name if name == LINK_POSES.name else name for name in names)
        slots = {name: self._slots(name) for name in of_step}
        sinks = {} if out is None else {name: self._reused(out, name) for name in names}
        if has_links:
            batch.link_poses.prepare(self._rows, is_fresh=out is None)

        results = self._run([(slots[name], sinks.get(name)) for name in of_step], names, on_device)
        found = dict(zip(of_step, results, strict=True))
        if has_links:
            poses = sinks.get(LINK_POSES.name)
            found[LINK_POSES.name] = batch.link_poses.at(found[fields.POSITIONS.name], poses, on_device)
        return Rollout(**{name: _shaped(found[name], self._shape(name)) for name in names})

    def _run(self, outputs: list[tuple[slice, Array | None]], names: list[str], on_device: bool) -> list[Any]:
        batch, tick = self._batch, self._batch.engine.ticks.count
        reports = any(RESULTS.get(name) in _REPORTED for name in names)
        try:
            return (batch.leads if batch.leads.all else batch.engine).play(
                self._rows or 0,
                self._tables,
                outputs,
                substeps=self._substeps,
                reports=reports,
                on_device=on_device,
            )
        finally:
            aims = (fields.TARGET, *map(fields.LINK_TARGET.of, batch.features.tracked_links))
            if batch.engine.ticks.count != tick and not self._tables.keys().isdisjoint(aims):
                batch.link_targets = None

    def _slots(self, name: str) -> slice:
        layout = self._batch.engine.layout
        if not (isinstance(name, str) and name == OBJECT_POSES.name):
            return layout[result_field(self._batch, name, also=_POSES)]
        start = layout[OBJECT_POSES].start if OBJECT_POSES in layout else 0
        return slice(start, start + math.prod(self._shape(name)[2:]))

    def _shape(self, name: str) -> tuple[int, ...]:
        settings = self._batch.declared.settings
        poses = {LINK_POSES.name: (len(settings.links), 7), OBJECT_POSES.name: (len(settings.objects), 7)}
        return self._batch.engine.worlds, self._rows or 0, *poses.get(name, (self._dofs,))

    def _table(self, values: ArrayLike, name: str, length: int) -> Any:
        table = self._inputs.table(values, name, self._rows, length)
        self._rows = table.shape[1]
        return table

    def _reused(self, out: Rollout, name: str) -> Array:
        array, shape, dtype = getattr(out, name, None), self._shape(name), self._batch.engine.target.dtype
        if not (
            isinstance(array, np.ndarray)
            and (array.shape, array.dtype) == (shape, dtype)
            and array.flags.behaved
            and (array.ndim == 3 or not array.size or array.strides[2] == 7 * array.strides[3])
        ):
            raise CommandError(
                f"out.{name} must be a writable {dtype} array of shape {shape}, as a rollout returns."
            )
        on_host = (rows for rows in self._tables.values() if isinstance(rows, np.ndarray))
        if any(np.may_share_memory(array, rows) for rows in on_host):
            raise CommandError(f"out.{name} is also an input of this rollout. Pass a copy of it as that.")
        return array if array.ndim == 3 else array.reshape(*shape[:2], math.prod(shape[2:]))


def _shaped(rows: Any, shape: tuple[int, ...]) -> Any:
    """With an axis for each link or object."""
    if len(shape) == 3:
        return rows
    return transfers.split_columns(rows, shape) if transfers.is_on_device(rows) else rows.reshape(shape)
