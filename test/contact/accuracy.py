"""How far scenes with a closed form are from it. Each measure takes the function that plays a scene."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from contact import scenes
from contact.parts import AXLE, ON_ITS_SIDE, TRACK, WHEEL_RADIUS, at, cube, table
from contact.real_robots import GO2, LEGS, crouch, world_from_link
from contact.scene import STEP, G, times
from contact.scenes import loose

MM, PERCENT = 1e3, 100
FRICTION = 0.5
SETTLED = 200
"""The steps after which a body has sunk by the few micrometres that carry its weight."""
SECOND = 999
"""The step that ends at 1 s."""


def error(value, exact):
    return PERCENT * abs(value / exact - 1)


def acceleration(poses):
    x = poses[SETTLED:, 0].astype(float)
    return 2 * np.polyfit(times(len(x) * STEP), x, 2)[0]


def creep(play):
    """Friction holds up to 26.57°."""
    runs = (play(loose({"cube": cube()}, 11, slope=slope)).objects["cube"] for slope in (20, 26))
    return MM * max(np.linalg.norm(poses[-1, :3] - poses[SECOND, :3]) for poses in runs)


def _slide(play):
    return play(loose({"cube": cube()}, 2, slope=35)).objects["cube"]


def sliding(play):
    slope = np.radians(35)
    return error(acceleration(_slide(play)), G * (np.sin(slope) - FRICTION * np.cos(slope)))


def hop(play):
    return MM * np.ptp(_slide(play)[SETTLED:, 2])


def miss(poses, degrees, speed=2.0):
    """From where a thrown box should stop, in % of the distance. Steps of 1 ms alone make 0.245 at 2 m/s."""
    distance = speed**2 / (2 * FRICTION * G)
    return PERCENT * np.linalg.norm(poses[-1, :2] - distance * scenes.heading(degrees)[:2]) / distance


def throwing(play):
    return max(miss(play(scenes.throw(degrees)).objects["cube"], degrees) for degrees in (0, 30, 45))


def roll(play, shape, inertia):
    """A body of radius 0.05, whose inertia about its axis is that many m r²."""
    body = shape | {"mass": 1, "pose": at(z=0.05, turn=ON_ITS_SIDE)}
    poses = play(loose({"roller": body}, 2, slope=20)).objects["roller"]
    return error(acceleration(poses), G * np.sin(np.radians(20)) / (1 + inertia))


def rolling(play):
    return max(roll(play, {"sphere": 0.05}, 2 / 5), roll(play, {"cylinder": [0.05, 0.1]}, 1 / 2))


def sinking(play):
    return MM * abs(0.45 - play(scenes.stack()).objects["cube4"][-1, 2])


def slip(motion):
    """How far the block is below the vice's pads."""
    return motion.joints["lift"].astype(float) + 0.5 - motion.objects["block"][:, 2]


def slipping(play):
    slips = (slip(play(scenes.shaken_grasp(margin))) for margin in (1.5, 1.05))
    return MM * max(abs(each[-1] - each[SECOND]) for each in slips)


def feet_creeping(play):
    """Between 5 and 15 s."""
    motion = play(crouch(15))
    before, after = (
        np.array([world_from_link(GO2, motion, step, f"{leg}_foot").translation[:2] for leg in LEGS])
        for step in (4999, -1)
    )
    return MM * np.linalg.norm(after - before, axis=1).max()


def tunnelling(play, speed=5.0):
    """Cubes of 10 mm, each turned in its own way and arriving at its own part of a step."""

    def passes(phase):
        start = at(z=0.05 + speed * STEP * phase, turn=(1.2 * phase, 1.6 * phase, 0))
        objects = {"plate": {"box": [0.4, 0.4, 0.002]}, "cube": cube(start, 0.01, 0.01)}
        poses = play(loose(objects, 0.15, {"cube": [0, 0, -speed, 0, 0, 0]}, ground=False)).objects["cube"]
        over_the_plate = np.abs(poses[:, :2]).max(axis=1) < 0.2
        return np.any(poses[over_the_plate, 2] < 0)

    return sum(passes(i / 10) for i in range(10))


def odometry(play):
    """Between where the axle's middle ends, and where the wheels' angles say that it does."""
    joints = play(scenes.drive(0.5, 0.5, 10)).joints
    left, right = (WHEEL_RADIUS * np.diff(joints[side]) for side in ("left", "right"))
    turns = (right - left) / TRACK
    reckoned = np.sum((left + right) / 2 * np.exp(1j * (np.cumsum(turns) - turns / 2)))
    ends = joints["floating_base"][[0, -1]]
    first, last = ends[:, :3] + Rotation.from_rotvec(ends[:, 3:]).apply([AXLE, 0, 0])
    return MM * abs(complex(*(last - first)[:2]) - reckoned)


def wiping(play):
    """The drag is what the drive's spring pulls in the last second."""
    scene = scenes.press(20, 0.1)
    lag = scene.targets["x"][2000:] - play(scene).joints["x"][2000:]
    return error(scene.config["joints"]["x"]["stiffness"] * lag.mean(), FRICTION * 20)


def spawn(play):
    objects = {"table": table(), "cube": cube(at(0.3, 0.1, 0.03))}
    return play(loose(objects, 1, ground=False)).objects["cube"]


def leaving(play):
    return np.diff(spawn(play)[:, 2]).max() / STEP


class Row(NamedTuple):
    title: str
    measure: Callable
    floor: float
    """The most that the tests accept."""
    aim: float


ROWS = (
    Row("Creep on a slope, mm in 10 s", creep, 0.01, 1e-4),
    Row("Sliding: error of acceleration, %", sliding, 0.1, 0.001),
    Row("Sliding: hop, mm", hop, 0.01, 0.001),
    Row("Thrown box: error of distance, %", throwing, 0.5, 0.3),
    Row("Rolling: error of acceleration, %", rolling, 0.1, 0.001),
    Row("A 100:1 stack sinks, mm", sinking, 0.5, 0.15),
    Row("A shaken grasp slips, mm in 10 s", slipping, 0.01, 0.001),
    Row("Go2's feet creep, mm", feet_creeping, 0.01, 0.001),
    Row("Of 10 boxes at 5 m/s, through a 2 mm plate", tunnelling, 0, 0),
    Row("Odometry on a 4.6 m arc, mm", odometry, 5, 1),
    Row("Wiping with 20 N: error of drag, %", wiping, 1, 0.01),
    Row("Spawned 20 mm inside a table, leaves at m/s", leaving, 0.15, 0.11),
)
