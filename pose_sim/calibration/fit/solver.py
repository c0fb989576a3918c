"""Estimates some parameters of a model, under some choices."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pose_sim.calibration.fit.estimation import Estimate, Parameter, estimate
from pose_sim.calibration.fit.naming import Naming
from pose_sim.calibration.fit.prediction import Prediction
from pose_sim.calibration.fit.segments import Segment
from pose_sim.model import Model, unflatten, update_model

Values = dict[str, float]


@dataclass(frozen=True)
class Candidate:
    choices: dict[str, Any]
    """Dotted settings that are not estimated, such as the kind of controller."""
    estimate: Estimate


class Solver:
    def __init__(self, model: Model, joints: Sequence[str], on_batch: Callable[[str], object]) -> None:
        self.model, self._joints, self._on_batch = model, joints, on_batch
        self.naming = Naming(model, joints)

    def configured(self, settings: Mapping[str, Any]) -> Model:
        return update_model(self.model, unflatten(settings))

    def solve(
        self,
        title: str,
        choices: dict[str, Any],
        parameters: Sequence[Parameter],
        start: Values,
        segments: Sequence[Segment],
        *,
        rough: bool = False,
    ) -> Candidate:
        names = [parameter.name for parameter in parameters]
        return Candidate(
            choices,
            estimate(
                self.prediction(title, choices, names, segments),
                parameters,
                start,
                rough=rough,
            ),
        )

    def prediction(
        self, title: str, choices: dict[str, Any], names: Sequence[str], segments: Sequence[Segment]
    ) -> Prediction:
        # Noise and rounding in the encoders would drown the finite differences.
        ideal = {
            f"joints.{joint}.encoder.{key}": 0.0 for joint in self._joints for key in ("noise", "resolution")
        }
        model = self.configured(choices | ideal)
        joints = {
            joint: replace(own, backlash=0.0) if f"joints.{joint}.backlash" in names else own
            for joint, own in model.settings.joints.items()
        }
        model = replace(model, settings=replace(model.settings, joints=joints))
        return Prediction(model, self.naming, names, segments, lambda: self._on_batch(title))
