"""Extra joints, as equalities on the positions at the end of the step."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import NamedTuple

from pose_sim.dynamics import fields
from pose_sim.dynamics.math.linear import Symmetric
from pose_sim.dynamics.math.scalar import (
    TINY,
    Scalar,
    Scalars,
    clamp,
    dot,
    is_zero,
    largest,
    minimum,
    sqrt,
    where,
)
from pose_sim.dynamics.multibody.gap import Gap
from pose_sim.dynamics.multibody.kinematics import Kinematics
from pose_sim.dynamics.multibody.tree import Tree
from pose_sim.dynamics.world import UNLIMITED, World, rows

RADIANS_PER_METRE = 4.0
"""A gap's angle closes this much faster than its distance."""
SINGULAR = (2e-3, 0.05)
"""The range of the angle, in radians, within which a loop counts as being in a singular pose."""
REST_SLACK = 0.01
"""A gap that cannot close may widen by this share: a linkage pulled taut has to sag to carry any load."""


class _Row(NamedTuple):
    gap: Gap
    axis: int
    wanted: Scalar
    """What is left of it at the end of the step."""
    holds: Scalar


class Closures:
    """The extra joints during one step: one more unknown, a Lagrange multiplier, for each row that can move.

    Their forces act along the directions at the start of the step. Those at its end gain energy.
    """

    def __init__(self, world: World, start: Kinematics, inertia: Symmetric) -> None:
        tree = start.tree
        (self._h,), (self._rate,) = world[fields.TIME_STEP], world[fields.STEP_RATE]
        self._rows: list[_Row] = []
        self.compliances: list[Scalar] = []
        """What each row adds to the diagonal. It keeps rows solvable that limits or other loops repeat."""
        softness = max(1e-10, 30 * world.epsilon)
        self._gaps = [Gap(loop, start) for loop in tree.loops]
        settings = world[fields.ATTACHED], world[fields.CLOSING_SPEED], rows(world[fields.REST_GAP], 6)
        for gap, attached, speed, rest in zip(self._gaps, *settings, strict=True):
            axes = [axis for axis in gap.rows if not all(map(is_zero, gap.jacobian[axis]))]
            strengths = list(_strengths(world, tree, gap, axes))
            # Near a singular pose a little closing takes a lot of joint motion, so it goes slower.
            pace = functools.reduce(minimum, (where(s > 0, 2 * s, 1.0) for s in strengths), 1.0)
            wanted = dict(_closing(gap, axes, rest, self._h * speed * pace))
            mobilities = [
                sum(1 / inertia[index, index] for index in tree.coupling[dof]) for dof, _ in gap.motions
            ]
            sliding = dot(mobilities, (motion.linear.dot(motion.linear) for _, motion in gap.motions))
            turning = dot(mobilities, (motion.angular.dot(motion.angular) for _, motion in gap.motions))
            for axis, strength in zip(axes, strengths, strict=True):
                holds, mobility = (
                    (strength > 0) & (attached > 0),
                    sliding + 1e-4 * turning if axis < 3 else turning,
                )
                self._rows.append(_Row(gap, axis, wanted[axis], holds))
                self.compliances.append(-where(holds, softness * mobility, UNLIMITED * UNLIMITED))

    def bordered(self, matrix: Symmetric) -> Symmetric:
        """The matrix with the multipliers as its first unknowns, which are eliminated last."""
        count = len(self._rows)
        result = Symmetric(count + len(matrix.rows))
        for i, j, value in matrix.entries():
            result.add(count + i, count + j, value)
        for index, (gap, axis, _, _) in enumerate(self._rows):
            for variable, rate in enumerate(gap.jacobian[axis]):
                result.add(count + variable, index, rate)
        return result

    def impulses(self, multipliers: Scalars) -> list[Scalar]:
        """What each extra joint gave its second frame, at that frame's origin, in the first one's axes."""
        along: dict[Gap, list[Scalar]] = {gap: [0.0] * 6 for gap in self._gaps}
        for row, multiplier in zip(self._rows, multipliers, strict=True):
            along[row.gap][row.axis] = where(row.holds, -multiplier, 0.0)
        return [value for gap, forces in along.items() for value in gap.wrench(forces).pack()]

    def corrections(self, end: Kinematics, velocities: Scalars, to_first_order: Scalar) -> list[Scalar]:
        """The change in each row's rate that would leave its gap as it should be at the end of the step."""
        ends = {gap: gap.at(end) for gap in dict.fromkeys(row.gap for row in self._rows)}
        corrections = []
        for gap, axis, wanted, holds in self._rows:
            predicted = gap.value[axis] + self._h * dot(gap.jacobian[axis], velocities)
            miss = wanted - where(to_first_order, predicted, ends[gap][axis])
            corrections.append(where(holds, miss * self._rate, 0.0))
        return corrections


def _closing(gap: Gap, axes: list[int], rest: Scalars, distance: Scalar) -> Iterator[tuple[int, Scalar]]:
    """Each row after closing straight towards its rest, by at most a distance."""
    for linear, reach in ((True, distance), (False, distance * RADIANS_PER_METRE)):
        group = [axis for axis in axes if (axis < 3) == linear]
        offsets = [(gap.value[axis] - rest[axis], REST_SLACK * abs(rest[axis])) for axis in group]
        # With no slack, the clamp of a closed gap would be on both its bounds, and have no derivative.
        excess = [offset - where(slack > 0, clamp(offset, -slack, slack), 0.0) for offset, slack in offsets]
        share = minimum(1.0, reach / (sqrt(dot(excess, excess)) + TINY))
        yield from ((axis, gap.value[axis] - share * part) for axis, part in zip(group, excess, strict=True))


def _strengths(world: World, tree: Tree, gap: Gap, axes: list[int]) -> Iterator[Scalar]:
    """How much each row says that the ones before it do not, by Gram-Schmidt: about 1, or down to 0.

    One that says nothing is redundant, as in a planar loop, or within a step of a singular pose, as in
    a flat parallelogram. Its direction is then meaningless, and only a violent kick could act along it.
    """
    turns = [(dof, motion) for dof, motion in gap.motions if not all(map(is_zero, motion.angular))]
    lever = sqrt(sum(motion.linear.dot(motion.linear) for _, motion in turns) / max(len(turns), 1) + 1e-8)
    travel = 1.5 * world[fields.TIME_STEP][0] * largest(world[fields.VELOCITIES][dof] for dof, _ in turns)
    least = clamp(travel, *SINGULAR)
    per_unit = [1.0 if variable.kind == "slide" else 1 / lever for variable in tree.variables]

    basis: list[tuple[Scalars, Scalar]] = []
    for axis in axes:
        row = [
            rate * (unit if axis < 3 else 1.0)
            for rate, unit in zip(gap.jacobian[axis], per_unit, strict=True)
        ]
        for earlier, inverse in basis:
            share = dot(row, earlier) * inverse
            row = [a - share * b for a, b in zip(row, earlier, strict=True)]
        size = dot(row, row)
        independent = size > least * least
        basis.append((row, where(independent, 1 / (size + TINY), 0.0)))
        yield where(independent, sqrt(size), 0.0)
