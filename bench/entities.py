"""Spawns and deletes boxes while the node publishes. No state may be lost, nor memory grow.

python bench/entities.py [--count 1000] [--rate 1000]
"""

import argparse
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

import numpy as np
import psutil
from rclpy.serialization import deserialize_message
from ros.world import UPRIGHT, WITH_CONTACT, Entities
from sensor_msgs.msg import JointState
from simulation_interfaces.msg import Result
from support.graph import Graph, seconds

from pose_sim.paths import default_ament_prefix

ALIVE = 10  # Boxes on the ground at any time.
ALLOWED_GROWTH = 5.0  # MB, from the end of the first fifth of the run.


def spread(durations):
    return " / ".join(f"{value:.1f}" for value in 1e3 * np.percentile(durations, [50, 99, 100]))


def run(graph, count, rate):
    process = graph.start_sim("arm", {**WITH_CONTACT, "ground": {}}, publish_rate=rate, publish_clock=True)
    world, received, spawns, deletes, memory = Entities(graph), [], [], [], []
    graph.node.create_subscription(
        JointState, "joint_states", lambda data: received.append((time.monotonic(), data)), 1000, raw=True
    )
    graph.wait(lambda: len(received) > rate and world.names)
    received.clear()
    for number in range(count + ALIVE):
        if number >= ALIVE:
            started = time.monotonic()
            assert world.delete(f"box_{number - ALIVE}").result == Result.RESULT_OK
            deletes.append(time.monotonic() - started)
        if number < count:
            started, pose = time.monotonic(), [1, 0.2 * (number % ALIVE), 0.06, *UPRIGHT]
            assert world.spawn(f"box_{number}", pose=pose).result.result == Result.RESULT_OK
            spawns.append(time.monotonic() - started)
            memory.append(psutil.Process(process.pid).memory_info().rss / 1e6)

    arrivals, states = zip(*list(received), strict=True)
    stamps = [seconds(deserialize_message(state, JointState).header.stamp) for state in states]
    lost = round(rate * (stamps[-1] - stamps[0])) + 1 - len(stamps)
    factor = (stamps[-1] - stamps[0]) / (arrivals[-1] - arrivals[0])
    print(f"p50 / p99 / worst, in ms: spawn {spread(spawns)}, delete {spread(deletes)}")
    print(f"between states {spread(np.diff(arrivals))}")
    print(f"{lost} of {len(stamps):,} lost; real-time factor {factor:.3f}")
    print(f"memory {memory[count // 5]:.1f} MB after {count // 5} spawns, {memory[-1]:.1f} MB after {count}")
    return not lost and memory[-1] - memory[count // 5] < ALLOWED_GROWTH


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--rate", type=int, default=1000, choices=(100, 500, 1000))
    default_ament_prefix()
    with Graph() as graph:
        sys.exit(not run(graph, **vars(parser.parse_args())))
