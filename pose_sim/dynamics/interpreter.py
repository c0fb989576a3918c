"""The physics on plain floats: thousands of times slower than its kernel, but a debugger can follow it."""

import math
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from pose_sim.dynamics.fields import AGE
from pose_sim.dynamics.math.scalar import Scalar, Scalars
from pose_sim.dynamics.nests import rebuilt
from pose_sim.dynamics.world import Field, Result, Row, State, Table, World


class Interpreter(World):
    """One world, started from a copy of its memory. Its noise is NumPy's, and its delays start empty."""

    epsilon = sys.float_info.epsilon
    reporting = True

    def __init__(self, routine: Callable[[World], None], memory: Mapping[Any, Any]) -> None:
        """By field and by table. A table's rows follow one another, and beyond them it has blank ones."""
        self._routine = routine
        self.memory = {name: list(values) for name, values in memory.items() if isinstance(name, Field)}
        self.memory[AGE] = [0.0]
        self._given = {
            name: np.reshape(values, (-1, name.columns))
            for name, values in memory.items()
            if isinstance(name, Table)
        }
        self._rows: dict[tuple[Table[Any], Scalar], Any] = {}
        self._written: dict[Field, list[Scalar]] = {}
        self._history: list[list[Scalar]] = []
        self._random = np.random.default_rng(0)

    def step(self) -> None:
        self._history.append([])
        self._routine(self)
        self.memory |= self._written

    def __getitem__(self, field: Field) -> Scalars:
        return self.memory[field]

    def __setitem__(self, field: Field, values: Iterable[Scalar]) -> None:
        self._written[field] = list(values)

    def report(self, field: Field, values: Iterable[Scalar]) -> None:
        self[field] = values

    def row(self, table: Table[Row], index: Scalar) -> Row:
        if (table, index) not in self._rows:
            given = self._given.get(table, ())
            cells = given[int(index)].tolist() if 0 <= index < len(given) else table.cells
            self._rows[table, index] = rebuilt(table.blank, iter(cells))
        return self._rows[table, index]

    def set_row(self, table: Table[Row], index: Scalar, row: Row) -> None:
        self._rows[table, index] = row

    def update(self, table: Table[Any], index: Scalar, **parts: Any) -> None:
        self._rows[table, index] = self.row(table, index)._replace(**parts)

    def require(self, table: Table[Any], rows: Scalar) -> None:
        """Its tables have no end."""

    def recall(self, value: Scalar, steps_ago: Scalar) -> Scalar:
        # Every step makes the same calls, so a call's place among them identifies its value.
        self._history[-1].append(value)
        return self._history[max(-1 - int(steps_ago), -len(self._history))][len(self._history[-1]) - 1]

    def noise(self, channel: int) -> Scalar:
        return self._random.standard_normal()

    def repeat(self, body: Callable[[State, Scalar], tuple[Result, Scalar, State]], state: State) -> Result:
        passes, again = 0, True
        while again:
            result, again, state = body(state, passes)
            passes += 1
        return result

    def fold(
        self, count: Scalar, body: Callable[[State, Scalar], State], state: State, start: Scalar = 0
    ) -> State:
        for index in self.each(count, start):
            state = body(state, index)
        return state

    def each(self, count: Scalar, start: Scalar = 0) -> Iterator[Scalar]:
        return (start + index for index in range(math.ceil(count)))

    def branch(self, condition: Scalar, body: Callable[[], Result], otherwise: Result) -> Result:
        return body() if condition else otherwise

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        return function(self, *arguments)

    alone = call
