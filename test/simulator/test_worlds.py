"""Editing some worlds leaves the others as they are, bit for bit."""

import pickle

import numpy as np
import pytest
from compiler.variants import ARM, VARIANTS, everything, simulator, targets
from contact import scenes
from contact.parts import TOOL, at, cube, gantry, table, world
from contact.scene import build
from physics.robots import pendulum

from pose_sim import CommandError, Simulator

EDITS = {
    "a state, by index": lambda sim: sim.set_state(np.full(sim.num_dofs, 0.1), worlds=[1]),
    "a reset, by mask": lambda sim: sim.reset(worlds=np.array([False, True, False])),
    "a snapshot": lambda sim: sim.restore(sim.snapshot(worlds=[2]), worlds=[1]),
}


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("variant", VARIANTS)
def test_the_others_go_on_as_if_nothing_had_happened(variant, edit):
    edited, untouched = simulator(variant, worlds=3), simulator(variant, worlds=3)
    before, after = np.split(targets(edited, 3), 2, axis=1)
    for sim in (edited, untouched):
        sim.rollout(before)
    EDITS[edit](edited)
    changed = (everything(edited, after) != everything(untouched, after)).any(axis=(1, 2))

    assert changed.tolist() == [False, True, False]


def test_a_world_that_is_put_somewhere_forgets_its_delayed_commands():
    sim = pendulum({"controller": {"delay": 0.02}, "gravity": [0, 0, 0]}, worlds=2)
    sim.rollout(np.linspace(0, 0.1, 100)[:, None])
    sim.set_state([-0.3], worlds=[1])
    sim.step(50)

    assert sim.positions[1, 0] == -0.3


@pytest.mark.parametrize("variant", ["plain", "coupled", "servo"])
def test_a_world_that_is_reset_or_restored_repeats_its_run(variant):
    sim, fresh = simulator(variant, worlds=5), simulator(variant, worlds=5)
    before, after = np.split(targets(sim, 5), 2, axis=1)
    fresh.reset()
    sim.rollout(before[:, :77])
    snapshot, expected = sim.snapshot(), everything(sim, after)
    sim.restore(snapshot, worlds=[4, 0])
    sim.reset(worlds=[2])
    again = everything(sim, after)

    assert np.array_equal(again[[0, 4]], expected[[0, 4]])
    assert np.array_equal(again[2], everything(fresh, after)[2])
    assert sim.time == pytest.approx(0.377)


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_snapshot_of_one_world_goes_into_many(variant):
    one, many = simulator(variant), simulator("plain" if variant == "servo" else variant, worlds=5)
    before, after = np.split(targets(one, 1), 2, axis=1)
    one.rollout(before)
    snapshot, expected = one.snapshot(), everything(one, after).repeat(5, axis=0)

    for _ in range(2):
        many.restore(snapshot)
        assert everything(many, after) == pytest.approx(expected, abs=1e-7)
        assert many.time == one.time


def test_chosen_worlds_branch_in_the_order_given():
    sim = simulator("plain", worlds=5)
    sim.rollout(targets(sim, 5))
    before = sim.positions
    sim.restore(sim.snapshot(worlds=[3, 0]), worlds=[1, 4])
    assert np.array_equal(sim.positions, before[[0, 3, 2, 3, 0]])

    sim.restore(sim.snapshot(worlds=[2]))
    assert np.array_equal(sim.positions, before[[2] * 5])


def test_a_reset_follows_each_worlds_present_settings():
    sim, starts = Simulator(ARM, worlds=3), np.array([0.1, 0.2, 0.3])
    sim.reset(worlds=[1])
    sim.update({"joints": {"shoulder": {"initial_position": starts}}})
    sim.reset(worlds=[2, 0])

    assert sim.positions[:, 0].tolist() == [0.1, 0.0, 0.3]


def test_loops_close_in_chosen_worlds_whose_gains_differ():
    sim = simulator("coupled", worlds=3)
    sim.update({"joints": {"shoulder": {"stiffness": np.array([100.0, 200, 300])}}})
    sim.set_state(sim.positions[1:] + np.outer([0.1, 0.2], np.arange(sim.num_dofs) == 0), worlds=[2, 1])

    assert sim.positions[:, 0] == pytest.approx([0, 0.2, 0.1], abs=0.1)
    assert max(sim.diagnostics().gaps.values()) < 1e-8


def busy():
    """Five gantries, each with a cube of its own kind, and all else that a world can carry along."""
    sides, encoder = np.linspace(0.03, 0.05, 5), {"delay": 0.002, "noise": 1e-5}
    block = {
        "box": np.outer(sides, [1, 1, 1]),
        "mass": np.linspace(0.1, 0.5, 5),
        "friction": np.linspace(0.2, 0.6, 5),
        "pose": [at(0.03 + side, 0, side / 2 - TOOL) for side in sides],
    }
    config = world({"table": table(-TOOL), "block": block, "load": cube(at(-0.1), 0.02, 0.1)}, ground=False)
    joints = {
        "x": {"stiffness": 1e4, "damping": 300, "initial_position": np.linspace(0, 0.01, 5)},
        "z": {"stiffness": 0, "damping": 20},  # It is lent gains while its link has a target.
    }
    sim = Simulator(gantry(), config | {"joints": joints}, worlds=5)
    sim.attach("load", "tool", worlds=[0, 1, 4])
    sim.set_wrench("tool", np.outer(range(5), [1, 0, -1, 0, 0, 0]))
    imperfect = {name: {"friction": 1, "encoder": encoder} for name in joints}
    sim.update({"joints": imperfect, "controller": {"delay": 0.02}})  # Last, since a delay compiles at once.
    sim.move_links({"tool": [0.3, 0, 0.002]}, worlds=[0, 1, 2])
    sim.set_joint_targets(np.where(np.arange(5)[:, None] > 2, [0.1, 0], sim.joint_targets))
    sim.step(100)
    return sim


def onward(sim, record=("positions", "efforts", "encoder_positions", "object_poses")):
    run = sim.rollout(feedforward=np.zeros((40, 2)), substeps=5, record=record)
    return np.hstack([values.reshape(sim.worlds, -1) for values in vars(run).values()])


BUSY_EDITS = {
    "reset": lambda sim, worlds: sim.reset(worlds),
    "set_state": lambda sim, worlds: sim.set_state([[0.0, 0.1], [-0.1, 0.2]], worlds=worlds),
    "restore": lambda sim, worlds: sim.restore(sim.snapshot(worlds=[2]), worlds),
    "set_object_state": lambda sim, worlds: sim.set_object_state("block", at(0.4, 0, 0.1), worlds=worlds),
    "attach": lambda sim, worlds: sim.attach("block", "tool", worlds),
    "detach": lambda sim, worlds: sim.detach("load", worlds),
    "move_links": lambda sim, worlds: sim.move_links({"tool": [0, 0, 0.2]}, worlds),
    "set_wrench": lambda sim, worlds: sim.set_wrench("tool", [5, 0, 0, 0, 0, 0], worlds),
}


@pytest.mark.parametrize("edit", BUSY_EDITS)
def test_the_others_go_on_with_contact_delays_noise_link_targets_pushes_and_attachments(edit):
    edited, untouched = busy(), busy()
    BUSY_EDITS[edit](edited, [4, 1])
    changed = (onward(edited) != onward(untouched)).any(axis=1)

    assert (untouched.object_pose("block")[:, 0] > 0.09).all()  # It has been pushed.
    assert changed.tolist() == [False, True, False, False, True]


@pytest.mark.parametrize("edit", BUSY_EDITS)
def test_choosing_no_world_changes_none(edit):
    sim = busy()
    before = pickle.dumps(sim.snapshot().image)
    if edit == "set_state":
        sim.set_state(np.zeros((0, 2)), worlds=[])
    else:
        BUSY_EDITS[edit](sim, np.zeros(5, bool))

    assert pickle.dumps(sim.snapshot().image) == before


@pytest.mark.parametrize(("later", "tolerance"), [(0, 0), (3, 1e-3)], ids=["in its period", "out of it"])
def test_restored_worlds_take_up_their_contacts_attachments_and_link_targets(later, tolerance):
    sim, record = busy(), ("positions",)
    snapshot, expected = sim.snapshot(), onward(sim, record)
    sim.reset()
    sim.step(later)
    sim.restore(snapshot, worlds=[0, 2, 4])

    assert np.abs(onward(sim, record) - expected)[::2].max() <= tolerance
    assert [sim.attachments(index) for index in (0, 1, 2)] == [{"load": "tool"}, {}, {}]


def test_chosen_worlds_keep_their_own_sizes_masses_and_friction(caplog):
    """Each cube then slides as far as its own friction lets it, v² / 2μg, and rests at its own height."""
    one = build(scenes.loose({"cube": cube()}, twists={"cube": [1, 0, 0, 0, 0, 0]}, friction=0.9))
    one.step(1)
    frictions, masses, sides = np.array([0.2, 0.3, 0.4]), np.array([1.0, 2, 3]), np.array([0.1, 0.1, 0.0999])
    own = {"mass": masses, "friction": frictions, "box": np.outer(sides, [1, 1, 1])}
    many = build(*[scenes.loose({"cube": cube()}, friction=0.9)] * 3)
    many.update({"objects": {"cube": own}})
    many.restore(one.snapshot(), worlds=[0, 1, 2])
    many.step(1000)

    assert many.object_pose("cube")[:, 0] == pytest.approx(1 / (2 * frictions * 9.81), rel=0.02)
    assert many.object_pose("cube")[:, 2] == pytest.approx(sides / 2, abs=1e-5)
    assert many.contact_wrench("cube")[:, 2] == pytest.approx(masses * 9.81, rel=1e-6)
    assert "keep their own settings" in caplog.text


@pytest.mark.parametrize(
    ("snapshot", "worlds", "message"),
    [
        (lambda: pendulum().snapshot(), None, "another robot"),
        (lambda: pendulum().snapshot(), [0], "another robot"),
        (lambda: Simulator(ARM, precision="float32").snapshot(), None, "another precision: float32"),
        (lambda: Simulator(ARM, worlds=2).snapshot(), None, "it has 2, and is to go into 3"),
        (lambda: Simulator(ARM, worlds=2).snapshot(), [1], "it has 2, and is to go into 1"),
        (lambda: Simulator(ARM).snapshot(), [3], "names world 3"),
        (lambda: Simulator(ARM).snapshot(), [True, False], "mask of 2 entries"),
        (lambda: Simulator(ARM, {"controller": {"mode": "explicit"}}).snapshot(), [1], "in controller.mode"),
        (lambda: Simulator(ARM, {"ground": {"height": -1}}).snapshot(), [1], "whether there is contact"),
    ],
)
def test_a_snapshot_that_does_not_fit_is_refused_and_changes_nothing(snapshot, worlds, message):
    sim = Simulator(ARM, worlds=3)
    before = pickle.dumps(sim.snapshot().image)

    with pytest.raises(CommandError, match=message):
        sim.restore(snapshot(), worlds)
    assert pickle.dumps(sim.snapshot().image) == before


def test_a_snapshot_with_other_objects_does_not_go_into_chosen_worlds():
    with pytest.raises(CommandError, match="their objects"):
        build(*[scenes.throw(0)] * 2).restore(build(scenes.stack()).snapshot(), worlds=[0])
