"""All worlds of one robot: their fields by name, and the kernel that steps them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pose_sim.compiler import budget, kernels
from pose_sim.compiler.job import Job, Table
from pose_sim.compiler.launch import DeviceLauncher, HostLauncher, Launcher
from pose_sim.compiler.storage import Array, Storage, allocate
from pose_sim.compiler.target import Target
from pose_sim.compiler.trace import lay_out, slot_count
from pose_sim.dynamics.multibody.tree import Tree
from pose_sim.dynamics.world import Features, fields


@dataclass(frozen=True)
class Image:
    """A copy of everything that an engine holds."""

    memory: Array
    history: Array
    """(worlds, depth, channels), with the newest step last."""
    tick: int


class Engine:
    """Nothing is compiled until the first step, or until `prepare`."""

    def __init__(
        self, tree: Tree, features: Features, target: Target, worlds: int, threads: int, depth: int
    ) -> None:
        """`depth` is how many past steps the delays can reach."""
        self.tree, self.features, self.target, self.worlds, self.threads = (
            tree,
            features,
            target,
            worlds,
            threads,
        )
        self.layout = lay_out(fields(tree, features))
        self.depth = 1 << max(depth - 1, 0).bit_length()
        self.tick = 0
        self._slots = slot_count(self.layout)
        self._require(self._slots, f"{worlds:,} worlds")
        self._memory = allocate(target, worlds, self._slots)
        self._channels = 0
        self._history: Storage = allocate(target, worlds, 0)
        self._launcher: Launcher | None = None
        if depth:
            self._channels = kernels.kernel(tree, features, target).channels
            self._require(self.depth * self._channels, f"A delay of {depth:,} steps in {worlds:,} worlds")
            self._history = allocate(target, worlds, self.depth * self._channels)

    def _require(self, slots: int, what: str) -> None:
        budget.require(self.worlds * slots * self.target.dtype.itemsize, self.target.device, what)

    def __getitem__(self, field: str) -> Array:
        """A copy of a field, as (worlds, length)."""
        return self._memory.read(self.layout[field])

    def __setitem__(self, field: str, values: Array | float) -> None:
        self._memory.write(self.layout[field], values)

    def export(self, field: str) -> Any:
        """A copy of a field on the engine's own device."""
        return self._memory.export(self.layout[field])

    def prepare(self) -> Launcher:
        if self._launcher is None:
            kernel = kernels.kernel(self.tree, self.features, self.target)
            job_size = Job.TABLES + 2 * len(Table) * len(self.layout)
            if self.target.coalesced:
                self._launcher = DeviceLauncher(kernel, self.target, self.worlds, job_size)
            else:
                self._launcher = HostLauncher(kernel, self.target, self.worlds, self.threads, job_size)
        return self._launcher

    def _job(self, steps: int, inputs: int, outputs: int) -> list[int]:
        memory, history = self._memory.address, self._history.address
        return [memory, history, self.depth, self.worlds, 0, steps, self.tick, inputs, outputs]

    def step(self, steps: int) -> None:
        (self._launcher or self.prepare()).run(self._job(steps, 0, 0))
        self.tick += steps

    def play(
        self, steps: int, inputs: Mapping[str, Array], outputs: Sequence[str], on_device: bool
    ) -> list[Any]:
        """Take steps, each after a row of every input and before a row of every output.

        Inputs are float64 and (worlds or 1, steps or 1, length). Outputs are (worlds, steps, length).
        """
        if steps == 1 and not outputs:  # As a live node does at 1 kHz. Describing tables would take longer.
            self.prepare()
            for field, rows in inputs.items():
                self[field] = rows[:, 0]
            self.step(1)
            return []
        lengths = [self.layout[field].stop - self.layout[field].start for field in outputs]
        self._require(steps * sum(lengths), f"Recording {steps:,} steps of {self.worlds:,} worlds")
        launcher = self.prepare()
        tables = [launcher.source(rows) for rows in inputs.values()]
        tables += [launcher.sink((self.worlds, steps, length)) for length in lengths]
        job = self._job(steps, len(inputs), len(outputs))
        for field, (_, address, strides) in zip((*inputs, *outputs), tables, strict=True):
            slots = self.layout[field]
            job += (address, *strides, slots.start, slots.stop - slots.start)
        launcher.run(job)
        self.tick += steps
        return [table if on_device else launcher.to_host(table) for table, _, _ in tables[len(inputs) :]]

    def image(self) -> Image:
        ring = self._history.read(slice(0, self.depth * self._channels))
        history = np.roll(ring.reshape(self.worlds, self.depth, self._channels), -self.tick, axis=1)
        return Image(self._memory.read(slice(0, self._slots)), history, self.tick)

    def load(self, image: Image) -> None:
        """From an engine with the same features, whose history is no deeper."""
        self._memory.write(slice(0, self._slots), image.memory)
        self.tick = image.tick
        if self._channels:
            history = np.pad(image.history, ((0, 0), (self.depth - image.history.shape[1], 0), (0, 0)))
            ring = np.roll(history, self.tick, axis=1).reshape(self.worlds, -1)
            self._history.write(slice(0, self.depth * self._channels), ring)
