"""The order in which a step's statements run, with its arithmetic gathered into sections."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pose_sim.compiler.blocks import Block, Branch, Call, Fold, Pause, Repeat, Scope, Write
from pose_sim.compiler.expressions import Expressions
from pose_sim.compiler.graph import Node, needed_by
from pose_sim.compiler.sections import Cut, Section, uncut
from pose_sim.compiler.trace import Program

Item = Node | Block | Section


class Parts(NamedTuple):
    """Of a body."""

    always: list[Item]
    later: list[Item]
    """What only a further pass of a `Repeat` needs."""


class Schedule(dict[Scope, Parts]):
    """Only what has an effect, and of the nodes only those that have a name."""

    def __init__(self, program: Program, expressions: Expressions, cut: Cut) -> None:
        self._live, self._expressions = program.live, expressions
        self._groups: dict[int, int] = {}
        for number, values in enumerate(program.groups):
            self._claim(values, number)
        self._ungrouped = len(program.groups)
        self._cut: Cut = uncut
        for function in program.functions:
            self._add(function.body, function.body.items)
        self._cut = cut
        self._add(program.body, program.body.items)

    def _claim(self, values: Iterable[Node], number: int) -> None:
        """A group has all the arithmetic that it needs and that no earlier group does."""
        pending = [node for node in values if node.index in self._live]
        while pending:
            node = pending.pop()
            if node.index not in self._groups and self._expressions.is_plain(node):
                self._groups[node.index] = number
                pending += (each for each in node.arguments if isinstance(each, Node))

    def _add(self, scope: Scope, always: Iterable[Node | Block], later: Iterable[Node | Block] = ()) -> None:
        self[scope] = Parts(list(self._ordered(always)), list(self._ordered(later)))

    def _ordered(self, items: Iterable[Node | Block]) -> Iterator[Item]:
        """No node passes a block. Between two blocks, they come group by group."""
        run: dict[int, Node] = {}
        for item in filter(self._has_effect, items):
            if isinstance(item, Node) and self._expressions.is_plain(item):
                run[item.index] = item
                continue
            if not isinstance(item, Node) or any(each.index in run for each in self._expressions.reads(item)):
                yield from self._by_group(run.values())
                run = {}
            if isinstance(item, Repeat):
                self._add(item.body, *self._split(item))
            elif isinstance(item, Fold | Branch):
                self._add(item.body, item.body.items)
            yield item
        yield from self._by_group(run.values())

    def _by_group(self, run: Iterable[Node]) -> Iterator[Item]:
        def group(node: Node) -> int:
            return self._groups.get(node.index, self._ungrouped)

        groups = [list(members) for _, members in itertools.groupby(sorted(run, key=group), group)]
        return self._cut(groups, self._expressions)

    def _has_effect(self, item: Node | Block) -> bool:
        match item:
            case Node():
                return item.index in self._live and not self._expressions.is_inlined(item)
            case Write() | Pause():
                return True
            case Call():
                return item.function.body.writes or any(node.index in self._live for node in item.results)
        return item.body.writes or any(result.node.index in self._live for result in item.results)

    def _split(self, loop: Repeat) -> tuple[list[Node | Block], list[Node | Block]]:
        if loop.body.writes:
            return loop.body.items, []
        blocks = [item for item in loop.body.items if not isinstance(item, Node | Write | Pause)]
        inner = [each if isinstance(each, Node) else each.node for block in blocks for each in block.results]
        ends = [
            loop.again,
            *(result.value for result in loop.results if result.node.index in self._live),
            *(node for node in inner if node.index in self._live),
        ]
        needed = needed_by(ends, within_a_pass_of=loop.body)
        parts: tuple[list[Node | Block], list[Node | Block]] = [], []
        for item in loop.body.items:
            parts[isinstance(item, Node) and item.index not in needed].append(item)
        return parts
