"""Who can command the node, for how long a command stands, and what a flood or a burst does to the rest."""

import math
import sys

import pytest
from action_msgs.msg import GoalStatus
from control_msgs.action import FollowJointTrajectory
from diagnostic_msgs.msg import DiagnosticArray
from moveit.client import action_client
from rclpy.qos import QoSProfile, qos_profile_sensor_data
from ros import flooder
from ros.robots import PENDULUM
from ros.stepped import Stepped, values
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger
from support.graph import by_name, trajectory
from trajectory_msgs.msg import JointTrajectory


@pytest.mark.parametrize(("field", "value"), [("velocity", 6.0), ("effort", 1e-3)])
def test_a_command_stands_while_its_publisher_lives_and_lapses_once_that_has_gone(graph, field, value):
    node = Stepped(graph, PENDULUM)
    node.send("joint_commands", JointState(name=["wheel"], **{field: [value]}))

    assert by_name(node.run(10), field)["wheel"] == pytest.approx(value, rel=1e-6)

    publisher = graph.publisher(JointState, "pose_sim/joint_commands")
    graph.result(
        graph.executor.create_task(graph.node.destroy_publisher, publisher)
    )  # On the thread that spins.
    graph.wait(lambda: abs(by_name(node.run(1), "velocity")["wheel"]) < 1e-6, "the wheel to brake")


@pytest.mark.parametrize(
    "topic", ["pose_sim/joint_trajectory", "joint_trajectory_controller/joint_trajectory"]
)
@pytest.mark.filterwarnings("ignore::DeprecationWarning:rclpy")
def test_a_best_effort_publisher_is_heard_and_a_reliable_one_beside_it_only_once(graph, topic):
    graph.start_sim(PENDULUM)
    states, health = graph.listen(JointState, "joint_states"), graph.listen(DiagnosticArray, "/diagnostics")
    lossy = graph.node.create_publisher(JointTrajectory, topic, qos_profile_sensor_data)

    def arrives():
        lossy.publish(trajectory(["hinge", "wheel"], [(0, [0.5, 0])]))
        return abs(states.next().position[0] - 0.5) < 1e-3

    graph.wait(arrives, "the hinge to move")
    graph.wait(lambda: graph.publisher(JointTrajectory, topic).get_subscription_count() == 2, "both twins")
    graph.publish(topic, trajectory(["hinge", "wheel"], [(0, [math.nan, 0])]))
    health.until(lambda message: values(message)["refused_commands"] != "0")
    assert values(health.next())["refused_commands"] == "1"


def test_every_goal_of_a_burst_gets_a_result(graph):
    graph.start_sim(PENDULUM)
    deep = QoSProfile(depth=1000)
    client = action_client(
        graph,
        FollowJointTrajectory,
        "joint_trajectory_controller/follow_joint_trajectory",
        goal_service_qos_profile=deep,
        result_service_qos_profile=deep,
    )
    graph.wait(client.server_is_ready, "the action")
    goal = FollowJointTrajectory.Goal(trajectory=trajectory(["hinge", "wheel"], [(0.5, [0.2, 0.2])]))
    graph.result(client.send_goal_async(goal))  # The server knows the client from here on.

    handles = list(map(graph.result, [client.send_goal_async(goal) for _ in range(60)]))
    results = list(map(graph.result, [handle.get_result_async() for handle in handles]))

    assert {result.status for result in results} == {GoalStatus.STATUS_ABORTED, GoalStatus.STATUS_SUCCEEDED}


def test_services_do_not_queue_behind_a_flood_on_four_topics(graph):
    graph.start_sim(PENDULUM, publish_clock=True)
    states, health = graph.listen(JointState, "joint_states"), graph.listen(DiagnosticArray, "/diagnostics")
    assert graph.call(Trigger, "pose_sim/reset").success
    flood = graph.start([sys.executable, flooder.__file__])
    health.until(lambda message: int(values(message)["skipped_commands"]) > 50_000)

    # Each would take seconds if it had to wait behind the flood, which ends by itself after a minute.
    assert all(graph.call(Trigger, "pose_sim/reset").success for _ in range(50))
    assert flood.popen.poll() is None

    flood.stop()
    graph.wait(
        lambda: (
            graph.publish("pose_sim/joint_trajectory", trajectory(["hinge"], [(0, [-0.5])]))
            or abs(states.next().position[0] + 0.5) < 1e-3
        ),
        "commands to be taken again",
    )
