"""Finds the nodes that can be C++ integers: indices and counts that are the same in every lane.

The physics has one kind of scalar. This only spares it conversions, and changes no result.
"""

from collections import defaultdict
from collections.abc import Iterator

from pose_sim.compiler.blocks import Branch, Call, Fold, Repeat, Scope
from pose_sim.compiler.graph import Node
from pose_sim.compiler.trace import Program
from pose_sim.dynamics.math.scalar import Scalar, Scalars

_EXACT = ("+", "-", "*", "neg", "min", "max", "abs")


def is_integral(constant: float) -> bool:
    return abs(constant) < 2**31 and constant == int(constant)


def whole_numbers(program: Program) -> set[int]:
    """Each candidate is taken to be whole until one of its sources turns out not to be."""
    sources: dict[int, list[Scalar]] = defaultdict(list)
    for scope in (program.body, *(function.body for function in program.functions)):
        for node, values in _candidates(scope):
            sources[node.index] += values
    users, real = defaultdict(list), []
    for index, values in sources.items():
        for value in values:
            if isinstance(value, Node) and value.index in sources:
                users[value.index].append(index)
            elif type(value) is not int:
                real.append(index)
    wholes = set(sources)
    while real:
        if (index := real.pop()) in wholes:
            wholes.remove(index)
            real += users[index]
    return wholes


def _candidates(scope: Scope) -> Iterator[tuple[Node, Scalars]]:
    """Where lanes run together, whatever a condition chooses may differ between them."""
    for item in scope.items:
        if isinstance(item, Repeat | Fold | Branch):
            yield from _candidates(item.body)
        match item:
            case Node(op="room"):
                yield item, []
            case Node(op="cell", arguments=(Node(arguments=(_, table, _)), column)):
                if table.shared or scope.alone:
                    yield item, [table.cells[column]]
            case Node(op="select") if scope.alone:
                yield item, item.arguments[1:]
            case Node(op=op) if op in _EXACT:
                yield (
                    item,
                    [each for each in item.arguments if isinstance(each, Node) or not is_integral(each)],
                )
            case Call(_, function, arguments, results):
                yield from (
                    (node, [given]) for node, given in zip(function.parameters, arguments, strict=True)
                )
                if scope.alone:
                    yield from ((node, [value]) for node, value in zip(results, function.values, strict=True))
            case Branch() if scope.alone:
                yield from ((node, ends) for node, *ends in item.results)
            case Repeat() | Fold() if scope.alone:
                yield from ((node, ends) for node, *ends in item.state)
                yield from ((node, [value]) for node, value, _ in item.results)
        if isinstance(item, Fold):
            yield item.counter, []
