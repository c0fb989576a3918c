"""The services of controller_manager that spawners, `ros2 control`, rqt and MoveIt call."""

import logging
from collections.abc import Callable
from functools import partial
from typing import Any

from controller_manager_msgs import msg, srv

from pose_sim.control.controllers.building import TYPES
from pose_sim.control.controllers.chaining.chainable import ChainableController
from pose_sim.control.controllers.chaining.order import preceding
from pose_sim.control.controllers.controller import Controller, interface_names
from pose_sim.control.controllers.manager import Strictness
from pose_sim.control.controllers.sensor_broadcasters import ForceTorqueBroadcaster
from pose_sim.errors import PoseSimError
from pose_sim.ros.node.loop import Loop
from pose_sim.ros.ros2_control.host import Host
from pose_sim.ros.ros2_control.manager_parameters import ManagerParameters
from pose_sim.ros.ros2_control.spawners import Spawners

logger = logging.getLogger(__name__)

# BEST_EFFORT, STRICT, AUTO and FORCE_AUTO. Any other value is the default, which a parameter can change.
_STRICTNESS: dict[int, Strictness] = {1: "best_effort", 2: "strict", 3: "strict", 4: "force"}
_DEFAULT_STRICTNESS = "defaults.switch_controller.strictness"
_HARDWARE_INTERFACES = ("position", "velocity", "effort")
_LIFECYCLE_ACTIVE = 3


class ManagerServices:
    def __init__(self, host: Host, loop: Loop) -> None:
        self._host, self._loop, self._manager = host, loop, host.manager
        self._parameters, self._spawners = ManagerParameters(host), Spawners(host.node)
        host.serve(srv.ListControllers, "list_controllers", self._list_controllers)
        host.serve(srv.ListControllerTypes, "list_controller_types", self._list_types)
        host.serve(srv.ListHardwareInterfaces, "list_hardware_interfaces", self._list_interfaces)
        host.serve(srv.ListHardwareComponents, "list_hardware_components", self._list_components)
        host.serve(srv.SwitchController, "switch_controller", self._switch)
        host.serve(srv.LoadController, "load_controller", partial(_attempt, self._load))
        for type_name, name, change in (
            ("ConfigureController", "configure_controller", self._manager.configure),
            ("CleanupController", "cleanup_controller", self._manager.clean_up),
            ("UnloadController", "unload_controller", self._manager.unload),
        ):
            if hasattr(srv, type_name):  # Early releases of Jazzy and Kilted cannot clean up.
                host.serve(getattr(srv, type_name), name, partial(_attempt, partial(self._change, change)))

    def _load(self, name: str) -> None:
        self._spawners.progress()
        self._host.load(name, self._parameters.under(name))

    def _change(self, change: Callable[[str], None], name: str) -> None:
        self._loop.call(partial(change, name))

    def _switch(self, request: Any, response: Any) -> Any:
        default = self._parameters.get(_DEFAULT_STRICTNESS) or self._host.declared.get(_DEFAULT_STRICTNESS)
        strictness = _STRICTNESS.get(request.strictness, "strict" if default == "strict" else "best_effort")
        names = request.activate_controllers, request.deactivate_controllers
        try:
            problems = self._loop.call(partial(self._manager.switch, *names, strictness))
            response.ok = True
        except PoseSimError as error:
            problems = [str(error)]
        for problem in problems:
            logger.warning("switch_controller: %s", problem)
        if hasattr(response, "message"):
            response.message = " ".join(problems) or "The controllers were switched."
        return response

    def _list_controllers(self, _: Any, response: Any) -> Any:
        # A spawner keeps its files to itself if it finds its controller loaded, as all are here by default.
        unasked = self._manager.presumed if self._spawners.at_work() else set()
        response.controller = [self._described(each) for each in self._loaded() if each not in unasked]
        return response

    def _loaded(self) -> list[Controller]:
        """Only services change what is listed, so the executor may read it without asking the loop."""
        return [each for each in self._manager.controllers.values() if each.state != "unloaded"]

    def _described(self, controller: Controller) -> Any:
        state = msg.ControllerState(
            name=controller.name,
            type=controller.type,
            state=controller.state,
            claimed_interfaces=controller.claims if controller.state == "active" else [],
            required_command_interfaces=controller.claims,
            required_state_interfaces=[
                *interface_names(controller.joints, controller.state_interfaces),
                *controller.sensor_interfaces,
            ],
            is_chainable=bool(controller.references or controller.exported_states),
            is_chained=any(each.state == "active" for each in preceding(controller, self._loaded())),
            reference_interfaces=list(controller.references.names if controller.references else ()),
            exported_state_interfaces=list(controller.exported_states),
            chain_connections=[
                msg.ChainConnection(name=name, reference_interfaces=claimed)
                for name, claimed in controller.outlet.following.items()
            ],
        )
        if hasattr(state, "update_rate"):
            state.update_rate = controller.update_rate
        return state

    def _list_types(self, _: Any, response: Any) -> Any:
        response.types = list(TYPES)
        response.base_classes = [
            f"controller_interface::{'Chainable' * _is_chainable(builder)}ControllerInterface"
            for builder in TYPES.values()
        ]
        return response

    def _list_interfaces(self, _: Any, response: Any) -> Any:
        """The hardware's, and those that controllers export, which are available while they are active."""
        self._add_hardware_interfaces(response)
        for controller in self._loaded():
            available, prefix = controller.state == "active", f"{controller.name}/"
            for name in controller.references.names if controller.references else ():
                claimed = prefix + name in self._manager.hardware.claimed
                response.command_interfaces.append(
                    msg.HardwareInterface(name=prefix + name, is_available=available, is_claimed=claimed)
                )
            response.state_interfaces += [
                msg.HardwareInterface(name=prefix + name, is_available=available)
                for name in controller.exported_states
            ]
        return response

    def _add_hardware_interfaces(self, response: Any) -> None:
        joints = [joint for joint in self._loop.commander.sim.model.movable_joints if joint.dof_count == 1]
        claimed = self._manager.hardware.claimed
        response.command_interfaces = [
            msg.HardwareInterface(name=name, is_available=True, is_claimed=name in claimed)
            for name in interface_names(
                (joint.name for joint in joints if not joint.mimic), _HARDWARE_INTERFACES
            )
        ]
        exported = {f"{each.name}/{name}" for each in self._loaded() for name in each.exported_states}
        sensed = (name for each in self._manager.controllers.values() for name in each.sensor_interfaces)
        response.state_interfaces = [
            msg.HardwareInterface(name=name, is_available=True)
            for name in (
                *interface_names((joint.name for joint in joints), _HARDWARE_INTERFACES),
                *dict.fromkeys(name for name in sensed if name not in exported),
            )
        ]

    def _list_components(self, _: Any, response: Any) -> Any:
        name = self._loop.commander.sim.model.name
        component = msg.HardwareComponentState(name=name, type="system", plugin_name="pose_sim")
        component.state.id, component.state.label = _LIFECYCLE_ACTIVE, "active"
        self._add_hardware_interfaces(component)
        response.component = [component]
        return response


def _is_chainable(builder: object) -> bool:
    return isinstance(builder, type) and issubclass(builder, ChainableController | ForceTorqueBroadcaster)


def _attempt(change: Callable[[str], None], request: Any, response: Any) -> Any:
    try:
        change(request.name)
        response.ok = True
    except PoseSimError as error:
        logger.warning("The controller %r is left as it was: %s", request.name, error)
    return response
