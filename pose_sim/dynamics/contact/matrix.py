"""Contact's linear model in the robot's variables, and the step's matrix with it added.

Contact with the world fills no entry that a tree's matrix lacks, so the unrolled elimination serves. Contact
between two branches does, directly or through an object, and is then eliminated in loops over a table.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from pose_sim.dynamics.math.linear import Row, Solution, Symmetric
from pose_sim.dynamics.math.scalar import Scalar, Scalars, maximum, minimum, negate, where
from pose_sim.dynamics.world import Table, World

SMALL = 14
"""Up to so many variables, every entry is unrolled."""
MOST_UNROLLED = 12_000
"""Products in an elimination, beyond which it always runs in loops."""


class _Unknown(NamedTuple):
    diagonal: Scalar = 0.0
    force: Scalar = 0.0
    pinned: Scalar = 0.0
    value: Scalar = 0.0
    inverse: Scalar = 0.0
    multiplier: Scalar = 0.0


CROSSINGS = Table("crossings", 0.0)
"""What couples branches: the lower triangle of a square, row by row, with half of its diagonal."""
WORK = Table("work", 0.0)
UNKNOWNS = Table("unknowns", _Unknown())
TABLES: tuple[Table[Any], ...] = (CROSSINGS, WORK, UNKNOWNS)


def clear_crossings(world: World, size: int) -> None:
    world.require(CROSSINGS, size * size)
    for place in world.each(size * size):
        world.set_row(CROSSINGS, place, 0.0)


def add_crossing(world: World, size: int, i: Scalar, j: Scalar, value: Scalar) -> None:
    """Adds it at (i, j) and at (j, i), and so twice on the diagonal."""
    place = maximum(i, j) * size + minimum(i, j)
    world.set_row(CROSSINGS, place, world.row(CROSSINGS, place) + value)


def _crossing(world: World, size: int, i: Scalar, j: Scalar) -> Scalar:
    return world.row(CROSSINGS, i * size + j) * where(i == j, 2.0, 1.0)


class Loads:
    """The mass matrix with contact's added, and contact's impulses if no velocity changed."""

    def __init__(
        self, world: World, matrix: Symmetric, impulses: Scalars, is_touched: Scalar, is_crossed: Scalar
    ) -> None:
        self.world, self.matrix, self.impulses, self.is_touched = world, matrix, impulses, is_touched
        self.size = size = len(impulses)
        self.is_crossed: Scalar = is_crossed
        """Whether CROSSINGS has more of the matrix."""
        if size <= SMALL:
            pairs = [(i, j) for i in range(size) for j in range(i + 1)]
            entries = world.branch(
                is_crossed, lambda: [_crossing(world, size, *pair) for pair in pairs], [0.0] * len(pairs)
            )
            for (i, j), entry in zip(pairs, entries, strict=True):
                matrix.add(i, j, entry)
            self.is_crossed = False


class Loaded:
    """A matrix whose last unknowns are the variables, with the crossings added."""

    def __init__(self, matrix: Symmetric, loads: Loads) -> None:
        self._matrix, self._loads, self._world = matrix, loads, loads.world
        self._first = len(matrix.rows) - loads.size
        self._is_dense = loads.is_crossed | (
            sum(len(row) ** 2 for row in loads.matrix.rows) > 2 * MOST_UNROLLED
        )

    def apply(self, vector: Scalars) -> list[Scalar]:
        world, zeros = self._world, [0.0] * len(vector)

        def in_loops() -> list[Scalar]:
            self._tabulate([Row(0.0, 0.0, False, value) for value in vector])
            world.call(_multiply, len(vector))
            return [world.row(UNKNOWNS, index).force for index in range(len(vector))]

        unrolled = world.branch(negate(self._is_dense), lambda: self._matrix.apply(vector), zeros)
        return world.branch(self._is_dense, in_loops, unrolled)

    def solve(self, rows: Sequence[Row]) -> Solution:
        world, zeros = self._world, [0.0] * len(rows)

        def in_loops() -> Solution:
            self._tabulate(rows)
            world.call(_eliminate, len(rows))
            unknowns = [world.row(UNKNOWNS, index) for index in range(len(rows))]
            return Solution([each.value for each in unknowns], [each.multiplier for each in unknowns])

        unrolled = world.branch(
            negate(self._is_dense), lambda: self._matrix.solve(rows), Solution(zeros, zeros)
        )
        return world.branch(self._is_dense, in_loops, unrolled)

    def _tabulate(self, rows: Sequence[Row]) -> None:
        world, size, first = self._world, len(rows), self._first
        world.require(WORK, size * size)
        world.require(UNKNOWNS, size)
        for place in world.each(size * size):
            world.set_row(WORK, place, 0.0)
        for i, j, value in self._matrix.entries():
            world.set_row(WORK, i * size + j, value)
        for i in world.each(where(self._loads.is_crossed, self._loads.size, 0)):
            for j in world.each(i + 1):
                place = (first + i) * size + first + j
                world.set_row(WORK, place, world.row(WORK, place) + _crossing(world, self._loads.size, i, j))
        for index, row in enumerate(rows):
            pinned = where(row.pinned, 1.0, 0.0)
            world.update(
                UNKNOWNS, index, diagonal=row.diagonal, force=row.force, pinned=pinned, value=row.value
            )


def _multiply(world: World, size: Scalar) -> None:
    for i in world.each(size):

        def add(total: Scalar, j: Scalar, i: Scalar = i) -> Scalar:
            return (
                total + world.row(WORK, maximum(i, j) * size + minimum(i, j)) * world.row(UNKNOWNS, j).value
            )

        world.update(UNKNOWNS, i, force=world.fold(size, add, 0.0))


def _eliminate(world: World, size: Scalar) -> None:
    """As `Symmetric.solve` does, passing over zeros."""
    for turn in world.each(size):
        k = size - 1 - turn
        own = world.row(UNKNOWNS, k)
        diagonal = world.row(WORK, k * size + k) + own.diagonal
        inverse = where(own.pinned > 0, 0.0, 1 / diagonal)
        alone = where(own.pinned > 0, own.value, own.force * inverse)
        world.update(UNKNOWNS, k, diagonal=diagonal, inverse=inverse, value=alone)
        for i in world.each(k):
            world.when(world.row(WORK, k * size + i) != 0, _subtract, size, k, i, inverse, alone)

    for k in world.each(size):

        def add(total: Scalar, i: Scalar, k: Scalar = k) -> Scalar:
            return total + world.row(WORK, k * size + i) * world.row(UNKNOWNS, i).value

        coupled, own = world.fold(k, add, 0.0), world.row(UNKNOWNS, k)
        value = own.value - own.inverse * coupled
        world.update(UNKNOWNS, k, value=value, multiplier=own.force - coupled - own.diagonal * value)


def _subtract(world: World, size: Scalar, k: Scalar, i: Scalar, inverse: Scalar, alone: Scalar) -> None:
    coupling = world.row(WORK, k * size + i)
    share = coupling * inverse
    world.update(UNKNOWNS, i, force=world.row(UNKNOWNS, i).force - coupling * alone)
    for j in world.each(i + 1):
        world.set_row(
            WORK, i * size + j, world.row(WORK, i * size + j) - share * world.row(WORK, k * size + j)
        )
