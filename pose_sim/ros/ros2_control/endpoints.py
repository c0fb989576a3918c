"""What the names of every kind of controller have in common."""

import math
from abc import abstractmethod
from functools import partial
from typing import Any, TypeVar

from rclpy.node import Node

from pose_sim.control.controllers.controller import Goal
from pose_sim.ros.node.goal_server import GoalServer
from pose_sim.ros.node.inbox import Inbox
from pose_sim.ros.node.loop import Loop
from pose_sim.ros.node.outputs import STATE_QOS
from pose_sim.ros.node.subscription import Subscription

GoalT = TypeVar("GoalT", bound=Goal)


class Endpoints:
    """Some of a controller's names on the graph."""

    @property
    def has_listeners(self) -> bool:
        """Whether `report` has something to publish even while the controller has no goal."""
        return False

    def report(self) -> None:
        """Publishes what is due. On the loop's thread."""

    def destroy(self) -> None:
        """Takes the names off the graph."""


class StateTopic(Endpoints):
    """One topic that gets a message in each cycle while it has a subscriber, and any that are listened to."""

    def __init__(self, node: Node, message_type: type, topic: str) -> None:
        self._node, self._publisher = node, node.create_publisher(message_type, topic, STATE_QOS)
        self.subscriptions: list[Subscription] = []

    @abstractmethod
    def message(self) -> Any: ...

    @property
    def has_listeners(self) -> bool:
        return bool(self._publisher.get_subscription_count())

    def report(self) -> None:
        if self.has_listeners:
            self._publisher.publish(self.message())

    def destroy(self) -> None:
        self._node.destroy_publisher(self._publisher)
        for subscription in self.subscriptions:
            subscription.destroy()


class ControllerAction(GoalServer[GoalT], Endpoints):
    action_type: Any

    def __init__(self, controller: Any, name: str, node: Node, loop: Loop, inbox: Inbox) -> None:
        super().__init__(node, inbox, self.action_type, name)
        self._controller, self._loop = controller, loop
        self._reported = -math.inf

    @abstractmethod
    def feedback_message(self, goal: GoalT) -> Any: ...

    def cancel(self, goal: GoalT) -> None:
        self._loop.call(partial(self._controller.cancel, goal))

    def report(self) -> None:
        goal, now = self._controller.goal, self._loop.commander.time
        if (
            goal in self._handles
            and goal.active
            and (now - self._reported) * self._controller.feedback_rate > 0.999
        ):
            self._reported = now
            self.publish_feedback(goal, self.feedback_message(goal))
