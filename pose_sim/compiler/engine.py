"""All worlds of one routine: their fields and tables, and the kernel that steps them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pose_sim.compiler import budget, kernels
from pose_sim.compiler.job import Job
from pose_sim.compiler.launch import Buffer, DeviceLauncher, HostLauncher, Launcher, Ticks
from pose_sim.compiler.routine import Routine
from pose_sim.compiler.storage import Array, HostStorage, Storage, allocate
from pose_sim.compiler.target import Target
from pose_sim.dynamics.world import Field, Role, Table


@dataclass(frozen=True)
class Image:
    """A copy of everything that an engine holds."""

    memory: Array
    history: Array
    tick: int


class Engine:
    """Nothing is compiled until the first step, or until `prepare`."""

    def __init__(
        self, routine: Routine, target: Target, worlds: int, threads: int = 1, depth: int = 0
    ) -> None:
        """`depth` is how many past steps the delays can reach."""
        self.routine, self.target, self.worlds, self.threads = routine, target, worlds, threads
        self.layout: dict[Field | Table, slice] = dict(routine.layout.items())
        self.depth = 1 << max(depth - 1, 0).bit_length()
        self.ticks = Ticks()
        self._launcher: Launcher | None = None
        self._channels = kernels.kernel(routine, target).channels if depth else 0
        self._require(self.depth * self._channels, f"A delay of {depth:,} steps in {worlds:,} worlds")
        self._history = allocate(target, worlds, self.depth * self._channels)
        self._memory = self._allocate(dict.fromkeys(routine.tables, 1))

    def __getitem__(self, name: Field | Table) -> Array:
        """A copy, as (worlds, length). A table's rows follow one another."""
        return self._memory.read(self.layout[name])

    def __setitem__(self, name: Field | Table, values: Array | float) -> None:
        self._memory.write(self.layout[name], values)

    def write(self, field: Field, values: Array | float, worlds: Array | None) -> None:
        """Only in the worlds of a mask, if there is one. The others keep their bits."""
        self[field] = values if worlds is None else np.where(worlds[:, None], values, self[field])

    def clear(self, *roles: Role, worlds: Array | None = None) -> None:
        for field in self.routine.layout:
            if field.role in roles:
                self.write(field, 0.0, worlds)

    def memory(self, name: Field | Table) -> Array:
        """The memory itself, as (worlds, length). Only for a target on the host that has one lane."""
        assert isinstance(self._memory, HostStorage)
        return self._memory.view(self.layout[name])

    def export(self, field: Field) -> Any:
        """A copy of a field on the engine's own device."""
        return self._memory.export(self.layout[field])

    def make_room(self, table: Table, rows: int) -> None:
        """Lets a table hold at least so many rows. All else stays as it is, and nothing is compiled."""
        room = {each: self._length(each) // each.columns for each in self.routine.tables}
        if rows > room[table]:
            contents = {name: self[name] for name in self.layout}
            self._memory, self._launcher = self._allocate(room | {table: rows}), None
            for name, values in contents.items():
                self[name] = np.pad(values, ((0, 0), (0, self._length(name) - values.shape[1])))

    def prepare(self) -> Launcher:
        if self._launcher is None:
            kernel, target = kernels.kernel(self.routine, self.target), self.target
            launcher: Launcher
            if target.coalesced:
                launcher = DeviceLauncher(kernel, target, self.worlds, self.ticks)
            else:
                launcher = HostLauncher(kernel, target, self.worlds, self.threads, self.ticks)
            self._plain_job, self._launcher = launcher.job(self._entries((), ())), launcher
        return self._launcher

    def step(self, steps: int) -> None:
        launcher = self._launcher or self.prepare()
        while steps > launcher.longest:
            launcher.run(self._plain_job, launcher.longest)
            steps -= launcher.longest
        launcher.run(self._plain_job, steps)

    def play(
        self,
        steps: int,
        inputs: Mapping[Field, Array],
        outputs: Sequence[tuple[slice, Array | None]],
        *,
        reports: bool = True,
        on_device: bool = False,
    ) -> list[Any]:
        """Takes steps, each after a row of every input and before a row of every output.

        Inputs are float64 and (worlds or 1, steps or 1, length). Outputs are slots, each with an array
        to record them in or None, and come back as (worlds, steps, length).
        """
        launcher = self.prepare()
        if steps == 1 and not outputs:  # As a live node does at 1 kHz. Describing streams would take longer.
            for field, rows in inputs.items():
                self[field] = rows[:, 0]
            self.step(1)
            return []
        fresh = sum(slots.stop - slots.start for slots, out in outputs if out is None)
        self._require(steps * fresh, f"Recording {steps:,} steps of {self.worlds:,} worlds")
        sources = [(self.layout[field], launcher.source(rows)) for field, rows in inputs.items()]
        sinks = [(s, launcher.sink((self.worlds, steps, s.stop - s.start), out)) for s, out in outputs]
        for first in range(0, steps, launcher.longest):
            job = launcher.job(self._entries(sources, sinks, first, reports))
            launcher.run(job, min(steps - first, launcher.longest))
        return [
            buffer.array if on_device else launcher.to_host(buffer, out)
            for (_, buffer), (_, out) in zip(sinks, outputs, strict=True)
        ]

    def brief(self, constants: Mapping[Field, Array]) -> Callable[[], None]:
        """A function that sets these fields and takes one step on the host, as quickly as can be."""
        launcher = self.prepare()
        assert isinstance(launcher, HostLauncher)
        sources = [(self.layout[field], launcher.source(row[None, None])) for field, row in constants.items()]
        run = launcher.brief(self._entries(sources, ()))
        vars(run)["sources"] = sources  # The job has only their addresses.
        return run

    def history(self) -> Array:
        """(worlds, depth, channels), with the newest step last."""
        ring = self._history.read(slice(0, self.depth * self._channels))
        return np.roll(ring.reshape(self.worlds, self.depth, self._channels), -self.ticks.count, axis=1)

    def load_history(self, history: Array) -> None:
        """One of the same signals, which is no deeper."""
        if self._channels:
            history = np.pad(history, ((0, 0), (self.depth - history.shape[1], 0), (0, 0)))
            ring = np.roll(history, self.ticks.count, axis=1).reshape(self.worlds, -1)
            self._history.write(slice(0, self.depth * self._channels), ring)

    def image(self) -> Image:
        return Image(self._memory.read(slice(0, self._slots)), self.history(), self.ticks.count)

    def load(self, image: Image) -> None:
        """From an engine with the same routine, and as much room in its tables."""
        self._memory.write(slice(0, self._slots), image.memory)
        self.ticks.count = image.tick
        self.load_history(image.history)

    def _length(self, name: Field | Table) -> int:
        return int(self.layout[name].stop - self.layout[name].start)

    def _require(self, slots: int, what: str) -> None:
        budget.require(self.worlds * slots * self.target.dtype.itemsize, self.target.device, what)

    def _allocate(self, room: Mapping[Table, int]) -> Storage:
        slots, tables = sum(self.routine.lengths.values()), {}
        for table, rows in room.items():
            tables[table] = slice(slots, slots := slots + rows * table.columns)
        self._require(slots, f"{self.worlds:,} worlds")
        memory = allocate(self.target, self.worlds, slots)
        self._slots = slots
        self.layout.update(tables.items())
        return memory

    def _entries(
        self,
        sources: Sequence[tuple[slice, Buffer]],
        sinks: Sequence[tuple[slice, Buffer]],
        first_row: int = 0,
        reports: bool = False,
    ) -> list[int]:
        entries = [0] * Job.INPUTS
        entries += len(sources), len(sinks), reports
        entries += self._memory.address, self._slots, self.worlds, self._history.address, self.depth
        for table in self.routine.tables:
            entries += self.layout[table].start, self._length(table) // table.columns
        entries += _streams(sources, first_row * 8)
        entries += _streams(sinks, first_row * self.target.dtype.itemsize)
        return entries


def _streams(buffers: Iterable[tuple[slice, Buffer]], bytes_per_stride: int) -> list[int]:
    return [
        entry
        for slots, (_, address, strides) in buffers
        for entry in (
            address + strides[1] * bytes_per_stride,
            *strides,
            slots.start,
            slots.stop - slots.start,
        )
    ]
