"""Automatic gains for a link that has none, and the target velocity that keeps them within effort limits.

The link's spring saturates, and its damper is asked for a velocity that differs from the link's own by no
more slip than the joints can pay for. So both forces are bounded wherever the target is, and with them
the link's acceleration.
"""

from dataclasses import replace

import numpy as np

from pose_sim.control.capacity import per_dof, spare_efforts
from pose_sim.control.setpoints.spline import POSES, Indices, Setpoint
from pose_sim.model.settings import PositionGains, RotationGains
from pose_sim.rotations import Array
from pose_sim.simulator import Simulator
from pose_sim.simulator.modes import Mode, Modes

PERIOD = 0.01
"""The longest time, in seconds, for which one measurement of the link is used."""

_STIFFNESS = 1600.0  # Per unit of the link's inertia.
_DAMPING_TIME = 0.05  # Seconds: critical damping.
_NULL_SPACE_DAMPING = 2.0  # Per unit of a joint's inertia.
_APPROACH_RATE = 25.0  # Per second, at which the last of the error decays.
_TOP_SPEED = np.array([1.0, 2.0])  # Of the approach, in m/s and rad/s.
_TOP_ACCELERATION = np.array([10.0, 40.0])
_SPRING_SHARE, _DAMPER_SHARE = 0.3, 0.6  # Of each joint's spare effort.
_POSES = 64


class TakeOver:
    """Pairs of numbers here are for the link's position and for its rotation."""

    def __init__(self, sim: Simulator, link: str, chain: Indices, share: float) -> None:
        """`share` is this link's part of the spare efforts, where several links pull on the same joints."""
        self._sim, self._link, self._chain = sim, link, chain
        poses = _sample_poses(sim, chain)
        jacobians = sim.link_jacobian(link, poses)[:, :, chain].reshape(_POSES, 2, 3, -1)
        masses = sim.mass_matrix(poses)[:, None, chain[:, None], chain]
        inertia = _link_inertia(jacobians, masses)

        spare = share * spare_efforts(sim)[chain]
        levers = np.maximum(np.linalg.norm(jacobians, axis=2).max(axis=0), 1e-9)
        strongest = np.minimum(
            (_SPRING_SHARE / 2 * spare / levers).min(axis=1), _SPRING_SHARE * inertia * _TOP_ACCELERATION
        )
        self._stiffness = _STIFFNESS * inertia
        self._saturation = strongest / self._stiffness
        self._damper_efforts = np.maximum(_DAMPER_SHARE * spare, 1e-12)
        self._top_slip = _TOP_ACCELERATION / (_DAMPING_TIME * _STIFFNESS)
        self._deceleration = strongest / inertia
        self._joint_dampings = _NULL_SPACE_DAMPING * np.median(
            masses[:, 0].diagonal(axis1=1, axis2=2), axis=0
        )
        self._measured_at = -np.inf

    def engaged(self, modes: Modes) -> Modes:
        """Those modes, with the link's gains and with its chain compliant."""
        position, rotation = np.transpose(
            [self._stiffness, _DAMPING_TIME * self._stiffness, self._saturation]
        ).tolist()
        links = {**modes.links, self._link: (PositionGains(*position), RotationGains(*rotation))}
        return replace(
            modes.with_joints(self._chain, Mode.COMPLIANT, damping=self._joint_dampings), links=links
        )

    def velocities(self, target: Setpoint, now: float) -> Array:
        """The velocity to ask of the link at each row of its target, of which the first is for `now`."""
        if now - self._measured_at >= PERIOD / 2:
            self._measure(now)
        lead = self._velocity * (now - self._measured_at)
        error = (POSES.difference(target.position[0], self._pose) - lead).reshape(2, 3)
        distance = np.linalg.norm(error, axis=1)
        speed = np.minimum(np.sqrt(2 * self._deceleration * distance), _TOP_SPEED)
        approach = _bounded(_APPROACH_RATE * error, speed).reshape(6)
        slip = (target.velocity[1:] + approach - self._velocity).reshape(-1, 2, 3)
        slip = _bounded(slip, self._top_slip).reshape(-1, 6)
        load = np.abs(slip @ self._load_per_slip).max(axis=1, keepdims=True)
        velocities: Array = self._velocity + slip / np.maximum(load, 1.0)
        return velocities

    def _measure(self, now: float) -> None:
        jacobian = self._sim.link_jacobian(self._link)[0]
        self._pose, self._velocity = self._sim.link_pose(self._link)[0], jacobian @ self._sim.velocities[0]
        damping = np.repeat(_DAMPING_TIME * self._stiffness, 3)[:, None]
        self._load_per_slip = damping * jacobian[:, self._chain] / self._damper_efforts
        self._measured_at = now


def _bounded(vectors: Array, lengths: Array) -> Array:
    scale = lengths / np.maximum(np.linalg.norm(vectors, axis=-1), np.maximum(lengths, 1e-300))
    bounded: Array = vectors * scale[..., None]
    return bounded


def _sample_poses(sim: Simulator, chain: Indices) -> Array:
    """Seeded poses within the limits, with the joints outside the chain where they are now."""
    poses = np.tile(sim.positions[0], (_POSES, 1))
    lower = np.maximum(per_dof(sim, "lower_limit"), poses[0] - np.pi)[chain]
    upper = np.minimum(per_dof(sim, "upper_limit"), poses[0] + np.pi)[chain]
    poses[:, chain] = lower + (upper - lower) * np.random.default_rng(0).random((_POSES, len(chain)))
    return poses


def _link_inertia(jacobians: Array, masses: Array) -> Array:
    """The mass and the inertia that the link shows in its heaviest direction.

    Near a singularity there is no bound to either, so this is the median over the poses.
    """
    mobility = np.linalg.eigvalsh(jacobians @ np.linalg.solve(masses, jacobians.swapaxes(-1, -2)))
    free = mobility > 1e-9 * mobility[..., -1:] + 1e-12
    inertia = np.median(1 / np.where(free, mobility, np.inf).min(axis=-1), axis=0)
    # A link that cannot move in one of the two ways needs no gains for it, but they do no harm.
    return np.where(inertia > 0, inertia, inertia.max())
