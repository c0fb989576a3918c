"""The spring and damper behind every slice of the pose controller."""

from __future__ import annotations

from typing import NamedTuple

from pose_sim.dynamics.math import rotation
from pose_sim.dynamics.math.rotation import UNROTATED, Quat
from pose_sim.dynamics.math.scalar import TINY, Scalar, where
from pose_sim.dynamics.math.spatial import Vec3


class Spring(NamedTuple):
    stiffness: Scalar
    damping: Scalar
    saturation: Scalar = -1.0
    """The error at which the spring's force levels off, or negative for never."""

    def gain(self, error: Scalar) -> Scalar:
        """Force per unit of error.

        Iterations use this secant as the spring's stiffness. It is never below the tangent, so they
        cannot overshoot on the level part.
        """
        levelled = where(
            error < self.saturation, 2 - error / (self.saturation + TINY), self.saturation / (error + TINY)
        )
        return self.stiffness * where(self.saturation < 0, 1.0, levelled)

    def energy(self, error: Scalar) -> Scalar:
        limit = self.saturation
        levelled = where(
            error < limit, error * error * (1 - error / (3 * limit + TINY)), limit * (error - limit / 3)
        )
        return self.stiffness * where(limit < 0, error * error * 0.5, levelled)

    def over_step(self, error: Vec3, old_error: Vec3, h: Scalar) -> Extension:
        """The spring at the end of a step during which its error went from old_error to error."""
        size, change = error.norm(), error - old_error
        gain, viscosity = self.gain(size), self.damping / h
        return Extension(
            energy=self.energy(size) + 0.5 * viscosity * change.dot(change),
            force=-(error * gain + change * viscosity),
            stiffness=gain + viscosity,
        )


class Extension(NamedTuple):
    """The damper is counted as a spring that is slack at the start of the step."""

    energy: Scalar
    force: Vec3
    stiffness: Scalar


class RotationError:
    """log(R target⁻¹) over one step, on one branch throughout, so that crossing pi gives no kick."""

    def __init__(self, start: Quat, target: Quat, target_velocity: Vec3, h: Scalar) -> None:
        self._undo_target = target.inverse()
        self._branch = start.times(self._undo_target).near(UNROTATED)
        self.old = rotation.log(self._branch.times(rotation.exp(target_velocity * h)), self._branch)

    def at(self, end: Quat) -> Vec3:
        return rotation.log(end.times(self._undo_target), self._branch)
