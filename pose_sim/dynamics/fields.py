"""A world's fields, each declared once. A law declares its own, in its file.

Resetting, snapshots, writing to some worlds and recording all follow from these declarations.
"""

from collections.abc import Iterable
from operator import attrgetter as named

from pose_sim.dynamics.features import Features
from pose_sim.dynamics.multibody.tree import Tree
from pose_sim.dynamics.world import PAUSE_FIELDS, Field, Role

PARAMETER, INPUT, STATE, ACTIVE_SET, OUTPUT, COUNT = Role

# The world, and its bodies. An inertia is a mass, a first moment and a rotational inertia.
TIME_STEP = Field("time_step", PARAMETER, "s", "world")
STEP_RATE = Field("step_rate", PARAMETER, "1/s", "world")
GRAVITY = Field("gravity", PARAMETER, "m/s²", "world", 3)
INERTIA = Field("inertia", PARAMETER, "kg, kg·m, kg·m²", "body", 10)
KNOWN_INERTIA = Field("known_inertia", PARAMETER, INERTIA.unit, "body", 10, when=named("unknown_payloads"))
REGROUPED = Field(
    "regrouped", PARAMETER, INERTIA.unit, "body", 10, when=lambda features: not features.contact
)
KNOWN_REGROUPED = Field(
    "known_regrouped",
    PARAMETER,
    INERTIA.unit,
    "body",
    10,
    when=lambda f: f.unknown_payloads and not f.contact,
)
PUSH = Field("push", INPUT, "N, N·m", "link", 6, when=named("pushes"))
CONTACT_STIFFNESS = Field("contact_stiffness", PARAMETER, "N/m", "world", when=named("contact"))
POSITIONS = Field("positions", STATE, "rad", "dof")
VELOCITIES = Field("velocities", STATE, "rad/s", "dof")
HALTED = Field("halted", STATE, "flag", "world")
UNCONVERGED_STEPS = Field("unconverged_steps", COUNT, "steps", "world")
CUT_STEPS = Field("cut_steps", COUNT, "steps", "world")

# The joints.
ARMATURE = Field("armature", PARAMETER, "kg·m²", "dof")
PASSIVE_DAMPING = Field(
    "passive_damping", PARAMETER, "N·m·s/rad", "dof", setting=named("passive_damping"), fold=2
)
LOWER_LIMIT = Field("lower_limit", PARAMETER, "rad", "dof")
UPPER_LIMIT = Field("upper_limit", PARAMETER, "rad", "dof")
VELOCITY_LIMIT = Field("velocity_limit", PARAMETER, "rad/s", "dof")
RESOLVED_SPEED = Field("resolved_speed", PARAMETER, "rad/s", "dof")
STOP = Field("stop", ACTIVE_SET, "sign", "variable")
BACKLASH = Field("backlash", PARAMETER, "rad", "play")
PLAY = Field("play", STATE, "rad", "play")
PLAY_VELOCITY = Field("play_velocity", STATE, "rad/s", "play")

# The motors of transmissions.
MOTOR_ARMATURE = Field("motor_armature", PARAMETER, "kg·m²", "motor")
MOTOR_DAMPING = Field("motor_damping", PARAMETER, "N·m·s/rad", "motor")
MOTOR_FRICTION = Field("motor_friction", PARAMETER, "N·m", "motor")

# The joints' drives. A velocity that is given lasts one step.
STIFFNESS = Field("stiffness", PARAMETER, "N·m/rad", "dof")
DAMPING = Field("damping", PARAMETER, "N·m·s/rad", "dof")
SATURATION = Field(
    "saturation", PARAMETER, "rad", "dof", when=named("saturation"), setting=named("saturation")
)
EFFORT_LIMIT = Field("effort_limit", PARAMETER, "N·m", "dof")
AT_EFFORT_LIMIT = Field("at_effort_limit", ACTIVE_SET, "sign", "variable")
COMPENSATED = Field("compensated", PARAMETER, "flag", "dof", when=named("gravity_compensation"))
INFERS_VELOCITY = Field("infers_velocity", PARAMETER, "flag", "world")
# These three are written as one.
TARGET = Field("target", INPUT, "rad", "dof")
TARGET_VELOCITY = Field("target_velocity", INPUT, "rad/s", "dof")
VELOCITY_GIVEN = Field("velocity_given", INPUT, "flag", "world")
FEEDFORWARD = Field("feedforward", INPUT, "N·m", "dof")
PREVIOUS_TARGET = Field("previous_target", STATE, "rad", "dof")
SAMPLE_STEPS = Field("sample_steps", PARAMETER, "steps", "world", when=named("explicit"))
STEPS_TO_SAMPLE = Field("steps_to_sample", STATE, "steps", "world", when=named("explicit"))
HELD_EFFORT = Field("held_effort", STATE, "N·m", "dof", when=named("explicit"))

# Link slices. Gains are a stiffness, a damping and a saturation.
POSITION_GAINS = Field("position_gains", PARAMETER, "N/m, N·s/m, m", "tracked link", 3)
ROTATION_GAINS = Field("rotation_gains", PARAMETER, "N·m/rad, N·m·s/rad, rad", "tracked link", 3)
LINK_TARGET = Field("link_target", INPUT, "pose", "tracked link", 7)
LINK_TARGET_GIVEN = Field("link_target_given", INPUT, "flag", "tracked link")
LINK_VELOCITY = Field("link_velocity", INPUT, "m/s, rad/s", "tracked link", 6)
LINK_VELOCITY_GIVEN = Field("link_velocity_given", INPUT, "flag", "tracked link")
SLIPPING = Field("slipping", ACTIVE_SET, "sign", "variable", when=named("clutches"))
PREVIOUS_LINK_TARGET = Field("previous_link_target", STATE, "pose", "tracked link", 7)

# Extra joints.
ATTACHED = Field("attached", PARAMETER, "flag", "loop")
CLOSING_SPEED = Field("closing_speed", PARAMETER, "m/s", "loop")
REST_GAP = Field("rest_gap", STATE, "m, rad", "loop", 6)

# Encoders, and delays. AGE is how many steps the history holds, and OLDEST how many it can.
_ENCODERS, _LATE, _NOISY = named("encoders"), named("encoder_delay"), named("encoder_noise")
OUTPUT_SIDE = Field(
    "output_side",
    PARAMETER,
    "flag",
    "dof",
    when=_ENCODERS,
    setting=lambda joint: float(joint.encoder.side == "output"),
)
RESOLUTION = Field("resolution", PARAMETER, "rad", "dof", when=_ENCODERS, setting=named("encoder.resolution"))
OFFSET = Field("offset", PARAMETER, "rad", "dof", when=_ENCODERS, setting=named("encoder.offset"))
NOISE = Field("noise", PARAMETER, "rad", "dof", when=_NOISY, setting=named("encoder.noise"))
SEED = Field("seed", PARAMETER, "integer", "world", when=_NOISY)
ENCODER_LAG = Field("encoder_lag", PARAMETER, "steps", "dof", when=_LATE)
COMMAND_LAG = Field("command_lag", PARAMETER, "steps", "world", when=named("command_delay"))
OLDEST = Field("oldest", PARAMETER, "steps", "world", when=named("delays"))
AGE = Field("age", STATE, "steps", "world", when=named("delays"))
ENCODER_POSITIONS = Field("encoder_positions", OUTPUT, "rad", "dof", when=_ENCODERS)
ENCODER_VELOCITIES = Field("encoder_velocities", OUTPUT, "rad/s", "dof", when=_ENCODERS)

# Integration. The last steps' changes of velocity predict the next one's.
_PASSIVE = named("passive")
LAST_CHANGE = Field("last_change", STATE, "rad/s", "variable")
EARLIER_CHANGES = Field("earlier_changes", STATE, "rad/s", "variable", 2, when=_PASSIVE)
HAS_PASSIVE_JOINTS = Field("has_passive_joints", PARAMETER, "flag", "world", when=_PASSIVE)
UNDER_WAY = Field("under_way", STATE, "flag", "world", when=_PASSIVE)
SURPLUS_ENERGY = Field("surplus_energy", STATE, "J", "world", 2, when=_PASSIVE)

# The forces of the last step, and the motion that they balance.
EFFORTS = Field("efforts", OUTPUT, "N·m", "dof")
CONTROLLER_EFFORTS = Field("controller_efforts", OUTPUT, "N·m", "dof")
LIMIT_EFFORTS = Field("limit_efforts", OUTPUT, "N·m", "dof")
FRICTION_EFFORTS = Field("friction_efforts", OUTPUT, "N·m", "dof")
LOOP_WRENCH = Field("loop_wrench", OUTPUT, "N, N·m", "loop", 6)
APPLIED_PUSH = Field("applied_push", OUTPUT, "N, N·m", "link", 6, when=named("pushes"))
ACCELERATIONS = Field("accelerations", OUTPUT, "rad/s²", "dof")
BALANCED_POSITIONS = Field("balanced_positions", OUTPUT, "rad", "dof")
BALANCED_VELOCITIES = Field("balanced_velocities", OUTPUT, "rad/s", "dof")
BALANCED_ACCELERATIONS = Field("balanced_accelerations", OUTPUT, "rad/s²", "dof")

_DECLARED = [value for value in globals().values() if isinstance(value, Field)]


def step_fields(tree: Tree, features: Features) -> dict[Field, int]:
    """The fields of a step with these features, and the length of each."""
    laws = sorted(features.laws, key=named("__name__"))
    used = [field for field in _DECLARED if field.when(features)] + [f for law in laws for f in law.fields]
    used += PAUSE_FIELDS if features.contact else ()
    tracked = [f.of(link) for link in features.tracked_links for f in used if f.per == "tracked link"]
    return sized(tree, [field for field in used if field.per != "tracked link"] + tracked)


def sized(tree: Tree, fields: Iterable[Field]) -> dict[Field, int]:
    counts = {
        "world": 1,
        "dof": tree.num_dofs,
        "variable": len(tree.variables),
        "play": len(tree.play_of),
        "body": len(tree.massive_bodies),
        "link": len(tree.model.links),
        "loop": len(tree.loops),
        "motor": len(tree.gearing),
    }
    return {field: counts[field.per] * field.width for field in fields}
