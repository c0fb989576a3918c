"""The step's derivatives, on the host in float64, whatever the worlds run on."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pose_sim.analysis.arrays import Array
from pose_sim.compiler import budget
from pose_sim.compiler.engine import Engine
from pose_sim.compiler.routine import Routine
from pose_sim.compiler.target import Target
from pose_sim.dynamics import fields
from pose_sim.dynamics.derivatives import transition
from pose_sim.dynamics.derivatives.dual_world import UNSETTLED
from pose_sim.dynamics.derivatives.transition import DIRECTION, FAULT, RATES, TWINS, Fault
from pose_sim.dynamics.features import Features
from pose_sim.dynamics.multibody.tree import Tree
from pose_sim.errors import CommandError
from pose_sim.simulator.stage import Stage

if TYPE_CHECKING:
    from pose_sim.simulator.batch import Batch

_FAULTS = {
    Fault.HALTED: "it is halted, or would be by that step",
    Fault.UNCONVERGED: "that step's solve does not converge",
    Fault.NOT_FINITE: "its derivative is not finite",
    Fault.CURVED: "{!r} and {!r} touch, and one is a cylinder that meets no flat face",
}


class Linearization(NamedTuple):
    """δx' = A δx + B δu, where x is the positions and then the velocities, and u is the feedforward."""

    A: Array
    """(worlds, 2 num_dofs, 2 num_dofs)."""
    B: Array
    """(worlds, 2 num_dofs, num_dofs)."""


def routine_of(tree: Tree, features: Features) -> Routine:
    """Its memory begins as the step's does."""
    step = Routine.of_step(tree, features)
    return Routine(
        (transition.differentiate, step.identity),
        f"the derivatives of {tree.model.name}",
        partial(transition.differentiate, tree=tree, features=features),
        {**step.lengths, **fields.sized(tree, transition.FIELDS)},
        (*step.tables, *(TWINS[table] for table in step.tables if table in TWINS)),
    )


def directions(tree: Tree, features: Features) -> Array:
    """A row of DIRECTION for each run of the routine. A follower moves with its leader, and not by itself."""
    dofs, coupling = tree.num_dofs, tree.model.coupling.T
    parts = np.array([coupling, coupling, np.eye(dofs)])
    if transition.directions_at_once(features) == len(parts):
        return np.hstack(list(parts))
    return np.asarray(np.einsum("pij,pq->piqj", parts, np.eye(len(parts))).reshape(3 * dofs, 3 * dofs))


class Linearizer:
    """For one engine of a batch. Many worlds go in lanes, direction by direction. One has those in lanes."""

    def __init__(self, batch: Batch) -> None:
        if not batch.tree.num_dofs:
            raise CommandError("This robot has no movable joint, and so nothing to differentiate.")
        self.source = source = batch.engine
        self._dofs, self._at_once = batch.tree.num_dofs, transition.directions_at_once(batch.features)
        # Each direction ends with a zero, for UNSETTLED.
        self._directions = np.pad(directions(batch.tree, batch.features), ((0, 0), (0, 1)))[None]
        self._count, self._is_one = self._directions.shape[1], source.worlds == 1
        lanes, target = self._count if self._is_one else source.worlds, Target.choose("cpu", "float64", 2)
        self._engine = Engine(routine_of(batch.tree, batch.features), target, lanes, source.threads)
        self._stage: Stage | None = None
        self._brief: tuple[Callable[[], None], Array, Array] | None = None

    def linearize(self, batch: Batch) -> Linearization:
        if batch.features.explicit and batch.features.encoders:
            _refuse_blind_loop(batch)
        if self.source.present is not None and batch.stage is None:
            run, jacobian, faults = self._brief or self._bind()
            run()
            jacobian = jacobian.copy()
        else:
            with budget.within_memory("The derivatives"):
                jacobian, faults = self._play(batch)
        if np.count_nonzero(faults):
            raise _refusal(batch, faults)
        states = 2 * self._dofs
        return Linearization(jacobian[:, :, :states], jacobian[:, :, states:])

    def _bind(self) -> tuple[Callable[[], None], Array, Array]:
        """The kernel reads the one world where it is: a controller asks at every step."""
        jacobian, faults, outputs = self._outputs()
        inputs = self._inputs(self.source.all_fields())
        self._brief = self._engine.brief(inputs, outputs), jacobian, faults
        return self._brief

    def _play(self, batch: Batch) -> tuple[Array, Array]:
        source, engine = self.source, self._engine
        jacobian, faults, outputs = self._outputs()
        inputs: dict[Any, Array] = self._inputs(source.all_fields())
        if batch.scene:
            if not (self._stage and self._stage.scene is batch.scene):
                self._stage = Stage(engine, batch.scene, self._stage)
            engine.make_room(
                source.room | {TWINS[own]: rows for own, rows in source.room.items() if own in TWINS}
            )
            for table in source.room:  # Each direction starts from them as they are.
                inputs[table] = self._turned(source[table][:, None])
                if table in TWINS:
                    inputs[TWINS[table]] = np.broadcast_to(0.0, (1, 1, inputs[table].shape[2]))
        engine.play(1 if self._is_one else self._count, inputs, outputs)
        return jacobian, faults

    def _inputs(self, memory: Array) -> dict[Any, Array]:
        first = next(iter(self._engine.layout))
        return {first: self._turned(memory[:, None]), DIRECTION: self._turned(self._directions)}

    def _outputs(self) -> tuple[Array, Array, list[tuple[slice, Array]]]:
        """[A B], each direction's UNSETTLED and FAULT, and the streams that fill them."""
        worlds, states, layout = self.source.worlds, 2 * self._dofs, self._engine.layout
        budget.require(8 * worlds * states * 3 * self._dofs, "cpu", f"The derivatives of {worlds:,} worlds")
        jacobian, faults = (
            np.empty((worlds, states, self._at_once, self._count)),
            np.empty((worlds, self._count, 1 + FAULT.width)),
        )
        outputs = [(slice(layout[UNSETTLED].start, layout[RATES].start), self._turned(faults))]
        for index in range(self._at_once):
            start = layout[RATES].start + index * states
            outputs.append((slice(start, start + states), self._turned(jacobian[:, :, index].swapaxes(1, 2))))
        return jacobian.reshape(worlds, states, -1), faults, outputs

    def _turned(self, stream: Array) -> Array:
        """From (worlds, directions, columns) to the engine's worlds and rows."""
        return stream.swapaxes(0, 1) if self._is_one else stream


def _refusal(batch: Batch, faults: Array) -> CommandError:
    world, direction, _ = np.argwhere(faults)[0]
    _, fault, *shapes = faults[world, direction].astype(int)
    layout = batch.scene.layout if batch.scene and fault == Fault.CURVED else None
    names = [layout.names[layout.owners[shape]] for shape in shapes] if layout else []
    cause = _FAULTS[Fault(fault or Fault.UNCONVERGED)].format(*names)
    return CommandError(f"The next step of world {world} has no exact derivative: {cause}.")


def _refuse_blind_loop(batch: Batch) -> None:
    for name, joint in batch.model.settings.joints.items():
        for key in ("delay", "resolution"):
            if np.any(getattr(joint.encoder, key)):
                raise CommandError(
                    f"The step has no useful derivative: in explicit mode the drive of {name!r} reads an "
                    f"encoder with a {key}, which a small change of the present state does not reach."
                )
