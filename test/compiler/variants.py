"""One small robot that uses every feature, and a run that exercises them."""

import numpy as np
from physics.robots import joint, link, robot
from support.files import REFERENCE

from pose_sim import Simulator
from pose_sim.simulator import batch_of
from pose_sim.simulator.modes import Mode, Modes

ARM = robot(
    *(link("upper", 2.0, "0.2 0 0"), joint("shoulder", "base", "upper")),
    *(link("lower", 1.0, "0.2 0 0"), joint("elbow", "upper", "lower", xyz="0.4 0 0", axis="0 0 1")),
    *(link("flap", 0.1, "0.1 0 0"), joint("follower", "lower", "flap", extra='<mimic joint="elbow"/>')),
)
JOINTS = {
    "*": {"stiffness": 300, "damping": 10, "effort_limit": 25, "velocity_limit": 3, "friction": 0.2},
    "shoulder": {"backlash": 0.01, "armature": 0.05, "encoder": {"side": "output", "delay": 0.0025}},
    "elbow": {"saturation": 0.1, "upper_limit": 0.4, "motor": {"stall_effort": 30, "no_load_speed": 4}},
}
BELT = {"joints": ["shoulder", "follower"], "matrix": [[1, 0.5]], "armature": 0.02, "friction": 0.3}
BOX = {"urdf": str(REFERENCE / "loops" / "hanging_box_box.urdf"), "base": "floating"}
VARIANTS = {
    "plain": {},
    "explicit": {
        "controller": {"mode": "explicit", "rate": 500, "delay": 0.003, "gravity_compensation": True},
        "joints": JOINTS | {"elbow": JOINTS["elbow"] | {"encoder": {"noise": 1e-4, "offset": 0.01}}},
    },
    "coupled": {
        "controller": {"delay": 0.002, "limit_link_efforts": True},
        "joints": JOINTS | {"box/floating_base": {"stiffness": 1, "damping": 0.1}},
        "links": {"lower": {"position": {"stiffness": 500, "damping": 20}, "rotation": {"stiffness": 5}}},
        "transmissions": {"belt": BELT},
        "bodies": {"box": BOX},
        "extra_joints": [
            {
                "joint_type": "ball",
                "link1_name": "lower",
                "link2_name": "box/box",
                "translation_in_link1": [0.4, 0, 0],
            }
        ],
    },
    "servo": {
        "controller": {"gravity_compensation": True},
        "joints": {
            "shoulder": {"velocity_limit": 1, "velocity_limit_by": "drive"},
            "elbow": {"integral": 50, "friction": 0.1, "stribeck": {"friction": 0.3}},
        },
        "links": {"flap": {"payload": {"mass": 0.2, "known": False}}},
    },
}


def simulator(variant, **options):
    sim = Simulator(ARM, VARIANTS[variant], **options)
    if variant == "servo":
        batch_of(sim).switch(Modes.configured(sim.num_dofs, servos=True).with_joints([0], Mode.VELOCITY))
        sim.set_wrench("flap", [1.0, 2.0, 0.0, 0.0, 0.1, 0.0])
    return sim


def targets(sim, worlds, steps=300):
    """A different sine for every world and DoF. A world's does not depend on how many there are."""
    phases = np.random.default_rng(0).uniform(0, 6, (worlds, 1, sim.num_dofs))
    return 0.6 * np.sin(0.01 * np.arange(steps)[:, None] + phases)


def everything(sim, rows):
    run = sim.rollout(rows, record=("positions", "velocities", "efforts", "encoder_positions"))
    return np.concatenate(list(vars(run).values()), axis=-1)
