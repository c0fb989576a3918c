"""A simulation beside a running robot: the replay that `compare` makes, of a log that keeps growing.

What a command means depends on those after it, which join it smoothly and take the jitter out of its stamp.
So the last moments are simulated again each time, from a checkpoint that trails behind.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from pose_sim.calibration.compare.clock import LONGEST_SEARCH, TimeOffset
from pose_sim.calibration.compare.comparison import READINGS, sensed_efforts
from pose_sim.calibration.compare.feed import LATENCY, Feed, Measurement
from pose_sim.calibration.replay import (
    Replay,
    led_joints,
    per_dof,
    simulator_for,
    without_noise,
)
from pose_sim.calibration.stretches import SETTLING, Stretch, is_moving, sample_times
from pose_sim.control import capacity
from pose_sim.dynamics.reference.fields import GAP
from pose_sim.model import Model
from pose_sim.recordings.log import COMMANDS, Key, Log, LogError, Signal
from pose_sim.recordings.plausibility import plausible
from pose_sim.rotations import Array
from pose_sim.simulator.snapshots import Snapshot

_HISTORY = 2.5  # Seconds.
_REPLAYED = 0.3  # Seconds by which the checkpoint trails, at least.
_JUDGED = 500  # Samples by which the efforts' reading is chosen.


@dataclass(frozen=True)
class Sample:
    """Positions, velocities and efforts, as (3, DoFs). An error is NaN where nothing is compared."""

    stamp: int
    time: float
    simulated: Array
    error: Array


class _Run(NamedTuple):
    """A stretch that is being followed."""

    replay: Replay
    keys: set[Key]
    """Of its commands and positions. With others it would be another stretch."""
    settled: float
    time: float
    checkpoint: Snapshot


class Shadow:
    def __init__(self, model: Model, time_offset: float | None = None) -> None:
        self.feed = Feed(model)
        self.remarks: tuple[str, ...] = ()
        """On what is left out of the comparison at present."""
        self._sim = simulator_for(without_noise(model), Log("", {}), device="cpu")
        self._model, self._given_offset = model, time_offset
        self._sim.step(1)  # So that nothing is compiled while the robot runs.
        capacity.sag(self._sim)
        self._begin()

    def _begin(self) -> None:
        self.offset, self._restarts = TimeOffset(self._given_offset), self.feed.restarts
        self._run: _Run | None = None
        self._standing: dict[str, float] = {}
        self._efforts = np.empty((3, 0, self._model.num_dofs))

    def catch_up(self, now: int, timing: float) -> list[Sample]:
        """For each measurement that has waited long enough. The time offset may drift by `timing` seconds.

        Raises a LogError for messages that the robot cannot have sent, and then starts anew.
        """
        if self._restarts != self.feed.restarts:
            self._begin()
        if not (due := self.feed.take_due(now, self._lag)):
            return []
        history = _HISTORY + (LONGEST_SEARCH if self.offset.is_sought else max(self.offset.value, 0))
        try:
            log = plausible(self.feed.log(due[0].time - history), self._model)
            self.offset.seek(self._model, log, due[-1].time)
            self.remarks = log.left_out
            if self.offset.is_sought or not log.quantity("position"):
                return []
            begins = [each.times[0] + self._lag for key, each in log.signals.items() if key[1] in COMMANDS]
            parts = groupby(due, lambda each: sum(each.time >= time for time in begins))
            return [sample for _, part in parts for sample in self._compare(log, list(part), timing)]
        except LogError:
            self.feed.clear()
            raise

    @property
    def _lag(self) -> float:
        return self.offset.value + float(self._model.settings.controller.delay)

    def _compare(self, whole: Log, due: list[Measurement], timing: float) -> list[Sample]:
        log = self._in_force(whole, due[-1].time)
        led = led_joints(log, self._sim.model)
        if led:
            self.remarks += (f"No commands have come for {', '.join(led)}: not compared while in motion.",)
        if not log.has_commands:
            self._run = None
            return []
        run = self._continued(log, whole, due)
        if not (due := [each for each in due if each.time >= run.time]):
            return []
        times = np.array([each.time for each in due])
        replay = run.replay.continued(self._carried_on(log), self._times(log, run.time, times))
        self._sim.restore(run.checkpoint)
        rows = replay.times.searchsorted(times)
        positions, instant, mean, velocities = (
            table[0, rows] for table in replay.resume(self._sim, self._lag, (*READINGS, "encoder_velocities"))
        )
        if self._sim.diagnostics().halted_worlds:
            raise LogError("The simulation did not stay finite.")
        self._move_checkpoint(run, replay, times[-1])

        measured = self._measured(log, due, led)
        self._efforts = np.concatenate([self._efforts[:, -_JUDGED:], [measured[2], instant, mean]], axis=1)
        simulated = np.array([positions, velocities, sensed_efforts(*self._efforts)[-len(due) :]])
        errors = measured - simulated
        self.offset.follow(times[-1], errors[0], velocities, timing)
        return [
            Sample(each.stamp, each.time, simulated[:, row], errors[:, row])
            for row, each in enumerate(due)
            if each.time >= run.settled
        ]

    def _in_force(self, log: Log, time: float) -> Log:
        """Less the commands that have not begun. A joint that rests without any is taken to be held there."""
        begun = {
            key: each
            for key, each in log.signals.items()
            if key[1] not in COMMANDS or each.times[0] + self._lag <= time
        }
        log = replace(log, signals=begun)
        idle = led_joints(log, self._sim.model)
        self._standing = {joint: target for joint, target in self._standing.items() if joint in idle}
        positions = log.quantity("position")
        if still := [j for j in idle if j not in self._standing and not is_moving(positions[j], time, 1.0)]:
            targets = self._holding_targets(positions, time)
            for joint in still:
                self._standing[joint] = float(targets[self._model.dofs[joint].start])
                self.feed.stretches[joint] = self._standing[joint] - float(positions[joint].at(time))
        since = np.array([log.start - abs(self._lag)])
        held = {
            (joint, "command"): Signal(since, np.array([target])) for joint, target in self._standing.items()
        }
        return replace(log, signals=begun | held)

    def _holding_targets(self, positions: dict[str, Signal], time: float) -> Array:
        """The robot's springs are already stretched by its weight, so its targets are not where it is."""
        sim, pose = self._sim, self._sim.positions[0]
        for joint, signal in positions.items():
            dofs = self._model.dofs[joint]
            pose[dofs] = signal.at(time) - per_dof(sim.model, "encoder.offset")[0, 0, dofs]
        pose = np.clip(pose, capacity.per_dof(sim, "lower_limit"), capacity.per_dof(sim, "upper_limit"))
        sim.set_state(pose, None, [0])
        return np.asarray(pose + capacity.sag(sim))

    def _continued(self, log: Log, sent: Log, due: list[Measurement]) -> _Run:
        """The stretch that has been followed, or after a break or a change of commands, a new one."""
        standing = {(joint, "standing") for joint in self._standing}
        keys = standing | {key for key in log.signals if key[1] in (*COMMANDS, "position")}
        positions = log.quantity("position")
        unbroken = max(float(each.times[0]) for each in positions.values())
        if max(map(len, positions.values())) > 2:
            unbroken = float(sample_times(log, self._model, self.offset.value)[-1][0])
        if self._run and self._run.keys == keys and unbroken <= self._run.time:
            return self._run
        commanded = [key for key in log.signals if key[1] in COMMANDS and key[0] not in self._standing]
        earliest = max([unbroken, *(sent.signals[key].times[0] + self._lag for key in commanded)])
        start = next((each.time for each in due if each.time >= earliest), max(earliest, due[-1].time))
        replay = Replay(log, self._sim.model, np.array([start, max(start, self.feed.newest)]), self._lag)
        self._sim.reset()
        replay.place(self._sim)
        under_way = any(
            is_moving(each, max(earliest - LATENCY, each.times[0])) for each in positions.values()
        )
        settled = start + SETTLING * under_way
        self._run = _Run(replay, keys, settled, start, self._sim.snapshot())
        return self._run

    def _carried_on(self, log: Log) -> Log:
        """Streams that reach the newest measurement are not known to end there, and so go on a little."""
        signals = dict(log.signals)
        for joint, stream in log.quantity("command").items():
            step = stream.interval
            if (
                len(stream) > 2
                and step < GAP
                and abs(stream.times[-1] + self._lag - self.feed.newest) < 2 * step
            ):
                ahead, change = np.arange(1, 5), stream.values[-1] - stream.values[-2]
                if stream.times[-1] - stream.times[-2] > step / 2:
                    more = Signal(stream.times[-1] + step * ahead, stream.values[-1] + change * ahead)
                    signals[joint, "command"] = stream.then(more)
        return replace(log, signals=signals)

    def _times(self, log: Log, start: float, due: Array) -> Array:
        """From the checkpoint to the newest measurement."""
        measured = max(log.quantity("position").values(), key=len).times
        return np.unique(np.concatenate([[start], measured[measured > start], due]))

    def _move_checkpoint(self, run: _Run, replay: Replay, time: float) -> None:
        if time - run.time > 2 * _REPLAYED:
            steps = math.floor((time - _REPLAYED - run.time) / self._sim.time_step)
            self._sim.restore(run.checkpoint)
            replay.advance(self._sim, self._lag, steps)
            self._run = run._replace(
                time=run.time + steps * self._sim.time_step, checkpoint=self._sim.snapshot()
            )

    def _measured(self, log: Log, due: list[Measurement], led: list[str]) -> Array:
        """(3, measurements, DoFs): what each message had, less what is left out."""
        stretch = Stretch.of(log, self._model, np.array([each.time for each in due]))
        tables = np.full((3, *stretch.positions.shape), np.nan)
        for row, each in enumerate(due):
            for joint in {joint for joint, _ in each.values} - set(led):
                dof, speed = self._model.dofs[joint].start, each.values.get((joint, "velocity"), np.nan)
                speed = speed if (joint, "velocity") in log.signals else np.nan
                tables[:, row, dof] = stretch.positions[row, dof], speed, stretch.efforts[row, dof]
        return tables
