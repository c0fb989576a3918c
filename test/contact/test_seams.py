"""A floor of flush pieces is as smooth as one piece. The bounds are the floors of a throw and a hop."""

import numpy as np
import pytest

from contact import accuracy, meshes, scenes
from contact.parts import TOOL, at, gantry, world
from contact.scene import STEP, G, Scene, build, play, play_together, times

HOP = 1e-5


def tiles(top, _):
    places = ((0.12 * i, 0.12 * j) for i in range(-1, 10) for j in range(-1, 8))
    return {
        f"tile{i}": {"box": [0.12, 0.12, 0.04], "pose": at(x, y, top - 0.02)}
        for i, (x, y) in enumerate(places)
    }


def tray(top, folder):
    """Its rim makes it concave, and its bottom is a thousand triangles."""
    mesh = meshes.square_bin(0.8, 0.04, 0.1).subdivide().subdivide().subdivide().subdivide()
    return {"tray": meshes.saved(mesh, folder) | {"pose": at(0.5, 0.4, top - 0.04)}}


pytestmark = pytest.mark.parametrize("floor", [tiles, tray])


@pytest.mark.parametrize("speed", [2, 3])
def test_thrown_boxes_slide_as_far_as_on_a_plane(floor, speed, tmp_path):
    angles, pieces = range(0, 50, 5), floor(0, tmp_path)
    motions = play_together([scenes.throw(degrees, speed, pieces) for degrees in angles])

    for degrees, motion in zip(angles, motions, strict=True):
        assert accuracy.miss(motion.objects["cube"], degrees, speed) < 0.5, degrees
        assert motion.objects["cube"][:, 2].max() < 0.05 + HOP, degrees


@pytest.mark.parametrize("degrees", [0, 20, 45])
def test_a_ball_rolls_on_at_its_speed(floor, degrees, tmp_path):
    radius, velocity = 0.03, scenes.heading(degrees)
    ball = {"sphere": radius, "mass": 0.1, "pose": at(z=radius)}
    twist = [*velocity, *np.cross([0, 0, 1], velocity) / radius]
    motion = play(scenes.loose({"ball": ball} | floor(0, tmp_path), 1, {"ball": twist}, ground=False))

    assert motion.sim.object_velocity("ball")[0, :3] == pytest.approx(velocity, abs=1e-3)  # Rolling's floor.
    assert motion.objects["ball"][:, 2] == pytest.approx(radius, abs=HOP)


def test_a_slow_push_meets_friction_and_nothing_else(floor, tmp_path):
    top = -TOOL - 0.005
    block = {"box": [0.1, 0.16, 0.05], "mass": 1, "pose": at(TOOL + 0.05, 0, top + 0.025)}
    config = world({"block": block} | floor(top, tmp_path), ground=False)
    config |= {"joints": scenes.GANTRY_DRIVES, "links": {"tool": {"friction": 0}}}
    sim, t = build(Scene(gantry(), config)), times(8)
    result = sim.rollout(np.c_[0.05 * t, 0 * t], record=("efforts", "object_poses"))

    under_way = slice(round(0.5 / STEP), None)
    assert result.efforts[0, under_way, 0] == pytest.approx(0.5 * G, rel=0.01)  # The floor of wiping.
    poses = result.object_poses[0, :, sim.object_names.index("block")]
    assert poses[:, 2] == pytest.approx(top + 0.025, abs=HOP)
    assert poses[-1, 0] - poses[0, 0] > 0.39
