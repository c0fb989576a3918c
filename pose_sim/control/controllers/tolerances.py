"""How far a trajectory's joints may stray, on the way and at the end."""

from __future__ import annotations

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pose_sim.control.controllers.parameters import Declaration
from pose_sim.rotations import Array

logger = logging.getLogger(__name__)

UNCHECKED = -1.0
"""In a goal, lifts a tolerance that the controller has by default."""


@dataclass(frozen=True)
class JointTolerance:
    """A goal's wish for one joint: a positive value overrides the default, and 0 keeps it."""

    name: str
    position: float = 0.0
    velocity: float = 0.0


@dataclass(frozen=True)
class Tolerances:
    """Bounds on the error of position (row 0) and velocity (row 1) of each joint; infinite if unchecked."""

    joints: tuple[str, ...]
    path: Array
    goal: Array
    goal_time: float
    """How long after the last point the joints may take to come within `goal`."""

    @classmethod
    def declared(cls, declaration: Declaration, joints: tuple[str, ...]) -> Tolerances:
        def bound(key: str, default: float = 0.0) -> float:
            return declaration.number(f"constraints.{key}", default) or math.inf

        path = [[bound(f"{joint}.trajectory"), math.inf] for joint in joints]
        goal = [[bound(f"{joint}.goal"), bound("stopped_velocity_tolerance", 0.01)] for joint in joints]
        return cls(joints, np.transpose(path), np.transpose(goal), bound("goal_time"))

    def overridden(
        self, path: Sequence[JointTolerance], goal: Sequence[JointTolerance], goal_time: float
    ) -> Tolerances:
        """With a goal's wishes; or, as in ros2_controllers, unchanged if any of them is invalid."""
        try:
            time = _override(self.goal_time, goal_time)
            return Tolerances(self.joints, self._merged(self.path, path), self._merged(self.goal, goal), time)
        except ValueError as error:
            logger.warning("A goal's tolerances are ignored, and the defaults apply: %s", error)
            return self

    def violation(self, bounds: Array, errors: Array) -> str | None:
        """Describes the first error that is past its bound."""
        exceeded = np.abs(errors) > bounds
        if not exceeded.any():
            return None
        row, joint = np.argwhere(exceeded)[0]
        return (
            f"the {('position', 'velocity')[row]} error of {self.joints[joint]!r} is "
            f"{errors[row, joint]:.4g}, past the tolerance of {bounds[row, joint]:g}"
        )

    def _merged(self, defaults: Array, wishes: Sequence[JointTolerance]) -> Array:
        bounds = defaults.copy()
        for wish in wishes:
            if wish.name not in self.joints:
                raise ValueError(f"the controller has no joint {wish.name!r}.")
            joint = self.joints.index(wish.name)
            bounds[:, joint] = list(map(_override, defaults[:, joint], (wish.position, wish.velocity)))
        return bounds


def _override(default: float, wish: float) -> float:
    if wish == UNCHECKED:
        return math.inf
    if not wish >= 0:
        raise ValueError(f"{wish:g} is neither positive, 0 nor -1.")
    return wish or default
