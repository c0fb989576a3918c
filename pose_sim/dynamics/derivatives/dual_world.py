"""A World whose scalars are dual numbers, on top of one that is traced or interpreted.

Whatever passes through a loop, a branch, a call or a table goes as its values and then its rates.
"""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from pose_sim.dynamics.derivatives.duals import dual, rates_of, value_of
from pose_sim.dynamics.math.scalar import TINY, Scalar, Scalars, largest, maximum
from pose_sim.dynamics.nests import leaves, rebuilt
from pose_sim.dynamics.world import Field, Result, Role, Row, State, Table, World

MAX_PASSES = 200
TOLERANCE = 1e-9
"""An iteration's rates have settled once a pass changes them by less than this share."""

UNSETTLED = Field("unsettled", Role.INPUT, "flag", "world")

Split = tuple[Any, list[Scalar]]
"""A nest of values, and the rates of its leaves, one after another."""


class DualWorld(World):
    """It writes no field of the world beneath: `given` stands in for some, and `written` takes them all."""

    reporting, tie = False, 1e-12

    def __init__(self, world: World, directions: int, twins: Mapping[Table[Any], Table[Any]]) -> None:
        """A table's twin has its rates, and so there can be but one direction. Other tables have none."""
        assert directions == 1 or not twins
        self._world, self._directions, self._twins, self.epsilon = world, directions, twins, world.epsilon
        self._functions: dict[Callable[..., Any], Callable[..., Any]] = {}
        self.given: dict[Field, Scalars] = {}
        self.written: dict[Field, Scalars] = {}

    def __getitem__(self, field: Field) -> Scalars:
        if field not in self.given:
            self.given[field] = [dual(value) for value in self._world[field]]
        return self.given[field]

    def __setitem__(self, field: Field, values: Iterable[Scalar]) -> None:
        self.written[field] = list(values)

    def report(self, field: Field, values: Iterable[Scalar]) -> None:
        pass

    def noise(self, channel: int) -> Scalar:
        raise TypeError("Noise has no derivative.")

    def recall(self, value: Scalar, steps_ago: Scalar) -> Scalar:
        raise TypeError("One step has no past.")

    def row(self, table: Table[Row], index: Scalar) -> Row:
        row = self._world.row(table, value_of(index))
        if table not in self._twins:
            return rebuilt(row, map(dual, leaves(row)))
        cells = zip(
            leaves(row),
            leaves(self._world.row(self._twins[table], value_of(index))),
            table.cells,
            strict=True,
        )
        return rebuilt(row, (dual(x, () if type(blank) is int else [rate]) for x, rate, blank in cells))

    def set_row(self, table: Table[Row], index: Scalar, row: Row) -> None:
        for own, cells in self._cells(table, row):
            self._world.set_row(own, value_of(index), cells)

    def update(self, table: Table[Any], index: Scalar, **parts: Any) -> None:
        for own, cells in self._cells(table, parts):
            self._world.update(own, value_of(index), **cells)

    def require(self, table: Table[Any], rows: Scalar) -> None:
        for own, _ in self._cells(table, None):
            self._world.require(own, value_of(rows))

    def repeat(self, body: Callable[[State, Scalar], tuple[Result, Scalar, State]], state: State) -> Result:
        def of_pass(last: Split, passes: Scalar) -> tuple[Split, Scalar, Split]:
            result, again, following = body(self._joined(last), dual(passes))
            return self._split(result), value_of(again), self._split(following)

        return self._joined(self._world.repeat(of_pass, self._split(state)))

    def converge(
        self,
        body: Callable[[State, Scalar], tuple[Result, Scalar, State]],
        state: State,
        progress: Callable[[State], tuple[Scalars, Scalars]],
    ) -> Result:
        """At a fixed point x = F(x, p), the rates settle at (1 - ∂F/∂x)⁻¹ ∂F/∂p, whatever they started from.

        That is the implicit function theorem, with the solver's own matrix as its preconditioner.
        """

        def of_pass(last: State, passes: Scalar) -> tuple[tuple[Result, Scalar], Scalar, State]:
            result, again, following = body(last, passes)
            sizes, changes = (
                map(largest, zip(*(rates_of(x, self._directions) for x in part), strict=True))
                for part in progress(following)
            )
            excess = largest(
                dual(maximum(change - TOLERANCE * size - TINY, 0.0))
                for size, change in zip(sizes, changes, strict=True)
            )
            return (result, excess), again | ((excess > 0) & (passes < MAX_PASSES)), following

        result, excess = self.repeat(of_pass, state)
        self.branch(excess > 0, functools.partial(self._world.report, UNSETTLED, [1.0]), None)
        return result

    def fold(
        self, count: Scalar, body: Callable[[State, Scalar], State], state: State, start: Scalar = 0
    ) -> State:
        def of_index(last: Split, index: Scalar) -> Split:
            return self._split(body(self._joined(last), dual(index)))

        return self._joined(self._world.fold(value_of(count), of_index, self._split(state), value_of(start)))

    def each(self, count: Scalar, start: Scalar = 0) -> Iterator[Scalar]:
        return map(dual, self._world.each(value_of(count), value_of(start)))

    def branch(self, condition: Scalar, body: Callable[[], Result], otherwise: Result) -> Result:
        return self._joined(
            self._world.branch(value_of(condition), lambda: self._split(body()), self._split(otherwise))
        )

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        return self._joined(self._world.call(self._on_split(function), self._split(arguments)))

    def alone(self, function: Callable[..., Result], *arguments: Any) -> Result:
        return self._joined(self._world.alone(self._on_split(function), self._split(arguments)))

    def _on_split(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """The same one each time, so that it is compiled once."""

        @functools.wraps(function)
        def on_split(_: World, arguments: Split) -> Split:
            return self._split(function(self, *self._joined(arguments)))

        return self._functions.setdefault(function, on_split)

    def _cells(self, table: Table[Any], nest: Any) -> Iterator[tuple[Table[Any], Any]]:
        yield table, rebuilt(nest, map(value_of, leaves(nest)))
        if table in self._twins:
            yield self._twins[table], rebuilt(nest, (rates_of(x, 1)[0] for x in leaves(nest)))

    def _split(self, nest: Any) -> Split:
        varying = (x for x, varies in zip(leaves(nest), _varies(nest), strict=True) if varies)
        rates = [rate for x in varying for rate in rates_of(x, self._directions)]
        return rebuilt(nest, map(value_of, leaves(nest))), rates

    def _joined(self, split: Split) -> Any:
        nest, rates = split[0], iter(split[1])
        numbers = zip(leaves(nest), _varies(nest), strict=True)
        return rebuilt(nest, (dual(x, islice(rates, self._directions * varies)) for x, varies in numbers))


def _varies(nest: Any) -> Iterator[bool]:
    """For each leaf. An active set is held as it is."""
    if isinstance(nest, dict):
        for key, item in nest.items():
            is_held = isinstance(key, Field) and key.role is Role.ACTIVE_SET
            yield from (varies and not is_held for varies in _varies(item))
    elif isinstance(nest, list | tuple):
        for item in nest:
            yield from _varies(item)
    else:
        yield from (True for _ in leaves(nest))
