"""Writes a traced step as C++ statements.

A value that is used once is written where it is used, which keeps few values alive at a time. Sums
are arranged so that each of their products becomes one fused multiply-add, alike on every target.
"""

from collections import Counter
from collections.abc import Iterator

from pose_sim.compiler.graph import CONDITIONS, Loop, Node, Scope
from pose_sim.compiler.trace import Program
from pose_sim.dynamics.scalar import Scalar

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


def statements(program: Program, *, masked: bool) -> Iterator[str]:
    """`masked` is for lanes, in which some worlds leave a loop before others."""
    writer = _Writer(program, masked)
    yield from writer.scope(program.body, active=None)
    # Everything is read before anything is written.
    writes = [(f"M({slot})", value) for slot, value in program.stores.items()]
    writes += [(f"H(tick, {channel})", value) for channel, value in enumerate(program.remembered)]
    yield from (f"const real w{i} = {writer.term(value)};" for i, (_, value) in enumerate(writes))
    yield from (f"{place} = w{i};" for i, (place, _) in enumerate(writes))


class _Writer:
    def __init__(self, program: Program, masked: bool) -> None:
        self._live, self._masked = program.live, masked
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
                ends = [
                    item.again,
                    *(end for carried in item.carried for end in (carried.initial, carried.next)),
                ]
                self._uses.update(end.index for end in ends if isinstance(end, Node))
            elif item.index in self._live:
                for argument in item.arguments:
                    if isinstance(argument, Node):
                        self._uses[argument.index] += 1
                        if argument.scope is scope and argument.op in _ARITHMETIC and item.op in _ARITHMETIC:
                            self._inline.add(argument.index)

    def scope(self, scope: Scope, active: str | None) -> Iterator[str]:
        for item in scope.items:
            if isinstance(item, Loop):
                yield from self._loop(item, active)
            elif item.index in self._live and item.op != "load":
                depth = 1 + max(
                    self._depths.get(a.index, 0) if isinstance(a, Node) else 0 for a in item.arguments
                )
                if item.index in self._inline and depth < _DEEPEST:
                    self._depths[item.index] = depth
                else:
                    kind = "auto" if item.op in CONDITIONS else "real"
                    yield f"const {kind} v{item.index} = {self._value(item)};"

    def _loop(self, loop: Loop, outer: str | None) -> Iterator[str]:
        """A world that has left the loop keeps its state, so it cannot tell who its neighbours are."""
        carried = [c for c in loop.carried if c.inside.index in self._live]
        if not carried:
            return
        term, active = self.term, f"active{loop.carried[0].inside.index}"
        yield from (f"real {term(c.after)} = {term(c.initial)};" for c in carried)
        yield f"auto {active} = {outer or f'{term(0)} == {term(0)}'};"
        yield "do {"
        yield from (f"const real {term(c.inside)} = {term(c.after)};" for c in carried)
        yield from self.scope(loop.body, active)
        for c in carried:
            value = f"{active} ? {term(c.next)} : {term(c.inside)}" if self._masked else term(c.next)
            yield f"{term(c.after)} = {value};"
        again = term(loop.again) if isinstance(loop.again, Node) else int(loop.again)
        yield f"{active} = {active} & {again};"
        yield f"}} while (ANY({active}));"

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
            return (
                "("
                + " ".join(f"{'+' if sign > 0 else '-'} {self.term(v)}" for sign, v in terms).removeprefix(
                    "+ "
                )
                + ")"
            )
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
