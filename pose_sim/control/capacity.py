"""How joints stop within what they can spare, and how far they sag under their load."""

import numpy as np

from pose_sim.control.setpoints.spline import Indices, Spline
from pose_sim.dynamics.fields import COMPENSATED
from pose_sim.dynamics.forces.servo import CARRIES_WEIGHT
from pose_sim.rotations import Array
from pose_sim.simulator import Simulator, batch_of
from pose_sim.simulator.reaching.bounds import loads, spare_efforts

_BRAKING_SHARE = 0.5  # Of the spare effort. The rest is for the coupling between joints.
_BRAKING_TIME = (0.05, 1.0)  # Seconds.


def per_dof(sim: Simulator, setting: str) -> Array:
    """A setting of the joints, for each of their DoFs."""
    return np.array(sim.model.per_dof(setting), float)


def stopping(sim: Simulator, dofs: Indices, now: float) -> Spline:
    """From the measured state to rest, at a deceleration that the drives can follow."""
    position, velocity = sim.positions[0, dofs], sim.velocities[0, dofs]
    efforts = np.maximum(_BRAKING_SHARE * spare_efforts(batch_of(sim))[0, dofs], 1e-12)
    inertias = loads(batch_of(sim))[0][0]
    duration = float(np.clip((np.abs(velocity) * inertias[dofs] / efforts).max(), *_BRAKING_TIME))
    lower, upper = per_dof(sim, "lower_limit")[dofs], per_dof(sim, "upper_limit")[dofs]
    end = np.clip(position + velocity * duration / 2, lower, upper)
    return Spline.through(
        [now, now + duration], np.array([position, end]), np.array([velocity, 0 * velocity])
    )


def sag(sim: Simulator) -> Array:
    """How far each spring must be stretched to carry the present gravity load."""
    engine, stiffness = batch_of(sim).engine, per_dof(sim, "stiffness")
    if any(extra.enabled for extra in sim.model.settings.extra_joints.values()):
        return np.zeros_like(stiffness)  # The tree's loads say nothing about those of a loop.
    carried = sum(engine[flags][0] for flags in (COMPENSATED, CARRIES_WEIGHT) if flags in engine.layout)
    load = sim.inverse_dynamics(sim.positions[0])[0] * (1 - carried)
    stretch: Array = load / np.where(stiffness > 0, stiffness, np.inf)
    return stretch
