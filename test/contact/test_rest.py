"""What should lie still does, and nothing gains energy."""

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from contact import scenes
from contact.meshes import saved
from contact.parts import NOBODY, ON_ITS_SIDE, at, cube, table, world
from contact.scene import G, build, force, play, play_together
from pose_sim import Simulator

CREEP = 1e-5
"""Metres: the floor of creep."""


@pytest.mark.parametrize("precision", ["float64", "float32"])
def test_twenty_random_piles_come_to_rest(precision):
    piles = [scenes.pile(seed, 6) for seed in range(20)]
    # A step in ten thousand may stop at the solver's cap, in the crashes.
    motions = play_together(piles, unconverged=12, precision=precision)
    sim = motions[0].sim

    for seed, motion in enumerate(motions):
        last_second = np.array([poses[-1000:, :3] for poses in motion.objects.values()])
        assert np.ptp(last_second, axis=1).max() < CREEP, seed
        assert last_second[..., 2].min() > 0.02 - 1e-4, seed  # Half of the thinnest box.
    carried = sum(sim.contact_wrench(name, "ground")[:, 2] for name in sim.object_names)
    weights = [G * sum(box["mass"] for box in pile.config["objects"].values()) for pile in piles]
    assert carried == pytest.approx(weights, rel=1e-3)


def test_the_heavy_cube_of_a_stack_does_not_tremble():
    top = play(scenes.stack()).objects["cube4"]

    assert np.ptp(top[-3000:, :3], axis=0).max() < CREEP


@pytest.mark.parametrize("on_ground", [True, False], ids=["ground", "table"])
@pytest.mark.parametrize(
    ("turn", "start", "height"),
    [((0, 0, 0), 0.061, 0.06), (ON_ITS_SIDE, 0.031, 0.03), ((0.2, 0, 0), 0.08, 0.06)],
    ids=["standing", "lying", "dropped askew"],
)
def test_a_can_comes_to_rest(on_ground, turn, start, height):
    objects = {"can": {"cylinder": [0.03, 0.12], "mass": 0.3, "pose": at(z=start, turn=turn)}}
    motion = play(scenes.loose(objects | ({} if on_ground else {"table": table()}), 5, ground=on_ground))
    poses = motion.objects["can"]

    assert np.ptp(poses[-1000:, :3], axis=0).max() < CREEP
    assert poses[-1, 2] == pytest.approx(height, abs=3e-6)  # It would sink so far on a single point.
    assert force(motion.sim, "can") == pytest.approx([0, 0, 0.3 * G], abs=3e-3)


def gyration(keys):
    """The principal moments of a solid of 1 kg."""
    if "sphere" in keys:
        return 0.4 * keys["sphere"] ** 2
    radius, length = keys.get("cylinder", (0, 0))
    squares = (
        np.square(keys["box"]) / 12 if "box" in keys else np.square([radius, radius, length]) / [4, 4, 12]
    )
    return squares.sum() - squares


def energy(sim, scene):
    """Of the free objects."""
    total = 0
    for name, keys in scene.config["objects"].items():
        if "mass" in keys:
            pose, twist = sim.object_pose(name)[0], sim.object_velocity(name)[0]
            spin = Rotation.from_quat(pose[3:]).inv().apply(twist[3:])
            kinetic = (twist[:3] @ twist[:3] + np.sum(gyration(keys) * spin**2)) / 2
            total += keys["mass"] * (kinetic - pose[:3] @ scene.config["gravity"])
    return total


def energies(scene, steps, samples):
    sim = build(scene)
    history = [energy(sim, scene)]
    for _ in range(samples):
        sim.step(steps)
        history.append(energy(sim, scene))
    return np.array(history)


BALL = {"sphere": 0.05, "mass": 1}
UNDRIVEN = {
    **{f"pile {seed}": scenes.pile(seed) for seed in range(4)},
    "throw": scenes.throw(30),
    "stack": scenes.stack(),
    "slope": scenes.loose({"cube": cube()}, slope=35),
    "drop": scenes.loose({"ball": BALL | {"pose": at(z=1)}}),
    "backspin": scenes.loose({"ball": BALL | {"pose": at(z=0.05)}}, twists={"ball": [1, 0, 0, 0, -80, 5]}),
    "spinning landing": scenes.loose({"cube": cube(at(z=0.3))}, twists={"cube": [1, 0, 0, 20, -30, 10]}),
    "much friction": scenes.loose({"cube": cube()}, twists={"cube": [2, 1, 0, 0, 0, 0]}, friction=2),
    "no friction": scenes.loose({"cube": cube(at(z=0.2, turn=(0.5, 0.3, 0)))}, friction=0),
}


@pytest.mark.parametrize("scene", UNDRIVEN.values(), ids=UNDRIVEN)
def test_contact_adds_no_energy(scene):
    history = energies(scene, 5, 400)

    assert history.max() <= history[0] * (1 + 1e-9)
    # A blow presses a body in by a fraction of a millimetre, and it then rises by that: in a fall of 0.2 m or
    # more, under 0.2% of what it began with.
    assert (history - np.minimum.accumulate(history)).max() < 2e-3 * history[0]


@pytest.mark.parametrize("rate", [10, 30])
def test_a_tumbling_object_keeps_its_energy_for_five_minutes(rate):
    brick = {"box": [0.3, 0.2, 0.1], "mass": 1}
    scene = scenes.loose({"brick": brick}, twists={"brick": [0, 0, 0, rate, rate, rate]}, ground=False)
    scene.config["gravity"] = [0, 0, 0]
    history = energies(scene, 1000, 300)

    # A method of second order is off by about (ωh)², which is 0.3% at the higher rate, and does not drift.
    assert history == pytest.approx(history[0], rel=3e-3)


@pytest.mark.parametrize(("tilt", "precession", "spin"), [(1.2, -5, -30), (0.6, 30, -25), (0.3, 40, -40)])
def test_a_coin_that_rolls_on_its_rim_gains_no_energy(tilt, precession, spin):
    radius, length, turn = 0.04, 0.01, Rotation.from_rotvec([tilt, 0, 0])
    arm, rate = turn.apply([0, -radius, -length / 2]), turn.apply([0, 0, spin]) + np.r_[0, 0, precession]
    coin = {"cylinder": [radius, length], "mass": 1, "pose": at(z=-arm[2], turn=(tilt, 0, 0))}
    scene = scenes.loose({"coin": coin}, twists={"coin": [*np.cross(arm, rate), *rate]}, friction=0.8)
    history = energies(scene, 20, 500)

    # Velocities are half a step behind positions, so the energy wavers by about h times the rate of fall.
    assert history.max() < history[0] * (1 + 2e-3)
    assert history[-50:].mean() < history[:50].mean() * (1 + 1e-4)


@pytest.mark.parametrize("on_table", [False, True], ids=["ground", "table"])
def test_a_heavy_prism_that_is_nudged_stops_rocking_on_its_many_corners(on_table, tmp_path):
    prism = saved(trimesh.creation.cylinder(0.05, 0.4, 11), tmp_path) | {"mass": 40, "pose": at(z=0.2)}
    objects = {"prism": prism} | ({"table": table()} if on_table else {})
    sim = Simulator(NOBODY, world(objects, ground=not on_table))
    sim.step(200)
    sim.set_object_state("prism", sim.object_pose("prism"), [0.002, 0.001, 0, -0.005, 0.01, 0])
    sim.step(4000)

    assert np.abs(sim.object_velocity("prism")).max() < 1e-8
    assert len(sim.contacts()) == 11
