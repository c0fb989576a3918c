"""The memory of a reference posture."""

from collections.abc import Iterable

from pose_sim.dynamics.fields import ARMATURE, GRAVITY, INERTIA, MOTOR_ARMATURE, POSITIONS, sized
from pose_sim.dynamics.multibody.tree import Tree
from pose_sim.dynamics.world import Field, Role

TOLERANCE = (1e-3, 1e-2)
"""Within so many metres and radians, a link has arrived."""
LONGEST_TIMEOUT = 0.1
"""The most that a stream is extrapolated, in seconds, unless the user says otherwise."""
GAP = 1.25 * LONGEST_TIMEOUT
"""Samples further apart are not one stream. The margin lets a 10 Hz stream jitter."""

PARAMETER, INPUT, STATE, _, OUTPUT, _ = Role

PERIOD = Field("period", PARAMETER, "s", "world")
REHEARSAL = Field("rehearsal", PARAMETER, "flag: the robot is where its reference is", "world")
RANGE = Field("range", PARAMETER, "rad: the lower ends, then the upper", "dof", 2)
TOP_SPEED = Field("top_speed", PARAMETER, "rad/s", "dof")
BRAKING = Field("braking", PARAMETER, "rad/s² that a joint can count on in any pose", "dof")
STRENGTH = Field("strength", PARAMETER, "N·m that its weight and its motion may take", "dof")
LEASH = Field("leash", PARAMETER, "rad by which a joint may lag", "dof")
LATENCY = Field("latency", PARAMETER, "s by which it may lag besides", "world")
PLAY = Field("play", PARAMETER, "rad of lag that no correction can take out", "dof")
CORRECTION_RATE = Field("correction_rate", PARAMETER, "1/s", "dof")
MOST_CORRECTION = Field("most_correction", PARAMETER, "rad", "dof")

LED = Field("led", INPUT, "flag", "dof")
AIMED = Field("aimed", INPUT, "flags: of its position, and of its rotation", "tracked link", 2)
AIM = Field("aim", INPUT, "pose", "tracked link", 7)
EARLIER_AIM = Field("earlier_aim", INPUT, "pose: the stream's sample before it", "tracked link", 7)
AIM_INTERVAL = Field("aim_interval", INPUT, "s between those two, or 0 if they are no stream", "tracked link")
AIM_AGE = Field("aim_age", STATE, "s", "tracked link")
LAST_AIM = Field("last_aim", STATE, "pose", "tracked link", 7)
POSTURE = Field("posture", INPUT, "rad", "dof")
WAYPOINT = Field("waypoint", INPUT, "rad", "dof")
DETOUR = Field("detour", STATE, "flag: it takes the straight line to the waypoint", "world")
UNFOLDING = Field("unfolding", STATE, "sign: this joint is to pass its waypoint", "dof")
TIME_LEFT = Field("time_left", STATE, "s: the least for a detour, and the most for unfolding", "world")

REFERENCE = Field("reference", STATE, "rad", "dof")
REFERENCE_VELOCITY = Field("reference_velocity", STATE, "rad/s", "dof")
CORRECTION = Field("correction", STATE, "rad that a drive is asked for beyond the reference", "dof")
SHORTFALL = Field("shortfall", STATE, "m/s", "world")
STUCK = Field("stuck", STATE, "periods for which the reference has not been able to get nearer", "world")
IDLE = Field("idle", STATE, "periods for which it has been as near as it gets", "world")
BEHIND = Field("behind", STATE, "periods for which the robot has not kept up with it", "world")

SETPOINT = Field("setpoint", OUTPUT, "rad, then rad/s, then rad/s²: at the period's end", "dof", 3)
AT_LIMIT = Field("at_limit", OUTPUT, "flag", "dof")
MISS = Field("miss", OUTPUT, "the reference's largest error in tolerances, and its norm in m", "world", 2)

OF_THE_STEP = (GRAVITY, INERTIA, ARMATURE, MOTOR_ARMATURE)
"""Parameters that are copied from the step's memory."""

_DECLARED = [POSITIONS, *(value for value in globals().values() if isinstance(value, Field))]


def reference_fields(tree: Tree, links: Iterable[str]) -> dict[Field, int]:
    own = [field for field in _DECLARED if field.per == "tracked link"]
    shared = [field for field in _DECLARED if field not in own]
    return sized(tree, shared + [field.of(link) for link in links for field in own])
