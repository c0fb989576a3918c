"""Between a table's rows as nests of scalars and as arrays."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any, cast

import numpy as np

from pose_sim.analysis.arrays import Array, stacked
from pose_sim.dynamics.nests import leaves, rebuilder
from pose_sim.dynamics.world import Row, Table


def as_array(table: Table[Row], rows: Iterable[Row]) -> Array:
    """(worlds or 1, rows, columns), from scalars that may have an entry for each world."""
    values = stacked(value for row in rows for value in leaves(row))
    return values.reshape(len(values), -1, table.columns)


def as_columns(table: Table[Row], array: Array) -> Row:
    """A row whose scalars are the array's own columns: writing to them writes to it."""
    return cast(Row, _rebuilder(table)(iter(array.transpose(-1, *range(array.ndim - 1)))))


@cache
def _rebuilder(table: Table[Any]) -> Callable[[Iterator[Any]], Any]:
    """A force sensor reads the contacts' tables in every cycle of its controller."""
    return rebuilder(table.blank)


def joined(table: Table[Any], arrays: Sequence[Array]) -> Array:
    """Runs of rows, one after another. Each is (worlds or 1, rows, columns)."""
    worlds = max(map(len, arrays), default=1)
    runs = [each if len(each) == worlds else each.repeat(worlds, axis=0) for each in arrays]
    return np.concatenate([np.zeros((worlds, 0, table.columns)), *runs], axis=1)
