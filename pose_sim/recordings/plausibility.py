"""A log held against what its robot can do. What cannot be real is left out, or refused with its place."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import median_filter

from pose_sim.analysis.friction import dry_friction
from pose_sim.analysis.mechanism import Mechanism
from pose_sim.dynamics.math.scalar import Scalars
from pose_sim.dynamics.multibody.kinematics import Kinematics
from pose_sim.dynamics.multibody.rigid_body import local_placements, rnea
from pose_sim.model import Model
from pose_sim.recordings.log import Log, LogError, Signal
from pose_sim.rotations import Array

Mask = NDArray[np.bool_]

_LARGEST = 1e9
_PAST_RANGE = {"revolute": 1.0, "prismatic": 0.1}  # Further than a careless URDF or calibration explains.
_FASTEST = 30.0  # rad/s or m/s, for a joint whose own limit is unknown or careless.
_FEWEST = 10  # Samples that it takes to tell a wrong one among them.
_LEAST_JUMP = 0.02  # rad or m.
_BURST = 0.1  # Seconds for which a glitch may last.
_STUCK = 0.2  # Seconds for which a sensor may repeat itself.
_MOVING = 0.05  # rad/s or m/s.
_STRIDE = 0.05  # Seconds over which a speed is taken, so that noise is none.


def plausible(log: Log, model: Model) -> Log:
    """The log's joints are the robot's. Its `left_out` says what has been taken from it."""
    signals, left_out = dict(log.signals), list(log.left_out)
    weights = cache(partial(_weights, log, model))
    for joint in dict.fromkeys(joint for joint, _ in log.signals):
        own = _Joint(log, model, joint, weights)
        own.check()
        signals = {key: signal for key, signal in signals.items() if key[0] != joint or key[1] in own.signals}
        signals |= {(joint, quantity): signal for quantity, signal in own.signals.items()}
        left_out += own.left_out
    return replace(log, signals=signals, left_out=tuple(left_out))


class _Joint:
    def __init__(self, log: Log, model: Model, name: str, weights: Callable[[float], Scalars]) -> None:
        self.signals = {
            quantity: signal for (joint, quantity), signal in log.signals.items() if joint == name
        }
        self.left_out: list[str] = []
        self._log, self._model, self._name, self._weights = log, model, name, weights
        self._kind, self._settings = model.joint[name].type, model.settings.joints[name]
        self._limit = float(np.nan_to_num(self._settings.velocity_limit, posinf=_FASTEST))
        self._fastest = max(_FASTEST, 3 * self._limit if np.isfinite(self._settings.velocity_limit) else 0)

    def check(self) -> None:
        for quantity, signal in self.signals.items():
            self._refuse(quantity, np.abs(signal.values) > _LARGEST, "which no robot reaches.")
        if self._has_motion:
            self._check_speed()
        if self._kind == "continuous" and "position" in self.signals:
            self._unwrap()
        if self._has_motion:
            self._drop_glitches()
        self._check_range()
        if self._has_motion:
            reason = "to which the joint cannot have jumped. Use the part before or after: --start or --end."
            self._refuse("position", np.append(False, self._jumps()), reason)
            if "velocity" in self.signals:
                self._check_velocity()
            if "effort" in self.signals and not self._model.joint[self._name].mimic:
                self._check_effort()
        if "velocity" in self.signals and self._kind == "revolute":
            wrong = np.abs(self.signals["velocity"].values) > self._fastest
            self._refuse("velocity", wrong, f"far past the joint's speed. {self._units}")

    @property
    def _has_motion(self) -> bool:
        return len(self.signals.get("position", ())) > _FEWEST

    @property
    def _units(self) -> str:
        wrong, right = ("millimetres", "metres") if self._kind == "prismatic" else ("degrees", "radians")
        return f"It looks like {wrong}; logs are in {right}."

    def _refuse(self, quantity: str, wrong: Mask, reason: str) -> None:
        if wrong.any():
            signal, row = self.signals[quantity], int(np.argmax(wrong))
            place = self._log.place(signal.times[row])
            raise LogError(f"{place}: {self._name}/{quantity} is {signal.values[row]:g}, {reason}")

    def _leave_out(self, quantity: str, wrong: Mask, reason: str) -> None:
        if wrong.any():
            signal, row = self.signals[quantity], int(np.argmax(wrong))
            extent = (
                "All its samples are" if wrong.all() else f"{wrong.sum()} of its {len(wrong)} samples are"
            )
            self.left_out.append(
                f"{self._log.place(signal.times[row])}: {self._name}/{quantity} is {signal.values[row]:g}, "
                f"{reason}. {extent} left out."
            )
            self.signals[quantity] = Signal(signal.times[~wrong], signal.values[~wrong])
            if wrong.all():
                del self.signals[quantity]

    def _check_range(self) -> None:
        lower, upper = float(self._settings.lower_limit), float(self._settings.upper_limit)
        for quantity in ("command", "position"):
            if quantity in self.signals and self._kind in _PAST_RANGE:
                values = self.signals[quantity].values
                outside = np.maximum(lower - values, values - upper) > _PAST_RANGE[self._kind]
                # A command may well lie past an end stop, but not by a whole turn.
                if quantity == "command" and self._kind == "revolute":
                    outside &= np.abs(values) > 2 * math.pi
                reason = f"far outside the joint's range of {lower:g} to {upper:g}. {self._units}"
                self._refuse(quantity, outside, reason)

    def _check_speed(self) -> None:
        signal = self.signals["position"]
        speeds = np.abs(np.diff(signal.values)) / np.maximum(np.diff(signal.times), signal.interval)
        if (usual := np.median(speeds)) > self._fastest:
            reason = f"and changes by {usual:.0f} a second. {self._units} Or else time is not in seconds."
            self._refuse("position", speeds > self._fastest, reason)

    def _unwrap(self) -> None:
        """With no jumps of a turn, and with the commands on the turn that the joint is on."""
        measured = self.signals["position"]
        measured = self.signals["position"] = Signal(measured.times, np.unwrap(measured.values))
        if command := self.signals.get("command"):
            largest_step = np.abs(np.diff(command.values)).max(initial=0)
            wraps = np.ptp(command.values) <= 2 * math.pi + 1e-6 and largest_step > 6
            values = np.unwrap(command.values) if wraps else command.values
            turns = np.round(np.median(measured.at(command.times) - values) / (2 * math.pi))
            self.signals["command"] = Signal(command.times, values + 2 * math.pi * turns)

    def _jumps(self) -> Mask:
        """The steps between positions that are beyond the joint's speed, and unlike those around them."""
        signal = self.signals["position"]
        steps, spans = np.abs(np.diff(signal.values)), np.maximum(np.diff(signal.times), signal.interval)
        jumps: Mask = steps > _LEAST_JUMP + 2 * self._limit * spans
        if jumps.any():
            jumps &= steps > 4 * median_filter(steps / spans, 11, mode="mirror") * spans
        return jumps

    def _drop_glitches(self) -> None:
        signal, jumps = self.signals["position"], self._jumps()
        if not jumps.any():
            return
        times, values = signal.times, signal.values
        glitch, stale = np.zeros((2, len(times)), bool)
        edges = np.concatenate([[0], np.flatnonzero(jumps) + 1, [len(times)]])
        for first, end in itertools.pairwise(edges):
            brief = times[end - 1] - times[first] < _BURST and end - first < len(times) / 4
            inner = first > 0 and end < len(times)
            returns = inner and (values[first] - values[first - 1]) * (values[end] - values[end - 1]) < 0
            blank = not values[first:end].any()
            glitch[first:end] = blank or (brief and (returns or not inner or np.ptp(values[first:end]) > 0))
            glitch[first:end] &= not glitch[first - 1] or blank
        for first, end in _runs(values, 2):
            stale[first + 1 : end] = end < len(times) and jumps[end - 1]
        if not glitch.all():
            self._leave_out("position", glitch, "to which the joint cannot have jumped")
            self._leave_out("position", stale[~glitch], "as before, while the joint moves on")

    def _speeds(self, times: Array) -> Array:
        position = self.signals["position"]
        stride = max(_STRIDE, 2 * position.interval)
        middle = np.clip(times, position.times[0] + stride / 2, position.times[-1] - stride / 2)
        return (position.at(middle + stride / 2) - position.at(middle - stride / 2)) / stride

    def _check_velocity(self) -> None:
        signal = self.signals["velocity"]
        speeds, values = self._speeds(signal.times), signal.values
        if not np.ptp(self.signals["position"].values) and np.median(np.abs(values)) > _MOVING:
            self._refuse("velocity", np.abs(values) > _MOVING, "but the position never changes.")
        stuck = np.zeros(len(values), bool)
        for first, end in self._stuck_runs(signal):
            stuck[first:end] = (
                np.abs(speeds[first:end] - values[first]).mean() > _MOVING + abs(values[first]) / 2
            )
        self._leave_out("velocity", stuck, "and stays so while the position says otherwise")
        values, speeds = values[~stuck], speeds[~stuck]
        if (moving := np.abs(speeds) > 2 * _MOVING).sum() > max(_FEWEST, len(speeds) / 10):
            ratio = float(np.median(values[moving] / speeds[moving]))
            wrong = np.full(len(values), not 1 / 3 < ratio < 3)
            self._leave_out("velocity", wrong, f"and on the whole {ratio:.3g} times the position's rate")
        spikes = np.abs(values) > self._fastest
        if "velocity" in self.signals and spikes.mean() < 0.01:
            self._leave_out("velocity", spikes, "far past the joint's speed")

    def _check_effort(self) -> None:
        sizes = np.abs(self.signals["effort"].values)
        if sizes.max() > (most := 3 * float(self._settings.effort_limit)):
            # Motor currents have a scale of their own, so it has to be unlike the others too.
            spikes = sizes > max(most, 10 * np.quantile(sizes, 0.95))
            self._leave_out("effort", spikes, "far past the joint's strength")
        signal = self.signals["effort"]
        stuck = np.zeros(len(signal), bool)
        for first, end in self._stuck_runs(signal):
            stuck[first:end] = self._cannot_last(signal, first, end)
        self._leave_out("effort", stuck, "and stays exactly so while the joint's load is another")

    def _stuck_runs(self, signal: Signal) -> list[tuple[int, int]]:
        fewest = max(_FEWEST, math.ceil(_STUCK / signal.interval) if signal.interval else 0)
        return _runs(signal.values, fewest)

    def _cannot_last(self, effort: Signal, first: int, end: int) -> bool:
        """Whether an effort that never changes from `first` to `end` is a sensor's fault."""
        values, times, value = effort.values, effort.times[first:end], effort.values[first]
        command = self.signals.get("effort_command")
        gains = (self._settings.stiffness, self._settings.damping)
        passive = not command and all(gain is not None and not np.any(gain) for gain in gains)
        if (
            passive
            or (command and not np.ptp(command.at(times)))
            or abs(value) == self._settings.effort_limit
        ):
            return False
        if end - first < len(values):
            saturated = value != 0 and value in (values.min(), values.max())
            steps = np.abs(np.diff(values))
            edges = np.abs(values[[max(first - 1, 0), min(end, len(values) - 1)]] - value)
            if saturated or edges.max() < 3 * steps[steps > 0].min():  # Or it is as fine as the sensor reads.
                return False
        if np.ptp(self._speeds(times)) > 2 * _MOVING:
            return True
        moves = np.ptp(self.signals["position"].at(times)) > _LEAST_JUMP
        return bool(value == 0 and (moves or self._is_loaded(times[0])))

    def _is_loaded(self, time: float) -> bool:
        """Whether gravity asks more of the joint than its friction gives."""
        weight = self._weights(time)[self._model.dofs[self._name].start]
        return bool(np.any(np.abs(weight) > dry_friction(self._settings, 0.0) + 0.01))


def _weights(log: Log, model: Model, time: float) -> Scalars:
    """What gravity asks of each DoF."""
    mechanism = Mechanism(model)
    positions = mechanism.initial_positions()[0].copy()
    for joint, signal in log.quantity("position").items():
        positions[model.dofs[joint]] = signal.at(time)
    placements = local_placements(Kinematics(mechanism.tree, positions.tolist()))
    return rnea(mechanism.tree, placements, mechanism.inertias, mechanism.gravity)


def _runs(values: Array, fewest: int) -> list[tuple[int, int]]:
    """The first row and the end of each run of at least that many equal values."""
    edges = np.concatenate([[0], np.flatnonzero(np.diff(values)) + 1, [len(values)]])
    return [(int(edges[run]), int(edges[run + 1])) for run in np.flatnonzero(np.diff(edges) >= fewest)]
