"""The fields and tables of all worlds of one routine, as the host reads and writes them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from pose_sim.compiler import budget
from pose_sim.compiler.routine import Routine
from pose_sim.compiler.storage import Array, DeviceStorage, HostStorage, Storage, allocate
from pose_sim.compiler.target import Target
from pose_sim.dynamics.fields import POSITIONS
from pose_sim.dynamics.world import Field, Role, Table

Values = TypeVar("Values")


class Cells(ABC):
    """Of all worlds, or of some. Work on these takes no time for the others, and leaves their bits."""

    routine: Routine
    target: Target
    worlds: int
    layout: dict[Field | Table[Any], slice]

    @property
    @abstractmethod
    def mask(self) -> Array | None:
        """Of these among all, or None if they are all."""

    @abstractmethod
    def only(self, worlds: Array) -> Selection:
        """Some of these, by their indices here."""

    @abstractmethod
    def pick(self, values: Values) -> Values:
        """These worlds' part of an array that has a row for each of all. What is alike for all stays so."""

    @abstractmethod
    def make_room(self, rows: Mapping[Table[Any], int]) -> None:
        """Lets tables hold at least so many rows. All else stays as it is, and nothing is compiled."""

    @abstractmethod
    def _read(self, slots: slice) -> Array: ...

    @abstractmethod
    def _write(self, slots: slice, values: Array | float) -> None: ...

    def __getitem__(self, name: Field | Table[Any]) -> Array:
        """A copy, as (worlds, length). A table's rows follow one another."""
        return self._read(self.layout[name])

    def __setitem__(self, name: Field | Table[Any], values: Array | float) -> None:
        self._write(self.layout[name], values)

    def write(self, field: Field, values: Array | float, worlds: Array | None) -> None:
        """Only in the worlds of a mask, if there is one. The others keep their bits."""
        self[field] = values if worlds is None else np.where(worlds[:, None], values, self[field])

    def clear(self, *roles: Role, worlds: Array | None = None) -> None:
        memory = self if worlds is None else self.only(np.flatnonzero(worlds))
        for slots in self.routine.slots_of(*roles):
            memory._write(slots, 0.0)

    def fill(self, name: Field | Table[Any], values: Array, first: int = 0) -> None:
        """As many slots as (worlds or 1, length) has, from that one of a field or table."""
        start = self.layout[name].start + first
        self._write(slice(start, start + values.shape[1]), values)

    def rows(self, table: Table[Any], count: int | None = None) -> Array:
        """A copy of the first rows, or of all that there is room for, as (worlds, rows, columns)."""
        slots = self.layout[table]
        cells = self._read(
            slots if count is None else slice(slots.start, slots.start + count * table.columns)
        )
        return cells.reshape(self.worlds, cells.shape[1] // table.columns, table.columns)

    def set_rows(self, table: Table[Any], rows: Array) -> None:
        """Its first rows, from (worlds or 1, rows, columns)."""
        self.make_room({table: rows.shape[1]})
        self.fill(table, rows.reshape(len(rows), rows.shape[1] * table.columns))


class Selection(Cells):
    def __init__(self, whole: Memory, indices: Array) -> None:
        self._whole, self.indices, self.worlds = whole, indices, len(indices)
        self.routine, self.target, self.layout = whole.routine, whole.target, whole.layout

    @property
    def mask(self) -> Array:
        mask = np.zeros(self._whole.worlds, bool)
        mask[self.indices] = True
        return mask

    def only(self, worlds: Array) -> Selection:
        return Selection(self._whole, self.indices[worlds])

    def pick(self, values: Any) -> Any:
        return values[self.indices] if np.ndim(values) and len(values) > 1 else values

    def make_room(self, rows: Mapping[Table[Any], int]) -> None:
        self._whole.make_room(rows)

    def _read(self, slots: slice) -> Array:
        return self._whole._storage.gather(slots, self.indices)

    def _write(self, slots: slice, values: Array | float) -> None:
        self._whole._storage.scatter(slots, values, self.indices)


class Memory(Cells):
    mask = None

    def __init__(self, routine: Routine, target: Target, worlds: int) -> None:
        self.routine, self.target, self.worlds = routine, target, worlds
        self.layout = dict(routine.layout.items())
        self._field_slots = sum(routine.lengths.values())
        self._allocate({table: 1 for table in routine.tables if not table.shared})
        self._shared: dict[Table[Any], tuple[Storage, int]] = {}
        for table in (table for table in routine.tables if table.shared):
            self.share(table, np.zeros((0, table.columns)))

    def only(self, worlds: Array) -> Selection:
        return Selection(self, worlds)

    def pick(self, values: Values) -> Values:
        return values

    def is_zero(self, field: Field) -> bool:
        """In every world. Only the answer leaves a device."""
        return self._storage.is_zero(self.layout[field])

    def put(self, name: Field | Table[Any], rows: Any, worlds: Any) -> None:
        """`fill`, from rows on the worlds' device, where a mask that is there holds."""
        assert isinstance(self._storage, DeviceStorage)
        start = self.layout[name].start
        self._storage.put(slice(start, start + rows.shape[1]), rows, worlds)

    def memory(self, name: Field | Table[Any]) -> Array:
        """The memory itself, as (worlds, length). Only for a target on the host that has one lane."""
        assert isinstance(self._storage, HostStorage)
        return self._storage.view(self.layout[name])

    def all_fields(self) -> Array:
        """(worlds, slots), to be read. It is the memory itself where `present` is."""
        slots = slice(0, self._field_slots)
        if self.present is not None and isinstance(self._storage, HostStorage):
            return self._storage.view(slots)
        return self._storage.read(slots)

    def export(self, field: Field) -> Any:
        """A copy of a field on the worlds' own device."""
        return self._storage.export(self.layout[field])

    def share(self, table: Table[Any], rows: Array) -> None:
        """Fills a shared table from (rows, columns)."""
        storage = allocate(replace(self.target, lanes=1), 1, max(rows.size, table.columns))
        storage.write(slice(0, rows.size), rows.reshape(1, -1))
        self._shared[table] = storage, max(len(rows), 1)
        self._moved()

    def make_room(self, rows: Mapping[Table[Any], int]) -> None:
        room = self.room
        if more := {t: max(n, min(room[t] * 3 // 2, t.most)) for t, n in rows.items() if n > room[t]}:
            cells = self._everything()
            self._allocate(room | more)
            self._fill(cells, room)

    def _read(self, slots: slice) -> Array:
        return self._storage.read(slots)

    def _write(self, slots: slice, values: Array | float) -> None:
        self._storage.write(slots, values)

    def _everything(self) -> Array:
        return self._storage.read(slice(0, self._slots))

    def _fill(self, cells: Array, room: Mapping[Table[Any], int]) -> None:
        """From everything that a memory with no more room in its tables held."""
        if room != self.room:
            ends = np.cumsum([self._field_slots, *(rows * table.columns for table, rows in room.items())])
            spare = [(self.room[table] - rows) * table.columns for table, rows in room.items()]
            cells = np.insert(cells, ends[1:].repeat(spare), 0.0, axis=1)
        self._storage.write(slice(0, self._slots), cells)

    def _places(self) -> list[int]:
        """Each table's two entries of a job."""
        places = []
        for table in self.routine.tables:
            storage, rows = self._shared[table] if table.shared else (None, self.room[table])
            places += [storage.address if storage else self.layout[table].start, rows]
        return places

    def _moved(self) -> None:
        """Some table has another place now."""

    def _require(self, slots: int, what: str) -> None:
        budget.require(self.worlds * slots * self.target.dtype.itemsize, self.target.device, what)

    def _allocate(self, room: dict[Table[Any], int]) -> None:
        slots, tables = self._field_slots, {}
        for table, rows in room.items():
            tables[table] = slice(slots, slots := slots + rows * table.columns)
        self._require(slots, f"{self.worlds:,} worlds")
        self._storage: Storage = allocate(self.target, self.worlds, slots)
        self._slots, self.room = slots, room
        self.layout.update(tables.items())
        is_one_row = self.worlds == self.target.lanes == 1 and not self.target.coalesced
        self.present = self.memory(POSITIONS) if is_one_row and POSITIONS in self.layout else None
        """One world's positions, with no copy."""
        self._moved()
