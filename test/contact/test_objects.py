"""Adding, moving and removing objects, and reading what they feel."""

import numpy as np
import pytest

from contact import meshes, scenes
from contact.parts import at, cube, table
from contact.scene import STEP, STIFFNESS, G, build, force, play
from pose_sim.compiler import kernels


def resting(worlds=1):
    """Two cubes on each other, held on a slope by friction, whose memory a careless change would lose."""
    objects = {"spare": cube(at(y=1, z=0.05)), "lower": cube(), "upper": cube(at(z=0.15), mass=0.5)}
    return play(scenes.loose(objects, 1, slope=15), worlds).sim


def test_changing_objects_compiles_nothing_and_leaves_the_others_at_rest(monkeypatch, tmp_path):
    sim = resting()
    poses, wrench = sim.object_pose("upper"), sim.contact_wrench("upper")
    monkeypatch.setattr(kernels, "generate", lambda *_: pytest.fail("It compiled again."))
    crate = meshes.saved(meshes.crate(), tmp_path)
    changes = [
        lambda: sim.add_object("ball", sphere=0.03, mass=0.1, pose=at(1, 0, 0.1)),
        lambda: sim.remove_object("spare"),
        lambda: sim.add_object("can", cylinder=[0.03, 0.02], mass=0.1, pose=at(0, 2, 0.01)),
        lambda: sim.add_object("crate", **crate, mass=1, pose=at(0, 3, 0)),
        lambda: sim.add_object("bin", **crate, pose=at(0, 4, 0)),
        lambda: sim.set_object_state("ball", at(1, 1, 0.2), [1, 0, 0, 0, 0, 0]),
        lambda: [sim.add_object(f"cube{i}", **cube(at(-1 - 0.2 * i, 0, 0.05))) for i in range(50)],
        lambda: sim.remove_object("ball"),
    ]

    for change in changes:
        change()
        sim.step()
        # Forgetting the friction that holds it would shift it by 0.3 µm, and its force by over 1%.
        assert sim.contact_wrench("upper") == pytest.approx(wrench, abs=5e-3)
        sim.step(100)
        assert sim.object_pose("upper") == pytest.approx(poses, abs=1e-8)
    assert list(sim.object_names[:5]) == ["lower", "upper", "can", "crate", "bin"]


def test_an_added_object_falls_freely_and_then_lands():
    sim = build(scenes.loose({}))
    sim.add_object("cube", **cube(at(z=1)))
    sim.step(100)

    assert sim.object_velocity("cube")[0] == pytest.approx([0, 0, -100 * STEP * G, 0, 0, 0], abs=1e-9)
    sim.step(1000)
    assert sim.object_pose("cube")[0] == pytest.approx(at(z=0.05 - G / (4 * STIFFNESS)), abs=1e-7)


@pytest.mark.parametrize("how", ["removed", "moved"])
def test_what_loses_its_support_falls_at_once(how):
    sim = play(scenes.loose({"table": table(), "cube": cube()}, 1, ground=False)).sim
    if how == "removed":
        sim.remove_object("table")
    else:
        sim.set_object_state("table", at(z=-1))
    sim.step()

    assert sim.contacts() == []
    assert sim.object_velocity("cube")[0, 2] == pytest.approx(-G * STEP, rel=1e-3)


def test_an_object_that_is_moved_beside_another_touches_it_at_once():
    """Pairs that were far apart are skipped for a while, and a jump must end that."""
    sim = play(scenes.loose({"table": table(), "cube": cube(at(5, 0, 9))}, 0.1, ground=False)).sim
    sim.set_object_state("cube", at(z=0.05))
    sim.step(50)

    assert sim.object_pose("cube")[0, 2] == pytest.approx(0.05, abs=1e-5)


def test_a_twist_is_in_world_axes_at_the_objects_origin(tmp_path):
    """The crate's centre of mass is 3 cm from its origin."""
    scene = scenes.loose({"crate": meshes.saved(meshes.crate(), tmp_path) | {"mass": 1}}, ground=False)
    sim = build(scene)
    sim.update({"gravity": [0, 0, 0]})
    pose, twist = at(1, 2, 3, (0, np.pi / 2, 0)), [0.1, 0.2, 0.3, 1, 2, 3]
    sim.set_object_state("crate", pose, twist)

    assert sim.object_pose("crate")[0] == pytest.approx(pose, abs=1e-12)
    assert sim.object_velocity("crate")[0] == pytest.approx(twist, abs=1e-12)
    sim.step()
    # The origin swings about the centre with 0.4 m/s².
    assert (sim.object_pose("crate")[0, :3] - pose[:3]) / STEP == pytest.approx(twist[:3], abs=1e-3)


def test_contacts_are_the_points_that_carry_force_and_add_up_to_the_wrenches():
    sim = resting()
    sim.add_object("near", **cube(at(y=-1, z=0.0501)))
    sim.step()
    points = sim.contacts()

    pairs = {frozenset((point.first, point.second)) for point in points}
    assert pairs == {
        frozenset(pair) for pair in (("ground", "spare"), ("ground", "lower"), ("lower", "upper"))
    }
    order = ["ground", "spare", "lower", "upper"]
    for point in points:
        upwards = np.sign(order.index(point.second) - order.index(point.first))
        assert point.normal == pytest.approx([0, 0, upwards], abs=1e-3)
        assert np.dot(point.force, point.normal) == pytest.approx(STIFFNESS * point.depth, rel=1e-2)
    for name in order[1:]:
        total, origin = np.zeros(6), sim.object_pose(name)[0, :3]
        for point in points:
            push = ((point.second == name) - (point.first == name)) * np.array(point.force)
            total += [*push, *np.cross(point.position - origin, push)]
        assert sim.contact_wrench(name)[0] == pytest.approx(total, abs=1e-6)


def test_contact_wrenches_balance_gravity_pair_by_pair():
    sim = resting()
    gravity = G * np.array([np.sin(np.radians(15)), 0, -np.cos(np.radians(15))])
    # The upper cube's weight acts 0.1 m above the lower one's origin.
    from_above = np.r_[0.5 * gravity, np.cross([0, 0, 0.1], 0.5 * gravity)]

    assert sim.contact_wrench("lower", "upper")[0] == pytest.approx(from_above, rel=1e-3, abs=1e-4)
    assert force(sim, "lower", "ground") == pytest.approx(-1.5 * gravity, rel=1e-3, abs=1e-4)
    assert sim.contact_wrench("lower")[0] == pytest.approx([*-gravity, 0, 0, 0], rel=1e-3, abs=1e-4)
    assert not sim.contact_wrench("upper", "ground").any()


def test_each_world_has_its_own_sizes_mass_friction_and_pose():
    sides, masses, frictions = np.array([0.08, 0.1, 0.2]), np.array([0.1, 1, 10]), np.array([0.3, 0.4, 0.5])
    poses = [at(y=world, z=side / 2) for world, side in enumerate(sides)]
    sim = build(*[scenes.loose({})] * 3)
    sim.add_object("cube", box=np.outer(sides, [1, 1, 1]), mass=masses, friction=frictions, pose=poses)
    sim.set_object_state("cube", poses, [2, 0, 0, 0, 0, 0])
    sim.step(1500)
    x, y, z = sim.object_pose("cube")[:, :3].T

    assert x == pytest.approx(2 / (frictions * G), rel=5e-3)  # The floor of a throw.
    assert y == pytest.approx([0, 1, 2], abs=1e-5)
    assert sides / 2 - z == pytest.approx(masses * G / (4 * STIFFNESS), rel=1e-2)
    assert sim.contact_wrench("cube")[:, 2] == pytest.approx(masses * G, rel=1e-3)
    for world in range(3):
        assert [point.position[1] for point in sim.contacts(world)] == pytest.approx([world] * 4, abs=0.11)


def test_a_softer_contact_sinks_further():
    scene = scenes.loose({"cube": cube()}, 1)
    scene.config["contact"]["stiffness"] = 1e4

    assert 0.05 - play(scene).objects["cube"][-1, 2] == pytest.approx(G / 4e4, rel=1e-3)


def test_two_hundred_objects_lie_on_the_floor():
    sim = play(scenes.scattered(200)).sim

    assert [force(sim, name)[2] for name in sim.object_names] == pytest.approx([0.2 * G] * 200, rel=1e-3)


@pytest.mark.parametrize(("stiffness", "is_said"), [(1e6, True), (1e8, False)])
def test_a_load_too_heavy_for_the_stiffness_is_named(stiffness, is_said):
    scene = scenes.loose({"block": cube(mass=4000)}, 2)
    scene.config["contact"]["stiffness"] = stiffness
    sim = play(scene).sim

    assert max(point.depth for point in sim.contacts()) == pytest.approx(1000 * G / stiffness, rel=0.01)
    assert any("'block'" in text and "stiffness" in text for text in sim.diagnostics().warnings) == is_said
