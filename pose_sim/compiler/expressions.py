"""Writes a traced program's nodes as C++ expressions.

A value that is used once is written where it is used, which keeps few values alive at a time. Sums
are arranged so that each of their products becomes one fused multiply-add, alike on every target.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from pose_sim.compiler.blocks import Block, Branch, Call, Fold, Pause, Repeat, Scope, Write
from pose_sim.compiler.graph import CONDITIONS, Node
from pose_sim.compiler.steady import steady_cells
from pose_sim.compiler.trace import Program
from pose_sim.compiler.wholes import is_integral, whole_numbers
from pose_sim.dynamics.math.scalar import Scalar
from pose_sim.dynamics.world import Table

_FORMS = {
    **{op: f"({{0}} {op} {{1}})" for op in ("*", "/", "<", "<=", "==", "!=")},
    "neg": "(-{0})",
    "and": "({0} & {1})",
    "or": "({0} | {1})",
    "not": "(!{0})",
    "select": "SELECT({0}, {1}, {2})",
    "min": "({0} < {1} ? {0} : {1})",
    "max": "({0} > {1} ? {0} : {1})",
    "abs": "ABS({0})",
    "sqrt": "SQRT({0})",
    "round": "ROUND({0})",
}
_WHOLE_FORMS = _FORMS | {
    "+": "({0} + {1})",
    "-": "({0} - {1})",
    "abs": "({0} < 0 ? -{0} : {0})",
    "select": "({0} ? {1} : {2})",
}
_SUMS = ("+", "-", "neg")
_ARITHMETIC = (*_SUMS, "*")
_DEEPEST = 24
"""Levels of one expression, well within what Python's stack and the compiler's parser take."""


class Expressions:
    def __init__(self, program: Program) -> None:
        self._live, self._wholes = program.live, whole_numbers(program)
        self._uses: Counter[int] = Counter()
        self._operands_of_arithmetic: set[int] = set()
        self._arithmetic: list[Node] = []
        self._count([*program.stores.values(), *program.remembered])
        self._count(node for group in program.groups for node in group)
        self._plan(program.body)
        for function in program.functions:
            self._plan(function.body)
            self._count(function.values)
        self._depths: dict[int, int] = {}
        """Of the nodes that are written where they are used."""
        self._sizes: dict[int, int] = {}
        for node in self._arithmetic:
            inner = [a.index for a in node.arguments if type(a) is Node and a.index in self._depths]
            self._sizes[node.index] = 1 + sum(map(self._sizes.__getitem__, inner))
            if node.index in self._operands_of_arithmetic and self._uses[node.index] == 1:
                depth = 1 + max(map(self._depths.__getitem__, inner), default=0)
                if depth < _DEEPEST and node.index not in self._wholes:
                    self._depths[node.index] = depth
        self._steady = steady_cells(program)
        self.places: Mapping[int, int] = {}
        """Of the values that are kept in the scratch array."""

    def definition(self, node: Node) -> Iterator[str]:
        if not self._is_read_in_place(node):
            kind = "auto" if node.op in CONDITIONS or node.op == "row" else self.kind(node)
            yield f"const {kind} v{node.index} = {self._value(node)};"
        yield from self.keeping([node])

    def keeping(self, nodes: Iterable[Node]) -> Iterator[str]:
        """Copies those that a section reads, once they have their values."""
        for node in nodes:
            if node.index in self.places:
                name = self._name(node)
                value = f"(real)(scalar){name}" if self.is_whole(node) else stored(node, name)
                yield f"S({self.places[node.index]}) = {value};"

    def place_of(self, node: Node) -> tuple[str, int] | None:
        """The array that holds a real, and its index."""
        if node.op == "load":
            return "M", node.arguments[0]
        return (
            ("S", self.places[node.index]) if node.index in self.places and not self.is_whole(node) else None
        )

    def is_inlined(self, value: Scalar, *ops: str) -> bool:
        return isinstance(value, Node) and value.index in self._depths and (not ops or value.op in ops)

    def is_plain(self, node: Node) -> bool:
        """Whether it is arithmetic on reals, and so can be anywhere after its operands."""
        if node.op in _ARITHMETIC:
            return node.index not in self._wholes
        is_uniform = any(isinstance(each, Node) and each.op == "reporting" for each in node.arguments)
        return node.op in _WHOLE_FORMS and not (is_uniform or self._is_on_wholes(node))

    def reads(self, node: Node) -> Iterator[Node]:
        """The values with names of their own that its expression holds."""
        for each in node.arguments:
            if self.is_inlined(each):
                yield from self.reads(each)
            elif isinstance(each, Node):
                yield each

    def size(self, node: Node) -> int:
        """The operations of its expression."""
        return self._sizes.get(node.index, 1)

    def formula(self, node: Node, operand: Callable[[Scalar], str]) -> str:
        """A plain node's expression."""

        def term(value: Scalar) -> str:
            return self.formula(value, operand) if self.is_inlined(value) else operand(value)

        if node.op in _SUMS:
            # Plain terms first: each product is then added to a running total.
            terms = sorted(self._summands(node, 1), key=lambda each: self.is_inlined(each[1], "*"))
            text = " ".join(f"{'+' if sign > 0 else '-'} {term(value)}" for sign, value in terms)
            return f"({text.removeprefix('+ ')})"
        return _FORMS[node.op].format(*map(term, node.arguments))

    def is_whole(self, value: Scalar) -> bool:
        return value.index in self._wholes if isinstance(value, Node) else is_integral(value)

    def kind(self, value: Scalar) -> str:
        """Its C++ type."""
        return "whole" if isinstance(value, Node) and self.is_whole(value) else "real"

    def term(self, value: Scalar, kind: str = "real") -> str:
        """A value as that type. A condition stays what it is."""
        if not isinstance(value, Node):
            return f"{int(value)}ll" if kind == "whole" else literal(value)
        if kind != self.kind(value):
            return (
                f"({'(whole)' if kind == 'whole' else '(real)(scalar)'}{self.term(value, self.kind(value))})"
            )
        if value.index in self.places and kind == "real":
            return loaded(value, f"S({self.places[value.index]})")
        return self._name(value)

    def is_gathered(self, row: Node) -> bool:
        """Whether each lane has another row."""
        return not (row.scope.alone or self.is_whole(row.arguments[2]))

    def _name(self, node: Node) -> str:
        if self._is_read_in_place(node):
            return self._value(node)
        if node.op == "load":
            return f"M({node.arguments[0]})"
        return "reporting" if node.op == "reporting" else f"v{node.index}"

    def _is_on_wholes(self, node: Node) -> bool:
        compares = node.op in CONDITIONS and node.scope.alone and all(map(self.is_whole, node.arguments))
        return compares or self.is_whole(node)

    def _is_read_in_place(self, node: Node) -> bool:
        """A cell that was read ahead of its use would mostly wait on the stack."""
        return node.index in self._steady and not self.is_gathered(node.arguments[0])

    def _count(self, values: Iterable[Scalar]) -> None:
        self._uses.update(value.index for value in values if isinstance(value, Node))

    def _plan(self, scope: Scope) -> None:
        """Count uses, and find the arithmetic that is used by other arithmetic in its own scope."""
        for item in scope.items:
            if not isinstance(item, Node):
                self._count(_operands(item))
                if isinstance(item, Repeat | Fold | Branch):
                    self._plan(item.body)
            elif item.index in self._live:
                self._count(item.arguments)
                if item.op in _ARITHMETIC:
                    own = (a for a in item.arguments if isinstance(a, Node) and a.scope is scope)
                    self._operands_of_arithmetic.update(a.index for a in own)
                    self._arithmetic.append(item)

    def _value(self, node: Node) -> str:
        match node.op, node.arguments:
            case "recall" | "noise", (channel, argument):
                return f"{node.op}({channel}, {self.term(argument)})"
            case "room", (number,):
                return f"ROOM({number})"
            case "row", (number, table, index):
                return self._row(node, number, table, index)
            case "cell", (row, column) if self.is_gathered(row):
                return f"v{row.index}.read({column})"
            case "cell", (row, column):
                pitch = "1" if row.arguments[1].shared else "stride"
                return f"(({self.kind(node)})v{row.index}[{column} * {pitch}])"
            case "select", (condition, *choices) if self.is_whole(node):
                return _WHOLE_FORMS["select"].format(
                    self.term(condition), *(self.term(c, "whole") for c in choices)
                )
        if self._is_on_wholes(node):
            return _WHOLE_FORMS[node.op].format(*(self.term(each, "whole") for each in node.arguments))
        return self.formula(node, self.term)

    def _row(self, node: Node, number: int, table: Table[Any], index: Scalar) -> str:
        if self.is_gathered(node):
            if table.shared:
                raise TypeError(f"Lanes read different rows of the shared table {table.name} only alone.")
            return f"OwnRows::of(job, memory, {number}, {table.columns}, {self.term(index)})"
        place = self.term(index, "whole" if self.is_whole(index) else "real")
        return f"{'SHARED_ROW' if table.shared else 'ROW'}({number}, {table.columns}, {place})"

    def _summands(self, node: Node, sign: int) -> Iterator[tuple[int, Scalar]]:
        signs = {"+": (sign, sign), "-": (sign, -sign), "neg": (-sign,)}[node.op]
        for own, argument in zip(signs, node.arguments, strict=True):
            if self.is_inlined(argument, *_SUMS):
                yield from self._summands(argument, own)
            else:
                yield own, argument


def literal(value: float) -> str:
    return f"((real)(scalar){float(value)!r})"


def stored(node: Node, name: str) -> str:
    """A condition is kept as 1 or 0."""
    return _FORMS["select"].format(name, literal(1), literal(0)) if node.op in CONDITIONS else name


def loaded(node: Node, place: str) -> str:
    return f"({place} != 0)" if node.op in CONDITIONS else place


def _operands(block: Block) -> list[Scalar]:
    """What a block takes from the nodes around it and in it."""
    match block:
        case Write():
            return [block.value]
        case Pause():
            return []
        case Call():
            return list(block.arguments)
        case Branch():
            return [*block.controls, *(end for _, *ends in block.results for end in ends)]
    return [
        *block.controls,
        *(r.value for r in block.results),
        *(end for _, *ends in block.state for end in ends),
    ]
