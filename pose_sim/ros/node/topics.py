"""The command topics. Each reader checks a message, and returns the job that hands it to the commander."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped, TwistStamped, WrenchStamped
from rclpy.node import Node
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory, MultiDOFJointTrajectory

from pose_sim import rotations
from pose_sim.control import pushes
from pose_sim.control.direct import spread
from pose_sim.control.setpoints.track import LARGEST_VALUE, Samples
from pose_sim.errors import CommandError, suggestion
from pose_sim.ros.node.inbox import Inbox
from pose_sim.ros.node.loop import Job, Loop
from pose_sim.ros.node.messages import (
    joint_samples,
    link_samples,
    nanoseconds,
    pose_sample,
    twist_of,
    wrench_of,
)
from pose_sim.rotations import Array


class CommandTopics:
    def __init__(self, node: Node, loop: Loop, inbox: Inbox) -> None:
        self._node = node
        self._loop, self._inbox, self._commander = loop, inbox, loop.commander
        self._model = loop.commander.sim.model

    def subscribe(self, tip_link: Callable[[], str]) -> None:
        def target_pose(message: Any) -> Job:
            link = tip_link()
            return self._track({link: pose_sample(message.pose, link)}, message.header)

        self._inbox.subscribe(JointTrajectory, "~/joint_trajectory", self.joint_trajectory)
        self._commands = self._inbox.subscribe(JointState, "~/joint_commands", self.joint_commands)
        self._inbox.subscribe(MultiDOFJointTrajectory, "~/link_targets", self._link_targets)
        self._inbox.subscribe(PoseStamped, "~/target_pose", target_pose)
        self._inbox.subscribe(
            TwistStamped, "~/target_twist", lambda message: self._twist(tip_link(), message)
        )
        self._pushes = pushes.Pushes(self._commander)
        self._loop.every(pushes.RATE, self._pushes.renew, self._pushes.busy)
        self._loop.on_reset.append(self._pushes.forget)
        self._inbox.subscribe(WrenchStamped, "~/wrench", self._wrench, answers=False)

    def joint_trajectory(self, message: Any) -> Job:
        dofs, samples = self._commander.dofs(message.joint_names), joint_samples(message)
        stamp = nanoseconds(message.header.stamp)
        return lambda: self._commander.sample(dofs, self._timed(samples, stamp))

    def joint_commands(self, message: Any) -> Job | None:
        if not message.name:
            raise CommandError("The message has no joint names.")
        dofs = self._commander.dofs(message.name)
        fields = [self._commanded(message, interface) for interface in ("position", "velocity", "effort")]
        stamp = nanoseconds(message.header.stamp)
        positions, velocities, efforts = fields
        # Topic-based hardware is silent for as long as the robot does what it was told.
        stands = (message.velocity or message.effort) and not self._node.get_parameter(
            "lapse_on_silence"
        ).value
        renewed = self._commands.senders() if stands else None
        return lambda: self._commander.command(
            dofs, positions, velocities, efforts, self._loop.time_of(stamp), renewed=renewed
        )

    def _commanded(self, message: Any, interface: str) -> Array | None:
        if not len(given := getattr(message, interface)):
            return None
        values = spread(self._model, message.name, interface, given)
        if any(abs(value) > LARGEST_VALUE for value in given):
            wild = np.abs(values) > LARGEST_VALUE
            raise CommandError(
                f"The {interface} for {message.name[int(wild.argmax())]!r} is {values[wild][0]}."
            )
        return values

    def _wrench(self, message: Any) -> Job:
        link, links = message.header.frame_id.lstrip("/"), self._model.link_index
        if link not in links:
            raise CommandError(f"Its frame_id, {link!r:.80}, is no link to push. {suggestion(link, links)}")
        wrench, stamp = wrench_of(message.wrench), nanoseconds(message.header.stamp)
        return lambda: self._pushes.push(link, wrench, self._loop.time_of(stamp))

    def _link_targets(self, message: Any) -> Job:
        return self._track(link_samples(message), message.header)

    def _twist(self, link: str, message: Any) -> Job:
        twist, frame, stamp = (
            twist_of(message.twist),
            self._frame(message.header),
            nanoseconds(message.header.stamp),
        )

        def apply() -> None:
            axes = self._commander.sim.link_pose(frame)[0, 3:] if frame else [0.0, 0.0, 0.0, 1.0]
            in_world = rotations.rotate(axes, twist.reshape(2, 3)).ravel()
            self._commander.jog(link, in_world, self._loop.time_of(stamp))

        return apply

    def _frame(self, header: Any) -> str | None:
        """A link, or None for the world."""
        frame, links = str(header.frame_id).lstrip("/"), self._model.inbound_joint
        # MoveIt and RViz setups call the fixed frame "world", whether or not the URDF has such a link.
        if frame in ("", self._model.world_frame) or (frame == "world" and frame not in links):
            return None
        if frame not in links:
            raise CommandError(f"No frame {frame!r}. {suggestion(frame, [self._model.world_frame, *links])}")
        return frame

    def _track(self, targets: Mapping[str, Samples], header: Any) -> Job:
        frame, stamp = self._frame(header), nanoseconds(header.stamp)

        def apply() -> None:
            timed = {link: self._timed(samples, stamp) for link, samples in targets.items()}
            if frame:
                world_from_frame = self._commander.sim.link_pose(frame)[0]
                timed = {link: _in_world(samples, world_from_frame) for link, samples in timed.items()}
            self._commander.track(timed)

        return apply

    def _timed(self, samples: Samples, stamp: int) -> Samples:
        timed = samples.delayed(self._loop.time_of(stamp))
        if len(timed.times) > 1 and (timed.times[1:] <= timed.times[:-1]).any():
            raise CommandError("The stamp is so far in the past that the points cannot be told apart.")
        return timed


def _in_world(samples: Samples, world_from_frame: Array) -> Samples:
    rates = (
        None
        if rate is None
        else rotations.rotate(world_from_frame[3:], rate.reshape(-1, 2, 3)).reshape(-1, 6)
        for rate in (samples.velocities, samples.accelerations)
    )
    return Samples(samples.times, rotations.compose(world_from_frame, samples.positions), *rates)
