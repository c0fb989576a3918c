"""A joint's dry friction at any speed, from the step's own laws."""

from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from pose_sim.analysis.arrays import Array, stacked
from pose_sim.dynamics.forces.law import JointStep
from pose_sim.dynamics.forces.laws import FRICTIONS
from pose_sim.dynamics.integration.active_set import JointForces, Line
from pose_sim.dynamics.math.scalar import Scalar
from pose_sim.dynamics.world import World
from pose_sim.model import Model
from pose_sim.model.joint_settings import JointSettings


def dry_friction(joint: JointSettings, velocities: ArrayLike) -> Array:
    """Its size, in the shape of the velocities, after an axis for the worlds if those differ."""
    speeds, forces, none = np.asarray(velocities, float), JointForces(Line(0.0)), Line(0.0)
    axes = (..., *[None] * speeds.ndim)
    for law in FRICTIONS:
        parameters = {
            field: [np.asarray(field.setting(joint))[axes]] for field in law.fields if field.setting
        }
        law(cast(World, parameters)).apply(JointStep(0, 1.0, speeds, speeds, none, none, 1.0), forces)
    return np.asarray(forces.friction)


def transmission_friction(model: Model, velocities: Array, directions: Array) -> Array:
    """(worlds, times, DoFs): what the motors' friction takes from the joints, at velocities (times, DoFs).

    `directions` are their signs, fading to 0 where noise hides them. A motor's sign fades in the same noise.
    """
    gearing = model.gearing_matrix
    noise = np.where(np.abs(directions) < 1, np.abs(velocities), 0.0).max(axis=0, initial=1e-3)
    speeds = velocities @ gearing.T
    dry, viscous = (stacked(model.per_motor(key))[:, None] for key in ("friction", "passive_damping"))
    return np.asarray((dry * np.clip(speeds / (np.abs(gearing) @ noise), -1, 1) + viscous * speeds) @ gearing)


def largest_frictions(model: Model) -> list[Scalar]:
    """For each DoF, at rest or in motion."""
    joints = (
        model.settings.joints[name] for name, dofs in model.dofs.items() for _ in range(dofs.start, dofs.stop)
    )
    return [np.maximum(dry_friction(joint, 0.0), joint.friction) for joint in joints]
