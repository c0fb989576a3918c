"""When the node serves no controllers: at shutdown, beside a real manager, and without their types."""

import signal
import sys

from moveit.rig import ARM, ROBOT
from moveit.served import ABORTED, SWEEP
from pytest import approx
from rclpy import create_node
from sensor_msgs.msg import JointState
from support.graph import Graph, trajectory


def test_a_goal_gets_its_result_when_the_node_ends(own_node):
    handles = own_node.follow(SWEEP), own_node.grip(0.05)
    own_node.run(0.01)

    assert own_node.process.stop(signal.SIGTERM) == 0
    assert [own_node.outcome(handle)[0] for handle in handles] == [ABORTED, ABORTED]


def test_beside_a_controller_manager_the_node_serves_none(own_node):
    handle = own_node.follow(SWEEP)
    manager = create_node(
        "controller_manager", context=own_node.graph.context, start_parameter_services=False
    )

    def offered():
        services = own_node.graph.node.get_service_names_and_types_by_node("pose_sim", "/")
        return [name for name, _ in services if name.startswith(("/arm", "/hand", "/controller_manager"))]

    assert own_node.ending(handle) == (ABORTED, -1)
    own_node.graph.wait(lambda: not offered(), offered)
    own_node.logged("serves no controllers")
    own_node.send("joint_trajectory", trajectory(ARM, [(0.3, (0.2, 0))]))
    assert own_node.run(0.9).position[0] == approx(0.2, abs=1e-3)
    manager.destroy_node()


def test_without_control_msgs_the_node_runs_and_says_what_to_install():
    hidden = "sys.modules.update(control_msgs=None, simulation_interfaces=None)"
    program = f"import sys, pose_sim.cli; {hidden}; sys.exit(pose_sim.cli.main())"
    with Graph() as graph:
        process = graph.start([sys.executable, "-c", program, "run", graph.file("rig.urdf", ROBOT)])

        assert graph.listen(JointState, "joint_states").latest.name == [*ARM, "finger"]
        assert "ros-$ROS_DISTRO-control-msgs" in process.output
        assert "ros-$ROS_DISTRO-simulation-interfaces" in process.output
