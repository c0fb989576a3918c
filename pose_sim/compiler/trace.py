"""Runs a routine on symbols, and keeps what its results depend on."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from pose_sim.compiler import blocks
from pose_sim.compiler.blocks import Branch, Call, Carried, Fold, Function, Pause, Repeat, Scope, Write
from pose_sim.compiler.graph import Graph, Node, needed_by, require_visible
from pose_sim.compiler.routine import Routine
from pose_sim.dynamics.fields import SEED
from pose_sim.dynamics.math.scalar import Scalar, Scalars
from pose_sim.dynamics.nests import leaves, rebuilt
from pose_sim.dynamics.world import ROWS_WANTED, SHORT_OF, Field, Result, Row, State, Table, World


@dataclass(frozen=True)
class Program:
    body: Scope
    functions: list[Function]
    """Each after those that it calls."""
    stores: dict[int, Scalar]
    """What each slot that changes holds after the step."""
    remembered: Scalars
    """What each channel of the history keeps of this step."""
    live: set[int]
    """The indices of the nodes that those, and the writes on the way, depend on."""
    groups: Sequence[Sequence[Node]] = ()
    """Values that are worked out together."""


def trace(routine: Routine, epsilon: float, lanes: int = 1) -> Program:
    world = _TracedWorld(routine, Graph(epsilon, alone=lanes == 1))
    routine.run(world)
    live = needed_by([*world.stores.values(), *world.written])
    # A recall that is live needs its value remembered, and nothing remembered is recalled in turn.
    channels = [recall for recall in world.recalls if recall[0].index in live]
    remembered = {id(value): value for _, value in channels}
    numbers = {key: number for number, key in enumerate(remembered)}
    for node, value in channels:
        node.arguments = (numbers[id(value)], node.arguments[1])
    live |= needed_by(remembered.values())
    functions = [function for function, _ in world.functions.values()]
    groups = [*world.graph.groups, *_stores_by_joint(routine, world.stores)]
    return Program(world.graph.root, functions, world.stores, list(remembered.values()), live, groups)


def _stores_by_joint(routine: Routine, stores: dict[int, Scalar]) -> Iterator[list[Node]]:
    fields = [slots for field, slots in routine.layout.items() if field.per in ("dof", "variable")]
    for slots in zip_longest(*(range(each.start, each.stop) for each in fields)):
        yield [value for value in map(stores.get, slots) if isinstance(value, Node)]


class _TracedWorld(World):
    def __init__(self, routine: Routine, graph: Graph) -> None:
        self.graph, self.epsilon = graph, graph.epsilon
        self.stores: dict[int, Scalar] = {}
        self.written: list[Scalar] = []
        """What the writes within the step need: their values, and whatever decides if they happen."""
        self.recalls: list[tuple[Node, Scalar]] = []
        self.functions: dict[Hashable, tuple[Function, Any]] = {}
        self._routine, self._scopes = routine, [self.graph.root]
        memory = Scope()  # Of what can be read anywhere, in a function too.
        self._fields = {
            field: [Node(self.graph, "load", (slot,), memory) for slot in range(slots.start, slots.stop)]
            for field, slots in routine.layout.items()
        }
        self.reporting = Node(self.graph, "reporting", (), memory)

    def __getitem__(self, field: Field) -> Scalars:
        return self._fields[field]

    def __setitem__(self, field: Field, values: Iterable[Scalar]) -> None:
        if len(self._scopes) > 1:
            raise TypeError(f"{field.name} is set within a body. Make it a result, or report it.")
        for before, value in zip(self._fields[field], values, strict=True):
            require_visible(value)
            if value is not before:
                self.stores[before.arguments[0]] = value

    def report(self, field: Field, values: Iterable[Scalar]) -> None:
        for before, value in zip(self._fields[field], values, strict=True):
            self._write(Write(before.arguments[0], value))

    def row(self, table: Table[Row], index: Scalar) -> Row:
        row = self._row(table, index)
        return rebuilt(table.blank, (self._pinned("cell", row, column) for column in range(table.columns)))

    def set_row(self, table: Table[Row], index: Scalar, row: Row) -> None:
        self._write_cells(table, index, range(table.columns), row)

    def update(self, table: Table[Any], index: Scalar, **parts: Any) -> None:
        self._write_cells(
            table, index, [column for part in parts for column in table.columns_of(part)], parts
        )

    def require(self, table: Table[Any], rows: Scalar) -> None:
        number = self._routine.tables.index(table)

        def pause() -> None:
            self.report(SHORT_OF, [number + 1.0])
            self.report(ROWS_WANTED, [rows])
            self._scopes[-1].items.append(Pause())
            self._scopes[-1].pauses = True

        self.branch(self._pinned("room", number) < rows, pause, None)

    def noise(self, channel: int) -> Scalar:
        return self.graph.node("noise", channel, self[SEED][0])

    def recall(self, value: Scalar, steps_ago: Scalar) -> Scalar:
        if not isinstance(value, Node):
            return value
        node = self.graph.node("recall", value.index, steps_ago)
        self.recalls.append((node, value))
        return node

    def repeat(self, body: Callable[[State, Scalar], tuple[Result, Scalar, State]], state: State) -> Result:
        with self._body(certain=True) as scope:
            inside, passes = self._variables(state, "carried"), Node(self.graph, "carried", (), scope)
            result, again, following = body(inside, passes)
            carried = _carried([passes, inside], [0.0, state], [passes + 1, following])
        block = Repeat(scope, carried, again, [])

        def outside(value: Scalar) -> Scalar:
            if not (isinstance(value, Node) and value.scope is scope):
                return value
            block.results.append(blocks.Export(self._result(value, again), value))
            return block.results[-1].node

        self._add(block, scope, again)
        return rebuilt(result, map(outside, leaves(result)))

    def fold(
        self, count: Scalar, body: Callable[[State, Scalar], State], state: State, start: Scalar = 0
    ) -> State:
        with self._body(certain=False) as scope:
            inside, counter = self._variables(state, "carried"), Node(self.graph, "counter", (), scope)
            carried = _carried(inside, state, body(inside, counter))
        results = [blocks.Export(self._result(each.node, start, count), each.node) for each in carried]
        self._add(Fold(scope, carried, counter, start, count, results), scope, start, count)
        return rebuilt(state, (result.node for result in results))

    def each(self, count: Scalar, start: Scalar = 0) -> Iterator[Scalar]:
        with self._body(certain=False) as scope:
            yield (counter := Node(self.graph, "counter", (), scope))
        self._add(Fold(scope, [], counter, start, count, []), scope, start, count)

    def branch(self, condition: Scalar, body: Callable[[], Result], otherwise: Result) -> Result:
        if not isinstance(condition, Node):
            return body() if condition else otherwise
        with self._body(certain=False) as scope:
            pairs = list(zip(leaves(body()), leaves(otherwise), strict=True))
        results = [blocks.Export(self._result(*pair, condition), *pair) for pair in pairs]
        self._add(Branch(scope, condition, results), scope, condition)
        return rebuilt(otherwise, (result.node for result in results))

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        return self._call(function, arguments, self._scopes[-1].alone)

    def alone(self, function: Callable[..., Result], *arguments: Any) -> Result:
        return self._call(function, arguments, True)

    def _call(self, function: Callable[..., Result], arguments: tuple[Any, ...], alone: bool) -> Result:
        given = list(leaves(arguments))
        key = function, alone, repr(rebuilt(arguments, (0 for _ in given)))
        if key not in self.functions:
            self.functions[key] = self._define(function, arguments, alone)
        callee, shape = self.functions[key]
        results = [self._result(*given, *callee.values) for _ in callee.values]
        self._add(Call(self._scopes[-1], callee, given, results), callee.body, *given, *callee.values)
        return rebuilt(shape, iter(results))  # type: ignore[no-any-return]

    def _define(
        self, function: Callable[..., Result], arguments: tuple[Any, ...], alone: bool
    ) -> tuple[Function, Result]:
        callers = [scope for scope in self._scopes if scope.visible]
        for scope in callers:
            scope.visible = False
        with self._body(certain=False) as body:
            body.alone, parameters = alone, self._variables(arguments, "parameter")
            result = function(self, *parameters)
        for scope in callers:
            scope.visible = True
        name = f"{function.__name__.strip('_')}_{len(self.functions)}"
        return Function(name, body, list(leaves(parameters)), list(leaves(result))), result

    @contextmanager
    def _body(self, *, certain: bool) -> Iterator[Scope]:
        """What does not depend on its variables moves out of a body that is certain to run."""
        scope, floor = Scope(len(self._scopes), self.graph.size, self._scopes[-1].alone), self.graph.floor
        self.graph.size += 1
        self._scopes.append(scope)
        self.graph.floor = floor if certain else scope
        yield scope
        self.graph.floor, scope.visible = floor, False
        self._scopes.pop()

    def _variables(self, nest: State, op: str) -> State:
        return rebuilt(nest, (Node(self.graph, op, (), self._scopes[-1]) for _ in leaves(nest)))

    def _result(self, *needs: Scalar) -> Node:
        return Node(self.graph, "result", needs, self._scopes[-1])

    def _pinned(self, op: str, *arguments: Scalar) -> Node:
        """A node that stays where it is, among the writes."""
        node = Node(self.graph, op, arguments, self._scopes[-1])
        node.scope.items.append(node)
        return node

    def _row(self, table: Table[Any], index: Scalar) -> Node:
        require_visible(index)
        return self._pinned("row", self._routine.tables.index(table), table, index)

    def _write_cells(self, table: Table[Any], index: Scalar, columns: Iterable[int], values: Any) -> None:
        if table.shared:
            raise TypeError(f"The table {table.name} is shared, and only the host writes it.")
        row = self._row(table, index)
        for column, value in zip(columns, leaves(values), strict=True):
            self._write(Write(column, value, row))

    def _write(self, write: Write) -> None:
        require_visible(write.value)
        self._scopes[-1].items.append(write)
        self._scopes[-1].writes = True
        self.written += [write.value, write.row]

    def _add(self, block: blocks.Block, body: Scope, *controls: Scalar) -> None:
        self._scopes[-1].items.append(block)
        self._scopes[-1].pauses |= body.pauses
        if body.writes:
            self._scopes[-1].writes = True
            self.written += controls


def _carried(inside: Any, initial: Any, following: Any) -> list[Carried]:
    carried = [Carried(*each) for each in zip(*map(leaves, (inside, initial, following)), strict=True)]
    for each in carried:
        each.node.arguments = (each.initial, each.following)
    return carried
