"""Gains for a sampled loop that responds as the implicit controller does."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from pose_sim.analysis.stability import gain_margin, mobilities
from pose_sim.calibration.excitation import driven_joints
from pose_sim.calibration.fit.estimation import FEW, Parameter, estimate
from pose_sim.calibration.motion import initial_positions
from pose_sim.calibration.quiet import quiet_simulators
from pose_sim.calibration.replay import per_dof
from pose_sim.errors import ConfigError
from pose_sim.model import Model, flatten, unflatten, update_model
from pose_sim.rotations import Array
from pose_sim.simulator import Simulator

LEAST_MARGIN = 1.3

_STEP = 0.1  # rad or m, where the joint has room for it.
_SECONDS = 1.0
_ATTEMPTS = 8


@dataclass(frozen=True)
class Retargeted:
    settings: dict[str, Any]
    """Dotted: the loop, and each joint's gains."""
    original: dict[str, Any]
    errors: dict[str, float]
    """Each joint's largest distance from the implicit response, as a share of a step of any one joint."""
    errors_together: dict[str, float]
    """The same when all of them step at once."""
    margin: float
    """The factor by which all gains could rise before the loop goes unstable."""
    capped: list[str]
    """The joints that would need higher gains than this loop can have."""
    link_slices: list[str]
    """The links whose slices were left out."""


def retarget(model: Model, rate: float, delay: float) -> Retargeted:
    """The nearest stable match for steps from the initial pose: of each joint, and of all at once."""
    if model.settings.controller.mode != "implicit":
        raise ConfigError("controller.mode is already explicit. Retargeting starts from implicit gains.")
    if rate * model.settings.time_step > 1 + 1e-9:
        raise ConfigError(
            f"A loop at {rate:g} Hz is faster than the step. Set time_step to {1 / rate:g} or less."
        )
    sliced = [
        name
        for name, link in model.settings.links.items()
        if link.position.stiffness
        or link.position.damping
        or link.rotation.stiffness
        or link.rotation.damping
    ]
    off = {
        f"links.{name}.{kind}.{gain}": 0.0
        for name in sliced
        for kind in ("position", "rotation")
        for gain in ("stiffness", "damping")
    }
    implicit = Simulator(update_model(model, unflatten(off)), device="cpu")
    if sliced and not any(joint.stiffness for joint in implicit.model.settings.joints.values()):
        raise ConfigError(
            f"Only link slices ({', '.join(sliced)}) drive this robot: they have no mapping to joint gains."
        )
    joints = driven_joints(implicit.model)
    loop = {
        "controller.mode": "explicit",
        "controller.rate": rate,
        "controller.velocity_feedforward": model.settings.controller.infers_velocity,
        **{f"joints.{joint}.encoder.delay": delay for joint in joints},
        **off,
    }
    match = _Match(implicit, joints, loop)
    # One joint alone is stable while kd lag / inertia is under 1 to π / 2. Coupling lowers that.
    lag = delay + 0.5 / rate
    highest = 1.2 / lag / np.diagonal(mobilities(implicit.model, joints), axis1=1, axis2=2).max(axis=0)
    for _ in range(_ATTEMPTS):
        with quiet_simulators():
            gains, capped = match.solve(highest, lag)
            explicit = match.simulator(gains)
        margin = gain_margin(explicit.model, joints)
        if margin >= LEAST_MARGIN:
            break
        highest = highest * min(0.9, max(margin / LEAST_MARGIN, 0.6))
    if 0 < margin < LEAST_MARGIN:  # By its definition, the margin rises as all gains fall together.
        gains = {name: float(f"{value * 0.99 * margin / LEAST_MARGIN:.4g}") for name, value in gains.items()}
        with quiet_simulators():
            explicit = match.simulator(gains)
        margin = gain_margin(explicit.model, joints)
    errors = np.abs(match.errors(explicit)[0]).max(axis=1)
    together, alone = (
        dict(zip(joints, part.max(axis=0).tolist(), strict=True)) for part in (errors[:2], errors[2:])
    )
    original = {name: value for name, value in flatten(implicit.model).items() if name in gains}
    return Retargeted(loop | gains, original, alone, together, margin, capped, sliced)


class _Match:
    def __init__(self, implicit: Simulator, joints: list[str], loop: dict[str, Any]) -> None:
        model, self._joints = implicit.model, joints
        self._gains = flatten(model)
        self._explicit = update_model(model, unflatten(loop))
        self._dofs = [model.dofs[joint].start for joint in joints]
        self._start = initial_positions(model)
        below, above = (
            np.abs(per_dof(model, f"{end}_limit")[0, 0] - self._start)[self._dofs]
            for end in ("lower", "upper")
        )
        self._sizes = np.minimum(_STEP, np.maximum(below, above) / 2)
        up, down = (
            np.where(room > self._sizes, sign, -sign) * self._sizes
            for room, sign in ((above, 1), (below, -1))
        )
        self._steps = [up, down, *np.diag(up)]
        self._wanted = self._responses(implicit)

    def simulator(self, gains: dict[str, float], worlds: int = 1) -> Simulator:
        return Simulator(update_model(self._explicit, unflatten(gains)), worlds=worlds, device="cpu")

    def errors(self, sim: Simulator) -> Array:
        """(worlds, steps, times, joints), as shares of the steps."""
        return np.asarray(np.nan_to_num((self._responses(sim) - self._wanted) / self._sizes, nan=1e3))

    def solve(self, highest_damping: Array, lag: float) -> tuple[dict[str, float], list[str]]:
        """The gains, and the joints at which they reach their bounds."""
        parameters, start = [], {}
        for joint, highest in zip(self._joints, highest_damping, strict=True):
            names = f"joints.{joint}.stiffness", f"joints.{joint}.damping"
            stiffness, damping = (float(self._gains[name]) for name in names)
            damping = max(damping, stiffness * lag)  # A late spring is a negative damper of about that size.
            shrink = min(1.0, 0.7 * highest / damping)
            for name, value, upper in zip(
                names, (stiffness, damping), (highest / lag / 4, highest), strict=True
            ):
                parameters.append(Parameter(name, value, 1.0, upper=float(upper), logarithmic=True))
                start[name] = value * shrink
        batches = {worlds: self.simulator(start, worlds=worlds) for worlds in (FEW, len(parameters) + 1)}

        def residuals(table: Array) -> Iterator[tuple[Array, Array]]:
            sim = batches[len(table)]
            sim.update(unflatten(dict(zip(start, table.T, strict=True))))
            errors = self.errors(sim).reshape(sim.worlds, -1, 1)
            # A high power, so that the largest error counts most; a floor, so that none is chased to zero.
            yield np.arange(errors.shape[1], dtype=float), np.hypot((errors / 0.05) ** 4, 1e-6)

        found = estimate(residuals, parameters, start, robust=False).values
        capped = [
            p.name.split(".", 1)[1].rpartition(".")[0] for p in parameters if found[p.name] > 0.97 * p.upper
        ]
        return {name: float(f"{value:.4g}") for name, value in found.items()}, list(dict.fromkeys(capped))

    def _responses(self, sim: Simulator) -> Array:
        responses = []
        for step in self._steps:
            targets = np.tile(self._start, (round(_SECONDS / sim.time_step), 1))
            targets[:, self._dofs] += step
            sim.reset()
            responses.append(
                sim.rollout(targets, velocities=np.zeros_like(targets), record=("positions",)).positions[
                    :, ::2, self._dofs
                ]
            )
        return np.stack(responses, axis=1)
