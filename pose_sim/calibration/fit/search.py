"""The search for the controller and the values that explain some logs."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pose_sim.calibration.alignment import apparent_lag
from pose_sim.calibration.fit.controller import HOLD, ControllerSearch
from pose_sim.calibration.fit.estimation import FEW, Burden, Estimate, Parameter, estimate, evaluated, reduced
from pose_sim.calibration.fit.limits import widened_limits
from pose_sim.calibration.fit.segments import Segment, cut, halved, lag_name
from pose_sim.calibration.fit.selection import Selection
from pose_sim.calibration.fit.solver import Solver, Values
from pose_sim.calibration.fit.uncertainty import deviations, halfway
from pose_sim.calibration.fit.unknowns import Unknowns
from pose_sim.calibration.fit.verdict import require_explained
from pose_sim.model import Model
from pose_sim.recordings.log import Log
from pose_sim.rotations import Array
from pose_sim.simulator import Simulator

_SECONDS = 60.0  # Of motion, for the final values. More tells little that is new.
_TRIAL_SECONDS = 10.0  # Of motion, for choosing between controllers.
_AMPLE = 10_000  # Independent samples in those, from which half as much will do for the final values.

_OTHER_UNITS = Burden(2.5, 0.3)
_ASTRAY = Burden(10.0, 0.05)  # Dropping values has cost more than their derivatives foretold.


class Findings(NamedTuple):
    choices: dict[str, Any]
    values: Values
    """By parameter."""
    settings: dict[str, Any]
    """The same, by dotted key."""
    deviations: dict[str, Array]
    unchanged: list[str]
    unrevealed: list[str]
    assumed: list[str]
    notes: list[str]


class Search:
    """`given` are the dotted keys that the user has set."""

    def __init__(
        self, model: Model, logs: Sequence[Log], given: Collection[str], on_batch: Callable[[str], object]
    ) -> None:
        self._logs, self._given = logs, given
        sim, lags = Simulator(model, device="cpu"), [apparent_lag(log) for log in logs]
        self._all, self._few = (cut(logs, lags, sim.model, seconds) for seconds in (_SECONDS, _TRIAL_SECONDS))
        self._unknowns = Unknowns(sim, self._all)
        self._solver = Solver(model, self._unknowns.joints, on_batch)
        named = {lag_name(index): lags[index] for index, log in enumerate(logs) if log.has_commands}
        self._controllers = ControllerSearch(self._solver, self._unknowns, self._few, named, given)

    def run(self) -> Findings:
        solver, unknowns, segments = self._solver, self._unknowns, self._all
        parameters, values = self._along_motion()
        sensors = {name: value for name, value in values.items() if ".effort_sensor." in name}
        choices: dict[str, Any] = widened_limits(solver.configured(sensors), self._logs, segments)
        if self._controllers.driven:
            best = self._controllers.choose(choices, parameters, values)
            choices, parameters, values = best.choices, list(best.estimate.parameters), best.estimate.values
            segments = halved(segments) if best.estimate.samples > _AMPLE else segments
        parameters += [each for each in unknowns.stribeck() if each not in parameters] + unknowns.links()
        free = solver.solve("all values", choices, parameters, values, segments).estimate
        notes = require_explained(solver.model, segments, free.misfit)

        selection, kept = self._selected(free, choices, segments)
        taken = {HOLD: solver.model.settings.hold} | choices
        calls = [call for call in self._controllers.close_calls if call.taken.items() <= taken.items()]
        rivals = [halfway(*call.values) for call in calls]
        if self._controllers.driven:
            rivals.append((free.values, self._with_short_steps(free, choices, segments)))
        found, doubts = kept.values, deviations(free, kept.values, rivals, solver.naming)
        notes += dict.fromkeys(map(str, calls))
        hidden = unknowns.hidden + [f"the gains of {joint}" for joint in self._controllers.idle]
        verdicts = selection.unchanged, selection.unrevealed + hidden, selection.assumed
        return Findings(choices, found, solver.naming.settings(found), doubts, *verdicts, notes)

    def _selected(
        self, free: Estimate, choices: dict[str, Any], segments: Sequence[Segment]
    ) -> tuple[Selection, Estimate]:
        """Gains that were not revealed are left to the model, unless the logs rule those out."""
        for lenient in (False, True):
            selection = Selection(free, lenient=lenient)
            prediction = self._solver.prediction(
                "the values that matter", choices, list(selection.values), segments
            )
            kept = reduced(prediction, free, selection.kept, selection.scores)
            if not free.beats(kept, _ASTRAY):
                return selection, kept
        return selection, estimate(prediction, kept.parameters, kept.values) if kept.parameters else kept

    def _with_short_steps(
        self, free: Estimate, choices: dict[str, Any], segments: Sequence[Segment]
    ) -> Values:
        """The values that infinitely short steps would find, by Richardson's extrapolation."""
        finer = choices | {"time_step": self._solver.model.settings.time_step / 2}
        prediction = self._solver.prediction("uncertainties", finer, list(free.values), segments)
        residuals = evaluated(prediction, free.parameters, np.tile(free.scores, (FEW, 1)))[0]
        return free.values_at(
            free.scores - 2 * free.covariance @ free.gradient(residuals - free.misfit.residuals)
        )

    def _along_motion(self) -> tuple[list[Parameter], Values]:
        """First values, from efforts along the measured motion: with scales, if they are in other units."""
        unknowns, usual = self._unknowns, self._unknowns.usual()
        if not unknowns.sensed or any(
            joint.enabled for joint in self._solver.model.settings.extra_joints.values()
        ):
            return usual, {}
        segments = [replace(segment, replay=None) for segment in self._few]
        best = self._solver.solve("efforts", {}, usual, {}, segments, rough=True).estimate
        if scales := [scale for scale in unknowns.scales() if scale.name not in self._given]:
            unloaded = [parameter for parameter in usual if not parameter.name.startswith("links.")]
            scaled = self._solver.solve(
                "effort scales", {}, unloaded + scales, {}, segments, rough=True
            ).estimate
            # Scales near 1 would only stand in for errors in the masses.
            surest = scales[int(np.argmin(np.diag(scaled.covariance)[len(unloaded) :]))]
            if not 2 / 3 < scaled.values[surest.name] / surest.centre < 3 / 2 and scaled.beats(
                best, _OTHER_UNITS
            ):
                usual, best = usual + scales, scaled
        # Like a play, a Stribeck curve that is left out would mislead the choice of a controller.
        curved = self._solver.solve(
            "friction", {}, usual + unknowns.stribeck(), best.values, segments
        ).estimate
        kept = Selection(curved).values
        curves = [p for p in unknowns.stribeck() if p.name in kept]
        return usual + curves, {
            p.name: curved.values[p.name] for p in usual + curves
        } if curves else best.values
