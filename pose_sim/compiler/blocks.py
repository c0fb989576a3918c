"""The control flow of a traced program, and its writes to memory."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from pose_sim.dynamics.math.scalar import Scalar, Scalars

if TYPE_CHECKING:
    from pose_sim.compiler.graph import Node


@dataclass(eq=False)
class Scope:
    """The program itself, or the body of a block in it."""

    depth: int = 0
    number: int = 0
    alone: bool = False
    """Whether it runs for one world, and not for a block of lanes."""
    items: list[Node | Block] = field(default_factory=list)
    writes: bool = False
    """Whether it, or a body in it, writes to memory."""
    pauses: bool = False
    """Whether the step may end in it, for want of room."""
    visible: bool = True
    """Whether what is being traced may use its nodes."""


class Carried(NamedTuple):
    """A variable of a loop."""

    node: Node
    initial: Scalar
    following: Scalar


class Export(NamedTuple):
    """A node outside a block, and the value inside that it stands for."""

    node: Node
    value: Scalar
    otherwise: Scalar = 0.0


class Repeat(NamedTuple):
    """A body that runs on its state until `again` is false in every world."""

    body: Scope
    state: list[Carried]
    again: Scalar
    results: list[Export]

    @property
    def controls(self) -> Scalars:
        return [self.again]


class Fold(NamedTuple):
    """A body that runs on its state for each value of a counter."""

    body: Scope
    state: list[Carried]
    counter: Node
    start: Scalar
    count: Scalar
    results: list[Export]

    @property
    def controls(self) -> Scalars:
        return [self.start, self.count]


class Branch(NamedTuple):
    body: Scope
    condition: Scalar
    results: list[Export]

    @property
    def controls(self) -> Scalars:
        return [self.condition]


class Function(NamedTuple):
    name: str
    body: Scope
    parameters: list[Node]
    values: Scalars


class Call(NamedTuple):
    scope: Scope
    function: Function
    arguments: Scalars
    results: list[Node]


class Write(NamedTuple):
    """Of a field's slot, or with a row, of a column of a table."""

    place: int
    value: Scalar
    row: Node | None = None


class Pause(NamedTuple):
    """Ends the step before it has stored any field."""


Block = Repeat | Fold | Branch | Call | Write | Pause
