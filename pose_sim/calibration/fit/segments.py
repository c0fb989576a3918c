"""The few seconds at a time, out of the logs, that a fit simulates."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from pose_sim.calibration.motion import Motion
from pose_sim.calibration.replay import Replay, commanded_joints, led_joints
from pose_sim.calibration.stretches import SETTLING, Stretch, sample_times
from pose_sim.model import Model
from pose_sim.recordings.log import Log, LogError

_LENGTH = 6.0  # Seconds.
_OPEN_LOOP_LENGTH = 0.5  # With no position feedback, a simulation soon parts from the robot.
_SAMPLES_PER_SECOND = 300
_USUAL_DOFS = 10  # With more, fewer samples: their derivatives take memory with the square of the DoFs.


@dataclass(frozen=True)
class Segment:
    measured: Stretch
    motion: Motion
    replay: Replay | None
    lag_name: str
    """The parameter that says how late this log's commands act."""

    @property
    def duration(self) -> float:
        return float(np.ptp(self.measured.times))


def lag_name(index: int) -> str:
    return f"lag of log {index + 1}"


def cut(logs: Sequence[Log], lags: Sequence[float], model: Model, seconds: float) -> list[Segment]:
    """About that many seconds, spread over the times at which the robot moves, with some of every log."""
    chosen = []
    for index, (log, lag) in enumerate(zip(logs, lags, strict=True)):
        closed = all((joint, "command") in log.signals for joint in commanded_joints(log))
        length = _LENGTH if closed else _OPEN_LOOP_LENGTH
        parts = [
            part
            for times in sample_times(log, model, lag - float(model.settings.controller.delay))
            for part in np.array_split(times, math.ceil(np.ptp(times) / length))
            if len(part) > 10 and np.ptp(part) > 1.2 * SETTLING
        ]
        if not parts:
            raise LogError(f"{log.source}: no unbroken stretch of it is long enough to fit to.")
        travel = np.array(
            [sum(np.std(s.at(part)) for s in log.quantity("position").values()) for part in parts]
        )
        lively = [part for part, own in zip(parts, travel, strict=True) if own >= 0.05 * travel.max()]
        count = math.ceil(seconds / len(logs) / np.mean([np.ptp(part) for part in lively]))
        picks = np.unique(((np.arange(count) + 0.5) * len(lively) / count).astype(int))
        chosen += [(index, lively[pick]) for pick in picks]

    most = max(seconds * _SAMPLES_PER_SECOND * min(_USUAL_DOFS / model.num_dofs, 1) ** 2, 2000)
    stride = math.ceil(sum(len(times) for _, times in chosen) / most)
    segments = []
    for index, times in chosen:
        log, compared = logs[index], times[times >= times[0] + SETTLING][::stride]
        measured = Stretch.of(log, model, compared)
        replay = None
        if log.has_commands:
            replay = Replay(log, model, np.append(times[0], compared), lags[index])
            for joint in led_joints(log, model):
                measured.positions[:, model.dofs[joint]] = measured.efforts[:, model.dofs[joint]] = np.nan
        motion = Motion.measured(log, model, compared, (times[0], times[-1]))
        segments.append(Segment(measured, motion, replay, lag_name(index)))
    return segments


def halved(segments: Sequence[Segment]) -> list[Segment]:
    """Every other one, of each log that has plenty."""
    logs = (list(own) for _, own in groupby(segments, lambda segment: segment.lag_name))
    return [segment for own in logs for segment in own[:: 2 if len(own) > 4 else 1]]
