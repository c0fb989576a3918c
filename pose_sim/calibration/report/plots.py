"""What the page's script draws. It holds every sample, and no text from a file."""

import base64
from typing import Any

import numpy as np

from pose_sim.calibration.compare.comparison import Channel, Comparison
from pose_sim.recordings.log import Signal
from pose_sim.rotations import Array

QUANTITIES = ("position", "effort")

_STRIDE = 0.04  # Seconds over which a speed is taken.


def channel(comparison: Comparison, joint: str, quantity: str) -> Channel | None:
    return (comparison.positions if quantity == "position" else comparison.efforts).get(joint)


def units(comparison: Comparison, joint: str) -> dict[str, str]:
    sliding = comparison.model.joint[joint].type == "prismatic"
    return {"position": "m", "effort": "N"} if sliding else {"position": "rad", "effort": "N·m"}


class Plots:
    """Each is one quantity of one joint. Curves refer to `arrays` by index, since most share their times."""

    def __init__(self, after: Comparison, before: Comparison | None) -> None:
        self._after, self._before = after, before
        self._arrays: dict[tuple[int, bytes], int] = {}
        self._plots: list[dict[str, Any]] = []

    def add(self, joint: str, quantity: str) -> int | None:
        """Its number, unless the log has nothing to show."""
        signals, unit = self._after.log.signals, units(self._after, joint)
        if not (measured := signals.get((joint, quantity))):
            return None
        curves = {"measured": measured}
        if command := signals.get((joint, "command" if quantity == "position" else "effort_command")):
            curves["command"] = Signal(command.times + self._after.time_offset, command.values)
        residuals, scale = {}, 1e3 if quantity == "position" else 1.0
        for name, comparison in (("before", self._before), ("after", self._after)):
            if comparison and (compared := channel(comparison, joint, quantity)):
                curves[name] = compared.simulated
                residuals[name] = Signal(compared.measured.times, scale * compared.residual)
        position = signals.get((joint, "position"))
        self._plots.append(
            {
                "title": f"{quantity}, {unit[quantity]}",
                "residualTitle": f"residual, {'m' * (quantity == 'position')}{unit[quantity]}",
                "speedTitle": f"speed, {unit['position']}/s",
                "curves": {name: self._curve(signal) for name, signal in curves.items()},
                "residuals": {name: self._curve(signal, position) for name, signal in residuals.items()},
            }
        )
        return len(self._plots) - 1

    def data(self) -> dict[str, Any]:
        arrays = [{"size": size, "data": base64.b64encode(data).decode()} for size, data in self._arrays]
        return {"span": [self._after.log.start, self._after.log.end], "plots": self._plots, "arrays": arrays}

    def _curve(self, signal: Signal, position: Signal | None = None) -> dict[str, int]:
        """NaN breaks its line at each gap."""
        gaps = np.reshape(signal.gaps(), (-1, 2))
        rows = signal.times.searchsorted(gaps[:, 1])
        times = np.insert(signal.times, rows, gaps.mean(axis=1))
        curve = {"x": self._array(times, 8), "y": self._array(np.insert(signal.values, rows, np.nan), 4)}
        if position:
            half = max(_STRIDE / 2, position.interval)
            curve["speed"] = self._array(
                (position.at(times + half) - position.at(times - half)) / (2 * half), 4
            )
        return curve

    def _array(self, values: Array, size: int) -> int:
        return self._arrays.setdefault((size, values.astype(f"<f{size}").tobytes()), len(self._arrays))
