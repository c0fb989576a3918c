"""`joint_states` at the bounds within which MoveIt plans."""

import pytest
from moveit.rig import BOOM
from pytest import approx
from ros.stepped import Stepped
from sensor_msgs.msg import JointState
from support.graph import trajectory

from pose_sim import Simulator
from pose_sim.control.commander import Commander
from pose_sim.control.controllers.moveit.bounds import Bounds, planning_bounds
from pose_sim.control.controllers.reported_state import ReportedState
from pose_sim.model import load_model

SOFT = BOOM.replace("</joint>", '<safety_controller soft_lower_limit="-1" soft_upper_limit="1"/></joint>')


def shown(config, target, seconds=2.0, bounds=None):
    """What is reported of the boom, and its true position and velocity."""
    commander = Commander(Simulator(SOFT, {"joints": {"lift": config}}))
    commander.command(commander.dofs(["lift"]), *target, expires=False)
    commander.advance(round(seconds * 1000))
    sim = commander.sim
    return tuple(ReportedState(commander, bounds).read()[:2, 0]), (sim.positions[0, 0], sim.velocities[0, 0])


@pytest.mark.parametrize(
    ("files", "bound"),
    [({}, 1.0), ({"config/boom_limits.yaml": {"joint_limits": {"lift": {"max_position": 0.5}}}}, 0.5)],
    ids=["soft_limit", "joint_limits"],
)
def test_a_joint_is_shown_on_a_bound_that_it_sags_past_unless_it_is_sent_past(graph, package, files, bound):
    gains = {"joints": {"lift": {"stiffness": 1e5, "damping": 1e3}}}  # Automatic ones would not sag.
    node = Stepped(graph, SOFT, gains, args=["--moveit-config", package(files)])
    encoders = graph.listen(JointState, "pose_sim/encoders")

    node.send("joint_trajectory", trajectory(["lift"], [(1, [bound])]))
    assert node.run(2).position[0] == bound
    assert node.now(encoders).position[0] > bound

    node.send("joint_trajectory", trajectory(["lift"], [(0.1, [bound + 0.002])]))
    assert node.run(1).position[0] == node.now(encoders).position[0] > bound + 0.002


@pytest.mark.parametrize(
    "config",
    [{"effort_limit": 1}, {"stiffness": 0, "damping": 0, "upper_limit": 1.02}],
    ids=["too_weak", "passive"],
)
def test_a_joint_that_gravity_takes_past_a_bound_is_shown_where_it_is(config):
    reported, true = shown(config | {"passive_damping": 2}, [[0.0]])

    assert reported[0] == approx(true[0])
    assert true[0] > 1.01


def test_a_sag_that_is_hidden_is_said_if_it_is_large(caplog):
    reported, true = shown({"stiffness": 200, "damping": 20}, [[1.0]])

    assert (reported[0], true[0]) == (1.0, approx(1.025, abs=1e-3))
    assert "lift is commanded within MoveIt's bounds, and is 0.025 past them" in caplog.text


@pytest.mark.parametrize(("speed", "hidden"), [(0.5, True), (0.51, False)])
def test_a_speed_is_shown_within_its_bound_if_it_is_commanded_so(speed, hidden):
    config = {"stiffness": 0, "damping": 2000}  # Gravity adds 5 mrad/s.
    reported, true = shown(config, [None, [speed]], 0.2, {"lift": Bounds(speed=0.5)})

    assert true[1] > speed
    assert reported[1] == (0.5 if hidden else true[1])


@pytest.mark.parametrize(
    ("limits", "expected"),
    [
        ({}, (-1, 1, 2)),
        ({"min_position": -1.5, "has_position_limits": False}, (-1.5, 1, 2)),
        ({"max_velocity": 1.0}, (-1, 1, 2)),
        ({"max_velocity": 1.0, "has_velocity_limits": True}, (-1, 1, 1)),
        ({"has_velocity_limits": False}, (-1, 1, float("inf"))),
    ],
)
def test_joint_limits_override_the_urdf_as_they_do_in_moveit(limits, expected):
    assert planning_bounds(load_model(SOFT), {"lift": limits}) == {"lift": expected}
