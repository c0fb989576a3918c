"""What the physics sees of one world: its declared memory, and the control flow that can be traced."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Generic, Literal, Protocol, TypeVar

from pose_sim.dynamics.math.scalar import Scalar, Scalars
from pose_sim.dynamics.nests import leaves
from pose_sim.model.config.values import Number
from pose_sim.model.joint_settings import JointSettings

if TYPE_CHECKING:
    from pose_sim.dynamics.features import Features

State = TypeVar("State")
Result = TypeVar("Result")
Row = TypeVar("Row")

UNLIMITED = 1e15
"""Stands for an infinite limit, so that a limit times zero is zero."""


class Role(Enum):
    """Who writes a field, and what clears it. A snapshot holds them all."""

    PARAMETER = auto()
    """Follows from the settings."""
    INPUT = auto()
    """A command, which stands until it is changed or the world is reset."""
    STATE = auto()
    """Carried from step to step, until the world is put in another state."""
    ACTIVE_SET = auto()
    """State that only tells the solver where to start, and that new settings clear too."""
    OUTPUT = auto()
    """A result of the last step."""
    COUNT = auto()
    """Never cleared."""


@dataclass(frozen=True, eq=False)
class Field:
    """`width` numbers for each `per`. A tracked link's are a field of their own: see `of`."""

    name: str
    role: Role
    unit: str
    per: Literal["world", "dof", "variable", "play", "body", "link", "loop", "motor", "tracked link"]
    width: int = 1
    when: Callable[[Features], object] = lambda _: True
    """Whether a step with these features has it."""
    setting: Callable[[JointSettings], Number] | None = None
    """A parameter's value, if that depends on nothing but its own joint."""
    fold: int = 0
    """The power of a mimic follower's ratio with which its setting adds to its leader's. 0: it does not."""
    _own: dict[str, Field] = field(default_factory=dict, init=False, repr=False)

    def of(self, link: str) -> Field:
        if link not in self._own:
            self._own.setdefault(link, replace(self, name=f"{self.name}/{link}", per="world"))
        return self._own[link]


@dataclass(frozen=True, eq=False)
class Table(Generic[Row]):
    """Rows that are indexed at run time. The host can make room for more without compiling."""

    name: str
    blank: Row
    """A row, as a nest of numbers. Where it has an int, the column holds whole numbers."""
    shared: bool = False
    """Whether all worlds read one copy, which none can write."""
    most: int = 1 << 24
    """The rows that a world may require. float32 holds the whole numbers up to the default."""

    @cached_property
    def cells(self) -> tuple[Scalar, ...]:
        return tuple(leaves(self.blank))

    @property
    def columns(self) -> int:
        return len(self.cells)

    def columns_of(self, part: str) -> range:
        """Where the rows are named tuples."""
        blank: Any = self.blank
        start = len(list(leaves(blank[: blank._fields.index(part)])))
        return range(start, start + len(list(leaves(getattr(blank, part)))))


SHORT_OF = Field("short_of", Role.OUTPUT, "a table's number, from 1", "world")
ROWS_WANTED = Field("rows_wanted", Role.OUTPUT, "rows", "world")
PROGRESS = Field("progress", Role.OUTPUT, "steps of the present launch", "world")
PAUSE_FIELDS = (SHORT_OF, ROWS_WANTED, PROGRESS)
"""What a routine needs in order to `require` rows."""


class Memory(Protocol):
    def __getitem__(self, field: Field) -> Scalars:
        """A field as it was at the start of the step."""

    def noise(self, channel: int) -> Scalar:
        """A standard normal number, fixed by the world's seed, the step and the channel."""


class World(Memory, Protocol):
    """One world's memory, and the machine that steps it.

    Rows, states, arguments and results are nests of scalars. What a body
    works out leaves it only as its result. In lanes a body runs if any world needs it, and neither its
    result nor what it writes reaches the others.
    """

    epsilon: float
    """The relative precision of a scalar."""
    tie: float = 0.0
    """How much worse than its start a search's result may be and still count. A start has no derivative."""
    reporting: Scalar
    """Whether anyone can see this step's outputs: it is the last of a launch, or is recorded."""

    def __setitem__(self, field: Field, values: Iterable[Scalar]) -> None:
        """What a field will be from the end of the step. Not within a body."""

    def report(self, field: Field, values: Iterable[Scalar]) -> None:
        """Writes at once, within a body too, a field that the step does not read."""

    def row(self, table: Table[Row], index: Scalar) -> Row:
        """As it is now. An index beyond the table's room gives another of its rows."""

    def set_row(self, table: Table[Row], index: Scalar, row: Row) -> None: ...

    def update(self, table: Table[Any], index: Scalar, **parts: Any) -> None:
        """Writes some parts of a row that is a named tuple."""

    def require(self, table: Table[Any], rows: Scalar) -> None:
        """If the table has less room, the step ends here, and is taken again once the host has made more.

        Rows that were written stay so: a routine must come to the same end when it finds them that way.
        """

    def recall(self, value: Scalar, steps_ago: Scalar) -> Scalar:
        """What the value was a whole number of steps ago: at least one, and at most `AGE`."""

    def repeat(self, body: Callable[[State, Scalar], tuple[Result, Scalar, State]], state: State) -> Result:
        """Runs `result, again, state = body(state, passes so far)` until `again` is false.

        What only the next state needs is not worked out in the last pass.
        """

    def converge(
        self,
        body: Callable[[State, Scalar], tuple[Result, Scalar, State]],
        state: State,
        progress: Callable[[State], tuple[Scalars, Scalars]],
    ) -> Result:
        """`repeat`, for an iteration whose derivative is that of its solution and not of its passes.

        `progress` gives a state's iterate, and the step from there that is still to be taken.
        """
        return self.repeat(body, state)

    def fold(
        self, count: Scalar, body: Callable[[State, Scalar], State], state: State, start: Scalar = 0
    ) -> State:
        """Runs `state = body(state, index)` for so many indices. The start is the same in all lanes."""

    def each(self, count: Scalar, start: Scalar = 0) -> Iterator[Scalar]:
        """The same indices, for a `for` loop that only writes rows."""

    def branch(self, condition: Scalar, body: Callable[[], Result], otherwise: Result) -> Result:
        """`body() if condition else otherwise`."""

    def when(self, condition: Scalar, body: Callable[..., None], *arguments: Any) -> None:
        """`body(world, *arguments)` if the condition holds."""
        self.branch(condition, partial(body, self, *arguments), None)

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """`function(world, *arguments)`, compiled once however often it is called."""

    def alone(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """A call that lanes make one after another: for work in which each world goes its own way."""


def rows(values: Scalars, width: int) -> list[Sequence[Scalar]]:
    """A field's numbers, for each of the things that it is declared for."""
    return [values[start : start + width] for start in range(0, len(values), width)]
