"""The services of controller_manager that spawners, `ros2 control`, rqt and MoveIt call."""

import logging
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from controller_manager_msgs import msg, srv

from pose_sim.control.controllers.controller import Controller
from pose_sim.control.controllers.manager import TYPES, Strictness
from pose_sim.errors import PoseSimError
from pose_sim.ros.node.loop import Loop
from pose_sim.ros.ros2_control.host import Host
from pose_sim.ros.ros2_control.manager_parameters import ManagerParameters

logger = logging.getLogger(__name__)

_STRICTNESS: dict[int, Strictness] = {2: "strict", 3: "strict", 4: "force"}  # STRICT, AUTO and FORCE_AUTO.
_HARDWARE_INTERFACES = ("position", "velocity", "effort")
_LIFECYCLE_ACTIVE = 3


class ManagerServices:
    def __init__(self, host: Host, loop: Loop) -> None:
        self._host, self._loop, self._manager = host, loop, host.manager
        self._parameters = ManagerParameters(host)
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
        given_type, files = (self._parameters.texts(f"{name}.{key}") for key in ("type", "params_file"))
        self._host.load(name, "".join(given_type), files)

    def _change(self, change: Callable[[str], None], name: str) -> None:
        self._loop.call(partial(change, name))

    def _switch(self, request: Any, response: Any) -> Any:
        strictness = _STRICTNESS.get(request.strictness, "best_effort")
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
        # Only services change what is listed, so the executor may read it without asking the loop.
        loaded = [each for each in self._manager.controllers.values() if each.state != "unloaded"]
        response.controller = [self._described(controller) for controller in loaded]
        return response

    def _described(self, controller: Controller) -> Any:
        state = msg.ControllerState(
            name=controller.name,
            type=controller.type,
            state=controller.state,
            claimed_interfaces=_claimed(controller),
            required_command_interfaces=_interfaces(controller.joints, controller.command_interfaces),
            required_state_interfaces=_interfaces(controller.joints, controller.state_interfaces),
        )
        if hasattr(state, "update_rate"):
            state.update_rate = min(round(1 / self._loop.commander.sim.time_step), 0xFFFF)
        return state

    def _list_types(self, _: Any, response: Any) -> Any:
        response.types = list(TYPES)
        response.base_classes = ["controller_interface::ControllerInterface"] * len(TYPES)
        return response

    def _list_interfaces(self, _: Any, response: Any) -> Any:
        joints = [joint for joint in self._loop.commander.sim.model.movable_joints if joint.dof_count == 1]
        claimed = {name for controller in self._manager.controllers.values() for name in _claimed(controller)}
        response.command_interfaces = [
            msg.HardwareInterface(name=name, is_available=True, is_claimed=name in claimed)
            for name in _interfaces((joint.name for joint in joints if not joint.mimic), _HARDWARE_INTERFACES)
        ]
        response.state_interfaces = [
            msg.HardwareInterface(name=name, is_available=True)
            for name in _interfaces((joint.name for joint in joints), _HARDWARE_INTERFACES)
        ]
        return response

    def _list_components(self, request: Any, response: Any) -> Any:
        name = self._loop.commander.sim.model.name
        component = msg.HardwareComponentState(name=name, type="system", plugin_name="pose_sim")
        component.state.id, component.state.label = _LIFECYCLE_ACTIVE, "active"
        response.component = [self._list_interfaces(request, component)]
        return response


def _attempt(change: Callable[[str], None], request: Any, response: Any) -> Any:
    try:
        change(request.name)
        response.ok = True
    except PoseSimError as error:
        logger.warning("The controller %r is left as it was: %s", request.name, error)
    return response


def _claimed(controller: Controller) -> list[str]:
    return (
        _interfaces(controller.joints, controller.command_interfaces) if controller.state == "active" else []
    )


def _interfaces(joints: Iterable[str], kinds: tuple[str, ...]) -> list[str]:
    return [f"{joint}/{kind}" for joint in joints for kind in kinds]
