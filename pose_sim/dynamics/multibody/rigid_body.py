"""The recursive Newton-Euler and composite-rigid-body algorithms."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pose_sim.dynamics.math.linear import Symmetric
from pose_sim.dynamics.math.scalar import Scalar, Scalars, together
from pose_sim.dynamics.math.spatial import AXES, EYE, MASSLESS, ZERO, Inertia, Spatial, Transform, Vec3
from pose_sim.dynamics.multibody.kinematics import Kinematics
from pose_sim.dynamics.multibody.tree import WORLD, Tree
from pose_sim.dynamics.nests import leaves


class Placement(NamedTuple):
    """A body's frame in its parent's, and the motions of its DoFs in its own."""

    parent_from_body: Transform
    axes: Sequence[Spatial]


Placements = Mapping[int, Placement]
"""By body, parents first. A body that is left out has nothing acting on it or on its descendants."""


def body_inertias(tree: Tree, packed: Scalars) -> dict[int, Inertia]:
    return {body: Inertia.unpack(packed[10 * row :]) for row, body in enumerate(tree.massive_bodies)}


def local_placements(kinematics: Kinematics) -> Placements:
    return {
        index: Placement(kinematics.parent_from_body(index), kinematics.local_axes(index))
        for index in range(len(kinematics.tree.bodies))
    }


def world_placements(kinematics: Kinematics) -> Placements:
    """With each body's frame turned to the world's axes, in which contact works."""
    placements = {}
    for index, body in enumerate(kinematics.tree.bodies):
        parent = kinematics.base_from_body(body.parent).rotation
        offset = parent.apply(kinematics.parent_from_body(index).translation)
        in_joint = (
            [Spatial(angular=axis) for axis in AXES] if body.kind == "ball" else kinematics.local_axes(index)
        )
        axes = [axis.rotated(body.parent_from_joint.rotation).rotated(parent) for axis in in_joint]
        placements[index] = Placement(Transform(EYE, offset), axes)
    return placements


class BodyMotion(NamedTuple):
    """A body's, in its own frame."""

    spin: Vec3
    spin_rate: Vec3
    acceleration: Vec3
    """Of its origin, less gravity's: what an accelerometer there would read."""

    def acceleration_at(self, point: Vec3) -> Vec3:
        return self.acceleration + self.spin_rate.cross(point) + self.spin.cross(self.spin.cross(point))

    def force(self, inertia: Inertia) -> Spatial:
        """What it takes to move this inertia so."""
        spin = self.spin
        centrifugal = Spatial(
            spin.cross(spin.cross(inertia.moment)), spin.cross(inertia.rotational.apply(spin))
        )
        return inertia.momentum(Spatial(self.acceleration, self.spin_rate)).plus(centrifugal)


def motions(
    tree: Tree,
    placements: Placements,
    gravity: Vec3,
    velocities: Scalars | None = None,
    accelerations: Scalars | None = None,
) -> dict[int, BodyMotion]:
    """The outward pass of Newton-Euler. The world is among the bodies."""
    found = {WORLD: BodyMotion(ZERO, ZERO, -gravity)}
    for index, (parent_from_body, axes) in placements.items():
        body = tree.bodies[index]
        parent, inward = found[body.parent], parent_from_body.rotation.transpose()
        acceleration = inward.apply(parent.acceleration_at(parent_from_body.translation))
        spin, spin_rate = inward.apply(parent.spin), inward.apply(parent.spin_rate)

        joint = _along(axes, body.dofs, velocities)
        joint_rate = _along(axes, body.dofs, accelerations)
        acceleration += spin.cross(joint.linear) * 2.0 + joint_rate.linear
        spin_rate += spin.cross(joint.angular) + joint_rate.angular
        found[index] = BodyMotion(spin + joint.angular, spin_rate, acceleration)
        together(*leaves(found[index]))
    return found


def rnea(
    tree: Tree,
    placements: Placements,
    inertias: Mapping[int, Inertia],
    gravity: Vec3,
    velocities: Scalars | None = None,
    accelerations: Scalars | None = None,
    external: Mapping[int, Spatial] | None = None,
) -> list[Scalar]:
    """The DoF forces that give these accelerations. Without any, the bias; at rest, gravity's alone.

    An external force is given in its body's frame.
    """
    moving = motions(tree, placements, gravity, velocities, accelerations)
    forces = {index: moving[index].force(inertias.get(index, MASSLESS)) for index in placements}
    for force in forces.values():
        together(*force.pack())
    for index, force in (external or {}).items():
        forces[index] = forces[index].plus(force.scaled(-1.0))
    return dof_forces(tree, placements, forces)


def twists(tree: Tree, placements: Placements, velocities: Scalars) -> dict[int, Spatial]:
    """Each body's velocity, in its own frame. The world is among them."""
    found = {WORLD: Spatial()}
    for index, (parent_from_body, axes) in placements.items():
        body = tree.bodies[index]
        carried = found[body.parent].seen_at(parent_from_body.translation)
        found[index] = carried.rotated(parent_from_body.rotation.transpose()).plus(
            _along(axes, body.dofs, velocities)
        )
    return found


def kinetic_energy(
    tree: Tree, placements: Placements, inertias: Mapping[int, Inertia], velocities: Scalars
) -> Scalar:
    moving = twists(tree, placements, velocities)
    return 0.5 * sum(moving[i].dot(inertias.get(i, MASSLESS).momentum(moving[i])) for i in placements)


def _along(axes: Sequence[Spatial], dofs: range, rates: Scalars | None) -> Spatial:
    total = Spatial()
    if rates is not None:
        for axis, dof in zip(axes, dofs, strict=True):
            total = total.plus(axis.scaled(rates[dof]))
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
            together(*totals[body.parent].pack())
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
            together(*composites[parent].pack())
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
            together(*matrix.rows[dof].values())
    return matrix
