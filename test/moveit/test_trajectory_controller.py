"""The trajectory controller's rules, on a real simulator and with no ROS."""

import math

import numpy as np
import pytest
from moveit.rig import Rig, result
from pytest import approx

from pose_sim import PoseSimError
from pose_sim.control.controllers.controller import Code, Status
from pose_sim.control.controllers.tolerances import JointTolerance

REST = (0, 0)
TOO_FAST = (0.1, (1.5, 0))  # pan needs half a second for this, at its velocity limit.


@pytest.mark.parametrize(
    ("points", "options", "cause"),
    [
        ([(1, (1, 1))], {"joints": ("pan", "rol")}, "no joint 'rol'. Did you mean 'roll'"),
        ([(1, (1, 1))], {"joints": ("pan", "finger")}, "no joint 'finger'"),
        ([(1, (1, 1))], {"joints": ("pan", "pan")}, "'pan' is named twice"),
        ([(1, (1,))], {"joints": ("pan",)}, "leaves out 'roll'"),
        ([(1, (1, 1)), (2, None, REST)], {}, "Point 1 has no positions"),
        ([(1, (1, 1), REST), (2, (1, 1), (0, 2e-7))], {}, "Point 1, the last, has a velocity .* 'roll'"),
        ([(1, (1, 1), None, None, (1, 1))], {}, "Point 0 has efforts"),
        ([(0.1, (1, 1))], {"stamp": 0.2}, "point 0, the last, was due 0.2 s ago"),
    ],
)
def test_an_invalid_goal_is_rejected_and_the_motion_goes_on(points, options, cause):
    rig = Rig.arm()
    goal = rig.start((1, (0.5, 0.5)))
    rig.run(0.5)

    with pytest.raises(PoseSimError, match=cause):
        rig.start(*points, **options)

    rig.run(0.5)
    assert result(goal).status is Status.SUCCEEDED
    assert rig.setpoint == approx([0.5, 0.5])


def test_joint_order_is_free_and_limits_are_not_checked():
    rig = Rig.arm()
    goal = rig.start((1, (0.3, 2.5)), joints=("roll", "pan"))
    rig.run(1.5)

    assert result(goal).status is Status.SUCCEEDED
    assert rig.positions == approx([2.0, 0.3], abs=1e-3)


@pytest.mark.parametrize(
    ("parameters", "speed"), [({}, 1e-7), ({"allow_nonzero_velocity_at_trajectory_end": True}, 1)]
)
def test_a_goal_that_may_end_at_speed_holds_its_last_point(parameters, speed):
    rig = Rig.arm(**parameters)
    goal = rig.start((1, (0.5, 0), (speed, 0)))
    rig.run(1.01)

    assert result(goal).status is Status.SUCCEEDED
    assert rig.setpoint == approx([0.5, 0])


def test_joints_that_a_partial_goal_omits_hold_their_last_command():
    rig = Rig.arm(allow_partial_joints_goal=True)
    rig.start((1, (1, 1)))
    rig.run(0.5)
    rig.start((0.5, (0,), (0,)), joints=("pan",))
    rig.run(1)

    assert rig.setpoint == approx([0, 0.5])


@pytest.mark.parametrize(
    ("points", "expected"),
    [
        ([(0, REST, REST), (1, None, (1, 0)), (2, None, REST)], 1.0),
        ([(0, REST, REST, REST), (1, None, None, (1, 0)), (2, None, None, (-1, 0))], 0.75),
        ([(1, None, (1, 0)), (2, None, REST)], 1.0),
    ],
)
def test_missing_positions_are_integrated_where_that_is_allowed(points, expected):
    rig = Rig.arm(allow_integration_in_goal_trajectories=True)
    rig.start(*points)
    rig.run(2)

    assert rig.setpoint == approx([expected, 0])


def test_efforts_are_fed_forward_by_a_controller_with_that_interface():
    rig = Rig.arm(command_interfaces=["position", "effort"])
    rig.start((0, REST, None, None, REST), (1, REST, None, None, (2, 0)))
    rig.run(0.51)

    assert (rig.sim.efforts - rig.sim.controller_efforts)[0, 0] == approx(1.0)


@pytest.mark.parametrize(
    ("start", "end", "shape"),
    [
        ([], [REST, REST], lambda s: s),
        ([REST], [REST, REST], lambda s: 3 * s**2 - 2 * s**3),
        ([REST, REST], [REST, REST], lambda s: 10 * s**3 - 15 * s**4 + 6 * s**5),
    ],
    ids=["linear", "cubic", "quintic"],
)
def test_a_segment_has_the_degree_that_both_of_its_ends_allow(start, end, shape):
    rig = Rig.arm()
    rig.start((0, REST, *start), (2, (1, -1), *end))
    rig.run(0.5)

    assert rig.sim.joint_targets[0, :2] == approx([shape(0.25), -shape(0.25)])


@pytest.mark.parametrize(
    ("parameter", "expected"),
    [(None, 0.1), ("interpolate_from_desired_state", 0.2), ("open_loop_control", 0.2)],
)
def test_the_first_point_is_approached_from_the_measured_or_the_commanded_state(parameter, expected):
    rig = Rig.arm(**({parameter: True} if parameter else {}))
    rig.sim.set_state([0.0, 0.0, 0.0])
    rig.start((0, (0.2, 0)))  # A step, which the joint has not yet taken.
    assert rig.setpoint[0] == 0.2

    rig.start((1, (0.2, 0)))
    rig.run(0.5)
    assert rig.setpoint[0] == approx(expected)


@pytest.mark.parametrize(("stamp", "expected"), [(0.5, 0.75), (1.5, 0.0)], ids=["past", "future"])
def test_points_fall_at_the_stamp_plus_their_time(stamp, expected):
    rig = Rig.arm()
    rig.run(1)
    goal = rig.start((0, REST), (1, (1, 0)), stamp=stamp)
    rig.run(0.25)
    assert rig.setpoint[0] == approx(expected)

    rig.run(stamp - 0.26)
    assert goal.active
    rig.run(0.01)
    assert result(goal).status is Status.SUCCEEDED


def test_a_goal_with_no_stamp_starts_at_its_beginning_however_long_it_waited():
    rig = Rig.arm()
    waiting = rig.trajectory((0, REST), (1, (1, 0)))
    rig.run(0.5)
    rig.controller.start(waiting)
    rig.run(0.25)

    assert rig.setpoint[0] == approx(0.25)


def test_with_no_interpolation_each_segment_is_at_its_end_point():
    rig = Rig.arm(interpolation_method="none")
    rig.start((0.2, (0.1, 0)), (0.4, (0.2, 0)), (0.6, (0.3, 0)))
    seen = []
    for _ in range(4):
        rig.run(0.1)
        seen.append(rig.setpoint[0])
        rig.run(0.1)

    assert seen == approx([0, 0.2, 0.3, 0.3])


def test_a_continuous_joint_takes_the_short_way_to_the_first_point_only():
    rig = Rig.arm(constraints__roll__trajectory=0.1)
    rig.commander.teleport(np.array([0, 3 + 2 * math.tau, 0]))
    goal = rig.start((1, (0, -3)), (3, (0, 3)))

    rig.run(1)
    assert rig.positions[1] == approx(-3 + 3 * math.tau, abs=1e-2)
    rig.run(2.3)
    assert rig.positions[1] == approx(3 + 3 * math.tau, abs=1e-3)
    assert result(goal).status is Status.SUCCEEDED


def test_the_error_of_a_continuous_joint_is_the_shortest_angle():
    rig = Rig.arm()
    rig.sim.set_state([0, math.tau - 0.1, 0])

    assert rig.controller.tracking().error[0] == approx([0, 0.1])


def test_speed_scaling_stretches_a_trajectory_and_zero_halts_it():
    rig = Rig.arm(speed_scaling__initial_scaling_factor=0.5)
    goal = rig.start((0, REST, REST), (1, (1, 0), REST))
    rig.run(1)
    assert rig.controller.tracking().reference[:2, 0] == approx([0.5, 0.75])

    rig.controller.set_speed(0)
    rig.run(2)
    assert goal.active
    assert rig.positions[0] == approx(0.5, abs=1e-3)

    rig.controller.set_speed(1)
    rig.run(0.5)
    assert result(goal).status is Status.SUCCEEDED
    assert rig.setpoint[0] == approx(1)


@pytest.mark.parametrize("speed", [-0.1, math.nan, math.inf])
def test_a_speed_that_cannot_be_is_refused(speed):
    with pytest.raises(PoseSimError, match="speed scaling factor"):
        Rig.arm().controller.set_speed(speed)


@pytest.mark.parametrize("taker", ["goal", "topic", "command", "reset", "deactivation"])
def test_a_goal_that_loses_its_joints_is_aborted_as_invalid(taker):
    rig = Rig.arm()
    goal = rig.start((1, (1, 1)))
    rig.run(0.2)

    {
        "goal": lambda: rig.start((0.5, REST)),
        "topic": lambda: rig.controller.stream(rig.trajectory((0.5, REST))),
        "command": lambda: rig.commander.command(rig.commander.dofs(["pan"]), np.zeros(1)),
        "reset": rig.commander.reset,
        "deactivation": lambda: rig.manager.switch([], ["arm"], "strict"),
    }[taker]()
    rig.run(1)

    assert (result(goal).status, result(goal).code) == (Status.ABORTED, Code.INVALID_GOAL)
    assert np.abs(rig.positions).max() < 0.3


def test_an_inactive_controller_rejects_goals_and_holds_position_when_activated():
    rig = Rig.arm()
    rig.start((0.5, (0.5, 0)))
    rig.run(1)
    rig.manager.switch([], ["arm"], "strict")
    with pytest.raises(PoseSimError, match="inactive"):
        rig.start((1, REST))

    rig.manager.switch(["arm"], [], "strict")
    rig.run(0.5)
    assert rig.positions == approx([0.5, 0], abs=1e-3)


def test_cancelling_holds_the_measured_position():
    rig = Rig.arm()
    goal = rig.start(TOO_FAST)
    rig.run(0.05)
    measured = rig.positions

    rig.controller.cancel(goal)
    rig.run(1)

    assert result(goal).status is Status.CANCELED
    assert rig.positions == approx(measured, abs=1e-4)


def test_cancelling_can_decelerate_each_joint_at_its_own_rate():
    rates = {
        "constraints__pan__max_deceleration_on_cancel": 2,
        "constraints__roll__max_deceleration_on_cancel": 8,
    }
    rig = Rig.arm(constraints__decelerate_on_cancel=True, **rates)
    goal = rig.start((0, REST), (2, (2, -4)))
    rig.run(0.5)

    rig.controller.cancel(goal)
    rig.run(1)

    assert rig.positions == approx([0.5 + 1**2 / (2 * 2), -1 - 2**2 / (2 * 8)], abs=1e-3)


def test_by_default_a_goal_succeeds_at_its_end_whatever_the_error():
    rig = Rig.arm()
    goal = rig.start(TOO_FAST)
    rig.run(0.1)

    assert result(goal).code is Code.SUCCESSFUL
    assert rig.positions[0] < 0.5
    rig.run(1)
    assert rig.positions[0] == approx(1.5, abs=1e-3)


@pytest.mark.parametrize("point", [TOO_FAST, (0, (1.5, 0))])
def test_a_path_error_aborts_and_holds_the_measured_position(point):
    rig = Rig.arm(constraints__pan__trajectory=0.2)
    goal = rig.start(point)
    rig.run(1)

    assert result(goal).code is Code.PATH_TOLERANCE_VIOLATED
    assert "'pan'" in result(goal).reason
    assert rig.positions[0] < 0.1


@pytest.mark.parametrize(
    ("parameters", "code"),
    [
        ({}, Code.SUCCESSFUL),
        ({"constraints__goal_time": 1.0}, Code.SUCCESSFUL),
        ({"constraints__goal_time": 0.2}, Code.GOAL_TOLERANCE_VIOLATED),
        ({"cmd_timeout": 0.2}, Code.GOAL_TOLERANCE_VIOLATED),
        ({"cmd_timeout": 0.2, "constraints__goal_time": 1.0}, Code.SUCCESSFUL),
    ],
)
def test_a_goal_waits_for_its_tolerance_as_long_as_it_may(parameters, code):
    rig = Rig.arm(constraints__pan__goal=0.01, **parameters)
    goal = rig.start(TOO_FAST)
    rig.run(0.29)
    assert goal.active

    rig.run(1)
    assert result(goal).code is code
    assert rig.positions[0] == (approx(1.5, abs=1e-3) if code is Code.SUCCESSFUL else approx(0.9, abs=0.05))


@pytest.mark.parametrize(("interface", "waits"), [("position", False), ("velocity", True), ("effort", True)])
def test_only_a_velocity_or_effort_interface_makes_a_goal_wait_for_rest(interface, waits):
    rig = Rig.arm(command_interfaces=[interface])
    goal = rig.start(TOO_FAST)
    rig.run(0.2)
    assert goal.active == waits

    rig.run(1)
    assert result(goal).status is Status.SUCCEEDED


@pytest.mark.parametrize(
    ("wishes", "code"),
    [
        ([("pan", 2.0)], Code.SUCCESSFUL),
        ([("pan", -1.0)], Code.SUCCESSFUL),
        ([("pan", 0.0)], Code.PATH_TOLERANCE_VIOLATED),
        ([("pan", 2.0), ("roll", -2.0)], Code.PATH_TOLERANCE_VIOLATED),
        ([("pan", 2.0), ("roll", math.nan)], Code.PATH_TOLERANCE_VIOLATED),
        ([("pan", 2.0), ("elbow", 1.0)], Code.PATH_TOLERANCE_VIOLATED),
    ],
)
def test_a_goals_tolerances_override_the_defaults_unless_one_is_invalid(wishes, code):
    rig = Rig.arm(constraints__pan__trajectory=0.2)
    path = [JointTolerance(*wish) for wish in wishes]
    goal = rig.start(TOO_FAST, tolerances=rig.controller.tolerances.overridden(path, [], 0.0))
    rig.run(0.2)

    assert result(goal).code is code


def test_a_query_gives_the_reference_at_any_time_of_the_trajectory():
    rig = Rig.arm()
    assert rig.controller.query(5.0) == approx(np.zeros((3, 2)))
    rig.run(1)
    rig.start((0, REST, REST), (2, (1, 0), REST))

    assert rig.controller.query(2.0)[:, 0] == approx([0.5, 0.75, 0])
    with pytest.raises(PoseSimError, match="precedes"):
        rig.controller.query(0.5)


def test_servos_rolling_windows_are_followed_smoothly_and_the_joint_holds_when_they_stop():
    rig, times = Rig.arm(), np.arange(-10, 11) * 0.01

    def state(time):
        return 0.3 * (1 - math.cos(3 * time)), 0.9 * math.sin(3 * time), 2.7 * math.cos(3 * time)

    errors, efforts = [], []
    for now in np.arange(150) * 0.01:
        points = [(time + 0.1, *((value, 0) for value in state(now + time))) for time in times]
        rig.controller.stream(rig.trajectory(*points, stamp=now - 0.1))
        rig.run(0.01)
        errors.append(rig.positions[0] - state(now + 0.01)[0])
        efforts.append(rig.sim.efforts[0, 0])

    assert np.abs(errors).max() < 2e-3
    assert np.abs(np.diff(efforts[20:])).max() < 0.05 * np.abs(efforts[20:]).max()
    rig.run(1)
    assert rig.positions[0] == approx(state(1.59)[0], abs=1e-4)
    assert rig.sim.velocities[0, 0] == approx(0, abs=1e-4)


def test_a_stream_of_single_points_one_period_ahead_is_followed():
    rig = Rig.arm()
    for index in range(1, 101):
        rig.controller.stream(rig.trajectory((0.01, (0.005 * index, 0), (0.5, 0))))
        rig.run(0.01)

    assert (rig.positions[0], rig.sim.velocities[0, 0]) == approx((0.5, 0.5), abs=5e-3)
