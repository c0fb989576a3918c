"""The I of a PID drive."""

from pose_sim.dynamics.forces.integrator import Integrator
from pose_sim.dynamics.forces.law import JointStep
from pose_sim.dynamics.integration.active_set import Line
from pose_sim.dynamics.world import Field, Role
from pose_sim.model.joint_settings import JointSettings

INTEGRAL = Field("integral", Role.PARAMETER, "N·m/(rad·s)", "dof")
INTEGRAL_EFFORT = Field("integral_effort", Role.STATE, "N·m", "dof")


class Integral(Integrator):
    """effort = integral ∫ (target - q') dt. A command that turns the spring off turns this off too."""

    gain, total = INTEGRAL, INTEGRAL_EFFORT
    fields = (gain, total)

    @staticmethod
    def is_used_by(joint: JointSettings) -> object:
        return joint.integral

    def error(self, joint: JointStep) -> Line:
        return joint.error
