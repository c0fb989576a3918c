"""Where the bodies are, and how each DoF moves them."""

from pose_sim.dynamics.math import rotation
from pose_sim.dynamics.math.scalar import Scalar, Scalars
from pose_sim.dynamics.math.spatial import EYE, IDENTITY, ZERO, Spatial, Transform, Vec3
from pose_sim.dynamics.multibody.tree import WORLD, Body, FixedFrame, Tree


class Kinematics:
    """A tree at given DoF positions. Transforms are worked out when first asked for."""

    def __init__(self, tree: Tree, positions: Scalars) -> None:
        self.tree = tree
        self._positions = positions
        self._joints: dict[int, Transform] = {}
        self._transforms: dict[tuple[int, int], Transform] = {}

    def _joint_from_body(self, index: int) -> Transform:
        if index not in self._joints:
            body = self.tree.bodies[index]
            self._joints[index] = displacement(body, [self._positions[dof] for dof in body.dofs])
        return self._joints[index]

    def parent_from_body(self, index: int) -> Transform:
        body = self.tree.bodies[index]
        key = (body.parent, index)
        if key not in self._transforms:
            self._transforms[key] = body.parent_from_joint @ self._joint_from_body(index)
        return self._transforms[key]

    def base_from_body(self, index: int, base: int = WORLD) -> Transform:
        """A body's placement in the world, or in one of its ancestors."""
        if index == base:
            return IDENTITY
        if (base, index) not in self._transforms:
            parent, local = self.tree.bodies[index].parent, self.parent_from_body(index)
            if parent != base:
                self._transforms[base, index] = self.base_from_body(parent, base) @ local
        return self._transforms[base, index]

    def base_from_frame(self, frame: FixedFrame, base: int = WORLD) -> Transform:
        return self.base_from_body(frame.body, base) @ frame.body_from_frame

    def world_from_link(self, link: str | None) -> Transform:
        return self.base_from_frame(self.tree.frames[link])

    def local_axes(self, index: int) -> list[Spatial]:
        """A body's motion per unit velocity of each of its DoFs, in its own frame."""
        return own_axes(self.tree.bodies[index], self._joint_from_body(index))

    def axes(self, index: int, base: int = WORLD) -> list[Spatial]:
        """The same in the world, or in one of the body's ancestors."""
        return [self.base_from_body(index, base).motion(axis) for axis in self.local_axes(index)]


def own_axes(body: Body, joint_from_body: Transform) -> list[Spatial]:
    if body.kind == "ball":  # Its velocity is given in the joint frame, which belongs to the parent.
        return [Spatial(angular=row) for row in joint_from_body.rotation]
    return [Spatial(angular=body.axis) if body.kind == "hinge" else Spatial(linear=body.axis)]


def displacement(body: Body, position: Scalars) -> Transform:
    match body.kind:
        case "hinge":
            return Transform(rotation.about(body.axis, position[0]), ZERO)
        case "slide":
            return Transform(EYE, body.axis * position[0])
        case "ball":
            return Transform(rotation.exp(Vec3(*position)).matrix(), ZERO)


def advance(tree: Tree, positions: Scalars, velocities: Scalars, duration: Scalar) -> list[Scalar]:
    """The DoF positions after moving at constant DoF velocities."""
    moved = [q + duration * v for q, v in zip(positions, velocities, strict=True)]
    for dofs in tree.balls:
        turn = rotation.exp(Vec3(*velocities[dofs]) * duration)
        moved[dofs] = rotation.log(turn.times(rotation.exp(Vec3(*positions[dofs]))))
    return moved


def difference(tree: Tree, end: Scalars, start: Scalars) -> list[Scalar]:
    """The DoF velocities that lead from start to end in unit time."""
    change = [b - a for a, b in zip(start, end, strict=True)]
    for dofs in tree.balls:
        undo = rotation.exp(Vec3(*start[dofs])).inverse()
        change[dofs] = rotation.log(rotation.exp(Vec3(*end[dofs])).times(undo))
    return change
