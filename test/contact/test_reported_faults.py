"""Scenes that other simulators' users report as wrong. Forces are held to 0.1%, the solver's tolerance."""

import numpy as np
import pytest

from contact import meshes, scenes
from contact.parts import LEVER, TOOL, at, cube, gantry, shape, tongs, world
from contact.scene import STEP, STIFFNESS, G, Scene, build, force, forces, play


def test_mimic_fingers_share_the_leaders_effort_limit():
    drive = {"left": {"stiffness": 1e4, "damping": 100, "effort_limit": 20}}
    sim = build(Scene(tongs(), world({"cube": cube(side=0.04, mass=0.2)}) | {"joints": drive}))
    sim.reset_joint_targets([0.03, 0.03])
    sim.step(2000)

    assert sim.positions[0] == pytest.approx([0.01, 0.01], abs=1e-5)  # Each face gives 2.5 µm.
    assert force(sim, "cube", "left_pad")[1] == pytest.approx(-10, rel=1e-3)
    assert force(sim, "cube", "right_pad")[1] == pytest.approx(10, rel=1e-3)
    assert sim.efforts[0] == pytest.approx([20, 0], rel=1e-3)


def test_a_stiff_joint_presses_a_wall_with_its_spring_and_then_with_its_limit():
    stiffness, reach = 19_620, 0.5
    wall = {"box": [0.2, 0.1, 0.2], "pose": at(reach, 0.06), "friction": 0}
    drive = {"pivot": {"stiffness": stiffness, "damping": 100, "effort_limit": 100}}
    sim = build(Scene(LEVER, {"objects": {"wall": wall}, "joints": drive}))
    # 39.2 N, less the give of one point, which is in series with the drive.
    in_series = stiffness * 1e-3 / (reach + stiffness / (STIFFNESS * reach))

    for target, expected in ((1e-3, in_series), (1e-2, 200)):
        sim.reset_joint_targets([target])
        sim.step(1000)
        assert -forces(sim, "arm", 200)[:, 1] == pytest.approx(expected, rel=1e-3)
        assert sim.efforts[0, 0] == pytest.approx(expected * reach, rel=1e-3)


def test_a_cart_that_is_told_to_stand_stays_for_five_minutes():
    scene = scenes.drive(0, 0, 0)
    # 10 kg in all, with its centre on the chassis's origin.
    scene.config["links"]["chassis"] = {"mass": 8.9, "center": [-(0.05 - 0.1 * 0.15) / 8.9, 0, 0]}
    sim = build(scene)
    sim.step(1000)
    settled = sim.link_pose("chassis")
    sim.step(300_000)

    assert sim.link_pose("chassis") == pytest.approx(settled, abs=1e-5)  # What creep is allowed in 10 s.
    for wheel in ("left_wheel", "right_wheel"):
        assert force(sim, wheel, "ground") == pytest.approx([0, 0, 10 * G * 0.75 / 2], abs=0.037)
    assert force(sim, "caster", "ground") == pytest.approx([0, 0, 10 * G * 0.25], abs=0.025)
    assert sim.diagnostics().unconverged_steps == 0


def test_a_fixed_base_in_the_floor_feels_nothing():
    robot = gantry(stand=shape('box size="0.1 0.1 0.1"', "-0.5 0 -0.2"))
    sunk, clear = (
        build(Scene(robot, {"ground": {"height": height}, "joints": scenes.GANTRY_DRIVES}))
        for height in (-0.24, -10)
    )
    sunk.step(1000)
    clear.step(1000)

    assert sunk.contacts() == []
    assert not sunk.contact_wrench("stand").any()
    assert np.array_equal(sunk.efforts, clear.efforts)
    assert sunk.efforts[0] == pytest.approx([0, G], abs=1e-3 * G)


def test_a_ball_falls_to_the_bottom_of_a_bin_that_is_one_mesh(tmp_path):
    ball = {"sphere": 0.03, "mass": 0.1, "pose": at(0.02, 0.01, 0.3)}
    objects = {"bin": meshes.saved(meshes.square_bin(0.1, 0.01, 0.15), tmp_path), "ball": ball}
    motion = play(scenes.loose(objects, 2, ground=False))

    assert motion.objects["ball"][-1, :3] == pytest.approx([0.02, 0.01, 0.04], abs=1e-5)  # It sinks by 1 µm.
    assert force(motion.sim, "ball", "bin") == pytest.approx([0, 0, 0.1 * G], abs=1e-3)


def peg_over_a_hole(folder, offset):
    peg = {"cylinder": [0.0099, 0.05], "mass": 0.1, "pose": at(offset, 0, 0.05)}
    return scenes.loose({"plate": meshes.saved(meshes.drilled_plate(), folder), "peg": peg})


def test_a_peg_enters_a_hole_with_a_tenth_of_a_millimetre_to_spare(tmp_path):
    sim = build(peg_over_a_hole(tmp_path, 0))
    for _ in range(300):  # It reaches the ground after 71.
        sim.step()
        assert not sim.contact_wrench("peg", "plate").any()

    assert sim.object_pose("peg")[0, :3] == pytest.approx([0, 0, 0.025], abs=1e-5)


def test_a_peg_that_misses_the_hole_is_stopped_by_its_rim(tmp_path):
    sim = build(peg_over_a_hole(tmp_path, 0.003))
    sim.step(round(0.05 / STEP))

    # It meets the rim after 32 ms. Left alone, it would be 7 mm in the plate by now.
    assert sim.object_pose("peg")[0, 2] > 0.045 - 0.002


def test_a_force_sensor_reads_the_tools_weight_less_what_it_presses_with():
    sim = play(scenes.press(20)).sim

    assert sim.joint_wrench("sensor")[0] == pytest.approx([0, 0, 20 - G, 0, 0, 0], abs=0.02)
    assert sim.efforts[0] == pytest.approx([0, G - 20], abs=0.02)


def test_a_force_sensor_and_the_drive_feel_the_drag_of_wiping():
    sim = play(scenes.press(20, 0.1)).sim
    on_the_tool = np.array([-10, 0, 20, 0, 10 * TOOL, 0])

    assert sim.contact_wrench("tool", "table")[0] == pytest.approx(on_the_tool, rel=1e-3, abs=1e-3)
    assert sim.joint_wrench("sensor")[0] == pytest.approx(
        on_the_tool - [0, 0, G, 0, 0, 0], rel=2e-3, abs=1e-3
    )
    assert sim.efforts[0] == pytest.approx([10, G - 20], rel=2e-3)
