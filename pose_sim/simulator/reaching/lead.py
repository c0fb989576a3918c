"""One reference posture in every world, for links that share joints."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pose_sim.analysis.arrays import Array, scalars, stacked
from pose_sim.analysis.chain import Chain
from pose_sim.analysis.mechanism import Mechanism
from pose_sim.compiler.engine import Engine
from pose_sim.compiler.kernels import kernel
from pose_sim.compiler.routine import Routine
from pose_sim.compiler.target import Target
from pose_sim.dynamics import fields
from pose_sim.dynamics.interpreter import Interpreter
from pose_sim.dynamics.multibody.kinematics import advance, difference
from pose_sim.dynamics.multibody.tree import Tree
from pose_sim.dynamics.reference import fields as reference
from pose_sim.dynamics.reference.fields import AIMED, LED, REFERENCE, REFERENCE_VELOCITY, SETPOINT
from pose_sim.dynamics.reference.lead import lead
from pose_sim.dynamics.world import Field, Role
from pose_sim.simulator.reaching import bounds

if TYPE_CHECKING:
    from pose_sim.simulator.batch import Batch

PERIOD = 0.01
"""Seconds between two corrections of a reference, or one step if that is longer."""
LONG_PERIOD = 0.04
"""The same in a rehearsal, and on floats."""

# The routine does not read these. They are in its memory so that what copies or clears a world has them too.
ORIGIN = Field("origin", Role.STATE, "rad at which the reference started", "dof")
STAGE = Field("stage", Role.STATE, "how far a jump has been thought through", "world")
DESTINATION = Field("destination", Role.INPUT, "the pose of a jump", "tracked link", 7)


class LeadImage(NamedTuple):
    links: tuple[str, ...]
    memory: Mapping[str, Array]
    until: int

    def only(self, worlds: Array) -> LeadImage:
        return self._replace(memory={name: values[worlds] for name, values in self.memory.items()})


def leadable(tree: Tree, link: str) -> list[int]:
    """The DoFs that move a link, but for gears' play, and for a floating base that carries other joints."""
    plays = tree.model.per_dof("encoder.output_joint")
    dofs = [dof for dof in Chain(tree, [link]).dofs if tree.joints[dof].name not in plays]
    return [dof for dof in dofs if tree.joints[dof].type != "floating"] or dofs


class Lead:
    """On the host in float64, whatever the worlds run on. Arrays of `worlds` are masks."""

    def __init__(self, batch: Batch, links: Iterable[str]) -> None:
        self._batch, self.links, tree = batch, tuple(sorted(links)), batch.tree
        self.chains = {link: np.isin(range(tree.num_dofs), leadable(tree, link)) for link in self.links}
        self.dofs: Array = np.any(list(self.chains.values()), axis=0)
        self.levers = dict(zip(self.links, Chain(tree, self.links).levers.tolist(), strict=True))
        run = partial(lead, tree=tree, levers=self.levers, dofs=tuple(np.flatnonzero(self.dofs).tolist()))
        lengths = reference.reference_fields(tree, self.links)
        lengths |= fields.sized(tree, [ORIGIN, STAGE, *map(DESTINATION.of, self.links)])
        title = f"the way of {', '.join(self.links)} to a target"
        routine = Routine((lead, tree.structure, self.links), title, run, lengths)
        worlds = batch.engine.worlds
        self.engine = Engine(routine, Target.choose("cpu", "float64", worlds), worlds, batch.engine.threads)
        self.interpreted = False
        """Whether its one world runs on floats, while another thread compiles."""
        self.until = -(-batch.engine.ticks.count // self._steps) * self._steps
        """The tick at which the present period ends."""
        self._mechanism: Mechanism | None = None
        self._modes = batch.modes
        self._read()

    @property
    def _steps(self) -> int:
        return max(
            round((LONG_PERIOD if self.interpreted else PERIOD) / self._batch.declared.settings.time_step), 1
        )

    @property
    def period(self) -> float:
        return self._steps * self._batch.declared.settings.time_step

    @property
    def time_left(self) -> float:
        """Of the present period."""
        return (self.until - self._batch.engine.ticks.count) * self._batch.declared.settings.time_step

    @property
    def is_stale(self) -> bool:
        """Whether the settings have changed since it took its parameters from them."""
        return self._mechanism is not self._batch.mechanism or self._modes is not self._batch.modes

    def compile(self) -> None:
        """Another thread may step meanwhile."""
        kernel(self.engine.routine, self.engine.target)
        self._batch.queries.inverse_kinematics.prepare()
        self._batch.leads.compiled.add(self.links)

    def aimed(self, link: str) -> Array:
        """The worlds in which it has a target."""
        return np.asarray(self.engine[AIMED.of(link)][:, 0] > 0)

    def wanted(self) -> Array:
        """(worlds, DoFs): those that move a link which has a target."""
        return np.asarray(
            np.any([self.aimed(link)[:, None] & chain for link, chain in self.chains.items()], axis=0)
        )

    def engage(self) -> None:
        """Leads the wanted DoFs and no others. New ones start with the motion and the load that they have."""
        batch, engine, tree, wanted = self._batch, self.engine, self._batch.tree, self.wanted()
        if (fresh := wanted & ~self.led).any():
            self.load_parameters()
            positions, velocities, targets = (
                batch.engine[field].astype(float)
                for field in (fields.POSITIONS, fields.VELOCITIES, fields.TARGET)
            )
            sag = stacked(difference(tree, scalars(targets), scalars(positions)), len(positions))
            sag = np.where(np.abs(sag) <= engine[reference.MOST_CORRECTION], sag, 0.0) * fresh
            velocities = velocities * fresh
            start = _advanced(tree, positions, velocities, self.time_left)
            posture = bounds.comfortable(start, engine[reference.RANGE])
            setpoint = np.hstack([_advanced(tree, start, sag, 1.0), velocities, 0 * velocities])
            unled = ~self.led & fresh.any(axis=1, keepdims=True)
            for field, values in (
                *((field, start) for field in (REFERENCE, ORIGIN)),
                *((REFERENCE_VELOCITY, velocities), (reference.CORRECTION, sag)),
                *((reference.POSTURE, posture), (SETPOINT, setpoint)),
            ):
                engine[field] = np.where(np.tile(unled, field.width), values, engine[field])
            previous = _advanced(tree, positions, sag, 1.0)
            for field in (fields.TARGET, fields.PREVIOUS_TARGET):
                batch.engine[field] = np.where(fresh, previous, batch.engine[field])
            for link in batch.features.tracked_links:  # Its slices would pull against the reference.
                shares = np.asarray(fresh[:, leadable(tree, link)].any(axis=1))
                batch.engine.write(fields.LINK_TARGET_GIVEN.of(link), 0.0, shares)
        engine[LED], engine[REFERENCE_VELOCITY] = 1.0 * wanted, engine[REFERENCE_VELOCITY] * wanted
        engine.clear(Role.INPUT, Role.STATE, Role.OUTPUT, worlds=np.asarray(~wanted.any(axis=1)))
        self._read()

    def load_parameters(self) -> None:
        if self.is_stale:
            self._mechanism, self._modes = self._batch.mechanism, self._batch.modes
            for field, values in bounds.reference_parameters(self._batch).items():
                self.engine[field] = values

    def advance(self) -> None:
        """Plans the period that starts now."""
        engine = self.engine
        engine[fields.POSITIONS], engine[reference.PERIOD] = self._batch.engine[fields.POSITIONS], self.period
        if self.interpreted:
            world = Interpreter(engine.routine.run, {f: engine[f][0].tolist() for f in engine.routine.layout})
            world.step()
            for field in engine.routine.layout:
                engine[field] = np.array(world[field], float)
        else:
            engine.step(1)
        self.until = self._batch.engine.ticks.count + self._steps
        self._tabulate()

    def positions(self, steps: int, first: int = 1) -> Array:
        """The joint targets after each of the coming steps, as (worlds, steps, DoFs)."""
        return self._positions[:, self._rows(steps, first)]

    def velocities(self, steps: int, first: int = 1) -> Array:
        """Likewise. An implicit step's velocity is the mean over it."""
        early = self._early[self._rows(steps, first), None] + self._batch.declared.settings.time_step / 2
        return np.asarray(self._setpoint[:, 1:2] - self._setpoint[:, 2:] * early)

    def copy(self, worlds: Array) -> Engine:
        """Of those worlds alone, to rehearse in."""
        own = self.engine
        engine = Engine(own.routine, own.target, int(worlds.sum()), own.threads)
        for field in own.routine.layout:
            engine[field] = own[field][worlds]
        return engine

    def image(self) -> LeadImage:
        return LeadImage(self.links, {f.name: self.engine[f] for f in self.engine.routine.layout}, self.until)

    def load(self, image: LeadImage) -> None:
        """From a lead of some of these links. Several can be loaded in turn."""
        its_own = image.memory[LED.name] > 0
        for field in self.engine.routine.layout:
            if (values := image.memory.get(field.name)) is not None:
                kept = np.tile(self.led & ~its_own, field.width) if field.per == "dof" else False
                self.engine[field] = np.where(kept, self.engine[field], values)
        self.until = image.until
        self._read()

    def load_worlds(self, image: LeadImage, time_left: float, worlds: Array) -> None:
        """From a lead of the same links with so much of its period left, into a list of worlds.

        All worlds share the periods. A plan whose own period ends at another time is carried on to this end.
        """
        memory, tree = self.engine.only(worlds), self._batch.tree
        for field in memory.routine.layout:
            if field.role is not Role.PARAMETER:
                memory[field] = image.memory[field.name]
        if later := self.time_left - time_left:
            position, velocity, acceleration = np.split(memory[SETPOINT], 3, axis=1)
            mean, gain = velocity + acceleration * later / 2, acceleration * later
            memory[SETPOINT] = np.hstack(
                [_advanced(tree, position, mean, later), velocity + gain, acceleration]
            )
            memory[REFERENCE] = _advanced(tree, memory[REFERENCE], mean, later)
            memory[REFERENCE_VELOCITY] += gain
            for link in self.links:
                memory[reference.AIM_AGE.of(link)] += later
        self._read()

    def _read(self) -> None:
        self.led: Array = self.engine[LED] > 0
        self._tabulate()

    def _tabulate(self) -> None:
        """The whole period at once, so that no rounding depends on how its steps are asked for."""
        batch, worlds = self._batch, self.engine.worlds
        steps = max(self._steps, self.until - batch.engine.ticks.count)
        self._early = early = batch.declared.settings.time_step * np.arange(steps, -1, -1)
        """How long before the end of the period each row is."""
        self._setpoint = setpoint = self.engine[SETPOINT].reshape(worlds, 3, -1)
        terms = np.column_stack([early**0, -early, early * early / 2])
        if batch.tree.balls:
            back, end = terms[:, 1:] @ setpoint[:, 1:], setpoint[:, 0].repeat(steps + 1, axis=0)
            self._positions = _advanced(batch.tree, end, back.reshape(end.shape), 1.0).reshape(back.shape)
        else:
            self._positions = terms @ setpoint

    def _rows(self, steps: int, first: int) -> slice:
        start = len(self._early) - 1 - (self.until - self._batch.engine.ticks.count) + first
        return slice(start, start + steps)


def _advanced(tree: Tree, positions: Array, velocities: Array, duration: float) -> Array:
    return stacked(advance(tree, scalars(positions), scalars(velocities), duration), len(positions))
