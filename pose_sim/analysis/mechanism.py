"""A model's inertias, poses and loads, worked out with NumPy: what is needed before anything is compiled."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from pose_sim.analysis.arrays import Array, scalars, stacked
from pose_sim.dynamics.math.linear import Symmetric
from pose_sim.dynamics.math.rotation import Pose
from pose_sim.dynamics.math.scalar import Scalar, Scalars
from pose_sim.dynamics.math.spatial import MASSLESS, Inertia, Mat3, Vec3, point_mass
from pose_sim.dynamics.multibody.inertia import geared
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
    def link_inertias(self) -> dict[str, Inertia]:
        """Each link's with its payload, in the frame of its body."""
        return {name: self._inertia(name, with_payload=True) for name in self.model.settings.links}

    @cached_property
    def inertias(self) -> dict[int, Inertia]:
        """Each body's."""
        return self._by_body(self.link_inertias)

    @cached_property
    def known_inertias(self) -> dict[int, Inertia]:
        """The same without the payloads that the controller does not know of."""
        unknown = (name for name, link in self.model.settings.links.items() if not link.payload.known)
        bare = {name: self._inertia(name, with_payload=False) for name in unknown}
        return self._by_body(self.link_inertias | bare) if bare else self.inertias

    def _inertia(self, name: str, *, with_payload: bool) -> Inertia:
        link = self.model.settings.links[name]
        own = point_mass(link.mass, Vec3(*link.center), Mat3.symmetric(*link.inertia))
        if with_payload:
            own += point_mass(link.payload.mass, Vec3(*link.payload.center))
        return own.moved(self.tree.frames[name].body_from_frame)

    def _by_body(self, links: dict[str, Inertia]) -> dict[int, Inertia]:
        inertias = dict.fromkeys(self.tree.massive_bodies, MASSLESS)
        for name, inertia in links.items():
            if (body := self.tree.frames[name].body) != WORLD:
                inertias[body] += inertia
        return inertias

    def folded(self, key: str, power: int) -> list[Scalar]:
        return self.tree.folded(self.model.per_dof(key), power)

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
        poses = (Pose.of(kinematics.world_from_link(link)).upright() for link in links)
        return stacked([x for pose in poses for x in pose.pack()], len(positions)).reshape(
            len(positions), -1, 7
        )

    def weights(self, positions: Array) -> Array:
        """The efforts that would hold the tree against gravity. A follower's is on its leader."""
        placements = local_placements(Kinematics(self.tree, scalars(positions)))
        return stacked(
            self.tree.on_leaders(rnea(self.tree, placements, self.inertias, self.gravity)), len(positions)
        )

    def drive_inertia(self, positions: Scalars) -> Array:
        """The mass matrix of the step's variables with any play locked, as (..., drives, drives)."""
        tree = self.tree
        of_dofs = crba(tree, local_placements(Kinematics(tree, positions)), self.inertias)
        for dof, armature in enumerate(self.model.per_dof("armature")):
            of_dofs.add(dof, dof, armature)
        of_dofs += geared(self.model.per_motor("armature"), self.model.gearing, tree.num_dofs)
        return self._of_drives(of_dofs.substituted(tree.coupling, len(tree.variables)))

    def geared(self, key: str) -> Array:
        """The transmissions' armature or passive_damping, as (worlds or 1, drives, drives)."""
        return self._of_drives(geared(self.model.per_motor(key), self.tree.gearing, len(self.tree.variables)))

    def of_motors(self, key: str, power: int) -> list[Scalar]:
        """What a setting of the transmissions comes to for each DoF, while that moves alone."""
        totals: list[Scalar] = [0.0] * len(self.tree.variables)
        for row, value in zip(self.tree.gearing, self.model.per_motor(key), strict=True):
            for index, ratio in row.items():
                totals[index] = totals[index] + value * abs(ratio) ** power
        return self.tree.at_drives(totals)

    def _of_drives(self, matrix: Symmetric) -> Array:
        drives = list(self.tree.variable_of.values())
        return _dense(matrix)[..., drives, :][..., drives]


def _dense(matrix: Symmetric) -> Array:
    size = len(matrix.rows)
    entries = list(matrix.entries())
    values = stacked((value for _, _, value in entries))
    result = np.zeros((*values.shape[:-1], size, size))
    i, j = [entry[0] for entry in entries], [entry[1] for entry in entries]
    result[..., i, j] = result[..., j, i] = values
    return result
