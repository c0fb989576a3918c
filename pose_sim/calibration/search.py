"""The search for the controller and the values that explain some logs."""

from __future__ import annotations

import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pose_sim.calibration.compare import apparent_lag
from pose_sim.calibration.estimation import Estimate, Parameter, estimate, needed
from pose_sim.calibration.limits import widened_limits
from pose_sim.calibration.log import Log
from pose_sim.calibration.pieces import Piece, cut, lag_name
from pose_sim.calibration.prediction import Prediction
from pose_sim.calibration.replay import commanded_joints, slackened
from pose_sim.calibration.servo import ServoRegression
from pose_sim.calibration.stability import gain_margin
from pose_sim.calibration.unknowns import Unknowns, as_settings
from pose_sim.model import Model, unflatten, update_model
from pose_sim.simulator import Simulator

logger = logging.getLogger(__name__)

MODE, HOLD = "controller.mode", "hold"
FEEDFORWARD, COMPENSATION = "controller.velocity_feedforward", "controller.gravity_compensation"

_SECONDS = 60.0  # Of motion, for the final values. More tells little that is new.
_TRIAL_SECONDS = 10.0  # Of motion, for choosing between controllers.
_LEAST_MARGIN = 1.1

Values = dict[str, float]


@dataclass(frozen=True)
class Candidate:
    choices: dict[str, Any]
    """Dotted settings that are not estimated, such as the kind of controller."""
    estimate: Estimate


class Search:
    """`given` are the dotted keys that the user has set: of the choices, those stay as they are."""

    def __init__(
        self, model: Model, logs: Sequence[Log], given: Collection[str], on_batch: Callable[[str], object]
    ) -> None:
        self._model, self._logs, self._given, self._on_batch = model, logs, given, on_batch
        self._sim = Simulator(model, device="cpu")
        lags = [apparent_lag(log) for log in logs]
        self._lags = {lag_name(index): lags[index] for index, log in enumerate(logs) if log.has_commands}
        self._all, self._few = (
            cut(logs, lags, self._sim.model, seconds) for seconds in (_SECONDS, _TRIAL_SECONDS)
        )
        self._unknowns = Unknowns(self._sim, self._all)
        self.joints = self._unknowns.joints
        commanded = {joint for log in logs for joint in commanded_joints(log)}
        self._driven = [joint for joint in self.joints if joint in commanded]

    def run(self) -> tuple[Candidate, Estimate]:
        """The best candidate, and the estimate that it had while everything was still free."""
        unknowns = self._unknowns
        choices, values = self._sensors_and_mechanics()
        choices |= widened_limits(self._configured(choices), self._logs, self._all)
        parameters = unknowns.mechanics() + unknowns.offsets() + unknowns.payloads()
        if self._driven:
            best = self._with_backlash(self._controller(choices, parameters, values))
            choices, parameters, values = best.choices, list(best.estimate.parameters), best.estimate.values
        free = self._solve("all values", choices, parameters + unknowns.links(), values, self._all).estimate
        kept = needed(free)
        if not kept.parameters:
            return Candidate(choices, kept), free
        return self._solve("the values that matter", choices, kept.parameters, kept.values, self._all), free

    def _sensors_and_mechanics(self) -> tuple[dict[str, Any], Values]:
        """From efforts along the measured motion: scales, if they are in other units, and first values."""
        unknowns = self._unknowns
        if not unknowns.sensed or self._model.extra_joints:
            return {}, {}
        pieces = [replace(piece, replay=None) for piece in self._few]
        parameters = unknowns.mechanics() + unknowns.offsets() + unknowns.payloads()
        plain = self._solve("efforts", {}, parameters, {}, pieces).estimate
        scales = [scale for scale in unknowns.scales() if scale.name not in self._given]
        scaled = (
            self._solve("effort scales", {}, parameters + scales, {}, pieces).estimate if scales else plain
        )
        found = {scale.name: scaled.values[scale.name] for scale in scales}
        far = [abs(scale.score(found[scale.name])) * scale.spread > 0.4 for scale in scales]
        if scaled.beats(plain, 0.3) and 2 * sum(far) > len(far):
            logger.warning("The efforts look like motor current, not N·m: fitting a scale for each joint.")
            return found, scaled.values
        return {}, plain.values

    def _controller(self, choices: dict[str, Any], mechanics: list[Parameter], values: Values) -> Candidate:
        """Starts with the controller that regression likes best, and changes one thing at a time."""
        own = self._model.settings.controller
        sim = Simulator(self._configured(choices | as_settings(values, self.joints)), device="cpu")
        regression = ServoRegression(
            sim, [piece for piece in self._few if piece.replay], self._lags, self._driven
        )
        guesses = {
            (feedforward, compensation): regression.guess(feedforward=feedforward, compensation=compensation)
            for feedforward in ([own.infers_velocity] if FEEDFORWARD in self._given else [True, False])
            for compensation in ([own.gravity_compensation] if COMPENSATION in self._given else [False, True])
        }
        # Between guesses that are nearly as good, the defaults win.
        order = sorted(guesses, key=lambda key: guesses[key].error * 1.1 ** ((not key[0]) + key[1]))
        best = None
        for law in order:
            if guesses[law].error > 1.5 * guesses[order[0]].error:
                break
            start = values | guesses[law].values
            lags = [Parameter(name, start[name], 0.05) for name in self._lags]
            parameters = self._gains(start) + lags + mechanics + self._unknowns.effort_lead()
            if own.mode == "explicit":
                parameters.append(self._unknowns.encoder_delay())
            chosen = choices | {MODE: own.mode, FEEDFORWARD: law[0], COMPENSATION: law[1]}
            trial = self._solve("controller", chosen, parameters, start, self._few)
            best = trial if best is None or trial.estimate.beats(best.estimate, 0.05) else best
        assert best
        return self._with_steps(self._sampled(best))

    def _gains(self, start: Values) -> list[Parameter]:
        names = [f"joints.{joint}.{key}" for joint in self._driven for key in ("stiffness", "damping")]
        logs = [log for log in self._logs if log.has_commands]
        used = {name for name in names for log in logs if name not in slackened(log)}
        return [gain for gain in self._unknowns.gains(self._driven, start, self._given) if gain.name in used]

    def _sampled(self, best: Candidate) -> Candidate:
        """Tries explicit mode, which must be stable in every pose and not only in those of the logs."""
        choices, values = best.choices | {MODE: "explicit"}, best.estimate.values
        if MODE in self._given or self._margin(choices, values) < 0.5:
            return best
        parameters = [*best.estimate.parameters, self._unknowns.encoder_delay()]
        trial = self._solve("explicit mode", choices, parameters, values, self._few)
        stable = self._margin(choices, trial.estimate.values) > _LEAST_MARGIN
        return trial if stable and not best.estimate.beats(trial.estimate, 0.0) else best

    def _with_steps(self, best: Candidate) -> Candidate:
        """Tries a controller that holds each command until the next."""
        interval = max(
            (s.interval for log in self._logs for s in log.quantity("command").values()), default=0.0
        )
        if (
            HOLD in self._given
            or best.choices[FEEDFORWARD]
            or interval < 1.5 * self._model.settings.time_step
        ):
            return best
        values = best.estimate.values
        values |= {name: values[name] - interval / 2 for name in self._lags}
        trial = self._solve(
            "zero-order hold",
            best.choices | {HOLD: "zero_order"},
            best.estimate.parameters,
            values,
            self._few,
        )
        return trial if trial.estimate.beats(best.estimate, 0.01) else best

    def _with_backlash(self, best: Candidate) -> Candidate:
        """Fits the play of joints that have one. If none has, and more than noise is left, tries all."""
        joints, found = self._model.settings.joints, best.estimate
        if known := [joint for joint in self._driven if joints[joint].backlash is not None]:
            return self._solve(
                "backlash",
                best.choices,
                [*found.parameters, *self._unknowns.backlash(known)],
                found.values,
                self._few,
            )
        if (found.independent >= 0.25 * found.counts).all():
            return best
        free = [joint for joint in self._driven if joints[joint].encoder.output_joint is None]
        plays, plain = self._unknowns.backlash(free), best
        for side in ("motor", "output"):
            choices = plain.choices | {f"joints.{joint}.encoder.side": side for joint in free}
            start = found.values | {play.name: 5e-4 for play in plays}
            trial = self._solve("backlash", choices, [*found.parameters, *plays], start, self._few)
            if trial.estimate.beats(found, 0.15) and trial.estimate.beats(best.estimate, 0.0):
                best = trial
        return best

    def _margin(self, choices: Mapping[str, Any], values: Values) -> float:
        rigid = {name: value for name, value in values.items() if not name.endswith(".backlash")}
        return gain_margin(
            Simulator(self._configured({**choices, **as_settings(rigid, self.joints)}), device="cpu"),
            self._driven,
        )

    def _configured(self, settings: Mapping[str, Any]) -> Model:
        return update_model(self._model, unflatten(settings))

    def _solve(
        self,
        title: str,
        choices: dict[str, Any],
        parameters: Sequence[Parameter],
        start: Values,
        pieces: Sequence[Piece],
    ) -> Candidate:
        names = [parameter.name for parameter in parameters]
        # Noise and rounding in the encoders would drown the finite differences.
        ideal = {
            f"joints.{joint}.encoder.{key}": 0.0 for joint in self.joints for key in ("noise", "resolution")
        }
        model = self._configured(choices | ideal)
        joints = {
            joint: replace(own, backlash=0.0) if f"joints.{joint}.backlash" in names else own
            for joint, own in model.settings.joints.items()
        }
        model = replace(model, settings=replace(model.settings, joints=joints))
        prediction = Prediction(model, self.joints, names, pieces, lambda: self._on_batch(title))
        found = estimate(prediction, parameters, start)
        logger.debug("%s %s: RMS %s of %s", title, choices, found.mean_squares**0.5, found.independent)
        return Candidate(choices, found)
