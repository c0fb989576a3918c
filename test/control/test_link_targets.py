"""Link targets: for links that have no gains, and with configured gains."""

import numpy as np
import pytest

from pose_sim import PoseSimError, Simulator, rotations
from pose_sim.control.capacity import per_dof
from pose_sim.control.chains import find_tip_link
from pose_sim.control.commander import Commander
from pose_sim.control.setpoints.track import Samples
from pose_sim.model import load_model
from pose_sim.paths import bundled

READY = np.array([0.0, -1.2, 1.4, -1.7, -1.5, 0.0])
GAINS = {"position": {"stiffness": 3000, "damping": 300}, "rotation": {"stiffness": 50, "damping": 5}}


def ready(ur5, config=None):
    commander = Commander(Simulator(ur5, config))
    commander.teleport(READY)
    commander.advance(300)
    return commander


def aim(commander, link, pose, ahead=0.0):
    commander.track({link: Samples(np.array([commander.time + ahead]), np.array([pose]))})


def run(commander, steps):
    """The efforts of every step."""
    efforts = []
    for _ in range(steps):
        commander.advance(1)
        efforts.append(commander.sim.efforts[0])
    return np.array(efforts)


def miss(commander, link, pose):
    """In metres and radians."""
    error = rotations.compose(rotations.invert(pose), commander.sim.link_pose(link)[0])
    return np.linalg.norm(error[:3]), np.linalg.norm(rotations.log(error[3:]))


@pytest.mark.parametrize("seed", range(4))
def test_a_far_target_is_reached_within_the_effort_limits(ur5, seed):
    commander = ready(ur5)
    pose = commander.sim.link_poses(["tool0"], READY + np.random.default_rng(seed).uniform(-0.7, 0.7, 6))[
        0, 0
    ]
    aim(commander, "tool0", pose)

    assert (np.abs(run(commander, 3000)) <= per_dof(commander.sim, "effort_limit")).all()
    assert max(miss(commander, "tool0", pose)) < 1e-5


def test_a_target_out_of_reach_settles_within_the_effort_limits(ur5):
    commander = ready(ur5)
    pose = commander.sim.link_pose("tool0")[0]
    aim(commander, "tool0", pose + np.r_[5, 0, 0, 0, 0, 0, 0])

    assert (np.abs(run(commander, 6000)) <= per_dof(commander.sim, "effort_limit")).all()
    assert np.abs(commander.sim.velocities).max() < 0.01


def test_a_streamed_circle_is_followed_with_no_lag(ur5):
    commander = ready(ur5)
    start = commander.sim.link_pose("tool0")[0]

    def circle():
        angle = np.pi * commander.time
        return start + 0.1 * np.r_[np.sin(angle), np.cos(angle) - 1, 0, 0, 0, 0, 0]

    commander.advance(1)  # Samples come just too late for the reference's periods.
    misses = []
    for _ in range(200):
        aim(commander, "tool0", circle())
        commander.advance(10)
        misses.append(miss(commander, "tool0", circle())[0])
    assert max(misses[50:]) < 0.5e-3  # One sample's lag would be 3 mm.


def test_neither_taking_over_nor_handing_back_jolts(ur5):
    commander = ready(ur5)
    settings, holding = commander.sim.model.settings, commander.sim.efforts[0]
    aim(commander, "tool0", commander.sim.link_pose("tool0")[0])
    taken = run(commander, 300)
    commander.sample(np.array([5]), Samples(np.array([commander.time + 1]), np.zeros((1, 1))))
    returned = run(commander, 300)

    np.testing.assert_allclose(np.vstack([taken, returned]) - holding, 0, atol=0.1)
    assert commander.sim.model.settings == settings
    assert not commander.link_targets()


def test_a_joint_command_takes_back_the_whole_chain_where_it_is(ur5):
    commander = ready(ur5)
    aim(commander, "tool0", commander.sim.link_poses(["tool0"], READY + 0.3)[0, 0])
    commander.advance(3000)
    commander.command(np.array([5]), np.array([1.0]))
    commander.advance(2000)

    np.testing.assert_allclose(commander.sim.positions[0], [*(READY + 0.3)[:5], 1.0], atol=1e-3)


def test_a_gripper_keeps_its_target_and_does_not_end_the_link_target():
    commander = Commander(Simulator("arm"))
    finger = commander.dofs(["finger_joint"])
    pose = commander.sim.link_pose("tool")[0] + [0, 0.15, 0.1, 0, 0, 0, 0]
    aim(commander, "tool", pose)
    commander.advance(100)
    commander.command(finger, np.array([0.035]))
    commander.advance(5000)

    assert max(miss(commander, "tool", pose)) < 1e-4
    assert commander.sim.positions[0, finger] == pytest.approx(0.035, abs=1e-3)
    assert np.abs(commander.sim.velocities).max() < 1e-3  # The redundant elbow too has come to rest.


def test_a_free_body_is_carried_to_its_target():
    sim = Simulator(bundled("urdf", "box.urdf"), {"base": "floating"})
    commander, pose = Commander(sim), np.r_[0.2, 0.1, 0.3, rotations.exp([0.5, 0.2, 2.5])]
    aim(commander, "base", pose)
    commander.advance(3000)

    assert max(miss(commander, "base", pose)) < 1e-6


def test_a_link_sets_out_before_its_kernel_is_there_and_changes_over_without_a_jolt(ur5):
    commander, waiting = ready(ur5), []
    commander.when_compiled = lambda prepare, then: waiting.extend([prepare, then])
    pose = commander.sim.link_poses(["tool0"], READY + 0.6)[0, 0]
    aim(commander, "tool0", pose)
    commander.advance(300)
    assert np.abs(commander.sim.positions - READY).max() > 0.1
    for job in waiting:
        job()

    assert (np.abs(run(commander, 100)) < per_dof(commander.sim, "effort_limit")).all()
    commander.advance(3000)
    assert max(miss(commander, "tool0", pose)) < 1e-5


def test_a_target_that_ends_while_gains_are_being_compiled_for_it_never_engages():
    commander, waiting = Commander(Simulator(bundled("urdf", "box.urdf"), {"base": "floating"})), []
    commander.when_compiled = lambda _, then: waiting.append(then)
    aim(commander, "base", [0.3, 0, 0.5, 0, 0, 0, 1])
    commander.release_links(["base"])
    waiting.pop()()
    commander.advance(100)

    assert commander.sim.velocities[0, 2] == pytest.approx(-0.981)


@pytest.mark.parametrize("ahead", [0.0, 6.0])
def test_a_lone_target_beyond_a_limit_is_reached_the_other_way_round_and_no_sooner_than_asked(ur5, ahead):
    commander = ready(ur5, {"joints": {"wrist_3_joint": {"lower_limit": -6, "upper_limit": 0.5}}})
    pose = commander.sim.link_poses(["tool0"], READY + np.r_[np.zeros(5), 1.0])[0, 0]
    aim(commander, "tool0", pose, ahead)
    commander.advance(5000)
    assert (max(miss(commander, "tool0", pose)) < 1e-4) == (ahead == 0)
    commander.advance(2000)

    assert max(miss(commander, "tool0", pose)) < 1e-4


def test_a_stream_stops_at_that_limit_and_names_it(ur5):
    commander = ready(ur5, {"joints": {"wrist_3_joint": {"lower_limit": -6, "upper_limit": 0.5}}})
    for angle in np.minimum(np.arange(100) / 50, 1.0):
        aim(commander, "tool0", commander.sim.link_poses(["tool0"], READY + np.r_[np.zeros(5), angle])[0, 0])
        commander.advance(20)
    commander.advance(2000)

    report = commander.sim.diagnostics()
    np.testing.assert_allclose(commander.sim.positions[0], READY + np.r_[np.zeros(5), 0.5], atol=0.35)
    assert report.unreached_links == {"tool0": "joint limit"}
    assert "wrist_3_joint" in report.warnings[0]
    assert not commander.sim.limit_efforts.any()


def test_a_twist_moves_the_link_until_it_lapses(ur5):
    commander, twist = ready(ur5), np.array([0.05, 0, -0.1, 0, 0.2, 0])
    start = commander.sim.link_pose("tool0")[0]
    commander.jog("tool0", twist)
    commander.advance(400)
    np.testing.assert_allclose(
        commander.sim.link_jacobian("tool0")[0] @ commander.sim.velocities[0], twist, atol=1e-3
    )
    commander.advance(2000)

    np.testing.assert_allclose(
        rotations.difference(commander.sim.link_pose("tool0")[0], start), twist / 2, atol=1e-5
    )


def test_a_twist_out_of_reach_does_not_wind_up(ur5):
    commander = ready(ur5)
    commander.command_timeout = 0
    commander.jog("tool0", np.array([0.5, 0, 0, 0, 0, 0]))
    commander.advance(3000)
    farthest = commander.sim.link_pose("tool0")[0, 0]
    assert commander.sim.diagnostics().unreached_links == {"tool0": "out of reach"}
    commander.jog("tool0", np.array([-0.2, 0, 0, 0, 0, 0]))
    commander.advance(1500)

    assert commander.sim.link_pose("tool0")[0, 0] < farthest - 0.05  # Unchecked, the target is a metre out.
    speed = commander.sim.link_jacobian("tool0")[0, 0] @ commander.sim.velocities[0]
    assert speed == pytest.approx(-0.2, abs=0.02)


def test_configured_gains_act_as_they_do_in_python(ur5):
    config = {"joints": {"*": {"stiffness": 200, "damping": 20}}, "links": {"tool0": GAINS}}
    commander, peer = ready(ur5, config), ready(ur5, config).sim
    links = ["forearm_link", "wrist_1_link", "tool0"]
    poses = dict(zip(links, peer.link_poses(links, READY + 0.1)[0], strict=True))

    commander.track({link: Samples(np.array([commander.time]), pose[None]) for link, pose in poses.items()})
    commander.advance(500)
    peer.reset_link_targets(poses)
    peer.step(500)
    np.testing.assert_allclose(commander.sim.positions, peer.positions, atol=1e-9)


def test_with_configured_gains_a_live_link_target_stands_beside_joint_targets(ur5):
    commander = ready(ur5, {"links": {"tool0": GAINS}})
    aim(commander, "tool0", commander.sim.link_pose("tool0")[0])
    commander.command(np.arange(6), READY)
    assert list(commander.link_targets()) == ["tool0"]

    commander.advance(500)
    commander.command(np.arange(6), READY)
    assert not commander.link_targets()


@pytest.mark.parametrize(
    ("config", "links", "cause"),
    [
        (None, ["ee_link", "tool"], "Did you mean 'tool0'"),
        (None, ["base_link"], "No joint moves"),
        ({"links": {"tool0": GAINS}}, ["ee_link"], "has no gains"),
        ({"controller": {"mode": "explicit"}}, ["tool0"], "implicit"),
    ],
)
def test_targets_that_cannot_act_are_refused_whole(ur5, config, links, cause):
    commander = Commander(Simulator(ur5, config))
    samples = Samples(np.zeros(1), np.array([[0.3, 0, 0.5, 0, 0, 0, 1]]))

    with pytest.raises(PoseSimError, match=cause):
        commander.track(dict.fromkeys(links, samples))
    assert not commander.link_targets()


def test_the_tip_is_the_link_with_gains_or_else_the_tool(ur5, panda):
    assert find_tip_link(load_model(ur5, {"links": {"wrist_1_link": GAINS}})) == "wrist_1_link"
    assert [find_tip_link(load_model(robot)) for robot in (ur5, panda, "hanging_box")] == [
        "tool0",
        "panda_hand_tcp",
        "tool",
    ]
