"""The inertia of the step's variables, as a matrix or as a chain of articulated bodies."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

from pose_sim.dynamics.math.linear import Pivot, Row, Solution, Symmetric
from pose_sim.dynamics.math.scalar import TINY, Scalar, Scalars, dot, is_zero, together
from pose_sim.dynamics.math.spatial import AXES, EYE, MASSLESS, ZERO, Inertia, Spatial, Transform
from pose_sim.dynamics.multibody.rigid_body import Placements, crba, rnea
from pose_sim.dynamics.multibody.tree import WORLD, Tree

DEEP = 8
"""From this mean number of ancestors, articulated bodies take fewer operations than a matrix."""

_MOTIONS = [*(Spatial(linear=axis) for axis in AXES), *(Spatial(angular=axis) for axis in AXES)]

Substitution = list[dict[int, Scalar]]
"""Each old unknown as a linear combination of new ones."""


def is_deep(tree: Tree) -> bool:
    return sum(len(tree.path(body)) for body in range(len(tree.bodies))) > DEEP * len(tree.bodies)


def mass_matrix(
    tree: Tree, placements: Placements, inertias: Mapping[int, Inertia], armatures: Scalars, epsilon: float
) -> Symmetric:
    return of_variables(tree, crba(tree, placements, inertias), armatures, epsilon)


def of_variables(tree: Tree, of_dofs: Symmetric, armatures: Scalars, epsilon: float) -> Symmetric:
    matrix = of_dofs.substituted(tree.coupling, len(tree.variables))
    for index, armature in enumerate(armatures):
        matrix.add(index, index, armature + _guard(matrix[index, index], epsilon))
    return matrix


def geared(values: Scalars, gearing: Sequence[Mapping[int, float]], size: int) -> Symmetric:
    """Aᵀ diag(values) A: the inertias or dampings of motors whose speeds are A times `size` velocities."""
    diagonal = Symmetric(len(values))
    for motor, value in enumerate(values):
        diagonal.add(motor, motor, value)
    return diagonal.substituted(gearing, size)


def _guard(diagonal: Scalar, epsilon: float) -> Scalar:
    """Massless links make the matrix singular in some poses. Rounding must not make it negative."""
    return 8 * epsilon * diagonal + TINY


class Articulated:
    """The same matrix, never formed: Featherstone's algorithm, whose cost is linear in the bodies.

    Each subtree is a quadratic form in its body's motion and in the variables that it shares with
    the rest, as mimic joints do. A variable is eliminated at the body that carries all its joints.
    """

    def __init__(
        self,
        tree: Tree,
        placements: Placements,
        inertias: Mapping[int, Inertia],
        armatures: Scalars,
        epsilon: float,
    ) -> None:
        self._tree, self._placements, self._inertias = tree, placements, inertias
        self._armatures, self._epsilon = armatures, epsilon
        self._count = len(tree.variables)
        """The unknowns are the variables, then the six of one body's motion."""
        carriers: dict[int, set[int]] = {}
        for index, body in enumerate(tree.bodies):
            for variable in (variable for dof in body.dofs for variable in tree.coupling[dof]):
                carriers[variable] = carriers.get(variable, set(tree.path(index))) & set(tree.path(index))
        self._completed = defaultdict(list)
        for variable in sorted(carriers, reverse=True):
            self._completed[max(carriers[variable], default=WORLD)].append(variable)

    def apply(self, vector: Scalars) -> list[Scalar]:
        tree = self._tree
        forces = rnea(tree, self._placements, self._inertias, ZERO, accelerations=tree.dof_velocities(vector))
        return [
            f + a * v for f, a, v in zip(tree.variable_forces(forces), self._armatures, vector, strict=True)
        ]

    def solve(self, rows: Sequence[Row]) -> Solution:
        size, bodies = self._count + 6, self._tree.bodies
        forms: dict[int, _Form] = defaultdict(lambda: _Form(Symmetric(size), [0.0] * size))
        pivots = {}
        for index in reversed(range(len(bodies))):
            form = forms[index]
            form.add_inertia(self._inertias.get(index, MASSLESS), self._count)
            form = form.substituted(self._through_joint(index))
            pivots[index] = self._eliminate(form, index, rows)
            for change in self._from_parent(index):
                form = form.substituted(change)
            forms[bodies[index].parent].add(form)
            together(*(value for _, _, value in form.matrix.entries()), *form.forces[self._count :])

        solution, motions = Solution([0.0] * size, [0.0] * size), {WORLD: [0.0] * 6}
        for pivot in reversed(self._eliminate(forms[WORLD], WORLD, rows)):
            pivot.substitute(solution)
        for index, body in enumerate(bodies):
            solution.values[self._count :] = motions[body.parent]
            for change in reversed(self._from_parent(index)):
                solution.values[self._count :] = self._motion(change, solution)
            for pivot in reversed(pivots[index]):
                pivot.substitute(solution)
            motions[index] = self._motion(self._through_joint(index), solution)
            together(*motions[index])
        return Solution(solution.values[: self._count], solution.multipliers[: self._count])

    def _eliminate(self, form: _Form, body: int, rows: Sequence[Row]) -> list[Pivot]:
        pivots = []
        for index in self._completed[body]:
            form.matrix.add(
                index, index, self._armatures[index] + _guard(form.matrix[index, index], self._epsilon)
            )
            pivots.append(form.matrix.eliminate(index, rows[index], form.forces))
        return pivots

    def _motion(self, change: Substitution, solution: Solution) -> list[Scalar]:
        return [dot(row.values(), (solution.values[i] for i in row)) for row in change[self._count :]]

    def _through_joint(self, index: int) -> Substitution:
        """A body's motion is that of its joint frame plus the joint's own."""
        change: Substitution = [{unknown: 1.0} for unknown in range(self._count + 6)]
        for dof, axis in zip(self._tree.bodies[index].dofs, self._placements[index].axes, strict=True):
            for row, rate in zip(change[self._count :], (*axis.linear, *axis.angular), strict=True):
                row |= {v: rate * ratio for v, ratio in self._tree.coupling[dof].items() if not is_zero(rate)}
        return change

    def _from_parent(self, index: int) -> list[Substitution]:
        """A turn and then a shift, which take fewer operations apart than together."""
        frame, kept = self._placements[index].parent_from_body, [{i: 1.0} for i in range(self._count)]
        if self._tree.bodies[index].parent == WORLD:
            return [[*kept, *({} for _ in range(6))]]
        changes = []
        for part in (Transform(frame.rotation.transpose(), ZERO), Transform(EYE, -frame.translation)):
            columns = [(*moved.linear, *moved.angular) for moved in map(part.motion, _MOTIONS)]
            rows = [
                {self._count + j: c[i] for j, c in enumerate(columns) if not is_zero(c[i])} for i in range(6)
            ]
            changes.append([*kept, *rows])
        return changes


class _Form:
    """x' matrix x / 2 - forces' x."""

    def __init__(self, matrix: Symmetric, forces: list[Scalar]) -> None:
        self.matrix, self.forces = matrix, forces

    def add(self, other: _Form) -> None:
        self.matrix += other.matrix
        self.forces = [a + b for a, b in zip(self.forces, other.forces, strict=True)]

    def add_inertia(self, inertia: Inertia, first: int) -> None:
        for i, motion in enumerate(_MOTIONS):
            for j, other in enumerate(_MOTIONS[: i + 1]):
                self.matrix.add(first + i, first + j, other.dot(inertia.momentum(motion)))

    def substituted(self, change: Substitution) -> _Form:
        forces: list[Scalar] = [0.0] * len(change)
        for row, force in zip(change, self.forces, strict=True):
            for index, ratio in row.items():
                forces[index] = forces[index] + force * ratio
        return _Form(self.matrix.substituted(change, len(change)), forces)
