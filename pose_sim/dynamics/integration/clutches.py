"""One effort limit for a joint's drive and the link slices together, as a clutch between them and the joint.

Cutting each joint's total by itself turns the slices' wrench, and stiff ones then pump energy into the arm
until it spins. So the drive and the slices act on a shaft of their own, which turns with the joint until it
takes more than the limit, and then slips. That is dry friction: the step's cost stays convex, and the
efforts are those within the limits that are nearest to the demand, in the metric of the gains' compliance.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from pose_sim.dynamics.fields import SLIPPING, STEP_RATE, STOP
from pose_sim.dynamics.forces.link_slices import Impedance
from pose_sim.dynamics.integration.active_set import ActiveSet, JointForces, Line, Solution, Verdict, search
from pose_sim.dynamics.math import linear
from pose_sim.dynamics.math.linear import Row, Symmetric, System
from pose_sim.dynamics.math.scalar import Scalar, Scalars, clamp, sign, where
from pose_sim.dynamics.world import Field, World


@dataclass
class _Clutch(JointForces):
    """On the shaft's velocity less the joint's."""

    most: Scalar = 0.0
    load: Scalar = 0.0
    """The size of the joint's other forces, whose rounding is no reason to slip."""

    def row(self, active: ActiveSet, diagonal: Scalar, force: Scalar) -> Row:
        return Row(diagonal, force - active[SLIPPING] * self.most, active[SLIPPING] == 0)

    def verdicts(
        self, active: ActiveSet, change: Scalar, multiplier: Scalar, epsilon: float, benefit: Scalar
    ) -> Iterator[tuple[Field, Verdict]]:
        holds, excess = active[SLIPPING] == 0, abs(multiplier) - self.most
        violation = where(holds, excess - 64 * epsilon * (self.most + self.load), -active[SLIPPING] * change)
        yield SLIPPING, Verdict(violation, where(holds, sign(multiplier), 0.0))


@dataclass(frozen=True)
class Clutches:
    """The step's system, with two more unknowns for each clutch: its shaft, and after all those its slip."""

    inertia: Symmetric
    """With the rows of motors and loops, which come first."""
    slices: Impedance
    loaded: Callable[[Symmetric], System]
    """Adds contact to a matrix whose last unknowns are the variables."""
    limits: Mapping[int, Scalar]
    """The effort limit of each variable that has a clutch."""

    @property
    def _loops(self) -> int:
        return len(self.inertia.rows) - len(self.slices.impulses)

    def search(
        self,
        world: World,
        joints: Sequence[JointForces],
        diagonal: Scalars,
        forces: Scalars,
        active: Sequence[ActiveSet],
    ) -> tuple[Solution, Scalars, dict[int, Scalar]]:
        """As `search`, for forces without the slices'.

        Also gives the change of velocity that each variable's gains act on, and each clutch's effort.
        """
        loops, size, impulses = self._loops, len(joints), self.slices.impulses
        places = [loops + index for index in self.limits]
        shafts = [JointForces(joints[i].drive, joints[i].bounds, joints[i].effort_limit) for i in places]
        clutches = [_Clutch(Line(0.0), most=joints[i].effort_limit, load=abs(forces[i])) for i in places]
        undriven, forces = list(joints), list(forces)
        for place in range(loops, size):
            if place in places:
                undriven[place] = replace(joints[place], drive=Line(0.0), bounds=[], effort_limit=None)
            else:
                forces[place] = forces[place] + impulses[place - loops]
        # Where more shafts slip than the slices can tell apart, only this keeps the matrix regular.
        drags = [
            256 * world.epsilon * (self.slices.matrix[index, index] + self.inertia[place, place])
            for index, place in zip(self.limits, places, strict=True)
        ]
        zeros, own = [0.0] * len(places), [active[place] for place in places]
        found = search(
            world,
            self,
            [*undriven, *shafts, *clutches],
            [*diagonal, *drags, *zeros],
            [*forces, *(impulses[index] for index in self.limits), *zeros],
            [*active, *own, *own],
        )
        return self._of_variables(found, world[STEP_RATE][0])

    def _of_variables(
        self, found: Solution, rate: Scalar
    ) -> tuple[Solution, list[Scalar], dict[int, Scalar]]:
        loops, size = self._loops, len(self.inertia.rows)
        states, seen, efforts = list(found.active[:size]), list(found.changes[loops:size]), {}
        for shaft, (index, limit) in enumerate(self.limits.items(), size):
            clutch, place = shaft + len(self.limits), loops + index
            side, seen[index] = found.active[clutch][SLIPPING], found.changes[shaft]
            states[place] = found.active[shaft] | {STOP: states[place][STOP], SLIPPING: side}
            held = clamp(found.multipliers[clutch] * rate, -limit, limit)  # That only trims rounding.
            efforts[index] = where(side == 0, held, side * limit)
        return (
            Solution(found.changes[:size], found.multipliers[:size], states, found.unsettled),
            seen,
            efforts,
        )

    def solve(self, rows: Sequence[Row]) -> linear.Solution:
        """A shaft is an unknown only while it slips. Else its forces are the joint's."""
        loops, size, count = self._loops, len(self.inertia.rows), len(self.limits)
        shafts, clutches = rows[size : size + count], rows[size + count :]
        places = [*range(loops), *range(loops + count, size + count)]  # The shafts come in between.
        gains, acts_on = self.slices.matrix + Symmetric(0), [{place: 1.0} for place in places[loops:]]
        own = [*rows[:loops], *shafts, *rows[loops:size]]
        for place, (index, shaft, clutch) in enumerate(
            zip(self.limits, shafts, clutches, strict=True), loops
        ):
            joint, holds = places[loops + index], where(clutch.pinned, 1.0, 0.0)
            gains.add(index, index, shaft.diagonal)
            acts_on[index] = {joint: holds, place: 1 - holds}
            own[place] = Row(holds, shaft.force + clutch.force, clutch.pinned)
            own[joint] = own[joint]._replace(force=own[joint].force + holds * shaft.force - clutch.force)
        matrix = self.inertia.substituted([{place: 1.0} for place in places], size + count)
        found = self.loaded(matrix + gains.substituted(acts_on, size + count)).solve(own)

        values, multipliers = ([each[place] for place in places] for each in found)
        # From the joint's side: on the shaft's, it is a small difference of large terms.
        taken, turns, slips, passed = self.loaded(self.inertia).apply(values), [], [], []
        for place, (index, clutch) in enumerate(zip(self.limits, clutches, strict=True), loops):
            row, change = rows[loops + index], values[loops + index]
            reaction = where(row.pinned, multipliers[loops + index], 0.0)
            turns.append(where(clutch.pinned, change, found.values[place]))
            slips.append(turns[-1] - change)
            passed.append(taken[loops + index] + row.diagonal * change + reaction - row.force)
        return linear.Solution([*values, *turns, *slips], [*multipliers, *[0.0] * count, *passed])
