"""The scenes that contact is timed on, and what tells whether two simulators moved alike in them.

Default MuJoCo's contact is soft and creeps. Each tolerance is at least twice as far as that takes it, in
twelve worlds, from a MuJoCo that is tuned to be stiff and not to slip.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from contact import real_robots, scenes


class Check(NamedTuple):
    title: str
    measure: Callable
    """Of a motion. It gives a number or an array."""
    tolerance: float


class Race(NamedTuple):
    title: str
    scene: Callable
    """Of a seed."""
    floors: tuple
    """Times MuJoCo's speed: for one world, and for many in float64 and in float32."""
    aims: tuple
    checks: tuple
    succeeded: Callable
    """Asked of every world, also of those that MuJoCo does not run."""


def angles(motion):
    return np.array([motion.joints[name] for name in sorted(motion.joints) if name != "floating_base"])


def base(motion):
    return motion.joints["floating_base"]


def heights(motion):
    return np.array([poses[:, 2] for poses in motion.objects.values()])


RACES = {
    "pick": Race(
        "Panda picking a cube",
        real_robots.pick,
        (2, 5, 7),
        (3.5, 8, 12),
        (
            Check("joints, rad or m", angles, 0.01),
            Check("the cube's path, m", lambda motion: motion.objects["cube"][:, :3], 0.025),
        ),
        lambda motion: motion.objects["cube"][-1, 2] > real_robots.HAND_HEIGHT - 0.05,
    ),
    "trot": Race(
        "Go2 trotting",
        real_robots.trot,
        (1.5, 3.5, 5),
        (3, 6, 9),
        (
            Check("joints' spread, rad", lambda motion: angles(motion).std(axis=1), 0.01),
            Check("height, m", lambda motion: base(motion)[:, 2], 0.02),
            Check("log of the distance", lambda motion: np.log(np.linalg.norm(base(motion)[-1, :2])), 0.8),
        ),
        lambda motion: base(motion)[-1, 0] > 0.03 and base(motion)[:, 2].min() > 0.25,
    ),
    "sway": Race(
        "G1 standing",
        real_robots.sway,
        (1.3, 3, 5),
        (2.2, 5, 8),
        (
            Check("joints, rad", angles, 0.015),
            Check("the pelvis, m", lambda motion: base(motion)[:, :3], 0.02),
        ),
        lambda motion: base(motion)[:, 2].min() > 0.78,
    ),
    # A pile is chaotic, but not before it lands, and most boxes end on the ground.
    "pile": Race(
        "A pile of eight boxes",
        scenes.pile,
        (1.2, 2.5, 3),
        (2.5, 5, 7),
        (
            Check("the first 50 ms, m", lambda motion: heights(motion)[:, :50], 1e-5),
            Check("mean height in the crash, m", lambda motion: heights(motion)[:, :400].mean(axis=0), 0.11),
            Check("median height at the end, m", lambda motion: np.median(heights(motion)[:, -1]), 0.035),
        ),
        lambda motion: 0.019 < heights(motion)[:, -1].min() < 0.051,
    ),
}


def difference(check, ours, theirs):
    """The largest, over the worlds that both have."""
    pairs = zip(ours, theirs, strict=False)
    return np.max([np.abs(check.measure(one) - check.measure(other)).max() for one, other in pairs])
