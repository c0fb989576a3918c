"""A long run under commands, goals, parameter changes and faults. Memory must stay flat, and every goal end.

python bench/soak.py [--minutes 30]
"""

import argparse
import collections
import contextlib
import math
import signal
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

import numpy as np
import psutil
from control_msgs.action import FollowJointTrajectory
from diagnostic_msgs.msg import DiagnosticArray
from moveit.client import action_client
from rclpy.serialization import serialize_message
from ros import peer as peer_script
from ros.stepped import pose_stamped, values
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger
from support.graph import Graph, trajectory
from trajectory_msgs.msg import JointTrajectory

from pose_sim.paths import default_ament_prefix

ARM = [f"joint{index}" for index in range(1, 8)]
HOME = np.array([0, 0.4, 0, 1.4, 0, 1.3416, 0])
ALLOWED_GROWTH = 5.0  # MB, from the second quarter of the run to the last.

# The machine's clock is not ours to set, so a signal shifts the one that the node reads by an hour, and back.
NODE = """
import signal, sys, time, pose_sim.cli
real, shift = time.time_ns, [0, 3600 * 10**9]
time.time_ns = lambda: real() + shift[0]
signal.signal(signal.SIGUSR1, lambda *_: shift.reverse())
sys.exit(pose_sim.cli.main(["run", "arm"]))
"""


class Soak:
    def __init__(self, graph):
        self.graph, self.rng = graph, np.random.default_rng(0)
        self.process = graph.start([sys.executable, "-c", NODE])
        self.health = graph.listen(DiagnosticArray, "/diagnostics")
        self.state, self.states, self.not_finite, self.goals = None, 0, 0, []
        graph.node.create_subscription(JointState, "joint_states", self.on_state, 100)
        action = "joint_trajectory_controller/follow_joint_trajectory"
        self.client = action_client(graph, FollowJointTrajectory, action)
        graph.wait(self.client.server_is_ready)
        self.events = [self.stream, self.link_target, self.tune, self.bad_messages, self.flood, self.reset]
        self.events += [self.stalled_and_killed_peer, self.stall, self.goal, self.cancel, self.let_finish]
        self.events += [self.clock_jump]

    def on_state(self, state):
        self.state, self.states = state, self.states + 1
        self.not_finite += not math.isfinite(sum(state.position) + sum(state.velocity) + sum(state.effort))

    def goal(self):
        """Starts a goal, which whatever comes next meets in mid-motion."""
        goal = FollowJointTrajectory.Goal()
        target = [*(HOME + self.rng.uniform(-0.4, 0.4, 7)), 0.02]
        goal.trajectory = trajectory([*ARM, "finger_joint"], [(1.5, target, np.zeros(8))])
        self.handle = self.graph.result(self.client.send_goal_async(goal))
        assert self.handle.accepted
        self.goals.append(self.handle.get_result_async())
        time.sleep(0.3)

    def cancel(self):
        self.graph.result(self.handle.cancel_goal_async())

    def let_finish(self):
        self.graph.result(self.goals[-1])

    def stream(self):
        publisher = self.graph.publisher(JointTrajectory, "pose_sim/joint_trajectory")
        for index in range(300):
            publisher.publish(trajectory(ARM, [(0, HOME + 0.2 * math.sin(index / 50))]))
            time.sleep(0.01)

    def link_target(self):
        position = np.array([0.45, 0, 0.4]) + self.rng.uniform(-0.1, 0.1, 3)
        self.graph.publish("pose_sim/target_pose", pose_stamped([*position, 0, 1, 0, 0]))
        time.sleep(2)

    def tune(self):
        changes = {
            "hold": str(self.rng.choice(["zero_order", "first_order", "second_order", "override"])),
            "joints.joint3.friction": self.rng.uniform(0, 0.5),
            "links.tool.payload.mass": self.rng.uniform(0, 1),
        }
        assert self.graph.set_parameters(changes).successful
        assert not self.graph.set_parameters({"joints.joint3.damping": -1.0}).successful

    def bad_messages(self):
        for index in range(50):
            self.graph.publisher(JointTrajectory, "pose_sim/joint_trajectory").publish(
                trajectory([f"joint{index}"], [(0, [math.nan])])
            )

    def flood(self):
        publisher = self.graph.publisher(JointTrajectory, "pose_sim/joint_trajectory")
        message = serialize_message(trajectory(ARM, [(1 + index, HOME) for index in range(10)]))
        for _ in range(20_000):
            with contextlib.suppress(RuntimeError):  # The middleware may time out under it.
                publisher.publish(message)
        time.sleep(1)

    def reset(self):
        assert self.graph.call(Trigger, "pose_sim/reset").success

    def stalled_and_killed_peer(self):
        peer = self.graph.start([sys.executable, peer_script.__file__, "joint7", 0.2])
        self.graph.wait(lambda: abs(self.state.velocity[6] - 0.2) < 1e-3, "the peer's commands")
        peer.popen.send_signal(signal.SIGSTOP)
        time.sleep(4)
        peer.popen.send_signal(signal.SIGCONT)
        time.sleep(0.5)
        peer.stop(signal.SIGKILL)

    def stall(self):
        self.process.popen.send_signal(signal.SIGSTOP)
        time.sleep(1)
        self.process.popen.send_signal(signal.SIGCONT)

    def clock_jump(self):
        for _ in range(2):
            self.process.popen.send_signal(signal.SIGUSR1)
            time.sleep(2)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--minutes", type=float, default=30)
    duration = 60 * parser.parse_args().minutes
    default_ament_prefix()

    with Graph() as graph:
        soak, start, memory = Soak(graph), time.monotonic(), []
        node = psutil.Process(soak.process.pid)
        while time.monotonic() - start < duration or len(memory) < 4:
            for event in soak.events:
                soak.goal()
                event()
            memory.append(node.memory_info().rss / 1e6)
            print(
                f"{(time.monotonic() - start) / 60:5.1f} min  {memory[-1]:6.1f} MB  {len(soak.goals)} goals",
                flush=True,
            )
        health = values(soak.health.next())
        soak.goal()
        status = soak.process.stop(signal.SIGTERM)
        time.sleep(1)

    ends = {4: "succeeded", 5: "cancelled", 6: "aborted"}
    results = collections.Counter(
        ends[goal.result().status] if goal.done() else "lost" for goal in soak.goals
    )
    _, second, _, last = (np.median(quarter) for quarter in np.array_split(memory, 4))
    print(f"Events: {', '.join(event.__name__ for event in soak.events)}\nDiagnostics: {health}")
    print(
        f"Goals: {dict(results)}. States: {soak.states}, not finite: {soak.not_finite}. On SIGTERM: {status}."
    )
    print(
        f"Memory: {second:.1f} MB in the second quarter, {last:.1f} in the last, {max(memory):.1f} at most."
    )
    return int(bool(results["lost"] or soak.not_finite or status or last - second > ALLOWED_GROWTH))


if __name__ == "__main__":
    sys.exit(main())
