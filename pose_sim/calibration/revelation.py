"""How well a motion will reveal a robot's values: a linear fit's uncertainties, with usual sensors."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from pose_sim.analysis.arrays import Array, scalars, stacked
from pose_sim.analysis.friction import largest_frictions
from pose_sim.analysis.mechanism import Mechanism
from pose_sim.calibration.replay import per_dof
from pose_sim.dynamics.multibody.kinematics import Kinematics
from pose_sim.dynamics.multibody.rigid_body import local_placements, rnea
from pose_sim.model import Model

EFFORT_NOISE = 0.01
"""As a share of the effort limit, or with none of the motion's largest effort."""
POSITION_NOISE = 1e-4
RATE = 20.0
"""Independent samples a second. Real residuals persist, so logging faster adds little."""
MASS_DOUBT = 0.1

_VAGUE = 1e6  # Keeps the uncertainty of what nothing reveals finite.


class Revealed(NamedTuple):
    """Standard deviations: of the first three in their units, and of the gains as shares."""

    armature: float
    passive_damping: float
    friction: float
    stiffness: float
    damping: float
    noise: float
    """Of the effort."""

    @property
    def poorly(self) -> list[str]:
        """Those whose doubt is more effort than the noise, at 1 rad/s or 1 rad/s², or is half of a gain."""
        bounds = (self.noise,) * 3 + (0.5,) * 2
        return [key for key, value, bound in zip(self._fields, self, bounds, strict=False) if value > bound]


def revealed(model: Model, joints: Sequence[str], times: Array, positions: Array) -> dict[str, Revealed]:
    """`model` has its gains filled in, and `positions` are (times, DoFs)."""
    velocities = np.gradient(positions, times, axis=0)
    motion = positions, velocities, np.gradient(velocities, times, axis=0)
    rows = times.searchsorted(np.arange(times[0], times[-1], 1 / RATE))
    dofs = [model.dofs[joint].start for joint in joints]
    of_bodies = np.stack(
        [efforts[:, dofs] for efforts in _of_bodies(model, *(each[rows] for each in motion))]
    )
    _, speeds, rates = (each[rows][:, dofs] for each in motion)

    regressors = np.stack([rates, speeds, np.sign(speeds.round(9)), np.ones_like(speeds)], axis=-1)
    values = np.stack([*(per_dof(model, key)[0, 0] for key in ("armature", "passive_damping"))])[:, dofs]
    efforts = of_bodies.sum(axis=0) + np.nan_to_num(values[0]) * rates + values[1] * speeds
    efforts += stacked(largest_frictions(model))[0, dofs] * regressors[..., 2]
    limits = per_dof(model, "effort_limit")[0, 0, dofs]
    noises = EFFORT_NOISE * np.where(np.isfinite(limits), limits, np.abs(efforts).max(axis=0)) + 1e-9

    own = block_diag(*(regressors[:, index] / noise for index, noise in enumerate(noises)))
    of_masses = (MASS_DOUBT * of_bodies / noises).transpose(2, 1, 0).reshape(len(own), -1)
    priors = np.repeat([1 / _VAGUE, 1.0], [own.shape[1], of_masses.shape[1]])
    mechanics = _deviations(np.hstack([own, of_masses]), priors)[: own.shape[1]].reshape(len(joints), -1)
    return {
        joint: Revealed._make(
            [*mechanics[index, :3], *_of_gains(model, joint, efforts[:, index]), noises[index]]
        )
        for index, joint in enumerate(joints)
    }


def _of_bodies(model: Model, positions: Array, velocities: Array, accelerations: Array) -> Iterator[Array]:
    """The efforts that each body's inertia takes."""
    mechanism = Mechanism(model)
    tree, rates = mechanism.tree, (scalars(velocities), scalars(accelerations))
    placements = local_placements(Kinematics(tree, scalars(positions)))
    for body, inertia in mechanism.inertias.items():
        path = {index: placements[index] for index in tree.path(body)}
        forces = rnea(tree, path, {body: inertia}, mechanism.gravity, *rates)
        yield stacked(tree.on_leaders(forces), len(positions))


def _of_gains(model: Model, joint: str, efforts: Array) -> Array:
    """They show in how far the joint lags, which is about the effort over the stiffness."""
    own = model.settings.joints[joint]
    stiffness, damping = float(own.stiffness or 0.0), float(own.damping or 0.0)
    lag = (efforts - efforts.mean()) / stiffness
    slopes = np.column_stack([lag, np.gradient(lag, 1 / RATE) * damping / stiffness])
    return _deviations(slopes / POSITION_NOISE, np.full(2, 1 / _VAGUE))


def _deviations(slopes: Array, priors: Array) -> Array:
    """Of a least-squares fit to samples of unit noise. `priors` are the inverses of standard deviations."""
    triangle = np.linalg.qr(np.vstack([slopes, np.diag(priors)]), mode="r")
    return np.asarray(np.linalg.norm(np.linalg.inv(triangle), axis=1))
