"""Sparse symmetric systems, solved by elimination, in which any unknown may be prescribed instead."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

from pose_sim.dynamics.math.scalar import Scalar, Scalars, dot, is_zero, together, where


class Row(NamedTuple):
    """What one unknown adds to its own equation.

    Where `pinned` holds, the unknown is `value`, and the solve finds the reaction that keeps it there.
    """

    diagonal: Scalar
    force: Scalar
    pinned: Scalar = False
    value: Scalar = 0.0


class Solution(NamedTuple):
    values: list[Scalar]
    multipliers: list[Scalar]
    """The Lagrange multiplier of each unknown that is pinned: the force that it puts on its pin."""


class Solvable(Protocol):
    def solve(self, rows: Sequence[Row]) -> Solution: ...


class System(Solvable, Protocol):
    """A symmetric matrix, however it is kept."""

    def apply(self, vector: Scalars) -> list[Scalar]: ...


class Pivot(NamedTuple):
    """An eliminated unknown, ready to be found from those that were eliminated after it."""

    unknown: int
    row: Row
    couplings: Mapping[int, Scalar]
    inverse: Scalar
    alone: Scalar
    """Its value if all those others were zero."""

    def substitute(self, solution: Solution) -> None:
        others = sorted(self.couplings)  # The one that was found last is not needed until last.
        coupled = dot((self.couplings[i] for i in others), (solution.values[i] for i in others))
        solution.values[self.unknown] = value = self.alone - self.inverse * coupled
        solution.multipliers[self.unknown] = self.row.force - coupled - self.row.diagonal * value
        together(value, solution.multipliers[self.unknown])


class Symmetric:
    """A symmetric matrix that stores the entries on and below its diagonal which may be non-zero."""

    def __init__(self, size: int) -> None:
        self.rows: list[dict[int, Scalar]] = [{} for _ in range(size)]

    def __getitem__(self, index: tuple[int, int]) -> Scalar:
        return self.rows[max(index)].get(min(index), 0.0)

    def __add__(self, other: Symmetric) -> Symmetric:
        total = Symmetric(max(len(self.rows), len(other.rows)))
        for i, j, value in (*self.entries(), *other.entries()):
            total.add(i, j, value)
        return total

    def entries(self) -> Iterator[tuple[int, int, Scalar]]:
        return ((i, j, value) for i, row in enumerate(self.rows) for j, value in row.items())

    def add(self, i: int, j: int, value: Scalar) -> None:
        if not is_zero(value):
            self.rows[max(i, j)][min(i, j)] = self[i, j] + value

    def apply(self, vector: Scalars) -> list[Scalar]:
        product: list[Scalar] = [0.0] * len(self.rows)
        for i, j, value in self.entries():
            product[i] = product[i] + value * vector[j]
            if i != j:
                product[j] = product[j] + value * vector[i]
        return product

    def substituted(self, old_from_new: Sequence[Mapping[int, Scalar]], size: int) -> Symmetric:
        """The same quadratic form in new unknowns, each old one being a linear combination of them."""
        result = Symmetric(size)
        for i, j, value in self.entries():
            for a, a_ratio in old_from_new[i].items():
                for b, b_ratio in old_from_new[j].items():
                    if i != j or b <= a:
                        result.add(a, b, value * (a_ratio * b_ratio * (2.0 if i != j and a == b else 1.0)))
        return result

    def eliminate(self, index: int, row: Row, forces: list[Scalar]) -> Pivot:
        """Take one unknown out of this matrix and out of its right-hand side."""
        couplings, self.rows[index] = self.rows[index], {}
        couplings |= {i: later.pop(index) for i, later in enumerate(self.rows) if index in later}
        row = row._replace(diagonal=couplings.pop(index, 0.0) + row.diagonal, force=forces[index] + row.force)
        inverse = where(row.pinned, 0.0, 1 / row.diagonal)
        alone = where(row.pinned, row.value, row.force * inverse)
        together(inverse, alone, *couplings.values())
        forces[index] = 0.0
        for i, coupling in couplings.items():
            forces[i] = forces[i] - coupling * alone
            for j, other in couplings.items():
                if j <= i:
                    self.add(i, j, -(coupling * inverse * other))
        return Pivot(index, row, couplings, inverse, alone)

    def solve(self, rows: Sequence[Row]) -> Solution:
        """Eliminate from the last unknown to the first, which for a tree creates no new entries."""
        reduced, forces = self + Symmetric(len(rows)), [0.0] * len(rows)
        pivots = [reduced.eliminate(index, rows[index], forces) for index in reversed(range(len(rows)))]
        solution = Solution([0.0] * len(rows), [0.0] * len(rows))
        for pivot in reversed(pivots):
            pivot.substitute(solution)
        return solution
