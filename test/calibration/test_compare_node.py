"""`compare_node` between real processes, with a second simulator as the hardware."""

import math
import sys

import numpy as np
import pytest
import yaml
from calibration.hardware import ARM, JOINTS, TYPICAL, Hardware
from control_msgs.msg import JointTrajectoryControllerState
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger
from support.files import ROOT
from support.graph import Graph, by_name, seconds, set_seconds, trajectory
from trajectory_msgs.msg import JointTrajectory

import pose_sim
from pose_sim.ros.compare_options import compare_processes

CONFIG = {"joints": {"*": {"stiffness": 300, "damping": 20, "initial_position": 0.3}}}
NODE = "pose_sim_compare"


class Bench:
    """The hardware is stepped by hand, so that a loaded machine changes nothing."""

    def __init__(self, graph):
        self.graph = graph
        graph.start_sim(ARM, CONFIG, publish_clock=True, start_paused=True, steps_per_call=250)
        self.states = graph.listen(JointState, "joint_states")
        # Early, since a best-effort subscriber loses what is sent before it has discovered the publisher.
        graph.publisher(JointTrajectory, "pose_sim/joint_trajectory")
        graph.publisher(JointState, "pose_sim/joint_commands")
        for _ in range(6):  # Until it has sagged.
            graph.call(Trigger, "pose_sim/step")
        config = graph.file(
            "config.yaml", yaml.safe_dump({"joints": {"*": {"stiffness": 300, "damping": 20}}})
        )
        topics = {name: f"/pose_sim/{name}" for name in ("joint_trajectory", "joint_commands")}
        (launched,) = compare_processes(
            {"robot": str(ARM), "config": str(config), "measured": "/joint_states", **topics}
        )
        parameters = [
            word for name, value in launched.parameters.items() for word in ("-p", f"{name}:={value}")
        ]
        self.process = graph.start(
            [
                sys.executable,
                ROOT / "scripts" / launched.executable,
                *launched.arguments,
                "--ros-args",
                *parameters,
            ]
        )
        self.errors, self.simulated = (
            graph.listen(JointState, f"{NODE}/{name}") for name in ("error", "simulated")
        )
        self.diagnostics = graph.listen(DiagnosticArray, "/diagnostics")
        self.errors.next()
        graph.wait(self.statuses, "a diagnostic")

    @property
    def now(self):
        return seconds(self.states.latest.header.stamp)

    def run(self, duration):
        for _ in range(round(duration / 0.25)):
            end = self.now + 0.25 - 1e-6
            self.graph.call(Trigger, "pose_sim/step")
            for listener in (self.states, self.errors):
                listener.until(lambda message, end=end: seconds(message.header.stamp) > end)

    def send(self, topic, message):
        publisher = self.graph.publisher(type(message), topic)
        self.graph.wait(lambda: publisher.get_subscription_count() == 2, "both nodes to listen")
        self.graph.publish(topic, message)

    def statuses(self):
        return [
            status
            for message in self.diagnostics.messages
            for status in message.status
            if NODE in status.name
        ]

    def warnings(self):
        return [status.message for status in self.statuses() if status.level == DiagnosticStatus.WARN]

    def worst(self, field):
        return max(abs(value) for message in self.errors.messages for value in getattr(message, field))


@pytest.fixture
def bench():
    with Graph() as graph:
        yield Bench(graph)


def test_it_follows_the_commands_until_a_payload_raises_the_diagnostic(bench):
    bench.send(
        "pose_sim/joint_trajectory", trajectory(JOINTS, [(1.0, [0.8, -0.2, 0.5])], stamp=bench.now + 0.1)
    )
    bench.run(1.5)
    command = JointState(name=["elbow"], position=[0.3])
    set_seconds(command.header.stamp, bench.now + 0.1)
    bench.send("pose_sim/joint_commands", command)
    bench.run(1.5)
    assert by_name(bench.simulated.latest) == pytest.approx(
        {"waist": 0.8, "shoulder": -0.2, "elbow": 0.3}, abs=0.05
    )
    assert bench.worst("position") < 1e-3
    assert not bench.warnings()

    assert bench.graph.set_parameters({"links.forearm.payload.mass": 0.5}).successful
    bench.run(1.0)
    assert "effort of shoulder" in bench.graph.wait(bench.warnings, "the diagnostic")[0]
    angle = by_name(bench.states.latest)["shoulder"]
    assert by_name(bench.errors.latest, "effort")["shoulder"] == pytest.approx(
        -0.5 * 9.81 * 0.4 * math.cos(angle), rel=0.1
    )

    assert not bench.graph.set_parameters({"effort_tolerance": -1}, node=NODE).successful
    assert bench.graph.set_parameters({"effort_tolerance": 5}, node=NODE).successful
    bench.run(0.25)
    bench.graph.wait(lambda: bench.statuses()[-1].level == DiagnosticStatus.OK, "the diagnostic to clear")

    published = {name for name, _ in bench.graph.node.get_publisher_names_and_types_by_node(NODE, "/")}
    assert published == {
        f"/{NODE}/simulated",
        f"/{NODE}/error",
        "/diagnostics",
        "/rosout",
        "/parameter_events",
    }
    assert bench.process.stop() == 0


def test_it_follows_a_controllers_reference_and_survives_bad_messages(bench):
    topic = f"{NODE}/controller_state"
    bench.graph.publish(topic, JointTrajectoryControllerState(joint_names=["wheel"]))
    bench.graph.publish("pose_sim/joint_commands", JointState(name=["elbow"], position=[1.0, 2.0]))
    bench.send("pose_sim/joint_trajectory", trajectory([], []))
    start = bench.now
    for index in range(50):
        state = JointTrajectoryControllerState(joint_names=["waist", "gripper"])
        state.reference.positions = [0.3 + index / 100, 0.0]
        set_seconds(state.header.stamp, start + (index + 1) / 100)
        bench.graph.publish(topic, state)
    bench.run(1.5)
    # The hardware was told nothing, so the two part.
    assert by_name(bench.errors.latest)["waist"] == pytest.approx(-0.49, abs=0.01)
    assert "position of waist" in bench.graph.wait(bench.warnings, "the diagnostic")[-1]
    assert "None of ['wheel'] is a joint" in bench.process.output


def command_message(topic, stamp, positions):
    if topic == "joint_trajectory":  # As a servo sends them: one point, one period ahead.
        return trajectory(JOINTS, [(0.004, positions)], stamp=stamp - 0.004)
    if topic == "joint_commands":
        message = JointState(name=list(JOINTS), position=positions)
    else:
        message = JointTrajectoryControllerState(joint_names=list(JOINTS))
        message.reference.positions = positions
    set_seconds(message.header.stamp, stamp)
    return message


def test_it_leaves_the_residuals_of_compare_whichever_topic_brings_the_commands():
    hardware = Hardware(TYPICAL)
    columns = {name: values[250:] for name, values in hardware.record(seed=1, seconds=4.0).items()}
    fitted = hardware.config() | {"fit": {"residuals": {joint: {"effort": 0.06} for joint in JOINTS}}}
    expected = pose_sim.compare(ARM, pose_sim.Log.from_arrays(columns["time"], columns).between(0, 2), fitted)
    commands, positions, efforts = (
        np.column_stack([columns[f"{joint}/{quantity}"] for joint in JOINTS])
        for quantity in ("command", "position", "effort")
    )
    efforts[500:, 1] += 3.0
    with Graph() as graph:
        config = graph.file("fitted.yaml", yaml.safe_dump(fitted))
        parameters = ["--ros-args", "-p", f"robot:={ARM}", "-p", f"config:={config}"]
        graph.start([sys.executable, ROOT / "scripts" / "compare_node", *parameters])
        errors, diagnostics = (
            graph.listen(JointState, f"{NODE}/error"),
            graph.listen(DiagnosticArray, "/diagnostics"),
        )
        topics = ("controller_state", "joint_commands", "joint_trajectory")
        for topic in topics:  # Early, since a best-effort subscriber loses what comes before its discovery.
            graph.publisher(type(command_message(topic, 1, [0.0] * 3)), f"{NODE}/{topic}")
        graph.publisher(JointState, f"{NODE}/measured")
        diagnostics.next()

        def play(topic, start, first, end):
            """The commands run ahead, so that no stall of this process leaves the node without them."""
            for row in range(first, end):
                for ahead in range(row + 25 if row else 0, row + 26):
                    graph.publish(
                        f"{NODE}/{topic}",
                        command_message(topic, start + ahead / 250, commands[ahead].tolist()),
                    )
                state = JointState(
                    name=list(JOINTS), position=positions[row].tolist(), effort=efforts[row].tolist()
                )
                set_seconds(state.header.stamp, start + row / 250)
                graph.publish(f"{NODE}/measured", state)
                if row % 25 == 24 and row > 70:
                    errors.until(
                        lambda message, row=row: seconds(message.header.stamp) > start + (row - 0.5) / 250
                    )

        def level():
            return diagnostics.next().status[0].level

        for start, topic in zip((100, 200, 300), topics, strict=True):  # After such a gap it starts anew.
            errors.clear()
            play(topic, start, 0, 500)
            for field, rms in (("position", expected.position_rms), ("effort", expected.effort_rms)):
                left = np.array([getattr(message, field) for message in errors.messages])
                assert np.sqrt(np.mean(left**2)) == pytest.approx(rms, rel=0.2), topic
            assert level() == DiagnosticStatus.OK
            play(topic, start, 500, 600)  # 0.4 s of the fault.
            assert level() == DiagnosticStatus.WARN
            diagnostics.clear()
            play(topic, start, 600, 700)
            assert level() == DiagnosticStatus.WARN
            assert all("effort of shoulder" in each.status[0].message for each in diagnostics.messages)
