"""Where rclpy has no public way, or its releases differ. Nothing else uses a private name of rclpy."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any

from rclpy.action.server import GoalEvent
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.parameter import Parameter

RCLError: type[Exception] = rclpy_implementation.RCLError


def parameter_overrides(node: Node) -> Mapping[str, Parameter]:
    """rclpy lists them only by declaring them, with the wrong descriptors."""
    return dict(node._parameter_overrides)


def mark_executing(goal_handle: Any) -> None:
    """rclpy's execute() wants a callback that lasts as long as the goal."""
    goal_handle._update_state(GoalEvent.EXECUTE)


def mark_canceling(goal_handle: Any) -> None:
    """rclpy lets a goal end as cancelled only at a client's request."""
    goal_handle._update_state(GoalEvent.CANCEL_GOAL)


def take_serialized(subscription: Any) -> tuple[bytes, Mapping[str, int]] | None:
    """The oldest message that waits, and its info. rclpy leaves taking to its executors."""
    with subscription.handle:
        taken: tuple[bytes, Mapping[str, int]] | None = subscription.handle.take_message(
            subscription.msg_type, True
        )
    return taken


def unpacking(callback: Callable[[Any, Any], None]) -> Callable[..., None]:
    """The events executor of Jazzy and Kilted passes a message and its info as one tuple."""

    @wraps(callback)  # rclpy reads from the signature that the info is wanted.
    def call(*arguments: Any) -> None:
        callback(*(arguments[0] if len(arguments) == 1 else arguments))

    return call
