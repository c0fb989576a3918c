"""The running node: how it starts, keeps time, bears faults and ends."""

import contextlib
import math
import re
import signal
import sys
import time

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import TwistStamped
from physics.trees import random_parts, urdf
from rclpy.serialization import serialize_message
from ros import peer as peer_script
from ros.robots import PENDULUM
from ros.stepped import Stepped, pose_stamped, values
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import Trigger
from support.graph import seconds, trajectory
from trajectory_msgs.msg import JointTrajectory

from pose_sim.ros.node.frames import LATCHED


def test_by_default_stamps_are_wall_time_and_there_is_no_clock(graph):
    before = time.time()
    process = graph.start_sim(PENDULUM, namespace="left")
    states = graph.listen(JointState, "left/joint_states")
    graph.publish("left/pose_sim/joint_trajectory", trajectory(["hinge"], [(0.2, [0.5])], stamp=time.time()))

    state = states.until(lambda state: abs(state.position[0] - 0.5) < 1e-3)
    assert before < seconds(state.header.stamp) <= time.time()
    assert graph.node.count_publishers("/clock") == 0
    assert graph.listen(String, "left/robot_description", LATCHED).latest.data.count("<joint") == 4
    assert graph.listen(DiagnosticArray, "/diagnostics").latest.status[0].name == "left/pose_sim: simulation"
    assert process.stop(signal.SIGINT) == 0
    assert "Traceback" not in process.output


def test_the_clock_pauses_steps_and_resumes_and_a_reset_never_turns_it_back(graph):
    process = graph.start_sim(PENDULUM, publish_clock=True, steps_per_call=7, real_time_factor=2)
    clock, states = graph.listen(Clock, "/clock"), graph.listen(JointState, "joint_states")
    graph.publish("pose_sim/joint_trajectory", trajectory(["hinge"], [(0, [0.5])]))
    states.until(lambda state: state.position[0] > 0.4)
    assert "Pause it first" in graph.call(Trigger, "pose_sim/step").message

    assert graph.call(Trigger, "pose_sim/pause").success
    assert graph.call(Trigger, "pose_sim/reset").success
    paused = seconds(states.until(lambda state: state.position[0] == 0).header.stamp)
    assert graph.call(Trigger, "pose_sim/step").success
    clock.until(lambda message: seconds(message.clock) == pytest.approx(paused + 0.007, abs=1e-8))
    assert graph.call(Trigger, "pose_sim/resume").success
    clock.until(lambda message: seconds(message.clock) > paused + 0.1)

    assert np.diff([seconds(message.clock) for message in clock.messages]).min() >= 0
    assert process.stop(signal.SIGTERM) == 0


def test_with_no_robot_it_waits_for_the_description(graph):
    process = graph.start_sim(real_time_factor=0.5)
    graph.wait(lambda: "Waiting" in process.output, "the node to wait")
    graph.node.create_publisher(String, "robot_description", LATCHED).publish(String(data=PENDULUM))

    assert graph.listen(JointState, "joint_states").latest.name == ["hinge", "wheel"]
    assert graph.call(Trigger, "pose_sim/pause").success
    assert "without publish_clock" in process.output

    for description in (PENDULUM, PENDULUM.replace("rod", "bar")):
        graph.node.create_publisher(String, "robot_description", LATCHED).publish(String(data=description))
    graph.wait(lambda: "Another robot description" in process.output, "the warning")
    assert process.output.count("Another robot description") == 1


def test_a_bad_description_on_the_topic_ends_it_with_the_cause(graph):
    process = graph.start_sim()
    broken = String(data=PENDULUM.replace('<parent link="rod"/>', '<parent link="rot"/>'))
    graph.node.create_publisher(String, "robot_description", LATCHED).publish(broken)

    assert process.wait() == 2
    assert "'rot'" in process.output
    assert "Traceback" not in process.output


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"publish_rate": -1}, "publish_rate"),
        ({"joints.hing.stiffness": 5}, "Did you mean 'hinge'"),
        ({"tip_link": "rin"}, "Did you mean 'rim'"),
    ],
)
def test_a_bad_parameter_is_refused_at_the_start(graph, parameters, cause):
    process = graph.start_sim(PENDULUM, **parameters)

    assert process.wait() == 2
    assert cause in process.output
    assert "Traceback" not in process.output


def test_it_goes_on_through_a_flood_a_stalled_subscriber_a_dying_publisher_and_a_stall(graph):
    process = graph.start_sim(PENDULUM, lapse_on_silence=True)
    states, health = graph.listen(JointState, "joint_states"), graph.listen(DiagnosticArray, "/diagnostics")

    publisher = graph.publisher(JointTrajectory, "pose_sim/joint_trajectory")
    noise = serialize_message(trajectory(["hinge"], [(1 + index, [-0.1]) for index in range(50)]))
    for _ in range(20_000):
        with contextlib.suppress(RuntimeError):  # The middleware may time out under a flood.
            publisher.publish(noise)
    graph.publish("pose_sim/joint_trajectory", trajectory(["hinge"], [(0, [0.5])]))
    states.until(lambda state: abs(state.position[0] - 0.5) < 1e-3)

    streamer = graph.start([sys.executable, peer_script.__file__, "wheel", 1.0])
    states.until(lambda state: state.velocity[1] > 0.9)
    streamer.popen.send_signal(signal.SIGSTOP)
    stalled = seconds(states.until(lambda state: abs(state.velocity[1]) < 1e-3).header.stamp)
    states.until(lambda state: seconds(state.header.stamp) > stalled + 3)  # Past the publisher's depth.
    streamer.popen.send_signal(signal.SIGCONT)
    states.until(lambda state: state.velocity[1] > 0.9)
    streamer.stop(signal.SIGKILL)
    states.until(lambda state: abs(state.velocity[1]) < 1e-3)

    overruns = int(values(health.next())["overruns"])
    process.popen.send_signal(signal.SIGSTOP)
    time.sleep(0.5)
    process.popen.send_signal(signal.SIGCONT)
    health.until(lambda message: int(values(message)["overruns"]) > overruns)
    assert np.diff([seconds(state.header.stamp) for state in states.messages]).min() > 0


def test_a_world_that_blows_up_is_halted_and_reported_and_nan_is_never_published(graph):
    config = {"controller": {"mode": "explicit"}, "joints": {"wheel": {"stiffness": 1e6, "damping": 1e3}}}
    graph.start_sim(PENDULUM, config, publish_clock=True, real_time_factor=0)
    states, health = (
        graph.listen(JointState, "joint_states", 1),
        graph.listen(DiagnosticArray, "/diagnostics"),
    )
    graph.publish("pose_sim/joint_trajectory", trajectory(["wheel"], [(0, [0.1])]))

    status = health.until(lambda message: message.status[0].level == DiagnosticStatus.ERROR).status[0]
    assert "halted" in status.message
    assert "'wheel' is unstable" in status.message
    assert all(np.isfinite([each.position, each.velocity, each.effort]).all() for each in states.messages)
    assert graph.call(Trigger, "pose_sim/reset").success
    health.until(lambda message: message.status[0].level != DiagnosticStatus.ERROR)


def test_with_a_cold_cache_the_first_link_target_moves_the_arm_at_once(graph, tmp_path):
    graph.start_sim(PENDULUM, publish_clock=True, env={"POSE_SIM_CACHE": str(tmp_path)})
    states = graph.listen(JointState, "joint_states")
    errors = graph.listen(TwistStamped, "pose_sim/target_error")
    tilt = 0.3
    pose = [0.4 * np.cos(tilt), 0, -0.4 * np.sin(tilt), 0, np.sin(tilt / 2), 0, np.cos(tilt / 2)]
    graph.publish("pose_sim/target_pose", pose_stamped(pose))

    arrived = states.until(lambda state: abs(state.position[0] - tilt) < 1e-3)
    errors.until(lambda error: seconds(error.header.stamp) >= seconds(arrived.header.stamp))
    taken = next(error for error in errors.messages if error.twist.angular.y > 0.1)
    moved = next(state for state in states.messages if state.position[0] > 0.01)
    assert seconds(moved.header.stamp) - seconds(taken.header.stamp) < 0.1  # In simulation time.


def test_the_demonstration_tracks_in_all_three_ways_and_then_stacks_a_cube(graph):
    process = graph.start_sim(args=["--demo"], publish_clock=True, real_time_factor=3)
    graph.wait(lambda: "joint-only" in process.output.partition("from stacked")[2], "the second round")

    assert process.stop() == 0
    assert all(phase in process.output for phase in ("joint-only", "link-only", "hybrid", "real-time factor"))
    misses = [float(miss) for miss in re.findall(r"cube +(\S+) mm from stacked", process.output)]
    assert misses[0] > 200 and misses[-1] < 1  # mm. The tool tracks within half of that.
    assert "Refused" not in process.output


@pytest.mark.parametrize("source", ["file", "topic"])
def test_a_compile_is_in_the_log_and_ctrl_c_ends_it_unfinished(graph, tmp_path, source):
    chain = urdf(random_parts(0, ("revolute",) * 30, chain=True))
    process = graph.start_sim(chain if source == "file" else None, env={"POSE_SIM_CACHE": str(tmp_path)})
    graph.node.create_publisher(String, "robot_description", LATCHED).publish(String(data=chain))
    graph.wait(lambda: "Compiling the step of random" in process.output, "the compile")
    finished = set(tmp_path.glob("step_*"))

    assert process.stop(signal.SIGINT) in (0, 130)
    assert "Traceback" not in process.output
    assert set(tmp_path.iterdir()) == finished


def test_a_change_that_has_to_compile_is_answered_once_it_is_in_force(graph, tmp_path):
    graph.start_sim(PENDULUM, env={"POSE_SIM_CACHE": str(tmp_path)})
    states = graph.listen(JointState, "joint_states")
    assert states.latest.name
    before = len(list(tmp_path.glob("step_*")))

    assert graph.set_parameters({"joints.wheel.friction": 1.0}).successful
    assert len(list(tmp_path.glob("step_*"))) == before + 1
    assert graph.get_parameter("joints.wheel.friction") == 1.0


def test_no_value_of_a_parameter_kills_it(graph):
    node = Stepped(graph, PENDULUM)
    names = "publish_rate", "real_time_factor", "stream_timeout", "command_timeout", "controller.rate"
    names += "joints.hinge.stiffness", "joints.hinge.velocity_limit", "joints.hinge.armature"
    for name in names:
        usual = graph.get_parameter(name)
        for value in (1e-320, 1e308, math.inf, math.nan, -0.0):
            result = graph.set_parameters({name: value})
            assert result.successful or name.rpartition(".")[2] in result.reason
            node.send("joint_commands", JointState(name=["hinge", "wheel"], velocity=[0.1, 0.1]))
            for service in ("step", "resume", "pause"):
                assert graph.call(Trigger, f"pose_sim/{service}").success
        assert graph.set_parameters({name: usual}).successful

    assert np.isfinite(node.states.next().position).all()
    assert "Traceback" not in node.process.output
