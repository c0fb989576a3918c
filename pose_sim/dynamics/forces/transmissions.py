"""Friction in motors that turn with several joints. Their inertia is part of the mass matrix.

With the motors' speeds w' = A v', each motor's friction is -passive_damping w' - friction sign(w'), and the
joints feel Aᵀ times that. Viscous friction joins the matrix. Dry friction is one more unknown for each
motor, its impulse: a Lagrange multiplier while the motor sticks, and prescribed while it turns.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from pose_sim.dynamics.fields import MOTOR_DAMPING, MOTOR_FRICTION, STOP, TIME_STEP
from pose_sim.dynamics.integration.active_set import ActiveSet, JointForces, Line, Rows, Verdict
from pose_sim.dynamics.math.linear import Row, Symmetric
from pose_sim.dynamics.math.scalar import TINY, Scalar, Scalars, dot, moved, sign, where
from pose_sim.dynamics.multibody.inertia import geared
from pose_sim.dynamics.multibody.tree import Tree
from pose_sim.dynamics.world import Field, World


@dataclass
class _DryFriction(JointForces):
    """Its unknown is the impulse against the motor, and the multiplier of that is minus the motor's speed."""

    most: Scalar = 0.0

    def row(self, active: ActiveSet, diagonal: Scalar, force: Scalar) -> Row:
        return Row(diagonal, force, active[STOP] != 0, active[STOP] * self.most)

    def verdicts(
        self, active: ActiveSet, change: Scalar, multiplier: Scalar, epsilon: float, benefit: Scalar
    ) -> Iterator[tuple[Field, Verdict]]:
        stuck, backwards = active[STOP] == 0, where(self.most > 0, active[STOP] * multiplier, 0.0)
        violation = where(stuck, abs(change) - self.most, backwards - 16 * epsilon)
        yield STOP, Verdict(violation, where(stuck, sign(change), 0.0))


class Transmissions:
    """The motors during one step. Their rows come before all others, and are eliminated last."""

    def __init__(self, world: World, tree: Tree, inertia: Symmetric) -> None:
        (h,), self._gearing, self._size = world[TIME_STEP], tree.gearing, len(tree.variables)
        self._most = [h * friction for friction in world[MOTOR_FRICTION]]
        self._viscosity = geared([h * each for each in world[MOTOR_DAMPING]], self._gearing, self._size)
        self._epsilon, softness = world.epsilon, max(1e-13, 30 * world.epsilon)
        self._compliances = [
            softness * sum(ratio * ratio / inertia[index, index] for index, ratio in row.items()) + TINY
            for row in self._gearing
        ]
        """At the level of rounding. They share a load out where several frictions hold one motion."""

    def drag(self, velocities: Scalars) -> list[Scalar]:
        """The impulse that viscous friction takes from each variable."""
        return self._viscosity.apply(velocities)

    def impulses(self, velocities: Scalars, dry: Scalars) -> list[Scalar]:
        """What all friction gives each variable, with these solutions of the motors' rows."""
        taken = self.drag(velocities)
        for row, impulse in zip(self._gearing, dry, strict=True):
            taken = moved(taken, [row.get(index, 0.0) for index in range(self._size)], impulse)
        return [-impulse for impulse in taken]

    def bordered(self, matrix: Symmetric) -> Symmetric:
        """Of a matrix whose last unknowns are the variables."""
        count, result = len(self._gearing), Symmetric(len(self._gearing) + len(matrix.rows))
        first = len(result.rows) - self._size
        for start, part in ((count, matrix), (first, self._viscosity)):
            for i, j, value in part.entries():
                result.add(start + i, start + j, value)
        for motor, row in enumerate(self._gearing):
            for index, ratio in row.items():
                result.add(first + index, motor, ratio)
        return result

    def rows(self, velocities: Scalars) -> Rows:
        """For a change from these velocities. The search starts as if what turns went on, and no other."""
        speeds = [dot(row.values(), (velocities[index] for index in row)) for row in self._gearing]
        likely = [
            {STOP: where((abs(speed) > 16 * self._epsilon + give * most) | (most == 0), sign(speed), 0.0)}
            for speed, give, most in zip(speeds, self._compliances, self._most, strict=True)
        ]
        frictions = [_DryFriction(Line(0.0), most=most) for most in self._most]
        return Rows(frictions, [-give for give in self._compliances], [-speed for speed in speeds], likely)
