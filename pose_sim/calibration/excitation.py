"""A motion that reveals a robot's parameters, within its limits."""

import math

import numpy as np

from pose_sim.analysis.arrays import stacked
from pose_sim.analysis.friction import largest_frictions
from pose_sim.calibration.compare.efforts import with_every_payload
from pose_sim.calibration.motion import initial_positions
from pose_sim.calibration.replay import per_dof
from pose_sim.errors import CommandError
from pose_sim.model import Model
from pose_sim.recordings.log import Log, Signal
from pose_sim.rotations import Array
from pose_sim.simulator import Simulator

_TONES = np.array(
    [0.1, 0.23, 0.5, 1.1, 2.1]
)  # Hz. Slow ones show friction and gravity, fast ones inertia and gains.
_FADE = 2.0  # Seconds from rest, and back to it.
_WIDEST = {
    "revolute": 1.5,
    "continuous": 1.5,
    "prismatic": 0.5,
}  # To either side, where the limits allow more.
_FASTEST = {"revolute": 3.0, "continuous": 3.0, "prismatic": 1.0}
_LEAST_SIZE = 0.01


def excitation(model: Model, duration: float, rate: float, share: float, seed: int) -> Log:
    """Position commands that start and end at rest in the initial pose.

    They use at most `share` of each driven joint's range, its speed, and the effort that gravity leaves it.
    """
    sim, random = Simulator(model, device="cpu"), np.random.default_rng(seed)
    joints = driven_joints(sim.model)
    times, start = np.arange(round(duration * rate) + 1) / rate, initial_positions(model)
    moves = np.zeros((len(times), model.num_dofs))
    for joint in joints:
        moves[:, model.dofs[joint].start] = _move(model, joint, times, share, random)
    moves = moves @ model.coupling.T

    size = 1.0
    while overloaded := [
        joint for joint in _overloaded(sim, times, start + size * moves, share) if joint in joints
    ]:
        size *= 0.8
        if size < _LEAST_SIZE:
            raise CommandError(
                f"Joint {overloaded[0]!r} has no effort to spare near the initial pose. Start in another."
            )
    commands = start + size * moves
    return Log(
        "excitation",
        {(joint, "command"): Signal(times, commands[:, model.dofs[joint].start]) for joint in joints},
    )


def driven_joints(model: Model) -> list[str]:
    """Those with one DoF and a spring, in a model whose automatic gains are filled in."""
    joints = [
        name
        for name, joint in model.joint.items()
        if joint.dof_count == 1 and model.settings.joints[name].stiffness
    ]
    if not joints:
        raise CommandError(f"{model.name} has no joint with a position gain.")
    return joints


def _move(model: Model, name: str, times: Array, share: float, random: np.random.Generator) -> Array:
    """One joint's way, from its initial position."""
    joint, own = model.joint[name], model.settings.joints[name]
    start, widest = float(own.initial_position[0]), _WIDEST[joint.type]
    below = share * max(min(start - max(float(own.lower_limit), joint.soft_range[0]), widest), 0.0)
    above = share * max(min(min(float(own.upper_limit), joint.soft_range[1]) - start, widest), 0.0)

    tones = _TONES * random.uniform(0.85, 1.15, len(_TONES))
    # Amplitudes that fall a little faster than 1 / f keep the fast tones from using up the speed.
    wave = np.sin(2 * math.pi * (times[:, None] * tones + random.random(len(tones)))) @ tones**-1.2
    wave = (wave - wave.min()) / np.ptp(wave) * (below + above) - below
    phase = np.clip(np.minimum(times, times[-1] - times) / min(_FADE, times[-1] / 2), 0, 1)
    move = wave * phase**3 * (10 - 15 * phase + 6 * phase**2)
    speed = share * min(float(own.velocity_limit), _FASTEST[joint.type])
    return np.asarray(move * min(1.0, speed / max(np.abs(np.diff(move) / np.diff(times)).max(), 1e-12)))


def _overloaded(sim: Simulator, times: Array, positions: Array, share: float) -> list[str]:
    model, sim = sim.model, with_every_payload(sim)
    velocities = np.gradient(positions, times, axis=0)
    gravity = sim.inverse_dynamics(positions)
    moving = sim.inverse_dynamics(positions, velocities, np.gradient(velocities, times, axis=0)) - gravity
    moving += per_dof(model, "passive_damping")[0] * velocities
    spare = per_dof(model, "effort_limit")[0] - stacked(largest_frictions(model))[0] - np.abs(gravity)
    over = (np.abs(moving) > share * spare).any(axis=0)
    return [joint for joint, dofs in model.dofs.items() if over[dofs].any()]
