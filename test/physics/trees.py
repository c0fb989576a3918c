"""Seeded random robots, written as URDF and built independently in Pinocchio."""

from dataclasses import dataclass

import numpy as np
import pinocchio as pin
from scipy.spatial.transform import Rotation

EVERY_TYPE = ("revolute", "continuous", "prismatic", "planar", "spherical", "floating", "fixed")
GRAVITY = np.array([0, 0, -9.81])


def numbers(values):
    return " ".join(repr(float(value)) for value in values)


@dataclass
class Part:
    """A link and the joint that carries it."""

    index: int
    parent: int
    type: str
    xyz: np.ndarray
    rpy: np.ndarray
    axis: np.ndarray
    mass: float
    center: np.ndarray
    moments: np.ndarray
    tilt: np.ndarray
    limit: str = '<limit lower="-50" upper="50" effort="1e9" velocity="1e6"/>'

    def urdf(self):
        ixx, iyy, izz = map(float, self.moments)
        inertial = f"""<inertial><origin xyz="{numbers(self.center)}" rpy="{numbers(self.tilt)}"/>
            <mass value="{self.mass!r}"/>
            <inertia ixx="{ixx!r}" iyy="{iyy!r}" izz="{izz!r}" ixy="0" ixz="0" iyz="0"/></inertial>"""
        return f"""<link name="link{self.index}">{inertial if self.mass else ""}</link>
          <joint name="joint{self.index}" type="{self.type}">
            <parent link="link{self.parent}"/><child link="link{self.index}"/>
            <origin xyz="{numbers(self.xyz)}" rpy="{numbers(self.rpy)}"/><axis xyz="{numbers(self.axis)}"/>
            {self.limit if self.type in ("revolute", "prismatic") else ""}</joint>"""


def random_parts(seed, types=EVERY_TYPE, chain=False):
    rng = np.random.default_rng(seed)
    parts = []
    for index, joint_type in enumerate(rng.permutation(types), 1):
        axis = np.eye(3)[2] if joint_type == "planar" else rng.normal(size=3)
        sides = rng.uniform(0.05, 0.3, 3) ** 2
        mass = float(rng.uniform(0.2, 3))
        parts.append(
            Part(
                index,
                parent=index - 1 if chain else int(rng.integers(max(0, index - 3), index)),
                type=str(joint_type),
                xyz=rng.uniform(-0.3, 0.3, 3),
                rpy=rng.uniform(-3, 3, 3),
                axis=axis / np.linalg.norm(axis),
                mass=mass,
                center=rng.uniform(-0.1, 0.1, 3),
                moments=mass * (sides.sum() - sides) / 12,
                tilt=rng.uniform(-3, 3, 3),
            )
        )
    return parts


def urdf(parts):
    return f'<robot name="random"><link name="link0"/>{"".join(part.urdf() for part in parts)}</robot>'


def placement(xyz, rpy):
    return pin.SE3(pin.rpy.rpyToMatrix(*rpy), xyz)


class Reference:
    """The same robot in Pinocchio, taking and giving pose_sim's coordinates.

    Those differ only for a ball, whose velocity Pinocchio keeps in the child's frame.
    """

    def __init__(self, parts):
        self.model, self.frames, self.balls = pin.Model(), {0: (0, pin.SE3.Identity())}, []
        ordered = sorted(parts, key=lambda part: self._ancestry(parts, part))  # Pinocchio wants depth first.
        columns = {}
        for part in ordered:
            parent, offset = self.frames[part.parent]
            offset, start = offset * placement(part.xyz, part.rpy), self.model.nv
            for joint in self._joints(part):
                parent, offset = (
                    self.model.addJoint(parent, joint, offset, f"{self.model.nv}"),
                    pin.SE3.Identity(),
                )
            self.frames[part.index], columns[part.index] = (parent, offset), range(start, self.model.nv)
            inertia = pin.Inertia(part.mass, np.zeros(3), np.diag(part.moments))
            self.model.appendBodyToJoint(parent, inertia, offset * placement(part.center, part.tilt))
        self.data = self.model.createData()
        self.order = np.eye(self.model.nv)[:, [column for part in parts for column in columns[part.index]]]

    @staticmethod
    def _ancestry(parts, part):
        return [*(Reference._ancestry(parts, parts[part.parent - 1]) if part.parent else []), part.index]

    @staticmethod
    def _joints(part):
        return {
            "revolute": [pin.JointModelRevoluteUnaligned(part.axis)],
            "continuous": [pin.JointModelRevoluteUnaligned(part.axis)],
            "prismatic": [pin.JointModelPrismaticUnaligned(part.axis)],
            "planar": [pin.JointModelPX(), pin.JointModelPY(), pin.JointModelRZ()],
            "spherical": [pin.JointModelSpherical()],
            "floating": [pin.JointModelTranslation(), pin.JointModelSpherical()],
            "fixed": [],
        }[part.type]

    def _convert(self, positions):
        """Pinocchio's configuration, and the matrix that takes our velocities to its."""
        ours, turn = self.order @ positions, np.eye(self.model.nv)
        for joint in self.model.joints[1:]:
            if joint.shortname() == "JointModelSpherical":
                dofs = slice(joint.idx_v, joint.idx_v + 3)
                turn[dofs, dofs] = Rotation.from_rotvec(ours[dofs]).as_matrix().T
        return pin.integrate(self.model, pin.neutral(self.model), ours), turn @ self.order

    def mass_matrix(self, positions):
        q, to_theirs = self._convert(positions)
        return to_theirs.T @ pin.crba(self.model, self.data, q) @ to_theirs

    def bias(self, positions, velocities):
        q, to_theirs = self._convert(positions)
        return to_theirs.T @ pin.nonLinearEffects(self.model, self.data, q, to_theirs @ velocities)

    def inverse_dynamics(self, positions, velocities, accelerations, pushes):
        """`pushes` are (link index, wrench in world axes at its origin). `data` then has the motion too."""
        q, to_theirs = self._convert(positions)
        motion = q, to_theirs @ velocities, to_theirs @ accelerations
        pin.forwardKinematics(self.model, self.data, *motion)
        external = [pin.Force.Zero() for _ in self.model.joints]
        for index, wrench in pushes:
            joint, offset = self.frames[index]
            at_link = pin.SE3(np.eye(3), (self.data.oMi[joint] * offset).translation)
            external[joint] += self.data.oMi[joint].actInv(at_link.act(pin.Force(wrench)))
        efforts = to_theirs.T @ pin.rnea(self.model, self.data, *motion, external)
        pin.forwardKinematics(self.model, self.data, *motion)
        return efforts

    def link_pose(self, index, positions):
        pin.forwardKinematics(self.model, self.data, self._convert(positions)[0])
        joint, offset = self.frames[index]
        return self.data.oMi[joint] * offset
