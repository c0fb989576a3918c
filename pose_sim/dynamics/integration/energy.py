"""Takes out the energy that the step itself makes, in motion too fast for it, such as the whip of a chain.

Coriolis forces should take just the energy that the move to the new pose adds, by changing the mass
matrix. Whatever the move adds beyond that is surplus. It is kept count of, and where it is a notable
share of the kinetic energy, all velocities are scaled down.
"""

from collections.abc import Callable, Collection
from typing import NamedTuple

from pose_sim.dynamics.fields import HAS_PASSIVE_JOINTS, SURPLUS_ENERGY, TIME_STEP, UNDER_WAY
from pose_sim.dynamics.integration.midpoint import Balance
from pose_sim.dynamics.integration.velocity import Problem
from pose_sim.dynamics.math.scalar import (
    TINY,
    Scalar,
    Scalars,
    clamp,
    dot,
    largest,
    maximum,
    minimum,
    moved,
    sqrt,
    where,
)

FAST = 0.02
"""Radians in a step, below which a leapfrog's errors are too small to count."""
ALLOWANCE = 0.02
"""The share of the kinetic energy that may be surplus."""


class Audit(NamedTuple):
    scale: Scalar
    """For the new velocities."""
    surplus: Scalar
    stagger: Scalar
    """More that shows only because the velocities are half a step behind the positions. 0: not counted."""


def audit(
    problem: Problem,
    balance: Balance,
    weights: Callable[[], Scalars],
    at_new_pose: Callable[[Scalars], Scalar],
    exempt: Collection[int],
) -> Audit:
    """`weights` gives the bias at rest, and `at_new_pose` the kinetic energy of some velocities there.

    Variables that are exempt keep their energy by themselves.
    """
    world, (surplus, stagger) = problem.world, problem.world[SURPLUS_ENERGY]
    old, new = (
        [0.0 if index in exempt else value for index, value in enumerate(velocities)]
        for velocities in (problem.velocities, balance.outcome.velocities)
    )

    def count() -> Audit:
        before, after = (0.5 * dot(v, problem.inertia.apply(v)) for v in (old, new))
        mean, kinetic = [0.5 * value for value in moved(old, new)], at_new_pose(new)
        against_bias = dot(mean, balance.bias)
        coriolis = against_bias - dot(mean, weights())
        total = surplus + where(stagger == 0, 0.5 * coriolis, stagger) + kinetic - after - coriolis
        # What damping and friction take out pays a surplus off, and is not saved up for a later one.
        total = maximum(minimum(total, 0.0), total + minimum(after - before + against_bias, 0.0))
        removed = clamp(total - ALLOWANCE * kinetic, 0.0, kinetic) * world[UNDER_WAY][0]
        return Audit(sqrt(1 - removed / (kinetic + TINY)), total - removed - 0.5 * coriolis, 0.5 * coriolis)

    turning = (v for v, variable in zip(new, problem.tree.variables, strict=True) if variable.kind != "slide")
    turn = world[TIME_STEP][0] * largest(turning) * world[HAS_PASSIVE_JOINTS][0]
    return world.branch(turn > FAST, count, Audit(1.0, surplus, 0.0))
