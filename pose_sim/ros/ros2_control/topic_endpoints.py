"""The topics of the controllers that have no action."""

from functools import partial
from typing import Any

import numpy as np
from control_msgs import msg
from rclpy.node import Node
from std_msgs.msg import Float64MultiArray

from pose_sim.control.controllers.broadcaster import Broadcaster
from pose_sim.control.controllers.chaining.passthrough import PassthroughController
from pose_sim.control.controllers.forward import ForwardController
from pose_sim.control.controllers.reported_state import FIELDS
from pose_sim.ros.node.inbox import Inbox
from pose_sim.ros.node.loop import Job, Loop
from pose_sim.ros.node.messages import to_stamp
from pose_sim.ros.node.outputs import STATE_QOS, JointPublisher
from pose_sim.ros.ros2_control.endpoints import Endpoints


class BroadcasterTopics(Endpoints):
    def __init__(self, controller: Broadcaster, node: Node, loop: Loop) -> None:
        self._controller, self._node, self._loop = controller, node, loop
        self._states = self._dynamic = None
        if controller.topic:
            self._states = JointPublisher(node, controller.topic, controller.names)
            self._states.message.header.frame_id = controller.frame_id
        if controller.dynamic_topic and hasattr(msg, "DynamicJointState"):  # It is deprecated after Kilted.
            self._dynamic = node.create_publisher(msg.DynamicJointState, controller.dynamic_topic, STATE_QOS)
        self._publishers = [
            each for each in (self._states.publisher if self._states else None, self._dynamic) if each
        ]

    @property
    def has_listeners(self) -> bool:
        return any(publisher.get_subscription_count() for publisher in self._publishers)

    def report(self) -> None:
        if not self.has_listeners:
            return
        controller, stamp, table = self._controller, self._loop.stamp(), self._controller.read()
        shown = table[[FIELDS.index(field) for field in controller.fields]]
        if not np.isfinite(shown).all():
            return
        if self._states:
            self._states.publish_unchecked(stamp, *table)
        if self._dynamic and self._dynamic.get_subscription_count():
            message = msg.DynamicJointState(joint_names=list(controller.names))
            message.header.stamp, message.header.frame_id = to_stamp(stamp), controller.frame_id
            message.interface_values = [
                msg.InterfaceValue(interface_names=list(controller.fields), values=values)
                for values in shown.T.tolist()
            ]
            self._dynamic.publish(message)

    def destroy(self) -> None:
        for publisher in self._publishers:
            self._node.destroy_publisher(publisher)


class ForwardTopic(Endpoints):
    def __init__(self, controller: ForwardController | PassthroughController, inbox: Inbox) -> None:
        def read(message: Any) -> Job:
            return partial(controller.command, message.data)

        self._subscription = inbox.subscribe(Float64MultiArray, controller.topic, read)

    def destroy(self) -> None:
        self._subscription.destroy()
