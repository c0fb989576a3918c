"""Places, in one array, the values that enter or leave a section. A place is used again once it is free."""

import heapq
import itertools
from collections.abc import Iterable, Iterator, Sequence

from pose_sim.compiler.blocks import Branch, Call, Fold, Repeat, Write
from pose_sim.compiler.expressions import Expressions
from pose_sim.compiler.graph import Node
from pose_sim.compiler.schedule import Item, Schedule
from pose_sim.compiler.sections import Section
from pose_sim.compiler.trace import Program
from pose_sim.dynamics.math.scalar import Scalar


class Scratch:
    def __init__(self, program: Program, schedule: Schedule, expressions: Expressions) -> None:
        self._live, self._schedule, self._expressions = program.live, schedule, expressions
        self._now, self._born, self._last_read = 0, dict[int, int](), dict[int, int]()
        """Times count the statements, in the order of the text."""
        self.sections: list[Section] = []
        self._bodies: list[tuple[int, list[Node]]] = []
        """Those that are open: when each began, and what it reads from before that."""
        self.aliases: dict[int, Node] = {}
        """The results of loops, which stay where the last pass left them."""
        self._walk(schedule[program.body].always)
        self._statement([*program.stores.values(), *program.remembered])
        self.places: dict[int, int] = {}
        self.size = self._allocate()
        self.places |= {i: self.places[v.index] for i, v in self.aliases.items() if v.index in self.places}

    def _walk(self, items: Iterable[Item]) -> None:
        for item in items:
            match item:
                case Section():
                    self.sections.append(item)
                    self._statement(itertools.chain(*item.inputs), itertools.chain(*item.outputs))
                case Node():
                    self._statement(self._expressions.reads(item), [item])
                case Write():
                    self._statement([item.value])
                case Call():
                    self._statement(item.arguments, item.results)
                case Repeat() | Fold() | Branch():
                    self._block(item)

    def _block(self, block: Repeat | Fold | Branch) -> None:
        results = [each for each in block.results if each.node.index in self._live]
        state = [] if isinstance(block, Branch) else [s for s in block.state if s.node.index in self._live]
        variables = [*(each.node for each in state), *([block.counter] if isinstance(block, Fold) else [])]
        self._statement([each.initial for each in state], variables)
        outer: list[Node] = []
        self._bodies.append((self._now, outer))
        for part in self._schedule[block.body]:
            self._walk(part)
        self._bodies.pop()
        if isinstance(block, Repeat) and (block.body.alone or not block.body.writes):
            self.aliases |= {node.index: self._origin(value) for node, value, _ in results}
        ends = [
            *variables,
            *(each.following for each in state),
            *(end for _, *ends in results for end in ends),
        ]
        self._statement([*outer, *block.controls, *ends], (each.node for each in results))

    def _origin(self, node: Node) -> Node:
        return self.aliases.get(node.index, node)

    def _statement(self, reads: Iterable[Scalar], defines: Iterable[Node] = ()) -> None:
        self._born.update((node.index, self._now) for node in defines if node.index not in self.aliases)
        for node in (self._origin(value) for value in reads if isinstance(value, Node)):
            if node.index in self._born:
                self._last_read[node.index] = self._now
                if self._bodies and self._born[node.index] < self._bodies[-1][0]:
                    self._bodies[-1][1].append(node)
        self._now += 1

    def _columns(self) -> Iterator[Sequence[int]]:
        """Values that lie side by side, so that a loop steps through them. Each is in only one."""
        written = [[node.index for node in column] for each in self.sections for column in each.outputs]
        written = [column for column in written if any(index in self._last_read for index in column)]
        read = [
            [self._origin(node).index for node in column]
            for each in self.sections
            for column in each.inputs
            if isinstance(column[0], Node) and column[0].op != "load"
        ]
        of_loops = [column for column in (*written, *sorted(read, key=len, reverse=True)) if len(column) > 1]
        placed: set[int] = set()
        for column in (*of_loops, *written, *read):
            if rest := [index for index in dict.fromkeys(column) if index not in placed]:
                placed.update(rest)
                yield rest

    def _allocate(self) -> int:
        taken, due = bytearray(), list[tuple[int, int]]()
        for birth, column in sorted((min(map(self._born.__getitem__, c)), c) for c in self._columns()):
            while due and due[0][0] < birth:
                taken[heapq.heappop(due)[1]] = 0
            start = (taken + bytes(len(column))).find(bytes(len(column)))
            taken[start : start + len(column)] = b"\1" * len(column)
            for place, index in enumerate(column, start):
                self.places[index] = place
                heapq.heappush(due, (self._last_read.get(index, self._born[index]), place))
        return len(taken)
