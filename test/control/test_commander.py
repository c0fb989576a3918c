"""Joint commands, goals and braking, on a real simulator."""

import numpy as np
import pytest

from pose_sim import PoseSimError, Simulator
from pose_sim.control.commander import Commander
from pose_sim.control.setpoints.spline import Spline
from pose_sim.control.setpoints.track import Samples

PAN, LIFT, ELBOW = (np.array([dof]) for dof in range(3))


class Goal:
    def __init__(self):
        self.reasons = []

    def displaced(self, reason):
        self.reasons.append(reason)


@pytest.fixture
def commander(ur5):
    return Commander(Simulator(ur5))


def ramp(commander, dofs, ends, duration):
    start = commander.setpoint().position[dofs]
    return Spline.through([commander.time, commander.time + duration], np.array([start, ends]))


def test_how_a_run_is_cut_into_launches_changes_nothing(ur5):
    states = []
    for chunks in ([700], [1, 63, 64, 65, 507]):
        commander = Commander(Simulator(ur5), command_timeout=0.2)
        commander.sample(LIFT, Samples(np.array([0.1234, 0.5]), np.array([[-0.1], [-0.3]])))
        commander.command(PAN, velocities=np.array([0.5]), time=0.25)
        for count in chunks:
            commander.advance(count)
        states.append(commander.sim.positions)

    np.testing.assert_array_equal(*states)
    assert states[0][0, 0] > 0.09


def test_a_stream_is_followed_about_as_closely_as_the_hold_follows_it(commander):
    errors = []
    for step in range(2000):
        if step % 20 == 0:
            commander.sample(
                PAN, Samples(np.array([commander.time]), np.array([[1 - np.cos(2 * commander.time)]]))
            )
        commander.advance(1)
        errors.append(commander.sim.positions[0, 0] - 1 + np.cos(2 * commander.time))

    # The line through two samples misses the next by the acceleration times the interval squared.
    assert np.abs(errors).max() < 1.5 * 4 * 0.02**2


def test_a_command_waits_for_its_time(commander):
    commander.command(PAN, np.array([0.1]), time=0.05)

    commander.advance(50)
    assert commander.sim.joint_targets[0, 0] == 0
    commander.advance(1)
    assert commander.sim.joint_targets[0, 0] == 0.1


def test_a_position_stands_when_its_sender_falls_silent(commander):
    for position in np.linspace(0, 0.1, 21):
        commander.command(PAN, np.array([position]))
        commander.advance(10)
    assert commander.sim.positions[0, 0] == pytest.approx(0.1, abs=5e-3)  # Half an interval's travel ahead.

    commander.advance(3000)
    assert commander.setpoint().position[0] == 0.1
    assert commander.sim.positions[0, 0] == pytest.approx(0.1, abs=1e-5)


def test_the_velocity_that_positions_imply_lasts_an_interval_and_a_half(commander):
    commander.command(PAN, np.array([0.0]))
    commander.advance(10)
    commander.command(PAN, np.array([0.002]))
    velocities = []
    for _ in range(20):
        commander.advance(1)
        velocities.append(commander.setpoint().velocity[0])

    assert velocities == pytest.approx([0.2] * 15 + [0] * 5)


def test_a_velocity_moves_the_joint_until_it_times_out_and_then_it_holds(commander):
    stiffness = commander.sim.model.settings.joints["shoulder_pan_joint"].stiffness
    commander.command(PAN, velocities=np.array([0.4]))

    commander.advance(450)
    assert commander.sim.velocities[0, 0] == pytest.approx(0.4, abs=1e-3)
    commander.advance(2000)
    assert commander.sim.positions[0, 0] == pytest.approx(0.2, abs=0.02)  # The braking distance.
    assert abs(commander.sim.velocities[0, 0]) < 1e-5
    assert commander.sim.model.settings.joints["shoulder_pan_joint"].stiffness == stiffness
    assert "shoulder_pan_joint" in commander.sim.automatic_joints


def test_with_no_timeout_a_velocity_lasts(commander):
    commander.command_timeout = 0
    commander.command(PAN, velocities=np.array([0.4]))
    commander.advance(2000)

    assert commander.sim.velocities[0, 0] == pytest.approx(0.4, abs=1e-3)


def test_an_effort_alone_is_all_that_the_drive_applies(commander):
    commander.command(np.array([0, 1]), np.array([np.nan, 0.0]), efforts=np.array([3.0, np.nan]))
    commander.advance(200)

    assert commander.sim.efforts[0, 0] == pytest.approx(3.0, abs=1e-9)
    assert abs(commander.sim.positions[0, 1]) < 1e-3


def test_a_soft_joint_holds_where_its_velocity_command_left_it(ur5):
    commander = Commander(Simulator(ur5, {"joints": {"elbow_joint": {"stiffness": 50, "damping": 2000}}}))
    commander.command(ELBOW, velocities=np.array([0.0]))
    commander.advance(600)
    held = commander.sim.positions[0, 2]

    commander.advance(5000)
    assert commander.sim.positions[0, 2] == pytest.approx(held, abs=1e-3)  # Its sag would be 0.3 rad.


def test_gains_set_during_a_velocity_command_apply_after_it(commander):
    commander.command(PAN, velocities=np.array([0.4]))
    commander.configure({"joints": {"shoulder_pan_joint": {"stiffness": 5000, "damping": 700}}})

    commander.advance(400)
    assert commander.sim.velocities[0, 0] == pytest.approx(0.4, abs=1e-3)
    commander.advance(200)
    joint = commander.sim.model.settings.joints["shoulder_pan_joint"]
    assert (joint.stiffness, joint.damping) == (5000, 700)


@pytest.mark.parametrize(
    "take",
    [
        lambda c: c.sample(PAN, Samples(np.array([c.time]), np.zeros((1, 1)))),
        lambda c: c.command(PAN, velocities=np.zeros(1)),
        lambda c: c.follow(PAN, Spline.constant(c.time, np.zeros(1)), Goal()),
        lambda c: c.track({"shoulder_link": Samples(np.array([c.time]), c.sim.link_pose("shoulder_link"))}),
        Commander.reset,
    ],
    ids=["trajectory", "command", "goal", "link", "reset"],
)
def test_taking_one_joint_ends_a_goal_and_stops_its_others(commander, take):
    goal, both = Goal(), np.array([0, 2])
    commander.follow(both, ramp(commander, both, [1, -1], 2), goal)
    commander.advance(200)

    take(commander)
    take(commander)
    commander.advance(2000)
    assert len(goal.reasons) == 1
    assert -0.15 < commander.sim.positions[0, 2] < 1e-3


def test_a_goal_outlives_commands_for_other_joints_and_its_own(commander):
    goal = Goal()
    commander.follow(PAN, ramp(commander, PAN, [1], 2), goal)
    commander.command(ELBOW, np.array([-0.2]))
    commander.follow(PAN, ramp(commander, PAN, [0.3], 1), goal)
    commander.advance(2000)
    commander.release(goal)
    commander.command(PAN, np.array([0.3]))

    assert not goal.reasons
    np.testing.assert_allclose(commander.sim.positions[0, [0, 2]], [0.3, -0.2], atol=1e-3)


def test_braking_from_speed_stays_within_the_effort_limit_and_does_not_turn_back(commander):
    commander.follow(PAN, ramp(commander, PAN, [6], 2))
    commander.advance(1000)
    commander.brake(PAN)

    furthest = 0
    for _ in range(600):
        commander.advance(1)
        assert abs(commander.sim.efforts[0, 0]) < 149
        furthest = max(furthest, commander.sim.positions[0, 0])
    assert furthest - commander.sim.positions[0, 0] < 2e-3  # The spring's stretch under the braking effort.
    assert abs(commander.sim.velocities[0, 0]) < 1e-3


def test_an_effort_limit_lasts_until_the_next_command(commander):
    commander.follow(PAN, Spline.constant(0, np.array([1.0])))
    commander.limit_effort(PAN, 7)
    commander.advance(10)
    assert commander.sim.efforts[0, 0] == pytest.approx(7)

    commander.command(PAN, np.array([1.0]))
    commander.advance(10)
    assert commander.sim.efforts[0, 0] == pytest.approx(150)


def test_a_reset_drops_what_was_queued_and_keeps_the_time(commander):
    commander.command(PAN, efforts=np.array([5.0]))
    commander.command(LIFT, np.array([-1.0]), time=0.3)
    commander.advance(100)
    commander.reset()
    commander.advance(900)

    assert commander.time == pytest.approx(1)
    np.testing.assert_allclose(commander.sim.positions, 0, atol=1e-3)


@pytest.mark.parametrize(("names", "cause"), [(["elbow"], "elbow_joint"), (["elbow_joint"] * 2, "twice")])
def test_bad_names_are_refused(commander, names, cause):
    with pytest.raises(PoseSimError, match=cause):
        commander.dofs(names)
