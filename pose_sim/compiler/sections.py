"""Cuts a long run of arithmetic into sections, each a function, and rolls what repeats into a loop.

Unrolled, the step of an arm is more code than a processor keeps decoded, and runs at half its speed.
And the time that LLVM takes for a function grows with the square of its length.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import NamedTuple

from pose_sim.compiler.expressions import Expressions, literal, loaded, stored
from pose_sim.compiler.graph import Node
from pose_sim.compiler.pressure import relieved
from pose_sim.dynamics.math.scalar import Scalar

SHORTEST = 40
"""Operations that are worth a call."""
LONGEST = 1500
LONGEST_ON_A_GPU = 2500
FEWEST_TURNS = 3


class Turn(NamedTuple):
    """Statements, and the operands that fill the holes in their formulas."""

    nodes: Sequence[Node]
    operands: Sequence[Scalar]


@dataclass(eq=False)
class Section:
    formulas: Sequence[str]
    turns: Sequence[Turn]
    fences: Container[int] = ()
    """The nodes that end a group. LLVM would spill a third more if it could move work past them."""

    @property
    def inputs(self) -> Iterator[tuple[Scalar, ...]]:
        """Each operand, in all the turns."""
        return zip(*(turn.operands for turn in self.turns), strict=True)

    @property
    def outputs(self) -> Iterator[tuple[Node, ...]]:
        return zip(*(turn.nodes for turn in self.turns), strict=True)


Cut = Callable[[Sequence[Sequence[Node]], Expressions], Iterator[Section | Node]]
"""Of the groups between two blocks."""


def uncut(groups: Sequence[Sequence[Node]], _: Expressions) -> Iterator[Node]:
    return itertools.chain(*groups)


def for_a_gpu(groups: Sequence[Sequence[Node]], expressions: Expressions) -> Iterator[Section | Node]:
    """With no loops, whose values could not stay in registers. ptxas reorders one long function badly."""
    return _straight(list(relieved(groups, expressions)), set(), expressions, LONGEST_ON_A_GPU)


def for_the_host(groups: Sequence[Sequence[Node]], expressions: Expressions) -> Iterator[Section | Node]:
    """Groups that follow each other, and differ only in their operands, become the turns of one section."""
    unlike, fences = list[Node](), {group[-1].index for group in groups}
    for _, run in itertools.groupby(groups, lambda group: [node.op for node in group]):
        similar = list(run)
        size = sum(map(expressions.size, similar[0]))
        if len(similar) < FEWEST_TURNS or not SHORTEST / len(similar) <= size <= LONGEST:
            unlike += itertools.chain(*similar)
            continue
        for (formulas, _), alike in itertools.groupby(
            (_form(g, expressions) for g in similar), itemgetter(0)
        ):
            turns = [turn for _, turn in alike]
            if len(turns) < FEWEST_TURNS:
                unlike += (node for turn in turns for node in turn.nodes)
                continue
            yield from _straight(unlike, fences, expressions, LONGEST)
            yield Section(formulas, turns)
            unlike = []
    yield from _straight(unlike, fences, expressions, LONGEST)


def _straight(
    nodes: Sequence[Node], fences: set[int], expressions: Expressions, longest: int
) -> Iterator[Section | Node]:
    """In parts of about equal length."""
    *starts, size = itertools.accumulate(map(expressions.size, nodes), initial=0)
    if size < SHORTEST:
        yield from nodes
        return
    parts = [start * (size // longest + 1) // size for start in starts]
    for _, part in itertools.groupby(zip(parts, nodes, strict=True), itemgetter(0)):
        (formulas, _), turn = _form([node for _, node in part], expressions)
        yield Section(formulas, [turn], fences)


def _form(nodes: Sequence[Node], expressions: Expressions) -> tuple[tuple[list[str], list[str]], Turn]:
    """What must be equal in all the turns of a section, and what need not."""
    operands, names = list[Scalar](), dict[int, str]()

    def term(value: Scalar) -> str:
        if isinstance(value, Node) and value.index in names:
            return names[value.index]
        operands.append(value)
        hole = f"{{{len(operands) - 1}}}"
        return names.setdefault(value.index, loaded(value, hole)) if isinstance(value, Node) else hole

    formulas = []
    for number, node in enumerate(nodes):
        formulas.append(expressions.formula(node, term))
        names[node.index] = f"v{number}"
    return (formulas, list(map(_array, operands))), Turn(nodes, operands)


def _array(operand: Scalar) -> str:
    return "constants" if not isinstance(operand, Node) else "M" if operand.op == "load" else "S"


def function(name: str, section: Section, places: Mapping[int, int]) -> Iterator[str]:
    tables: dict[tuple[float, ...], str] = {}
    constants: dict[tuple[float, ...], str] = {}

    def term(column: Sequence[Scalar]) -> str:
        if (array := _array(column[0])) == "constants":
            values = tuple(map(float, column))
            if len(set(values)) == 1:
                return literal(values[0])
            return f"((real){constants.setdefault(values, f'c{len(constants)}')}[i])"
        first, *_ = slots = [each.arguments[0] if array == "M" else places[each.index] for each in column]
        offsets = tuple(slot - first for slot in slots)
        strides = {b - a for a, b in itertools.pairwise(offsets)} or {0}
        if len(strides) == 1:
            return f"{array}({first} + i * {strides.pop()})"
        return f"{array}({first} + (whole){tables.setdefault(offsets, f't{len(tables)}')}[i])"

    terms, body = list(map(term, section.inputs)), []
    for number, (formula, column) in enumerate(zip(section.formulas, section.outputs, strict=True)):
        body.append(f"const auto v{number} = {formula.format(*terms)};")
        if column[0].index in places:
            body.append(f"{term(column)} = {stored(column[0], f'v{number}')};")
        if column[0].index in section.fences:
            body.append("FENCE")
    yield f"static CUDA_CALLABLE APART void {name}(MEMORIES, real* __restrict__ scratch) {{ PROLOGUE"
    for kind, declared in (("int", tables), ("scalar", constants)):
        yield from (
            f"static const {kind} {n}[] = {{{', '.join(map(repr, row))}}};" for row, n in declared.items()
        )
    yield f"{'' if tables or len(section.turns) < 4 else 'ACROSS_TURNS '}EACH_TURN({len(section.turns)}) {{"
    yield from body
    yield "} }"


Place = tuple[str, int]
"""An array, and an index into it."""


def copies(pairs: Iterable[tuple[Place, Place]]) -> Iterator[str]:
    """To each first place from its second, in loops where both step evenly."""
    runs: list[list[tuple[Place, Place]]] = []
    for pair in sorted(pairs):
        if runs and _goes_on(runs[-1], pair):
            runs[-1].append(pair)
        else:
            runs.append([pair])
    for first, *rest in runs:
        strides = _strides(first, rest[0] if rest else first)
        places = (f"{array}({index} + i * {n})" for (array, index), n in zip(first, strides, strict=True))
        yield f"COPY({1 + len(rest)}, {', '.join(places)});"


def _goes_on(run: Sequence[Sequence[Place]], pair: Sequence[Place]) -> bool:
    is_even = len(run) == 1 or _strides(run[-1], pair) == _strides(run[0], run[1])
    return is_even and [array for array, _ in pair] == [array for array, _ in run[0]]


def _strides(before: Sequence[Place], after: Sequence[Place]) -> list[int]:
    return [b - a for (_, a), (_, b) in zip(before, after, strict=True)]
