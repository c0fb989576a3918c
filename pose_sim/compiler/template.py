"""Values for some fields and tables of every world, kept beside the worlds, to be copied into any of them."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from pose_sim.compiler import transfers
from pose_sim.compiler.memory import Memory
from pose_sim.compiler.storage import Array
from pose_sim.compiler.target import Target
from pose_sim.dynamics.world import Field, Table


class Template:
    def __init__(self, source: Memory, names: Iterable[Field | Table[Any]], target: Target) -> None:
        """For worlds of the source's routine on that target."""
        runs: dict[Field | Table[Any], list[Array]] = {}
        end = None
        for name in names:  # Fields that follow each other are copied together. Tables may come apart.
            if isinstance(name, Table) or source.layout[name].start != end:
                runs[name] = run = []
            run.append(source[name])
            end = source.layout[name].stop if isinstance(name, Field) else None
        joined = ((name, np.hstack(run)) for name, run in runs.items())
        self._runs = {name: _distinct(rows) for name, rows in joined if rows.size}
        self._is_on_device = target.coalesced
        if self._is_on_device:
            self._runs = {name: transfers.upload(rows, target.device) for name, rows in self._runs.items()}

    def stamp(self, memory: Memory, worlds: Any) -> None:
        """In the worlds of a mask, which may be on their device."""
        if not self._is_on_device:
            chosen = memory.only(np.flatnonzero(worlds))
            for name, rows in self._runs.items():
                chosen.fill(name, chosen.pick(rows))
            return
        device = memory.target.device
        mask = worlds if transfers.is_on_device(worlds) else transfers.upload(worlds, device)
        for name, rows in self._runs.items():
            memory.put(name, rows, mask)
        transfers.wait(device)


def _distinct(rows: Array) -> Array:
    return rows[:1].copy() if (rows == rows[0]).all() else rows
