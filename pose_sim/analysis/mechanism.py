"""Kinematics and rigid-body dynamics on the host, for any number of poses at once."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from pose_sim.analysis.arrays import Array, scalars, stacked
from pose_sim.dynamics.math.linear import Symmetric
from pose_sim.dynamics.math.rotation import Pose
from pose_sim.dynamics.math.scalar import Scalar, Scalars
from pose_sim.dynamics.math.spatial import MASSLESS, Inertia, Mat3, Vec3, point_mass
from pose_sim.dynamics.multibody.kinematics import Kinematics
from pose_sim.dynamics.multibody.rigid_body import crba, local_placements, rnea
from pose_sim.dynamics.multibody.tree import WORLD, Tree
from pose_sim.errors import CommandError, suggestion
from pose_sim.model.description import Model


class Mechanism:
    """A model's tree with its present inertias. Arrays are (N, num_dofs); no Warp is needed."""

    def __init__(self, model: Model, tree: Tree | None = None) -> None:
        self.model, self.tree = model, tree or Tree(model)
        self.gravity = Vec3(*model.settings.gravity)

    @cached_property
    def inertias(self) -> dict[int, Inertia]:
        """Each body's, with those of its links and their payloads."""
        inertias: dict[int, Inertia] = {}
        for name, link in self.model.settings.links.items():
            body, body_from_link = self.tree.frames[name]
            if body != WORLD:
                own = point_mass(link.mass, Vec3(*link.center), Mat3.symmetric(*link.inertia))
                own += point_mass(link.payload.mass, Vec3(*link.payload.center))
                inertias[body] = inertias.get(body, MASSLESS) + own.moved(body_from_link)
        return inertias

    def folded(self, key: str, power: int) -> list[Scalar]:
        """A joint setting for each DoF, with each mimic follower's share added to its leader's."""
        values = self.model.per_dof(key)
        for dof, joint in enumerate(self.tree.joints):
            if joint.mimic:
                leader = self.model.dofs[joint.mimic.leader].start
                values[leader] = values[leader] + values[dof] * abs(joint.mimic.multiplier) ** power
        return values

    def initial_positions(self) -> Array:
        joints = self.model.settings.joints
        return stacked(
            value for joint in self.model.movable_joints for value in joints[joint.name].initial_position
        )

    def check_link(self, link: object) -> None:
        if not isinstance(link, str) or link not in self.tree.frames:
            raise CommandError(f"There is no link {link!r}. {suggestion(link, self.model.settings.links)}")

    def link_poses(self, links: Iterable[str], positions: Array) -> Array:
        """(N, links, 7), with qw >= 0."""
        kinematics = Kinematics(self.tree, scalars(positions))
        values = [value for link in links for value in Pose.of(kinematics.world_from_link(link)).pack()]
        poses = stacked(values, len(positions)).reshape(len(positions), -1, 7)
        poses[..., 3:] *= np.where(poses[..., 6:] < 0, -1.0, 1.0)
        return poses

    def link_jacobian(self, link: str, positions: Array) -> Array:
        tree, kinematics = self.tree, Kinematics(self.tree, scalars(positions))
        origin = kinematics.world_from_link(link).translation
        rows: list[list[Scalar]] = [[0.0] * tree.num_dofs for _ in range(6)]
        for body in tree.path(tree.frames[link].body):
            for dof, axis in zip(tree.bodies[body].dofs, kinematics.axes(body), strict=True):
                for row, rate in zip(rows, (*axis.velocity_at(origin), *axis.angular), strict=True):
                    row[dof] = rate
        values = [value for row in rows for value in tree.at_drives(tree.variable_forces(row))]
        return stacked(values, len(positions)).reshape(len(positions), 6, tree.num_dofs)

    def mass_matrix(self, positions: Scalars) -> Symmetric:
        """Of the DoFs, with their armatures."""
        matrix = crba(self.tree, local_placements(Kinematics(self.tree, positions)), self.inertias)
        for dof, armature in enumerate(self.model.per_dof("armature")):
            matrix.add(dof, dof, armature)
        return matrix

    def drive_inertia(self, positions: Scalars) -> Array:
        """The mass matrix of the step's variables with any play locked, as (..., drives, drives)."""
        drives = list(self.tree.variable_of.values())
        matrix = dense(self.mass_matrix(positions).substituted(self.tree.coupling, len(self.tree.variables)))
        return matrix[..., drives, :][..., drives]

    def inverse_dynamics(self, positions: Array, velocities: Array, accelerations: Array) -> Array:
        tree, rates = self.tree, scalars(accelerations)
        placements = local_placements(Kinematics(tree, scalars(positions)))
        forces = rnea(tree, placements, self.inertias, self.gravity, scalars(velocities), rates)
        forces = [
            f + rotor * a for f, rotor, a in zip(forces, self.model.per_dof("armature"), rates, strict=True)
        ]
        rows = max(len(positions), len(velocities), len(accelerations))
        return stacked(tree.at_drives(tree.variable_forces(forces)), rows)


def dense(matrix: Symmetric, rows: int = 1) -> Array:
    size = len(matrix.rows)
    entries = list(matrix.entries())
    values = stacked((value for _, _, value in entries), rows)
    result = np.zeros((*values.shape[:-1], size, size))
    i, j = [entry[0] for entry in entries], [entry[1] for entry in entries]
    result[..., i, j] = result[..., j, i] = values
    return result
