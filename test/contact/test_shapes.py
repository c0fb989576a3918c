"""Capsules, and meshes that are free to move."""

import numpy as np
import pytest
import trimesh

from contact import accuracy, meshes, scenes
from contact.parts import ON_ITS_SIDE, TOOL, at, gantry, table
from contact.scene import STIFFNESS, G, force, play

SUNK = 1e-5
"""More than any body here sinks under its load, in metres."""


@pytest.mark.parametrize("on_ground", [True, False], ids=["ground", "table"])
def test_a_dropped_capsule_lies_level_on_its_side(on_ground):
    objects = {"pill": {"capsule": [0.02, 0.1], "mass": 0.2, "pose": at(z=0.1, turn=(1.2, 0, 0))}}
    motion = play(scenes.loose(objects | ({} if on_ground else {"table": table()}), 3, ground=on_ground))
    points = np.array([point.position for point in motion.sim.contacts()])

    assert motion.objects["pill"][-1, 2] == pytest.approx(0.02, abs=SUNK)
    assert np.ptp(points[:, 1]) == pytest.approx(0.1, abs=1e-4)  # Its length leaves out the caps.
    assert force(motion.sim, "pill") == pytest.approx([0, 0, 0.2 * G], abs=2e-3)


def test_a_capsule_rolls_with_the_inertia_of_a_cylinder_and_a_ball():
    cylinder, ball = 0.1, 4 / 3 * 0.05  # Their volumes, over π r².
    inertia = (cylinder / 2 + ball * 2 / 5) / (cylinder + ball)

    assert accuracy.roll(play, {"capsule": [0.05, 0.1]}, inertia) < 0.1  # The floor of rolling.


def test_a_capsule_lies_across_two_others():
    places = {"near": -0.04, "far": 0.08}
    rails = {name: {"capsule": [0.01, 0.2], "pose": at(x, turn=ON_ITS_SIDE)} for name, x in places.items()}
    rod = {"capsule": [0.02, 0.3], "mass": 0.3, "pose": at(z=0.031, turn=(0, np.pi / 2, 0))}
    motion = play(scenes.loose(rails | {"rod": rod}, 1, ground=False))

    assert motion.objects["rod"][-1, :3] == pytest.approx([0, 0, 0.03], abs=SUNK)
    assert force(motion.sim, "rod", "near")[2] == pytest.approx(0.2 * G, rel=1e-3)
    assert force(motion.sim, "rod", "far")[2] == pytest.approx(0.1 * G, rel=1e-3)


@pytest.mark.parametrize(
    ("tool", "points"),
    [('sphere radius="0.02"', 1), ('capsule radius="0.01" length="0.02"', 1), ('box size="0.1 0.1 0.04"', 4)],
)
def test_a_links_shape_gives_by_the_stiffness_of_its_points(tool, points):
    motion = play(scenes.press(20, robot=gantry(tool)))

    assert len(motion.sim.contacts()) == points
    assert -motion.joints["z"][-1] == pytest.approx(20 / (points * STIFFNESS), rel=1e-3)


def test_a_links_mesh_is_its_hull(tmp_path):
    """Upside down over a post, a bin would come down to its bottom."""
    mesh = meshes.square_bin(0.05, 0.01, 2 * TOOL).apply_translation([0, 0, -TOOL])
    path = meshes.saved(mesh.apply_transform(np.diag([1, -1, -1, 1])), tmp_path)["mesh"]
    post = {"box": [0.02, 0.02, 0.1], "pose": at(z=-TOOL - 0.05)}
    motion = play(scenes.press(20, robot=gantry(f'mesh filename="{path}"'), objects={"post": post}))

    assert motion.joints["z"][-1] == pytest.approx(0, abs=SUNK)
    assert force(motion.sim, "tool")[2] == pytest.approx(20, rel=1e-3)


def test_a_scaled_mesh_slides_like_the_box_that_it_is(tmp_path):
    scene = scenes.throw(30)
    keys = scene.config["objects"]["cube"]
    del keys["box"]
    keys |= meshes.saved(trimesh.creation.box([100, 100, 100]), tmp_path) | {"scale": 0.001}
    poses = play(scene).objects["cube"]

    assert accuracy.miss(poses, 30) < 0.5  # The floor of a throw.
    assert poses[:, 2] == pytest.approx(0.05, abs=SUNK)


def ball_in(mesh, folder):
    ball = {"sphere": 0.02, "mass": 0.1, "pose": at(0.005, 0.003, 0.15)}
    return play(scenes.loose({"holder": meshes.saved(mesh, folder) | {"mass": 0.5}, "ball": ball}, 2))


def test_a_free_mesh_of_convex_parts_keeps_its_hollow(tmp_path):
    motion = ball_in(meshes.crate(), tmp_path)

    assert motion.objects["ball"][-1, 2] == pytest.approx(0.03, abs=SUNK)
    assert force(motion.sim, "holder", "ground")[2] == pytest.approx(0.6 * G, rel=1e-3)


def test_a_free_concave_mesh_is_split_and_keeps_its_hollow(tmp_path):
    motion = ball_in(meshes.square_bin(0.05, 0.01, 0.08), tmp_path)

    # A split may be off by 5% of the mesh's size, CoACD's threshold. On the hull the ball would be at 0.1.
    assert motion.objects["ball"][-1, 2] == pytest.approx(0.03, abs=0.006)
    assert force(motion.sim, "holder", "ground")[2] == pytest.approx(0.6 * G, rel=1e-3)
