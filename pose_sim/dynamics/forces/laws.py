"""Every law of a joint, in the order in which they apply."""

from pose_sim.dynamics.forces.friction import DryFriction
from pose_sim.dynamics.forces.governor import Governor
from pose_sim.dynamics.forces.integral import Integral
from pose_sim.dynamics.forces.law import Law
from pose_sim.dynamics.forces.motor import DcMotor
from pose_sim.dynamics.forces.servo import Servo
from pose_sim.dynamics.forces.stribeck import Stribeck

FRICTIONS: tuple[type[Law], ...] = (DryFriction, Stribeck)
"""These depend on their settings and the velocity alone, so gains and calibration use them too."""
LAWS: tuple[type[Law], ...] = (Integral, Servo, Governor, DcMotor, *FRICTIONS)
