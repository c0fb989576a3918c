"""The bicycle, tricycle and Ackermann steering controllers: one axle drives, and the other steers."""

from __future__ import annotations

import math

import numpy as np

from pose_sim.control.controllers.bases import keys
from pose_sim.control.controllers.bases.drive import Drive
from pose_sim.control.controllers.bases.odometry import Twist
from pose_sim.control.controllers.bases.wiring import reference_wiring
from pose_sim.control.controllers.parameters import Declaration
from pose_sim.rotations import Array

_VARIANCES = (0.0, 7.0, 14.0, 21.0, 28.0, 35.0)
_NEAR_ENOUGH, _SLOWEST = math.pi / 6, 1.5608  # Errors of the steering angle, between which the wheels slow.


class SteeredDrive(Drive):
    """The middle of the driven axle follows a curvature κ = ω / v = tan(steering angle) / wheelbase.

    A wheel that is d to its right rolls at v (1 + κ d), or is steered to atan(κ wheelbase / (1 + κ d)).
    Of two joints, the right one comes first.
    """

    def __init__(self, declaration: Declaration, wheels: int, steering: int) -> None:
        # Up to Jazzy, parameters were named for the front and the rear.
        steered, driven = ("front", "rear") if declaration.flag("front_steering", True) else ("rear", "front")
        self.wheels, read_wheels = _joints(declaration, "traction", driven, wheels)
        self.steering, read_steering = _joints(declaration, "steering", steered, steering)
        self.read = read_wheels + read_steering

        def length(key: str, *former: str, default: float | None = None) -> float:
            key = keys.chosen(declaration, key, *former)
            return default if default and not declaration.value(key) else keys.positive(declaration, key)

        radius = "wheel_radius" if wheels == 1 else "wheels_radius"
        self.radius = length(f"traction_{radius}", f"{driven}_{radius}", f"{steered}_{radius}")
        self._wheelbase = length("wheelbase")
        self._wheel_offsets, self._steering_offsets = np.zeros(1), np.zeros(1)
        if wheels == 2:
            track = length("traction_track_width", f"{driven}_wheel_track", "wheel_track")
            self._wheel_offsets = np.array([track, -track]) / 2
        if steering == 2:
            track = length("steering_track_width", f"{steered}_wheel_track", default=track)
            self._steering_offsets = np.array([track, -track]) / 2

        self._waits = declaration.flag("reduce_wheel_speed_until_steering_reached")
        is_former = "front_wheels_names" in declaration.parameters
        self.wiring = reference_wiring(declaration, 1.0, _VARIANCES, prefixed=False, stamped=not is_former)
        self._choose_feedback(declaration, by_position=False)

    def rolled(self, speeds: Array, angles: Array) -> Twist:
        curvature = self._curvature(self._middle_angle(angles))
        ratios = 1 + curvature * self._wheel_offsets
        telling = np.abs(ratios) > 1e-6  # A wheel at the centre of the turn says nothing of the speed.
        speed = self.radius * float(np.mean(speeds[telling] / ratios[telling]))
        return Twist(speed, 0.0, speed * curvature)

    def speeds_for(self, twist: Twist) -> Array:
        return self._speeds(twist.x, self._angle_for(twist))

    def _commands(self, twist: Twist | None, angles: Array, period: float) -> Array:
        if twist is None:
            return np.concatenate([np.zeros(len(self.wheels)), self.commands[len(self.wheels) :]])
        wanted = self._angle_for(twist)
        present = wanted if self.open_loop else self._middle_angle(angles)
        speed = twist.x
        if self._waits and (error := abs(wanted - present)) >= _NEAR_ENOUGH:
            speed *= math.cos(min(error, _SLOWEST)) / math.cos(_NEAR_ENOUGH)
        across, along = self._wheelbase * math.sin(wanted), self._wheelbase * math.cos(wanted)
        steering = np.arctan2(across, along + self._steering_offsets * math.sin(wanted))
        return np.concatenate([self._speeds(speed, present), steering])

    def _angle_for(self, twist: Twist) -> float:
        if not twist.x:
            return math.copysign(math.pi / 2, twist.yaw) if twist.yaw else 0.0
        return math.atan(twist.yaw * self._wheelbase / twist.x)

    def _curvature(self, angle: float) -> float:
        return math.tan(angle) / self._wheelbase

    def _speeds(self, speed: float, angle: float) -> Array:
        return speed / self.radius * (1 + self._curvature(angle) * self._wheel_offsets)

    def _middle_angle(self, angles: Array) -> float:
        """The mean of what each steered wheel implies."""
        slopes = np.tan(angles)
        runs = self._wheelbase - self._steering_offsets * slopes
        return float(np.mean(np.arctan2(self._wheelbase * slopes * np.copysign(1, runs), np.abs(runs))))


def _joints(
    declaration: Declaration, role: str, end: str, count: int
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Those that are commanded, and those that are read."""
    commanded, read = (
        keys.chosen(declaration, f"{role}_joints_{names}", f"{end}_wheels_{names}")
        for names in ("names", "state_names")
    )
    joints = keys.joints(declaration, commanded, count)
    return joints, keys.joints(declaration, read, count, joints)
