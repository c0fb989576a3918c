"""How far an extra joint is open, and how the variables change that."""

from __future__ import annotations

from collections.abc import Mapping

from pose_sim.dynamics.math import rotation
from pose_sim.dynamics.math.scalar import TINY, Scalar, Scalars, where
from pose_sim.dynamics.math.spatial import AXES, Spatial, Transform, Vec3
from pose_sim.dynamics.multibody.kinematics import Kinematics
from pose_sim.dynamics.multibody.tree import WORLD, LoopClosure
from pose_sim.model.description import ExtraJointType

ROWS: Mapping[ExtraJointType, tuple[int, ...]] = {
    "ball": (0, 1, 2),
    "hinge": (0, 1, 2, 3, 4),
    "piston": (0, 1, 3, 4),
    "fixed": (0, 1, 2, 3, 4, 5),
}
"""Which of a gap's translations (0 to 2) and rotations (3 to 5) a joint holds at zero."""
Z = AXES[2]


class Gap:
    """The second frame of an extra joint as seen from the first, around one pose of the tree."""

    def __init__(self, loop: LoopClosure, start: Kinematics) -> None:
        self.loop, self.rows = loop, ROWS[loop.joint.type]
        tree = start.tree
        first, second = tree.path(loop.first.body), tree.path(loop.second.body)
        # Joints that carry both frames cannot change the gap, so work from the last of them.
        self._base = max(set(first) & set(second), default=WORLD)
        self._start = relative = self._relative(start)
        self._branch = rotation.quaternion(relative.rotation).near(rotation.UNROTATED)
        self._facing = where(relative.rotation.z.z < 0, -1.0, 1.0)  # An axis is a line, with no direction.
        self.value = self.at(start)

        self.motions: list[tuple[int, Spatial]] = []
        """For each DoF in the loop, the second frame's motion in the first per unit of its velocity."""
        inward = start.base_from_frame(loop.first, self._base).rotation.transpose()
        anchor = start.base_from_frame(loop.second, self._base).translation
        for body in sorted(tree.bodies_in(loop)):
            sign = 1.0 if body in second else -1.0
            for dof, axis in zip(tree.bodies[body].dofs, start.axes(body, self._base), strict=True):
                motion = Spatial(
                    inward.apply(axis.velocity_at(anchor)) * sign, inward.apply(axis.angular) * sign
                )
                self.motions.append((dof, motion))

        rates: list[list[Scalar]] = [[0.0] * tree.num_dofs for _ in range(6)]
        for dof, (linear, angular) in self.motions:
            for row, rate in enumerate((*linear, *self._turning(relative, angular))):
                rates[row][dof] = rate
        self.jacobian = [tree.variable_forces(row) for row in rates]
        """The rate of each of the six rows per unit velocity of each variable."""

    def wrench(self, forces: Scalars) -> Spatial:
        """What forces along the six rows put on the second frame: at its origin, in the first's axes."""
        torque = (self._turning(self._start, axis).dot(Vec3(*forces[3:])) for axis in AXES)
        return Spatial(Vec3(*forces[:3]), Vec3(*torque))

    def _relative(self, kinematics: Kinematics) -> Transform:
        first, second = (
            kinematics.base_from_frame(end, self._base) for end in (self.loop.first, self.loop.second)
        )
        return first.to(second)

    def at(self, kinematics: Kinematics) -> list[Scalar]:
        """Three distances, and three angles or what stands for them."""
        relative = self._relative(kinematics)
        if self.loop.joint.type == "fixed":
            return [
                *relative.translation,
                *rotation.log(rotation.quaternion(relative.rotation), self._branch),
            ]
        axis = relative.rotation.apply(Z) * self._facing
        return [*relative.translation, *(Z.cross(axis) * (2 / (1 + axis.z + TINY)))]  # 2 tan(tilt / 2).

    def _turning(self, relative: Transform, spin: Vec3) -> Vec3:
        angles = Vec3(*self.value[3:])
        if self.loop.joint.type == "fixed":
            return rotation.log_jacobian(angles).apply(spin)
        axis = relative.rotation.apply(Z) * self._facing
        sweep = spin.cross(axis)
        return (Z.cross(sweep) * 2.0 - angles * sweep.z) * (1 / (1 + axis.z))
