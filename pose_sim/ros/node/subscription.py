"""A command topic's messages, from reliable and best-effort publishers alike, pushed or polled."""

import copy
import logging
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.qos import QoSProfile, ReliabilityPolicy

from pose_sim.ros.compat import take_serialized, unpacking
from pose_sim.ros.node.process import LoopNode

logger = logging.getLogger(__name__)

_ROLL_CALL = 0.1  # Seconds for which a list of the publishers is trusted.


class Message(NamedTuple):
    data: bytes
    sent: int
    """In nanoseconds of wall time."""


class Subscription:
    """Reliable, with a best-effort twin from when a publisher appears that offers no more."""

    def __init__(
        self,
        node: LoopNode,
        message_type: type,
        topic: str,
        qos: QoSProfile,
        receive: Callable[[Message], None],
    ) -> None:
        self._node, self._type, self._topic, self._qos = node, message_type, topic, qos
        self._receive = receive
        self._seen: dict[tuple[int, int], None] = {}
        self._publishers: frozenset[bytes] = frozenset()
        self._listed_at = 0.0
        events = SubscriptionEventCallbacks(incompatible_qos=self._add_twin)
        self.handles = [self._subscribe(qos, event_callbacks=events)]

    def set_polled(self, polled: bool) -> None:
        """While it is polled, messages wait for `take`, and only the newest of them are kept."""
        self._node.set_polled(self.handles, polled)

    def take(self) -> Iterator[Message]:
        for handle in self.handles:
            for _ in range(self._qos.depth):
                if (taken := take_serialized(handle)) is None:
                    break
                if self._is_new(taken[1]):
                    yield Message(taken[0], taken[1]["source_timestamp"])

    def senders(self) -> Callable[[], bool]:
        """A test of whether those who publish on the topic now are all still there."""
        count = max(handle.get_publisher_count() for handle in self.handles)
        if count != len(self._publishers) or time.monotonic() - self._listed_at > _ROLL_CALL:
            self._publishers, self._listed_at = self._list_publishers(), time.monotonic()
        present = self._publishers
        return lambda: bool(present) and present <= self._list_publishers()

    def destroy(self) -> None:
        for handle in self.handles:
            self._node.destroy_subscription(handle)
        self.set_polled(False)
        self.handles = []

    def _list_publishers(self) -> frozenset[bytes]:
        found = self._node.get_publishers_info_by_topic(self.handles[0].topic_name)
        return frozenset(bytes(publisher.endpoint_gid) for publisher in found)

    def _subscribe(self, qos: QoSProfile, **options: Any) -> Any:
        callback = unpacking(self._pushed)
        return self._node.create_subscription(self._type, self._topic, callback, qos, raw=True, **options)

    def _pushed(self, data: bytes, info: Mapping[str, int]) -> None:
        if self._is_new(info):
            self._receive(Message(data, info["source_timestamp"]))

    def _is_new(self, info: Mapping[str, int]) -> bool:
        """A reliable publisher reaches both twins."""
        if len(self.handles) == 1:
            return True
        key = info["source_timestamp"], info["publication_sequence_number"]
        if key in self._seen:
            return False
        self._seen[key] = None
        if len(self._seen) > 2 * self._qos.depth:
            del self._seen[next(iter(self._seen))]
        return True

    def _add_twin(self, event: Any) -> None:
        if not event.last_policy_kind.name.endswith("RELIABILITY"):
            policy = event.last_policy_kind.name.rpartition("_")[2].lower()
            logger.warning(
                "A publisher on %s cannot be heard: its QoS has the wrong %s.", self._topic, policy
            )
        elif len(self.handles) == 1:
            qos = copy.copy(self._qos)
            qos.reliability = ReliabilityPolicy.BEST_EFFORT
            self.handles.append(self._subscribe(qos))
