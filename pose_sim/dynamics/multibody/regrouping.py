"""A tree with the same dynamics and more zeros: Khalil's frames, and his regrouped inertias.

Each hinge turns about z, and its x is normal to the next hinge's axis. Whatever of a body's inertia its own
joint does not move is given to its parent, which leaves a body on a hinge 7 numbers of 10, and no mass.
"""

import functools
import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from pose_sim.dynamics.math import rotation
from pose_sim.dynamics.math.scalar import Scalars, moved, together
from pose_sim.dynamics.math.spatial import AXES, EYE, IDENTITY, MASSLESS, ZERO, Inertia, Mat3, Transform, Vec3
from pose_sim.dynamics.multibody.kinematics import displacement, own_axes
from pose_sim.dynamics.multibody.rigid_body import Placement, Placements
from pose_sim.dynamics.multibody.tree import WORLD, Body, Tree, snapped

_CROSSING = 0.5
"""The least sine of the angle between two axes at which their common normal is near enough to be used."""
_ROUNDING = 1e-12


class Regrouping:
    def __init__(self, tree: Tree) -> None:
        self._tree, self._bodies, self._offsets = tree, list[Body](), [0.0] * tree.num_dofs
        self.own_from_new = {WORLD: IDENTITY}
        """Each body's new frame."""
        sizes = Counter(ancestor for index in range(len(tree.bodies)) for ancestor in tree.path(index))
        hinges = sorted(
            (i for i, body in enumerate(tree.bodies) if body.kind == "hinge"), key=sizes.__getitem__
        )
        following = {tree.bodies[index].parent: tree.bodies[index] for index in hinges}
        for index, body in enumerate(tree.bodies):
            joint, frame = self.own_from_new[body.parent].to(body.parent_from_joint), IDENTITY
            if body.kind == "hinge":
                frame = _frame(body.axis, joint, following.get(index))
                joint, self._offsets[body.dofs.start] = _untwisted(snapped(joint @ frame))
                body = replace(body, axis=AXES[2])
            self._bodies.append(replace(body, parent_from_joint=snapped(joint)))
            self.own_from_new[index] = frame

    def placements(self, positions: Scalars) -> Placements:
        turned = together(*moved(positions, self._offsets))
        moves = [displacement(body, [turned[dof] for dof in body.dofs]) for body in self._bodies]
        return {
            index: Placement(body.parent_from_joint @ move, own_axes(body, move))
            for index, (body, move) in enumerate(zip(self._bodies, moves, strict=True))
        }

    def regrouped(self, inertias: Mapping[int, Inertia]) -> dict[int, Inertia]:
        """From the bodies' own, in their own frames."""
        found = {index: each.moved(self.own_from_new[index].inverse()) for index, each in inertias.items()}
        for index in reversed(found):
            body = self._bodies[index]
            found[index], unmoved = self._parted(index, found[index])
            if body.parent in found:
                found[body.parent] += unmoved.moved(body.parent_from_joint)
        return found

    def with_zeros(self, regrouped: Mapping[int, Inertia]) -> dict[int, Inertia]:
        """The same, with constants where they are known to be zero."""
        return {
            index: self._parted(index, inertia, is_parted=True)[0] for index, inertia in regrouped.items()
        }

    def _parted(self, index: int, inertia: Inertia, *, is_parted: bool = False) -> tuple[Inertia, Inertia]:
        """What the joint moves, and what it leaves as it is in the parent's frame."""
        body, (mass, x, y, z, xx, xy, xz, yy, yz, zz) = self._bodies[index], inertia.pack()
        if body.kind == "ball" or not (body.parent == WORLD or body.parent in self._tree.massive_bodies):
            return inertia, MASSLESS
        if body.kind == "slide":
            return Inertia(mass, inertia.moment, EYE * 0.0), Inertia(0.0, ZERO, inertia.rotational)
        turning = 0.0, x, y, 0.0, xx if is_parted else xx - yy, xy, xz, 0.0, yz, zz
        return Inertia.unpack(turning), Inertia.unpack((mass, 0.0, 0.0, z, yy, 0.0, 0.0, yy, 0.0, 0.0))


regrouping_of = functools.lru_cache(maxsize=16)(Regrouping)


def _frame(axis: Vec3, parent_from_joint: Transform, following: Body | None) -> Transform:
    """A hinge's new frame, in its old one."""
    across, _ = rotation.perpendiculars(axis)
    height = axis.dot(parent_from_joint.inverse().translation)
    if following:
        joint = following.parent_from_joint
        place, direction = joint.translation, joint.rotation.apply(following.axis)
        normal = axis.cross(direction)
        if normal.norm() > _CROSSING:
            height = place.cross(direction).dot(normal) / normal.dot(normal)
        choices = normal, place - axis * place.dot(axis)
        across = next((each for each in choices if each.norm() > _ROUNDING), across)
        across = axis.cross(across).cross(axis)
        across *= float(1 / across.norm())
    return Transform(Mat3(across, axis.cross(across), axis).transpose(), axis * height)


def _untwisted(parent_from_joint: Transform) -> tuple[Transform, float]:
    """Less a last turn about z, if the joint's x is not along an axis, and that turn's angle."""
    turn = parent_from_joint.rotation
    if all(entry in (-1, 0, 1) for entry in turn.x):
        return parent_from_joint, 0.0
    angle = math.atan2(-turn.x.y, turn.x.x)
    return parent_from_joint @ Transform(rotation.about(AXES[2], -angle), ZERO), angle
