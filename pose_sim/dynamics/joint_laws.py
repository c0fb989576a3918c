"""Forces that are piecewise linear in one variable's next velocity, and the search for their pieces.

Each law changes only the diagonal and the right-hand side of the step's linear system. The search
starts from the previous step's pieces and moves each law only to a neighbouring piece, so it
usually needs one solve. Forces here are impulses over the step.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pose_sim.dynamics.linear import Row, System
from pose_sim.dynamics.scalar import Scalar, Scalars, clamp, negate, where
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


@dataclass
class JointLaw:
    """A drive within its limits, friction and stops. None stands for a part that is absent."""

    drive: Line
    effort_limit: Scalar | None = None
    motor: tuple[Line, Line] | None = None
    """The least and the most that the motor can give."""
    stops: tuple[Scalar, Scalar] | None = None
    """The range of the change of velocity that position and velocity limits allow."""
    friction: Scalar | None = None
    rest: Scalar = 0.0
    """The change of velocity at which the joint sticks."""

    def demand(self, change: Scalar) -> Scalar:
        """What the drive would give without its effort limit."""
        demand = self.drive.at(change)
        return clamp(demand, self.motor[0].at(change), self.motor[1].at(change)) if self.motor else demand

    def row(self, pieces: Pieces, diagonal: Scalar, force: Scalar) -> Row:
        line = self.drive
        if self.motor:
            line = Line(*map(_pick, [pieces.motor] * 2, self.motor[0], line, self.motor[1]))
        if self.effort_limit is not None:
            free = pieces.drive == 0
            line = Line(
                where(free, line.offset, pieces.drive * self.effort_limit), where(free, line.slope, 0.0)
            )
        diagonal, force = diagonal + line.slope, force + line.offset
        if self.stops is None:
            return Row(diagonal, force)
        lower, upper = self.stops
        if self.friction is None:
            return Row(diagonal, force, pieces.stop != 0, where(pieces.stop < 0, lower, upper))
        force -= clamp(pieces.stop, -1.0, 1.0) * self.friction
        return Row(diagonal, force, abs(pieces.stop) != 1, _pick(pieces.stop, lower, self.rest, upper))

    def moves(self, pieces: Pieces, change: Scalar, push: Scalar, epsilon: float) -> Pieces:
        """Where each part would be, given a solution on the present pieces: there, or next to it."""
        drive, motor, stop = pieces
        # Rounding must not send a solution that lies on a breakpoint back and forth.
        slack = 8 * epsilon * abs(self.drive.offset)
        if self.motor:
            motor = _beyond(
                motor, self.drive.at(change), self.motor[0].at(change), self.motor[1].at(change), slack
            )
        if self.effort_limit is not None:
            drive = _beyond(drive, self.demand(change), -self.effort_limit, self.effort_limit, slack)
        if self.stops is not None:
            stop = self._next_stop(stop, change, push, self.stops, 16 * epsilon)
        return Pieces(drive, motor, stop)

    def _next_stop(
        self, stop: Scalar, change: Scalar, push: Scalar, stops: tuple[Scalar, Scalar], slack: float
    ) -> Scalar:
        lower, upper = stops
        if self.friction is None:
            hit = where(change > upper + slack, 2.0, where(change < lower - slack, -2.0, 0.0))
            return where(stop == 0, hit, where(stop * push < 0, 0.0, stop))
        lower, upper = where(stop < 0, lower, self.rest), where(stop < 0, self.rest, upper)
        sliding, grip = abs(stop) == 1, where(stop == 0, self.friction, 0.0)
        excess = where(
            sliding, change - clamp(change, lower - slack, upper + slack), push - clamp(push, -grip, grip)
        )
        return clamp(stop + where(excess > 0, 1.0, where(excess < 0, -1.0, 0.0)), -2.0, 2.0)


def _pick(piece: Scalar, below: Scalar, between: Scalar, above: Scalar) -> Scalar:
    return where(piece < 0, below, where(piece > 0, above, between))


def _beyond(piece: Scalar, value: Scalar, lower: Scalar, upper: Scalar, slack: Scalar) -> Scalar:
    """The next piece of clamp(value, lower, upper): never straight from one bound to the other."""
    margin = where(piece == 0, slack, 0.0)
    above, below = (value > upper + margin) & (piece >= 0), (value < lower - margin) & (piece <= 0)
    return where(above, 1.0, where(below, -1.0, 0.0))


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

    def solve_and_move(state: Search, passes: Scalar) -> tuple[Search, Scalar]:
        changes, pushes = system.solve(list(map(JointLaw.row, laws, state.pieces, diagonal, forces)))
        one_at_a_time = passes >= SIMULTANEOUS_PASSES
        moved: Scalar = False
        following = []
        # Leaves first: they settle quickest, and Murty's rule settles the earlier laws most often.
        for law, now, change, push in reversed(list(zip(laws, state.pieces, changes, pushes, strict=True))):
            wanted = law.moves(now, change, push, world.epsilon)
            waits = moved & one_at_a_time
            parts = {}
            for part in ("motor", "drive", "stop"):  # Each is judged on the ones before it being right.
                parts[part] = where(waits, getattr(now, part), getattr(wanted, part))
                differs = getattr(now, part) != getattr(wanted, part)
                waits, moved = waits | differs, moved | differs
            following.append(Pieces(**parts))
        out_of_passes = passes >= SIMULTANEOUS_PASSES + PASSES_PER_LAW * len(laws)
        return Search(changes, following[::-1], where(moved, 1.0, 0.0)), moved & negate(out_of_passes)

    return world.repeat(solve_and_move, Search([0.0] * len(laws), pieces, 0.0))
