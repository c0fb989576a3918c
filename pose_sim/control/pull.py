"""A pull from outside: a damped spring between a point of a link and a place in the world."""

import numpy as np

from pose_sim import rotations
from pose_sim.dynamics.features import Features
from pose_sim.rotations import Array
from pose_sim.simulator import Simulator, batch_of

_FREQUENCY = 10.0  # rad/s. A force that is renewed every 10 ms can follow that with a wide margin.
_LONGEST_STRETCH = 2.0  # m


def can_be_pushed(sim: Simulator) -> bool:
    """Whether a push needs no compiling."""
    return batch_of(sim).features.pushes


def compile_pushes(sim: Simulator) -> None:
    """Another thread may step meanwhile."""
    batch = batch_of(sim)
    batch.compile_for(batch.declared, batch.modes, more=Features(pushes=True))


def allow_pushes(sim: Simulator) -> None:
    batch = batch_of(sim)
    batch.configure(batch.declared, more=Features(pushes=True))


class Pull:
    """force = m (ω² (anchor − point) − 2 ω velocity), where m is the least mass that the point shows.

    So a free link comes to the anchor without overshoot, and a finger gets no force that is meant for an arm.
    """

    def __init__(self, sim: Simulator, link: str) -> None:
        self.link, self._sim = link, sim
        self._frequency = min(_FREQUENCY, 0.1 / sim.time_step)
        # A point on a hinge's axis shows no end of mass.
        self._heaviest = sum(
            float(np.max(inertia.mass)) for inertia in batch_of(sim).mechanism.link_inertias.values()
        )

    def apply(self, point: Array, anchor: Array) -> Array:
        """Returns the force, which stands until the next call. `point` is in the link's frame."""
        sim = self._sim
        pose, jacobian = sim.link_pose(self.link)[0], sim.link_jacobian(self.link)[0]
        lever = rotations.rotate(pose[3:], point)
        motion = jacobian[:3] + np.cross(jacobian[3:].T, lever).T
        mobility = np.linalg.eigvalsh(motion @ np.linalg.solve(sim.mass_matrix()[0], motion.T))[-1]
        mass = 1 / max(mobility, 1 / self._heaviest)
        stretch = anchor - pose[:3] - lever
        stretch *= _LONGEST_STRETCH / max(float(np.linalg.norm(stretch)), _LONGEST_STRETCH)
        force: Array = mass * self._frequency * (self._frequency * stretch - 2 * motion @ sim.velocities[0])
        sim.set_wrench(self.link, np.concatenate([force, np.cross(lever, force)]))
        return force

    def end(self) -> None:
        self._sim.set_wrench(self.link, np.zeros(6))
