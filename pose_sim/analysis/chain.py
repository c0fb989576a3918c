"""The joints that carry some links, as the rows that inverse kinematics walks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from pose_sim import rotations
from pose_sim.analysis.arrays import Array
from pose_sim.dynamics import inverse_kinematics as routine
from pose_sim.dynamics.inverse_kinematics import Axis, Sizes, Tip
from pose_sim.dynamics.math.rotation import about, perpendiculars
from pose_sim.dynamics.math.spatial import AXES, EYE, IDENTITY, ZERO, Mat3, Transform, Vec3
from pose_sim.dynamics.multibody.tree import WORLD, LoopClosure, Tree
from pose_sim.dynamics.nests import leaves
from pose_sim.dynamics.world import Table

LEVER = 0.25
"""The share of a chain's length that a radian counts for, where a pose is out of reach."""


class Chain:
    """Its unknowns are the DoFs that move the links and follow no other. A ball's are Euler angles."""

    def __init__(self, tree: Tree, links: Sequence[str]) -> None:
        self._tree = tree
        paths = [tree.path(tree.frames[link].body) for link in links]
        self._bodies = sorted({body for path in paths for body in path})
        self._leaders = {dof: (leader, mimic) for dof, leader, mimic in tree.model.followers}
        self.dofs = sorted({self._leader(dof) for body in self._bodies for dof in tree.bodies[body].dofs})
        """Each unknown's."""

        self._axes: list[Axis] = []
        self._ends = {WORLD: (0, IDENTITY)}
        """Each body's last frame, and where the body is in that."""
        for body in self._bodies:
            self._add(body)
        tips, carriers = [], list[int]()
        for link in links:
            body, body_from_link = tree.frames[link]
            frame, frame_from_body = self._ends[body]
            own = self._carriers(frame)
            tips.append(Tip(frame, frame_from_body @ body_from_link, len(carriers), len(own)))
            carriers += own

        self.sizes = Sizes(len(self._axes), len(self.dofs), len(tips))
        self.rows: dict[Table[Any], Array] = {
            table: np.reshape(np.array(list(leaves(rows)), float), (-1, table.columns))
            for table, rows in (
                (routine.SIZES, self.sizes),
                (routine.JOINT_AXES, self._axes),
                (routine.TIPS, tips),
                (routine.CARRIERS, carriers),
            )
        }
        self.levers = np.array([LEVER * self._length(tip) for tip in tips])
        """For each link, the metres that a radian counts for."""

        moved = [[axis for axis in self._axes if axis.unknown == index] for index in range(len(self.dofs))]
        self.turns = np.array([all(not a.slide and a.turn % 1 == 0 for a in axes) for axes in moved], bool)
        """The unknowns of which a whole turn moves no link of these."""
        self.floats = np.array([tree.joints[dof].type == "floating" for dof in self.dofs], bool)
        """Those of floating joints, which nothing drives."""
        self._balls = [ball for ball in tree.balls if ball.start in self.dofs]
        self.of_balls = np.array(
            [any(b.start <= dof < b.stop for b in self._balls) for dof in self.dofs], bool
        )

    def unknowns(self, positions: Array) -> Array:
        """From (N, DoFs)."""
        if self._balls:
            positions = positions.copy()
            for ball in self._balls:
                positions[:, ball] = _euler_angles(positions[:, ball])
        return positions[:, self.dofs]

    def positions(self, unknowns: Array, seed: Array) -> Array:
        """The seed with these unknowns, and each follower where its leader puts it."""
        positions = np.array(np.broadcast_to(seed, (len(unknowns), seed.shape[1])))
        positions[:, self.dofs] = unknowns
        for ball in self._balls:
            floats = self.floats[self.dofs.index(ball.start)]
            positions[:, ball] = seed[:, ball] if floats else _rotation_vectors(positions[:, ball])
        return self._tree.model.coupled(positions)

    def joints_in(self, loop: LoopClosure) -> list[str]:
        """Those that would open it by moving. None do where a floating body only hangs on the chain."""
        tree, bodies = self._tree, self._tree.bodies_in(loop)
        if any(
            tree.joints[tree.bodies[body].dofs[0]].type == "floating" for body in bodies - {*self._bodies}
        ):
            return []
        dofs = sorted(
            dof for body in bodies for dof in tree.bodies[body].dofs if self._leader(dof) in self.dofs
        )
        return list(
            dict.fromkeys(tree.joints[dof].name for dof in dofs if tree.joints[dof].type != "floating")
        )

    def _leader(self, dof: int) -> int:
        return self._leaders[dof][0] if dof in self._leaders else dof

    def _add(self, index: int) -> None:
        body = self._tree.bodies[index]
        frame, frame_from_parent = self._ends[body.parent]
        placed = frame_from_parent @ body.parent_from_joint
        for dof, direction in zip(body.dofs, AXES if body.kind == "ball" else [body.axis], strict=True):
            ratio = self._leaders[dof][1].multiplier if dof in self._leaders else 1.0
            offset = self._tree.offsets[dof]
            if body.kind == "slide":
                placed, rates = placed @ Transform(EYE, direction * offset), (0.0, ratio)
            else:
                placed, rates = placed @ Transform(about(direction, offset), ZERO), (ratio, 0.0)
            axis_from_joint = Transform(Mat3(*perpendiculars(direction), direction), ZERO)
            unknown = self.dofs.index(self._leader(dof))
            self._axes.append(Axis(frame, placed @ axis_from_joint.inverse(), unknown, *rates))
            frame, placed = len(self._axes), axis_from_joint
        self._ends[index] = frame, placed

    def _carriers(self, frame: int) -> list[int]:
        axes = []
        while frame:
            axes.append(frame - 1)
            frame = self._axes[frame - 1].parent
        return axes[::-1]

    def _length(self, tip: Tip) -> float:
        """From its first axis on. Slides alone may have none, and are then taken for 0.1 m."""
        arms: list[Vec3] = [
            self._axes[axis].parent_from_joint.translation for axis in self._carriers(tip.frame)
        ]
        return max(float(sum(arm.norm() for arm in (*arms[1:], tip.frame_from_link.translation))), 0.1)


def _euler_angles(vectors: Array) -> Array:
    """About x, the new y and the new z. The last two follow from the first, so gimbal lock loses nothing."""
    matrices = rotations.matrix(rotations.exp(vectors))
    x, y, z = matrices.transpose(1, 2, 0)
    first = np.arctan2(-y[2], z[2])
    y, z = np.cos(first) * y + np.sin(first) * z, np.cos(first) * z - np.sin(first) * y
    return np.stack([first, np.arctan2(x[2], z[2]), np.arctan2(y[0], y[1])], axis=1)


def _rotation_vectors(angles: Array) -> Array:
    x, y, z = rotations.exp(angles.T[..., None] * np.eye(3)[:, None])
    return rotations.log(rotations.multiply(x, rotations.multiply(y, z)))
