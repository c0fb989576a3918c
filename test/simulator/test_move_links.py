"""move_links on a Panda with friction in its joints, measured by Pinocchio, and on small robots."""

import pickle

import numpy as np
import pinocchio
import pytest
from physics.robots import joint, link, robot
from support.files import PANDA

from pose_sim import CommandError, Simulator, rotations
from pose_sim.control.capacity import per_dof

TOOL = "panda_hand_tcp"
READY = np.array([0, -0.785, 0, -2.356, 0, 1.571, 0.785, 0, 0])
PEER = pinocchio.buildModelFromUrdf(str(PANDA))
LIMIT = '<limit lower="-0.2" upper="0.2" effort="100" velocity="1"/>'


def panda(worlds=2, start=READY, **keys):
    """Every batch of several worlds has the same kernels."""
    sim = Simulator(PANDA, {"joints": {"panda_joint*": {"friction": 0.5, **keys}}}, worlds=worlds)
    if start is not None:
        sim.set_state(start)
    return sim


def tool_poses(positions):
    data, poses = PEER.createData(), []
    for row in np.atleast_2d(positions):
        pinocchio.framesForwardKinematics(PEER, data, row)
        poses.append(pinocchio.SE3ToXYZQUAT(data.oMf[PEER.getFrameId(TOOL)]))
    return np.array(poses)


def misses(sim, poses):
    """(worlds, 2), in metres and radians."""
    return np.linalg.norm(rotations.difference(poses, tool_poses(sim.positions)).reshape(-1, 2, 3), axis=2)


def play(sim, steps, *record):
    return sim.rollout(np.tile(sim.joint_targets[0], (steps, 1)), record=record)


@pytest.mark.parametrize("start", [None, READY], ids=["default", "ready"])
def test_poses_from_all_over_the_joints_ranges_are_reached_within_every_limit(start):
    drawn = np.random.default_rng(0).uniform(PEER.lowerPositionLimit, PEER.upperPositionLimit, (30, 9))
    hard = [  # A Cartesian spring took the wrist to nine times its effort limit, and stalled on friction.
        [-0.5389, 0.0793, 0.7966, 0.4223, -0.2795, -0.7847, 0.3576],
        [0.197, 0.662, 0.613, -0.583, 0.515, 0.310, 0.547],
    ]
    sim, poses = panda(32, start), np.vstack([tool_poses(drawn), hard])
    sim.move_links({TOOL: poses})
    result = play(sim, 6000, "efforts", "limit_efforts")

    assert (misses(sim, poses) < [1e-3, 1e-2]).all()
    assert (np.abs(result.efforts) < per_dof(sim, "effort_limit")).all()
    assert not result.limit_efforts[:, 100:, :7].any()  # No end stop or speed limit, once it has left them.
    assert not sim.diagnostics().warnings


def test_a_jump_that_can_goes_straight():
    sim, start = panda(), tool_poses(READY)[0]
    sim.move_links({TOOL: start + np.r_[0.2, np.zeros(6)]})
    way = tool_poses(play(sim, 2000, "positions").positions[0, ::10])

    assert np.abs(way[:, 1:3] - start[1:3]).max() < 3e-3
    assert way[:, 0].max() - start[0] == pytest.approx(0.2, abs=1e-3)


@pytest.mark.parametrize("inferred", [True, False])
def test_a_streamed_circle_is_followed_and_its_laps_repeat(inferred):
    sim, start, errors, postures = panda(), tool_poses(READY)[0], [], []
    sim.update({"controller": {"velocity_feedforward": inferred}})
    for angle in 2 * np.pi * np.arange(3 * 210) / 210:  # 0.3 m/s, at 100 Hz.
        pose = start + 0.1 * np.r_[np.sin(angle), 1 - np.cos(angle), np.zeros(5)]
        errors.append(misses(sim, pose)[0, 0])
        postures.append(sim.positions[0])
        sim.move_links({TOOL: pose})
        sim.step(10)

    assert np.sqrt(np.mean(np.square(errors[210:]))) < 0.5e-3
    np.testing.assert_allclose(postures[210:420], postures[420:], atol=5e-3)


def test_a_stream_unfolds_an_arm_that_starts_stretched_against_a_limit_and_then_leaves_it_still():
    sim = panda(start=None)
    start, errors = tool_poses(sim.positions)[0], []
    for share in np.linspace(0, 1, 400):
        pose = start - [0, 0, 0.1 * (1 - np.cos(np.pi * share)), 0, 0, 0, 0]
        sim.move_links({TOOL: pose})
        sim.step(10)
        errors.append(misses(sim, pose)[0, 0])
    sim.step(1000)

    assert max(errors) < 5e-3
    assert misses(sim, pose).max() < 1e-4
    assert np.abs(sim.velocities).max() < 1e-3


def test_a_target_that_is_repeated_is_still_a_jump():
    sim, pose = panda(), tool_poses([-2.8, 1.2, 2.5, -1, -2.5, 3.5, -2.5, 0, 0])
    twin = pickle.loads(pickle.dumps(sim))
    twin.move_links({TOOL: pose})
    twin.step(3000)
    for _ in range(60):
        sim.move_links({TOOL: pose})
        sim.step(50)

    np.testing.assert_allclose(sim.positions, twin.positions, atol=1e-9)
    assert misses(sim, pose).max() < 1e-3


def test_out_of_reach_it_rests_as_near_as_it_can_and_says_so():
    sim, points = panda(), np.array([[0.3, 0.2, 0.5], [-2.0, 1.0, 1.0]])
    sim.move_links({TOOL: points})
    sim.step(6000)

    left, report = points - tool_poses(sim.positions)[:, :3], sim.diagnostics()
    np.testing.assert_allclose(sim.target_error(TOOL), np.pad(left, ((0, 0), (0, 3))), atol=1e-9)
    best = sim.solve_ik({TOOL: points}).position_errors[:, 0]
    np.testing.assert_allclose(np.linalg.norm(left, axis=1), best, atol=2e-3)
    assert np.abs(sim.velocities).max() < 1e-3
    assert report.unreached_links == {TOOL: "out of reach"}
    assert "in world 1 (1 of 2" in report.warnings[0]


def test_soft_drives_that_sag_arrive_all_the_same():
    sim, pose = panda(stiffness=np.array([100, 600]), damping=np.array([20, 50])), tool_poses(READY + 0.3)
    sim.move_links({TOOL: pose})
    sim.step(10_000)

    assert (misses(sim, pose) < [1e-3, 1e-2]).all()


def test_the_reference_waits_for_a_weak_joint_and_goes_on_once_that_is_stronger():
    sim, pose = panda(), tool_poses(READY)[0] + np.r_[0.1, 0.3, np.zeros(5)]
    sim.update({"joints": {"panda_joint1": {"effort_limit": 0.4}}})  # Less than its friction.
    sim.move_links({TOOL: pose})
    sim.step(3000)
    report = sim.diagnostics()
    assert report.unreached_links == {TOOL: "effort limit"}
    assert "panda_joint1" in report.warnings[-1]
    assert np.abs(sim.joint_targets - sim.positions).max() < 0.05
    sim.update({"joints": {"panda_joint1": {"effort_limit": 87}}})
    sim.step(3000)

    assert misses(sim, pose).max() < 1e-3


def test_each_world_goes_by_itself_however_the_steps_are_taken_and_a_snapshot_holds_it():
    poses = tool_poses(
        READY + np.random.default_rng(1).uniform(-1.5, 1.5, (3, 9)) * [1, 1, 1, 0.4, 1, 1, 1, 0, 0]
    )
    together, alone, idle = panda(3), panda(3), panda(3)
    together.move_links({TOOL: poses})
    alone.move_links({TOOL: poses[1]}, worlds=[1])
    for count in (1, 12, 300):
        together.step(count)
    snapshot = together.snapshot()
    together.reset(worlds=[0])
    together.step(687)
    play(alone, 1000)
    idle.step(1000)

    np.testing.assert_array_equal(together.positions[1], alone.positions[1])
    np.testing.assert_array_equal(alone.positions[::2], idle.positions[::2])
    assert np.abs(together.velocities[0]).max() < 1e-3
    alone.restore(snapshot)
    alone.step(687)
    np.testing.assert_array_equal(together.positions[1:], alone.positions[1:])


@pytest.mark.parametrize(
    "end",
    [
        Simulator.release_links,
        lambda sim: sim.set_state(sim.positions),
        lambda sim: sim.reset_joint_targets(sim.positions + 0.01),
    ],
)
def test_a_gripper_can_be_worked_on_the_way_which_a_release_or_a_target_for_the_arm_ends(end):
    sim, pose = panda(), tool_poses(READY + 0.6)
    sim.move_links({TOOL: pose})
    sim.step(100)
    sim.reset_joint_targets(np.where(np.arange(9) < 7, sim.joint_targets, 0.01))
    sim.step(200)
    assert np.abs(sim.velocities[:, :7]).max() > 0.5
    end(sim)
    targets = sim.joint_targets
    sim.step(2000)

    np.testing.assert_allclose(sim.positions, targets, atol=1e-3)
    assert sim.positions[0, 7] > 0.005
    with pytest.raises(CommandError, match="has no target"):
        sim.target_error(TOOL)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (
            lambda sim: sim.move_links({TOOL: [0.3, 0, 0.5], "panda_hnd": [0, 0, 0]}),
            "Did you mean 'panda_hand'",
        ),
        (lambda sim: sim.move_links({TOOL: [0.3, 0, 0.5], "panda_link0": [0, 0, 0]}), "No joint moves"),
        (lambda sim: sim.move_links({TOOL: [0.3, 0, 0.5, 0]}), "a position alone is 3"),
        (lambda sim: sim.move_links({TOOL: [0.3, 0, 0.5, 0, 0, 0, 0]}), "zero quaternion"),
        (lambda sim: sim.move_links({TOOL: [0.3, np.nan, 0.5]}), "finite"),
        (lambda sim: sim.move_links({TOOL: np.ones((2, 3))}, worlds=[0]), "shape"),
        (lambda sim: sim.release_links(["tool"]), "no link 'tool'"),
    ],
)
def test_bad_input_changes_nothing(command, cause):
    sim = panda()
    with pytest.raises(CommandError, match=cause):
        command(sim)
    sim.step(100)

    np.testing.assert_array_equal(sim.joint_targets[0], READY)


def test_a_link_target_that_nothing_acts_on_gets_a_warning(caplog):
    sim = panda()
    sim.set_link_targets(dict(zip(sim.link_names, sim.link_poses()[0], strict=True)))
    assert "Nothing acts" not in caplog.text
    sim.set_link_targets({TOOL: [0.3, 0, 0.5, 0, 0, 0, 1]})

    assert f"Nothing acts on the target of link {TOOL!r}" in caplog.text


def test_two_arms_on_one_torso_share_it_and_one_that_has_no_springs_is_lent_some():
    parts = [link("torso", 5.0), joint("waist", "base", "torso", axis="0 0 1")]
    for side, y in (("left", 0.2), ("right", -0.2)):
        parts += [link(f"{side}_arm", 1.0, "0.2 0 0"), link(f"{side}_hand", 0.2)]
        parts += [joint(f"{side}_shoulder", "torso", f"{side}_arm", xyz=f"0 {y} 0")]
        parts += [
            joint(f"{side}_slide", f"{side}_arm", f"{side}_hand", "prismatic", "0.3 0 0", "1 0 0", LIMIT)
        ]
    sim = Simulator(robot(*parts), {"joints": {"right*": {"stiffness": 0, "damping": 0.1}}})
    goal, hands = [0.8, -0.5, 0.1, 0.3, -0.05], ["left_hand", "right_hand"]
    for hand, pose in zip(hands, sim.link_poses(hands, goal)[0], strict=True):
        sim.move_links({hand: pose[:3]})
        sim.step(55)
    sim.step(3000)
    np.testing.assert_allclose(sim.positions[0], goal, atol=1e-4)
    sim.release_links("right_hand")
    sim.step(500)

    np.testing.assert_allclose(sim.positions[0, :3], goal[:3], atol=1e-3)
    assert sim.positions[0, 3] > 0.8  # It has fallen.
