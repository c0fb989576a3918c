"""An attached object is part of its link, in the worlds that attached it."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from contact import scenes
from contact.parts import LEVER, at, cube, gantry, link, robot, shape, world
from contact.scene import G, Scene, build, times
from pose_sim import CommandError, Simulator
from pose_sim.compiler import kernels

RIGID = 1e-6
"""Metres, and so radians too at these sizes: what a weld may give."""


def with_a_load(mass=0.5, worlds=1):
    config = world({"load": cube(at(0.05, 0, -0.1), 0.04, mass)}, ground=False) | {
        "joints": scenes.GANTRY_DRIVES
    }
    return build(*[Scene(gantry(), config)] * worlds)


def in_the_link(sim, name, link):
    own, other = sim.object_pose(name)[0], sim.link_pose(link)[0]
    inward = Rotation.from_quat(other[3:]).inv()
    return np.r_[inward.apply(own[:3] - other[:3]), (inward * Rotation.from_quat(own[3:])).as_rotvec()]


@pytest.mark.parametrize("mass", [0.001, 0.5, 50])
def test_the_drives_and_the_force_sensor_feel_its_weight(mass):
    sim = with_a_load(mass)
    sim.attach("load", "tool")
    sim.step(10_000)

    assert sim.attachments() == {"load": "tool"}
    assert in_the_link(sim, "load", "tool") == pytest.approx([0.05, 0, -0.1, 0, 0, 0], abs=RIGID)
    assert sim.efforts[0] == pytest.approx([0, (1 + mass) * G], abs=1e-5)
    assert sim.joint_wrench("sensor")[0] == pytest.approx(
        [0, 0, -(1 + mass) * G, 0, 0.05 * mass * G, 0], abs=1e-4
    )
    assert sim.contacts() == []
    assert not sim.contact_wrench("load").any()


def test_it_swings_round_with_its_link_and_leaves_along_the_tangent():
    config = {"gravity": [0, 0, 0], "objects": {"ball": {"sphere": 0.02, "mass": 1, "pose": at(0.6)}}}
    sim = build(Scene(LEVER, config | {"joints": {"pivot": {"stiffness": 1e4, "damping": 200}}}))
    sim.attach("ball", "arm")
    sim.rollout(2 * times(5)[:, None] - 0.2 * (1 - np.exp(-10 * times(5)))[:, None])

    assert in_the_link(sim, "ball", "arm") == pytest.approx([0.6, 0, 0, 0, 0, 0], abs=RIGID)
    sim.detach("ball")
    pose, twist = sim.object_pose("ball")[0], sim.object_velocity("ball")[0]
    sim.step(100)
    assert np.linalg.norm(twist[:3]) == pytest.approx(2 * 0.6, rel=1e-4)
    assert sim.object_pose("ball")[0, :3] == pytest.approx(pose[:3] + 0.1 * twist[:3], abs=1e-9)


def test_each_world_attaches_by_itself_and_nothing_compiles(monkeypatch):
    sim, untouched = with_a_load(worlds=3), with_a_load(worlds=3)
    untouched.step(200)
    monkeypatch.setattr(kernels, "generate", lambda *_: pytest.fail("It compiled."))
    sim.attach("load", "tool", worlds=[0, 2])
    sim.step(100)
    sim.detach("load", worlds=[2])
    sim.step(100)

    assert [sim.attachments(world) for world in range(3)] == [{"load": "tool"}, {}, {}]
    assert np.array_equal(sim.object_pose("load")[1], untouched.object_pose("load")[1])
    assert sim.object_velocity("load")[:, 2] == pytest.approx([0, -0.2 * G, -0.1 * G], abs=0.01)


def test_it_still_collides_with_all_but_its_own_link():
    objects = {"load": cube(at(z=-0.03), 0.04, 0.5), "shelf": {"box": [1, 1, 0.1], "pose": at(z=-0.11)}}
    sim = build(Scene(gantry(), world(objects, ground=False) | {"joints": scenes.GANTRY_DRIVES}))
    sim.attach("load", "tool")  # They overlap by 10 mm.
    sim.reset_joint_targets([0, -0.02])
    sim.step(2000)

    assert {(point.first, point.second) for point in sim.contacts()} == {("shelf", "load")}
    assert sim.contact_wrench("load")[0, 2] == pytest.approx(1e4 * 0.01 + 1.5 * G, rel=3e-3)  # Less the give.


def test_it_lasts_through_teleports_snapshots_and_other_objects_until_a_reset():
    sim = with_a_load()
    sim.add_object("early", sphere=0.01, pose=at(z=5))
    sim.add_object("late", sphere=0.01, mass=0.1, pose=at(z=0.2))
    sim.attach("late", "tool")
    sim.remove_object("early")
    sim.set_state([0.3, 0.1], [0.5, 0])
    assert sim.object_velocity("late")[0] == pytest.approx([0.5, 0, 0, 0, 0, 0])
    held = sim.snapshot()
    sim.reset()
    assert sim.attachments() == {}
    sim.restore(held)
    sim.step(500)

    assert in_the_link(sim, "late", "tool") == pytest.approx([0, 0, 0.2, 0, 0, 0], abs=RIGID)


def test_a_floating_body_is_attached_with_contact_off():
    brick = robot("brick", link("brick", 2, 0.01, shape('box size="0.1 0.1 0.1"')))
    bodies = {"brick": {"urdf": brick, "base": "floating", "base_pose": at(0.2, 0, 0.1, (0.3, 0.2, 0.1))}}
    sim = Simulator(gantry(), {"bodies": bodies, "joints": scenes.GANTRY_DRIVES})
    sim.attach("brick", "tool")
    sim.step(3000)

    assert sim.attachments() == {"brick": "tool"}
    assert (sim.link_pose("brick/brick") - sim.link_pose("tool"))[0, :3] == pytest.approx(
        [0.2, 0, 0.1], abs=RIGID
    )
    assert sim.efforts[0, 1] == pytest.approx(3 * G, rel=1e-6)
    with pytest.raises(CommandError, match="itself"):
        sim.attach("brick", "brick/brick")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("lode", "tool"), "Did you mean 'load'"),
        (("load", "tol"), "Did you mean 'tool'"),
        (("post", "tool"), "no mass"),
        (("load", "tool", [1]), "world 1"),
    ],
)
def test_what_cannot_be_attached_is_refused(arguments, cause):
    sim = with_a_load()
    sim.add_object("post", sphere=0.1, pose=at(z=3))
    with pytest.raises(CommandError, match=cause):
        sim.attach(*arguments)

    assert sim.attachments() == {}
