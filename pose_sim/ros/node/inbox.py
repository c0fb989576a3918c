"""The way from a topic to the loop: messages are checked, refusals counted, and floods thinned."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message

from pose_sim.errors import CommandError, PoseSimError
from pose_sim.ros.compat import unpacking
from pose_sim.ros.node.loop import Job, Loop

logger = logging.getLogger(__name__)

Reader = Callable[[Any], Job | None]

COMMAND_QOS = QoSProfile(depth=1000, reliability=ReliabilityPolicy.RELIABLE)
MAX_MESSAGE_BYTES = 64 << 20

_LOG_INTERVAL = 1.0  # Seconds, before the same complaint is repeated.
_LOGS_PER_INTERVAL = 20
_TOPIC_SHARE = 0.5  # Of the time, that reading and applying the messages of one topic may take.
_TOPIC_BURST = 1.0  # Seconds of such work that a topic may save up.
_LONGEST_TRANSIT = 0.1  # Seconds. A message that seems to have taken longer comes from another clock.


class Inbox:
    def __init__(self, node: Node, loop: Loop) -> None:
        self._node, self._loop = node, loop
        self.refused = 0
        self.skipped = 0
        """Messages of a flood that a newer one overtook before they were read."""
        self.last_refusal = ""
        self._lock = threading.Lock()
        self._logged: set[str] = set()
        self._logged_since = 0.0

    def subscribe(self, message_type: type, topic: str, read: Reader, qos: QoSProfile = COMMAND_QOS) -> Any:
        """`read` checks a message in the executor, and returns the job that applies it."""
        gate = _Topic(
            self, self._node, self._loop, topic, lambda data: read(_deserialized(data, message_type))
        )
        return self._node.create_subscription(message_type, topic, unpacking(gate.receive), qos, raw=True)

    def refuse(self, source: str, error: object) -> None:
        """Counts a refused command, and logs it unless that would repeat or swamp the log."""
        text = f"{source}: {error}"
        with self._lock:
            self.refused += 1
            self.last_refusal = text
            if time.monotonic() - self._logged_since > _LOG_INTERVAL:
                self._logged, self._logged_since = set(), time.monotonic()
            if text in self._logged or len(self._logged) >= _LOGS_PER_INTERVAL:
                return
            self._logged.add(text)
        logger.warning("Refused %s", text)


class _Topic:
    """Takes every message while that is affordable, and beyond that only the newest.

    The executor queues an event for each message that arrives. Unless a flood is cheap to skip, that
    queue grows, and every service waits behind it.
    """

    def __init__(
        self, inbox: Inbox, node: Node, loop: Loop, name: str, read: Callable[[bytes], Job | None]
    ) -> None:
        self._inbox, self._loop, self._name, self._read = inbox, loop, name, read
        self._credit, self._credited = _TOPIC_BURST, time.monotonic()
        self._newest: tuple[bytes, int] | None = None
        self._retry = node.create_timer(0.01, self._serve, clock=Clock(clock_type=ClockType.STEADY_TIME))
        self._retry.cancel()

    def receive(self, data: bytes, info: Mapping[str, int]) -> None:
        overtakes = self._newest is not None
        self._newest = data, info["source_timestamp"]
        if overtakes:
            self._inbox.skipped += 1
        elif not self._try():
            self._retry.reset()

    def _serve(self) -> None:
        if self._newest is None or self._try():
            self._retry.cancel()

    def _try(self) -> bool:
        now = time.monotonic()
        self._credit = min(self._credit + (now - self._credited) * _TOPIC_SHARE, _TOPIC_BURST)
        self._credited = now
        if self._newest is None or self._credit < 0:
            return False
        newest, self._newest = self._newest, None
        self._charged(partial(self._post, *newest))
        return True

    def _post(self, data: bytes, sent: int) -> None:
        job = self._read(data)
        if job is not None and self._loop.wait_for_room():
            age = (time.time_ns() - sent) / 1e9
            self._loop.post(partial(self._charged, job), age if 0 < age < _LONGEST_TRANSIT else 0.0)

    def _charged(self, work: Job) -> None:
        # On a busy machine, what the loop runs short of is wall time. While paused, it has no deadline.
        clock = time.thread_time if self._loop.paused else time.monotonic
        started = clock()
        try:
            work()
        except PoseSimError as error:
            self._inbox.refuse(self._name, error)
        spent = clock() - started
        self._credit = max(
            self._credit - spent, -_TOPIC_BURST / 10
        )  # A stall must not mute the topic for long.


def _deserialized(data: bytes, message_type: type) -> Any:
    if len(data) > MAX_MESSAGE_BYTES:
        raise CommandError(f"The message is over the limit of {MAX_MESSAGE_BYTES >> 20} MiB.")
    try:
        return deserialize_message(data, message_type)
    except (RuntimeError, ValueError) as error:
        raise CommandError(f"The message cannot be decoded: {error}") from None
