"""What was made of each mesh file, kept for as long as the file stays the same."""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from pose_sim.geometry.files import stamp

T = TypeVar("T")


class Memory(Generic[T]):
    """Forgets what was used longest ago, once it holds more than `most` bytes."""

    def __init__(self, size_of: Callable[[T], int], most: int) -> None:
        self._size_of, self._most, self._size = size_of, most, 0
        self._known: dict[Hashable, T] = {}
        self._lock = threading.Lock()

    def get(self, path: str, options: Hashable, make: Callable[[], T]) -> T:
        key = path, stamp(path), options
        with self._lock:
            if key in self._known:
                self._known[key] = self._known.pop(key)
                return self._known[key]
        made = make()
        with self._lock:
            if key not in self._known:
                self._known[key] = made
                self._size += self._size_of(made)
            while self._size > self._most and len(self._known) > 1:
                self._size -= self._size_of(self._known.pop(next(iter(self._known))))
        return made
