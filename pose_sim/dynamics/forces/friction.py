"""Coulomb friction in a joint."""

from pose_sim.dynamics.forces.law import JointStep, Law
from pose_sim.dynamics.integration.active_set import JointForces
from pose_sim.dynamics.world import Field, Role
from pose_sim.model.joint_settings import JointSettings

FRICTION = Field("friction", Role.PARAMETER, "N·m", "dof", setting=lambda joint: joint.friction, fold=1)


class DryFriction(Law):
    """effort = -friction sign(v') while the joint slides. At rest it holds the joint, with up to that."""

    fields = (FRICTION,)

    @staticmethod
    def is_used_by(joint: JointSettings) -> object:
        return joint.friction

    def apply(self, joint: JointStep, forces: JointForces) -> None:
        forces.friction = joint.h * self.world[FRICTION][joint.dof]
