"""What the laws that integrate an error share: implicit Euler, and conditional integration."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar

from pose_sim.dynamics.fields import EFFORT_LIMIT, STOP
from pose_sim.dynamics.forces.law import JointEnd, JointStep, Law
from pose_sim.dynamics.integration.active_set import JointForces, Line
from pose_sim.dynamics.math.scalar import Scalar, Scalars, clamp, where
from pose_sim.dynamics.world import Field


class Integrator(Law, ABC):
    """effort = z', with z' = z + h gain error'.

    z stands still while a bound on the drive, or a limit of the joint, keeps it from doing any good.
    With no gain it is zero.
    """

    gain: ClassVar[Field]
    total: ClassVar[Field]

    @abstractmethod
    def error(self, joint: JointStep) -> Line: ...

    def apply(self, joint: JointStep, forces: JointForces) -> None:
        forces.drive = forces.drive.plus(Line(self._kept(joint.dof)).plus(self._growth(joint)), joint.h)

    def advance(self, joints: Sequence[JointEnd]) -> Mapping[Field, Scalars]:
        totals = list(self.world[self.total])
        for joint, active in joints:
            growth, limit = self._growth(joint).offset, self.world[EFFORT_LIMIT][joint.dof]
            blocked: Scalar = False
            for constraint, state in active.items():
                blocked |= state * growth > (
                    abs(growth) if constraint is STOP else 0.0
                )  # Sliding is no block.
            totals[joint.dof] = clamp(self._kept(joint.dof) + where(blocked, 0.0, growth), -limit, limit)
        return {self.total: totals}

    def _kept(self, dof: int) -> Scalar:
        return where(self.world[self.gain][dof] > 0, self.world[self.total][dof], 0.0)

    def _growth(self, joint: JointStep) -> Line:
        return Line(0.0).plus(self.error(joint), joint.interval * self.world[self.gain][joint.dof])
