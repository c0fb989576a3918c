"""A base on a planar joint has no floor, so that joint is moved as the wheels would move it."""

from __future__ import annotations

import numpy as np

from pose_sim import rotations
from pose_sim.control.capacity import per_dof
from pose_sim.control.commander import Commander
from pose_sim.control.controllers.bases.drive import Drive
from pose_sim.control.controllers.bases.odometry import chord
from pose_sim.control.setpoints.spline import Indices
from pose_sim.model.description import Joint
from pose_sim.rotations import Array

_STILL = 1e-9  # m/s and rad/s.


class Glide:
    """Asks the joint for the twist that the commands should give, and for what the last period still owes."""

    def __init__(self, commander: Commander, drive: Drive, dofs: Indices, joint: Joint, link: str) -> None:
        """`dofs` are the drive's, and `link` is the base's frame."""
        self._commander, self._drive, self._link = commander, drive, link
        self._wheels, self._steering = np.split(dofs, [len(drive.wheels)])
        self._own = np.arange(commander.sim.num_dofs)[commander.sim.dofs(joint.name)]
        self._moving = False
        self.start()

    def start(self) -> None:
        self._positions = self._commander.sim.positions[0]
        self._expected = np.zeros(3)

    def stop(self) -> None:
        if self._moving:
            self._commander.brake(self._own)
        self._moving = False

    def update(self, elapsed: float, period: float) -> None:
        positions = self._commander.sim.positions[0]
        speeds = (positions - self._positions)[self._wheels] / elapsed
        owed = (self._drive.rolled(speeds, positions[self._steering]) - self._expected) * elapsed
        self._positions, self._expected = positions, self._attainable()
        twist = self._expected + owed / period
        moved, self._moving = self._moving, bool(np.abs(twist).max() > _STILL)
        if self._moving or moved:
            self._commander.command(self._own, None, self._rates(twist * self._moving, period), expires=False)

    def _attainable(self) -> Array:
        """The twist of the commands, within the joints' limits."""
        sim = self._commander.sim
        speeds, angles = np.split(self._drive.commands, [len(self._wheels)])
        fastest = per_dof(sim, "velocity_limit")[self._wheels]
        stops = (per_dof(sim, key)[self._steering] for key in ("lower_limit", "upper_limit"))
        return np.array(self._drive.rolled(speeds.clip(-fastest, fastest), angles.clip(*stops)))

    def _rates(self, twist: Array, period: float) -> Array:
        """The steady velocities of the joint that end the period where the twist's arc does."""
        sim = self._commander.sim
        in_world = rotations.rotate(sim.link_pose(self._link)[0, 3:], [[*twist[:2], 0], [0, 0, twist[2]]])
        x, y, yaw = np.linalg.lstsq(sim.link_jacobian(self._link)[0][:, self._own], in_world.ravel(), None)[0]
        along = complex(x, y) * chord(yaw * period)
        return np.array([along.real, along.imag, yaw])
