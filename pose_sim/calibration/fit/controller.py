"""Chooses the kind of controller that made some logs, by fitting a few seconds with each likely one."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pose_sim.analysis.stability import gain_margin
from pose_sim.calibration.compare.comparison import LONGEST_DELAY
from pose_sim.calibration.fit.estimation import Burden, Parameter
from pose_sim.calibration.fit.naming import ENCODER_DELAY
from pose_sim.calibration.fit.segments import Segment
from pose_sim.calibration.fit.selection import Selection
from pose_sim.calibration.fit.servo import ServoRegression
from pose_sim.calibration.fit.solver import Candidate, Solver, Values
from pose_sim.calibration.fit.unknowns import Unknowns
from pose_sim.calibration.replay import commanded_joints, modes_of
from pose_sim.simulator import Simulator
from pose_sim.simulator.modes import Mode

MODE, HOLD = "controller.mode", "hold"
FEEDFORWARD, COMPENSATION = "controller.velocity_feedforward", "controller.gravity_compensation"

_SAFE_MARGIN = 2.0

# A real controller is none of ours, and an odd one can fit one motion a little better by luck.
_BETTER, _MUCH_BETTER = Burden(2.5), Burden(12.0, 0.015)
_CLEAR = Burden(3.0, 0.005)
_PLAYS = np.geomspace(1e-4, 0.03, 16)  # rad.
_PLAY_GAIN = 0.6  # What a play must leave of a joint's mean squares, multiplied together.


class CloseCall(NamedTuple):
    """A choice whose other answer fits about as well."""

    taken: dict[str, Any]
    other: dict[str, Any]
    values: tuple[Values, Values]

    def __str__(self) -> str:
        taken, other = (
            " and ".join(f"{key}: {str(value).lower()}" for key, value in each.items()) for each in self[:2]
        )
        return (
            f"A close choice: {other} fits about as well as {taken}. If you know which is true, configure it."
        )


class ControllerSearch:
    """`given` are the dotted keys that the user has set: of the choices, those stay as they are."""

    def __init__(
        self,
        solver: Solver,
        unknowns: Unknowns,
        segments: Sequence[Segment],
        lags: Values,
        given: Collection[str],
    ) -> None:
        self._solver, self._model, self._unknowns = solver, solver.model, unknowns
        self._segments, self._lags, self._given = segments, lags, given
        self._logs = list({segment.lag_name: segment.measured.log for segment in segments}.values())
        commanded = {joint for log in self._logs for joint in commanded_joints(log)}
        self.driven = [joint for joint in unknowns.joints if joint in commanded]
        self.idle = [joint for joint in self.driven if joint not in unknowns.moving + unknowns.strained]
        """Those whose drives have nothing to do."""
        self.close_calls: list[CloseCall] = []

    def choose(self, choices: dict[str, Any], mechanics: list[Parameter], values: Values) -> Candidate:
        """Plays are tried unless only noise is left: the finer choices would make up for one."""
        law, joints = self._control_law(choices, mechanics, values), self._model.settings.joints
        if known := [joint for joint in self.driven if joints[joint].backlash is not None]:
            parameters = [*law.estimate.parameters, *self._unknowns.backlash(known)]
            return self._timing(self._trial("backlash", law.choices, parameters, law.estimate.values))
        calls, best = len(self.close_calls), self._timing(law)
        misfit = best.estimate.misfit
        if (misfit.independent >= 0.1 * misfit.counts).all() or not (loose := self._with_backlash(law)):
            return best
        del self.close_calls[calls:]
        return self._timing(loose)

    def _control_law(self, choices: dict[str, Any], mechanics: list[Parameter], values: Values) -> Candidate:
        """With or without feedforward and gravity compensation: the best of those that regression likes."""
        own = self._model.settings.controller
        sim = Simulator(self._solver.configured(choices | self._solver.naming.settings(values)), device="cpu")
        regression = ServoRegression(
            sim, [segment for segment in self._segments if segment.replay], self._lags, self.driven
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
            trial = self._trial("controller", chosen, parameters, start)
            if any(name.endswith(".stiffness") for name in start.keys() & set(self._given)):
                # The user's own values may lie in a better valley than the guess.
                delays = {name: float(own.delay) for name in self._lags if abs(start[name]) < LONGEST_DELAY}
                other = self._trial("controller", chosen, parameters, delays)
                trial = trial if trial.estimate.beats(other.estimate, _BETTER) else other
            if best is None:
                best = trial
            elif trial.estimate.beats(
                best.estimate, _BETTER if law[0] == best.choices[FEEDFORWARD] else _MUCH_BETTER
            ):
                best = self._chosen(trial, best)
            else:
                best = self._chosen(best, trial)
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
            implicit = self._trial("implicit mode", choices, parameters, found.values)
        if explicit.estimate.beats(implicit.estimate, _MUCH_BETTER):
            return explicit
        # Real controllers are sampled, so that wins a tie, if it is known to be well within stability.
        selection = Selection(explicit.estimate, lenient=True)
        is_known = not any(name.endswith((".stiffness", ".damping")) for name in selection.assumed)
        is_safe = is_known and self._margin(explicit.choices, selection.values) > _SAFE_MARGIN
        if is_safe and not implicit.estimate.beats(explicit.estimate, _BETTER):
            return self._chosen(explicit, implicit)
        return self._chosen(implicit, explicit)

    def _gains(self, start: Values) -> list[Parameter]:
        # The mode that keeps the most of each drive, in any log.
        modes = np.min([modes_of(log, self._model).joints for log in self._logs if log.has_commands], axis=0)
        used = {
            f"joints.{joint}.{key}"
            for joint in set(self.driven) - set(self.idle)
            for key, last in (("stiffness", Mode.POSITION), ("damping", Mode.VELOCITY))
            if modes[self._model.dofs[joint].start] <= last
        }
        return [gain for gain in self._unknowns.gains(self.driven, start, self._given) if gain.name in used]

    def _sampled(self, implicit: Candidate) -> Candidate | None:
        """The same controller in explicit mode, unless its gains are far too high for that."""
        choices, values = implicit.choices | {MODE: "explicit"}, implicit.estimate.values
        if MODE in self._given or self._margin(choices, values) < 0.5:
            return None
        parameters = [*implicit.estimate.parameters, self._unknowns.encoder_delay()]
        return self._trial("explicit mode", choices, parameters, values)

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
        trial = self._trial("hold", best.choices | {HOLD: hold}, parameters, values)
        return trial if trial.estimate.beats(best.estimate, _MUCH_BETTER) else self._chosen(best, trial)

    def _with_backlash(self, plain: Candidate) -> Candidate | None:
        found, (sides, start) = plain.estimate, self._scan_plays(plain)
        if not sides:
            return None
        choices = plain.choices | {f"joints.{joint}.encoder.side": side for joint, side in sides.items()}
        parameters = [*found.parameters, *self._unknowns.backlash(sides)]
        trial = self._trial("backlash", choices, parameters, start)
        return trial if trial.estimate.beats(found, _MUCH_BETTER) else None

    def _scan_plays(self, plain: Candidate) -> tuple[dict[str, str], Values]:
        """The encoder's side for each joint that some play fits clearly better, and values to start from."""
        joints, found = self._model.settings.joints, plain.estimate
        free = [
            j for j in self.driven if j in self._unknowns.moving and joints[j].encoder.output_joint is None
        ]
        names = [*found.values, *(f"joints.{joint}.backlash" for joint in free)]
        table = np.column_stack(
            [np.tile(list(found.values.values()), (len(_PLAYS), 1)), *[_PLAYS] * len(free)]
        )
        sides, start, least = {}, found.values, dict.fromkeys(free, _PLAY_GAIN)
        for side in ("motor", "output"):
            choices = plain.choices | {f"joints.{joint}.encoder.side": side for joint in free}
            blocks = [
                block
                for _, block in self._solver.prediction("backlash", choices, names, self._segments)(table)
            ]
            residuals = np.nan_to_num(np.concatenate(blocks, axis=1)).transpose(0, 2, 1)
            ratios = found.misfit.measure(residuals) / found.misfit.mean_squares
            for joint in free:
                own = ratios[:, self._model.dofs[joint].start :: self._model.num_dofs].prod(axis=1)
                if own.min() < least[joint]:
                    least[joint], sides[joint] = own.min(), side
                    start[f"joints.{joint}.backlash"] = float(_PLAYS[own.argmin()])
        return sides, start

    def _margin(self, choices: Mapping[str, Any], values: Values) -> float:
        rigid = {name: value for name, value in values.items() if not name.endswith(".backlash")}
        sim = Simulator(
            self._solver.configured({**choices, **self._solver.naming.settings(rigid)}), device="cpu"
        )
        return gain_margin(sim.model, self.driven)

    def _chosen(self, taken: Candidate, other: Candidate) -> Candidate:
        """The first, with a record if it is not clearly the better."""
        keys = [
            key
            for key in (MODE, FEEDFORWARD, COMPENSATION, HOLD)
            if taken.choices.get(key) != other.choices.get(key)
        ]
        if not taken.estimate.beats(other.estimate, _CLEAR):
            hold = self._model.settings.hold
            one, another = ({key: each.choices.get(key, hold) for key in keys} for each in (taken, other))
            self.close_calls.append(CloseCall(one, another, (taken.estimate.values, other.estimate.values)))
        return taken

    def _trial(
        self, title: str, choices: dict[str, Any], parameters: Sequence[Parameter], start: Values
    ) -> Candidate:
        return self._solver.solve(title, choices, parameters, start, self._segments, rough=True)
