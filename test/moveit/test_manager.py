"""Controllers' life cycle, and the forward controllers, with no ROS."""

import math

import pytest
from moveit.rig import ARM, Rig
from pytest import approx

from pose_sim import PoseSimError
from pose_sim.control.controllers.parameters import Declaration
from pose_sim.control.controllers.type_names import GRIPPER, TRAJECTORY

SERVO = Declaration("servo", "velocity_controllers/JointGroupVelocityController", {"joints": ARM})
SCALED = Declaration("scaled", "vendor/ScaledJointTrajectoryController", {"joints": ARM})
PLAIN = Declaration("plain", TRAJECTORY, {"joints": ARM})
HAND = Declaration("hand", GRIPPER, {"joint": "finger"})


def active(rig):
    return {name for name, controller in rig.manager.controllers.items() if controller.state == "active"}


def forward(interface):
    kind = "forward_command_controller/ForwardCommandController"
    return Rig(Declaration("forward", kind, {"joints": ARM, "interface_name": interface}))


@pytest.fixture
def rig():
    return Rig(SERVO, SCALED, PLAIN, HAND)


def test_each_joint_goes_to_the_first_controller_that_takes_goals(rig):
    assert active(rig) == {"scaled", "hand"}


@pytest.mark.parametrize(
    ("name", "kind", "parameters", "cause"),
    [
        ("gpio", "vendor/GPIOController", {}, "vendor/GPIOController"),
        ("arm", TRAJECTORY, {}, "joints is missing"),
        ("arm", TRAJECTORY, {"joints": ["pann"]}, "Did you mean 'pan'"),
        ("arm", TRAJECTORY, {"joints": ["pan", "pan"]}, "twice"),
        ("arm", TRAJECTORY, {"joints": ARM, "constraints.goal_time": "0,5"}, "goal_time must be a number"),
        ("arm", TRAJECTORY, {"joints": ARM, "command_interfaces": ["torque"]}, "cannot be 'torque'"),
        ("my-arm", TRAJECTORY, {"joints": ARM}, "not a ROS name"),
    ],
)
def test_a_controller_that_cannot_be_served_is_named_and_the_others_run(
    name, kind, parameters, cause, caplog
):
    rig = Rig(Declaration(name, kind, parameters), HAND)

    assert list(rig.manager.controllers) == ["hand"]
    assert repr(name) in caplog.text
    assert cause in caplog.text


def test_a_switch_hands_the_joints_over(rig):
    assert rig.manager.switch(["servo"], ["scaled"], "strict") == []
    assert active(rig) == {"servo", "hand"}


@pytest.mark.parametrize(
    ("activate", "deactivate", "cause"),
    [
        (["plain"], [], "while 'scaled' has"),
        (["plan", "scaled"], [], "Did you mean 'plain'"),
        ([], ["servo"], "inactive"),
    ],
)
def test_a_strict_switch_does_all_or_nothing_and_a_best_effort_what_it_can(rig, activate, deactivate, cause):
    with pytest.raises(PoseSimError, match=cause):
        rig.manager.switch(activate, ["hand", *deactivate], "strict")
    assert active(rig) == {"scaled", "hand"}

    (problem,) = rig.manager.switch(activate, ["hand", *deactivate], "best_effort")
    assert cause in problem
    assert active(rig) == {"scaled"}


def test_a_forced_switch_deactivates_what_is_in_the_way(rig):
    rig.manager.switch(["plain"], [], "force")
    assert active(rig) == {"plain", "hand"}


def test_a_spawner_displaces_a_controller_only_if_nobody_asked_for_that_one(rig):
    def spawn(name):
        rig.manager.configure(name)
        rig.manager.switch([name], [], "strict")

    spawn("hand")
    spawn("servo")
    assert active(rig) == {"servo", "hand"}
    spawn("plain")
    with pytest.raises(PoseSimError, match="while 'plain' has pan/position"):
        spawn("scaled")


def test_an_unloaded_controller_comes_back_through_loading_and_configuring(rig):
    manager = rig.manager
    with pytest.raises(PoseSimError, match="Deactivate it first"):
        manager.unload("hand")
    manager.switch([], ["hand"], "strict")
    manager.unload("hand")

    for step, cause in ((manager.load, "not loaded"), (manager.configure, "unconfigured")):
        with pytest.raises(PoseSimError, match=cause):
            manager.switch(["hand"], [], "strict")
        step("hand")
    manager.switch(["hand"], [], "strict")
    assert "hand" in active(rig)


@pytest.mark.parametrize(
    ("interface", "measured"), [("position", "positions"), ("velocity", "velocities"), ("effort", "efforts")]
)
def test_a_forward_command_stands_beyond_the_timeout_of_joint_commands(interface, measured):
    rig = forward(interface)
    rig.controller.command([0.02, 0.03])
    rig.run(1)

    assert getattr(rig.sim, measured)[0, :2] == approx([0.02, 0.03], abs=1e-4)


def test_a_forward_velocity_ends_with_its_controller():
    rig = forward("velocity")
    rig.controller.command([0.5, 0.5])
    rig.run(0.5)
    rig.manager.switch([], ["forward"], "strict")
    rig.run(0.5)

    assert rig.sim.velocities[0] == approx(0, abs=1e-4)
    with pytest.raises(PoseSimError, match="inactive"):
        rig.controller.command([0.5, 0.5])


@pytest.mark.parametrize(
    ("values", "cause"), [([1.0], "1 values for 2 joints"), ([1.0, math.nan], "'roll' is nan")]
)
def test_a_bad_forward_command_is_dropped_whole(values, cause):
    rig = forward("position")
    with pytest.raises(PoseSimError, match=cause):
        rig.controller.command(values)

    rig.run(0.1)
    assert rig.positions == approx([0, 0])
