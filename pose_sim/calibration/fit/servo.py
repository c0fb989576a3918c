"""A first guess at the gains and the lag, by linear regression on the control law.

With e the command less the position, and T = kd / ke, the law effort = ke e + kd (v* - v) reads

    e = effort / ke + T (v - v*)

It is solved for e because a stiff robot's e is mostly noise, which in a regressor would bias the gains.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import nnls

from pose_sim.calibration.compare.efforts import rigid_efforts
from pose_sim.calibration.fit.segments import Segment
from pose_sim.recordings.log import Signal
from pose_sim.rotations import Array
from pose_sim.simulator import Simulator

_BLUR = 0.02  # Seconds. The same filter on every term leaves the law as it is, and takes out the noise.
_STEP = 0.001
_STRIDE = 20
_SHIFTS = np.arange(-0.4, 0.05, 0.012)  # From the apparent lag, which includes the servo's own.
_FREQUENCIES = (1.0, 400.0)  # rad/s: the softest and the stiffest servo.


@dataclass(frozen=True)
class Guess:
    values: dict[str, float]
    error: float
    """The geometric mean of what the law leaves of each joint's e."""


class ServoRegression:
    def __init__(
        self, sim: Simulator, segments: Sequence[Segment], lags: dict[str, float], joints: Sequence[str]
    ) -> None:
        self._sim, self._lags = sim, lags
        self._series: dict[str, list[_Series]] = {}
        for segment in segments:
            rigid, gravity = (
                rigid_efforts(sim, segment.motion),
                sim.inverse_dynamics(segment.motion.positions),
            )
            for joint in joints:
                if {(joint, "command"), (joint, "position")} <= segment.measured.log.signals.keys():
                    series = _Series(sim, segment, joint, rigid, gravity, lags[segment.lag_name])
                    self._series.setdefault(joint, []).append(series)

    def guess(self, *, feedforward: bool, compensation: bool) -> Guess:
        def solve(shift: float) -> tuple[float, dict[str, Array]]:
            logarithms, coefficients = [], {}
            for joint, parts in self._series.items():
                rows = np.vstack([part.rows(shift, feedforward, compensation) for part in parts])
                rows -= rows.mean(axis=0) * parts[0].sensed  # A sensor may have an offset.
                coefficients[joint], norm = nnls(rows[:, 1:], rows[:, 0], maxiter=200)
                logarithms.append(math.log(norm + 1e-9))
            return (math.exp(np.mean(logarithms)) if logarithms else 0.0), coefficients

        shift = min(_SHIFTS, key=lambda each: solve(each)[0]) if self._series else 0.0
        for step in (0.003, 0.00075, 0.00025) if self._series else ():
            shift = min(shift + np.arange(-3, 4) * step, key=lambda each: solve(each)[0])
        error, coefficients = solve(shift)
        values = {name: float(lag + shift) for name, lag in self._lags.items()}
        for joint, own in coefficients.items():
            values |= self._values(joint, own)
        return Guess(values, error)

    def _values(self, joint: str, coefficients: Array) -> dict[str, float]:
        compliance, time_constant, *mechanics = coefficients.tolist()
        inertia = float(np.max(self._sim.joint_loads[joint].inertia))
        softest, stiffest = (inertia * frequency**2 for frequency in _FREQUENCIES)
        stiffness = min(max(1 / max(compliance, 1e-30), softest), stiffest)
        values = {
            "stiffness": stiffness,
            "damping": max(time_constant * stiffness, 0.3 * math.sqrt(stiffness * inertia)),
        }
        if mechanics and stiffness < stiffest:
            values |= {"armature": mechanics[0] * stiffness, "friction": mechanics[1] * stiffness}
        return {f"joints.{joint}.{key}": value for key, value in values.items()}


class _Series:
    """One joint's terms in one segment."""

    def __init__(
        self, sim: Simulator, segment: Segment, joint: str, rigid: Array, gravity: Array, lag: float
    ) -> None:
        signals, dof, times = (
            segment.measured.log.signals,
            sim.model.dofs[joint].start,
            segment.measured.times,
        )
        grid = np.arange(times[0] - 1.0, times[-1] + 1.0, _STEP)
        self._times = np.arange(
            times[0] + 3 * _BLUR, max(times[-1] - 3 * _BLUR, times[0] + 4 * _BLUR), _STRIDE * _STEP
        )

        def blurred(signal: Signal | None, shift: float = 0.0, order: int = 0) -> Signal:
            values = signal.at(grid - shift) if signal else np.zeros_like(grid)
            return Signal(
                grid, gaussian_filter1d(values, _BLUR / _STEP, order=order, truncate=6) / _STEP**order
            )

        def column(table: Array) -> Array:
            return blurred(Signal(times, table[:, dof])).at(self._times)

        self._command, self._slope = (blurred(signals[joint, "command"], lag, order) for order in (0, 1))
        self._velocity_command = (
            blurred(given, lag) if (given := signals.get((joint, "velocity_command"))) else None
        )
        self._effort_command = blurred(signals.get((joint, "effort_command")), lag)
        self._position, self._velocity = (
            blurred(signals[joint, "position"], 0.0, order).at(self._times) for order in (0, 1)
        )
        self._gravity = column(gravity)
        self.sensed = (joint, "effort") in signals
        if self.sensed:
            sensor = sim.model.settings.joints[joint].effort_sensor
            self._effort = (blurred(signals[joint, "effort"]).at(self._times) - sensor.offset) / sensor.scale
            self._unknown_efforts = []
        else:
            self._effort = column(rigid)
            self._unknown_efforts = [column(segment.motion.accelerations), column(segment.motion.directions)]

    def rows(self, shift: float, feedforward: bool, compensation: bool) -> Array:
        """e, and then its regressors."""
        times = self._times - shift
        target_velocity = self._velocity_command or (self._slope if feedforward else None)
        slip = self._velocity - (target_velocity.at(times) if target_velocity else 0.0)
        effort = self._effort - compensation * self._gravity - self._effort_command.at(times)
        return np.column_stack(
            [self._command.at(times) - self._position, effort, slip, *self._unknown_efforts]
        )
