"""A speed limit that the drive keeps, as a real one does: it stops pushing, and nothing else brakes."""

import math
from typing import NamedTuple

from pose_sim.dynamics.forces.law import JointStep, Law
from pose_sim.dynamics.integration.active_set import Doubt, JointForces, Line, Verdict
from pose_sim.dynamics.math.scalar import Scalar, clamp, maximum, minimum, sign, where, where_each
from pose_sim.dynamics.world import Field, Role
from pose_sim.model.joint_settings import JointSettings

TOP_SPEED = Field("top_speed", Role.PARAMETER, "rad/s", "dof")
AT_TOP_SPEED = Field("at_top_speed", Role.ACTIVE_SET, "sign", "variable")
"""-1 or 1 holding that speed, and -2 or 2 beyond it, with the drive off."""


class Governor(Law):
    """The drive's effort lies between min(0, gain (-limit - v')) and max(0, gain (limit - v')).

    The gain is so high that the effort goes from all to nothing within √ε of the limit.
    """

    fields = (TOP_SPEED, AT_TOP_SPEED)

    @staticmethod
    def is_used_by(joint: JointSettings) -> object:
        return joint.velocity_limit_by == "drive"

    def apply(self, joint: JointStep, forces: JointForces) -> None:
        limit = self.world[TOP_SPEED][joint.dof]
        most = abs(forces.drive.offset) + forces.drive.slope * (limit + abs(joint.trial))
        if forces.effort_limit is not None:
            most = minimum(most, forces.effort_limit)
        gain = most / (math.sqrt(self.world.epsilon) * limit)
        forces.bounds.append(_CutOff(AT_TOP_SPEED, gain, limit, joint.trial))


class _CutOff(NamedTuple):
    field: Field
    gain: Scalar
    speed: Scalar
    trial: Scalar

    def limit(self, demand: Scalar, change: Scalar) -> Scalar:
        floor, ceiling = (self._flank(side).at(change) for side in (-1.0, 1.0))
        return clamp(demand, minimum(floor, 0.0), maximum(ceiling, 0.0))

    def line(self, state: Scalar, demand: Line) -> Line:
        bound = where_each(abs(state) == 1, self._flank(state), Line(0.0))
        return Line(*where_each(state == 0, demand, bound))

    def verdict(self, state: Scalar, demand: Scalar, change: Scalar, doubt: Doubt) -> Verdict:
        side = where(state == 0, sign(demand + doubt.error), sign(state))
        wanted, allowed = side * demand, side * self._flank(side).at(change)
        free = Verdict(wanted - maximum(allowed, 0.0) - doubt.slack, side)
        holding = Verdict(maximum(allowed - wanted, -allowed), where(allowed > wanted, 0.0, 2 * side))
        off = Verdict(maximum(allowed, -wanted), where(wanted < 0, 0.0, side))
        return Verdict(*where_each(state == 0, free, where_each(abs(state) == 1, holding, off)))

    def _flank(self, side: Scalar) -> Line:
        return Line(self.gain * (side * self.speed - self.trial), self.gain)
