"""What a reference posture may ask of each joint, from the joints' limits, loads and gains."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from pose_sim.analysis.arrays import Array, stacked
from pose_sim.analysis.assembly import attached_loops
from pose_sim.analysis.friction import largest_frictions
from pose_sim.dynamics import fields
from pose_sim.dynamics.reference import fields as reference
from pose_sim.dynamics.world import UNLIMITED, Field

if TYPE_CHECKING:
    from pose_sim.simulator.batch import Batch

_MARGIN, _COMFORT = (
    1.5e-4,
    0.05,
)  # Shares of a joint's range: never entered, and left if a spare joint allows.
_SPEED_SHARE, _EFFORT_SHARE, _BRAKING_SHARE = 0.98, 0.9, 0.4  # The last is of the spare effort.
_TOP_SPEED, _TOP_BRAKING = 10.0, 20.0  # For joints that have no limits.
_LEASH, _LATENCY = 0.005, 0.01  # Radians and seconds, beyond what the gains and the delay explain.
_LEAST_SAG = 1e-3
_CORRECTION_RATE = 5.0  # Per second.


def loads(batch: Batch) -> tuple[Array, Array]:
    """Each DoF's largest inertia and gravity effort, as (worlds or 1, DoFs)."""
    each = [batch.gains.loads[joint.name] for joint in batch.tree.joints]
    return stacked(load.inertia for load in each), stacked(load.gravity_effort for load in each)


def spare_efforts(batch: Batch) -> Array:
    """The effort limit less the worst gravity load. A drive too weak for that has some in most poses."""
    limits = _setting(batch, "effort_limit")
    return np.asarray(np.maximum(limits - loads(batch)[1], limits / 5))


def comfortable(positions: Array, ranges: Array) -> Array:
    """The nearest posture that is well within the ranges."""
    lower, upper = np.split(ranges, 2, axis=1)
    return np.asarray(np.clip(positions, *_narrowed(lower, upper, _COMFORT)))


def reference_parameters(batch: Batch) -> dict[Field, Array]:
    engine, (inertia, weight) = batch.engine, loads(batch)
    inertia = np.maximum(inertia, engine[fields.ARMATURE]) + 1e-12
    stiffness, damping = (np.maximum(engine[field], 1e-9) for field in (fields.STIFFNESS, fields.DAMPING))
    strength, friction = engine[fields.EFFORT_LIMIT], stacked(largest_frictions(batch.model))
    braking = np.clip(_BRAKING_SHARE * spare_efforts(batch) / inertia, 1e-3, _TOP_BRAKING)
    play = stacked(0.0 if each is None else each for each in batch.model.per_dof("backlash"))
    # Three times the load as built leaves room for a payload, and a soft drive that is blocked stays soft.
    sag = np.minimum(strength, 3 * weight + 2 * friction) / stiffness + _LEAST_SAG
    sag = sag + np.abs(_setting(batch, "encoder.offset")) + _output_plays(batch)
    leash = _LEASH + play + sag + np.minimum(strength, 2 * inertia * _TOP_BRAKING) / stiffness
    for loop in attached_loops(batch.mechanism):  # The reference does not keep it closed on the way.
        leash[:, [dof for body in batch.tree.bodies_in(loop) for dof in batch.tree.bodies[body].dofs]] = (
            UNLIMITED
        )
    # An integrator around a drive is stable below damping / inertia, and calm below stiffness / damping.
    damping = damping + engine[fields.PASSIVE_DAMPING] + engine[fields.TIME_STEP] * stiffness
    rate = np.minimum(np.minimum(0.3 * damping / inertia, 0.5 * stiffness / damping), _CORRECTION_RATE)
    rate = np.where(engine[fields.STIFFNESS] > 0, rate, _CORRECTION_RATE) * (_setting(batch, "integral") == 0)
    ends = _narrowed(engine[fields.LOWER_LIMIT] + play, engine[fields.UPPER_LIMIT] - play, _MARGIN)
    return {
        reference.RANGE: np.hstack(ends),
        reference.TOP_SPEED: np.clip(_SPEED_SHARE * _setting(batch, "velocity_limit"), 1e-9, _TOP_SPEED),
        reference.BRAKING: braking,
        reference.STRENGTH: np.maximum(_EFFORT_SHARE * strength - friction, 0.1 * strength + 1e-9),
        **{field: engine[field] for field in reference.OF_THE_STEP},
        reference.LEASH: leash,
        reference.LATENCY: stacked([batch.model.settings.controller.delay + _LATENCY]),
        reference.PLAY: play,
        reference.CORRECTION_RATE: rate,
        reference.MOST_CORRECTION: np.minimum(sag, 1.0),
    }


def _output_plays(batch: Batch) -> Array:
    """The range of each DoF's output joint, if it has one."""
    joints = batch.model.settings.joints
    outputs = batch.model.per_dof("encoder.output_joint")
    return stacked(joints[name].upper_limit - joints[name].lower_limit if name else 0.0 for name in outputs)


def _setting(batch: Batch, key: str) -> Array:
    return stacked(batch.model.per_dof(key))


def _narrowed(lower: Array, upper: Array, share: float) -> tuple[Array, Array]:
    margin = share * np.minimum(upper - lower, 2 * np.pi)
    return lower + margin, upper - margin
