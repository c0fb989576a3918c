"""The admittance law: a force sensor's frame moves off its reference as a mass on a spring and a damper."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pose_sim import rotations
from pose_sim.control.chains import chain_of
from pose_sim.control.controllers.parameters import Declaration
from pose_sim.control.setpoints.spline import POSES, Indices
from pose_sim.errors import ConfigError, suggestion
from pose_sim.model import Model
from pose_sim.model.description import IDENTITY
from pose_sim.rotations import Array
from pose_sim.simulator import Simulator

_FRAMES = (
    "kinematics.base",
    "ft_sensor.frame.id",
    "control.frame.id",
    "fixed_world_frame.frame.id",
    "gravity_compensation.frame.id",
)


class Admittance:
    """M ẍ + D ẋ + K x = S (F − weight), with D = 2 ζ √(M K).

    x is the measured pose of the sensor's frame less its reference. K, D and the selection S are diagonal in
    the control frame, and M in the base's. A damped inverse of the Jacobian takes ẍ to the joints, where
    it is damped again and integrated. Twists and wrenches are in the base's axes, at the sensor's origin.
    """

    def __init__(self, declaration: Declaration, sim: Simulator, dofs: Indices) -> None:
        self._sim, self._dofs = sim, dofs
        self._frames = [_frame(declaration, key, sim.model) for key in _FRAMES]
        self.base, self.sensor_frame = self._frames[:2]
        _frame(declaration, "kinematics.tip", sim.model)
        moving = set(_chain(sim.model, self.sensor_frame)) - set(_chain(sim.model, self.base))
        if moving.isdisjoint(dofs.tolist()):
            raise ConfigError(f"none of its joints is between {self.base!r} and {self.sensor_frame!r}.")
        self._moving = np.isin(dofs, list(moving))
        for key in ("kinematics.plugin_name", "kinematics.plugin_package"):
            declaration.text(key, "")  # The simulator's own kinematics are the same as any plugin's.

        self.selected = np.array(declaration.flags("admittance.selected_axes", 6))
        self.mass = _within(declaration, "admittance.mass", 1e-4, 1e6)
        self.stiffness = _within(declaration, "admittance.stiffness", 0, 1e8)
        ratio = _within(declaration, "admittance.damping_ratio", 0, 1e9)
        self.damping = 2 * ratio * np.sqrt(self.mass * self.stiffness)
        self._joint_damping = declaration.number("admittance.joint_damping", 5.0)
        self._regulariser = max(declaration.number("kinematics.alpha", 0.01), 1e-12) * np.eye(len(dofs))
        self._smoothing = declaration.number("ft_sensor.filter_coefficient", 0.05)
        if self._smoothing > 1:
            raise ConfigError(f"ft_sensor.filter_coefficient must be from 0 to 1, not {self._smoothing:g}.")
        self._weight = declaration.real("gravity_compensation.CoG.force")
        self._centre = np.array(declaration.reals("gravity_compensation.CoG.pos", 3))
        self.clear()

    def clear(self) -> None:
        self.joint_offset = np.zeros((3, len(self._dofs)))
        """Rows of positions, velocities and accelerations, to add to the reference."""
        self.wrench, self.displacement, self.velocity, self.acceleration = np.zeros((4, 6))
        self.base_from_reference = self.base_from_control = np.array(IDENTITY)
        self._wrench_in_world = np.zeros((2, 3))

    def advance(self, measured: Array, reference: Array, reading: Array, elapsed: float) -> None:
        """`measured` is every DoF's position, `reference` its own joints', and `reading` the sensor's."""
        wanted = measured.copy()
        wanted[self._dofs] = reference
        world_from_base, *others = self._poses(self._frames, measured)
        base_from_world = rotations.invert(world_from_base)
        sensor, self.base_from_control, fixed, centre = rotations.compose(base_from_world, others)
        self.base_from_reference = rotations.compose(
            base_from_world, self._poses([self.sensor_frame], wanted)[0]
        )
        self.displacement = POSES.difference(sensor, self.base_from_reference)
        to_base, from_sensor, from_control, from_fixed, from_centre = rotations.matrix(
            [pose[3:] for pose in (base_from_world, sensor, self.base_from_control, fixed, centre)]
        )

        weight = -self._weight * from_fixed[:, 2]
        outside = reading.reshape(2, 3) @ from_sensor.T - [
            weight,
            np.cross(from_centre @ self._centre, weight),
        ]
        self._wrench_in_world += self._smoothing * (outside @ from_fixed - self._wrench_in_world)
        self.wrench = (self._wrench_in_world @ from_fixed.T).ravel()

        wrench, velocity, displacement = (
            np.reshape([self.wrench, self.velocity, self.displacement], (3, 2, 3)) @ from_control
        ).reshape(3, 6)
        net = self.selected * wrench - self.damping * velocity - self.stiffness * displacement
        jacobian = self._sim.link_jacobian(self.sensor_frame, measured)[0][:, self._dofs] * self._moving
        jacobian = (to_base @ jacobian.reshape(2, 3, -1)).reshape(6, -1)
        self._integrate(jacobian, (net.reshape(2, 3) @ from_control.T).ravel() / self.mass, elapsed)

    def _integrate(self, jacobian: Array, asked: Array, elapsed: float) -> None:
        position, velocity, acceleration = self.joint_offset
        acceleration[:] = np.linalg.solve(jacobian.T @ jacobian + self._regulariser, jacobian.T @ asked)
        acceleration -= self._joint_damping * velocity
        velocity += acceleration * elapsed
        position += velocity * elapsed
        self.velocity, self.acceleration = jacobian @ velocity, jacobian @ acceleration

    def _poses(self, frames: Sequence[str], positions: Array) -> Array:
        """The world's own frame need not be a link."""
        poses, index = self._sim.link_poses(None, positions)[0], self._sim.model.link_index
        return np.array([poses[index[frame]] if frame in index else IDENTITY for frame in frames])


def _frame(declaration: Declaration, key: str, model: Model) -> str:
    known = [*model.link_index, *([] if key == "ft_sensor.frame.id" else [model.world_frame])]
    if (frame := declaration.text(key).lstrip("/")) not in known:
        raise ConfigError(f"{key}, {frame!r}, is no link. {suggestion(frame, known)}")
    return frame


def _chain(model: Model, frame: str) -> list[int]:
    return list(chain_of(model, frame).tolist()) if frame in model.link_index else []


def _within(declaration: Declaration, key: str, least: float, most: float) -> Array:
    values = np.array(declaration.reals(key, 6))
    if not least <= values.min() <= values.max() <= most:
        raise ConfigError(f"{key} must be from {least:g} to {most:g}, not {values.tolist()}.")
    return values
