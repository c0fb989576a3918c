"""diff_drive_controller: wheels on the left and on the right, which are not steered."""

from __future__ import annotations

import numpy as np

from pose_sim.control.controllers.bases import keys
from pose_sim.control.controllers.bases.drive import Drive
from pose_sim.control.controllers.bases.limits import SpeedLimiter
from pose_sim.control.controllers.bases.odometry import Twist
from pose_sim.control.controllers.bases.wiring import cmd_vel_wiring
from pose_sim.control.controllers.parameters import Declaration
from pose_sim.rotations import Array


class DifferentialDrive(Drive):
    """Each side's rims move at v ∓ ω separation / 2."""

    def __init__(self, declaration: Declaration) -> None:
        left = declaration.names("left_wheel_names")
        self.wheels = left + keys.joints(declaration, "right_wheel_names", len(left))
        self.radius = keys.positive(declaration, "wheel_radius")
        self._radii = self.radius * np.repeat(
            [keys.multiplier(declaration, f"{side}_wheel_radius_multiplier") for side in ("left", "right")],
            len(left),
        )
        separation = keys.positive(declaration, "wheel_separation")
        separation *= keys.multiplier(declaration, "wheel_separation_multiplier")
        self._arms = np.repeat([-separation / 2, separation / 2], len(left))
        self.limiters = [SpeedLimiter(declaration, axis) for axis in ("linear.x", "angular.z")]
        self.wiring = cmd_vel_wiring(declaration)
        self._choose_feedback(declaration, by_position=True)

    def rolled(self, speeds: Array, angles: Array) -> Twist:
        rims = speeds * self._radii
        return Twist(float(rims.sum()) / len(rims), 0.0, float((rims / self._arms).sum()) / len(rims))

    def speeds_for(self, twist: Twist) -> Array:
        speeds: Array = (twist.x + twist.yaw * self._arms) / self._radii
        return speeds

    def _limited(self, twist: Twist, period: float) -> Twist:
        linear, angular = self.limiters
        return Twist(linear(twist.x, period), 0.0, angular(twist.yaw, period))
