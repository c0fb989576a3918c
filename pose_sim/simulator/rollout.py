"""Playing a table of targets, one row per step, in one launch."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from types import SimpleNamespace

import numpy as np
from numpy.typing import ArrayLike

from pose_sim.analysis.arrays import Array, normalised, per_step
from pose_sim.errors import CommandError, suggestion
from pose_sim.simulator.batch import Batch

RESULTS = (
    "positions",
    "velocities",
    "efforts",
    "controller_efforts",
    "encoder_positions",
    "encoder_velocities",
)

_EVERY_STEP, _NO_STEP = np.ones((1, 1, 1)), np.zeros((1, 1, 1))


class Rollout(SimpleNamespace):
    """What was recorded after each step, as (worlds, steps, num_dofs). What was not recorded is absent."""

    positions: Array
    velocities: Array
    efforts: Array
    controller_efforts: Array
    encoder_positions: Array
    encoder_velocities: Array


def result_field(batch: Batch, name: str) -> str:
    """Ideal encoders take no memory: they read the state."""
    if name not in RESULTS:
        raise CommandError(f"There is no result {name!r}. {suggestion(name, RESULTS)}")
    return name if name in batch.engine.layout else name.removeprefix("encoder_")


class Tables:
    """The checked inputs of a rollout."""

    def __init__(self, batch: Batch, targets: ArrayLike) -> None:
        self._batch, self._worlds, self._dofs = batch, batch.engine.worlds, batch.declared.num_dofs
        self._rows = {"target": per_step(targets, "targets", self._worlds, None, self._dofs)}
        self._steps: int = self._rows["target"].shape[1]

    def add_velocities(self, velocities: ArrayLike) -> None:
        self._rows["target_velocity"] = per_step(
            velocities, "velocities", self._worlds, self._steps, self._dofs
        )
        self._rows["velocity_given"] = _EVERY_STEP

    def add_feedforward(self, efforts: ArrayLike) -> None:
        self._rows["feedforward"] = per_step(efforts, "feedforward", self._worlds, self._steps, self._dofs)

    def add_links(self, kind: str, tables: Mapping[str, ArrayLike]) -> None:
        """`kind` is "link_target" or "link_velocity". A link without gains has no use for either."""
        if not isinstance(tables, Mapping):
            raise CommandError(f"Each {kind} table goes under its link's name, in a mapping.")
        for link, table in tables.items():
            self._batch.mechanism.check_link(link)
            name, is_pose = f"The {kind} of {link!r}", kind == "link_target"
            rows = per_step(table, name, self._worlds, self._steps, 7 if is_pose else 6)
            rows = normalised(rows, name) if is_pose else rows
            if f"{kind}/{link}" in self._batch.engine.layout:
                self._rows[f"{kind}/{link}"], self._rows[f"{kind}_given/{link}"] = rows, _EVERY_STEP

    def play(self, record: Sequence[str], *, on_device: bool) -> Rollout:
        batch, names = self._batch, list(dict.fromkeys([record] if isinstance(record, str) else record))
        fields = [result_field(batch, name) for name in names]
        for link in batch.engine.features.tracked_links:
            self._rows.setdefault(f"link_target_given/{link}", _NO_STEP)
        results = batch.engine.play(self._steps, self._rows, fields, on_device)
        if self._steps:
            batch.link_targets = None
        return Rollout(**dict(zip(names, results, strict=True)))
