"""Forces that are piecewise linear in one variable's next velocity, and the search for their pieces.

Each law changes only the diagonal and the right-hand side of the step's linear system. The search
starts from the previous step's pieces and moves each law only to a neighbouring piece, so it
usually needs one solve. Forces here are impulses over the step.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pose_sim.dynamics.math.linear import Row, System
from pose_sim.dynamics.math.scalar import Scalar, Scalars, clamp, maximum, negate, where, where_each
from pose_sim.dynamics.world import World

SIMULTANEOUS_PASSES = 24
"""After this many solves only one law moves at a time, which cannot cycle (Murty's rule)."""
PASSES_PER_LAW = 200


class Line(NamedTuple):
    """force = offset - slope * change of velocity."""

    offset: Scalar
    slope: Scalar = 0.0

    def at(self, change: Scalar) -> Scalar:
        return self.offset - self.slope * change


class Pieces(NamedTuple):
    """Which piece of its law a variable is on."""

    drive: Scalar = 0.0
    """-1 or 1 at the effort limit, else 0."""
    motor: Scalar = 0.0
    """-1 or 1 on the motor's torque-speed line, else 0."""
    stop: Scalar = 0.0
    """-2 or 2 on a limit. With friction, -1 or 1 sliding and 0 stuck; without, 0 is free."""


class Move(NamedTuple):
    """One part's verdict on a solution."""

    violation: Scalar
    """Positive if the solution is not on the present piece."""
    neighbour: Scalar
    """The piece to try then."""


@dataclass
class JointLaw:
    """A drive within its limits, friction and stops. None stands for a part that is absent."""

    drive: Line
    effort_limit: Scalar | None = None
    stall_effort: Scalar | None = None
    back_emf: Line = Line(0.0)  # noqa: RUF009
    """The motor can give this, plus or minus its stall effort."""
    stops: tuple[Scalar, Scalar] | None = None
    """The range of the change of velocity that position and velocity limits allow."""
    friction: Scalar | None = None
    rest: Scalar = 0.0
    """The change of velocity at which the joint sticks."""

    def demand(self, change: Scalar) -> Scalar:
        """What the drive would give without its effort limit."""
        demand, emf = self.drive.at(change), self.back_emf.at(change)
        if self.stall_effort is None:
            return demand
        return clamp(demand, emf - self.stall_effort, emf + self.stall_effort)

    def row(self, pieces: Pieces, diagonal: Scalar, force: Scalar) -> Row:
        line = self.drive
        if self.stall_effort is not None:
            line = _bounded(line, pieces.motor, self.back_emf, self.stall_effort)
        if self.effort_limit is not None:
            line = _bounded(line, pieces.drive, Line(0.0), self.effort_limit)
        diagonal, force = diagonal + line.slope, force + line.offset
        if self.stops is None:
            return Row(diagonal, force)
        limit = where(pieces.stop < 0, *self.stops)
        if self.friction is None:
            return Row(diagonal, force, pieces.stop != 0, limit)
        force -= clamp(pieces.stop, -1.0, 1.0) * self.friction
        return Row(diagonal, force, abs(pieces.stop) != 1, where(pieces.stop == 0, self.rest, limit))

    def moves(
        self, pieces: Pieces, change: Scalar, push: Scalar, epsilon: float
    ) -> Iterator[tuple[str, Move]]:
        """The verdict of each part. It holds only if those before it have nothing to object."""
        # Rounding must not send a solution that lies on a breakpoint back and forth.
        slack = 8 * epsilon * abs(self.drive.offset)
        if self.stall_effort is not None:
            net = self.drive.at(change) - self.back_emf.at(change)
            yield "motor", _bound_move(pieces.motor, net, self.stall_effort, slack)
        if self.effort_limit is not None:
            yield "drive", _bound_move(pieces.drive, self.demand(change), self.effort_limit, slack)
        if self.stops is not None:
            yield "stop", self._stop_move(pieces.stop, change, push, self.stops, 16 * epsilon)

    def _stop_move(
        self, stop: Scalar, change: Scalar, push: Scalar, stops: tuple[Scalar, Scalar], slack: float
    ) -> Move:
        lower, upper = stops
        if self.friction is None:
            beyond = maximum(change - upper, lower - change) - slack
            return Move(
                where(stop != 0, -stop * push, beyond), where(stop != 0, 0.0, 2 * _sign(change - upper))
            )
        lower, upper = where(stop < 0, lower, self.rest), where(stop < 0, self.rest, upper)
        sliding, beyond = abs(stop) == 1, maximum(change - upper, lower - change) - slack
        held = where(stop == 0, abs(push) - self.friction, -stop * push)
        return Move(where(sliding, beyond, held), stop + _sign(where(sliding, change - upper, push)))


def _sign(value: Scalar) -> Scalar:
    return where(value > 0, 1.0, -1.0)


def _bounded(line: Line, piece: Scalar, centre: Line, bound: Scalar) -> Line:
    """One piece of clamp(line, centre - bound, centre + bound)."""
    return Line(*where_each(piece == 0, line, (centre.offset + piece * bound, centre.slope)))


def _bound_move(piece: Scalar, value: Scalar, bound: Scalar, slack: Scalar) -> Move:
    """For clamp(value, -bound, bound): never straight from one bound to the other."""
    free = piece == 0
    return Move(
        where(free, abs(value) - (bound + slack), bound - piece * value), where(free, _sign(value), 0.0)
    )


class Search(NamedTuple):
    changes: Scalars
    pieces: Sequence[Pieces]
    unsettled: Scalar
    """1 if the search gave up, else 0."""


def search(
    world: World,
    system: System,
    laws: Sequence[JointLaw],
    diagonal: Scalars,
    forces: Scalars,
    pieces: Sequence[Pieces],
) -> Search:
    """Solve (system + diagonal) change = forces + laws(change)."""

    def solve(now: Sequence[Pieces], passes: Scalar) -> tuple[Search, Scalar, Sequence[Pieces]]:
        changes, pushes = system.solve(list(map(JointLaw.row, laws, now, diagonal, forces)))
        worst: Scalar = 0.0
        following = list(now)
        # Leaves first: they settle quickest, and Murty's rule settles the earlier laws most often.
        for index in reversed(range(len(laws))):
            waits = (worst > 0) & (passes >= SIMULTANEOUS_PASSES)
            for part, move in laws[index].moves(now[index], changes[index], pushes[index], world.epsilon):
                piece = where((move.violation > 0) & negate(waits), move.neighbour, getattr(now[index], part))
                following[index] = following[index]._replace(**{part: piece})
                waits, worst = waits | (move.violation > 0), maximum(move.violation, worst)
        again = (worst > 0) & (passes < SIMULTANEOUS_PASSES + PASSES_PER_LAW * len(laws))
        return Search(changes, now, where(worst > 0, 1.0, 0.0)), again, following

    return world.repeat(solve, pieces)
