"""The recursive Newton-Euler and composite-rigid-body algorithms."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pose_sim.dynamics.math.linear import Symmetric
from pose_sim.dynamics.math.scalar import Scalar, Scalars
from pose_sim.dynamics.math.spatial import MASSLESS, ZERO, Inertia, Spatial, Transform, Vec3
from pose_sim.dynamics.multibody.kinematics import Kinematics
from pose_sim.dynamics.multibody.tree import WORLD, Tree


class Placement(NamedTuple):
    """A body's frame in its parent's, and the motions of its DoFs in its own."""

    parent_from_body: Transform
    axes: Sequence[Spatial]


Placements = Mapping[int, Placement]
"""By body, parents first. A body that is left out has nothing acting on it or on its descendants."""


def local_placements(kinematics: Kinematics) -> Placements:
    return {
        index: Placement(kinematics.parent_from_body(index), kinematics.local_axes(index))
        for index in range(len(kinematics.tree.bodies))
    }


def rnea(
    tree: Tree,
    placements: Placements,
    inertias: Mapping[int, Inertia],
    gravity: Vec3,
    velocities: Scalars | None = None,
    accelerations: Scalars | None = None,
) -> list[Scalar]:
    """The DoF forces that give these accelerations. Without any, the bias; at rest, gravity's alone."""
    # Angular velocity, angular acceleration and the origin's acceleration, in the body's own frame.
    motions = {WORLD: (ZERO, ZERO, -gravity)}
    forces = {}
    for index, (parent_from_body, axes) in placements.items():
        body = tree.bodies[index]
        spin, spin_rate, acceleration = motions[body.parent]
        arm, inward = parent_from_body.translation, parent_from_body.rotation.transpose()
        acceleration = inward.apply(acceleration + spin_rate.cross(arm) + spin.cross(spin.cross(arm)))
        spin, spin_rate = inward.apply(spin), inward.apply(spin_rate)

        joint = _along(axes, body.dofs, velocities)
        joint_rate = _along(axes, body.dofs, accelerations)
        acceleration += spin.cross(joint.linear) * 2.0 + joint_rate.linear
        spin_rate += spin.cross(joint.angular) + joint_rate.angular
        spin += joint.angular
        motions[index] = (spin, spin_rate, acceleration)

        inertia = inertias.get(index, MASSLESS)
        centrifugal = Spatial(
            spin.cross(spin.cross(inertia.moment)), spin.cross(inertia.rotational.apply(spin))
        )
        forces[index] = inertia.momentum(Spatial(acceleration, spin_rate)).plus(centrifugal)
    return dof_forces(tree, placements, forces)


def _along(axes: Sequence[Spatial], dofs: range, rates: Scalars | None) -> Spatial:
    total = Spatial()
    if rates is not None:
        for axis, dof in zip(axes, dofs, strict=True):
            total = total.plus(Spatial(axis.linear * rates[dof], axis.angular * rates[dof]))
    return total


def dof_forces(tree: Tree, placements: Placements, forces: Mapping[int, Spatial]) -> list[Scalar]:
    """The generalized force of forces on the bodies, each given in its body's frame."""
    totals = dict(forces)
    result: list[Scalar] = [0.0] * tree.num_dofs
    for index, (parent_from_body, axes) in reversed(list(placements.items())):
        body, total = tree.bodies[index], totals.get(index, Spatial())
        for dof, axis in zip(body.dofs, axes, strict=True):
            result[dof] = axis.dot(total)
        if body.parent != WORLD:
            totals[body.parent] = totals.get(body.parent, Spatial()).plus(parent_from_body.force(total))
    return result


def composite_inertias(
    tree: Tree, placements: Placements, inertias: Mapping[int, Inertia]
) -> dict[int, Inertia]:
    """Each body's inertia together with its descendants', as if they were one."""
    composites = {index: inertias.get(index, MASSLESS) for index in placements}
    for index in reversed(list(placements)):
        parent = tree.bodies[index].parent
        if parent != WORLD:
            composites[parent] += composites[index].moved(placements[index].parent_from_body)
    return composites


def crba(tree: Tree, placements: Placements, inertias: Mapping[int, Inertia]) -> Symmetric:
    """The mass matrix of the DoFs."""
    matrix = Symmetric(tree.num_dofs)
    for index, composite in reversed(composite_inertias(tree, placements, inertias).items()):
        for dof, axis in zip(tree.bodies[index].dofs, placements[index].axes, strict=True):
            momentum = composite.momentum(axis)
            for ancestor in reversed(tree.path(index)):
                parent_from_ancestor, axes = placements[ancestor]
                for other, other_axis in zip(tree.bodies[ancestor].dofs, axes, strict=True):
                    if ancestor != index or other <= dof:
                        matrix.add(dof, other, other_axis.dot(momentum))
                momentum = parent_from_ancestor.force(momentum)
    return matrix
