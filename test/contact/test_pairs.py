"""What touches what, and with which friction."""

import pytest

from contact import scenes
from contact.parts import TOOL, at, cube, gantry, link, robot, shape, table, tongs
from contact.scene import STIFFNESS, G, Scene, build, force, play
from pose_sim import Simulator


def closed_tongs(palm="", start=0.0, **contact):
    """Told to go 10 mm past where the pads meet."""
    drive = {"stiffness": 1e4, "damping": 100, "effort_limit": 20, "initial_position": start}
    sim = build(Scene(tongs(palm), {"contact": {"enabled": True} | contact, "joints": {"left": drive}}))
    sim.reset_joint_targets([0.04, 0.04])
    sim.step(2000)
    return sim


def test_a_robots_own_links_stop_each_other():
    sim = closed_tongs()

    assert sim.positions[0] == pytest.approx(0.03 + 10 / (4 * STIFFNESS) / 2, abs=1e-8)
    assert force(sim, "left_pad", "right_pad") == pytest.approx([0, 10, 0], abs=0.01)
    assert force(sim, "right_pad", "left_pad") == pytest.approx([0, -10, 0], abs=0.01)


@pytest.mark.parametrize(
    "options",
    [
        {"self_collision": False},
        {"exclude": [["left_pad", "right_pad"]]},
        {"exclude": [["right_pad", "left_pad"]]},
        {"start": 0.032},
    ],
    ids=["switched off", "excluded", "excluded the other way round", "overlapping at the start"],
)
def test_links_that_are_left_out_pass_through_each_other(options):
    sim = closed_tongs(**options)

    assert sim.positions[0] == pytest.approx(0.04, abs=1e-6)
    assert sim.contacts() == []


def test_a_link_passes_through_its_parent():
    sim = closed_tongs(shape('box size="0.04 0.03 0.04"', "0 0 0.02"))

    assert sim.positions[0] == pytest.approx(0.03, abs=1e-5)  # The palm's box begins at 0.015.
    assert not sim.contact_wrench("palm").any()


def test_contact_is_off_until_it_is_asked_for():
    sim = Simulator(tongs())
    sim.reset_joint_targets([0.04, 0.04])
    sim.step(2000)

    assert sim.positions[0] == pytest.approx(0.04, abs=1e-6)


def test_fixed_objects_do_not_touch_each_other_or_the_ground():
    sim = build(scenes.loose({"table": table(0.02), "post": {"box": [0.1, 0.1, 0.1]}}))
    sim.step(10)

    assert sim.contacts() == []


def gazebo(mu):
    return f'<gazebo reference="tool"><mu1>{mu}</mu1><mu2>{mu}</mu2></gazebo>'


@pytest.mark.parametrize(
    ("tags", "of_tool", "of_table", "expected"),
    [
        ("", None, None, 0.5),
        ("", 0.2, 0.9, 0.2),
        ("", 0.9, 0.3, 0.3),
        ("", 0.9, None, 0.5),
        (gazebo(0.3), None, None, 0.3),
        (gazebo(0), None, None, 0),
        (gazebo(100_000), None, 0.7, 0.7),
        (gazebo(0.3), 0.4, None, 0.4),
    ],
)
def test_a_pair_takes_the_smaller_friction_from_the_configuration_or_else_from_gazebo_tags(
    tags, of_tool, of_table, expected
):
    scene = scenes.press(20, 0.1, gantry(extra=tags))
    if of_tool is not None:
        scene.config["links"] = {"tool": {"friction": of_tool}}
    if of_table is not None:
        scene.config["objects"]["table"]["friction"] = of_table

    assert force(play(scene).sim, "tool") == pytest.approx([-20 * expected, 0, 20], abs=0.02)  # 0.1%


def test_the_ground_has_a_height_and_by_default_a_friction_of_its_own():
    scene = scenes.throw(0)
    del scene.config["contact"]
    scene.config |= {"ground": {"height": -0.3}, "objects": {"cube": cube(at(z=-0.25), friction=2)}}
    end = play(scene).objects["cube"][-1]

    assert end[0] == pytest.approx(2 / (0.8 * G), rel=8e-3)  # Steps alone make it 0.39% short.
    assert end[2] == pytest.approx(-0.25, abs=1e-5)


def test_other_bodies_carry_the_robots_press(tmp_path):
    """The tool is on a floating crate, that on an object, and that on a fixed bench."""
    path = tmp_path / "block.urdf"
    path.write_text(robot("block", link("base", 2, 0.01, shape('box size="0.1 0.1 0.1"'))))
    scene = scenes.press(20, objects={"cube": cube(at(z=-TOOL - 0.15))})
    scene.config["bodies"] = {
        "crate": {"urdf": str(path), "base": "floating", "base_pose": at(z=-TOOL - 0.05)},
        "bench": {"urdf": str(path), "base_pose": at(z=-TOOL - 0.25)},
    }
    sim = play(scene).sim

    assert force(sim, "crate/base", "tool")[2] == pytest.approx(-20, rel=1e-3)
    assert force(sim, "crate/base", "cube")[2] == pytest.approx(20 + 2 * G, rel=1e-3)
    assert force(sim, "bench/base")[2] == pytest.approx(-20 - 3 * G, rel=1e-3)
