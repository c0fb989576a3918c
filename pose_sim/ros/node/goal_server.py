"""An action server for goals that another thread works on and ends."""

from abc import ABC, abstractmethod
from concurrent.futures import Future
from typing import Any, Generic, Protocol, TypeVar

from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.node import Node
from rclpy.qos import QoSProfile

from pose_sim.control.controllers.controller import Result, Status
from pose_sim.errors import PoseSimError
from pose_sim.ros.compat import mark_canceling, mark_executing
from pose_sim.ros.node.inbox import Inbox

_RESULT_TIMEOUT = 10  # Seconds for which a result can still be fetched. Every status message lists it.
_REQUESTS = QoSProfile(depth=1000)  # By default, all but the last ten of a burst are dropped without a word.


class Ending(Protocol):
    @property
    def result(self) -> Future[Result]: ...


GoalT = TypeVar("GoalT", bound=Ending)


class GoalServer(ABC, Generic[GoalT]):
    """A goal starts before it is accepted, so whatever stands in its way is a rejection."""

    def __init__(self, node: Node, inbox: Inbox, action_type: Any, name: str) -> None:
        self._node, self._inbox, self._name = node, inbox, name
        self._handles: dict[GoalT, Any] = {}
        self._started: GoalT
        self._server = ActionServer(
            node,
            action_type,
            name,
            self._finish,
            goal_callback=self._requested,
            handle_accepted_callback=self._accepted,
            cancel_callback=self._cancel_requested,
            goal_service_qos_profile=_REQUESTS,
            result_service_qos_profile=_REQUESTS,
            cancel_service_qos_profile=_REQUESTS,
            result_timeout=_RESULT_TIMEOUT,
        )

    @abstractmethod
    def start(self, request: Any) -> GoalT:
        """Raises a PoseSimError to reject the goal."""

    @abstractmethod
    def cancel(self, goal: GoalT) -> None: ...

    @abstractmethod
    def result_message(self, goal: GoalT, result: Result) -> Any: ...

    def publish_feedback(self, goal: GoalT, feedback: Any) -> None:
        """From any thread."""
        if handle := self._handles.get(goal):
            handle.publish_feedback(feedback)

    def destroy(self) -> None:
        self._server.destroy()

    def _requested(self, request: Any) -> Any:
        try:
            self._started = self.start(request)
        except PoseSimError as error:
            self._inbox.refuse(f"a goal for {self._name}", error)
            return GoalResponse.REJECT
        return GoalResponse.ACCEPT

    def _accepted(self, handle: Any) -> None:
        # The executor has one thread, so this is the goal that was started last.
        goal = self._started
        self._handles[goal] = handle
        mark_executing(handle)
        executor = self._node.executor
        goal.result.add_done_callback(
            lambda _: executor.create_task(self._server.notify_execute, handle, None)
        )

    def _cancel_requested(self, handle: Any) -> Any:
        try:
            self.cancel(self._goal_of(handle))
        except PoseSimError:  # The loop has ended, and the goal with it, or cannot take another job.
            return CancelResponse.REJECT
        return CancelResponse.ACCEPT

    def _goal_of(self, handle: Any) -> GoalT:
        return next(goal for goal, own in self._handles.items() if own is handle)

    def _finish(self, handle: Any) -> Any:
        goal = self._goal_of(handle)
        del self._handles[goal]
        result = goal.result.result()
        if result.status is Status.CANCELED and not handle.is_cancel_requested:
            mark_canceling(handle)
        ends = {
            Status.SUCCEEDED: handle.succeed,
            Status.ABORTED: handle.abort,
            Status.CANCELED: handle.canceled,
        }
        ends[result.status]()
        return self.result_message(goal, result)
