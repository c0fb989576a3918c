"""A slider for each joint. It gives the joint a target, and when left alone it shows the one in force."""

import math
import time
from collections.abc import Callable
from typing import Any

import viser

from pose_sim.model.description import Joint, Model
from pose_sim.viewer.messages import Frame

LEFT_ALONE = 1.0
"""Seconds. A control that users have not touched for this long follows the simulation again."""

_PASSIVE = "No spring drives this joint, so it takes no target. Push its link instead."


def commanded_joints(model: Model) -> list[Joint]:
    """The one-DoF joints that follow no other."""
    return [joint for joint in model.movable_joints if joint.dof_count == 1 and joint.mimic is None]


class JointSlider:
    def __init__(
        self,
        gui: viser.GuiApi,
        model: Model,
        joint: Joint,
        aim: Callable[[str, float], None],
        notice: Callable[[str], None],
    ) -> None:
        self._name, self._dof, self._aim, self._notice = joint.name, model.dofs[joint.name].start, aim, notice
        settings = model.settings.joints[joint.name]
        self._lower, self._upper = _range(joint, float(settings.lower_limit), float(settings.upper_limit))
        self._touched = -math.inf
        self._slider = gui.add_slider(joint.name, self._lower, self._upper, 0.001, self._lower, marks=())
        self._slider.on_update(self._on_update)
        self.id = self._slider._impl.uuid

    def show(self, frame: Frame) -> None:
        passive = not frame.driven[self._dof]
        self._slider.disabled, self._slider.hint = passive, _PASSIVE if passive else None
        if time.monotonic() - self._touched > LEFT_ALONE:
            self._put(round(float(frame.joint_targets[self._dof]), 3))

    def enter(self, text: str) -> None:
        """Takes what was typed into its box."""
        try:
            asked = float(text)
        except ValueError:
            asked = math.nan
        if self._slider.disabled:
            self._notice(_PASSIVE)
        elif math.isfinite(asked):
            self._ask(asked)
        else:
            self._notice(f"{text!r} is not a number, so {self._name} keeps its target.")

    def _put(self, value: float) -> None:
        if self._slider.value != value:
            self._slider.value = value  # type: ignore[misc]  # mypy misses the setter.

    async def _on_update(self, event: viser.GuiEvent[Any]) -> None:
        if event.client and math.isfinite(self._slider.value):  # With no client, it was moved by `_put`.
            self._ask(self._slider.value)

    def _ask(self, asked: float) -> None:
        self._touched = time.monotonic()
        target = min(max(asked, self._lower), self._upper)
        if target != asked:
            self._notice(
                f"{self._name} goes from {self._lower:g} to {self._upper:g}, so {asked:g} became {target:g}."
            )
        self._put(target)
        self._aim(self._name, target)


def _range(joint: Joint, lower: float, upper: float) -> tuple[float, float]:
    """The joint's range in whole thousandths, cut down to what a slider can resolve."""
    reach = 10.0 if joint.type == "prismatic" else 2 * math.pi
    middle = min(max(0.0, lower), upper)
    first, last = math.ceil(1000 * max(lower, middle - reach)), math.floor(1000 * min(upper, middle + reach))
    return first / 1000, max(last, first + 1) / 1000
