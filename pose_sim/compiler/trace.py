"""Runs the step on symbols, and keeps what its results depend on."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pose_sim.compiler.graph import Carried, Graph, Loop, Node, Scope
from pose_sim.dynamics.scalar import Scalar, Scalars
from pose_sim.dynamics.world import State, World

Layout = Mapping[str, slice]
"""Each field's slots in a world's memory."""


def lay_out(sizes: Mapping[str, int]) -> Layout:
    layout, start = {}, 0
    for name, size in sizes.items():
        layout[name] = slice(start, start + size)
        start += size
    return layout


def slot_count(layout: Layout) -> int:
    return int(max(slots.stop for slots in layout.values()))


@dataclass(frozen=True)
class Program:
    body: Scope
    stores: Mapping[int, Scalar]
    """What each slot that changes holds after the step."""
    remembered: Scalars
    """What each channel of the history keeps of this step."""
    live: set[int]
    """The indices of the nodes that those depend on."""


def trace(step: Callable[[World], None], layout: Layout, epsilon: float) -> Program:
    world = _TracedWorld(layout, epsilon)
    step(world)
    live = world.needed_by(world.stores.values())
    # A recall that is live needs its value remembered, and nothing remembered is recalled in turn.
    channels = [recall for recall in world.recalls if recall[0].index in live]
    remembered = {id(value): value for _, value in channels}
    numbers = {key: number for number, key in enumerate(remembered)}
    for node, value in channels:
        node.arguments = (numbers[id(value)], node.arguments[1])
    live |= world.needed_by(remembered.values())
    return Program(world.graph.root, world.stores, list(remembered.values()), live)


class _TracedWorld:
    def __init__(self, layout: Layout, epsilon: float) -> None:
        self.epsilon = epsilon
        self.graph = Graph(epsilon)
        self.stores: dict[int, Scalar] = {}
        self.recalls: list[tuple[Node, Scalar]] = []
        self._slots = {name: range(slots.start, slots.stop) for name, slots in layout.items()}
        self._fields = {
            name: [self.graph.node("load", slot) for slot in slots] for name, slots in self._slots.items()
        }
        self._scope = self.graph.root
        self._sources: dict[int, Scalars] = {}
        """What the nodes that stand for a loop's state depend on."""

    def __getitem__(self, field: str) -> Scalars:
        return self._fields[field]

    def __setitem__(self, field: str, values: Iterable[Scalar]) -> None:
        for slot, before, value in zip(self._slots[field], self._fields[field], values, strict=True):
            if value is not before:
                self.stores[slot] = value

    def noise(self, channel: int) -> Scalar:
        return self.graph.node("noise", channel, self["seed"][0])

    def recall(self, value: Scalar, steps_ago: Scalar) -> Scalar:
        if not isinstance(value, Node):
            return value
        node = self.graph.node("recall", value.index, steps_ago)
        self.recalls.append((node, value))
        return node

    def repeat(self, body: Callable[[State, Scalar], tuple[State, Scalar]], state: State) -> State:
        outer = self._scope
        loop = Loop(Scope(outer.depth + 1))
        initial = [0.0, *_leaves(state)]
        inside = [Node(self.graph, "carried", (), loop.body) for _ in initial]

        self._scope = loop.body
        following, loop.again = body(_rebuilt(state, iter(inside[1:])), inside[0])
        self._scope = outer

        results = []
        for first, node, then in zip(initial, inside, [inside[0] + 1, *_leaves(following)], strict=True):
            after = Node(self.graph, "result", (), outer)
            loop.carried.append(Carried(first, node, then, after))
            self._sources[node.index] = (first, then)
            self._sources[after.index] = (node, loop.again)
            results.append(first if then is node else after)
        outer.items.append(loop)
        rebuilt: State = _rebuilt(state, iter(results[1:]))
        return rebuilt

    def needed_by(self, results: Iterable[Scalar]) -> set[int]:
        live, pending = set(), list(results)
        while pending:
            node = pending.pop()
            if isinstance(node, Node) and node.index not in live:
                live.add(node.index)
                pending += self._sources.get(node.index, node.arguments)
        return live


def _leaves(nest: Any) -> Iterator[Scalar]:
    if isinstance(nest, list | tuple):
        for item in nest:
            yield from _leaves(item)
    else:
        yield nest


def _rebuilt(nest: Any, leaves: Iterator[Scalar]) -> Any:
    if not isinstance(nest, list | tuple):
        return next(leaves)
    items = [_rebuilt(item, leaves) for item in nest]
    return type(nest)(*items) if isinstance(nest, tuple) else items
