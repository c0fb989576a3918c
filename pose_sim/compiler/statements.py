"""Writes a traced step as C++ statements.

A value that is used once is written where it is used, which keeps few values alive at a time. Sums
are arranged so that each of their products becomes one fused multiply-add, alike on every target.
"""

from collections import Counter
from collections.abc import Iterable, Iterator

from pose_sim.compiler.graph import CONDITIONS, Loop, Node, Scope, needed_by
from pose_sim.compiler.trace import Program
from pose_sim.dynamics.math.scalar import Scalar

_FORMS = {
    **{op: f"({{0}} {op} {{1}})" for op in ("*", "/", "<", "<=", "==", "!=")},
    "neg": "(-{0})",
    "and": "({0} & {1})",
    "or": "({0} | {1})",
    "not": "(!{0})",
    "select": "({0} ? {1} : {2})",
    "min": "({0} < {1} ? {0} : {1})",
    "max": "({0} > {1} ? {0} : {1})",
    "abs": "ABS({0})",
    "sqrt": "SQRT({0})",
    "round": "ROUND({0})",
}
_SUMS = ("+", "-", "neg")
_ARITHMETIC = (*_SUMS, "*")
_DEEPEST = 24
"""Levels of one expression, well within what Python's stack and the compiler's parser take."""


def statements(program: Program) -> Iterator[str]:
    writer = _Writer(program)
    yield from writer.write(program.body.items)
    # Everything is read before anything is written.
    writes = [(f"M({slot})", value) for slot, value in program.stores.items()]
    writes += [(f"H(tick, {channel})", value) for channel, value in enumerate(program.remembered)]
    yield from (f"const real w{i} = {writer.term(value)};" for i, (_, value) in enumerate(writes))
    yield from (f"STORE({place}) = w{i};" for i, (place, _) in enumerate(writes))


class _Writer:
    def __init__(self, program: Program) -> None:
        self._live = program.live
        self._uses = Counter(
            v.index for v in (*program.stores.values(), *program.remembered) if isinstance(v, Node)
        )
        self._inline: set[int] = set()
        self._plan(program.body)
        self._inline = {index for index in self._inline if self._uses[index] == 1}
        self._depths: dict[int, int] = {}

    def _plan(self, scope: Scope) -> None:
        """Count uses, and find the arithmetic that is used by other arithmetic in its own scope."""
        for item in scope.items:
            if isinstance(item, Loop):
                self._plan(item.body)
                ends = [item.again, *(value for _, value in item.results)]
                ends += [end for carried in item.state for end in (carried.initial, carried.following)]
                self._uses.update(end.index for end in ends if isinstance(end, Node))
            elif item.index in self._live:
                for argument in item.arguments:
                    if isinstance(argument, Node):
                        self._uses[argument.index] += 1
                        if argument.scope is scope and argument.op in _ARITHMETIC and item.op in _ARITHMETIC:
                            self._inline.add(argument.index)

    def write(self, items: Iterable[Node | Loop]) -> Iterator[str]:
        for item in items:
            if isinstance(item, Loop):
                yield from self._loop(item)
            elif item.index in self._live and item.op != "load":
                depth = 1 + max(
                    self._depths.get(a.index, 0) if isinstance(a, Node) else 0 for a in item.arguments
                )
                if item.index in self._inline and depth < _DEEPEST:
                    self._depths[item.index] = depth
                else:
                    kind = "auto" if item.op in CONDITIONS else "real"
                    yield f"const {kind} v{item.index} = {self._value(item)};"

    def _loop(self, loop: Loop) -> Iterator[str]:
        """In lanes, a world that is done keeps its state, and so finds the same result while others go on."""
        term = self.term
        state = [carried for carried in loop.state if carried.node.index in self._live]
        results = [(node, value) for node, value in loop.results if node.index in self._live]
        if not results:
            return
        inner = [node for item in loop.body.items if isinstance(item, Loop) for node, _ in item.results]
        ends = [loop.again, *(value for _, value in results), *(n for n in inner if n.index in self._live)]
        always = needed_by(ends, within_a_pass_of=loop.body)
        always_run = [item for item in loop.body.items if isinstance(item, Loop) or item.index in always]

        yield from (f"real {term(node)};" for node, _ in results)
        yield from (f"real next{c.node.index} = {term(c.initial)};" for c in state)
        yield "for (;;) {"
        yield from (f"const real {term(c.node)} = next{c.node.index};" for c in state)
        yield from self.write(always_run)
        yield from (f"{term(node)} = {term(value)};" for node, value in results)
        if isinstance(loop.again, Node):
            yield f"if (__builtin_expect(!ANY({term(loop.again)}), 1)) break;"
            yield from self.write(
                item for item in loop.body.items if isinstance(item, Node) and item.index not in always
            )
            for c in state:
                yield f"next{c.node.index} = {term(loop.again)} ? {term(c.following)} : {term(c.node)};"
        else:
            yield "break;"
        yield "}"

    def term(self, value: Scalar) -> str:
        if not isinstance(value, Node):
            return f"((real)(scalar){float(value)!r})"
        if value.index in self._depths:
            return self._value(value)
        return f"M({value.arguments[0]})" if value.op == "load" else f"v{value.index}"

    def _value(self, node: Node) -> str:
        if node.op in ("recall", "noise"):
            return f"{node.op}({node.arguments[0]}, {self.term(node.arguments[1])})"
        if node.op in _SUMS:
            # Plain terms first: each product is then added to a running total.
            terms = sorted(self._summands(node, 1), key=lambda term: self._is_inline(term[1], "*"))
            text = " ".join(f"{'+' if sign > 0 else '-'} {self.term(value)}" for sign, value in terms)
            return f"({text.removeprefix('+ ')})"
        return _FORMS[node.op].format(*map(self.term, node.arguments))

    def _summands(self, node: Node, sign: int) -> Iterator[tuple[int, Scalar]]:
        signs = {"+": (sign, sign), "-": (sign, -sign), "neg": (-sign,)}[node.op]
        for own, argument in zip(signs, node.arguments, strict=True):
            if self._is_inline(argument, *_SUMS):
                yield from self._summands(argument, own)
            else:
                yield own, argument

    def _is_inline(self, value: Scalar, *ops: str) -> bool:
        return isinstance(value, Node) and value.index in self._depths and value.op in ops
