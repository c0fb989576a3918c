"""What each joint has to carry, over a fixed sample of the robot's poses."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from pose_sim.analysis.arrays import Array, scalars, stacked
from pose_sim.analysis.mechanism import Mechanism
from pose_sim.dynamics.math.scalar import Scalar, Scalars, moved
from pose_sim.dynamics.math.spatial import MASSLESS, Inertia, point_mass
from pose_sim.dynamics.multibody.kinematics import Kinematics
from pose_sim.dynamics.multibody.rigid_body import composite_inertias, local_placements, rnea
from pose_sim.dynamics.multibody.tree import WORLD
from pose_sim.model.config.values import Number

POSES = 128
_BATCH = 16_384
"""Poses times worlds in one evaluation, which bounds its memory."""

NO_INERTIA = 1e-9
"""In kg·m² or kg. The lightest real parts have a hundred times as much."""
LEAST_ARMATURE = {"hinge": 1e-6, "ball": 1e-6, "slide": 1e-3}
ROTOR_SHARE = 0.1


class JointLoad(NamedTuple):
    """The largest over the poses, and over the joint's DoFs."""

    inertia: Number
    gravity_effort: Number


def joint_loads(mechanism: Mechanism) -> dict[str, JointLoad]:
    """A mimic follower's load is counted on its leader."""
    tree, inertias = mechanism.tree, _with_attachments(mechanism)
    peaks = []
    for positions in _poses(mechanism):
        placements = local_placements(Kinematics(tree, positions))
        locked = mechanism.model.per_dof("armature")
        for index, composite in composite_inertias(tree, placements, inertias).items():
            for dof, axis in zip(tree.bodies[index].dofs, placements[index].axes, strict=True):
                locked[dof] = locked[dof] + axis.dot(composite.momentum(axis))
        weights = rnea(tree, placements, inertias, mechanism.gravity)
        locked = moved(tree.folded(locked, 2), mechanism.of_motors("armature", 2))
        led = (value if dof in tree.variable_of else 0.0 for dof, value in enumerate(locked))
        values = (*led, *tree.on_leaders(weights))
        peaks.append(np.abs(stacked([np.zeros((1, 1)), *values])[..., 1:]).max(axis=0))
    inertia, gravity = np.split(functools.reduce(np.maximum, peaks), 2, axis=-1)
    return {
        name: JointLoad(_number(inertia[:, dofs].max(axis=1)), _number(gravity[:, dofs].max(axis=1)))
        for name, dofs in mechanism.model.dofs.items()
    }


def support_loads(mechanism: Mechanism) -> dict[str, Number]:
    """What each joint of a floating robot carries if the whole robot rests on the far end of its limb."""
    tree, inertias = mechanism.tree, mechanism.inertias
    reaches: dict[int, Scalar] = defaultdict(float)
    for index, body in reversed(list(enumerate(tree.bodies))):
        length = 2 * inertias.get(index, MASSLESS).gyration()  # About that of a solid bar.
        reaches[index] = np.maximum(reaches[index], length)
        beyond = body.parent_from_joint.translation.norm() + reaches[index]
        reaches[body.parent] = np.maximum(reaches[body.parent], beyond)
    loads: dict[str, Number] = {}
    for index, body in enumerate(tree.bodies):
        joint, path = tree.joints[body.dofs[0]], tree.path(index)
        bases = [each for each in path if tree.joints[tree.bodies[each].dofs[0]].type == "floating"]
        if bases and joint.type != "floating":
            weight = mechanism.gravity.norm() * sum(
                own.mass for b, own in inertias.items() if bases[-1] in tree.path(b)
            )
            load = weight if body.kind == "slide" else weight * reaches[index]
            loads[joint.name] = np.minimum(load, mechanism.model.settings.joints[joint.name].effort_limit)
    return loads


def least_inertias(mechanism: Mechanism, rotors: dict[int, float]) -> tuple[dict[str, Number], Number]:
    """The least inertia that each drive meets while the others are free, and how much they crowd.

    With dampings equal to those inertias, the second figure is the quickest rate of decay.
    """
    tree, dofs = mechanism.tree, list(mechanism.tree.variable_of)
    padding = np.diag([rotors.get(dof, 0.0) + NO_INERTIA for dof in dofs])
    mobilities = [
        np.linalg.inv(mechanism.drive_inertia(positions) + padding) for positions in _poses(mechanism)
    ]
    mobility = np.concatenate([batch.reshape(-1, *batch.shape[-3:]) for batch in mobilities])
    least = 1 / np.diagonal(mobility, axis1=-2, axis2=-1).max(axis=0)
    for dof in tree.play_of:  # Inside its play a motor moves only its rotor.
        rotor = np.maximum(rotor_inertias(mechanism)[dof], rotors.get(dof, 0.0))
        least = np.where(
            np.arange(len(dofs)) == dofs.index(dof), np.minimum(least, np.reshape(rotor, (-1, 1))), least
        )
    root = np.sqrt(least)
    crowding = np.linalg.eigvalsh(mobility * root[..., None] * root[..., None, :])[..., -1].max(axis=0)
    by_joint = {
        name: _number(least[:, [dofs.index(dof) for dof in range(span.start, span.stop)]].min(axis=1))
        for name, span in mechanism.model.dofs.items()
        if span.start in dofs
    }
    return by_joint, _number(np.maximum(crowding, 1.0))


def assumed_rotors(mechanism: Mechanism) -> dict[int, float]:
    """An armature for each DoF that would otherwise move nothing, and so have no defined motion."""
    tree, dofs = mechanism.tree, list(mechanism.tree.variable_of)
    matrix = mechanism.drive_inertia(scalars(mechanism.initial_positions()[:1]))[0]
    locked, rotors = matrix.diagonal().copy(), {}
    for index, dof in reversed(list(enumerate(dofs))):
        variable = tree.variables[tree.variable_of[dof]]
        own = mechanism.model.settings.joints[variable.joint.name]
        least = LEAST_ARMATURE[variable.kind]
        loose = matrix[index, index] < NO_INERTIA * max(1.0, locked[index])
        if dof in tree.play_of or (loose and own.encoder.output_joint):
            rotors[dof] = max(least, ROTOR_SHARE * float(locked[index]))
        elif loose:
            rotors[dof] = least
        matrix -= np.outer(matrix[index], matrix[index]) / (matrix[index, index] + loose * least)
    return rotors


def armatures(mechanism: Mechanism, rotors: Mapping[int, float]) -> list[Scalar]:
    """Each DoF's own, or the one assumed where it needs one and has none."""
    given, met = mechanism.folded("armature", 2), rotor_inertias(mechanism)
    return [
        np.where(met[dof] < NO_INERTIA, rotors[dof], a) if dof in rotors else a for dof, a in enumerate(given)
    ]


def rotor_inertias(mechanism: Mechanism) -> list[Scalar]:
    """What each DoF's drive meets in armatures alone, its transmission's too, while the others are free."""
    met, dofs = mechanism.folded("armature", 2), list(mechanism.tree.variable_of)
    if mechanism.tree.gearing:
        matrix = mechanism.geared("armature") + stacked(met)[:, dofs, None] * np.eye(len(dofs))
        matrix += (1e-3 * NO_INERTIA + 1e-15 * matrix) * np.eye(len(dofs))
        for dof, least in zip(dofs, 1 / np.diagonal(np.linalg.inv(matrix), axis1=1, axis2=2).T, strict=True):
            met[dof] = _number(least)
    return met


def _poses(mechanism: Mechanism) -> Iterator[Scalars]:
    """Batches of DoF positions, each (poses, worlds or 1). The first pose is the initial one."""
    tree, initial = mechanism.tree, scalars(mechanism.initial_positions())
    lower, upper = mechanism.model.per_dof("lower_limit"), mechanism.model.per_dof("upper_limit")
    worlds = len(
        stacked([*initial, *lower, *upper, *(v for i in mechanism.inertias.values() for v in i.pack())])
    )
    turning = {dof for body in tree.bodies if body.kind != "slide" for dof in body.dofs}
    shares = np.random.default_rng(0).random((POSES, tree.num_dofs, 1))
    for batch in np.array_split(np.arange(POSES), min(POSES, -(-POSES * worlds // _BATCH))):
        positions = []
        for dof, start in enumerate(initial):
            reach = 0.0 if tree.joints[dof].type == "floating" else np.pi if dof in turning else 1.0
            low = np.where(np.isfinite(lower[dof]), np.maximum(lower[dof], start - 10), start - reach)
            high = np.where(np.isfinite(upper[dof]), np.minimum(upper[dof], start + 10), start + reach)
            positions.append(np.where(batch[:, None] == 0, start, low + (high - low) * shares[batch, dof]))
        yield tree.coupled(positions)


def _with_attachments(mechanism: Mechanism) -> dict[int, Inertia]:
    """The bodies' inertias, as if each end of an extra joint carried all of the branch at its other end."""
    tree, own = mechanism.tree, mechanism.inertias
    inertias = dict(own)
    for loop in tree.loops:
        for near, far in ((loop.first, loop.second), (loop.second, loop.first)):
            branch = set(tree.path(far.body)) - set(tree.path(near.body))
            if near.body != WORLD and branch:
                held = own.get(far.body, MASSLESS).moved(far.body_from_frame.inverse())
                others = [body for body in own if body != far.body and min(branch) in tree.path(body)]
                held += point_mass(sum(own[body].mass for body in others))
                inertias[near.body] = inertias[near.body] + held.moved(near.body_from_frame)
    return inertias


def _number(per_world: Array) -> Scalar:
    return float(per_world[0]) if len(per_world) == 1 else per_world
