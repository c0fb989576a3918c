"""Scenes with example-robot-data's robots. Each seed gives a world of its own."""

import functools
import xml.etree.ElementTree as ET

import numpy as np
import pinocchio
from scipy.spatial.transform import Rotation
from support.files import EXAMPLE_ROBOTS, PANDA

from contact.parts import at, cube, world
from contact.scene import Scene, times

GO2 = EXAMPLE_ROBOTS / "go2_description/urdf/go2.urdf"
G1 = EXAMPLE_ROBOTS / "g1_description/urdf/g1_29dof_rev_1_0.urdf"
TALOS = EXAMPLE_ROBOTS / "talos_data/robots/talos_reduced.urdf"

LEGS = ("FL", "FR", "RL", "RR")
CROUCH = {
    f"{leg}_{part}_joint": q for leg in LEGS for part, q in (("hip", 0), ("thigh", 0.8), ("calf", -1.5))
}
ARM = [f"panda_joint{i}" for i in range(1, 8)]
FINGERS = ["panda_finger_joint1", "panda_finger_joint2"]
TABLE_TOP, HAND_HEIGHT = 0.1, 0.3


@functools.cache
def plain(path):
    """The URDF's text without mimics and friction, which simulators treat differently."""
    robot = ET.parse(path).getroot()
    for parent in (robot, *robot.findall("link"), *robot.findall("joint")):
        for child in list(parent):
            if child.tag in ("visual", "mimic", "dynamics", "gazebo", "mujoco", "transmission"):
                parent.remove(child)
    text = ET.tostring(robot, encoding="unicode")
    return text.replace("package://example-robot-data/robots", str(EXAMPLE_ROBOTS))


@functools.cache
def _kinematics(path):
    model = pinocchio.buildModelFromUrdf(str(path))
    return model, model.createData()


def world_from_link(path, motion, step, link):
    """By Pinocchio, from the recorded joints."""
    model, data = _kinematics(path)
    joints = {name: motion.joints[name][step] for name in motion.joints}
    joints.setdefault(FINGERS[1], 0.0)
    pinocchio.framesForwardKinematics(
        model, data, np.array([joints[name] for name in model.names[1:]], float)
    )
    base = np.asarray(joints.get("floating_base", np.zeros(6)), float)
    world_from_base = pinocchio.SE3(Rotation.from_rotvec(base[3:]).as_matrix(), base[:3])
    return world_from_base * data.oMf[model.getFrameId(link)]


def _drives(start, stiffness, damping, armature):
    gains = {"stiffness": stiffness, "damping": damping, "armature": armature}
    return {name: gains | {"initial_position": position} for name, position in start.items()}


def _legged(robot, joints, seconds, targets):
    config = {"base": "on_ground", "joints": joints, "controller": {"velocity_feedforward": False}}
    return Scene(robot, world({}, 0.8) | config, seconds, targets)


def crouch(seconds, robot=GO2):
    return _legged(robot, _drives(CROUCH, 100, 3, 0.01), seconds, {})


def trot(seed, seconds=3):
    """The Go2 steps in open loop, with a pace, a stride and a phase of its own."""
    rng, t, scene = np.random.default_rng(seed), times(seconds), crouch(seconds, plain(GO2))
    cycle = 2 * np.pi * (rng.uniform(2.2, 2.8) * t + rng.random())
    stride, size = rng.uniform(0.09, 0.14), np.clip(t - 0.5, 0, 1)
    for leg, phase in zip(LEGS, (cycle, cycle + np.pi, cycle + np.pi, cycle), strict=True):
        thigh, calf, lift = (
            f"{leg}_thigh_joint",
            f"{leg}_calf_joint",
            0.25 * size * np.maximum(np.sin(phase), 0),
        )
        scene.targets[thigh] = CROUCH[thigh] + lift + stride * size * np.cos(phase)
        scene.targets[calf] = CROUCH[calf] - 2 * lift
    return scene


def sway(seed, seconds=3):
    """The G1 stands on the four small spheres of each foot, and swings its arms and its waist."""
    rng, names = np.random.default_rng(seed), list(_kinematics(G1)[0].names)[1:]
    start = dict.fromkeys(names, 0.0) | {"left_shoulder_roll_joint": 0.3, "right_shoulder_roll_joint": -0.3}
    targets = {
        name: rng.choice([-1, 1]) * rng.uniform(0.1, 0.25) * np.sin(rng.uniform(2, 4) * times(seconds))
        for name in names
        if "shoulder_pitch" in name or "waist_yaw" in name
    }
    return _legged(plain(G1), _drives(start, 500, 10, 0.01), seconds, targets)


def _reach(x, y, z, yaw):
    """The Panda's arm joints that point its hand down there."""
    model, data = _kinematics(PANDA)
    frame, q = model.getFrameId("panda_hand_tcp"), np.array([0, 0, 0, -2.2, 0, 2.2, np.pi / 4, 0, 0])
    goal = pinocchio.SE3(Rotation.from_euler("xz", [np.pi, yaw]).as_matrix(), np.array([x, y, z]))
    for _ in range(10):
        pinocchio.framesForwardKinematics(model, data, q)
        error = pinocchio.log(data.oMf[frame].actInv(goal)).vector
        q[:7] += np.linalg.pinv(pinocchio.computeFrameJacobian(model, data, q, frame)[:, :7]) @ error
    return q[:7]


def _ease(t, start, end):
    return (1 - np.cos(np.pi * np.clip((t - start) / (end - start), 0, 1))) / 2


def pick(seed, seconds=5):
    """The Panda takes a cube with 20 N, has it up within 3.1 s, and waves it.

    Its hand comes down 3 mm and 0.1 rad off, so the fingers first push the cube into line.
    """
    rng = np.random.default_rng(seed)
    x, y, yaw = np.array([0.5, 0, 0]) + rng.uniform(-1, 1, 3) * [0.04, 0.04, 0.3]
    t = rng.uniform(0.9, 1.15) * times(seconds)
    high, low = _reach(0.5, 0, HAND_HEIGHT, 0), _reach(x, y - 0.003, TABLE_TOP + 0.03, yaw - 0.1)
    arm = high + np.outer(_ease(t, 0, 1) - _ease(t, 1.8, 2.8), low - high)
    arm[:, [0, 5]] += 0.1 * (1 - np.cos(2 * np.pi * np.maximum(t - 3, 0)))[:, None]
    targets = dict(zip(ARM, arm.T, strict=True)) | dict.fromkeys(FINGERS, 0.039 * (1 - _ease(t, 1.1, 1.6)))

    joints = _drives(dict.fromkeys(FINGERS, 0.039), 1000, 50, 0.1)
    for name, start, stiffness in zip(ARM, high, (4500, 4500, 3500, 3500, 2000, 2000, 2000), strict=True):
        joints |= _drives({name: start}, stiffness, stiffness / 20, 0.1)
    objects = {
        "table": {"box": [0.4, 0.8, TABLE_TOP], "pose": at(0.55, 0, TABLE_TOP / 2)},
        "cube": cube(at(x, y, TABLE_TOP + 0.02, (0, 0, yaw)), 0.04, rng.uniform(0.15, 0.25)),
    }
    return Scene(plain(PANDA), world(objects) | {"joints": joints}, seconds, targets)


def unedited_pick(seconds):
    """The same for the file as it ships, with its mimic joint, automatic gains and the default friction."""
    scene = pick(0, seconds)
    del scene.targets[FINGERS[1]]
    starts = {
        name: {"initial_position": scene.config["joints"][name]["initial_position"]} for name in scene.targets
    }
    return Scene(PANDA, {"objects": scene.config["objects"], "joints": starts}, seconds, scene.targets)
