"""What a planner asks of `rollout`: rows that last several steps, torques alone, and poses."""

import numpy as np
import pytest
from compiler.variants import VARIANTS, simulator, targets
from contact import scenes
from contact.scene import build
from physics.robots import pendulum

from pose_sim import CommandError, DeviceError
from pose_sim.compiler import kernels, launch
from pose_sim.compiler.target import Target
from pose_sim.simulator import batch_of

RECORD = ("positions", "efforts", "accelerations", "encoder_positions")


def assert_lasts_as_repeated_rows_do(few, many, substeps, record=RECORD, **tables):
    found = few.rollout(**tables, substeps=substeps, record=record)
    expected = many.rollout(**{key: rows.repeat(substeps, -2) for key, rows in tables.items()}, record=record)

    for name in record:
        assert np.array_equal(getattr(found, name), getattr(expected, name)[:, substeps - 1 :: substeps])
    assert few.time == many.time


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("more", [(), ("velocities", "feedforward")])
def test_a_row_lasts_its_substeps_wherever_a_launch_ends(variant, more, monkeypatch):
    monkeypatch.setattr(launch, "LAUNCH_WORK", 50_000)
    few, many = simulator(variant, worlds=3), simulator(variant, worlds=3)
    rows = targets(few, 3)[:, ::20]

    assert_lasts_as_repeated_rows_do(few, many, 7, targets=rows, **dict.fromkeys(more, -rows))


def test_it_does_so_through_pauses_for_room():
    few, many = (build(*map(scenes.pile, range(8))) for _ in "12")

    assert_lasts_as_repeated_rows_do(few, many, 23, ("object_poses",), targets=np.zeros((40, 0)))


@pytest.mark.parametrize("substeps", [3, 25])
def test_it_does_so_while_a_link_is_led(substeps):
    few, many = simulator("plain", worlds=3), simulator("plain", worlds=3)
    for sim in (few, many):
        sim.move_links({"upper": sim.link_poses(["upper"], [0.5, 0, 0])[0, 0]}, worlds=[0, 2])

    assert_lasts_as_repeated_rows_do(few, many, substeps, targets=targets(few, 3)[:, ::20])


def test_torques_need_no_targets():
    sim = pendulum({"gravity": [0, 0, 0]}, stiffness=0, damping=0)
    torques = np.array([[1.0], [-3.0], [0.5]])
    run = sim.rollout(None, feedforward=torques, substeps=100)

    assert run.velocities[0] == pytest.approx(0.1 * torques.cumsum(axis=0) / sim.mass_matrix()[0], rel=1e-9)
    assert run.efforts[0] == pytest.approx(torques)


def test_without_a_table_of_them_the_targets_stay():
    rolled, stepped = simulator("coupled", worlds=2), simulator("coupled", worlds=2)
    for sim in (rolled, stepped):
        sim.reset_link_targets({"lower": sim.link_pose("lower") + np.array([0, 0, 0.1, 0, 0, 0, 0])})
    rolled.rollout(feedforward=np.zeros((5, rolled.num_dofs)), substeps=10)
    stepped.step(50)

    assert np.array_equal(rolled.positions, stepped.positions)


def test_a_broadcast_table_of_poses_is_not_expanded():
    sim, rows = simulator("coupled", worlds=2), 10**12
    poses = np.broadcast_to(sim.link_pose("lower")[0], (2, rows, 7))

    with pytest.raises(DeviceError, match=f"Recording {rows:,} steps"):
        sim.rollout(link_targets={"lower": poses})


def test_link_poses_are_those_at_the_end_of_each_row():
    sim = simulator("plain", worlds=3)
    start, rows = sim.snapshot(), targets(sim, 3)[:, ::20]
    run = sim.rollout(rows, substeps=20, record=("link_poses", "positions"))
    expected = batch_of(sim).mechanism.link_poses(sim.link_names, run.positions.reshape(-1, 3))  # By NumPy.

    assert run.link_poses == pytest.approx(expected.reshape(3, 15, 4, 7), abs=1e-14)
    sim.restore(start)
    poses, run.link_poses[:] = run.link_poses.copy(), 0
    alone = sim.rollout(rows, substeps=20, record="link_poses", out=run)
    assert list(vars(alone)) == ["link_poses"]
    assert np.array_equal(run.link_poses, poses)


def test_link_poses_compile_for_a_gpu_without_one(tmp_path):
    routine = batch_of(simulator("coupled")).link_poses.engine.routine
    _, source = kernels.generate(routine, Target.choose("cuda", "float32", 1))

    assert kernels.compile_for_cuda(source, 90, tmp_path).read_bytes().startswith(b"\x7fELF")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "needs a table"),
        ({"targets": np.zeros((2, 3)), "substeps": 0}, "substeps must be a whole number of at least 1"),
        ({"targets": np.zeros((2, 3)), "substeps": 2.5}, "substeps"),
        ({"targets": np.zeros((4, 3)), "substeps": 1 << 61}, "too many steps"),
        (
            {"velocities": np.zeros((2, 3)), "feedforward": np.zeros((3, 3))},
            r"feedforward has shape \(3, 3\)",
        ),
        ({"feedforward": np.zeros((2, 3)), "record": "link_pose"}, "Did you mean 'link_poses'"),
    ],
)
def test_a_bad_rollout_is_refused(arguments, message):
    sim = simulator("plain", worlds=3)

    with pytest.raises(CommandError, match=message):
        sim.rollout(**arguments)
    assert sim.time == 0
