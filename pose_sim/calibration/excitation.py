"""A motion that reveals a robot's parameters, within its limits."""

import math
from typing import NamedTuple

import numpy as np

from pose_sim.analysis.arrays import stacked
from pose_sim.analysis.friction import largest_frictions, transmission_friction
from pose_sim.calibration.compare.efforts import with_every_payload
from pose_sim.calibration.motion import initial_positions
from pose_sim.calibration.obstacles import Obstacles
from pose_sim.calibration.replay import per_dof
from pose_sim.calibration.revelation import Revealed, revealed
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


class Excitation(NamedTuple):
    log: Log
    revealed: dict[str, Revealed]
    notes: list[str]
    """On collisions: what was avoided, and what could not be checked."""


def excitation(model: Model, duration: float, rate: float, share: float, seed: int) -> Excitation:
    """Position commands that start and end at rest in the initial pose.

    They use at most `share` of each driven joint's range, its speed, and the effort that gravity leaves it.
    """
    sim = Simulator(model, device="cpu")
    waves = _Waves(sim, np.arange(round(duration * rate) + 1) / rate, share, seed)
    obstacles = Obstacles(sim.model, waves.start)
    while True:  # A smaller motion passes through other poses, so each check may undo the other.
        while overloaded := waves.overloaded():
            waves.size *= 0.8
            if waves.size < _LEAST_SIZE:
                raise CommandError(
                    f"Joint {overloaded[0]!r} has no effort to spare near the initial pose. Start in another."
                )
        if not obstacles.narrow(waves.reach, waves.positions):
            break
    notes = list(obstacles.notes)
    times, commands = waves.times, waves.positions()
    signals = {(name, "command"): Signal(times, commands[:, model.dofs[name].start]) for name in waves.reach}
    return Excitation(
        Log("excitation", signals), revealed(sim.model, list(waves.reach), times, commands), notes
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


class _Waves:
    def __init__(self, sim: Simulator, times: Array, share: float, seed: int) -> None:
        self._sim, self.times, self._share, model = sim, times, share, sim.model
        self.start, self.size, random = initial_positions(model), 1.0, np.random.default_rng(seed)
        self.reach = {name: share * _room(model, name) for name in driven_joints(model)}
        """How far below and above its start each joint goes."""
        self._waves = {name: _wave(times, random) for name in self.reach}
        phase = np.clip(np.minimum(times, times[-1] - times) / min(_FADE, times[-1] / 2), 0, 1)
        self._fade = phase**3 * (10 - 15 * phase + 6 * phase**2)

    def positions(self) -> Array:
        model = self._sim.model
        moves = np.zeros((len(self.times), model.num_dofs))
        for name, (below, above) in self.reach.items():
            move = (self._waves[name] * (below + above) - below) * self._fade
            speed = min(float(model.settings.joints[name].velocity_limit), _FASTEST[model.joint[name].type])
            fastest = max(np.abs(np.diff(move) / np.diff(self.times)).max(), 1e-12)
            moves[:, model.dofs[name].start] = move * min(1.0, self._share * speed / fastest)
        return np.asarray(self.start + self.size * (moves @ model.coupling.T))

    def overloaded(self) -> list[str]:
        found = _overloaded(self._sim, self.times, self.positions(), self._share)
        return [name for name in found if name in self.reach]


def _room(model: Model, name: str) -> Array:
    joint, own = model.joint[name], model.settings.joints[name]
    start = float(own.initial_position[0])
    below = start - max(float(own.lower_limit), joint.soft_range[0])
    above = min(float(own.upper_limit), joint.soft_range[1]) - start
    return np.clip([below, above], 0.0, _WIDEST[joint.type])


def _wave(times: Array, random: np.random.Generator) -> Array:
    """From 0 to 1."""
    tones = _TONES * random.uniform(0.85, 1.15, len(_TONES))
    # Amplitudes that fall a little faster than 1 / f keep the fast tones from using up the speed.
    wave = np.sin(2 * math.pi * (times[:, None] * tones + random.random(len(tones)))) @ tones**-1.2
    return np.asarray((wave - wave.min()) / np.ptp(wave))


def _overloaded(sim: Simulator, times: Array, positions: Array, share: float) -> list[str]:
    model, sim = sim.model, with_every_payload(sim)
    velocities = np.gradient(positions, times, axis=0)
    gravity = sim.inverse_dynamics(positions)
    moving = sim.inverse_dynamics(positions, velocities, np.gradient(velocities, times, axis=0)) - gravity
    moving += per_dof(model, "passive_damping")[0] * velocities
    if model.gearing:
        moving += transmission_friction(model, velocities, np.sign(velocities))[0]
    spare = per_dof(model, "effort_limit")[0] - stacked(largest_frictions(model))[0] - np.abs(gravity)
    over = (np.abs(moving) > share * spare).any(axis=0)
    return [joint for joint, dofs in model.dofs.items() if over[dofs].any()]
