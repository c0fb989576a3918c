"""Puts worlds in a state. Where there is a mask of worlds, the others keep every bit."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

import numpy as np

from pose_sim.analysis import assembly
from pose_sim.analysis.arrays import Array, scalars, stacked
from pose_sim.compiler.engine import Engine
from pose_sim.dynamics import fields
from pose_sim.dynamics.math.scalar import Scalar, Scalars
from pose_sim.dynamics.multibody.kinematics import advance
from pose_sim.dynamics.sensors import encoders
from pose_sim.dynamics.world import Field, Role

if TYPE_CHECKING:
    from pose_sim.simulator.batch import Batch


def set_state(batch: Batch, positions: Array, velocities: Array, worlds: Array | None) -> None:
    """Where some rows of the present state were edited, the other worlds keep their delays and the like."""
    engine = batch.engine
    if worlds is None and len(positions) > 1:
        same = (positions == engine[fields.POSITIONS]) & (velocities == engine[fields.VELOCITIES])
        edited = ~same.all(axis=1) | (engine[fields.HALTED][:, 0] > 0)
        if edited.any() and not edited.all():
            worlds = edited
            batch.targets.aim_joints(positions)
            batch.targets.give_velocity(velocities)
    place(batch, positions, velocities, None if worlds is None or worlds.all() else worlds)


def place(batch: Batch, positions: Array, velocities: Array, worlds: Array | None) -> None:
    """Teleports, closing any loop that the positions leave open, and makes that the target."""
    engine, tree = batch.engine, batch.tree
    positions = batch.model.coupled(positions)
    if any((np.linalg.norm(positions[:, dofs], axis=1) > np.pi).any() for dofs in tree.balls):
        positions = stacked(advance(tree, scalars(positions), [0.0] * tree.num_dofs, 0.0))
    if loops := assembly.attached_loops(batch.mechanism):
        positions = assembly.assemble(batch.mechanism, positions)
    velocities = velocities @ batch.model.coupling.T if batch.model.followers else velocities
    lower, upper = engine[fields.LOWER_LIMIT], engine[fields.UPPER_LIMIT]
    inside = (positions > lower - 1e-6) & (positions < upper + 1e-6)  # As far as rounding can take them.
    clipped = np.where(inside, np.clip(positions, lower, upper), positions)

    engine.clear(Role.STATE, Role.ACTIVE_SET, Role.OUTPUT, worlds=worlds)
    if loops:
        rest_at(batch, positions, [loop.joint.name for loop in loops], worlds)
    for field in (fields.POSITIONS, fields.BALANCED_POSITIONS):
        engine.write(field, clipped, worlds)
    for field in (fields.VELOCITIES, fields.BALANCED_VELOCITIES):
        engine.write(field, velocities, worlds)
    if plays := list(tree.play_of):  # Centred, unless the link is too near a limit for that.
        half, links = engine[fields.BACKLASH], clipped[:, plays]
        motors = np.clip(links, lower[:, plays] + half, upper[:, plays] - half)
        engine.write(fields.PLAY, np.clip(links - motors, -half, half), worlds)
    batch.targets.aim_joints(clipped, worlds)
    batch.targets.give_velocity(velocities, worlds)
    read_encoders(batch, worlds)
    if batch.stage:
        batch.stage.forget(list(range(1, batch.stage.scene.first_object)), worlds)


def rest_at(batch: Batch, positions: Array, names: Collection[str], worlds: Array | None = None) -> None:
    """What is still open of these loops in the best pose stays so: pulling on it could only add energy."""
    engine, gaps = batch.engine, assembly.gaps(batch.mechanism, positions)[0]
    rests = engine[fields.REST_GAP].reshape(engine.worlds, -1, 6)
    for gap, loop in zip(gaps.swapaxes(0, 1), assembly.attached_loops(batch.mechanism), strict=True):
        if loop.joint.name in names:
            index = batch.model.extra_joints.index(loop.joint)
            rests[:, index] = np.where(abs(gap) > 100 * assembly.CLOSED, gap, 0.0)
    engine.write(fields.REST_GAP, rests.reshape(engine.worlds, -1), worlds)


def read_encoders(batch: Batch, worlds: Array | None = None) -> None:
    if batch.features.encoders:
        engine, memory = batch.engine, _HostMemory(batch.engine, batch.declared.settings.seed)
        positions, velocities = encoders.sensed(memory, batch.tree, memory.__getitem__)
        readings = encoders.digitised(memory, batch.tree, batch.features, positions)
        engine.write(fields.ENCODER_POSITIONS, stacked(readings), worlds)
        engine.write(fields.ENCODER_VELOCITIES, stacked(velocities), worlds)


class _HostMemory:
    """An engine's fields as scalars, for running a part of the step on the host."""

    def __init__(self, engine: Engine, seed: int) -> None:
        self._engine, self._seed = engine, seed
        self._fields: dict[Field, Scalars] = {}

    def __getitem__(self, field: Field) -> Scalars:
        if field not in self._fields:
            self._fields[field] = scalars(self._engine[field])
        return self._fields[field]

    def noise(self, channel: int) -> Scalar:
        random = np.random.default_rng([self._seed, self._engine.ticks.count, channel])
        return random.standard_normal(self._engine.worlds)
