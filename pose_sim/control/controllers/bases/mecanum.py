"""mecanum_drive_controller: ros2_controllers' own, and Husarion's earlier one of the same name."""

from __future__ import annotations

import math

import numpy as np

from pose_sim.control.controllers.bases import keys
from pose_sim.control.controllers.bases.drive import Drive
from pose_sim.control.controllers.bases.limits import SpeedLimiter
from pose_sim.control.controllers.bases.odometry import Odometry, Twist
from pose_sim.control.controllers.bases.wiring import cmd_vel_wiring, reference_wiring
from pose_sim.control.controllers.parameters import Declaration
from pose_sim.rotations import Array

_CORNERS = ("front_left", "front_right", "rear_right", "rear_left")


class MecanumDrive(Drive):
    """A wheel's rim moves at vx ± vy ± reach ω, where the reach is half the wheelbase and half the track."""

    def __init__(self, declaration: Declaration) -> None:
        self.limiters = [SpeedLimiter(declaration, axis) for axis in ("linear.x", "linear.y", "angular.z")]
        is_husarions = "front_left_wheel_name" in declaration.parameters
        radius, reach, offset = (self._read_husarions if is_husarions else self._read)(declaration)
        rims = np.array([[1, -1, -reach], [1, 1, reach], [1, -1, reach], [1, 1, -reach]])
        x, y, theta = offset
        cosine, sine = math.cos(theta), math.sin(theta)
        centre_from_base = np.array([[cosine, -sine, y], [sine, cosine, -x], [0, 0, 1]])
        self._speeds_from_twist = rims @ centre_from_base / radius
        self._twist_from_speeds = np.linalg.pinv(self._speeds_from_twist)

    def rolled(self, speeds: Array, angles: Array) -> Twist:
        return Twist(*(self._twist_from_speeds @ speeds).tolist())

    def speeds_for(self, twist: Twist) -> Array:
        speeds: Array = self._speeds_from_twist @ twist
        return speeds

    def _limited(self, twist: Twist, period: float) -> Twist:
        return Twist(*(limiter(value, period) for limiter, value in zip(self.limiters, twist, strict=True)))

    def _read(self, declaration: Declaration) -> tuple[float, float, list[float]]:
        """The radius, the reach, and the base frame's x, y and angle from the centre of the wheels."""
        self.wheels = tuple(declaration.text(f"{corner}_wheel_command_joint_name") for corner in _CORNERS)
        self.read = tuple(
            declaration.text(f"{corner}_wheel_state_joint_name", "") or wheel
            for corner, wheel in zip(_CORNERS, self.wheels, strict=True)
        )
        self.radius = keys.positive(declaration, "kinematics.wheels_radius")
        self.wiring = reference_wiring(declaration, 0.0, (0.1,) * 6, prefixed=True, stamped=True)
        self.odometry = Odometry(along_arcs=False)
        reach = keys.positive(declaration, "kinematics.sum_of_robot_center_projection_on_X_Y_axis")
        offset = [declaration.real(f"kinematics.base_frame_offset.{of}") for of in ("x", "y", "theta")]
        return self.radius, reach, offset

    def _read_husarions(self, declaration: Declaration) -> tuple[float, float, list[float]]:
        """Likewise. But for its wheels, it has the parameters and topics of a diff drive."""
        self.wheels = tuple(declaration.text(f"{corner}_wheel_name") for corner in _CORNERS)
        self.radius = keys.positive(declaration, "wheel_radius")
        self.wiring = cmd_vel_wiring(declaration)
        self._choose_feedback(declaration, by_position=True)
        spans = (
            keys.positive(declaration, key) * keys.positive(declaration, f"{key}_multiplier", 1.0)
            for key in ("wheel_separation_x", "wheel_separation_y")
        )
        return (
            self.radius * keys.multiplier(declaration, "wheel_radius_multiplier"),
            sum(spans) / 2,
            [0.0] * 3,
        )
