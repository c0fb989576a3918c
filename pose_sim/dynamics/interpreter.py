"""The physics on plain floats: thousands of times slower than its kernel, but a debugger can follow it."""

import math
import sys
from collections.abc import Callable, Iterable, Mapping

import numpy as np

from pose_sim.dynamics.fields import AGE
from pose_sim.dynamics.math.scalar import Scalar, Scalars
from pose_sim.dynamics.world import Field, Result, State, Table, World


class Interpreter:
    """One world, started from a copy of its memory. Its noise is NumPy's, and its delays start empty."""

    epsilon = sys.float_info.epsilon
    reporting = True

    def __init__(
        self,
        routine: Callable[[World], None],
        memory: Mapping[Field | Table, Iterable[float]],
    ) -> None:
        """A table's rows follow one another."""
        self._routine = routine
        self.memory = {name: list(values) for name, values in memory.items()} | {AGE: [0.0]}
        self._written: dict[Field | Table, list[Scalar]] = {}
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

    report = __setitem__

    def row(self, table: Table, index: Scalar) -> Scalars:
        return self.memory[table][self._cells(table, index)]

    def set_row(self, table: Table, index: Scalar, values: Iterable[Scalar]) -> None:
        self.memory[table][self._cells(table, index)] = values

    def _cells(self, table: Table, index: Scalar) -> slice:
        start = min(max(int(index), 0) * table.columns, len(self.memory[table]) - table.columns)
        return slice(start, start + table.columns)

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

    def fold(self, count: Scalar, body: Callable[[State, Scalar], State], state: State) -> State:
        for index in range(math.ceil(count)):
            state = body(state, float(index))
        return state

    def branch(self, condition: Scalar, body: Callable[[], Result], otherwise: Result) -> Result:
        return body() if condition else otherwise

    def call(self, function: Callable[[World, State], Result], arguments: State) -> Result:
        return function(self, arguments)
