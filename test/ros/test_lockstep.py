"""In lockstep the node waits for a controller in another process."""

import re
import sys

import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import WrenchStamped
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger
from support.files import ROOT
from support.graph import seconds

from pose_sim.ros.node.lockstep import Lockstep

COMMANDS = "pose_sim/joint_commands"


def answer(graph, state, position=0.0):
    graph.publish(COMMANDS, JointState(header=state.header, name=["joint1"], position=[position]))


def diagnosed(diagnostics):
    (status,) = diagnostics.next().status
    return {each.key: each.value for each in status.values} | {"message": status.message}


def test_after_the_first_command_each_state_waits_for_one(graph):
    states, diagnostics = (
        graph.listen(JointState, "joint_states"),
        graph.listen(DiagnosticArray, "/diagnostics"),
    )
    graph.start_sim("arm", lockstep=True, lockstep_timeout=0)
    graph.wait(lambda: len(states.messages) > 5, "free running")
    first, second = states.messages[:2]
    answer(graph, first)
    diagnostics.until(lambda message: message.status[0].message == "In lockstep")
    start, seen = float(diagnosed(diagnostics)["simulation_time"]), len(states.messages)

    answer(graph, second)  # Late.
    graph.publish(COMMANDS, JointState(name=["no_such_joint"], position=[0.0]))
    graph.publish("pose_sim/wrench", WrenchStamped())
    for tick in range(1, 21):
        answer(graph, states.latest)
        graph.wait(lambda tick=tick: len(states.messages) >= seen + tick, "the next state")

    values = diagnosed(diagnostics)
    assert len(states.messages) == seen + 20
    assert float(values["simulation_time"]) == pytest.approx(start + 0.2, abs=0.0095)
    assert (values["overruns"], values["lockstep_timeouts"]) == ("0", "0")

    assert graph.set_parameters({"lockstep_timeout": 0.02}).successful
    (status,) = diagnostics.until(lambda message: "No command came" in message.status[0].message).status
    assert int({each.key: each.value for each in status.values}["lockstep_timeouts"]) > 0
    assert graph.set_parameters({"lockstep": False}).successful
    diagnostics.until(lambda message: message.status[0].message == "Running")


def test_a_paused_start_gives_a_feedback_controller_the_same_run_each_time(graph):
    def run(namespace):
        states = graph.listen(JointState, f"{namespace}/joint_states")
        options = {"start_paused": True, "publish_clock": True, "real_time_factor": 0, "lockstep_timeout": 0}
        graph.start_sim("arm", namespace=namespace, lockstep=True, publish_rate=500, **options)
        path = []
        for tick in range(100):
            state = states.until(lambda state, tick=tick: round(seconds(state.header.stamp) * 500) == tick)
            effort = 40 * (0.5 - state.position[0]) - 5 * state.velocity[0]
            graph.publish(f"{namespace}/{COMMANDS}", JointState(name=["joint1"], effort=[effort]))
            if not tick:
                graph.call(Trigger, f"{namespace}/pose_sim/resume")
            path.append(list(state.position))
        return path

    first = run("first")
    assert first[-1][0] > 0.05
    assert run("second") == first


def test_a_sender_whose_clock_is_a_tick_behind_still_answers():
    lockstep = Lockstep()
    lockstep.ask(10)
    lockstep.ask(20)
    assert not lockstep.answer(10) and lockstep.waiting
    assert lockstep.answer(20)

    lockstep.ask(30)
    assert lockstep.answer(20) and not lockstep.waiting


def test_the_quadruped_trots_through_a_push_and_repeats_itself_however_its_controller_sleeps(graph):
    def trot(*arguments):
        example = graph.start(
            [sys.executable, ROOT / "examples/trot.py", *arguments, "--ros-args", "-p", "real_time_factor:=0"]
        )
        assert example.wait() == 0, example.output
        return re.search(
            r"trotted (\S+) m .* strayed (\S+) m(?s:.*)SHA-256 is (\w+)", example.output
        ).groups()

    distance, strayed, digest = trot("--dawdle=3")

    assert float(distance) >= 5
    assert 0.05 < float(strayed) < 0.5
    assert trot("--dawdle=1")[2] == digest
