"""A demonstration over the topics: joint-only, link-only and hybrid tracking, and then a pick."""

import itertools
import math
import os
import sys
import threading
from functools import partial
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.node import Node
from rclpy.parameter import Parameter
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint, MultiDOFJointTrajectory

from pose_sim.control.capacity import per_dof
from pose_sim.errors import ConfigError
from pose_sim.ros.node.demo_pick import FINGER, OBJECTS, Pick
from pose_sim.ros.node.messages import nanoseconds, to_pose
from pose_sim.ros.node.simulator import SimNode
from pose_sim.rotations import Array

PHASES = ("joint-only", "link-only", "hybrid")
PICK = "pick"

_MOTION, _REST = 5.0, 1.5  # Seconds of each phase. The rest is for gains to change, and the arm to settle.
_SHORTEST_INTERVAL = 0.015  # Seconds: every other state, at the default rate.
_AMPLITUDE = 0.35  # Radians, or a quarter of a joint's range if that is less.
_HYBRID_GAINS = {"position.stiffness": 3000.0, "position.damping": 100.0, "rotation.stiffness": 50.0}


class Demonstration(Node):
    """Answers states with the command for their stamp, as a controller would."""

    def __init__(self, target: SimNode, *, picks: bool = False) -> None:
        """`picks` is for the bundled arm."""
        super().__init__("pose_sim_demo", namespace=target.get_namespace(), use_global_arguments=False)
        assert target.loop
        commander, prefix = target.loop.commander, target.get_fully_qualified_name()
        self._sim, self._tip = commander.sim, target.tip_link  # Of the simulator, only its kinematics.
        self._names = [each.name for each in self._sim.model.movable_joints if each.dof_count == 1]
        if not self._names:
            raise ConfigError("The demonstration needs a robot with joints.")
        self._dofs = commander.dofs(self._names)
        self._driven = per_dof(self._sim, "stiffness")[self._dofs] > 0
        self._home = target.loop.call(lambda: commander.setpoint().position)
        lower, upper = per_dof(self._sim, "lower_limit"), per_dof(self._sim, "upper_limit")
        towards_room = np.where(upper - self._home >= self._home - lower, 1.0, -1.0)
        self._swing = np.zeros_like(self._home)
        self._swing[self._dofs] = (towards_room * np.minimum((upper - lower) / 4, _AMPLITUDE))[self._dofs]

        self._pick: Pick | None = None
        if self._sim.model.settings.controller.mode == "implicit":
            # With a cold cache the hybrid phase would spend its time waiting for its kernel.
            slices = {"position": {"stiffness": 1.0}, "rotation": {"stiffness": 1.0}}
            later = {"links": {self._tip: slices}}
            target.loop.when_compiled(lambda: self._sim.prepare(later), lambda: None)
            if picks and self._tip == "tool":
                home = self._sim.link_poses([self._tip], self._home)[0, 0]
                self._pick = Pick(
                    target.loop, target.objects, home, float(self._home[self._sim.dofs(FINGER)][0])
                )
                # Not in the loop's queue, where the hybrid phase's gains would wait behind it.
                compiling = partial(self._sim.prepare, {**later, "objects": OBJECTS})
                thread = threading.Thread(target=compiling, name="demonstration", daemon=True)
                target.loop.when_compiled(lambda: None, thread.start)

        self._phases = itertools.cycle((*PHASES, PICK) if self._pick else PHASES)
        self._start: float | None = None
        self._answered, self._pick_sent = -math.inf, False
        self._phase, self._shown, self._real_time_factor = next(self._phases), -math.inf, "-"
        self._joints = self.create_publisher(JointTrajectory, f"{prefix}/joint_trajectory", 10)
        self._poses = self.create_publisher(PoseStamped, f"{prefix}/target_pose", 10)
        self._links = self.create_publisher(MultiDOFJointTrajectory, f"{prefix}/link_targets", 10)
        self._tuning = self.create_client(SetParametersAtomically, f"{prefix}/set_parameters_atomically")
        self.create_subscription(JointState, target.resolve_topic_name("joint_states"), self._on_state, 1)
        self.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 1)
        print(f"Tracking in ROS domain {os.environ.get('ROS_DOMAIN_ID', '0')}. Ctrl-C ends it.", flush=True)

    def _on_state(self, state: Any) -> None:
        now = nanoseconds(state.header.stamp) / 1e9
        if abs(now - self._answered) < _SHORTEST_INTERVAL:
            return
        self._answered, self._start = now, now if self._start is None else self._start
        if now - self._start >= _REST + (Pick.DURATION if self._phase == PICK else _MOTION):
            self._start = now
            self._enter(next(self._phases))
        if self._pick and self._phase == PICK and not (self._pick.ready and self._tuned.done()):
            self._start = now
        due = abs(now - self._shown) >= (0.1 if sys.stdout.isatty() else 1.0)
        self._shown = now if due else self._shown
        if self._pick and self._phase == PICK:
            self._stack(self._pick, state, now - self._start, due)
        else:
            self._track(state, now - self._start, due)

    def _track(self, state: Any, elapsed: float, show: bool) -> None:
        # There and back, from rest to rest.
        targets = self._home + self._swing * math.sin(math.pi * max(elapsed - _REST, 0.0) / _MOTION) ** 4
        pose = self._sim.link_poses([self._tip], targets)[0, 0]
        if self._phase != "link-only":
            point = JointTrajectoryPoint(positions=targets[self._dofs].tolist())
            self._joints.publish(
                JointTrajectory(header=state.header, joint_names=self._names, points=[point])
            )
        if self._phase == "link-only" or (self._phase == "hybrid" and elapsed > _REST):
            self._poses.publish(PoseStamped(header=state.header, pose=to_pose(pose)))
        if show:
            self._show(self._errors(np.array(state.position), targets, pose))

    def _stack(self, pick: Pick, state: Any, elapsed: float, show: bool) -> None:
        """Sent whole and ahead, since on a busy machine a stream has gaps, which jolt the cube."""
        if elapsed > 0 and not self._pick_sent:
            self._pick_sent = True
            tool, fingers = pick.trajectories(state.header, self._tip, _REST)
            self._links.publish(tool)
            self._joints.publish(fingers)
        if show:
            self._show(pick.progress())

    def _enter(self, phase: str) -> None:
        if "hybrid" in (phase, self._phase) and phase != self._phase:
            gains = [
                Parameter(f"links.{self._tip}.{key}", value=gain * (phase == "hybrid")).to_parameter_msg()
                for key, gain in _HYBRID_GAINS.items()
            ]
            self._tuned = self._tuning.call_async(SetParametersAtomically.Request(parameters=gains))
        if self._pick and phase == PICK:
            self._pick.lay_out()
            self._pick_sent = False
        self._phase = phase

    def _errors(self, measured: Array, targets: Array, pose: Array) -> str:
        positions = targets.copy()
        positions[self._dofs] = measured
        misses = (positions - targets + np.pi) % (2 * np.pi) - np.pi
        joints = (
            "    free"
            if self._phase == "link-only"
            else f"{1e3 * np.abs(misses[self._dofs][self._driven]).max(initial=0):8.3f}"
        )
        tip = 1e3 * np.linalg.norm(self._sim.link_poses([self._tip], positions)[0, 0, :3] - pose[:3])
        return f"joints {joints} mrad  tip {tip:7.3f} mm"

    def _show(self, news: str) -> None:
        line = f"{self._phase:<10}  {news:<36}  real-time factor {self._real_time_factor}"
        print(f"{line}\x1b[K\r" if sys.stdout.isatty() else f"{line}\n", end="", flush=True)

    def _on_diagnostics(self, message: Any) -> None:
        for value in (value for status in message.status for value in status.values):
            if value.key == "real_time_factor":
                self._real_time_factor = value.value

    def destroy_node(self) -> None:
        if sys.stdout.isatty():
            print()  # The shell's prompt goes below the live line.
        super().destroy_node()
