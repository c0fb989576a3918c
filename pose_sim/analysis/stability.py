"""Whether the sampled loops of explicit mode are stable, and by how much: from their linear model's poles."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pose_sim.analysis.arrays import Array, scalars, stacked
from pose_sim.analysis.assembly import assemble, attached_loops, freedoms
from pose_sim.analysis.loads import armatures, assumed_rotors
from pose_sim.analysis.mechanism import Mechanism
from pose_sim.dynamics.math.scalar import Scalars
from pose_sim.model import Model

LARGEST_MARGIN = 100.0

_POSES = 8
_LONGEST_QUEUE = 12  # Samples of delay. Beyond that the loop is modelled at a lower rate, with the same lag.
_NEUTRAL = 1 + 1e-6  # Rounding moves the double pole of a free joint by the root of the precision.


@dataclass(frozen=True)
class SampledLoop:
    """The drives around one pose, under PID loops that hold their efforts. Arrays are by drive."""

    mobility: Array
    """Accelerations per unit of effort."""
    stiffness: Array
    damping: Array
    integral: Array
    passive_damping: Array
    """A matrix, since transmissions couple the drives."""
    delay: Array
    period: float
    time_step: float

    def unstable_drives(self) -> set[int]:
        """For each mode that grows, the drive that puts the most power into it."""
        size = len(self.mobility)
        poles, modes = np.linalg.eig(self._transition())
        positions, velocities = np.split(modes[: 2 * size, np.abs(poles) > _NEUTRAL].T, 2, axis=1)
        power = np.abs((self.stiffness * positions + self.damping * velocities) * velocities)
        return set(power.argmax(axis=1).tolist())

    def scaled(self, factors: Array) -> SampledLoop:
        gains = {name: factors * getattr(self, name) for name in ("stiffness", "damping", "integral")}
        return replace(self, **gains)

    def cause(self, drive: int) -> str:
        rate = f"{1 / self.period:g} Hz"
        if self.delay[drive] and drive not in replace(self, delay=0 * self.delay).unstable_drives():
            return f"its gains are too high for an encoder delay of {self.delay[drive] * 1e3:.3g} ms"
        proportional = replace(self, integral=0 * self.integral)
        if drive not in proportional.unstable_drives():
            return "its integral is too high for its stiffness and damping"
        if drive in replace(proportional, stiffness=0 * self.stiffness).unstable_drives():
            return f"its damping is too high for its inertia at {rate}"
        return f"its stiffness is too high for its damping at {rate}"

    def _transition(self) -> Array:
        """Over one period, of positions, velocities, the efforts of earlier readings, and integrals."""
        size, lag = len(self.mobility), self.delay + self.period / 2
        period = max(self.period, lag.max() / (_LONGEST_QUEUE + 0.5))
        ages = np.maximum(lag / period - 0.5, 0.0)
        plant, growth = self._plant(period), period * np.diag(self.integral)
        feedback = -np.hstack([np.diag(self.stiffness) + growth, np.diag(self.damping)])
        # A reading that falls between two samples is a blend of them.
        blends = (np.maximum(1 - np.abs(ages - age), 0) for age in range(math.ceil(ages.max() - 1e-9) + 2))
        newest, *older = (plant[:, 2 * size :] * blend for blend in blends)
        closed = np.eye(size * (2 + len(older)), k=-size)
        closed[: 2 * size] = np.hstack([plant[:, : 2 * size] + newest @ feedback, *older])
        closed[2 * size : 3 * size] = np.pad(feedback, ((0, 0), (0, size * len(older))))
        if not self.integral.any():
            return closed
        closed, eye = np.pad(closed, (0, size)), np.eye(size)
        closed[: 3 * size, -size:] = np.vstack([newest, eye])
        closed[-size:, :size], closed[-size:, -size:] = -growth, eye * (self.integral > 0)
        return closed

    def _plant(self, period: float) -> Array:
        """The positions and velocities after a period's steps, from those before and a held effort."""
        steps = max(round(period / self.time_step), 1)
        h, eye = period / steps, np.eye(len(self.mobility))
        pushed = np.hstack([0 * eye, eye, h * self.mobility])
        velocities = np.linalg.solve(eye + h * self.mobility @ self.passive_damping, pushed)
        position, _, effort = np.split(np.eye(3 * len(eye)), 3)
        step = np.vstack([position + h * velocities, velocities, effort])
        return np.linalg.matrix_power(step, steps)[: 2 * len(eye)]


def sampled_loops(
    mechanism: Mechanism, rotors: Mapping[int, float], pose: Array, world: int
) -> Iterator[SampledLoop]:
    """With every play closed, and then with the motors inside theirs, where each moves only its rotor."""
    model, dofs = mechanism.model, list(mechanism.tree.variable_of)

    def own(rows: Array) -> Array:
        return np.asarray(rows[min(world, len(rows) - 1)])

    def here(values: Scalars) -> Array:
        return own(stacked(values))

    stiffness, damping, integral, delay = (
        here(model.per_dof(key))[dofs] for key in ("stiffness", "damping", "integral", "encoder.delay")
    )
    rotor, inertias = here(armatures(mechanism, rotors))[dofs], mechanism.drive_inertia(scalars(pose[None]))
    inertia = own(inertias) + np.diag(rotor - here(mechanism.folded("armature", 2))[dofs])
    motions, step = freedoms(mechanism, pose), model.settings.time_step
    masses, directions = np.linalg.eigh(motions.T @ inertia @ motions)
    unit = motions @ directions / np.sqrt(np.maximum(masses, 1e-15))
    period = min(max(1 / here([model.settings.controller.rate])[0], step), 1e6)
    drag = np.diag(here(mechanism.folded("passive_damping", 2))[dofs]) + own(
        mechanism.geared("passive_damping")
    )
    yield (closed := SampledLoop(unit @ unit.T, stiffness, damping, integral, drag, delay, period, step))

    loose = here([0.0 if play is None else play for play in model.per_dof("backlash")])[dofs] > 0
    if loose.any():
        alone, inside = np.zeros_like(inertia), np.ix_(loose, loose)
        alone[inside] = np.linalg.inv((np.diag(rotor) + own(mechanism.geared("armature")))[inside])
        beyond = loose & (
            np.array(model.per_dof("encoder.side"))[dofs] == "output"
        )  # The spring cannot see it.
        mobility = closed.mobility * np.outer(~loose, ~loose) + alone
        yield replace(closed, mobility=mobility, stiffness=stiffness * ~beyond, integral=integral * ~beyond)


def unstable_joints(
    mechanism: Mechanism, rotors: Mapping[int, float], pose: Array, world: int
) -> dict[str, str]:
    """The likely cause for each joint that leads an unstable mode in one world."""
    names = [mechanism.tree.joints[dof].name for dof in mechanism.tree.variable_of]
    loops = sampled_loops(mechanism, rotors, pose, world)
    return {names[drive]: loop.cause(drive) for loop in loops for drive in sorted(loop.unstable_drives())}


def overintegrated_joints(mechanism: Mechanism, pose: Array) -> list[str]:
    """Routh's criterion for a PID loop that is not sampled, on each joint with the others held."""
    model, dofs = mechanism.model, list(mechanism.tree.variable_of)
    stiffness, damping, integral = (
        stacked(model.per_dof(key))[:, dofs] for key in ("stiffness", "damping", "integral")
    )
    if not integral.any():
        return []
    inertia = np.diagonal(mechanism.drive_inertia(scalars(pose)), axis1=1, axis2=2)
    for drag in (mechanism.folded("passive_damping", 2), mechanism.of_motors("passive_damping", 2)):
        damping = damping + stacked(drag)[:, dofs]
    h = model.settings.time_step
    # Implicit Euler damps by itself, and so bears a little more.
    unstable = integral * inertia > (stiffness + h * integral) * (damping + h * stiffness + h * h * integral)
    return [mechanism.tree.joints[dofs[index]].name for index in np.flatnonzero(unstable.any(axis=0))]


def gain_margin(model: Model, joints: Sequence[str]) -> float:
    """The factor by which those joints' gains could all rise, in the worst pose. Under 1 is unstable."""
    loops, drives = _over_the_range(model, joints)

    def is_stable(factor: float) -> bool:
        scale = np.ones(len(loops[0].mobility))
        scale[drives] = factor
        return not any(loop.scaled(scale).unstable_drives() for loop in loops)

    low, high = (1.0, LARGEST_MARGIN) if is_stable(1.0) else (1 / LARGEST_MARGIN, 1.0)
    for _ in range(9):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if is_stable(middle) else (low, middle)
    return low


def mobilities(model: Model, joints: Sequence[str]) -> Array:
    """The joints' accelerations per unit of effort, (cases, joints, joints), over the robot's range."""
    loops, drives = _over_the_range(model, joints)
    return np.array([loop.mobility[drives][:, drives] for loop in loops])


def _over_the_range(model: Model, joints: Sequence[str]) -> tuple[list[SampledLoop], list[int]]:
    """The loops at the initial pose and at seeded others, and which of their drives these joints are."""
    mechanism = Mechanism(model)
    start, rotors = mechanism.initial_positions()[0], assumed_rotors(mechanism)
    lower, upper = (
        np.clip(stacked(model.per_dof(f"{end}_limit"))[0], start - math.pi, start + math.pi)
        for end in ("lower", "upper")
    )
    poses = model.coupled(
        np.vstack([start, np.random.default_rng(0).uniform(lower, upper, (_POSES - 1, len(start)))])
    )
    if attached_loops(mechanism):
        poses = assemble(mechanism, poses[:1])
    dofs = list(mechanism.tree.variable_of)
    loops = [loop for pose in poses for loop in sampled_loops(mechanism, rotors, pose, 0)]
    return loops, [dofs.index(model.dofs[joint].start) for joint in joints]
