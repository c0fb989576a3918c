"""The search for the controller and the values that explain some logs."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pose_sim.analysis.stability import gain_margin
from pose_sim.calibration.alignment import apparent_lag
from pose_sim.calibration.compare.comparison import LONGEST_DELAY
from pose_sim.calibration.fit.estimation import Burden, Estimate, Parameter, estimate, mean_squares, needed
from pose_sim.calibration.fit.limits import widened_limits
from pose_sim.calibration.fit.prediction import Prediction
from pose_sim.calibration.fit.segments import Segment, cut, lag_name
from pose_sim.calibration.fit.servo import ServoRegression
from pose_sim.calibration.fit.unknowns import ENCODER_DELAY, Unknowns, as_settings
from pose_sim.calibration.replay import commanded_joints, modes_of
from pose_sim.model import Model, unflatten, update_model
from pose_sim.recordings.log import Log
from pose_sim.simulator import Simulator
from pose_sim.simulator.modes import Mode

MODE, HOLD = "controller.mode", "hold"
FEEDFORWARD, COMPENSATION = "controller.velocity_feedforward", "controller.gravity_compensation"

_SECONDS = 60.0  # Of motion, for the final values. More tells little that is new.
_TRIAL_SECONDS = 10.0  # Of motion, for choosing between controllers.
_SAFE_MARGIN = 2.0

# A real controller is none of ours, and an odd one can fit one motion a little better by luck.
_BETTER, _MUCH_BETTER = Burden(2.5), Burden(12.0, 0.015)
_OTHER_UNITS = Burden(2.5, 0.3)
_PLAYS = (1e-4, 0.03)  # rad.
_PLAY_GAIN = 0.6  # What a play must leave of a joint's mean squares, multiplied together.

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
        parameters, values = self._along_motion()
        sensors = {name: value for name, value in values.items() if ".effort_sensor." in name}
        choices: dict[str, Any] = widened_limits(self._configured(sensors), self._logs, self._all)
        if self._driven:
            # A play that is left out would have the finer choices make up for it.
            best = self._timing(self._with_backlash(self._control_law(choices, parameters, values)))
            choices, parameters, values = best.choices, list(best.estimate.parameters), best.estimate.values
        free = self._solve("all values", choices, parameters + unknowns.links(), values, self._all).estimate
        kept = needed(free)
        if not kept.parameters:
            return Candidate(choices, kept), free
        return self._solve("the values that matter", choices, kept.parameters, kept.values, self._all), free

    def _along_motion(self) -> tuple[list[Parameter], Values]:
        """First values, from efforts along the measured motion: with scales, if they are in other units."""
        unknowns, usual = self._unknowns, self._unknowns.usual()
        if not unknowns.sensed or any(joint.enabled for joint in self._model.settings.extra_joints.values()):
            return usual, {}
        segments = [replace(segment, replay=None) for segment in self._few]
        plain = self._solve("efforts", {}, usual, {}, segments).estimate
        if scales := [scale for scale in unknowns.scales() if scale.name not in self._given]:
            unloaded = [parameter for parameter in usual if not parameter.name.startswith("links.")]
            scaled = self._solve("effort scales", {}, unloaded + scales, {}, segments).estimate
            values, deviations = scaled.values, scaled.deviations()
            # Scales near 1 would only stand in for errors in the masses.
            surest = min(scales, key=lambda scale: deviations[scale.name] / values[scale.name])
            if not 2 / 3 < values[surest.name] / surest.centre < 3 / 2 and scaled.beats(plain, _OTHER_UNITS):
                return usual + scales, values
        return usual, plain.values

    def _control_law(self, choices: dict[str, Any], mechanics: list[Parameter], values: Values) -> Candidate:
        """With or without feedforward and gravity compensation: the best of those that regression likes."""
        own = self._model.settings.controller
        sim = Simulator(self._configured(choices | as_settings(values, self.joints)), device="cpu")
        regression = ServoRegression(
            sim, [segment for segment in self._few if segment.replay], self._lags, self._driven
        )
        guesses = {
            (feedforward, compensation): regression.guess(feedforward=feedforward, compensation=compensation)
            for feedforward in ([own.infers_velocity] if FEEDFORWARD in self._given else [True, False])
            for compensation in ([own.gravity_compensation] if COMPENSATION in self._given else [False, True])
        }
        least, best = min(guess.error for guess in guesses.values()), None
        for law in (law for law, guess in guesses.items() if guess.error <= 1.5 * least):
            start = values | guesses[law].values
            lags = [Parameter(name, start[name], 0.05) for name in self._lags]
            parameters = self._gains(start) + lags + mechanics + self._unknowns.effort_lead()
            if own.mode == "explicit":
                parameters.append(self._unknowns.encoder_delay())
            chosen = choices | {MODE: own.mode, FEEDFORWARD: law[0], COMPENSATION: law[1]}
            trial = self._solve("controller", chosen, parameters, start, self._few)
            if any(name.endswith(".stiffness") for name in start.keys() & set(self._given)):
                # The user's own values may lie in a better valley than the guess.
                delays = {name: float(own.delay) for name in self._lags if abs(start[name]) < LONGEST_DELAY}
                other = self._solve("controller", chosen, parameters, delays, self._few)
                trial = trial if trial.estimate.beats(other.estimate, _BETTER) else other
            if best is None or trial.estimate.beats(
                best.estimate, _BETTER if law[0] == best.choices[FEEDFORWARD] else _MUCH_BETTER
            ):
                best = trial
        assert best
        return best

    def _timing(self, implicit: Candidate) -> Candidate:
        """The mode and the hold."""
        sampled = self._sampled(implicit)
        if sampled is None:
            return self._with_other_hold(implicit)
        explicit = self._with_other_hold(sampled)
        if explicit is not sampled:
            choices, found = explicit.choices | {MODE: "implicit"}, explicit.estimate
            parameters = [parameter for parameter in found.parameters if parameter.name != ENCODER_DELAY]
            implicit = self._solve("implicit mode", choices, parameters, found.values, self._few)
        if explicit.estimate.beats(implicit.estimate, _MUCH_BETTER):
            return explicit
        # Real controllers are sampled, so that wins a tie, if it is well within stability in every pose.
        is_safe = self._margin(explicit.choices, explicit.estimate.values) > _SAFE_MARGIN
        return explicit if is_safe and not implicit.estimate.beats(explicit.estimate, _BETTER) else implicit

    def _gains(self, start: Values) -> list[Parameter]:
        # The mode that keeps the most of each drive, in any log.
        modes = np.min([modes_of(log, self._model).joints for log in self._logs if log.has_commands], axis=0)
        used = {
            f"joints.{joint}.{key}"
            for joint in self._driven
            for key, last in (("stiffness", Mode.POSITION), ("damping", Mode.VELOCITY))
            if modes[self._model.dofs[joint].start] <= last
        }
        return [gain for gain in self._unknowns.gains(self._driven, start, self._given) if gain.name in used]

    def _sampled(self, implicit: Candidate) -> Candidate | None:
        """The same controller in explicit mode, unless its gains are far too high for that."""
        choices, values = implicit.choices | {MODE: "explicit"}, implicit.estimate.values
        if MODE in self._given or self._margin(choices, values) < 0.5:
            return None
        parameters = [*implicit.estimate.parameters, self._unknowns.encoder_delay()]
        return self._solve("explicit mode", choices, parameters, values, self._few)

    def _with_other_hold(self, best: Candidate) -> Candidate:
        """What a controller does between logged commands leaves a ripple, which the log sees at one phase.

        Without feedforward it may hold each command; with it, it may know the true velocity.
        """
        commands = [signal for log in self._logs for signal in log.quantity("command").values()]
        idle = max((signal.interval for signal in commands), default=0.0) - self._model.settings.time_step
        if HOLD in self._given or idle < self._model.settings.time_step / 2:
            return best
        hold, parameters, values = "second_order", list(best.estimate.parameters), best.estimate.values
        if not best.choices[FEEDFORWARD]:
            hold, parameters = "zero_order", parameters + self._unknowns.ripple_phase()
            values |= {name: values[name] - idle / 2 for name in self._lags}
        trial = self._solve("hold", best.choices | {HOLD: hold}, parameters, values, self._few)
        return trial if trial.estimate.beats(best.estimate, _MUCH_BETTER) else best

    def _with_backlash(self, plain: Candidate) -> Candidate:
        """Fits the play of joints that have one. If none has, and more than noise is left, tries all."""
        joints, found = self._model.settings.joints, plain.estimate
        if known := [joint for joint in self._driven if joints[joint].backlash is not None]:
            parameters = [*found.parameters, *self._unknowns.backlash(known)]
            return self._solve("backlash", plain.choices, parameters, found.values, self._few)
        if (found.independent >= 0.1 * found.counts).all():
            return plain
        sides, start = self._scan_plays(plain)
        if not sides:
            return plain
        choices = plain.choices | {f"joints.{joint}.encoder.side": side for joint, side in sides.items()}
        parameters = [*found.parameters, *self._unknowns.backlash(sides)]
        trial = self._solve("backlash", choices, parameters, start, self._few)
        return trial if trial.estimate.beats(found, _MUCH_BETTER) else plain

    def _scan_plays(self, plain: Candidate) -> tuple[dict[str, str], Values]:
        """The encoder's side for each joint that some play fits clearly better, and values to start from."""
        joints, found = self._model.settings.joints, plain.estimate
        free = [joint for joint in self._driven if joints[joint].encoder.output_joint is None]
        names = [*found.values, *(f"joints.{joint}.backlash" for joint in free)]
        plays = np.geomspace(*_PLAYS, len(names) + 1)
        table = np.column_stack([np.tile(list(found.values.values()), (len(plays), 1)), *[plays] * len(free)])
        sides, start, least = {}, found.values, dict.fromkeys(free, _PLAY_GAIN)
        for side in ("motor", "output"):
            choices = plain.choices | {f"joints.{joint}.encoder.side": side for joint in free}
            ratios = (
                mean_squares(self._prediction("backlash", choices, names, self._few), table)
                / found.mean_squares
            )
            for joint in free:
                own = ratios[:, self._model.dofs[joint].start :: self._model.num_dofs].prod(axis=1)
                if own.min() < least[joint]:
                    least[joint], sides[joint] = own.min(), side
                    start[f"joints.{joint}.backlash"] = float(plays[own.argmin()])
        return sides, start

    def _margin(self, choices: Mapping[str, Any], values: Values) -> float:
        rigid = {name: value for name, value in values.items() if not name.endswith(".backlash")}
        sim = Simulator(self._configured({**choices, **as_settings(rigid, self.joints)}), device="cpu")
        return gain_margin(sim.model, self._driven)

    def _configured(self, settings: Mapping[str, Any]) -> Model:
        return update_model(self._model, unflatten(settings))

    def _solve(
        self,
        title: str,
        choices: dict[str, Any],
        parameters: Sequence[Parameter],
        start: Values,
        segments: Sequence[Segment],
    ) -> Candidate:
        names = [parameter.name for parameter in parameters]
        return Candidate(
            choices, estimate(self._prediction(title, choices, names, segments), parameters, start)
        )

    def _prediction(
        self, title: str, choices: dict[str, Any], names: Sequence[str], segments: Sequence[Segment]
    ) -> Prediction:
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
        return Prediction(model, self.joints, names, segments, lambda: self._on_batch(title))
