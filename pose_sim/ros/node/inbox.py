"""The way from a topic to the loop: messages are checked, refusals counted, and floods thinned."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message

from pose_sim.errors import CommandError, PoseSimError
from pose_sim.ros.node.loop import Job, Loop
from pose_sim.ros.node.messages import nanoseconds
from pose_sim.ros.node.process import LoopNode
from pose_sim.ros.node.subscription import Message, Subscription

logger = logging.getLogger(__name__)

Reader = Callable[[Any], Job | None]

COMMAND_QOS = QoSProfile(depth=1000, reliability=ReliabilityPolicy.RELIABLE)
MAX_MESSAGE_BYTES = 64 << 20

_LOG_INTERVAL = 1.0  # Seconds, before the same complaint is repeated.
_LOGS_PER_INTERVAL = 20
_SHARE = 0.5  # Of the time, that reading and applying messages may take.
_BURST = 1.0  # Seconds of such work that may be saved up.
_ANSWER = 0.005  # Seconds that a command earns if the loop was waiting for it: it is no part of a flood.
_POLL_PERIOD = 0.02
_FEW = 16  # Messages in such a period.
_LONGEST_TRANSIT = 0.1  # Seconds. A message that seems to have taken longer comes from another clock.


@dataclass(eq=False)
class _Topic:
    name: str
    read: Callable[[bytes], Job | None]
    subscription: Subscription = field(init=False)
    waiting: list[Message] = field(default_factory=list)


class Inbox:
    """Takes every message while that is affordable, and beyond that only the newest of a flooded topic.

    The executor queues an event for each message that arrives, and every service waits behind those.
    So once the time for messages is used up, topics are polled instead.
    """

    def __init__(self, node: LoopNode, loop: Loop) -> None:
        self._node, self._loop = node, loop
        self.refused = 0
        self.skipped = 0
        """Messages of a flood that a newer one overtook before they were read."""
        self.last_refusal = ""
        self._lock = threading.Lock()
        self._logged: set[str] = set()
        self._logged_since = 0.0
        self._credit, self._credited = _BURST, time.monotonic()
        self._polled: list[_Topic] = []
        self._timer = node.create_timer(
            _POLL_PERIOD, self._poll, clock=Clock(clock_type=ClockType.STEADY_TIME)
        )
        self._timer.cancel()

    def subscribe(
        self,
        message_type: type,
        name: str,
        read: Reader,
        qos: QoSProfile = COMMAND_QOS,
        *,
        answers: bool = True,
    ) -> Subscription:
        """`read` checks a message in the executor, and returns the job that applies it.

        `answers` is false for a topic that is no controller's output, and so ends no wait in lockstep.
        """

        def job_for(data: bytes) -> Job | None:
            job = read(message := deserialized(data, message_type))
            if not (job and answers and self._loop.pace.lockstep):
                return job
            return partial(
                self._answer, nanoseconds(message.header.stamp) if hasattr(message, "header") else 0, job
            )

        topic = _Topic(name, job_for)
        topic.subscription = Subscription(self._node, message_type, name, qos, partial(self._receive, topic))
        return topic.subscription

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

    def _receive(self, topic: _Topic, message: Message) -> None:
        if topic in self._polled:  # The executor had queued it before.
            self.skipped += max(len(topic.waiting) - _FEW, 0)
            topic.waiting = [*topic.waiting[-_FEW:], message]
        elif self._has_credit():
            self._charged(topic, partial(self._post, topic, message))
        else:
            topic.waiting.append(message)
            topic.subscription.set_polled(True)
            if not self._polled:
                self._timer.reset()
            self._polled.append(topic)

    def _poll(self) -> None:
        if not self._has_credit():
            return
        for topic in self._polled:
            topic.waiting += topic.subscription.take()
        for topic in sorted(self._polled, key=lambda topic: len(topic.waiting)):
            messages, topic.waiting = topic.waiting, []
            calm = len(messages) <= _FEW
            for message in messages:
                if message is messages[-1] or (calm and self._has_credit()):
                    self._charged(topic, partial(self._post, topic, message))
                else:
                    self.skipped += 1
            if calm:
                self._polled.remove(topic)
                topic.subscription.set_polled(False)
        if not self._polled:
            self._timer.cancel()

    def _has_credit(self) -> bool:
        now = time.monotonic()
        self._credit, self._credited = min(self._credit + (now - self._credited) * _SHARE, _BURST), now
        return self._credit >= 0

    def _post(self, topic: _Topic, message: Message) -> None:
        job = topic.read(message.data)
        if job is not None and self._loop.wait_for_room():
            age = (time.time_ns() - message.sent) / 1e9
            self._loop.post(partial(self._charged, topic, job), age if 0 < age < _LONGEST_TRANSIT else 0.0)

    def _answer(self, stamp: int, job: Job) -> None:
        if self._loop.answer(stamp):
            self._credit += _ANSWER
        job()

    def _charged(self, topic: _Topic, work: Job) -> None:
        # On a busy machine, what the loop runs short of is wall time. While paused, it has no deadline.
        clock = time.thread_time if self._loop.paused else time.monotonic
        started = clock()
        try:
            work()
        except PoseSimError as error:
            self.refuse(topic.name, error)
        spent = clock() - started
        self._credit = max(self._credit - spent, -_BURST / 10)  # A stall must not mute the topics for long.


def deserialized(data: bytes, message_type: type) -> Any:
    if len(data) > MAX_MESSAGE_BYTES:
        raise CommandError(f"The message is over the limit of {MAX_MESSAGE_BYTES >> 20} MiB.")
    try:
        return deserialize_message(data, message_type)
    except (RuntimeError, ValueError) as error:
        raise CommandError(f"The message cannot be decoded: {error}") from None
