"""How far a sampled PD loop is from instability, by the eigenvalues of its linear model."""

import math

import numpy as np
from scipy.linalg import expm

from pose_sim.calibration.motion import initial_positions
from pose_sim.calibration.replay import per_dof
from pose_sim.rotations import Array
from pose_sim.simulator import Simulator

LARGEST_MARGIN = 100.0

_POSES = 8
_LONGEST_QUEUE = 12  # Samples of delay. Beyond that the loop is modelled at a lower rate, with the same lag.


def mobilities(sim: Simulator, joints: list[str]) -> Array:
    """The joints' accelerations per unit of effort, (poses, joints, joints), over the robot's range."""
    model, start = sim.model, initial_positions(sim.model)
    lower, upper = (
        np.clip(per_dof(model, f"{end}_limit")[0, 0], start - math.pi, start + math.pi)
        for end in ("lower", "upper")
    )
    poses = np.vstack([start, np.random.default_rng(0).uniform(lower, upper, (_POSES - 1, len(start)))])
    follows = np.eye(model.num_dofs)
    for joint in model.movable_joints:
        if mimic := joint.mimic:
            follows[model.dofs[joint.name]] = mimic.multiplier * follows[model.dofs[mimic.leader]]
    free = np.flatnonzero(follows.any(axis=0))
    inverse = np.linalg.inv(follows[:, free].T @ sim.mass_matrix(poses) @ follows[:, free])
    own = free.searchsorted([model.dofs[joint].start for joint in joints])
    return np.asarray(inverse[:, own][:, :, own], float)


def gain_margin(sim: Simulator, joints: list[str]) -> float:
    """The factor by which those joints' gains could all rise, in the worst pose. Under 1 is unstable."""
    settings = sim.model.settings
    own = [settings.joints[joint] for joint in joints]
    stiffness, damping, viscous = (
        np.array([getattr(each, key) for each in own], float)
        for key in ("stiffness", "damping", "passive_damping")
    )
    period = max(1 / float(settings.controller.rate), settings.time_step)
    delay = max(float(each.encoder.delay) for each in own)
    if delay > _LONGEST_QUEUE * period:
        lag = delay + period / 2
        period = lag / (_LONGEST_QUEUE + 0.5)
        delay = lag - period / 2
    plants = [_sampled_plant(mobility, viscous, period, delay) for mobility in mobilities(sim, joints)]

    def is_stable(factor: float) -> bool:
        feedback = -factor * np.hstack([np.diag(stiffness), np.diag(damping)])
        return all(_spectral_radius(*plant, feedback) < 1 + 1e-9 for plant in plants)

    low, high = (1.0, LARGEST_MARGIN) if is_stable(1.0) else (1 / LARGEST_MARGIN, 1.0)
    for _ in range(9):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if is_stable(middle) else (low, middle)
    return low


def _sampled_plant(mobility: Array, viscous: Array, period: float, delay: float) -> tuple[Array, list[Array]]:
    """x' = A x + the sum of B[k] u[k], for position and velocity x, and the effort u[k] of k samples ago."""
    size = len(mobility)
    flow = np.zeros((3 * size, 3 * size))
    flow[:size, size : 2 * size] = np.eye(size)
    flow[size : 2 * size, size:] = np.hstack([-mobility * viscous, mobility])
    step = expm(flow * period)[: 2 * size]
    # A reading that falls between two samples is taken as a blend of them.
    whole, share = divmod(delay / period, 1.0)
    weights = [0.0] * int(whole) + [1 - share, share]
    return step[:, : 2 * size], [weight * step[:, 2 * size :] for weight in weights]


def _spectral_radius(transition: Array, inputs: list[Array], feedback: Array) -> float:
    size, states = feedback.shape
    closed = np.eye(states + size * (len(inputs) - 1), k=-size)
    closed[:states] = np.hstack([transition + inputs[0] @ feedback, *inputs[1:]])
    closed[states : states + size] = 0.0
    closed[states : states + size, :states] = feedback
    return float(np.abs(np.linalg.eigvals(closed)).max())
