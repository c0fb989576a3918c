"""Writes a traced program's control flow as C++ statements.

In lanes, every body has a mask of the worlds that it runs for. The others run along, and what they
find is thrown away.
"""

from collections.abc import Iterable, Iterator

from pose_sim.compiler.blocks import Block, Branch, Call, Carried, Export, Fold, Function, Repeat, Write
from pose_sim.compiler.expressions import Expressions
from pose_sim.compiler.graph import Node, needed_by
from pose_sim.compiler.trace import Program

_ALL = "ALL"


def statements(program: Program) -> Iterator[str]:
    writer = _Writer(program)
    for function in program.functions:
        yield from writer.function(function)
    yield from writer.items(program.body.items, _ALL)
    # Everything is read before anything is written.
    writes = [(f"M({slot})", value) for slot, value in program.stores.items()]
    writes += [(f"H(tick, {channel})", value) for channel, value in enumerate(program.remembered)]
    yield from (f"const real w{i} = {writer.term(value)};" for i, (_, value) in enumerate(writes))
    yield from (f"STORE({place}) = w{i};" for i, (place, _) in enumerate(writes))


class _Writer:
    def __init__(self, program: Program) -> None:
        self._live, self._expressions = program.live, Expressions(program)
        self.term = self._expressions.term

    def items(self, items: Iterable[Node | Block], mask: str) -> Iterator[str]:
        for item in items:
            match item:
                case Node():
                    yield from self._expressions.definition(item)
                case Write():
                    yield self._write(item, mask)
                case Call():
                    yield from self._call(item, mask)
                case _ if not (item.body.writes or self._wanted(item.results)):
                    pass
                case Repeat():
                    yield from self._repeat(item, mask)
                case Fold():
                    yield from self._fold(item, mask)
                case Branch():
                    yield from self._branch(item, mask)

    def function(self, function: Function) -> Iterator[str]:
        if any(isinstance(value, Node) and value.index not in self._live for value in function.values):
            return  # No call of it is live.
        name = function.body.number
        parameters = "".join(f", const real {self.term(node)}" for node in function.parameters)
        yield f"auto f{name} = [=](real* results, const mask on{name}{parameters}) APART {{ FUSED"
        yield from self.items(function.body.items, f"on{name}")
        yield from (f"results[{i}] = {self.term(value)};" for i, value in enumerate(function.values))
        yield "};"

    def _call(self, call: Call, mask: str) -> Iterator[str]:
        wanted = [(place, node) for place, node in enumerate(call.results) if node.index in self._live]
        if not (wanted or call.function.body.writes):
            return
        yield from (f"real {self.term(node)};" for _, node in wanted)
        yield f"{{ real found[{len(call.results) + 1}];"
        yield f"f{call.function.body.number}({', '.join(['found', mask, *map(self.term, call.arguments)])});"
        yield from (f"{self.term(node)} = found[{place}];" for place, node in wanted)
        yield "}"

    def _write(self, write: Write, mask: str) -> str:
        value = self.term(write.value)
        if write.row is not None:
            return f"{self.term(write.row)}.write({write.place}, {value}, {mask});"
        kept = value if mask == _ALL else f"{mask} ? {value} : M({write.place})"
        return f"STORE(M({write.place})) = {kept};"

    def _branch(self, branch: Branch, mask: str) -> Iterator[str]:
        term, results, own = self.term, self._wanted(branch.results), f"on{branch.body.number}"
        yield from (f"real {term(result.node)} = {term(result.otherwise)};" for result in results)
        if branch.condition.op == "reporting":  # Alike in all lanes.
            yield "if (reporting) {"
            own = mask
        else:
            yield f"if (const mask {own} = {mask} & {term(branch.condition)}; ANY({own})) {{"
        yield from self.items(branch.body.items, own)
        yield from (f"{term(node)} = {own} ? {term(value)} : {term(node)};" for node, value, _ in results)
        yield "}"

    def _fold(self, fold: Fold, mask: str) -> Iterator[str]:
        state, own, index = self._state(fold), f"on{fold.body.number}", fold.counter.index
        yield from self._initial(state)
        yield f"for (whole i{index} = 0;; ++i{index}) {{"
        yield f"const real v{index} = (real)(scalar)i{index};"
        yield f"const mask {own} = {mask} & (v{index} < {self.term(fold.end)});"
        yield f"if (!ANY({own})) break;"
        yield from self._present(state)
        yield from self.items(fold.body.items, own)
        yield from self._following(state, own)
        yield "}"
        for node, value, _ in self._wanted(fold.results):
            yield f"const real {self.term(node)} = next{value.index};"

    def _repeat(self, loop: Repeat, mask: str) -> Iterator[str]:
        """A world that is done keeps its state, and so finds the same result while others go on.

        Unless the body writes: only then does the loop need a mask of its own.
        """
        term, state, results = self.term, self._state(loop), self._wanted(loop.results)
        always, later = self._split(loop, results)
        yield from (f"real {term(result.node)};" for result in results)
        yield from self._initial(state)
        own = f"on{loop.body.number}" if loop.body.writes else mask
        yield f"for (mask {own} = {mask};;) {{" if loop.body.writes else "for (;;) {"
        yield from self._present(state)
        yield from self.items(always, own)
        for node, value, _ in results:
            kept = f"{own} ? {term(value)} : {term(node)}" if loop.body.writes else term(value)
            yield f"{term(node)} = {kept};"
        if isinstance(loop.again, Node):
            again = term(loop.again) if own == _ALL else f"({own} & {term(loop.again)})"
            yield f"if (__builtin_expect(!ANY({again}), 1)) break;"
            yield from self.items(later, own)
            yield from self._following(state, term(loop.again))
            yield f"{own} = {again};" if loop.body.writes else ""
        else:
            yield "break;"
        yield "}"

    def _split(self, loop: Repeat, results: list[Export]) -> tuple[list[Node | Block], list[Node | Block]]:
        """What every pass needs, and what only a further pass does."""
        if loop.body.writes:
            return loop.body.items, []
        blocks = [item for item in loop.body.items if not isinstance(item, Node | Write)]
        inner = [each if isinstance(each, Node) else each.node for block in blocks for each in block.results]
        ends = [
            loop.again,
            *(result.value for result in results),
            *(n for n in inner if n.index in self._live),
        ]
        needed = needed_by(ends, within_a_pass_of=loop.body)
        parts: tuple[list[Node | Block], list[Node | Block]] = [], []
        for item in loop.body.items:
            parts[isinstance(item, Node) and item.index not in needed].append(item)
        return parts

    def _wanted(self, results: Iterable[Export]) -> list[Export]:
        return [result for result in results if result.node.index in self._live]

    def _state(self, loop: Repeat | Fold) -> list[Carried]:
        return [carried for carried in loop.state if carried.node.index in self._live]

    def _initial(self, state: list[Carried]) -> Iterator[str]:
        return (f"real next{node.index} = {self.term(initial)};" for node, initial, _ in state)

    def _present(self, state: list[Carried]) -> Iterator[str]:
        return (f"const real v{node.index} = next{node.index};" for node, _, _ in state)

    def _following(self, state: list[Carried], mask: str) -> Iterator[str]:
        return (f"next{n.index} = {mask} ? {self.term(following)} : v{n.index};" for n, _, following in state)
