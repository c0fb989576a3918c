"""A sampled PID loop, with the gains and the anti-windup strategies of control_toolbox."""

from __future__ import annotations

import math

from pose_sim.control.controllers.parameters import Declaration
from pose_sim.errors import ConfigError

_STRATEGIES = ("legacy", "none", "back_calculation", "conditional_integration")


class Pid:
    """output = clamp(p e + integral + d ė), where the integral gathers i e, within clamps of its own.

    The legacy strategy gathers before the output is formed, and the others afterwards.
    """

    def __init__(self, declaration: Declaration, prefix: str) -> None:
        """From the parameters whose names start with the prefix."""
        self._p, self._i, self._d = (declaration.real(prefix + gain) for gain in "pid")
        self._integral_range, self._output_range = (
            (
                declaration.real(f"{prefix}{term}_clamp_min", -math.inf),
                declaration.real(f"{prefix}{term}_clamp_max", math.inf),
            )
            for term in "iu"
        )
        if not declaration.flag(prefix + "saturation", default=True):
            self._output_range = -math.inf, math.inf
        if not self._integral_range[0] <= 0 <= self._integral_range[1]:
            raise ConfigError(f"{prefix}i_clamp_min must be 0 or less, and i_clamp_max 0 or more.")
        if self._output_range[0] > self._output_range[1]:
            raise ConfigError(f"{prefix}u_clamp_min is above u_clamp_max.")
        self._strategy = declaration.text(prefix + "antiwindup_strategy", "legacy", _STRATEGIES)
        declaration.flag(prefix + "antiwindup")  # With it or without, the clamps bound the integral.
        self._deadband = declaration.number(prefix + "error_deadband", 1e-16)
        self._saves_integral = declaration.flag(prefix + "save_i_term", default=True)
        self._tracking_time = declaration.number(prefix + "tracking_time_constant")
        if self._strategy == "back_calculation" and self._i and not self._tracking_time:
            self._tracking_time = math.sqrt(max(self._d / self._i, 0)) if self._d else self._p / self._i
            if not self._tracking_time > 0:
                raise ConfigError(
                    f"{prefix}tracking_time_constant does not follow from these gains. Give it."
                )
        self._integral = self._error = 0.0

    def restart(self, *, forget: bool = False) -> None:
        self._error = 0.0
        if forget or not self._saves_integral:
            self._integral = 0.0

    def output(self, error: float, error_rate: float, elapsed: float) -> float:
        """A rate that is NaN is differenced from the errors."""
        if math.isnan(error_rate):
            error_rate, self._error = (error - self._error) / elapsed, error
        gathered = self._i * error * elapsed
        gathers = abs(error) > self._deadband
        if gathers and self._strategy == "legacy":
            self._gather(gathered)
        wanted = self._p * error + self._integral + self._d * error_rate
        output = _clamp(wanted, self._output_range)
        if gathers and self._strategy == "back_calculation" and self._i:
            self._gather(gathered + (output - wanted) * elapsed / self._tracking_time)
        elif gathers and self._strategy == "conditional_integration":
            self._gather(0.0 if output != wanted and error * wanted > 0 else gathered)
        elif gathers and self._strategy == "none":
            self._gather(gathered)
        return output

    def _gather(self, amount: float) -> None:
        self._integral = _clamp(self._integral + amount, self._integral_range)


def _clamp(value: float, bounds: tuple[float, float]) -> float:
    return min(max(value, bounds[0]), bounds[1])
