"""Which controllers exist, and which of them are active: the part of controller_manager that users see."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from functools import partial
from typing import Literal

from pose_sim.control.commander import Commander
from pose_sim.control.controllers.building import build, build_for_moveit, shortcomings
from pose_sim.control.controllers.chaining.order import chain, following_first, preceding, require_fitting
from pose_sim.control.controllers.controller import Controller
from pose_sim.control.controllers.forward import ForwardController
from pose_sim.control.controllers.hardware import Hardware
from pose_sim.control.controllers.parameters import Declaration
from pose_sim.control.controllers.reported_state import ReportedState
from pose_sim.errors import CommandError, PoseSimError, suggestion

logger = logging.getLogger(__name__)

Strictness = Literal["best_effort", "strict", "force"]

DEFAULT_UPDATE_RATE = 100


class Manager:
    """Only the commander's thread may call it."""

    def __init__(
        self,
        commander: Commander,
        declarations: Sequence[Declaration],
        update_rate: float = DEFAULT_UPDATE_RATE,
        state: ReportedState | None = None,
    ) -> None:
        """Activates each controller whose joints no earlier one has, with those behind it in its chain.

        Forward controllers come last.
        """
        self.hardware = Hardware(commander, state or ReportedState(commander), update_rate)
        self.controllers: dict[str, Controller] = {}
        """In the order in which they run: each before those that it is chained to."""
        self.warnings: list[str] = []
        """What is not served, or not as it is declared."""
        self._declared = [declaration.name for declaration in declarations]
        for declaration in following_first(declarations):
            self._declare(declaration)
        read = [sensor.name for each in self.controllers.values() for sensor in each.sensors]
        for name in commander.sim.model.settings.sensors:
            if name not in read:
                self._warn(
                    f"sensors.{name} is configured, and no controller reads it. {suggestion(name, read)}"
                )
        active: list[Controller] = []
        for controller in sorted(
            self.controllers.values(),
            key=lambda each: (isinstance(each, ForwardController), self._declared.index(each.name)),
        ):
            needed = [each for each in chain(controller, self.controllers) if each not in active]
            if not any(_share_joints(each, other) for each in needed for other in active):
                active += needed
        self._set_active(active)
        self.presumed = set(active)
        """Active although nobody asked for it."""
        self._spawning: set[Controller] = set()

    def add(self, declaration: Declaration) -> Controller:
        """Unloaded, or else in the state of the controller of that name, which it replaces."""
        controller = build(declaration, self.hardware)
        former = self.controllers.get(controller.name)
        if former and former.moving:
            raise CommandError(
                f"{former.name!r} is moving, so it cannot take new parameters. Deactivate it first."
            )
        require_fitting(controller, self.controllers)
        others = [each for each in self._active() if each is not former]
        stays = former in self._active() and not any(_share_claims(controller, each) for each in others)
        controller.state = (
            "unloaded" if not former else "inactive" if former.state == "active" else former.state
        )
        if former:
            former.abort("The controller was loaded anew.")
            self.presumed = {controller if each is former else each for each in self.presumed}
        self._keep(controller)
        self._set_active([*others, controller] if stays else others)
        return controller

    def reset(self) -> None:
        self.hardware.efforts[:] = 0.0
        for controller in reversed(self.controllers.values()):
            controller.reset()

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
        for names in (deactivate, activate):
            self._require_any_loaded(names)
        active, problems = self._active(), []
        force, order = strictness == "force", {name: rank for rank, name in enumerate(self.controllers)}
        steps = [
            partial(self._plan_stop, name, force=force, restarts=name in activate)
            for name in sorted(deactivate, key=lambda name: order.get(name, -1))
        ]
        steps += [partial(self._plan_start, name, force=force) for name in sorted(activate, key=self._depth)]
        for step in steps:
            try:
                active = step(active)
            except CommandError as error:
                if strictness != "best_effort":
                    raise
                problems.append(str(error))
        self._set_active(active, restarted=deactivate)
        self.presumed &= {controller for controller in self._active() if controller.name not in activate}
        return problems

    def _declare(self, declaration: Declaration) -> None:
        name, source = declaration.name, f"{declaration.source}: " if declaration.source else ""
        try:
            controller, cause = build_for_moveit(declaration, self.hardware)
        except PoseSimError as error:
            self._warn(f"The controller {name!r} is not served: {source}{error}")
            return
        if cause:
            self._warn(f"The controller {name!r} is served as MoveIt's list describes it: {source}{cause}")
        self._keep(controller)

    def _keep(self, controller: Controller) -> None:
        self.hardware.references.pop(controller.name, None)
        if controller.references:
            self.hardware.references[controller.name] = controller.references
        self.controllers = {**self.controllers, controller.name: controller}  # Services read it meanwhile.
        if controller.name not in self._declared:
            self._declared.append(controller.name)
        names = sorted(self.controllers, key=lambda name: (-self._depth(name), self._declared.index(name)))
        self.controllers = {name: self.controllers[name] for name in names}
        for shortcoming in shortcomings(controller, self.hardware.commander.sim.model):
            self._warn(f"The controller {controller.name!r} {shortcoming}")

    def _warn(self, warning: str) -> None:
        self.warnings.append(warning)
        logger.warning("%s", warning)

    def _set_active(self, wanted: Sequence[Controller], restarted: Sequence[str] = ()) -> None:
        """A controller that loses any of its chain is deactivated too."""
        controllers = [each for each in wanted if set(chain(each, self.controllers)) <= set(wanted)]
        for controller in self._active():
            if controller not in controllers or controller.name in restarted:
                controller.abort("The controller was deactivated.")
                controller.state = "inactive"
        self.hardware.claimed = {claim for controller in controllers for claim in controller.claims}
        for controller in reversed(self.controllers.values()):
            if controller in controllers and controller.state != "active":
                controller.state = "active"
                controller.activate()

    def _depth(self, name: str) -> int:
        return len(chain(self.controllers[name], self.controllers)) if name in self.controllers else 0

    def _require_any_loaded(self, names: Sequence[str]) -> None:
        """Even a best effort fails if it knows none of the controllers that it is to start, or to stop."""
        loaded = {name for name, controller in self.controllers.items() if controller.state != "unloaded"}
        if names and loaded.isdisjoint(names):
            self._loaded(names[0])

    def _plan_stop(
        self, name: str, active: list[Controller], *, force: bool, restarts: bool
    ) -> list[Controller]:
        controller = self._loaded(name)
        if controller.state != "active":
            raise CommandError(f"{name!r} cannot be deactivated: it is {controller.state}.")
        if (others := preceding(controller, active)) and not (force or restarts):
            raise CommandError(f"{name!r} cannot be deactivated while {others[0].name!r} is chained to it.")
        return [other for other in active if other is not controller]

    def _plan_start(self, name: str, active: list[Controller], *, force: bool) -> list[Controller]:
        controller = self._loaded(name)
        if controller.state == "unconfigured":
            raise CommandError(f"{name!r} cannot be activated: it is unconfigured.")
        for needed in controller.outlet.following:
            if self.controllers[needed] not in active:
                if not force:
                    raise CommandError(
                        f"{name!r} cannot be activated while {needed!r}, which follows it, is not."
                    )
                active = self._plan_start(needed, active, force=True)
        others = [other for other in active if other is not controller]
        # A spawner's list is the user's own choice, which the guess made at the start must not obstruct.
        spawned = controller in self._spawning
        yielding = [other for other in others if force or (spawned and other in self.presumed)]
        for rival in others:
            if (shared := _share_claims(controller, rival)) and rival not in yielding:
                raise CommandError(f"{name!r} cannot be activated while {rival.name!r} has {shared[0]}.")
        displaced = [other for other in yielding if _share_joints(controller, other)]
        return [other for other in others if other not in displaced] + [controller]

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


def _share_joints(controller: Controller, other: Controller) -> bool:
    return not set(controller.commanded).isdisjoint(other.commanded)


def _share_claims(controller: Controller, other: Controller) -> list[str]:
    return [claim for claim in controller.claims if claim in other.claims]
