"""Puts some worlds in a state. Arrays have a row for each of those, or one for all."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

import numpy as np

from pose_sim.analysis import assembly
from pose_sim.analysis.arrays import Array, scalars, stacked
from pose_sim.compiler.memory import Cells, Memory, Selection
from pose_sim.compiler.target import Target
from pose_sim.compiler.template import Template
from pose_sim.dynamics import fields
from pose_sim.dynamics.math.scalar import Scalar, Scalars
from pose_sim.dynamics.multibody.kinematics import advance
from pose_sim.dynamics.sensors import encoders
from pose_sim.dynamics.world import Field, Role, Table
from pose_sim.simulator.stage import MOVING

if TYPE_CHECKING:
    from pose_sim.simulator.batch import Batch

_CLEARED = (Role.STATE, Role.ACTIVE_SET, Role.OUTPUT)


def set_state(batch: Batch, memory: Cells, positions: Array, velocities: Array) -> None:
    """Where some rows of the present state were edited, the other worlds keep their delays and the like."""
    if memory is batch.engine and len(positions) > 1:
        same = (positions == memory[fields.POSITIONS]) & (velocities == memory[fields.VELOCITIES])
        edited = ~same.all(axis=1) | (memory[fields.HALTED][:, 0] > 0)
        if edited.any() and not edited.all():
            batch.targets.aim_joints(positions)
            batch.targets.give_velocity(velocities)
            memory = memory.only(np.flatnonzero(edited))
            positions, velocities = memory.pick(positions), memory.pick(velocities)
    _place(batch, memory, positions, velocities)
    batch.targets.take_links(memory, None)


def restart(batch: Batch, memory: Cells) -> None:
    initial = batch.initial_positions
    memory.clear(Role.INPUT)
    _place(batch, memory, initial, np.zeros_like(initial))
    if batch.stage:
        batch.stage.restart(memory)


def start_of(batch: Batch) -> Template:
    """All that `restart` writes."""
    engine = batch.engine
    memory = Memory(engine.routine, Target(engine.target.precision), engine.worlds)
    written: list[Field | Table[Any]] = []
    for field in engine.routine.layout:
        if field.role is Role.PARAMETER:
            memory[field] = engine[field]
        elif field.role is not Role.COUNT:
            written.append(field)
    for table in MOVING if batch.stage else ():
        memory.set_rows(table, engine.rows(table))
        written.append(table)
    if batch.stage:
        batch.stage.drop_contacts(memory)
    restart(batch, memory)
    return Template(memory, written, engine.target)


def _place(batch: Batch, memory: Cells, positions: Array, velocities: Array) -> None:
    """Teleports, closing any loop that the positions leave open, and makes that the target."""
    tree, positions = batch.tree, batch.model.coupled(positions)
    for dofs in tree.balls:
        if (is_long := np.linalg.norm(positions[:, dofs], axis=1) > np.pi).any():
            short = stacked(advance(tree, scalars(positions), [0.0] * tree.num_dofs, 0.0))
            positions = np.where(is_long[:, None], short, positions)
    if loops := assembly.attached_loops(batch.mechanism):
        positions = _assembled(batch, memory, positions)
    velocities = velocities @ batch.model.coupling.T if batch.model.followers else velocities
    lower, upper = memory[fields.LOWER_LIMIT], memory[fields.UPPER_LIMIT]
    inside = (positions > lower - 1e-6) & (positions < upper + 1e-6)  # As far as rounding can take them.
    clipped = np.where(inside, np.clip(positions, lower, upper), positions)

    memory.clear(*_CLEARED)
    if loops:
        rest_at(batch, memory, positions, [loop.joint.name for loop in loops])
    for field in (fields.POSITIONS, fields.BALANCED_POSITIONS, fields.TARGET):
        memory[field] = clipped
    for field in (fields.VELOCITIES, fields.BALANCED_VELOCITIES, fields.TARGET_VELOCITY):
        memory[field] = velocities
    memory[fields.VELOCITY_GIVEN] = 1.0
    for link in batch.features.tracked_links:
        memory[fields.LINK_TARGET_GIVEN.of(link)] = 0.0
    if plays := list(tree.play_of):  # Centred, unless the link is too near a limit for that.
        half, links = memory[fields.BACKLASH], clipped[:, plays]
        motors = np.clip(links, lower[:, plays] + half, upper[:, plays] - half)
        memory[fields.PLAY] = np.clip(links - motors, -half, half)
    read_encoders(batch, memory)
    if batch.stage:
        batch.stage.forget(list(range(1, batch.stage.scene.first_object)), memory)


def _assembled(batch: Batch, memory: Cells, positions: Array) -> Array:
    settings = map(batch.model.per_dof, ("stiffness", "damping", "lower_limit", "upper_limit"))
    if not (isinstance(memory, Selection) and any(np.ndim(each) for own in settings for each in own)):
        return assembly.assemble(batch.mechanism, positions)
    everyone = positions[:1].repeat(batch.engine.worlds, axis=0)  # As those settings have a row for each.
    everyone[memory.indices] = positions
    return memory.pick(assembly.assemble(batch.mechanism, everyone))  # type: ignore[no-any-return]


def rest_at(batch: Batch, memory: Cells, positions: Array, names: Collection[str]) -> None:
    """What is still open of these loops in the best pose stays so: pulling on it could only add energy."""
    gaps, rests = assembly.gaps(batch.mechanism, positions)[0], memory[fields.REST_GAP]
    for gap, loop in zip(gaps.swapaxes(0, 1), assembly.attached_loops(batch.mechanism), strict=True):
        if loop.joint.name in names:
            start = 6 * batch.model.extra_joints.index(loop.joint)
            rests[:, start : start + 6] = np.where(abs(gap) > 100 * assembly.CLOSED, gap, 0.0)
    memory[fields.REST_GAP] = rests


def read_encoders(batch: Batch, memory: Cells) -> None:
    if batch.features.encoders:
        world = _HostMemory(batch, memory)
        positions, velocities = encoders.sensed(world, batch.tree, world.__getitem__)
        memory[fields.ENCODER_POSITIONS] = stacked(
            encoders.digitised(world, batch.tree, batch.features, positions)
        )
        memory[fields.ENCODER_VELOCITIES] = stacked(velocities)


class _HostMemory:
    """Some worlds' fields as scalars, for running a part of the step on the host."""

    def __init__(self, batch: Batch, memory: Cells) -> None:
        self._engine, self._memory, self._seed = batch.engine, memory, batch.declared.settings.seed
        self._fields: dict[Field, Scalars] = {}

    def __getitem__(self, field: Field) -> Scalars:
        if field not in self._fields:
            self._fields[field] = scalars(self._memory[field])
        return self._fields[field]

    def noise(self, channel: int) -> Scalar:
        random = np.random.default_rng([self._seed, self._engine.ticks.count, channel])
        return self._memory.pick(random.standard_normal(self._engine.worlds))
