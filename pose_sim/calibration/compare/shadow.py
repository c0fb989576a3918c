"""A simulation that follows a robot's commands as they are sent, on the clock of its measurements."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from pose_sim.calibration.replay import as_recorded, per_dof
from pose_sim.control import capacity
from pose_sim.control.commander import Commander
from pose_sim.control.setpoints.spline import Indices, Spline
from pose_sim.errors import PoseSimError
from pose_sim.rotations import Array
from pose_sim.simulator import Simulator

LATENCY = 0.05
"""Seconds for which a measurement waits, so that the commands from before it have come in too."""

_QUEUE = 2000
_LONGEST_GAP = 5.0  # Seconds. After a longer silence, or a clock that went back, the simulation starts anew.
_DAY = 86_400.0


@dataclass(frozen=True)
class Measurement:
    stamp: int
    """Nanoseconds, on the robot's clock."""
    arrival: int
    """Nanoseconds, on ours."""
    state: Array
    """Positions, velocities and efforts, (3, DoFs), with NaN for what the message lacks."""


@dataclass(frozen=True)
class Command:
    stamp: int
    """0 for one that acts on arrival."""
    arrival: int
    apply: Callable[[float], None]
    """Hands it to the commander, given the simulation time of its stamp."""
    interpolated: bool = False
    """Whether it reports a setpoint that the robot moved towards before that stamp."""


@dataclass(frozen=True)
class Sample:
    """Arrays of shape (3, DoFs), as a measurement's."""

    stamp: int
    time: float
    simulated: Array
    error: Array
    effort_rates: Array
    """How fast the simulated efforts were changing."""


class Shadow:
    def __init__(self, sim: Simulator, on_refusal: Callable[[Exception], None]) -> None:
        self.commander = Commander(sim, servos=False)  # As a replay of the same commands has it.
        self.measurements: deque[Measurement] = deque(maxlen=_QUEUE)
        self.commands: deque[Command] = deque(maxlen=_QUEUE)
        self._sim, self._on_refusal = sim, on_refusal
        self._continuous = np.array(
            [
                joint.type == "continuous"
                for joint in sim.model.movable_joints
                for _ in range(joint.dof_count)
            ],
            bool,
        )
        self._newest = np.full((2, sim.num_dofs), np.nan)
        self._origin: int | None = None
        self._skews: deque[int] = deque(maxlen=50)

    def catch_up(self, now: int) -> Iterator[Sample]:
        """Simulates up to each measurement that has waited long enough."""
        while self.measurements and not 0 <= now - self.measurements[0].arrival < LATENCY * 1e9:
            measurement = self.measurements.popleft()
            known = ~np.isnan(measurement.state[:2])
            has_new_joints = (known[0] & np.isnan(self._newest[0])).any()
            self._newest[known] = measurement.state[:2][known]
            time = self._time(measurement.stamp)
            if has_new_joints or not -LATENCY * 10 < time - self.commander.time < _LONGEST_GAP:
                self._restart(measurement)
            elif round(time / self._sim.time_step) >= self.commander.steps:
                self._skews.append(measurement.stamp - measurement.arrival)
                self._run_commands(time, measurement.arrival)
                yield self._sample(measurement, time)

    def _time(self, stamp: int) -> float:
        return math.inf if self._origin is None else (stamp - self._origin) / 1e9

    def _restart(self, measurement: Measurement) -> None:
        sim, commander = self._sim, self.commander
        measured = self._newest[0] - per_dof(sim.model, "encoder.offset")[0, 0]
        positions = np.where(np.isnan(measured), sim.positions[0], measured)
        positions = np.clip(
            positions, capacity.per_dof(sim, "lower_limit"), capacity.per_dof(sim, "upper_limit")
        )
        commander.teleport(positions, np.nan_to_num(self._newest[1]))
        # The robot's springs are already stretched by its weight, so its targets are not where it is.
        dofs: Indices = np.arange(sim.num_dofs)
        commander.follow(dofs, Spline.constant(commander.time, positions + capacity.sag(sim)))
        self._origin = measurement.stamp - round(commander.time * 1e9)
        self._skews.clear()

    def _run_commands(self, until: float, arrival: int) -> None:
        """Those that the robot had before a measurement."""
        skew = max(self._skews)  # That of the measurement which was the least delayed on its way.
        while self.commands:
            command = self.commands[0]
            arrived = self._time(command.arrival + skew)
            if command.arrival > arrival and not command.interpolated:
                break
            self.commands.popleft()
            if not command.interpolated:
                self._advance(math.floor(min(arrived, until) / self._sim.time_step))
            stamped = self._time(command.stamp)
            on_our_clock = command.stamp != 0 and -_LONGEST_GAP * 100 < stamped - arrived < _DAY
            try:
                command.apply(
                    stamped if on_our_clock else arrived if command.interpolated else min(arrived, until)
                )
            except PoseSimError as error:
                self._on_refusal(error)

    def _advance(self, step: int) -> None:
        self.commander.advance(max(step - self.commander.steps, 0))

    def _sample(self, measurement: Measurement, time: float) -> Sample:
        sim, step = self._sim, round(time / self._sim.time_step)
        self._advance(step - 1)
        earlier = sim.efforts
        self._advance(step)
        before, efforts = as_recorded(sim.model, np.array([earlier, sim.efforts]))[:, 0]
        simulated = np.array([sim.encoder_positions[0], sim.encoder_velocities[0], efforts])
        error = measurement.state - simulated
        error[0, self._continuous] = (error[0, self._continuous] + math.pi) % (2 * math.pi) - math.pi
        return Sample(
            measurement.stamp, self.commander.time, simulated, error, np.abs(efforts - before) / sim.time_step
        )
