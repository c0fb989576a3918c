"""What makes a drive with automatic gains act as an industrial servo, which has no steady error."""

from pose_sim.dynamics.forces.integrator import Integrator
from pose_sim.dynamics.forces.law import JointStep
from pose_sim.dynamics.integration.active_set import Line
from pose_sim.dynamics.world import Field, Role

VELOCITY_INTEGRAL = Field("velocity_integral", Role.PARAMETER, "N·m/rad", "dof")
VELOCITY_INTEGRAL_EFFORT = Field("velocity_integral_effort", Role.STATE, "N·m", "dof")
CARRIES_WEIGHT = Field("carries_weight", Role.PARAMETER, "flag", "dof")
"""Whether gravity's effort is added to the drive, as a settled integrator would have it from the start."""


class Servo(Integrator):
    """effort = gain ∫ (target velocity - v') dt: beside the damper, a PI loop on velocity."""

    gain, total = VELOCITY_INTEGRAL, VELOCITY_INTEGRAL_EFFORT
    fields = (gain, total, CARRIES_WEIGHT)

    def error(self, joint: JointStep) -> Line:
        return joint.velocity_error
