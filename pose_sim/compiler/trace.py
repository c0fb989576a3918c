"""Runs the step on symbols, and keeps what its results depend on."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pose_sim.compiler.graph import Carried, Graph, Loop, Node, Scope, needed_by
from pose_sim.dynamics.math.scalar import Scalar, Scalars
from pose_sim.dynamics.world import Body, Result, State, World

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
    live = needed_by(world.stores.values())
    # A recall that is live needs its value remembered, and nothing remembered is recalled in turn.
    channels = [recall for recall in world.recalls if recall[0].index in live]
    remembered = {id(value): value for _, value in channels}
    numbers = {key: number for number, key in enumerate(remembered)}
    for node, value in channels:
        node.arguments = (numbers[id(value)], node.arguments[1])
    live |= needed_by(remembered.values())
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

    def repeat(self, body: Body[State, Result], state: State) -> Result:
        outer = self._scope
        self._scope = inner = Scope(outer.depth + 1)
        initial = [0.0, *_leaves(state)]
        passes, *inside = (Node(self.graph, "carried", (), inner) for _ in initial)
        result, again, following = body(_rebuilt(state, iter(inside)), passes)
        self._scope = outer

        loop = Loop(
            inner,
            list(map(Carried, [passes, *inside], initial, [passes + 1, *_leaves(following)])),
            again,
            [],
        )
        outer.items.append(loop)
        for carried in loop.state:
            carried.node.arguments = (carried.initial, carried.following)

        def outside(value: Scalar) -> Scalar:
            if not (isinstance(value, Node) and value.scope is inner):
                return value
            loop.results.append((Node(self.graph, "result", (value, again), outer), value))
            return loop.results[-1][0]

        rebuilt: Result = _rebuilt(result, map(outside, _leaves(result)))
        return rebuilt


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
