"""The links that a batch is moving, and the steps that carry that out."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from pose_sim import rotations
from pose_sim.analysis.arrays import Array
from pose_sim.compiler import budget, transfers
from pose_sim.compiler.engine import Engine
from pose_sim.dynamics import fields
from pose_sim.dynamics.reference import fields as reference
from pose_sim.dynamics.reference.fields import AIM, AIM_AGE, AIM_INTERVAL, AIMED, GAP, LAST_AIM, TOLERANCE
from pose_sim.dynamics.world import Field
from pose_sim.errors import CommandError
from pose_sim.simulator.modes import Modes
from pose_sim.simulator.reaching.detours import Stage, decide, end_detour
from pose_sim.simulator.reaching.lead import DESTINATION, STAGE, Lead, LeadImage, leadable

if TYPE_CHECKING:
    from pose_sim.simulator.batch import Batch


class Leads:
    """Links that share a joint share a lead. Poses have a row for each world, and `worlds` are masks."""

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self.all: list[Lead] = []
        self.compiled: set[tuple[str, ...]] = set()
        """The links of each lead whose kernels are ready."""

    def of(self, link: str) -> Lead | None:
        return next((lead for lead in self.all if link in lead.links), None)

    @property
    def led(self) -> Array:
        """(worlds, DoFs)."""
        nothing = np.zeros((self._batch.engine.worlds, self._batch.tree.num_dofs), bool)
        return np.asarray(np.any([nothing, *(lead.led for lead in self.all)], axis=0))

    @property
    def steps_left(self) -> int:
        """Before a reference is next corrected."""
        return min(lead.until for lead in self.all) - self._batch.engine.ticks.count

    def check(self, links: Iterable[str]) -> None:
        if self._batch.model.settings.controller.mode != "implicit":
            raise CommandError("Link targets need controller.mode: implicit.")
        for link in links:
            if not (self.of(link) or leadable(self._batch.tree, link)):
                raise CommandError(f"No joint moves link {link!r}.")

    def arrange(self, links: Iterable[str]) -> list[Lead]:
        """The leads that would serve these links besides the present ones. This changes nothing."""
        batch, groups = self._batch, [(set(lead.links), set(np.flatnonzero(lead.dofs))) for lead in self.all]
        for link in (link for link in links if not self.of(link)):
            names, dofs = {link}, set[Any](leadable(batch.tree, link))
            for group in [group for group in groups if group[1] & dofs]:
                groups.remove(group)
                names, dofs = names | group[0], dofs | group[1]
            groups.append((names, dofs))
        kept = {frozenset(lead.links): lead for lead in self.all}
        return [kept.get(frozenset(names)) or Lead(batch, names) for names, _ in groups]

    def adopt(self, arranged: list[Lead]) -> None:
        for old in (old for old in self.all if old not in arranged):
            next(lead for lead in arranged if old.links[0] in lead.links).load(old.image())
        self.all = arranged

    def modes_for(self, led: Array) -> Modes:
        """The present ones, with gains lent to those of the led joints that have no spring."""
        batch = self._batch
        lent = led & batch.springless
        return batch.modes if (lent == batch.modes.lent).all() else replace(batch.modes, lent=lent)

    def move(self, targets: Mapping[str, Array], worlds: Array) -> None:
        """Takes samples as they come: one that soon follows another continues a stream."""
        self.check(targets)
        if not all(map(self.of, targets)):
            arranged = self.arrange(targets)
            for lead in arranged:
                lead.compile()
            self.adopt(arranged)
        is_new = any((worlds & ~self._lead(link).aimed(link)).any() for link in targets)
        for link, target in targets.items():
            self._sample(self._lead(link), link, target, worlds)
        if is_new:
            self.engage()

    def jump(self, link: str, poses: Array, worlds: Array, duration: float = 0.0) -> None:
        """Announces a lone target. Should the link go round, it takes at least that long."""
        engine = self._lead(link).engine
        engine.write(DESTINATION.of(link), poses, worlds)
        end_detour(engine, worlds)
        engine.write(STAGE, float(Stage.NEW_JUMP), worlds)
        engine.write(reference.TIME_LEFT, duration, worlds)
        engine.write(reference.STUCK, 0.0, worlds)

    def stream(self, link: str, poses: Array, worlds: Array) -> None:
        """Announces the poses that a stream is to pass. One that only repeats a jump leaves that a jump."""
        engine = self._lead(link).engine
        if engine[STAGE].any():
            motion = rotations.difference(poses, engine[DESTINATION.of(link)][:, None])
            sizes = np.linalg.norm(motion.reshape(*motion.shape[:2], 2, 3), axis=3).max(axis=1)
            worlds = worlds & (2 * sizes * engine[AIMED.of(link)] > TOLERANCE).any(axis=1)
            self.end_jump(link, worlds)
        _write(engine, DESTINATION.of(link), poses[:, -1], worlds)

    def end_jump(self, link: str, worlds: Array) -> None:
        engine = self._lead(link).engine
        engine.write(STAGE, float(Stage.STREAM), worlds)
        end_detour(engine, worlds)

    def enlist(self, oriented: Mapping[str, bool]) -> None:
        """For a caller with a hold of its own: whether each link's rotation counts. `aim` must follow."""
        for link, flag in oriented.items():
            self._lead(link).engine[AIMED.of(link)] = np.array([1.0, flag])
        self.engage()

    def aim(self, link: str, pose: Array, before: Array | None = None) -> None:
        """Where the target is at the end of the coming period, and after a jump, where at its start."""
        engine = self._lead(link).engine
        engine[AIM.of(link)] = pose
        if before is not None:
            engine[LAST_AIM.of(link)] = before

    def release(self, links: Collection[str] | None = None, worlds: Array | None = None) -> None:
        """Their joints keep the targets that they have."""
        for lead in self.all:
            for link in lead.links if links is None else set(links).intersection(lead.links):
                lead.engine.write(AIMED.of(link), 0.0, worlds)
        self.engage()

    def yield_to(self, targets: Array) -> None:
        """Ends the targets of links whose joints these would move elsewhere."""
        if self.all:
            present, targets = self._batch.engine[fields.TARGET], _on_host(targets)
            changed = np.abs(targets - present) > 1e-9 + 4 * np.spacing(np.abs(present))
            for lead in self.all:
                for link, chain in lead.chains.items():
                    lead.engine.write(AIMED.of(link), 0.0, (changed & chain).any(axis=1))
            self.engage()

    def engage(self) -> None:
        wanted = [lead.wanted() for lead in self.all]
        if all(
            np.array_equal(dofs, lead.led) and dofs.any() for dofs, lead in zip(wanted, self.all, strict=True)
        ):
            return
        self._batch.switch(self.modes_for(np.any(wanted, axis=0)))
        for lead in self.all:
            lead.engage()
        self.all = [lead for lead in self.all if lead.led.any()]

    def images(self) -> tuple[LeadImage, ...]:
        return tuple(lead.image() for lead in self.all)

    def load(self, images: Iterable[LeadImage]) -> None:
        self.all = []
        for image in images:
            self.all.append(Lead(self._batch, image.links))
            self.all[-1].load(image)

    def prepare(self, images: Iterable[LeadImage]) -> None:
        """Does all that can fail of taking these up."""
        for lead in self.arrange(link for image in images for link in image.links):
            lead.compile()

    def take_up(self, images: Sequence[tuple[LeadImage, float]], worlds: Array) -> bool:
        """Gives a list of worlds the targets that others had. Gives whether there were any.

        Each image has the seconds that were left of its period. One that now shares its joints with further
        links starts anew.
        """
        count, found = self._batch.engine.worlds, False
        for image, link in ((each, link) for each, _ in images for link in each.links):
            poses, parts = np.zeros((count, 7)), np.zeros(count)
            poses[worlds] = image.memory[AIM.of(link).name]
            parts[worlds] = image.memory[AIMED.of(link).name].sum(axis=1)
            for mask, width in ((parts == 1, 3), (parts == 2, 7)):
                if mask.any():
                    self.move({link: poses[:, :width]}, mask)
                    found = True
        for image, time_left in images:
            lead = self.of(image.links[0])
            if lead and lead.links == image.links:
                lead.load_worlds(image, time_left, worlds)
        return found

    def plan(self) -> None:
        """Corrects the references whose period has ended."""
        batch = self._batch
        for lead in self.all:
            if lead.until <= batch.engine.ticks.count:
                if lead.is_stale:
                    batch.switch(self.modes_for(self.led))
                    lead.load_parameters()
                decide(batch, lead)
                lead.advance()

    def play(
        self,
        rows: int,
        inputs: Mapping[Field, Array],
        outputs: Sequence[tuple[slice, Array | None]] = (),
        *,
        substeps: int = 1,
        reports: bool = False,
        on_device: bool = False,
    ) -> list[Any]:
        """As the engine plays, with the references' targets for the joints that they lead."""
        engine, first, steps = self._batch.engine, 0, rows * substeps
        inputs = {field: _on_host(table) for field, table in inputs.items()}
        shapes = [(engine.worlds, rows, slots.stop - slots.start) for slots, _ in outputs]
        fresh = sum(
            np.prod(shape, dtype=float)
            for shape, (_, out) in zip(shapes, outputs, strict=True)
            if out is None
        )
        if fresh:
            budget.require(int(fresh) * engine.target.dtype.itemsize, "cpu", f"Recording {rows:,} steps")
        sinks = [
            np.empty(shape, engine.target.dtype) if out is None else out
            for shape, (_, out) in zip(shapes, outputs, strict=True)
        ]
        while first < steps:
            self.plan()
            self._batch.link_targets = None
            row, last = first // substeps, min(first + self.steps_left, steps)
            if substeps > 1:  # Each part then lies in one row, which takes the last of its steps.
                last = min(last, (row + 1) * substeps)
            part = slice(row, -(-last // substeps))
            tables = {
                field: table[:, part] if table.shape[1] > 1 else table for field, table in inputs.items()
            }
            self._overrule(tables, last - first)
            recorded = [(slots, None) for slots, _ in outputs]
            found = self._batch.engine.play(last - first, tables, recorded, reports=reports)
            for sink, values in zip(sinks, found, strict=True):
                sink[:, part] = values[:, part.start - part.stop :]
            first = last
        return [engine.prepare().source(sink).array for sink in sinks] if on_device else sinks

    def _overrule(self, rows: dict[Field, Array], steps: int) -> None:
        batch, engine, velocity = self._batch, self._batch.engine, fields.TARGET_VELOCITY
        targets = rows[fields.TARGET] if fields.TARGET in rows else engine[fields.TARGET][:, None]
        for lead in self.all:
            positions, led = lead.positions(steps), lead.led[:, None]
            if velocity in rows:
                rows[velocity] = np.where(led, lead.velocities(steps), rows[velocity])
            elif not batch.model.settings.controller.infers_velocity:  # The spring then cancels the damper.
                lag = engine[fields.DAMPING] / np.maximum(engine[fields.STIFFNESS], 1e-9)
                positions = positions + lag[:, None] * lead.velocities(steps)
            elif engine[fields.VELOCITY_GIVEN].any():
                engine[velocity] = np.where(lead.led, lead.velocities(1)[:, 0], engine[velocity])
            targets = np.where(led, positions, targets)
        rows[fields.TARGET] = targets

    def _lead(self, link: str) -> Lead:
        lead = self.of(link)
        assert lead
        return lead

    def _sample(self, lead: Lead, link: str, target: Array, worlds: Array) -> None:
        """For the routine's hold. Ages count up to the end of the present period."""
        engine, h, oriented = lead.engine, self._batch.model.settings.time_step, target.shape[1] == 7
        poses = target if oriented else np.hstack([target, np.tile([0.0, 0.0, 0.0, 1.0], (len(target), 1))])
        interval, parts = engine[AIM_AGE.of(link)][:, 0] - lead.time_left, np.array([1.0, oriented])
        # A second sample at one instant replaces the first.
        if (replaces := interval < h / 2).any():
            interval[replaces] = engine[AIM_INTERVAL.of(link)][replaces, 0]
        alike = (engine[AIMED.of(link)] == parts).all(axis=1)
        streams = worlds & alike & (interval > 0) & (interval <= GAP + 1e-9)

        _write(engine, reference.EARLIER_AIM.of(link), engine[AIM.of(link)], worlds & ~replaces)
        _write(engine, AIMED.of(link), parts, worlds & ~alike)
        _write(engine, AIM.of(link), poses, worlds)
        _write(engine, AIM_INTERVAL.of(link), (interval * streams)[:, None], worlds)
        _write(engine, AIM_AGE.of(link), lead.time_left, worlds)
        if streams.any():
            self.stream(link, poses[:, None], streams)
        if (jumps := worlds & ~streams).any():
            _write(engine, LAST_AIM.of(link), poses, jumps)
            self.jump(link, poses, jumps)


def _on_host(values: Any) -> Any:
    return values.numpy() if transfers.is_on_device(values) else values


def _write(engine: Engine, field: Field, values: Array | float, worlds: Array) -> None:
    """Quick where the mask is all or none, as it is for most samples of a stream."""
    if worlds.any():
        engine.write(field, values, None if worlds.all() else worlds)
