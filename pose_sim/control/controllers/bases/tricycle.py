"""tricycle_controller: one wheel both drives and steers, ahead of a passive axle."""

from __future__ import annotations

import math

import numpy as np

from pose_sim.control.controllers.bases import keys
from pose_sim.control.controllers.bases.drive import Drive
from pose_sim.control.controllers.bases.limits import SteeringLimiter, TractionLimiter
from pose_sim.control.controllers.bases.odometry import Twist
from pose_sim.control.controllers.bases.wiring import tricycle_wiring
from pose_sim.control.controllers.parameters import Declaration
from pose_sim.rotations import Array


class TricycleDrive(Drive):
    """The wheel's rim moves at v forward, and at ω wheelbase to the left."""

    def __init__(self, declaration: Declaration) -> None:
        self.wheels = (declaration.text("traction_joint_name"),)
        self.steering = (declaration.text("steering_joint_name"),)
        self.radius = keys.positive(declaration, "wheel_radius")
        self._wheelbase = keys.positive(declaration, "wheelbase")
        self.limiters = [TractionLimiter(declaration), SteeringLimiter(declaration)]
        self.wiring = tricycle_wiring(declaration)
        self._choose_feedback(declaration, by_position=None)

    def rolled(self, speeds: Array, angles: Array) -> Twist:
        rim = float(speeds[0]) * self.radius
        return Twist(rim * math.cos(angles[0]), 0.0, rim * math.sin(angles[0]) / self._wheelbase)

    def speeds_for(self, twist: Twist) -> Array:
        rim = math.hypot(twist.x, twist.yaw * self._wheelbase)
        return np.array([(-rim if twist.x < 0 else rim) / self.radius])

    def _commands(self, twist: Twist | None, angles: Array, period: float) -> Array:
        """The wheel waits for the steering."""
        forward, _, yaw = self.twist
        angle = math.atan2((-yaw if forward < 0 else yaw) * self._wheelbase, abs(forward))
        error = abs(angle - angles[0])
        share = 1.0 if error < math.pi / 6 else 0.01 if error > math.pi / 2 else math.cos(error)
        traction, steering = self.limiters
        return np.array([traction(share * self.speeds_for(self.twist)[0], period), steering(angle, period)])
