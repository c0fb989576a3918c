"""A DC motor's torque-speed line."""

import math

import numpy as np

from pose_sim.dynamics.forces.law import JointStep, Law
from pose_sim.dynamics.integration.active_set import Clamp, JointForces, Line
from pose_sim.dynamics.world import Field, Role
from pose_sim.model.config.values import Number
from pose_sim.model.joint_settings import JointSettings


def _back_emf(joint: JointSettings) -> Number:
    stall = joint.motor.stall_effort
    return np.where(stall < math.inf, stall, 0.0) / joint.motor.no_load_speed


STALL_EFFORT = Field(
    "stall_effort", Role.PARAMETER, "N·m", "dof", setting=lambda joint: joint.motor.stall_effort
)
BACK_EMF = Field("back_emf", Role.PARAMETER, "N·m·s/rad", "dof", setting=_back_emf)
AT_FULL_VOLTAGE = Field("at_full_voltage", Role.ACTIVE_SET, "sign", "variable")


class DcMotor(Law):
    """The drive's effort lies within stall_effort (±1 - v' / no_load_speed)."""

    fields = (STALL_EFFORT, BACK_EMF, AT_FULL_VOLTAGE)

    @staticmethod
    def is_used_by(joint: JointSettings) -> object:
        return joint.motor.stall_effort < math.inf

    def apply(self, joint: JointStep, forces: JointForces) -> None:
        slope, stall = (joint.h * self.world[field][joint.dof] for field in (BACK_EMF, STALL_EFFORT))
        forces.bounds.append(Clamp(AT_FULL_VOLTAGE, Line(-slope * joint.trial, slope), stall))
