"""Puts the controllers on the graph and runs them, until a real controller_manager appears."""

import logging
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from pose_sim.control.controllers.bases.controller import BaseController
from pose_sim.control.controllers.bringup import Bringup
from pose_sim.control.controllers.broadcaster import Broadcaster
from pose_sim.control.controllers.chaining.admittance_controller import AdmittanceController
from pose_sim.control.controllers.chaining.passthrough import PassthroughController
from pose_sim.control.controllers.chaining.pid_controller import PidController
from pose_sim.control.controllers.controller import Controller
from pose_sim.control.controllers.files import MANAGER
from pose_sim.control.controllers.forward import ForwardController
from pose_sim.control.controllers.gripper import GripperController
from pose_sim.control.controllers.manager import Manager
from pose_sim.control.controllers.parameters import Declaration
from pose_sim.control.controllers.reported_state import ReportedState
from pose_sim.control.controllers.sensor_broadcasters import ForceTorqueBroadcaster, ImuBroadcaster
from pose_sim.control.controllers.trajectory_controller import TrajectoryController
from pose_sim.ros.node.frames import Frames
from pose_sim.ros.node.inbox import Inbox
from pose_sim.ros.node.loop import Loop
from pose_sim.ros.ros2_control.base_endpoints import base_endpoints
from pose_sim.ros.ros2_control.chained_endpoints import AdmittanceTopics, PidTopics
from pose_sim.ros.ros2_control.endpoints import Endpoints
from pose_sim.ros.ros2_control.gripper_endpoints import GripperAction, ParallelGripperAction
from pose_sim.ros.ros2_control.sensor_endpoints import ImuTopic, WrenchTopic
from pose_sim.ros.ros2_control.topic_endpoints import BroadcasterTopics, ForwardTopic
from pose_sim.ros.ros2_control.trajectory_endpoints import TrajectoryAction, TrajectoryTopics

logger = logging.getLogger(__name__)

_WATCH_PERIOD = 0.25


class Host:
    def __init__(
        self, node: Node, loop: Loop, inbox: Inbox, bringup: Bringup, state: ReportedState, frames: Frames
    ) -> None:
        self.node, self._loop, self._inbox, self._bringup = node, loop, inbox, bringup
        self._frames = frames
        self.declared = bringup.file.of(MANAGER)
        """controller_manager's parameters, as the file has them."""
        self._endpoints: dict[str, list[Endpoints]] = {}
        self._originals: dict[str, Declaration] = {}
        self._rates: set[int] = set()
        self._services: list[Any] = []
        self._published_step = -1
        self.serving = not self._is_superfluous()
        declarations = bringup.controllers() if self.serving else []
        self.manager = Manager(loop.commander, declarations, bringup.update_rate, state)
        if not self.serving:
            return
        for controller in self.manager.controllers.values():
            self._originals[controller.name] = controller.declaration
            self._expose(controller)
        loop.on_publish.append(self._run_at_a_standstill)
        loop.on_reset.append(self.manager.reset)
        loop.on_shutdown.append(partial(self.manager.withdraw, "The simulation has ended."))
        self._watch = node.create_timer(
            _WATCH_PERIOD, self._yield, clock=Clock(clock_type=ClockType.STEADY_TIME)
        )

    def serve(self, service_type: Any, name: str, respond: Callable[[Any, Any], Any]) -> None:
        """Offers one of controller_manager's services."""
        self._services.append(self.node.create_service(service_type, f"{MANAGER}/{name}", respond))

    def load(self, name: str, entry: Mapping[str, Any]) -> None:
        """`entry` is what a spawner has set for it. If that changes a controller, it is built anew."""
        served = self.manager.controllers.get(name)
        declaration = self._bringup.spawned(name, self._originals.get(name), entry)
        if not served or declaration != served.declaration:
            controller, outdated = self._loop.call(partial(self._replace, declaration))
            for endpoints in outdated:
                endpoints.destroy()
            self._expose(controller)
        self._loop.call(partial(self.manager.load, name))

    def _replace(self, declaration: Declaration) -> tuple[Controller, list[Endpoints]]:
        return self.manager.add(declaration), self._endpoints.pop(declaration.name, [])

    def _expose(self, controller: Controller) -> None:
        self._endpoints[controller.name] = _endpoints_of(
            controller, self.node, self._loop, self._inbox, self._frames
        )
        if (rate := controller.update_rate) not in self._rates:
            self._rates.add(rate)
            self._loop.every(rate, partial(self._run, rate), partial(self._is_needed, rate))
        ignored = controller.declaration.ignored()
        remark = f" These have no effect here: {', '.join(ignored)}." if ignored else ""
        logger.info(
            "Serving the controller %s, %s, at %d Hz.%s", controller.name, controller.state, rate, remark
        )

    def _running(self, rate: int) -> list[Controller]:
        controllers = self.manager.controllers.values()
        return [each for each in controllers if each.update_rate == rate and each.state == "active"]

    def _is_needed(self, rate: int) -> bool:
        """An idle controller that nobody listens to costs nothing, whatever its rate."""
        return any(
            controller.busy or any(each.has_listeners for each in self._endpoints.get(controller.name, ()))
            for controller in self._running(rate)
        )

    def _run(self, rate: int) -> None:
        for controller in self._running(rate):
            controller.update()
            for endpoints in self._endpoints.get(controller.name, ()):
                endpoints.report()

    def _run_at_a_standstill(self) -> None:
        """While paused: so that a goal which is already met ends, and a late subscriber is served."""
        previous, self._published_step = self._published_step, self._loop.commander.steps
        if self._published_step == previous:
            for rate in tuple(self._rates):
                self._run(rate)

    def _is_superfluous(self) -> bool:
        found = (MANAGER, self.node.get_namespace()) in self.node.get_node_names_and_namespaces()
        if found:
            logger.info(
                "A controller_manager is running, so this node serves no controllers. It still publishes "
                "joint_states: give a joint state broadcaster use_local_topics, or remap this node's."
            )
        return found

    def _yield(self) -> None:
        if not self.serving:  # The results of the goals that were aborted have had a period to get out.
            self._watch.cancel()
            while self._endpoints:
                for endpoints in self._endpoints.popitem()[1]:
                    endpoints.destroy()
        elif self._is_superfluous():
            self.serving = False
            while self._services:
                self.node.destroy_service(self._services.pop())
            self._loop.call(partial(self.manager.withdraw, "A controller_manager has taken over."))


def _endpoints_of(
    controller: Controller, node: Node, loop: Loop, inbox: Inbox, frames: Frames
) -> list[Endpoints]:
    if isinstance(controller, BaseController):
        return base_endpoints(controller, node, loop, inbox, frames)
    if isinstance(controller, TrajectoryController):
        actions = (TrajectoryAction(controller, name, node, loop, inbox) for name in controller.actions)
        return [TrajectoryTopics(controller, node, loop, inbox), *actions]
    if isinstance(controller, GripperController):
        server = GripperAction if controller.action_type == "GripperCommand" else ParallelGripperAction
        return [server(controller, name, node, loop, inbox) for name in controller.actions]
    if isinstance(controller, ForwardController | PassthroughController):
        return [ForwardTopic(controller, inbox)]
    if isinstance(controller, ForceTorqueBroadcaster):
        return [WrenchTopic(controller, node, loop)]
    if isinstance(controller, ImuBroadcaster):
        return [ImuTopic(controller, node, loop)]
    if isinstance(controller, AdmittanceController):
        return [AdmittanceTopics(controller, node, loop, inbox)]
    if isinstance(controller, PidController):
        return [PidTopics(controller, node, loop, inbox)]
    assert isinstance(controller, Broadcaster)
    return [BroadcasterTopics(controller, node, loop)]
