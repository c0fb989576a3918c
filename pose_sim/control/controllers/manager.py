"""Which controllers exist, and which of them are active: the part of controller_manager that users see."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Literal

from pose_sim.control.commander import Commander
from pose_sim.control.controllers.controller import Controller
from pose_sim.control.controllers.forward import ForwardController
from pose_sim.control.controllers.gripper import GripperController
from pose_sim.control.controllers.parameters import Declaration, require_ros_name
from pose_sim.control.controllers.trajectory_controller import TrajectoryController
from pose_sim.errors import CommandError, ConfigError, PoseSimError, suggestion

logger = logging.getLogger(__name__)

Builder = Callable[[Declaration, Commander], Controller]
Strictness = Literal["best_effort", "strict", "force"]

TRAJECTORY = "joint_trajectory_controller/JointTrajectoryController"
GRIPPER = "position_controllers/GripperActionController"
PARALLEL_GRIPPER = "parallel_gripper_action_controller/GripperActionController"
BROADCASTER = "joint_state_broadcaster/JointStateBroadcaster"

TYPES: Mapping[str, Builder] = {
    TRAJECTORY: TrajectoryController,
    GRIPPER: GripperController,
    "effort_controllers/GripperActionController": GripperController,
    PARALLEL_GRIPPER: GripperController,
    "forward_command_controller/ForwardCommandController": ForwardController,
    "position_controllers/JointGroupPositionController": partial(ForwardController, interface="position"),
    "velocity_controllers/JointGroupVelocityController": partial(ForwardController, interface="velocity"),
    "effort_controllers/JointGroupEffortController": partial(ForwardController, interface="effort"),
    BROADCASTER: Controller,
}


def build(declaration: Declaration, commander: Commander) -> Controller:
    """A vendor's type is served as the standard one whose class name is part of its own."""
    require_ros_name(declaration.name)
    for name, builder in TYPES.items():
        if name.partition("/")[2] in declaration.type:
            return builder(declaration, commander)
    raise ConfigError(f"its type, {declaration.type}, is not one that the simulator has.")


class Manager:
    """Only the commander's thread may call it."""

    def __init__(self, commander: Commander, declarations: Sequence[Declaration]) -> None:
        """Activates each controller whose joints no earlier one has. Forward controllers come last."""
        self._commander = commander
        self.controllers: dict[str, Controller] = {}
        for declaration in declarations:
            try:
                self.add(declaration)
            except PoseSimError as error:
                logger.warning("The controller %r is not served: %s", declaration.name, error)
        for controller in sorted(
            self.controllers.values(), key=lambda each: isinstance(each, ForwardController)
        ):
            controller.state = "inactive" if _rivals(controller, self._active()) else "active"
        self._presumed = set(self._active())
        """Active although nobody asked for it."""
        self._spawning: set[Controller] = set()

    def add(self, declaration: Declaration) -> Controller:
        controller = self.controllers[declaration.name] = build(declaration, self._commander)
        controller.state = "unloaded"
        return controller

    def update(self) -> None:
        for controller in self.controllers.values():
            controller.update()

    def withdraw(self, reason: str) -> None:
        """Aborts every goal, and takes no more."""
        for controller in self.controllers.values():
            controller.abort(reason)
            controller.state = "unloaded"

    def load(self, name: str) -> None:
        if (controller := self._named(name)).state == "unloaded":
            controller.state = "unconfigured"

    def configure(self, name: str) -> None:
        """An active controller stays so: a spawner cannot know that it was activated at the start."""
        controller = self._loaded(name)
        if controller.state != "active":
            controller.state = "inactive"
        self._spawning.add(controller)

    def clean_up(self, name: str) -> None:
        self._idle(name).state = "unconfigured"

    def unload(self, name: str) -> None:
        self._idle(name).state = "unloaded"

    def switch(self, activate: Sequence[str], deactivate: Sequence[str], strictness: Strictness) -> list[str]:
        """Returns what a best effort left undone. Otherwise that is an error, and nothing changes."""
        active, problems = self._active(), []
        steps = [partial(self._plan_stop, name) for name in deactivate]
        steps += [partial(self._plan_start, name, force=strictness == "force") for name in activate]
        for step in steps:
            try:
                active = step(active)
            except CommandError as error:
                if strictness != "best_effort":
                    raise
                problems.append(str(error))
        for controller in self._active():
            if controller not in active or controller.name in deactivate:
                controller.abort("The controller was deactivated.")
                controller.state = "inactive"
        for controller in active:
            controller.state = "active"
        self._presumed &= {controller for controller in active if controller.name not in activate}
        return problems

    def _plan_stop(self, name: str, active: list[Controller]) -> list[Controller]:
        controller = self._loaded(name)
        if controller.state != "active":
            raise CommandError(f"{name!r} cannot be deactivated: it is {controller.state}.")
        return [other for other in active if other is not controller]

    def _plan_start(self, name: str, active: list[Controller], *, force: bool) -> list[Controller]:
        controller = self._loaded(name)
        if controller.state == "unconfigured":
            raise CommandError(f"{name!r} cannot be activated: it is unconfigured.")
        rivals = _rivals(controller, active)
        for rival in rivals:
            # A spawner's list is the user's own choice, which the guess made at the start must not obstruct.
            if not (force or (controller in self._spawning and rival in self._presumed)):
                raise CommandError(f"{name!r} cannot be activated while {rival.name!r} has its joints.")
        return [other for other in active if other is not controller and other not in rivals] + [controller]

    def _active(self) -> list[Controller]:
        return [controller for controller in self.controllers.values() if controller.state == "active"]

    def _named(self, name: str) -> Controller:
        if name not in self.controllers:
            raise CommandError(f"No controller {name!r} is served. {suggestion(name, self.controllers)}")
        return self.controllers[name]

    def _loaded(self, name: str) -> Controller:
        if (controller := self._named(name)).state == "unloaded":
            raise CommandError(f"{name!r} is not loaded.")
        return controller

    def _idle(self, name: str) -> Controller:
        if (controller := self._loaded(name)).state == "active":
            raise CommandError(f"{name!r} is active. Deactivate it first.")
        return controller


def _rivals(controller: Controller, others: Sequence[Controller]) -> list[Controller]:
    return [
        other for other in others if other is not controller and set(other.joints) & set(controller.joints)
    ]
