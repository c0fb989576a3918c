"""The node between real processes: start-up time, at 1 kHz loss, CPU, jitter, delay and a pick, and lockstep.

python bench/node.py [--seconds 20]
"""

import argparse
import gc
import itertools
import math
import struct
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

import numpy as np
import psutil
import rclpy
from moveit import move_group
from rclpy.experimental import EventsExecutor
from rclpy.serialization import serialize_message
from sensor_msgs.msg import JointState
from simulation_interfaces.srv import GetEntityState
from support.files import PANDA
from support.graph import Graph, seconds, trajectory
from trajectory_msgs.msg import JointTrajectory

from pose_sim.paths import default_ament_prefix

RATE = 1000
COMMANDS = "pose_sim/joint_trajectory"


class Recorder:
    """Leaves states in the middleware's queue, which times their arrival, and reads them afterwards.

    An executor would take a good part of the other core, and add its own jitter.
    """

    def __init__(self, graph, depth):
        self._node = rclpy.create_node("recorder", context=graph.context)
        self._subscription = self._node.create_subscription(JointState, "joint_states", lambda _: None, depth)

    def take(self):
        """Each state that has come, with the wall time of its arrival."""
        states = []
        while taken := self._subscription.handle.take_message(JointState, False):
            states.append((taken[1]["received_timestamp"] / 1e9, taken[0]))
        return states


def time_to_first_state(cache):
    with Graph() as graph:
        recorder, start = Recorder(graph, 1000), time.time()
        graph.start_sim(PANDA, env={"POSE_SIM_CACHE": cache})
        return graph.wait(recorder.take)[0][0] - start


def hold_rate(graph, process, recorder, duration, stream_rate):
    """While a sine is streamed to seven joints, if `stream_rate` is not 0. Gives the share of a core."""
    publisher, (*_, (_, state)) = graph.publisher(JointTrajectory, COMMANDS), graph.wait(recorder.take)
    names, home = state.name[:7], np.array(state.position[:7])
    node, states = psutil.Process(process.pid), []
    used, start = sum(node.cpu_times()[:2]), time.time()
    while (elapsed := time.time() - start) < duration:
        if stream_rate:
            swing = 0.1 * (math.cos(2 * math.pi * elapsed / (duration / 4)) - 1)
            publisher.publish(trajectory(names, [(0, home + swing * np.array([1, 1, 1, 1, 1, -1, 1]))]))
        states += recorder.take()
        time.sleep(1 / (stream_rate or 10))
    cpu = (sum(node.cpu_times()[:2]) - used) / elapsed
    time.sleep(0.5)
    report(f"1 kHz, {stream_rate} Hz of commands", node, cpu, states + recorder.take(), start, elapsed)
    return cpu


def pick(duration):
    """Cubes appear in a planning scene, and are picked by friction and put down."""
    with Graph() as graph:
        scene, states = move_group.MoveGroup(graph, [move_group.table()], period=0.25), []
        arguments, height = move_group.panda_arguments(graph), move_group.TABLE_TOP + move_group.SIDE / 2
        process = graph.start_sim(PANDA, move_group.panda_config(), args=arguments, publish_rate=RATE)
        recorder, node = Recorder(graph, 4 * RATE), psutil.Process(process.pid)

        def run(length):
            time.sleep(length)
            states.extend(graph.wait(recorder.take))
            return states[-1][1]

        graph.wait(lambda: "Following the planning scene" in process.output)
        picker, errors = move_group.Picker(graph, scene, run), []
        picker.grip(move_group.OPEN)
        gc.disable()  # A collection among the states would hold up the goals.
        used, start = sum(node.cpu_times()[:2]), time.time()
        while (elapsed := time.time() - start) < duration:
            scene.add(move_group.box(name := f"cube{len(errors)}", (0.45, -0.1, height)))
            picker.reach(name)
            picker.grip(move_group.CLOSED)
            picker.attach(name)
            picker.move(0.45, -0.1, height + 0.1)
            picker.move(0.45, 0.1, height + 0.0005)
            picker.grip(move_group.OPEN)
            picker.detach(name)
            picker.move(0.45, 0.1, height + 0.1)
            found = graph.call(GetEntityState, "get_entity_state", GetEntityState.Request(entity=name))
            errors.append(math.dist(move_group.numbers(found.state.pose)[:3], (0.45, 0.1, height)))
            scene.remove(name)
        cpu = (sum(node.cpu_times()[:2]) - used) / elapsed
        run(0.5)
        gc.enable()
        report(f"1 kHz, {len(errors)} picks", node, cpu, states, start, elapsed)
        stalls = process.output.count("gave that time up")
        print(f"{'':<28} placed within {max(errors) * 1e3:.2f} mm, fell behind real time {stalls} times")


def lockstep(duration, *, raw):
    """Each state is answered at once, with a sine for seven joints. A raw controller converts no message."""
    with Graph() as graph:
        graph.start_sim(PANDA, publish_rate=RATE, publish_clock=True, real_time_factor=0, lockstep=True)
        state = (listener := graph.listen(JointState, "joint_states")).latest
        graph.node.destroy_subscription(listener.subscription)
        swings = np.outer(np.sin(np.linspace(0, math.tau, RATE)), np.eye(7)[0] / 10) + state.position[:7]
        commands = [JointState(name=state.name[:7], position=row) for row in swings.tolist()]
        cycle = itertools.cycle([serialize_message(each) for each in commands] if raw else commands)
        node, stamps = rclpy.create_node("controller", context=graph.context), []
        publisher = node.create_publisher(JointState, "pose_sim/joint_commands", 10)

        def answer(state):
            command = next(cycle)
            if raw:
                command = command[:4] + state[4:12] + command[12:]
            else:
                command.header = state.header
            publisher.publish(command)
            stamps.append(
                np.dot(struct.unpack_from("<iI", state, 4), [1, 1e-9]) if raw else seconds(state.header.stamp)
            )

        node.create_subscription(JointState, "joint_states", answer, 10, raw=raw)
        (executor := EventsExecutor(context=graph.context)).add_node(node)
        for length in (2, duration):  # At first it runs freely.
            stamps.clear()
            end = time.monotonic() + length
            while time.monotonic() < end:
                executor.spin_once(0.1)
        executor.shutdown()
        missed = np.count_nonzero(np.diff(stamps) > 1.5 / RATE)
        title = "Lockstep, raw" if raw else "Lockstep"
        print(f"{title:<28} {len(stamps) / duration:,.0f} ticks a second, {missed} missed")


def report(title, node, cpu, states, start, elapsed):
    within = [(at, state) for at, state in states if 0 <= seconds(state.header.stamp) - start < elapsed]
    loss = max(1 - len(within) / (elapsed * RATE), 0)
    jitter = np.abs(np.diff([at for at, _ in within]) - 1 / RATE)
    print(f"{title:<28} lost {loss:.2%}, CPU {cpu:.1%} of a core,", end=" ")
    print(f"jitter {percentiles(jitter)}, memory {node.memory_info().rss / 1e6:.0f} MB")


def command_delays(graph, recorder, count):
    """From publishing a small jump to the arrival of the first state in which the joint moves."""
    publisher, delays = graph.publisher(JointTrajectory, COMMANDS), []
    for index in range(count):
        time.sleep(0.2 + index % 10 * 1e-4)  # Past a stream's gap, and at every phase of the tick.
        _, before = graph.wait(recorder.take)[-1]
        message = trajectory(before.name[:1], [(0, [before.position[0] + (-1) ** index * 0.01])])
        sent = time.time()
        publisher.publish(message)
        time.sleep(0.05)
        moved = []
        while not moved:
            states = graph.wait(recorder.take)
            moved = [at for at, state in states if (-1) ** index * state.velocity[0] > 0.005]
        delays.append(moved[0] - sent)
    return delays


def percentiles(durations):
    return "p50 {:.3f} ms, p99 {:.3f} ms".format(*np.percentile(durations, [50, 99]) * 1e3)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=20, help="the length of each measurement")
    duration = parser.parse_args().seconds
    default_ament_prefix()

    with tempfile.TemporaryDirectory() as cache:
        cold, warm = time_to_first_state(cache), time_to_first_state(cache)
    print(f"{'First state of a Panda':<28} cold cache {cold:.1f} s, warm {warm:.1f} s")
    with Graph() as graph:
        process, recorder = graph.start_sim(PANDA, publish_rate=RATE), Recorder(graph, 4 * RATE)
        graph.get_parameter("hold")  # Answered once the start-up is over.
        rounds = [[hold_rate(graph, process, recorder, duration / 4, r) for r in (0, 100)] for _ in range(7)]
        cost = np.median([following / holding for holding, following in rounds])
        print(f"{'Following, over holding':<28} {cost:.2f} times the CPU")
        delays = command_delays(graph, recorder, int(10 * duration))
        print(f"{'Command to joint_states':<28} {percentiles(delays)}")
    pick(duration)
    for raw in (False, True):
        lockstep(duration, raw=raw)


if __name__ == "__main__":
    main()
