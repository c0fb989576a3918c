"""A node's process: its executor, its log, and a clean end on SIGINT and SIGTERM."""

import gc
import logging
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import rclpy
from rclpy.executors import Executor
from rclpy.experimental import EventsExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from pose_sim.errors import ConfigError
from pose_sim.ros.compat import RCLError
from pose_sim.ros.node.loop import Loop

_FAREWELL = 0.2  # Seconds for the results of aborted goals to get out.


class LoopNode(Node):
    """A node that steps a simulator, once it has a robot."""

    loop: Loop | None = None
    companions: Sequence[Node] = ()
    """Other nodes of the same process."""
    loading = False
    """Whether a callback is loading a robot, which a signal may then cut short."""
    _polled: frozenset[Any] = frozenset()

    @property
    def subscriptions(self) -> Iterator[Any]:
        """Those that the executor serves."""
        return (each for each in super().subscriptions if each not in self._polled)

    def set_polled(self, subscriptions: Sequence[Any], polled: bool) -> None:
        """Hides subscriptions from the executor, or hands them back to it."""
        self._polled = self._polled.union(subscriptions) if polled else self._polled.difference(subscriptions)
        self.executor.wake()

    def create_publisher(self, *arguments: Any, **options: Any) -> Any:
        """A publisher that loses a message, rather than end the simulation, if the middleware times out."""
        publisher = super().create_publisher(*arguments, **options)
        publish = publisher.publish

        def publish_or_lose(message: object) -> None:
            try:
                publish(message)
            except RCLError as error:
                text = f"A message on {publisher.topic_name} was lost: {error}"
                self.get_logger().warning(text, throttle_duration_sec=1.0)

        publisher.publish = publish_or_lose
        return publisher


def run_node(build: Callable[[], LoopNode], ros_args: Sequence[str]) -> int:
    """Builds the node, and spins until the process is told to end."""
    # A callback that keeps the GIL would otherwise hold up the loop for 5 ms at a time.
    sys.setswitchinterval(0.0002)
    try:
        rclpy.init(args=["pose_sim", *ros_args], signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise ConfigError(f"ROS did not start: {error}") from None
    try:
        _handle_signals(signal.default_int_handler)
        with _ros_logging() as log:
            node = build()
            log.target = node.get_logger()
            _spin(node)
    except KeyboardInterrupt:  # While the robot was still loading.
        pass
    finally:
        _handle_signals(signal.SIG_IGN)
        rclpy.try_shutdown()
    return 0


def _spin(node: LoopNode) -> None:
    signals: list[int] = []

    def on_signal(number: int, _: object) -> None:
        signals.append(number)
        if node.loading and len(signals) == 1:
            raise KeyboardInterrupt

    _handle_signals(on_signal)
    executor: Executor = EventsExecutor()
    for each in (node, *node.companions):
        executor.add_node(each)
    # What exists by now lives for good. Scanning it in every full collection would stall the loop.
    gc.freeze()
    try:
        while not signals and not (node.loop and node.loop.failure):
            executor.spin_once(timeout_sec=0.1)
    finally:
        if node.loop:
            node.loop.stop()
            deadline = time.monotonic() + _FAREWELL
            while (left := deadline - time.monotonic()) > 0:
                executor.spin_once(timeout_sec=left)
        executor.shutdown()
        for each in (node, *node.companions):
            each.destroy_node()
    if node.loop and node.loop.failure:
        raise node.loop.failure


def _handle_signals(handler: "signal._HANDLER") -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handler)


class _RosHandler(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.target = rclpy.logging.get_logger("pose_sim")

    def emit(self, record: logging.LogRecord) -> None:
        # rclpy insists that one line of code always logs at one severity.
        if record.levelno >= logging.ERROR:
            self.target.error(self.format(record))
        elif record.levelno >= logging.WARNING:
            self.target.warning(self.format(record))
        else:
            self.target.info(self.format(record))


@contextmanager
def _ros_logging() -> Iterator[_RosHandler]:
    logger, handler = logging.getLogger("pose_sim"), _RosHandler()
    logger.addHandler(handler)
    logger.propagate = False
    try:
        yield handler
    finally:
        logger.removeHandler(handler)
        logger.propagate = True
