"""Friction that is higher at rest than in motion."""

from pose_sim.dynamics.forces.law import JointStep, Law
from pose_sim.dynamics.integration.active_set import JointForces
from pose_sim.dynamics.math.scalar import decay
from pose_sim.dynamics.world import Field, Role
from pose_sim.model.config.values import Number
from pose_sim.model.joint_settings import JointSettings


def _excess(joint: JointSettings) -> Number:
    return 0.0 if joint.stribeck.friction is None else joint.stribeck.friction - joint.friction


EXCESS = Field("stribeck_excess", Role.PARAMETER, "N·m", "dof", setting=_excess)
SPEED = Field("stribeck_speed", Role.PARAMETER, "rad/s", "dof", setting=lambda joint: joint.stribeck.speed)


class Stribeck(Law):
    """dry friction = friction + (friction at rest - friction) exp(-(v / speed)²).

    It is taken at the step's first velocity: a force that falls with v' would leave several solutions.
    """

    fields = (EXCESS, SPEED)

    @staticmethod
    def is_used_by(joint: JointSettings) -> object:
        return _excess(joint)

    def apply(self, joint: JointStep, forces: JointForces) -> None:
        ratio = joint.velocity / self.world[SPEED][joint.dof]
        excess = joint.h * self.world[EXCESS][joint.dof] * decay(ratio * ratio)
        forces.friction = excess if forces.friction is None else forces.friction + excess
