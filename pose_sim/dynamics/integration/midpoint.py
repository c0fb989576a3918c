"""Takes the bias force at the mean of the old and the new velocity, for robots with passive joints.

Positions advance with the new velocity, so that mean is the velocity at the present positions, and
the step is a leapfrog: of second order, and reversible. With the old velocity, Coriolis and gyroscopic
forces do work in every step, and with no drive to take it out, the robot runs away.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from pose_sim.dynamics.fields import HAS_PASSIVE_JOINTS, STEP_RATE, UNDER_WAY
from pose_sim.dynamics.integration.active_set import ActiveSet
from pose_sim.dynamics.integration.velocity import Outcome, Problem, solve
from pose_sim.dynamics.math.scalar import Scalar, Scalars, largest, maximum, moved, where

MAX_PASSES = 16
GOOD_GUESS = 1e-2
"""A first pass will do if a second would change no acceleration by more than this, in m/s² or rad/s²."""
TOLERANCE = 1e-5
"""The same for later passes. Their errors all have one sign, and would add up."""
IN_CONTACT = 0.02
"""Contact changes velocities abruptly, and takes energy out. An error of this share of the change will do."""

Bias = Callable[[Scalars], Scalars]
"""The bias force as an impulse, at the variables' velocities."""


class Balance(NamedTuple):
    """An outcome, with the bias that it balances and the velocities at which that was taken."""

    outcome: Outcome
    velocities: Scalars
    bias: Scalars


class _Pass(NamedTuple):
    guess: Scalars
    active: Sequence[ActiveSet]
    error: Scalar


def solve_at_midpoint(problem: Problem, bias: Bias, guess: Scalars, active: Sequence[ActiveSet]) -> Balance:
    """By fixed-point iteration on the new velocity. In smooth motion, the guess is good enough.

    In motion so fast that it does not converge, the audit of the energy takes over.
    """
    world, start = problem.world, problem.velocities
    # A state that was set has the velocity of its own instant, and not that of half a step before.
    share = 0.5 * world[HAS_PASSIVE_JOINTS][0] * world[UNDER_WAY][0]
    turning = [index for index, variable in enumerate(problem.tree.variables) if variable.kind != "slide"]

    def improve(last: _Pass, passes: Scalar) -> tuple[Balance, Scalar, _Pass]:
        middle = moved(start, moved(last.guess, start, -1.0), share)
        impulses = bias(middle)
        outcome = solve(problem, impulses, last.guess, last.active)
        speed = largest(middle[index] for index in turning)
        error = 2 * share * speed * largest(moved(outcome.velocities, last.guess, -1.0))
        tolerance = maximum(where(passes == 0, GOOD_GUESS, TOLERANCE), 8 * world.epsilon * speed * speed)
        if problem.contact:
            change = largest(moved(outcome.velocities, start, -1.0)) * world[STEP_RATE][0]
            tolerance = maximum(tolerance, where(problem.contact.is_touched, IN_CONTACT * change, 0.0))
        again = (error > tolerance) & (passes < MAX_PASSES) & ((passes == 0) | (error < last.error))
        return Balance(outcome, middle, impulses), again, _Pass(outcome.velocities, outcome.active, error)

    return world.repeat(improve, _Pass(guess, active, 0.0))
