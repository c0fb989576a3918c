"""A run repeats bit for bit, whatever else is in the batch. A falling pile makes any difference grow."""

import pickle

import numpy as np
import pytest

from contact import scenes
from contact.parts import at, cube
from contact.scene import build, commands, play_together

PRECISIONS = pytest.mark.parametrize("precision", ["float64", "float32"])
CRASHING = 450
"""The step by which half of a pile has landed."""


def onward(sim, steps=600):
    """(worlds, numbers): the state and the forces, that many steps later."""
    sim.step(steps)
    readings = (sim.object_pose, sim.object_velocity, sim.contact_wrench)
    of_objects = [read(name) for name in sim.object_names for read in readings]
    return np.hstack([sim.positions, sim.velocities, sim.efforts, *of_objects])


def piles(seeds, **options):
    return build(*map(scenes.pile, seeds), **options)


def crashing(worlds=1, **options):
    sim = piles(range(worlds), **options)
    sim.step(CRASHING)
    return sim


def slipping():
    scene = scenes.shaken_grasp(0.9, 0.7)
    sim = build(scene)
    sim.rollout(**commands(sim, [scene]))
    return sim


UNDER_WAY = {
    "one pile": crashing,
    "piles": lambda: crashing(5),
    "float32 piles": lambda: crashing(5, precision="float32"),
    "grasp": slipping,
}


@pytest.mark.parametrize("start", UNDER_WAY.values(), ids=UNDER_WAY)
def test_snapshots_and_pickles_repeat_a_run(start):
    sim = start()
    snapshot, pickled, present = sim.snapshot(), pickle.dumps(sim), onward(sim, 0)
    expected = onward(sim)
    sim.restore(snapshot)

    for again in (sim, pickle.loads(pickled)):
        assert np.array_equal(onward(again, 0), present)
        assert np.array_equal(onward(again), expected)


def test_a_snapshot_brings_back_the_objects_that_it_had():
    sim = crashing()
    snapshot, names = sim.snapshot(), sim.object_names
    expected = onward(sim)
    sim.remove_object("box2")
    sim.add_object("late", **cube(at(z=0.5)))
    sim.step(100)
    sim.restore(snapshot)

    assert sim.object_names == names
    assert np.array_equal(onward(sim), expected)


def test_it_does_not_matter_how_steps_are_asked_for_or_what_is_read_between_them():
    whole, single, rolled = (piles([0]) for _ in range(3))
    for _ in range(800):
        single.step()
        single.contacts()
    poses = rolled.rollout(np.zeros((800, 0)), record=("object_poses",)).object_poses

    assert np.array_equal(onward(single, 0), onward(whole, 800))
    assert np.array_equal(onward(rolled, 0), onward(whole, 0))
    assert poses.shape == (1, 800, 8, 7)
    assert np.array_equal(poses[0, -1], [whole.object_pose(name)[0] for name in whole.object_names])


@PRECISIONS
def test_a_pile_depends_on_neither_its_neighbours_nor_the_threads(precision):
    seeds = np.arange(37)  # More than two blocks of the widest lanes, and the last one not full.
    expected = onward(piles(seeds, precision=precision, threads=1), 1200)

    for others, threads in ((seeds, 3), (seeds[::-1], 2), (seeds[5::7], 1), ([11, 11], 1)):
        assert np.array_equal(
            onward(piles(others, precision=precision, threads=threads), 1200), expected[others]
        )


@PRECISIONS
def test_a_grasp_does_not_depend_on_whether_its_neighbours_hold_or_drop(precision):
    def second_of(*margins):
        motion = play_together([scenes.shaken_grasp(margin, 1.5) for margin in margins], precision=precision)[
            1
        ]
        return np.c_[motion.joints["grip"], motion.joints["lift"], motion.objects["block"]]

    assert np.array_equal(second_of(0.95, 0.95), second_of(0.1, 0.95, 3, 0.6, 0))


def test_a_reset_starts_again_as_if_nothing_had_happened():
    sim = crashing()
    sim.reset()

    assert sim.contacts() == []
    assert np.array_equal(onward(sim), onward(piles([0])))


def test_resetting_some_worlds_leaves_the_others_alone():
    sim = crashing(5)
    sim.reset(worlds=[1, 3])
    result = onward(sim)

    assert np.array_equal(result[[1, 3]], onward(piles(range(5)))[[1, 3]])
    assert np.array_equal(result[::2], onward(crashing(5))[::2])


def test_moving_an_object_in_one_world_leaves_the_others_alone():
    sim = crashing(5)
    sim.set_object_state("box0", at(1, 1, 1), worlds=[2])

    assert sim.object_pose("box0")[2] == pytest.approx(at(1, 1, 1), abs=1e-12)
    assert np.array_equal(np.delete(onward(sim), 2, 0), np.delete(onward(crashing(5)), 2, 0))
