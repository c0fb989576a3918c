"""Plays a log's commands into a simulator, and reads it as the robot's sensors would."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterator

import numpy as np

from pose_sim.analysis.arrays import stacked
from pose_sim.calibration.alignment import without_jitter
from pose_sim.calibration.motion import Motion
from pose_sim.calibration.readers import MeanReader, Reader
from pose_sim.calibration.stretches import is_dropout, sample_interval
from pose_sim.control.setpoints.spline import Spline
from pose_sim.control.setpoints.track import Hold, Samples, Track
from pose_sim.model import Model, unflatten, update_model
from pose_sim.recordings.log import COMMANDS, Log, Signal
from pose_sim.recordings.messages import SUDDEN
from pose_sim.rotations import Array
from pose_sim.simulator import Simulator, batch_of
from pose_sim.simulator.modes import Modes, mode_of

_CHUNK = 1 << 17  # Numbers in one recorded array: few enough to stay in the processor's cache.
_TABLE = 1 << 14  # Steps whose targets are evaluated at once.
_MOVING = 0.05  # rad/s: more than the noise of a robot at rest.
_LOOK_AROUND = 1.0  # Seconds of the log that a stretch uses beyond its own ends.


def per_dof(model: Model, key: str) -> Array:
    """A dotted setting of the joints, as (worlds or 1, 1, DoFs)."""
    return stacked(model.per_dof(key))[:, None]


def as_recorded(model: Model, efforts: Array) -> Array:
    """Efforts of shape (worlds, times, DoFs), as the effort sensors give them."""
    return efforts * per_dof(model, "effort_sensor.scale") + per_dof(model, "effort_sensor.offset")


def commanded_joints(log: Log) -> list[str]:
    return list(dict.fromkeys(joint for joint, quantity in log.signals if quantity in COMMANDS))


def led_joints(log: Log, model: Model) -> list[str]:
    """Driven joints that were measured but not commanded. They are led along their measured motion."""
    settings, commanded = model.settings.joints, commanded_joints(log)
    return [
        joint
        for joint in log.quantity("position")
        if joint not in commanded and (np.any(settings[joint].stiffness) or np.any(settings[joint].damping))
    ]


def modes_of(log: Log, model: Model) -> Modes:
    joints = commanded_joints(log)
    given = (
        [(joint, quantity) in log.signals for joint in joints] for quantity in ("command", "velocity_command")
    )
    return Modes.configured(model.num_dofs).with_joints(
        [model.dofs[joint].start for joint in joints], mode_of(*given)
    )


def without_noise(model: Model) -> Model:
    """The best prediction of a noisy encoder has no noise of its own."""
    noisy = [name for name, joint in model.settings.joints.items() if joint.encoder.noise]
    return update_model(model, unflatten({f"joints.{joint}.encoder.noise": 0.0 for joint in noisy}))


def simulator_for(model: Model, log: Log, device: str = "auto") -> Simulator:
    """One world. A replay applies the command delay itself, so that the first moments have their targets."""
    sim = Simulator(update_model(model, {"controller": {"delay": 0.0}}), device=device)
    batch_of(sim).switch(modes_of(log, model))
    return sim


class Replay:
    """One stretch of a log, from its measured state. `times` are those at which the simulator is read."""

    def __init__(self, log: Log, model: Model, times: Array, lag: float) -> None:
        """`lag` is how long after their times the commands act, roughly."""
        self._log, self._model, self.times, self._lag = log, model, times, lag
        self._start, self._modes = float(times[0]), modes_of(log, model)
        start = Motion.measured(
            log, model, times[:1], (self._start, min(self._start + _LOOK_AROUND, times[-1]))
        )
        self._positions, self._velocities = start.positions[0], start.velocities[0]
        for state, quantity in ((self._positions, "position"), (self._velocities, "velocity")):
            for joint, signal in log.quantity(quantity).items():
                state[model.dofs[joint]] = signal.at(self._start)
        for joint, command in log.quantity("command").items():
            if (joint, "position") not in log.signals:
                self._positions[model.dofs[joint]] = command.at(self._start - lag)
        self._splines: dict[str, list[tuple[list[int], Spline]]] = {}

    def play(self, sim: Simulator, lag: float, record: tuple[str, ...]) -> list[Array]:
        """Arrays of shape (worlds, times, DoFs), from the stretch's start.

        They are any of encoder_positions, encoder_velocities, efforts and mean_efforts. The last is the
        efforts' mean from one of the log's samples to the next, around each time.
        """
        self.place(sim)
        return self.resume(sim, lag, record)

    def continued(self, log: Log, times: Array) -> Replay:
        """The same stretch in a log that has grown, for a simulator that has come as far as `times[0]`."""
        later = copy.copy(self)
        later._log, later.times, later._start, later._splines = log, times, float(times[0]), {}
        return later

    def place(self, sim: Simulator) -> None:
        """Puts the simulator in the state at which the stretch starts."""
        model = sim.model
        late = (
            self._velocities * per_dof(model, "encoder.delay")[:, 0] - per_dof(model, "encoder.offset")[:, 0]
        )
        within_range = np.clip(
            self._positions + late, *(per_dof(model, f"{end}_limit")[:, 0] for end in ("lower", "upper"))
        )
        batch_of(sim).switch(self._modes)
        sim.set_state(within_range, self._velocities, range(sim.worlds))
        sim.set_feedforward(np.zeros(model.num_dofs))

    def advance(self, sim: Simulator, lag: float, steps: int) -> None:
        for targets, velocities, efforts in self._tables(sim, steps, lag):
            sim.rollout(targets, velocities=velocities, feedforward=efforts, record=())

    def resume(self, sim: Simulator, lag: float, record: tuple[str, ...]) -> list[Array]:
        """As `play`, from the simulator's present state."""
        # Row 0 is the start, and row k the end of step k. An effort is dated at the state that it was
        # computed from: the end of an implicit step, the start of an explicit one.
        model, rows = sim.model, (self.times - self._start) / sim.time_step
        effort_rows = rows + 1 if model.settings.controller.mode == "explicit" else np.maximum(rows, 1)
        readers = [
            MeanReader(effort_rows, sample_interval(self._log) / sim.time_step, sim)
            if name == "mean_efforts"
            else Reader(effort_rows if name == "efforts" else rows, sim)
            for name in record
        ]
        names = [name.removeprefix("mean_") for name in record]
        for reader, name in zip(readers, names, strict=True):
            reader.take(getattr(sim, name)[:, None])
        recorded = tuple(dict.fromkeys(names))
        for targets, velocities, efforts in self._tables(sim, math.floor(rows[-1]) + 3, lag):
            result = sim.rollout(targets, velocities=velocities, feedforward=efforts, record=recorded)
            for reader, name in zip(readers, names, strict=True):
                reader.take(getattr(result, name))
        return [
            as_recorded(model, reader.values) if name == "efforts" else reader.values
            for reader, name in zip(readers, names, strict=True)
        ]

    def _tables(self, sim: Simulator, steps: int, lag: float) -> Iterator[tuple[Array, Array, Array | None]]:
        """Targets, their velocities and feedforward efforts at the end of each step, a chunk at a time."""
        chunk = max(_CHUNK // (sim.worlds * sim.num_dofs), 200)
        whole, share = divmod(lag / sim.time_step + 1e-9, 1.0)
        for first in range(0, steps, _TABLE):
            times = (
                self._start + (np.arange(first + 1, min(first + _TABLE, steps) + 1) - whole) * sim.time_step
            )
            targets, velocities, efforts = self._commands(sim.model, times, share - 1e-9)
            for row in range(0, len(times), chunk):
                rows = slice(row, row + chunk)
                yield targets[rows], velocities[rows], None if efforts is None else efforts[rows]

    def _commands(self, model: Model, times: Array, late: float) -> tuple[Array, Array, Array | None]:
        """`late` is a fraction of a step, which blends two rows as the simulator's own delay does."""
        settings, step = model.settings, model.settings.time_step
        if settings.hold not in self._splines:
            self._splines[settings.hold] = self._hold(Hold(settings.hold, step))
        targets, velocities = (
            np.tile(self._positions, (len(times), 1)),
            np.zeros((len(times), model.num_dofs)),
        )
        for dofs, spline in self._splines[settings.hold]:
            rows = spline.evaluate(np.append(times[0] - np.array([2, 1]) * step, times)).position
            rows = rows[1:] - late * np.diff(rows, axis=0)
            targets[:, dofs] = rows[1:]
            if settings.controller.infers_velocity and settings.hold != "zero_order":
                velocities[:, dofs] = np.diff(rows, axis=0) / step
                for jump in spline.knots[1:][np.abs(np.diff(spline.knots) - SUDDEN) < SUDDEN / 100]:
                    velocities[slice(*times.searchsorted([jump - SUDDEN, jump + 2 * step])), dofs] = 0.0
        efforts = np.zeros_like(targets) if self._log.quantity("effort_command") else None
        for table, quantity in ((velocities, "velocity_command"), (efforts, "effort_command")):
            for joint, signal in self._log.quantity(quantity).items():
                assert table is not None
                table[:, model.dofs[joint].start] = _held(signal, times - late * step, settings.hold)
        return targets, velocities, efforts

    def _hold(self, hold: Hold) -> list[tuple[list[int], Spline]]:
        """The position commands as splines: one for all the DoFs that were sampled together."""
        commands = {joint: self._continued(joint, hold) for joint in self._log.quantity("command")}
        if led := led_joints(self._log, self._model):
            motion = Motion.measured(self._log, self._model, self.times, (self._start, self.times[-1]))
            for joint in led:
                commands[joint] = Signal(
                    self.times - self._lag, motion.positions[:, self._model.dofs[joint].start]
                )
        groups: dict[bytes, list[str]] = {}
        for joint, signal in commands.items():
            groups.setdefault(signal.times.tobytes(), []).append(joint)
        splines = []
        for joints in groups.values():
            times = commands[joints[0]].times
            given = [self._log.signals.get((joint, "velocity_command")) for joint in joints]
            slopes = np.column_stack([signal.at(times) if signal else times * np.nan for signal in given])
            samples = Samples(times, np.column_stack([commands[joint].values for joint in joints]), slopes)
            track = Track.along(Spline.constant(times[0], samples.positions[0])).sampled(
                samples, times[0], hold
            )
            splines.append(([self._model.dofs[joint].start for joint in joints], track.spline))
        return splines

    def _continued(self, joint: str, hold: Hold) -> Signal:
        """The stretch's commands, with those that the log leaves unsaid."""
        whole = self._log.signals[joint, "command"]
        ends = np.array([self._start - _LOOK_AROUND, self.times[-1] + _LOOK_AROUND]) - self._lag
        first, last = whole.times.searchsorted(ends)
        rows = slice(max(first - 1, 0), last + 1)
        part = without_jitter(Signal(whole.times[rows], whole.values[rows]))
        if (joint, "position") in self._log.signals:  # Hardware falls silent while its command stands.
            stood = [gap[1] for gap in part.gaps() if not is_dropout(self._log, joint, gap, self._lag)]
            part = part.held_until(stood)
        times, values = part.times, part.values
        if first > 0 or len(times) < 2 or np.abs(self._velocities).max() < _MOVING:
            return Signal(times, values)
        # A log that was cut from a longer one starts with commands under way.
        speed = (values[1] - values[0]) / (times[1] - times[0])
        earlier = np.arange(-0.3, 0, max(whole.interval, hold.time_step))
        return Signal(np.append(times[0] + earlier, times), np.append(values[0] + speed * earlier, values))


def _held(signal: Signal, times: Array, hold: str) -> Array:
    if hold != "zero_order":
        return signal.at(times)
    return signal.values[np.maximum(signal.times.searchsorted(times + 1e-9, "right") - 1, 0)]
