"""Signals that arrive late."""

from pose_sim.dynamics.fields import AGE
from pose_sim.dynamics.math.scalar import Scalar, maximum, minimum, nearest_integer, where
from pose_sim.dynamics.world import World


def past(world: World, value: Scalar, steps_ago: Scalar) -> Scalar:
    """What a value was a whole number of steps ago, or at the first step if that is later."""
    steps_ago = minimum(steps_ago, world[AGE][0])
    return where(steps_ago > 0, world.recall(value, maximum(steps_ago, 1.0)), value)


def delayed(world: World, value: Scalar, lag: Scalar) -> Scalar:
    """The same for any number of steps. Interpolating makes a delay something that can be fitted."""
    whole = nearest_integer(lag - 0.5)
    newer, older = past(world, value, whole), past(world, value, whole + 1)
    return where(lag - whole < 1, newer + (older - newer) * (lag - whole), older)
