"""Contact's linear model in the robot's variables, and the step's matrix with it added.

Contact with the world fills no entry that a tree's matrix lacks, so the unrolled elimination serves. Contact
between two branches does, directly or through an object, and is then eliminated in loops over a table.
"""

from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

from pose_sim.dynamics.math.linear import Row, Solution, Symmetric
from pose_sim.dynamics.math.scalar import Scalar, Scalars, maximum, minimum, negate, where
from pose_sim.dynamics.multibody.tree import Tree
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


IMPULSES = Table("impulses", 0.0)
HALVES = Table("halves", 0.0)
"""The lower triangle of a square, row by row, with half of each entry on the diagonal."""
WORK = Table("work", 0.0)
UNKNOWNS = Table("unknowns", _Unknown())
TABLES: tuple[Table[Any], ...] = (IMPULSES, HALVES, WORK, UNKNOWNS)


def add_entry(world: World, size: int, i: Scalar, j: Scalar, value: Scalar) -> None:
    """Adds it at (i, j) and at (j, i), and so twice on the diagonal."""
    place = maximum(i, j) * size + minimum(i, j)
    world.set_row(HALVES, place, world.row(HALVES, place) + value)


class Loads:
    """impulses - matrix × the variables' changes of velocity over the step."""

    def __init__(self, world: World, tree: Tree, is_touched: Scalar, crossings: Scalar) -> None:
        self.world, self.size, self.is_touched = world, len(tree.variables), is_touched
        self.pattern = _pattern(tree)
        lengths = [sum(i == row for i, _ in self.pattern) for row in range(self.size)]
        is_full = len(self.pattern) == self.size * (self.size + 1) // 2
        is_large = sum(length * length for length in lengths) > 2 * MOST_UNROLLED
        self.is_dense: Scalar = is_large or (not is_full and crossings > 0)
        """Whether the matrix is used whole, and not by the pattern."""

    def clear(self) -> None:
        world = self.world
        world.require(IMPULSES, self.size)
        world.require(HALVES, self.size**2)
        for variable in range(self.size):
            world.set_row(IMPULSES, variable, 0.0)

        def by_pattern() -> None:
            for i, j in self.pattern:
                world.set_row(HALVES, i * self.size + j, 0.0)

        def whole() -> None:
            for place in world.each(self.size**2):
                world.set_row(HALVES, place, 0.0)

        world.branch(negate(self.is_dense), by_pattern, None)
        world.branch(self.is_dense, whole, None)

    def impulses(self) -> list[Scalar]:
        return [self.world.row(IMPULSES, variable) for variable in range(self.size)]

    def entry(self, i: Scalar, j: Scalar) -> Scalar:
        return self.world.row(HALVES, maximum(i, j) * self.size + minimum(i, j)) * where(i == j, 2.0, 1.0)


class Loaded:
    """A matrix whose last unknowns are the variables, with contact's added."""

    def __init__(self, matrix: Symmetric, loads: Loads) -> None:
        self._matrix, self._loads, self._world = matrix, loads, loads.world
        self._first = len(matrix.rows) - loads.size

    def apply(self, vector: Scalars) -> list[Scalar]:
        world, zeros = self._world, [0.0] * len(vector)

        def in_loops() -> list[Scalar]:
            self._tabulate([Row(0.0, 0.0, False, value) for value in vector])
            world.call(_multiply, len(vector))
            return [world.row(UNKNOWNS, index).force for index in range(len(vector))]

        unrolled = world.branch(negate(self._loads.is_dense), lambda: self._sum().apply(vector), zeros)
        return world.branch(self._loads.is_dense, in_loops, unrolled)

    def solve(self, rows: Sequence[Row]) -> Solution:
        world, zeros = self._world, [0.0] * len(rows)

        def in_loops() -> Solution:
            self._tabulate(rows)
            world.call(_eliminate, len(rows))
            unknowns = [world.row(UNKNOWNS, index) for index in range(len(rows))]
            return Solution([each.value for each in unknowns], [each.multiplier for each in unknowns])

        unrolled = world.branch(
            negate(self._loads.is_dense), lambda: self._sum().solve(rows), Solution(zeros, zeros)
        )
        return world.branch(self._loads.is_dense, in_loops, unrolled)

    def _sum(self) -> Symmetric:
        total = self._matrix + Symmetric(0)
        for i, j in self._loads.pattern:
            total.add(self._first + i, self._first + j, self._loads.entry(i, j))
        return total

    def _tabulate(self, rows: Sequence[Row]) -> None:
        world, size, first = self._world, len(rows), self._first
        world.require(WORK, size * size)
        world.require(UNKNOWNS, size)
        for place in world.each(size * size):
            world.set_row(WORK, place, 0.0)
        for i, j, value in self._matrix.entries():
            world.set_row(WORK, i * size + j, value)
        for i in world.each(self._loads.size):
            for j in world.each(i + 1):
                place = (first + i) * size + first + j
                world.set_row(WORK, place, world.row(WORK, place) + self._loads.entry(i, j))
        for index, row in enumerate(rows):
            pinned = where(row.pinned, 1.0, 0.0)
            world.update(
                UNKNOWNS, index, diagonal=row.diagonal, force=row.force, pinned=pinned, value=row.value
            )


def _pattern(tree: Tree) -> list[tuple[int, int]]:
    """The pairs of variables that move one body together."""
    groups = [range(len(tree.variables))] if len(tree.variables) <= SMALL else []
    leaves = set(range(len(tree.bodies))) - {body.parent for body in tree.bodies}
    moving = [
        sorted(
            {
                variable
                for body in tree.path(leaf)
                for dof in tree.bodies[body].dofs
                for variable in tree.coupling[dof]
            }
        )
        for leaf in leaves
    ]
    return sorted(
        {(i, j) for group in (*groups, *moving) for j, i in combinations_with_replacement(group, 2)}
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
