"""The queue in which other threads leave jobs for the loop."""

import threading
from collections import deque
from typing import Generic, TypeVar

Item = TypeVar("Item")


class Mailbox(Generic[Item]):
    """For any number of senders and one receiver.

    Not a SimpleQueue, whose `get` on CPython 3.11 waits for ever if its timeout ends while it is entered.
    """

    def __init__(self) -> None:
        self._items: deque[Item] = deque()
        self._bell = threading.Event()

    def __len__(self) -> int:
        return len(self._items)

    def put(self, item: Item) -> None:
        self._items.append(item)
        self._bell.set()

    def get(self, timeout: float) -> Item | None:
        """The oldest item, or None if there is none within so many seconds."""
        if not self._items and timeout > 0:
            self._bell.clear()
            if not self._items:  # One that came before the bell was cleared rings no more.
                self._bell.wait(timeout)
        return self._items.popleft() if self._items else None
