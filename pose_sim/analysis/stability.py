"""Whether the sampled loops of explicit mode are stable, from their linearisation in one pose."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from pose_sim.analysis.arrays import Array, scalars, stacked
from pose_sim.analysis.assembly import freedoms
from pose_sim.analysis.loads import armatures
from pose_sim.analysis.mechanism import Mechanism
from pose_sim.dynamics.math.scalar import Scalars

_LONGEST_DELAY = 40
"""Samples. A longer delay is analysed with longer samples, which then matter little beside it."""


@dataclass(frozen=True)
class Mode:
    """A unit inertia under a sampled PD loop."""

    stiffness: float
    damping: float
    passive_damping: float
    period: float
    delay: float
    time_step: float

    def is_unstable(self) -> bool:
        period = max(self.period, self.delay / _LONGEST_DELAY)
        whole, fraction = divmod(self.delay / period, 1.0)
        kept = (1 + self.time_step * self.passive_damping) ** (-period / self.time_step)
        # Over a period, a held effort u adds period * u to the velocity, and this times u to the position.
        drift = period * (period + self.time_step) / 2
        plant = np.concatenate([np.polymul([1, -1], [1, -kept]), np.zeros(int(whole) + 1)])
        spring = self.stiffness * np.array([drift, period * period * kept - drift * kept])
        feedback = np.polymul(spring + self.damping * period * np.array([1, -1]), [1 - fraction, fraction])
        return bool(np.abs(np.roots(np.polyadd(plant, feedback))).max() > 1 + 1e-6)

    def cause(self) -> str:
        rate = f"{1 / self.period:g} Hz"
        if self.delay and not replace(self, delay=0.0).is_unstable():
            return f"its gains are too high for an encoder delay of {self.delay * 1e3:.3g} ms"
        if replace(self, stiffness=0.0).is_unstable():
            return f"its damping is too high for its inertia at {rate}"
        return f"its stiffness is too high for its damping at {rate}"


def unstable_loops(
    mechanism: Mechanism, rotors: Mapping[int, float], pose: Array, world: int
) -> dict[str, str]:
    """The likely cause for each joint that leads an unstable mode in one world."""
    tree, settings = mechanism.tree, mechanism.model.settings
    dofs = list(tree.variable_of)

    def here(values: Scalars) -> Array:
        rows = stacked(values)
        return np.asarray(rows[min(world, len(rows) - 1)])

    keys = ("stiffness", "damping", "passive_damping", "encoder.delay")
    stiffness, damping, drag, delay = (here(mechanism.model.per_dof(key))[dofs] for key in keys)
    period = max(1 / here([settings.controller.rate])[0], settings.time_step)
    rotor = here(armatures(mechanism, rotors))[dofs]
    inertias = mechanism.drive_inertia(scalars(pose[None]))
    inertia = inertias[min(world, len(inertias) - 1)] + np.diag(
        rotor - here(mechanism.folded("armature", 2))[dofs]
    )

    shapes = list(_mode_shapes(inertia, freedoms(mechanism, pose), (damping, stiffness)))
    for index in map(dofs.index, tree.play_of):  # Inside its play a motor moves only its rotor.
        shapes.append(np.eye(len(dofs))[index] / np.sqrt(rotor[index]))

    causes = {}
    for share in (shape * shape for shape in shapes):
        effect = share * (damping + period * stiffness)
        if effect.any():
            lag = float(effect @ delay / effect.sum())
            mode = Mode(share @ stiffness, share @ damping, share @ drag, period, lag, settings.time_step)
            if mode.is_unstable():
                causes[tree.joints[dofs[effect.argmax()]].name] = mode.cause()
    return causes


def _mode_shapes(inertia: Array, motions: Array, gains: tuple[Array, ...]) -> Iterator[Array]:
    """Motions of unit inertia in which the dampers, or the springs, act independently."""
    masses, directions = np.linalg.eigh(motions.T @ inertia @ motions)
    unit = motions @ directions / np.sqrt(np.maximum(masses, 1e-15))
    for gain in gains:
        yield from (unit @ np.linalg.eigh(unit.T @ (gain[:, None] * unit))[1]).T
