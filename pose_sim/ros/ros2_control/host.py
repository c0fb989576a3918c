"""Puts the controllers on the graph, and takes them off it if a real controller_manager appears."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from pose_sim.control.controllers.controller import Controller
from pose_sim.control.controllers.manager import Manager
from pose_sim.control.controllers.selection import Selection
from pose_sim.ros.node.inbox import Inbox
from pose_sim.ros.node.loop import Loop
from pose_sim.ros.ros2_control.endpoints import Endpoints, endpoints_of

logger = logging.getLogger(__name__)

MANAGER = "controller_manager"
_WATCH_PERIOD = 0.25


class Host:
    def __init__(self, node: Node, loop: Loop, inbox: Inbox, selection: Selection) -> None:
        self._node, self._loop, self._inbox, self._selection = node, loop, inbox, selection
        self._endpoints: list[Endpoints] = []
        self._services: list[Any] = []
        self.serving = not self._is_superfluous()
        declarations = selection.controllers(loop.commander.sim.model) if self.serving else []
        self.manager = Manager(loop.commander, declarations)
        if not self.serving:
            return
        for controller in self.manager.controllers.values():
            self._expose(controller)
            logger.info("Serving the controller %s, %s.", controller.name, controller.state)
        loop.on_tick.append(self.manager.update)
        loop.on_publish.append(self._report)
        loop.on_shutdown.append(partial(self.manager.withdraw, "The simulation has ended."))
        self._watch = node.create_timer(
            _WATCH_PERIOD, self._yield, clock=Clock(clock_type=ClockType.STEADY_TIME)
        )

    def serve(self, service_type: Any, name: str, respond: Callable[[Any, Any], Any]) -> None:
        """Offers one of controller_manager's services."""
        self._services.append(self._node.create_service(service_type, f"{MANAGER}/{name}", respond))

    def load(self, name: str, given_type: str, files: Sequence[str]) -> None:
        if name not in self.manager.controllers:
            declaration = self._selection.spawned(name, given_type, files)
            self._expose(self._loop.call(partial(self.manager.add, declaration)))
        self._loop.call(partial(self.manager.load, name))

    def _expose(self, controller: Controller) -> None:
        self._endpoints.append(endpoints_of(controller, self._node, self._loop, self._inbox))

    def _report(self) -> None:
        for endpoints in self._endpoints:
            endpoints.report()

    def _is_superfluous(self) -> bool:
        found = (MANAGER, self._node.get_namespace()) in self._node.get_node_names_and_namespaces()
        if found:
            logger.info("A controller_manager is running, so this node serves no controllers.")
        return found

    def _yield(self) -> None:
        if not self.serving:  # The results of the goals that were aborted have had a period to get out.
            self._watch.cancel()
            while self._endpoints:
                self._endpoints.pop().destroy()
        elif self._is_superfluous():
            self.serving = False
            while self._services:
                self._node.destroy_service(self._services.pop())
            self._loop.call(partial(self.manager.withdraw, "A controller_manager has taken over."))
