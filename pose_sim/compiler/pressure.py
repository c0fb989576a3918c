"""Orders groups so that few values wait for a register. A GPU has many, and pays dearly for a spill."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from pose_sim.compiler.expressions import Expressions
from pose_sim.compiler.graph import Node


def relieved(groups: Sequence[Sequence[Node]], expressions: Expressions) -> Iterator[Node]:
    """In the order given, but a group that needs no other waits until it is needed.

    And one that frees as many values as it makes comes as soon as it can.
    """
    owners = {node.index: number for number, group in enumerate(groups) for node in group}
    reads = ({each.index for node in group for each in expressions.reads(node)} for group in groups)
    inputs = [{i for i in own if owners.get(i, number) != number} for number, own in enumerate(reads)]
    readers: dict[int, set[int]] = defaultdict(set)
    for number, indices in enumerate(inputs):
        for index in indices:
            readers[index].add(number)
    made, waiting = Counter(owners[index] for index in readers), set(range(len(groups)))

    def needs(number: int) -> set[int]:
        return {owners[index] for index in inputs[number]} & waiting

    def relieves(number: int) -> bool:
        return not needs(number) and sum(readers[i] == {number} for i in inputs[number]) >= made[number]

    pending = sorted(waiting, key=lambda number: (not inputs[number], number), reverse=True)
    while pending:
        if first := needs(pending[-1]):
            pending += sorted(first, reverse=True)
        elif (number := pending.pop()) in waiting:
            waiting.remove(number)
            yield from groups[number]
            for index in inputs[number]:
                readers[index].discard(number)
            touched = (*inputs[number], *(node.index for node in groups[number]))
            pending += filter(relieves, sorted({other for index in touched for other in readers[index]}))
