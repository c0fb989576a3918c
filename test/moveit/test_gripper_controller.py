"""The gripper controllers' rules, on a real simulator and with no ROS."""

import math

import numpy as np
import pytest
from moveit.rig import Rig, result
from pytest import approx

from pose_sim import PoseSimError
from pose_sim.control.controllers.controller import Status
from pose_sim.control.controllers.parameters import Declaration
from pose_sim.control.controllers.type_names import GRIPPER

BLOCKED = 0.2  # Beyond the finger's limit of 0.08.


def gripper(**parameters):
    return Rig(Declaration("hand", GRIPPER, {"joint": "finger", **parameters}))


@pytest.mark.parametrize(("parameters", "tolerance"), [({}, 0.01), ({"goal_tolerance": 0.005}, 0.005)])
def test_a_goal_is_reached_within_its_tolerance_and_the_finger_goes_all_the_way(parameters, tolerance):
    rig = gripper(**parameters)
    grip = rig.controller.start(0.06)
    rig.run(1)

    assert (result(grip).status, grip.reached, grip.stalled) == (Status.SUCCEEDED, True, False)
    assert tolerance / 2 < 0.06 - grip.reading.position < tolerance
    assert rig.sim.positions[0, 2] == approx(0.06, abs=1e-5)


@pytest.mark.parametrize(
    ("parameters", "timeout", "status"),
    [({}, 1.0, Status.ABORTED), ({"allow_stalling": True, "stall_timeout": 0.3}, 0.3, Status.SUCCEEDED)],
)
def test_a_blocked_finger_is_still_and_its_goal_reports_the_stall(parameters, timeout, status):
    rig = gripper(**parameters)
    grip = rig.controller.start(BLOCKED)
    rig.run(0.4 + timeout - 0.05)  # It takes 0.4 s to get to the limit.
    assert grip.active

    rig.run(0.1)
    assert (result(grip).status, grip.reached, grip.stalled) == (status, False, True)
    assert grip.reading == approx((0.08, 0.0, 40.0), abs=1e-9)


@pytest.mark.parametrize(("after", "is_advised"), [(0.2, False), (0.9, True)])
def test_a_goal_that_is_cancelled_while_it_stalls_gets_advice(caplog, after, is_advised):
    rig = gripper()
    grip = rig.controller.start(BLOCKED)
    rig.run(after)
    rig.controller.cancel(grip)

    assert result(grip).status == Status.CANCELED
    assert ("allow_stalling: true and a stall_timeout below" in caplog.text) == is_advised


def test_a_finger_slower_than_the_threshold_has_stalled():
    rig = gripper(stall_velocity_threshold=0.02)
    grip = rig.controller.start(0.08, max_speed=0.01)
    rig.run(1.1)

    assert grip.stalled
    assert grip.reading.velocity == approx(0.01, rel=1e-3)


@pytest.mark.parametrize(
    ("parameters", "asked", "expected"),
    [
        ({}, 5.0, 5.0),
        ({}, 0.0, 40.0),
        ({}, -1.0, 40.0),
        ({}, 100.0, 40.0),
        ({"max_effort": 7}, 0.0, 7.0),
        ({"max_effort_interface": "finger/set_max_effort"}, 0.0, 10.0),
    ],
)
def test_the_finger_presses_with_the_maximum_effort(parameters, asked, expected):
    rig = gripper(**parameters)
    rig.controller.start(BLOCKED, max_effort=asked)
    rig.run(2)

    assert rig.sim.efforts[0, 2] == approx(expected)


def test_the_maximum_effort_ends_with_the_next_command():
    rig = gripper()
    rig.controller.start(BLOCKED, max_effort=5)
    rig.run(1)
    rig.commander.command(rig.commander.dofs(["finger"]), np.array([BLOCKED]))
    rig.run(0.1)

    assert rig.sim.efforts[0, 2] == approx(40)


def test_a_new_goal_cancels_its_predecessor_and_cancelling_holds_the_measured_position():
    rig = gripper()
    first, second = rig.controller.start(0.03), rig.controller.start(0.08)
    rig.run(0.1)
    measured = rig.sim.positions[0, 2]
    rig.controller.cancel(second)
    rig.run(0.5)

    assert result(first).status is result(second).status is Status.CANCELED
    assert rig.sim.positions[0, 2] == approx(measured, abs=1e-5)


@pytest.mark.parametrize("arguments", [(math.nan,), (0.01, math.inf), (0.01, 0, math.nan)])
def test_a_goal_that_is_not_finite_is_rejected_and_the_motion_goes_on(arguments):
    rig = gripper()
    grip = rig.controller.start(0.05)
    with pytest.raises(PoseSimError, match="'finger'"):
        rig.controller.start(*arguments)

    rig.run(1)
    assert grip.reached


def test_a_well_damped_finger_arrives_as_soon_as_its_top_speed_allows():
    rig = gripper(goal_tolerance=1e-3)
    rig.commander.configure({"joints": {"finger": {"stiffness": 800, "damping": 200}}})
    grip = rig.controller.start(0.06)
    rig.run(0.06 / 0.2 + 0.05)  # After a step, 0.25 s would pass for each factor of e.

    assert grip.reached


def test_a_goal_that_is_sent_again_keeps_the_grasp():
    rig = gripper()
    rig.commander.configure({"joints": {"finger": {"stiffness": 100, "damping": 5}}})
    rig.controller.start(BLOCKED)
    rig.run(2)
    rig.controller.start(BLOCKED)
    rig.run(0.01)

    assert rig.sim.efforts[0, 2] == approx(100 * (BLOCKED - 0.08))
