"""A base controller's commands, its odometry, and the services that set that."""

import logging
import math
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from control_msgs import srv
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from std_srvs.srv import Empty
from tf2_msgs.msg import TFMessage

from pose_sim.control.controllers.bases import odometry
from pose_sim.control.controllers.bases.controller import BaseController
from pose_sim.control.controllers.parameters import require_sound
from pose_sim.control.setpoints.spline import TIME_TOLERANCE
from pose_sim.errors import PoseSimError
from pose_sim.ros.node.frames import Frames, Odometer, publish_edges
from pose_sim.ros.node.inbox import Inbox
from pose_sim.ros.node.loop import Job, Loop
from pose_sim.ros.node.messages import nanoseconds, to_pose, to_stamp
from pose_sim.ros.node.outputs import STATE_QOS
from pose_sim.ros.ros2_control.base_reports import BaseReports, planar_twist
from pose_sim.ros.ros2_control.endpoints import Endpoints

logger = logging.getLogger(__name__)

_LOOKOUT_PERIOD = 1.0  # Seconds.


def base_endpoints(
    controller: BaseController, node: Node, loop: Loop, inbox: Inbox, frames: Frames
) -> list[Endpoints]:
    wiring = controller.drive.wiring
    # The middleware allows a topic one type. Where both have one name, the file has asked for Twist.
    types = {node.resolve_topic_name(wiring.command): (wiring.command, TwistStamped)}
    if topic := wiring.unstamped_command:
        types[node.resolve_topic_name(topic)] = topic, Twist
    return [
        *(CommandTopic(controller, *each, node, loop, inbox) for each in types.values()),
        OdometryTopics(controller, node, loop, frames),
        OdometryServices(controller, node, loop),
        BaseReports(controller, node, loop),
    ]


class CommandTopic(Endpoints):
    def __init__(
        self, controller: BaseController, topic: str, message_type: type, node: Node, loop: Loop, inbox: Inbox
    ) -> None:
        self._controller, self._node, self._loop = controller, node, loop
        self._topic, self._type = node.resolve_topic_name(topic), message_type.__name__
        self._subscription = inbox.subscribe(message_type, topic, self._read)
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._lookout = node.create_timer(_LOOKOUT_PERIOD, self._look_for_other_types, clock=steady)

    def destroy(self) -> None:
        self._subscription.destroy()
        self._node.destroy_timer(self._lookout)

    def _read(self, message: Any) -> Job:
        is_stamped = isinstance(message, TwistStamped)
        twist, stamp = (message.twist, nanoseconds(message.header.stamp)) if is_stamped else (message, 0)
        for part in ("linear", "angular"):
            for axis in "xyz":
                require_sound(getattr(getattr(twist, part), axis), f"twist's {part}.{axis}")
        wanted = odometry.Twist(twist.linear.x, twist.linear.y, twist.angular.z)
        loop, controller = self._loop, self._controller
        senders = (lambda: True) if controller.drive.wiring.timeout else self._subscription.senders()
        # A stamp in the future counts as now, or the command would outlive its sender.
        return lambda: controller.command(
            wanted, loop.time_of(stamp if stamp <= loop.stamp() else 0), senders
        )

    def _look_for_other_types(self) -> None:
        """Teleoperation and navigation send Twist or TwistStamped, and ROS says nothing of a mismatch."""
        for publisher in self._node.get_publishers_info_by_topic(self._topic):
            if (kind := publisher.topic_type.rpartition("/")[2]) != self._type:
                self._lookout.cancel()
                logger.warning(
                    "%s takes %s, so the %s that %s publishes there is not heard.",
                    self._topic,
                    self._type,
                    kind,
                    publisher.node_name,
                )
                return


class OdometryTopics(Endpoints):
    def __init__(self, controller: BaseController, node: Node, loop: Loop, frames: Frames) -> None:
        self._controller, self._node, self._loop, self._frames = controller, node, loop, frames
        self._wiring = wiring = controller.drive.wiring
        self._odometer = Odometer(
            wiring.prefix + wiring.odom_frame,
            wiring.prefix + wiring.base_frame,
            controller.chassis.link,
            controller.chassis.carrier,
            lambda: controller.state == "active",
        )
        self._message = message = Odometry(child_frame_id=self._odometer.base)
        message.header.frame_id = self._odometer.odom
        message.pose.covariance = np.diag(wiring.pose_variances).ravel()
        message.twist.covariance = np.diag(wiring.twist_variances).ravel()
        self._odometry = node.create_publisher(Odometry, wiring.odometry, STATE_QOS)
        self._tf = node.create_publisher(TFMessage, wiring.tf, STATE_QOS) if wiring.tf else None
        if self._tf and self._tf.topic_name == node.resolve_topic_name("/tf"):
            frames.odometers = [*frames.odometers, self._odometer]
        self._reported = -1.0

    def report(self) -> None:
        now, before = self._loop.commander.time, self._reported
        self._reported = now
        if self._wiring.publish_rate and now != before and self._slot(now) == self._slot(before):
            return
        stamp, estimate, odometer = self._loop.stamp(), self._controller.drive.odometry, self._odometer
        if self._odometry.get_subscription_count():
            self._message.header.stamp, self._message.twist.twist = (
                to_stamp(stamp),
                planar_twist(estimate.twist),
            )
            if self._wiring.has_pose:
                self._message.pose.pose = to_pose(estimate.pose)
            self._odometry.publish(self._message)
        if self._tf and self._tf.get_subscription_count():
            if odometer in self._frames.odometers:
                publish_edges(self._tf, self._frames.odometry_edges(odometer, estimate.pose), stamp)
            else:
                publish_edges(self._tf, [(odometer.odom, odometer.base, estimate.pose)], stamp)

    def destroy(self) -> None:
        self._frames.odometers = [each for each in self._frames.odometers if each is not self._odometer]
        for publisher in filter(None, (self._odometry, self._tf)):
            self._node.destroy_publisher(publisher)

    def _slot(self, time: float) -> int:
        return math.floor((time + TIME_TOLERANCE) * self._wiring.publish_rate)


class OdometryServices(Endpoints):
    def __init__(self, controller: BaseController, node: Node, loop: Loop) -> None:
        self._controller, self._node, self._loop = controller, node, loop
        names = controller.drive.wiring.reports
        offers = {
            "reset_odometry": (Empty, self._reset),
            "set_odometry": (getattr(srv, "SetOdometry", None), self._set),  # Older releases lack it.
        }
        self._services = [
            node.create_service(kind, names[key], respond)
            for key, (kind, respond) in offers.items()
            if kind and key in names
        ]

    def destroy(self) -> None:
        for service in self._services:
            self._node.destroy_service(service)

    def _reset(self, _: Any, response: Any) -> Any:
        with suppress(PoseSimError):  # The simulation has ended, and the response has no way to say so.
            self._loop.call(self._controller.drive.odometry.place)
        return response

    def _set(self, request: Any, response: Any) -> Any:
        try:
            for name in ("x", "y", "yaw"):
                require_sound(getattr(request, name), name)
            self._loop.call(partial(self._controller.drive.odometry.place, request.x, request.y, request.yaw))
            response.success = True
        except PoseSimError as error:
            response.message = str(error)
        return response
