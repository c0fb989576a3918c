"""Snapshots, and putting their state into worlds that keep their own settings and time."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from pose_sim.analysis.arrays import Array
from pose_sim.analysis.gains import AutomaticGains
from pose_sim.compiler.engine import Image
from pose_sim.compiler.memory import Cells
from pose_sim.compiler.routine import Routine
from pose_sim.dynamics import fields
from pose_sim.dynamics.features import Features
from pose_sim.dynamics.world import Field, Role, Table
from pose_sim.errors import CommandError
from pose_sim.model import Model
from pose_sim.scene.scene import Scene
from pose_sim.simulator.modes import Modes
from pose_sim.simulator.reaching.lead import LeadImage

if TYPE_CHECKING:
    from pose_sim.simulator.batch import Batch

OTHER_SETTINGS = (
    "A snapshot that was taken under other settings went into chosen worlds. They took its state, "
    "and keep their own settings."
)
_OWN = (fields.SEED, fields.OLDEST)
"""Parameters that differ under the same settings."""


@dataclass(frozen=True)
class Snapshot:
    """All of a Simulator at one instant: settings, state, targets, delays and noise. It is opaque."""

    model: Model
    structure: Hashable
    modes: Modes
    gains: AutomaticGains
    features: Features
    image: Image
    link_targets: Array | None
    epoch: tuple[float, int]
    scene: Scene | None
    leads: tuple[LeadImage, ...]
    is_whole: bool
    """Whether it has all the worlds that its settings are for."""

    @property
    def worlds(self) -> int:
        return len(self.image.memory)


def check_robot(batch: Batch, snapshot: Snapshot) -> None:
    own, its = batch.engine.target.dtype, snapshot.image.memory.dtype
    if snapshot.structure != batch.tree.structure:
        raise CommandError(
            f"This snapshot is of another robot: its {snapshot.model.name!r} and this {batch.model.name!r} "
            "differ in their joints, extra joints or backlash."
        )
    if its != own:
        raise CommandError(f"This snapshot is of another precision: {its}, and this simulator's is {own}.")


def transplant(batch: Batch, snapshot: Snapshot, chosen: Array) -> bool:
    """Gives whether the snapshot's worlds had other settings than those that they went into."""
    rows = _rows(batch, snapshot, chosen)
    for difference in _differences(batch, snapshot):
        raise CommandError(
            f"This snapshot's state does not fit these settings: they differ in {difference}. "
            "Only a whole snapshot that is restored without `worlds` brings its settings along."
        )
    if not len(chosen):
        return False
    if snapshot.features.pushes and not batch.features.pushes:
        batch.configure(batch.declared, more=Features(pushes=True))
    batch.leads.prepare(snapshot.leads)

    image = snapshot.image.only(rows)
    parts = image.parts(Routine.of_step(batch.tree, snapshot.features))
    batch.leads.release(worlds=batch.engine.only(chosen).mask)
    differs = _write(batch, parts, chosen)
    step = snapshot.model.settings.time_step
    if batch.leads.take_up(
        [(own.only(rows), (own.until - image.tick) * step) for own in snapshot.leads], chosen
    ):
        _write(batch, parts, chosen)  # Taking up a target sets those of the joints.
    batch.engine.load_history(image.history, chosen)
    links = snapshot.link_targets
    batch.targets.take_links(batch.engine.only(chosen), None if links is None else links[rows])
    return differs


def _rows(batch: Batch, snapshot: Snapshot, chosen: Array) -> Array:
    """The snapshot's, for the chosen worlds. A lone one serves all."""
    if snapshot.worlds == 1:
        return np.zeros(1, int)
    if snapshot.is_whole and snapshot.worlds == batch.engine.worlds:
        return chosen
    if snapshot.worlds != len(chosen):
        raise CommandError(
            f"This snapshot is of another number of worlds: it has {snapshot.worlds}, "
            f"and is to go into {len(chosen)}. Only one of a single world goes into any number."
        )
    return np.arange(len(chosen))


def _differences(batch: Batch, snapshot: Snapshot) -> Iterator[str]:
    """Those under which the state has another meaning. Other state that one side lacks starts at zero."""
    own, its = batch.features, snapshot.features
    for feature, words in (
        ("explicit", "controller.mode"),
        ("command_delay", "whether commands are delayed"),
        ("encoder_delay", "whether encoders are delayed"),
        ("encoders", "whether encoders are ideal"),
        ("tracked_links", "the links that have gains"),
        ("contact", "whether there is contact"),
    ):
        if getattr(own, feature) != getattr(its, feature):
            yield words
    if batch.scene and snapshot.scene and not batch.scene.has_the_rows_of(snapshot.scene):
        yield "their objects, or in what collides"


def _write(batch: Batch, parts: Mapping[Field | Table[Any], Array], chosen: Array) -> bool:
    memory: Cells = batch.engine.only(chosen)
    differs = False
    for field in memory.routine.layout:
        if field.role is Role.PARAMETER:
            is_same = field in _OWN or (field in parts and (parts[field] == memory[field]).all())
            differs |= not is_same
        elif field.role is not Role.COUNT:
            memory[field] = parts.get(field, 0.0)
    if batch.features.delays:
        memory[fields.AGE] = np.minimum(memory[fields.AGE], memory[fields.OLDEST])
    if batch.stage:
        differs |= batch.stage.load(parts, memory)
    return differs
