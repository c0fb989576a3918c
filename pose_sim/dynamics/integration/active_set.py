"""Forces that are piecewise linear in one variable's next velocity, and the search for their active set.

Such a force changes only the diagonal and the right-hand side of the step's linear system. The search
starts from the previous step's active set and moves each constraint only to a neighbouring state, so it
usually needs one solve. Forces here are impulses over the step.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from pose_sim.dynamics.fields import AT_EFFORT_LIMIT, STOP
from pose_sim.dynamics.math.linear import Row, Solvable
from pose_sim.dynamics.math.scalar import (
    Scalar,
    Scalars,
    clamp,
    maximum,
    negate,
    sign,
    together,
    where,
    where_each,
)
from pose_sim.dynamics.world import Field, World

SIMULTANEOUS_PASSES = 24
"""After this many solves only one constraint moves at a time, which cannot cycle (Murty's rule)."""
PASSES_PER_VARIABLE = 200

ActiveSet = dict[Field, Scalar]
"""One variable's: the state of each of its constraints. 0 is inactive, and the sign tells the side.

STOP is -2 or 2 on a limit. Otherwise, with friction, it is -1 or 1 sliding and 0 stuck.
"""


class Line(NamedTuple):
    """value = offset - slope * change of velocity."""

    offset: Scalar
    slope: Scalar = 0.0

    def at(self, change: Scalar) -> Scalar:
        return self.offset - self.slope * change

    def plus(self, other: Line, factor: Scalar = 1.0) -> Line:
        return Line(self.offset + factor * other.offset, self.slope + factor * other.slope)


class Verdict(NamedTuple):
    """A constraint's, on a solution."""

    violation: Scalar
    """Positive if the solution does not fit its present state."""
    neighbour: Scalar
    """The state to try then."""


class Doubt(NamedTuple):
    """What rounding may hide of a demand."""

    demand: Scalar
    """Before the velocity changes."""
    share: Scalar
    """Negative in the first solve, to try a bound that may be needed. Not later, or one could cycle."""

    @property
    def error(self) -> Scalar:
        return abs(self.share) * self.demand

    @property
    def slack(self) -> Scalar:
        return sign(self.share) * abs(self.error)


class Bound(Protocol):
    """Something that limits a drive."""

    @property
    def field(self) -> Field:
        """Where its state is kept."""

    def limit(self, demand: Scalar, change: Scalar) -> Scalar:
        """The formula itself."""

    def line(self, state: Scalar, demand: Line) -> Line:
        """The linear part of that formula which holds in a state."""

    def verdict(self, state: Scalar, demand: Scalar, change: Scalar, doubt: Doubt) -> Verdict: ...


class Clamp(NamedTuple):
    """Keeps a drive within `width` of a line."""

    field: Field
    centre: Line
    width: Scalar

    def limit(self, demand: Scalar, change: Scalar) -> Scalar:
        centre = self.centre.at(change)
        return clamp(demand, centre - self.width, centre + self.width)

    def line(self, state: Scalar, demand: Line) -> Line:
        return Line(
            *where_each(state == 0, demand, (self.centre.offset + state * self.width, self.centre.slope))
        )

    def verdict(self, state: Scalar, demand: Scalar, change: Scalar, doubt: Doubt) -> Verdict:
        """Never straight from one side to the other."""
        free, excess = state == 0, demand - self.centre.at(change)
        violation = where(free, abs(excess) - (self.width + doubt.slack), self.width - state * excess)
        return Verdict(violation, where(free, sign(excess + doubt.error), 0.0))


@dataclass
class JointForces:
    """What acts on one variable alone. None stands for a part that is absent."""

    drive: Line
    bounds: list[Bound] = field(default_factory=list)
    """Each limits what those before it let through, and the effort limit comes last."""
    effort_limit: Scalar | None = None
    stops: tuple[Scalar, Scalar] | None = None
    """The range of the change of velocity that position and velocity limits allow."""
    friction: Scalar | None = None
    rest: Scalar = 0.0
    """The change of velocity at which the joint sticks."""

    def demand(self, change: Scalar) -> Scalar:
        """What the drive would give without its effort limit."""
        demand = self.drive.at(change)
        for bound in self.bounds:
            demand = bound.limit(demand, change)
        return demand

    def row(self, active: ActiveSet, diagonal: Scalar, force: Scalar) -> Row:
        line, stop = self.drive, active[STOP]
        for bound in self._all_bounds():
            line = bound.line(active[bound.field], line)
        diagonal, force = diagonal + line.slope, force + line.offset
        if self.stops is None:
            return Row(diagonal, force)
        limit = where(stop < 0, *self.stops)
        if self.friction is None:
            return Row(diagonal, force, stop != 0, limit)
        force -= clamp(stop, -1.0, 1.0) * self.friction
        return Row(diagonal, force, abs(stop) != 1, where(stop == 0, self.rest, limit))

    def reactions(self, active: ActiveSet, multiplier: Scalar) -> tuple[Scalar, Scalar]:
        """What the stops, and what friction, put on the variable."""
        if self.stops is None:
            return 0.0, 0.0
        stop = active[STOP]
        of_stops = where(abs(stop) == 2, -multiplier, 0.0)
        if self.friction is None:
            return of_stops, 0.0
        return of_stops, where(stop == 0, -multiplier, -clamp(stop, -1.0, 1.0) * self.friction)

    def verdicts(
        self, active: ActiveSet, change: Scalar, multiplier: Scalar, epsilon: float, benefit: Scalar
    ) -> Iterator[tuple[Field, Verdict]]:
        """Each holds only if those before it have nothing to object."""
        line, demand = self.drive, self.drive.at(change)
        for bound in self._all_bounds():
            state = active[bound.field]
            yield bound.field, bound.verdict(state, demand, change, Doubt(line.offset, 8 * epsilon * benefit))
            line, demand = bound.line(state, line), bound.limit(demand, change)
        if self.stops is not None:
            yield STOP, self._stop_verdict(active[STOP], change, multiplier, self.stops, 16 * epsilon)

    def _all_bounds(self) -> list[Bound]:
        if self.effort_limit is None:
            return self.bounds
        return [*self.bounds, Clamp(AT_EFFORT_LIMIT, Line(0.0), self.effort_limit)]

    def _stop_verdict(
        self, stop: Scalar, change: Scalar, multiplier: Scalar, stops: tuple[Scalar, Scalar], slack: float
    ) -> Verdict:
        lower, upper = stops
        if self.friction is None:
            beyond, stopped = maximum(change - upper, lower - change) - slack, stop != 0
            return Verdict(
                where(stopped, -stop * multiplier, beyond), where(stopped, 0.0, 2 * sign(change - upper))
            )
        lower, upper = where(stop < 0, lower, self.rest), where(stop < 0, self.rest, upper)
        sliding, beyond = abs(stop) == 1, maximum(change - upper, lower - change) - slack
        held = where(stop == 0, abs(multiplier) - self.friction, -stop * multiplier)
        return Verdict(where(sliding, beyond, held), stop + sign(where(sliding, change - upper, multiplier)))


class Solution(NamedTuple):
    changes: Scalars
    multipliers: Scalars
    active: Sequence[ActiveSet]
    unsettled: Scalar
    """1 if the search gave up, else 0."""

    def split(self, count: int) -> tuple[Scalars, Solution]:
        """The first unknowns' values, and the solution for the others."""
        rest = Solution(self.changes[count:], self.multipliers[count:], self.active[count:], self.unsettled)
        return self.changes[:count], rest


class Rows(NamedTuple):
    """Some unknowns, as `search` takes them."""

    joints: Sequence[JointForces] = ()
    diagonal: Scalars = ()
    forces: Scalars = ()
    active: Sequence[ActiveSet] = ()

    def then(self, later: Rows) -> Rows:
        return Rows._make([*first, *second] for first, second in zip(self, later, strict=True))


def search(
    world: World,
    system: Solvable,
    joints: Sequence[JointForces],
    diagonal: Scalars,
    forces: Scalars,
    active: Sequence[ActiveSet],
) -> Solution:
    """Solve (system + diagonal) change = forces + joints(change)."""

    def solve(now: Sequence[ActiveSet], passes: Scalar) -> tuple[Solution, Scalar, Sequence[ActiveSet]]:
        rows = [joint.row(*each) for joint, *each in zip(joints, now, diagonal, forces, strict=True)]
        for row in rows:
            together(*row)
        changes, multipliers = system.solve(rows)
        worst: Scalar = 0.0
        following, benefit = [dict(each) for each in now], where(passes == 0, -1.0, 1.0)
        # Leaves first: they settle quickest, and Murty's rule settles the earlier constraints most often.
        for index in reversed(range(len(joints))):
            waits = (worst > 0) & (passes >= SIMULTANEOUS_PASSES)
            verdicts = joints[index].verdicts(
                now[index], changes[index], multipliers[index], world.epsilon, benefit
            )
            for constraint, (violation, neighbour) in verdicts:
                moves = (violation > 0) & negate(waits)
                following[index][constraint] = where(moves, neighbour, now[index][constraint])
                waits, worst = waits | (violation > 0), maximum(violation, worst)
            together(worst, *following[index].values())
        again = (worst > 0) & (passes < SIMULTANEOUS_PASSES + PASSES_PER_VARIABLE * len(joints))
        return Solution(changes, multipliers, now, where(worst > 0, 1.0, 0.0)), again, following

    return world.repeat(solve, active)
