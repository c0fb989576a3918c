"""With nothing tuned, contact meets the closed forms of Coulomb's law."""

import functools

import numpy as np
import pytest

from contact import accuracy, scenes
from contact.accuracy import ROWS
from contact.parts import at, cube
from contact.scene import STEP, STIFFNESS, G, force, play


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.measure.__name__)
def test_it_meets_the_closed_form(row):
    assert row.measure(play) <= row.floor


# In float32 a coordinate of 0.5 m moves in steps of 6e-8 m. Over 10,000 steps, the vice and its block each
# walk at random by about 0.003 mm, and repeat their rounding with each shake, so that row gets five times its
# floor. The other scenes stay near the origin or have floors far above this.
SINGLE = {row.measure: row.floor for row in ROWS} | {accuracy.slipping: 0.05}
# These would each compile one more robot.
del SINGLE[accuracy.feet_creeping], SINGLE[accuracy.odometry], SINGLE[accuracy.wiping]


@pytest.mark.parametrize("measure", SINGLE, ids=lambda measure: measure.__name__)
def test_it_meets_the_closed_form_in_single_precision(measure):
    assert measure(functools.partial(play, worlds=2, precision="float32")) <= SINGLE[measure]


def test_a_box_slides_just_past_the_angle_of_friction():
    slope = np.radians(27)
    poses = play(scenes.loose({"cube": cube()}, 2, slope=27)).objects["cube"]

    # The acceleration is 2% of the pull, so this takes friction that is right to 0.02%.
    assert accuracy.acceleration(poses) == pytest.approx(G * (np.sin(slope) - np.cos(slope) / 2), rel=0.01)


@pytest.mark.parametrize("friction", [1, 2])
def test_a_flat_box_with_much_friction_stops_without_chatter(friction):
    slab = {"box": [0.24, 0.24, 0.1], "mass": 1, "pose": at(z=0.05)}
    twist = [*(2 * scenes.heading(30)), 0, 0, 0]
    poses = play(scenes.loose({"slab": slab}, 1, {"slab": twist}, friction=friction)).objects["slab"]

    # Steps alone make it 0.49% short for each unit of friction. Like a throw's floor, this is twice that.
    assert np.linalg.norm(poses[-1, :2]) == pytest.approx(2 / (friction * G), rel=0.01 * friction)
    assert poses[:, 2].max() < 0.05 + 1e-5  # The floor of a hop.


def test_a_grasp_that_is_too_weak_slips_as_coulombs_law_says():
    fine, margin, peak = 1e-5, 0.9, 0.01 * (6 * np.pi) ** 2
    speed, slips = 0.0, [0.0]
    while slips[-1] < 0.01:
        pull = G - peak * np.cos(6 * np.pi * fine * len(slips))
        speed = max(0, speed + fine * (pull - margin * (G + peak)))
        slips.append(slips[-1] + fine * speed)

    slip = accuracy.slip(play(scenes.shaken_grasp(margin, 3)))

    # It slips once in each shake, by 3 mm. A quarter of a shake tells one from the next.
    assert STEP * np.argmax(slip > 0.01) == pytest.approx(0.5 + fine * len(slips), abs=1 / 12)


def test_a_box_spawned_inside_a_table_ends_on_it_and_is_not_thrown():
    heights = accuracy.spawn(play)[:, 2]

    assert heights.max() < 0.05 + 0.15**2 / (2 * G)  # As high as the floor of its speed would throw it.
    assert heights[-1] == pytest.approx(0.05 - G / (4 * STIFFNESS), abs=1e-7)


def test_a_chip_of_one_gram_bears_500_newtons():
    chip = {"box": [0.01, 0.01, 0.004], "mass": 0.001, "pose": at(0.003, 0, -0.022)}
    table = {"box": [1, 1, 0.1], "pose": at(z=-0.074)}
    motion = play(scenes.press(500, objects={"table": table, "chip": chip}))

    # Two faces in series, of four points each. The chip's own weight is 2e-5 of the load.
    assert -motion.joints["z"][-1] == pytest.approx(2 * 500 / (4 * STIFFNESS), rel=1e-3)
    assert force(motion.sim, "chip", "table")[2] == pytest.approx(500, rel=1e-3)
    assert motion.objects["chip"][-1, :2] == pytest.approx([0.003, 0], abs=1e-5)  # The floor of creep.
