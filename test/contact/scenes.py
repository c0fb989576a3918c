"""Small scenes that several tests play."""

import numpy as np
from scipy.spatial.transform import Rotation

from contact.parts import CART, NOBODY, TOOL, TRACK, VICE, WHEEL_RADIUS, at, cube, gantry, table, world
from contact.scene import STEP, G, Scene, times

GANTRY_DRIVES = {"x": {"stiffness": 1e4, "damping": 300}, "z": {"stiffness": 1e4, "damping": 200}}


def loose(objects, seconds=0.0, twists=None, **surroundings):
    """Objects with no robot."""
    return Scene(NOBODY, world(objects, **surroundings), seconds, twists=twists or {})


def heading(degrees):
    return np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees)), 0])


def throw(degrees, speed=2.0, floor=None):
    """A cube slides to a stop, on the ground or on the objects of `floor`."""
    twist = [*(speed * heading(degrees)), 0, 0, 0]
    return loose({"cube": cube()} | (floor or {}), 1, {"cube": twist}, ground=not floor)


def stack():
    """Four cubes of 0.1 kg under one of 10 kg, each a little shifted and turned."""
    poses = [at(0.003 * (-1) ** i, 0.002 * i, 0.05 + 0.1 * i, (0, 0, 0.1 * i)) for i in range(5)]
    return loose({f"cube{i}": cube(pose, mass=10 if i == 4 else 0.1) for i, pose in enumerate(poses)}, 5)


def pile(seed, seconds=3):
    """Eight boxes of 0.05 to 1 kg fall on each other."""
    rng = np.random.default_rng(seed)
    boxes = {
        f"box{i}": {
            "box": rng.uniform(0.04, 0.1, 3),
            "mass": 0.05 * 20 ** rng.random(),
            "pose": [
                *rng.uniform(-0.04, 0.04, 2),
                0.1 + 0.18 * i,
                *Rotation.from_quat(rng.normal(size=4)).as_quat(),
            ],
        }
        for i in range(8)
    }
    return loose(boxes, seconds)


def shaken_grasp(margin, seconds=11):
    """From 0.5 s on, by 10 mm at 3 Hz. The grip is `margin` times the m (g + a) / 2μ that this takes."""
    mass, friction, reach, rate = 0.2, 0.5, 0.01, 6 * np.pi
    phase = rate * np.maximum(times(seconds) - 0.5, 0)
    acceleration = -reach * rate**2 * np.cos(phase) * (phase > 0)
    grip = margin * mass * (G + reach * rate**2) / (2 * friction)
    block = {"box": [0.04, 0.04, 0.06], "mass": mass, "pose": at(z=0.5)}
    drives = {"lift": {"stiffness": 2e4, "damping": 400}, "grip": {"stiffness": 0, "damping": 5}}
    return Scene(
        VICE,
        world({"block": block}, friction, ground=False) | {"joints": drives},
        seconds,
        {"lift": reach * (np.cos(phase) - 1)},
        {"lift": 2.25 * (G + acceleration), "grip": grip},
    )


def press(newtons, speed=0.0, robot=None, objects=None):
    """The gantry's tool is pressed on a table within 0.5 s, and dragged along x from 1 s on."""
    t = times(3)
    drives = {"x": dict(GANTRY_DRIVES["x"]), "z": {"stiffness": 0, "damping": 20}}
    config = world(objects or {"table": table(-TOOL)}, ground=False) | {"joints": drives}
    targets, efforts = {"x": speed * np.maximum(t - 1, 0)}, {"z": G - newtons * np.minimum(2 * t, 1)}
    return Scene(robot or gantry(), config, 3, targets, efforts)


def drive(speed, yaw_rate, seconds):
    """The cart's wheels are told a speed, which they reach between 0.2 and 1.2 s."""
    progress = STEP * np.cumsum(np.clip(times(seconds) - 0.2, 0, 1)) / WHEEL_RADIUS
    config = world({}, 0.8) | {
        "base": "on_ground",
        "joints": {side: {"stiffness": 0, "damping": 5} for side in ("left", "right")},
        "links": {"caster": {"friction": 0}},
    }
    lead = yaw_rate * TRACK / 2
    return Scene(
        CART, config, seconds, {"left": (speed - lead) * progress, "right": (speed + lead) * progress}
    )


def scattered(count, seconds=0.5):
    """Cubes, balls and cans of 0.2 kg stand on a grid on the ground, clear of each other."""
    shapes = ({"box": [0.06] * 3}, {"sphere": 0.03}, {"cylinder": [0.03, 0.06]})
    poses = (at(0.12 * (i % 15), 0.12 * (i // 15), 0.03, (0, 0, i)) for i in range(count))
    return loose(
        {f"item{i}": shapes[i % 3] | {"mass": 0.2, "pose": pose} for i, pose in enumerate(poses)}, seconds
    )
