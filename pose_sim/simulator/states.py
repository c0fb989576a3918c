"""The part of the public Simulator that puts worlds in a state. Those that are not chosen keep every bit."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from pose_sim.analysis.arrays import per_world
from pose_sim.compiler.budget import within_memory
from pose_sim.errors import CommandError
from pose_sim.simulator import diagnostics, placement, snapshots, welds
from pose_sim.simulator.moves import Moves
from pose_sim.simulator.snapshots import Snapshot


class States(Moves):
    def set_state(
        self, positions: ArrayLike, velocities: ArrayLike | None = None, worlds: ArrayLike | None = None
    ) -> None:
        """Teleport. The target becomes that pose, with that velocity for the next step."""
        batch, memory = self._batch, self._only(worlds)
        given = {"positions": positions, "velocities": 0.0 if velocities is None else velocities}
        with within_memory("Setting the state"):
            state = [
                per_world(self._inputs.host(values, name), name, memory.worlds, batch.tree.num_dofs)
                for name, values in given.items()
            ]
            if max(np.abs(part).max(initial=0) for part in state) > np.finfo(memory.target.dtype).max:
                raise CommandError(f"That state is too large for {memory.target.precision}.")
            if not memory.worlds:
                return
            batch.leads.release(worlds=memory.mask)
            memory = self._only(worlds)  # That may have changed the kernel.
            with welds.carried_along(batch, memory):
                placement.set_state(batch, memory, *state)
        self._halted = 0
        self._say(diagnostics.open_gaps(batch))

    def reset(self, worlds: ArrayLike | None = None) -> None:
        """Back to the initial state, with no feedforward or wrench. The settings stay, and time goes on."""
        with within_memory("A reset"):
            self._batch.restart(self._inputs.mask(worlds))
        self._halted = 0

    def snapshot(self, worlds: ArrayLike | None = None) -> Snapshot:
        """Everything needed to repeat a run bit for bit, the settings too. Of chosen worlds, their state."""
        chosen = None if worlds is None else self._inputs.worlds(worlds)[1]
        with within_memory("A snapshot"):
            return self._batch.snapshot(chosen)

    def restore(self, snapshot: Snapshot, worlds: ArrayLike | None = None) -> None:
        """A snapshot of one world goes into any number.

        If `worlds` is given, here or when it was taken, only the state comes back: the settings stay, and
        time and noise go on. Each chosen world takes its own state from a snapshot of all.
        """
        if not isinstance(snapshot, Snapshot):
            raise CommandError(f"restore takes what snapshot() returned, not a {type(snapshot).__name__}.")
        batch, (_, chosen) = self._batch, self._inputs.worlds(worlds)
        snapshots.check_robot(batch, snapshot)
        with within_memory("Restoring this snapshot"):
            if worlds is None and snapshot.is_whole and snapshot.worlds in (1, len(chosen)):
                batch.restore(snapshot)
            elif snapshots.transplant(batch, snapshot, chosen):
                self._say([snapshots.OTHER_SETTINGS])
        self._halted = 0
