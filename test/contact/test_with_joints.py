"""Contact is solved together with the joints' own laws. Forces are held to 0.1%, the solver's tolerance."""

import numpy as np
import pytest

from contact import scenes
from contact.parts import TOOL, at, gantry, table, world
from contact.scene import STIFFNESS, G, Scene, build, force, forces, play

FACE = 4 * STIFFNESS
"""N/m, of a face on a face."""


def over_a_table(joints, **config):
    drives = {name: gains | joints.get(name, {}) for name, gains in scenes.GANTRY_DRIVES.items()}
    return build(Scene(gantry(), world({"table": table(-TOOL)}, ground=False) | {"joints": drives} | config))


def wall(gap, thickness):
    return {"box": [thickness, 0.4, 0.4], "pose": at(gap + thickness / 2), "friction": 0}


SPRINGS = {
    "implicit": ({"z": {"stiffness": 2000, "damping": 50}}, {}),
    "explicit": ({"z": {"stiffness": 2000, "damping": 50}}, {"controller": {"mode": "explicit"}}),
    "link slice": (
        {"z": {"stiffness": 0, "damping": 5}},
        {"links": {"tool": {"position": {"stiffness": 2000, "damping": 50}}}},
    ),
}


@pytest.mark.parametrize(("joints", "config"), SPRINGS.values(), ids=SPRINGS)
def test_a_spring_presses_in_series_with_the_contact(joints, config):
    sim = over_a_table(joints, **config)
    sim.reset_joint_targets([0, -0.01])
    sim.step(1000)
    pressing = (2000 * 0.01 + G) / (1 + 2000 / FACE)

    assert forces(sim, "tool", 100)[:, 2] == pytest.approx(pressing, rel=1e-3)
    assert sim.efforts[0, 1] == pytest.approx(G - pressing, rel=1e-3)
    assert sim.positions[0, 1] == pytest.approx(-pressing / FACE, rel=1e-3)


def test_an_effort_limit_bounds_the_press():
    sim = over_a_table({"z": {"effort_limit": 30}})
    sim.reset_joint_targets([0, -0.1])
    sim.step(1000)

    assert force(sim, "tool")[2] == pytest.approx(30 + G, rel=1e-3)
    assert sim.efforts[0, 1] == pytest.approx(-30, rel=1e-9)
    assert sim.diagnostics().saturated_joints == ("z",)


@pytest.mark.parametrize(("limit", "moves"), [(9.9, False), (10.1, True)])
def test_a_limited_drive_drags_the_tool_only_if_it_beats_friction(limit, moves):
    scene = scenes.press(20, 0.1)
    scene.config["joints"]["x"]["effort_limit"] = limit
    x = play(scene).joints["x"]

    # The drive is at its limit throughout, and the 0.1 N that friction leaves of it moves 3 kg.
    last_second = 1e6 * 2 * np.polyfit(np.arange(1000), x[-1000:], 2)[0]
    assert last_second == pytest.approx(moves * 0.1 / 3, abs=1e-3 * 10 / 3)
    assert (x[-1] > 1e-5) == moves


def test_an_end_stop_takes_what_the_contact_does_not():
    scene = scenes.press(50)
    scene.config["joints"]["z"]["lower_limit"] = -20 / FACE
    sim = play(scene).sim

    assert force(sim, "tool")[2] == pytest.approx(20, rel=1e-3)
    assert sim.limit_efforts[0, 1] == pytest.approx(30, rel=1e-3)


def test_a_speed_limit_holds_while_the_tool_drags():
    scene = scenes.press(20, 0.1)
    scene.config["joints"]["x"] |= {"velocity_limit": 0.05, "effort_limit": 40}
    sim = play(scene).sim

    assert sim.velocities[0, 0] == pytest.approx(0.05, rel=1e-3)
    assert sim.limit_efforts[0, 0] == pytest.approx(10 - 40, rel=1e-3)


# The two tests below share a kernel.
PLAY_AND_FRICTION = {"x": {"backlash": 0.002, "armature": 0.5}, "z": {"friction": 5}}


def test_dry_friction_takes_its_share_of_the_press_and_adds_to_the_drag():
    scene = scenes.press(20, 0.1)
    for name, keys in PLAY_AND_FRICTION.items():
        scene.config["joints"][name] |= keys
    scene.config["joints"]["x"]["friction"] = 3
    sim = play(scene).sim

    assert force(sim, "tool") == pytest.approx([-7.5, 0, 15], abs=0.015)
    assert sim.friction_efforts[0] == pytest.approx([-3, 5], abs=0.015)
    assert sim.efforts[0, 0] == pytest.approx(3 + 7.5, abs=0.015)


def test_backlash_is_taken_up_before_the_wall_is_pressed():
    sim = over_a_table(PLAY_AND_FRICTION, objects={"wall": wall(TOOL + 0.005, 0.1)})
    sim.reset_joint_targets([0.01, 0])
    sim.step(2000)
    pressing = 1e4 * (0.01 - 0.005 - 0.002) / (1 + 1e4 / FACE)

    assert force(sim, "tool")[0] == pytest.approx(-pressing, rel=1e-3)
    assert sim.positions[0, 0] == pytest.approx(0.005 + pressing / FACE, abs=1e-7)


@pytest.mark.parametrize(("stiffness", "jump"), [(2e4, 0.2), (1e5, 0.04), (1e6, 0.01)])
def test_a_stiff_unlimited_drive_that_jumps_does_not_pass_through_a_thin_wall(stiffness, jump):
    """From rest, the first step alone would take a blade of 4 mm deep into the wall, or past it."""
    gap, unlimited = (
        0.005,
        {"stiffness": stiffness, "damping": 20, "effort_limit": None, "velocity_limit": None},
    )
    config = {
        "objects": {"wall": wall(0.002 + gap, 0.002)},
        "joints": scenes.GANTRY_DRIVES | {"x": unlimited},
        "links": {"bridge": {"mass": 0.05}, "tool": {"mass": 0.05}},
    }
    sim = build(Scene(gantry('box size="0.004 0.04 0.04"'), config))
    sim.reset_joint_targets([jump, 0])
    x = sim.rollout(np.tile([jump, 0], (500, 1))).positions[0, :, 0]
    pressing = stiffness * (jump - gap) / (1 + stiffness / FACE)

    assert x.max() < gap + 1.1 * pressing / FACE  # Contact is overdamped.
    assert force(sim, "tool")[0] == pytest.approx(-pressing, rel=1e-3)


def test_a_link_that_is_moved_into_the_table_names_the_contact_and_its_target_does_not_run_on():
    sim = over_a_table(
        {
            "z": {"stiffness": 1e5, "damping": 1e3, "effort_limit": 100},
            "x": {"stiffness": 1e5, "damping": 1e3},
        }
    )
    sim.move_links({"tool": [0, 0, -0.3]})
    sim.step(2000)
    report = sim.diagnostics()
    assert report.unreached_links == {"tool": "contact"}
    assert "'table'" in report.warnings[-1]
    assert -0.05 < sim.joint_targets[0, 1] < 0
    sim.move_links({"tool": [0.1, 0, 0.05]})
    sim.step(1500)

    np.testing.assert_allclose(sim.positions[0], [0.1, 0.05], atol=1e-4)
