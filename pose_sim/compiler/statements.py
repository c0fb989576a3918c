"""Writes a traced program's control flow as C++ statements.

In lanes, every body has a mask of the worlds that it runs for. The others run along, and what they
find is thrown away. A function returns false, as the step does, if it has to pause.
"""

from collections.abc import Iterable, Iterator, Mapping

from pose_sim.compiler import sections
from pose_sim.compiler.blocks import (
    Branch,
    Call,
    Carried,
    Export,
    Fold,
    Function,
    Pause,
    Repeat,
    Scope,
    Write,
)
from pose_sim.compiler.expressions import Expressions
from pose_sim.compiler.graph import Node
from pose_sim.compiler.schedule import Item, Schedule
from pose_sim.compiler.scratch import Scratch
from pose_sim.compiler.sections import Section
from pose_sim.compiler.trace import Program
from pose_sim.dynamics.math.scalar import Scalar

_ALL = "ALL"


class Statements:
    def __init__(self, program: Program, cut: sections.Cut) -> None:
        self._program, self._live, self._expressions = program, program.live, Expressions(program)
        self._term, self._kind = self._expressions.term, self._expressions.kind
        self._schedule = Schedule(program, self._expressions, cut)
        self._scratch = Scratch(program, self._schedule, self._expressions)
        self._expressions.places = self._scratch.places
        self._sections = {section: f"section_{n}" for n, section in enumerate(self._scratch.sections)}

    def step(self) -> Iterator[str]:
        program = self._program
        if self._scratch.size:
            yield f"real scratch[{self._scratch.size}];"
        yield from self._body(program.body, _ALL)
        writes = [(f"H(tick, {channel})", value) for channel, value in enumerate(program.remembered)]
        stores = dict(program.stores)
        # Every field is read before any is written.
        for slot, value in program.stores.items():
            if isinstance(value, Node) and value.op == "load" and value.arguments[0] in program.stores:
                yield f"const real w{slot} = {self._term(stores.pop(slot))};"
        yield from (f"STORE({place}) = {self._term(value)};" for place, value in writes)
        yield from self._copied({("M", slot): value for slot, value in stores.items()})
        yield from (f"STORE(M({slot})) = w{slot};" for slot in program.stores if slot not in stores)

    def _copied(self, values: Mapping[sections.Place, Scalar]) -> Iterator[str]:
        pairs = []
        for (array, index), value in values.items():
            if isinstance(value, Node) and self._sections and (source := self._expressions.place_of(value)):
                pairs.append(((array, index), source))
            else:
                yield f"STORE({array}({index})) = {self._term(value)};"
        yield from sections.copies(pairs)

    def functions(self, *, alone: bool) -> Iterator[str]:
        """Those for one world, or those for a block of lanes."""
        for function in self._program.functions:
            is_called = all(
                not isinstance(value, Node) or value.index in self._live for value in function.values
            )
            if is_called and function.body.alone == alone:
                yield from self._function(function)
        for section, name in () if alone else self._sections.items():
            yield from sections.function(name, section, self._scratch.places)

    def _body(self, body: Scope, mask: str) -> Iterator[str]:
        return self._items(self._schedule[body].always, mask)

    def _items(self, items: Iterable[Item], mask: str) -> Iterator[str]:
        for item in items:
            match item:
                case Section():
                    yield f"{self._sections[item]}(job, memory, scratch);"
                case Node():
                    yield from self._expressions.definition(item)
                case Write():
                    yield self._write(item, mask)
                case Pause():
                    yield "return false;"
                case Call():
                    yield from self._call(item, mask)
                    yield from self._expressions.keeping(item.results)
                case Repeat():
                    yield from self._repeat(item, mask)
                case Fold():
                    yield from self._fold(item, mask)
                case Branch():
                    yield from self._branch(item, mask)
            if isinstance(item, Repeat | Fold | Branch):
                moved = (each.node for each in item.results if each.node.index not in self._scratch.aliases)
                yield from self._expressions.keeping(moved)

    def _function(self, function: Function) -> Iterator[str]:
        body, mask = function.body, _mask_of(function.body)
        parameters = [
            "MEMORIES",
            *([] if body.alone else [f"const mask {mask}"]),
            *(f"const {self._kind(node)} v{node.index}" for node in function.parameters),
            *(f"{self._result_kind(value)}& r{place}" for place, value in enumerate(function.values)),
        ]
        yield f"static CUDA_CALLABLE APART bool {function.name}({', '.join(parameters)}) {{ PROLOGUE"
        yield from self._body(body, mask)
        for place, value in enumerate(function.values):
            yield f"r{place} = {self._term(value, self._result_kind(value))};"
        yield "return true; }"

    def _result_kind(self, value: Scalar) -> str:
        return "whole" if type(value) is int else self._kind(value)

    def _call(self, call: Call, mask: str) -> Iterator[str]:
        function, body = call.function, call.function.body
        wanted = [(place, node) for place, node in enumerate(call.results) if node.index in self._live]
        by_lane = body.alone and not call.scope.alone
        given = [
            self._as(node, value) for node, value in zip(function.parameters, call.arguments, strict=True)
        ]
        kinds = list(map(self._result_kind, function.values))
        yield from (f"{self._kind(node)} v{node.index} = 0;" for _, node in wanted)
        if by_lane:
            yield f"IN_TURN if (LANE(({mask}), lane)) {{"
            given = [
                term if self._kind(node) == "whole" else f"LANE({term}, lane)"
                for node, term in zip(function.parameters, given, strict=True)
            ]
            given.insert(0, "(scalar*)memory + lane")
            kinds = [kind.replace("real", "scalar") for kind in kinds]
        else:
            yield "{"
            given[:0] = ["memory"] if body.alone else ["memory", mask]
        yield from (f"{kind} q{place};" for place, kind in enumerate(kinds))
        arguments = ", ".join(["job", *given, *(f"q{place}" for place in range(len(kinds)))])
        called = f"{'Alone::' if body.alone else ''}{function.name}({arguments})"
        yield f"if (!{called}) return false;" if body.pauses else f"{called};"
        for place, node in wanted:
            yield f"{f'LANE(v{node.index}, lane)' if by_lane else f'v{node.index}'} = q{place};"
        yield "}"

    def _write(self, write: Write, mask: str) -> str:
        value, row = self._term(write.value), write.row
        if row is not None and self._expressions.is_gathered(row):
            return f"v{row.index}.write({write.place}, {value}, {mask});"
        place = f"M({write.place})" if row is None else f"v{row.index}[{write.place} * stride]"
        return f"{place} = {value};" if mask == _ALL else f"STORE({place}) = {mask} ? {value} : {place};"

    def _branch(self, branch: Branch, mask: str) -> Iterator[str]:
        results, own, condition = (
            self._wanted(branch.results),
            _mask_of(branch.body),
            self._term(branch.condition),
        )
        for node, _, otherwise in results:
            yield f"{self._kind(node)} v{node.index} = {self._as(node, otherwise)};"
        if branch.body.alone or branch.condition.op == "reporting":  # Alike in all lanes.
            yield f"if ({condition}) {{"
            own = mask
        else:
            yield f"if (const mask {own} = {mask} & {condition}; ANY({own})) {{"
        yield from self._body(branch.body, own)
        yield from (_assign(f"v{node.index}", self._as(node, value), own) for node, value, _ in results)
        yield "}"

    def _fold(self, fold: Fold, mask: str) -> Iterator[str]:
        state, own, counter = self._state(fold), _mask_of(fold.body), fold.counter.index
        if not (fold.body.alone or self._expressions.is_whole(fold.start)):
            raise TypeError("A loop whose start differs between worlds must run alone.")
        yield from self._initial(state)
        if self._expressions.is_whole(fold.count):
            count = self._term(fold.count, "whole")
            yield f"for (whole i{counter} = 0; i{counter} < {count}; ++i{counter}) {{"
            own = mask
        else:
            goes_on = f"((real)(scalar)i{counter} < {self._term(fold.count)})"
            yield f"for (whole i{counter} = 0;; ++i{counter}) {{"
            if not fold.body.alone:
                yield f"const mask {own} = {mask} & {goes_on};"
            yield f"if (!{goes_on if fold.body.alone else f'ANY({own})'}) break;"
        yield f"const whole v{counter} = {self._term(fold.start, 'whole')} + i{counter};"
        yield from self._expressions.keeping([fold.counter])
        yield from self._present(state)
        yield from self._body(fold.body, own)
        yield from self._following(state, own)
        yield "}"
        for node, value, _ in self._wanted(fold.results):
            yield f"const {self._kind(node)} v{node.index} = next{value.index};"

    def _repeat(self, loop: Repeat, mask: str) -> Iterator[str]:
        """A world that is done keeps its state, and so finds the same result while others go on.

        Unless the body writes: only then does the loop need a mask of its own.
        """
        state, results, alone = self._state(loop), self._wanted(loop.results), loop.body.alone
        always, later = self._schedule[loop.body]
        yield from (f"{self._kind(node)} v{node.index};" for node, _, _ in results)
        yield from self._initial(state)
        masked = loop.body.writes and not alone
        own = _mask_of(loop.body) if masked else mask
        yield f"for (mask {own} = {mask};;) {{" if masked else "for (;;) {"
        yield from self._present(state)
        yield from self._items(always, own)
        for node, value, _ in results:
            yield _assign(f"v{node.index}", self._as(node, value), own if masked else _ALL)
        if isinstance(loop.again, Node):
            again = self._term(loop.again) if own == _ALL else f"({own} & {self._term(loop.again)})"
            yield f"if (__builtin_expect(!{again if alone else f'ANY({again})'}, 1)) break;"
            yield from self._items(later, own)
            yield from self._following(state, _ALL if alone else self._term(loop.again))
            yield f"{own} = {again};" if masked else ""
        else:
            yield "break;"
        yield "}"

    def _as(self, node: Node, value: Scalar) -> str:
        """A value in a node's type."""
        return self._term(value, self._kind(node))

    def _wanted(self, results: Iterable[Export]) -> list[Export]:
        return [result for result in results if result.node.index in self._live]

    def _state(self, loop: Repeat | Fold) -> list[Carried]:
        return [carried for carried in loop.state if carried.node.index in self._live]

    def _is_placed(self, node: Node) -> bool:
        return self._expressions.place_of(node) is not None

    def _initial(self, state: list[Carried]) -> Iterator[str]:
        """A variable that a section reads lives in the scratch array."""
        places = self._scratch.places
        for node, initial, _ in state:
            if self._is_placed(node):
                yield f"real& next{node.index} = S({places[node.index]});"
            else:
                yield f"{self._kind(node)} next{node.index} = {self._as(node, initial)};"
        yield from self._copied(
            {("S", places[n.index]): value for n, value, _ in state if self._is_placed(n)}
        )

    def _present(self, state: list[Carried]) -> Iterator[str]:
        for node, _, _ in state:
            if not self._is_placed(node):
                yield f"const {self._kind(node)} v{node.index} = next{node.index};"
                yield from self._expressions.keeping([node])

    def _following(self, state: list[Carried], mask: str) -> Iterator[str]:
        """One variable may follow another, so those are read first."""
        values = {node.index: self._as(node, following) for node, _, following in state}
        for node, _, following in state:
            if isinstance(following, Node) and following.op == "carried":
                yield f"const {self._kind(node)} then{node.index} = {values[node.index]};"
                values[node.index] = f"then{node.index}"
        yield from (_assign(f"next{index}", value, mask) for index, value in values.items())


def _mask_of(scope: Scope) -> str:
    return _ALL if scope.alone else f"on{scope.number}"


def _assign(variable: str, value: str, mask: str) -> str:
    return f"{variable} = {value if mask == _ALL else f'{mask} ? {value} : {variable}'};"
