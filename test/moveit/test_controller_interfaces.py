"""Each controller's action, topics and services, between real processes."""

import math
import sys

import pytest
from control_msgs import action, msg
from control_msgs.srv import QueryTrajectoryState
from controller_manager_msgs import srv
from moveit.rig import ARM
from moveit.served import ABORTED, CANCELED, SUCCEEDED, SWEEP
from pytest import approx
from rclpy.parameter import Parameter
from rclpy.parameter_client import AsyncParameterClient
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import Trigger
from support.graph import by_name, seconds, set_seconds, trajectory
from trajectory_msgs.msg import JointTrajectory

from pose_sim.control.controllers.type_names import TRAJECTORY
from pose_sim.ros.node.frames import LATCHED


def query(served, ahead):
    request = QueryTrajectoryState.Request()
    set_seconds(request.time, served.time + ahead)
    return served.graph.call(QueryTrajectoryState, "arm/query_state", request)


def test_a_goal_reports_its_progress_and_succeeds(served):
    feedback = []
    handle = served.follow(SWEEP, feedback=feedback)
    for _ in range(4):  # The feedback's queue is short.
        state = served.run(0.3)

    assert served.ending(handle) == (SUCCEEDED, 0)
    assert state.position[:2] == approx([1, -1], abs=2e-3)
    served.graph.wait(lambda: feedback, "feedback")
    for each in feedback:
        elapsed = seconds(each.desired.time_from_start)
        assert (each.joint_names, list(each.desired.positions)) == (list(ARM), approx([elapsed, -elapsed]))
        assert each.error.positions[0] == approx(each.desired.positions[0] - each.actual.positions[0])


@pytest.mark.parametrize(
    ("names", "points", "cause"),
    [
        (ARM, [(0.5, (0, 0)), (1, (0, 0)), (1, (1, 1))], "Point 2 is at 1 s, not after point 1"),
        (ARM, [(1, (0, 0)), (2, (0, math.nan))], "Point 1 has nan in its positions for 'roll'"),
        (ARM, [(1, (0, 0), (math.inf, 0))], "Point 0 has inf in its velocities for 'pan'"),
        (ARM, [(1, (0, 0, 0))], "Point 0 has 3 positions"),
        (ARM, [(1, (0, 0), (0,))], "Point 0 has 1 velocities"),
        (ARM, [(1, (0, 0), (0, 0), (0,))], "Point 0 has 1 accelerations"),
        (ARM, [], "no points"),
        ([], [(1, ())], "no joint names"),
        (("pan", "elbow"), SWEEP, "no joint 'elbow'"),
    ],
)
def test_an_invalid_goal_or_message_is_named_in_the_log_and_the_motion_goes_on(served, names, points, cause):
    handle = served.follow(SWEEP)
    served.run(0.3)

    assert not served.follow(points, names).accepted
    served.graph.publisher(JointTrajectory, "arm/joint_trajectory").publish(trajectory(names, points))
    for source in ("a goal for arm/follow_joint_trajectory", "arm/joint_trajectory"):
        served.logged(f"{source}: .*{cause}")

    assert served.run(0.9).position[:2] == approx([1, -1], abs=2e-3)
    assert served.ending(handle) == (SUCCEEDED, 0)


def test_a_goals_own_tolerances_abort_it(served):
    tight, jump = [msg.JointTolerance(name="pan", position=0.01)], [(0.1, (1.5, 0))]
    on_the_way = served.follow(jump, path_tolerance=tight)
    served.run(0.3)
    goal = {
        "goal_tolerance": tight,
        "goal_time_tolerance": action.FollowJointTrajectory.Goal().goal_time_tolerance,
    }
    set_seconds(goal["goal_time_tolerance"], 0.1)
    at_the_end = served.follow(jump, **goal)
    served.run(0.3)

    assert [served.ending(on_the_way), served.ending(at_the_end)] == [(ABORTED, -4), (ABORTED, -5)]


def test_a_goal_is_replaced_and_cancelled_even_while_paused(served):
    first = served.follow(SWEEP)
    second = served.follow(SWEEP)
    assert served.ending(first) == (ABORTED, -1)

    measured = served.run(0.3).position
    assert served.graph.result(second.cancel_goal_async()).goals_canceling
    assert served.outcome(second)[0] == CANCELED
    assert served.run(0.9).position == approx(measured, abs=1e-3)


def test_a_reset_during_a_goal_aborts_it_and_the_next_goal_succeeds(served):
    interrupted = served.follow(SWEEP)
    served.run(0.3)
    served.graph.call(Trigger, "pose_sim/reset")
    status, result = served.outcome(interrupted)
    assert (status, result.error_string) == (ABORTED, "The simulation was reset.")

    handle = served.follow([(0, (0, 0)), (0.5, (0.5, 0.5))])
    assert served.run(0.9).position[:2] == approx([0.5, 0.5], abs=1e-3)
    assert served.ending(handle) == (SUCCEEDED, 0)


def test_the_topic_state_query_and_speed_scaling_agree(served):
    graph = served.graph
    states = graph.listen(msg.JointTrajectoryControllerState, "arm/controller_state")
    scaling = graph.node.create_publisher(msg.SpeedScalingFactor, "arm/speed_scaling_input", LATCHED)
    scaling.publish(msg.SpeedScalingFactor(factor=0.5))
    states.until(lambda state: state.speed_scaling_factor == 0.5)
    graph.publish("arm/joint_trajectory", trajectory(ARM, SWEEP))
    served.run(0.9)

    state, answer = served.now(states), query(served, 0.5)
    assert state.joint_names == list(ARM)
    assert state.reference.positions == state.output.positions == approx([0.45, -0.45])
    assert state.feedback.velocities == approx([0.5, -0.5], abs=1e-3)
    assert (answer.success, list(answer.position)) == (True, approx([0.7, -0.7]))

    scaling.publish(msg.SpeedScalingFactor(factor=1.0))
    states.until(lambda state: state.speed_scaling_factor == 1.0)


def test_servos_windows_end_an_active_goal_and_move_the_arm(served):
    handle, start = served.follow(SWEEP), served.time
    publisher = served.graph.publisher(JointTrajectory, "arm/joint_trajectory")
    for _ in range(30):
        ahead = 0.5 * (served.time + 0.1 - start)
        window = [(0.02 * index, (ahead - 0.01 * (10 - index), 0), (0.5, 0)) for index in range(11)]
        publisher.publish(trajectory(ARM, window, stamp=served.time - 0.1))
        served.graph.wait(lambda ahead=ahead: query(served, 0.1).position[0] == approx(ahead), "the window")
        state = served.run(0.01)

    assert served.ending(handle) == (ABORTED, -1)
    assert (state.position[0], state.velocity[0]) == approx((0.15, 0.5), abs=2e-3)


def test_a_gripper_goal_is_reached_replaced_or_stalled(served):
    replaced, reached = served.grip(0.08), served.grip(0.04)
    served.run(0.3)
    blocked = served.grip(0.2, max_effort=5.0)
    served.run(1.5)

    assert served.outcome(replaced)[0] == CANCELED
    status, result = served.outcome(reached)
    assert (status, result.reached_goal, result.stalled) == (SUCCEEDED, True, False)
    status, result = served.outcome(blocked)
    assert (status, result.reached_goal, result.stalled) == (ABORTED, False, True)
    assert (result.position, result.effort) == approx((0.08, 5.0))


def test_a_parallel_gripper_takes_exactly_one_position(served):
    def send(**command):
        goal = action.ParallelGripperCommand.Goal(command=JointState(**command))
        return served.send_goal(action.ParallelGripperCommand, "parallel/gripper_cmd", goal)

    assert not send(position=[0.05]).accepted  # It is inactive.
    assert served.switch(["parallel"], ["hand"]).ok
    assert not send().accepted
    assert not send(position=[0.05, 0.05]).accepted
    handle = send(position=[0.05], velocity=[0.1], effort=[20.0])

    assert by_name(served.run(0.3))["finger"] == approx(0.03, abs=1e-3)
    served.run(0.3)
    status, result = served.outcome(handle)
    assert (status, result.reached_goal, result.state.name) == (SUCCEEDED, True, ["finger"])


def test_switching_to_a_forward_controller_aborts_the_goal_and_hands_over(served):
    handle = served.follow(SWEEP)
    assert served.switch(["servo"], ["arm"]).ok
    served.graph.publish("servo/commands", Float64MultiArray(data=[0.2, 0.4]))

    assert served.run(0.9).velocity[:2] == approx([0.2, 0.4], abs=1e-3)
    assert served.ending(handle) == (ABORTED, -1)


def test_the_lists_have_what_rqt_and_moveit_read(served):
    controllers = served.controllers()
    arm, servo = controllers["arm"], controllers["servo"]
    (hardware,) = served.graph.call(
        srv.ListHardwareComponents, "controller_manager/list_hardware_components"
    ).component

    assert (arm.type, arm.state, servo.state) == (TRAJECTORY, "active", "inactive")
    assert arm.claimed_interfaces == arm.required_command_interfaces == ["pan/position", "roll/position"]
    assert arm.required_state_interfaces == ["pan/position", "pan/velocity", "roll/position", "roll/velocity"]
    assert (servo.claimed_interfaces, servo.required_command_interfaces) == (
        [],
        ["pan/velocity", "roll/velocity"],
    )
    claimed = [each.name for each in hardware.command_interfaces if each.is_claimed]
    assert claimed == ["pan/position", "roll/position", "finger/position"]
    assert "gpio" not in controllers
    served.logged("The controller 'gpio' is not served")


def test_a_spawners_calls_bring_up_a_controller_from_its_own_file(served):
    def call(service_type, name):
        return served.graph.call(
            service_type, f"controller_manager/{name}", service_type.Request(name="extra")
        ).ok

    assert not call(srv.LoadController, "load_controller")
    kind = "position_controllers/JointGroupPositionController"
    file = served.graph.file("extra.yaml", f"extra: {{ros__parameters: {{type: {kind}, joints: [finger]}}}}")
    parameters = AsyncParameterClient(served.graph.node, "controller_manager")
    served.graph.wait(parameters.services_are_ready, "the parameter services")
    served.graph.result(parameters.set_parameters([Parameter("extra.params_file", value=[str(file)])]))
    (kept,) = served.graph.result(parameters.get_parameters(["extra.params_file"])).values
    assert kept.string_array_value == [str(file)]
    assert call(srv.LoadController, "load_controller")
    assert call(srv.ConfigureController, "configure_controller")
    assert served.switch(["extra"], ["hand"]).ok
    served.graph.publish("extra/commands", Float64MultiArray(data=[0.02]))

    assert by_name(served.run(0.9))["finger"] == approx(0.02, abs=1e-4)
    assert served.switch([], ["extra"]).ok
    assert call(srv.UnloadController, "unload_controller")
    assert "extra" not in served.controllers()


def test_the_real_spawner_activates_a_controller(served):
    pytest.importorskip("controller_manager.spawner", reason="ros2_control is not installed")
    assert served.switch([], ["arm"]).ok
    spawner = served.graph.start([sys.executable, "-m", "controller_manager.spawner", "servo", "hand"])

    assert spawner.wait() == 0, spawner.output
    assert served.controllers()["servo"].state == "active"
