"""A robot with its controllers: what ros2_control's file and MoveIt's list together ask to be served."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from pose_sim.control.controllers.files import MANAGER, ParameterFile
from pose_sim.control.controllers.manager import DEFAULT_UPDATE_RATE
from pose_sim.control.controllers.moveit.bounds import Bounds
from pose_sim.control.controllers.moveit.controller_list import ControllerList
from pose_sim.control.controllers.moveit.discovery import Discovery
from pose_sim.control.controllers.parameters import Declaration
from pose_sim.control.controllers.type_names import BROADCASTER, TRAJECTORY
from pose_sim.errors import ConfigError
from pose_sim.model import Model
from pose_sim.model.notes import Notes


@dataclass(frozen=True)
class Bringup:
    model: Model
    bounds: Mapping[str, Bounds]
    file: ParameterFile
    listed: ControllerList
    moveit: Discovery | None
    notes: Notes
    """What was assumed, or passed over. Asking for the controllers adds to it."""
    file_is_final: bool = False
    """Whether the user named the file, so that MoveIt's list may not add to it."""
    awaited_objects: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """The entries of `objects` whose shapes are to come from MoveIt's planning scene."""

    @property
    def update_rate(self) -> float:
        rate = self.file.of(MANAGER).get("update_rate", DEFAULT_UPDATE_RATE)
        if isinstance(rate, bool) or not isinstance(rate, int | float) or not 1 <= rate < math.inf:
            self.notes.add(
                f"{self.file.path}: update_rate must be a number of 1 or more, not {rate!r}. "
                f"Controllers run at {DEFAULT_UPDATE_RATE} Hz."
            )
            return DEFAULT_UPDATE_RATE
        return rate

    def controllers(self) -> list[Declaration]:
        """In the order in which they get their joints."""
        declared = {name: self.file.declaration(name) for name in self.file.names()}
        called = self.listed.declarations(self.file.namespace)
        if not declared:
            return called or self._default()
        if missing := [each.name for each in called if each.name not in declared]:
            outcome = "are not served" if self.file_is_final else "are served as its list describes them"
            self.notes.add(f"Controllers that MoveIt calls, and {self.file.path} lacks, {outcome}", *missing)
        first = []
        for each in called:
            if own := declared.pop(each.name, None):
                first.append(own if self.file_is_final else replace(own, called=each))
            elif not self.file_is_final:
                first.append(each)
        return [*first, *declared.values()]

    def spawned(self, name: str, original: Declaration | None, entry: Mapping[str, Any]) -> Declaration:
        """A controller that is being loaded, with what a spawner has set under its name on the manager."""
        declared = original or self.file.declaration(name)
        if (
            declared.fault and "params_file" in entry
        ):  # As a parameter, it replaces the one that was at fault.
            declared = replace(declared, fault="")
        loaded = self.file.loaded(declared, entry)
        if not (loaded.type or name == "joint_state_broadcaster"):
            raise ConfigError(loaded.fault or f"No file gives {name!r} a type.")
        return replace(loaded, type=loaded.type or BROADCASTER)

    def _default(self) -> list[Declaration]:
        name, model = "joint_trajectory_controller", self.model
        if self.moveit:
            root = self.moveit.package.root
            self.notes.add(f"No file of {root} declares a controller, so one {name} has every driven joint.")
        simple = [joint.name for joint in model.movable_joints if joint.dof_count == 1 and not joint.mimic]
        gains = {joint: (own.stiffness, own.damping) for joint, own in model.settings.joints.items()}
        driven = [joint for joint in simple if gains[joint] != (0, 0)]  # Automatic ones are still None.
        return (
            [Declaration(name, TRAJECTORY, {"joints": driven}, namespace=self.file.namespace)]
            if driven
            else []
        )
