"""Whether one of ros2_control's spawners is bringing controllers up."""

import time

from rclpy.node import Node

_PATIENCE = 5.0  # Seconds. With --unload-on-kill, a spawner stays on the graph long after its work is done.


class Spawners:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._known: set[tuple[str, str]] = set()
        self._deadline = 0.0

    def at_work(self) -> bool:
        """From the first call that sees a spawner, for as long as it goes on loading controllers."""
        present = {
            each for each in self._node.get_node_names_and_namespaces() if each[0].startswith("spawner_")
        }
        if present - self._known:
            self.progress()
        self._known = present
        return bool(present) and time.monotonic() < self._deadline

    def progress(self) -> None:
        self._deadline = time.monotonic() + _PATIENCE
