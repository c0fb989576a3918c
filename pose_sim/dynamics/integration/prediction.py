"""Where a step's iterations start: the velocities that the last steps point to."""

from pose_sim.dynamics.features import Features
from pose_sim.dynamics.fields import EARLIER_CHANGES, LAST_CHANGE, TIME_STEP
from pose_sim.dynamics.math.scalar import Scalar, Scalars, largest, moved, where
from pose_sim.dynamics.world import Field, World, rows

SMOOTH = 1e-3
"""A change of velocity that would move a position by more than this is no prediction."""


def predicted(world: World, features: Features, velocities: Scalars) -> list[Scalar]:
    """Along a line. Between jolts, passive joints move so smoothly that a cubic saves a second pass."""
    change = world[LAST_CHANGE]
    size = largest(change)
    if features.passive:
        earlier = rows(world[EARLIER_CHANGES], 2)
        bend = [2 * last - 3 * second + third for last, (second, third) in zip(change, earlier, strict=True)]
        change = moved(change, bend, where(largest(bend) < size, 1.0, 0.0))
    return moved(velocities, change, where(world[TIME_STEP][0] * size < SMOOTH, 1.0, 0.0))


def remembered(world: World, features: Features, old: Scalars, new: Scalars) -> dict[Field, Scalars]:
    """What the next prediction needs."""
    changes: dict[Field, Scalars] = {LAST_CHANGE: moved(new, old, -1.0)}
    if features.passive:
        pairs = zip(world[LAST_CHANGE], world[EARLIER_CHANGES][::2], strict=True)
        changes[EARLIER_CHANGES] = [change for pair in pairs for change in pair]
    return changes
