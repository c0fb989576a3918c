"""All worlds of one routine, and the kernel that steps them."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pose_sim.compiler import budget, kernels, transfers
from pose_sim.compiler.job import Job
from pose_sim.compiler.launch import Buffer, DeviceLauncher, HostLauncher, Launcher, Ticks
from pose_sim.compiler.memory import Memory
from pose_sim.compiler.routine import Routine
from pose_sim.compiler.storage import Array, allocate
from pose_sim.compiler.target import Target
from pose_sim.dynamics.fields import HALTED
from pose_sim.dynamics.world import ROWS_WANTED, SHORT_OF, Field, Table
from pose_sim.errors import DeviceError, PoseSimError

_LAUNCH_SECONDS = 0.1


class _Streams(NamedTuple):
    sources: Sequence[tuple[Field | Table[Any], Buffer]] = ()
    sinks: Sequence[tuple[slice, Buffer]] = ()
    substeps: int = 1
    reports: bool = False


@dataclass(frozen=True)
class Image:
    """A copy of everything that an engine holds."""

    memory: Array
    history: Array
    tick: int
    room: Mapping[str, int]
    """The rows of each table that is not shared."""

    def only(self, worlds: Array) -> Image:
        return replace(self, memory=self.memory[worlds], history=self.history[worlds])

    def parts(self, routine: Routine) -> dict[Field | Table[Any], Array]:
        """Views of its fields as (worlds, length), and of its tables as (worlds, rows, columns)."""
        parts: dict[Field | Table[Any], Array] = {f: self.memory[:, own] for f, own in routine.layout.items()}
        start = sum(routine.lengths.values())
        for table in (table for table in routine.tables if not table.shared):
            cells = self.memory[:, start : (start := start + self.room[table.name] * table.columns)]
            parts[table] = cells.reshape(len(cells), -1, table.columns)
        return parts


class Engine(Memory):
    """Nothing is compiled until the first step, or until `prepare`."""

    def __init__(
        self, routine: Routine, target: Target, worlds: int, threads: int = 1, depth: int = 0
    ) -> None:
        """`depth` is how many past steps the delays can reach."""
        self.threads, self.depth, self.ticks = threads, 1 << max(depth - 1, 0).bit_length(), Ticks()
        self._launcher: Launcher | None = None
        self._channels = kernels.kernel(routine, target).channels if depth else 0
        size = worlds * self.depth * self._channels * target.dtype.itemsize
        budget.require(size, target.device, f"A delay of {depth:,} steps in {worlds:,} worlds")
        self._history = allocate(target, worlds, self.depth * self._channels)
        super().__init__(routine, target, worlds)
        self._pauses, self._pace = SHORT_OF in self.layout, 1

    def prepare(self) -> Launcher:
        if self._launcher is None:
            kernel, target = kernels.kernel(self.routine, self.target), self.target
            launcher: Launcher
            if target.coalesced:
                launcher = DeviceLauncher(kernel, target, self.worlds, self.ticks)
            else:
                launcher = HostLauncher(kernel, target, self.worlds, self.threads, self.ticks)
            self._plain_job, self._launcher = launcher.job(self._entries(_Streams())), launcher
        return self._launcher

    def step(self, steps: int) -> None:
        launcher = self._launcher or self.prepare()
        if self._pauses:
            self._run_with_pauses(steps, _Streams())
            return
        while steps > launcher.longest:
            launcher.run(self._plain_job, launcher.longest)
            steps -= launcher.longest
        launcher.run(self._plain_job, steps)

    def play(
        self,
        rows: int,
        inputs: Mapping[Any, Array],
        outputs: Sequence[tuple[slice, Array | None]],
        *,
        substeps: int = 1,
        reports: bool = True,
        on_device: bool = False,
    ) -> list[Any]:
        """Takes `substeps` steps for each row: after that of every input, and before that of every output.

        Inputs are floats, as (worlds or 1, rows or 1, length), and fill so many slots from the start of a
        field or table. Outputs are slots, each with an array to record them in or None, and come back as
        (worlds, rows, length).
        """
        launcher, steps = self.prepare(), rows * substeps
        # As a live node does at 1 kHz. Describing streams would take longer.
        if steps == 1 and not (outputs or self.target.coalesced):
            for field, table in inputs.items():
                self.fill(field, table[:, 0])
            self.step(1)
            return []
        fresh = sum(
            slots.stop - slots.start for slots, out in outputs if out is None or self.target.coalesced
        )
        self._require(rows * fresh, f"Recording {rows:,} steps of {self.worlds:,} worlds")
        streams = self._streams(rows, inputs, outputs)._replace(substeps=substeps, reports=reports)
        if self._pauses:
            self._run_with_pauses(steps, streams)
        for first in () if self._pauses else range(0, steps, launcher.longest):
            launcher.run(launcher.job(self._entries(streams, first)), min(steps - first, launcher.longest))
        if any(map(transfers.is_on_device, inputs.values())):
            transfers.wait(self.target.device)
        return [
            buffer.array if on_device else launcher.to_host(buffer, out)
            for (_, buffer), (_, out) in zip(streams.sinks, outputs, strict=True)
        ]

    def brief(
        self, inputs: Mapping[Field, Array], outputs: Sequence[tuple[slice, Array]] = ()
    ) -> Callable[[], None]:
        """A function that plays one row of these very arrays on the host, as quickly as can be."""
        launcher = self.prepare()
        assert isinstance(launcher, HostLauncher)
        streams = self._streams(1, inputs, outputs)
        run = launcher.brief(self._entries(streams))
        vars(run)["streams"] = streams  # The job has only their addresses.
        return run

    def load_history(self, history: Array, worlds: Array | None = None) -> None:
        """One of the same signals, as an image has it. Of a deeper one, the oldest steps are left out."""
        if self._channels:
            history = np.pad(history, ((0, 0), (max(self.depth - history.shape[1], 0), 0), (0, 0)))
            ring = np.roll(history[:, -self.depth :], self.ticks.count, axis=1).reshape(len(history), -1)
            slots = slice(0, ring.shape[1])
            if worlds is None:
                self._history.write(slots, ring)
            else:
                self._history.scatter(slots, ring, worlds)

    def history(self, worlds: Array | None = None) -> Array:
        """(worlds, depth, channels), with the newest step last."""
        slots = slice(0, self.depth * self._channels)
        ring = self._history.read(slots) if worlds is None else self._history.gather(slots, worlds)
        return np.roll(ring.reshape(len(ring), self.depth, self._channels), -self.ticks.count, axis=1)

    def image(self, worlds: Array | None = None) -> Image:
        """By default of all worlds, else of a list of them."""
        cells = self._everything() if worlds is None else self._storage.gather(slice(0, self._slots), worlds)
        room = {table.name: rows for table, rows in self.room.items()}
        return Image(cells, self.history(worlds), self.ticks.count, room)

    def load(self, image: Image) -> None:
        """From an engine with the same routine, and with one world or as many."""
        room = {table: image.room[table.name] for table in self.room}
        self.make_room(room)
        self._fill(image.memory, room)
        self.ticks.count = image.tick
        self.load_history(image.history)

    def _run_with_pauses(self, steps: int, streams: _Streams) -> None:
        """The work of such a step depends on what its tables hold, so launches are paced by the clock."""
        first, refusals = 0, list[PoseSimError]()
        while first < steps:
            launcher, count, began = self.prepare(), min(steps - first, self._pace), time.perf_counter()
            entries = partial(self._entries, streams, first)
            try:
                is_plain = not (streams.sources or streams.sinks)
                launcher.run(self._plain_job if is_plain else launcher.job(entries()), count)
            finally:  # Even on Ctrl-C, no world is left behind.
                if not self.is_zero(SHORT_OF):
                    refusals += self._resume(count, entries)
            in_time = int(count * _LAUNCH_SECONDS / (time.perf_counter() - began))
            first, self._pace = first + count, max(min(in_time, 8 * self._pace, launcher.longest), 1)
        if refusals:
            raise refusals[0]

    def _resume(self, steps: int, entries: Callable[[], list[int]]) -> list[PoseSimError]:
        """Makes the room that worlds have paused for. Those that can have none are halted."""
        refusals = []
        while (short := self[SHORT_OF][:, 0]).any():
            self[SHORT_OF] = 0.0
            for number in np.unique(short[short > 0]):
                try:
                    self._grow(self.routine.tables[int(number) - 1], short == number)
                except PoseSimError as error:
                    if self[HALTED][short == number].all():  # Even that takes more room than there is.
                        raise
                    refusals.append(error)
                    self.write(HALTED, 1.0, short == number)
            launcher = self.prepare()
            job = launcher.job(entries())
            job[Job.RESUMES] = 1
            self.ticks.count -= steps
            launcher.run(job, steps)
        return refusals

    def _grow(self, table: Table[Any], worlds: Array) -> None:
        if self.room[table] >= table.most:
            raise DeviceError(
                f"World {worlds.argmax()} needs more than the limit of {table.most:,} {table.name}. "
                "It is halted at its last state, until set_state or reset."
            )
        wanted = max(int(self[ROWS_WANTED][worlds].max()), 2 * self.room[table])
        with budget.within_memory(f"Room for more {table.name}"):
            self.make_room({table: min(wanted, table.most)})

    def _moved(self) -> None:
        self._launcher = None

    def _streams(
        self, rows: int, inputs: Mapping[Any, Array], outputs: Sequence[tuple[slice, Array | None]]
    ) -> _Streams:
        launcher = self.prepare()
        return _Streams(
            [(name, launcher.source(table)) for name, table in inputs.items()],
            [(s, launcher.sink((self.worlds, rows, s.stop - s.start), out)) for s, out in outputs],
        )

    def _entries(self, streams: _Streams, first: int = 0) -> list[int]:
        entries = [0] * Job.INPUTS
        entries += len(streams.sources), len(streams.sinks), streams.reports
        entries += self._storage.address, self._slots, self.worlds, self._history.address, self.depth, 0
        entries += streams.substeps, first
        entries += self._places()
        sources = ((self.layout[name], buffer) for name, buffer in streams.sources)  # A table may have moved.
        for slots, (array, address, strides, item) in (*sources, *streams.sinks):
            entries += address, *strides, slots.start, array.shape[2], item
        return entries
