"""A recording beside the simulation of it."""

from __future__ import annotations

import logging
import math
import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from pose_sim.calibration.alignment import apparent_lag, refine_lag
from pose_sim.calibration.compare.efforts import friction_efforts, require_tree, rigid_efforts
from pose_sim.calibration.files import check_output, write_atomically
from pose_sim.calibration.motion import Motion
from pose_sim.calibration.replay import Replay, as_recorded, led_joints, simulator_for, without_noise
from pose_sim.calibration.simulate import require_finite
from pose_sim.calibration.stretches import SETTLING, Stretch, sample_times
from pose_sim.errors import CommandError
from pose_sim.model import ConfigLike, Model, load_model, update_model
from pose_sim.model.urdf.source import is_text
from pose_sim.recordings.checks import for_robot
from pose_sim.recordings.log import Log, Signal
from pose_sim.recordings.reading import LogLike
from pose_sim.rotations import Array
from pose_sim.simulator import Simulator

logger = logging.getLogger(__name__)

LONGEST_DELAY = 0.2
"""Seconds. Measurements that trail their commands by more are on another clock."""

READINGS = ("encoder_positions", "efforts", "mean_efforts")

_SETTLED = 2e-5  # Seconds. An offset that changes by less has been found.


@dataclass(frozen=True)
class Channel:
    """One quantity of one joint."""

    measured: Signal
    simulated: Signal

    @property
    def residual(self) -> Array:
        return self.measured.values - self.simulated.values

    @cached_property
    def rms(self) -> float:
        return float(np.sqrt(np.mean(self.residual**2)))

    @property
    def peak(self) -> float:
        return float(np.abs(self.residual).max())

    @cached_property
    def lag(self) -> float:
        """By how many seconds the measurement trails the simulation."""
        return refine_lag([(self.simulated, self.measured)])


@dataclass(frozen=True, repr=False)
class Comparison:
    log: Log
    model: Model
    time_offset: float
    """How far the measurements trail the commands, beyond what the model explains. It has been taken out."""
    positions: dict[str, Channel]
    efforts: dict[str, Channel]
    inputs: tuple[Path, ...] = ()
    """The files that it came from, which it never writes over."""

    @property
    def joint_names(self) -> list[str]:
        return [joint for joint in self.model.joint if joint in self.positions or joint in self.efforts]

    @property
    def position_rms(self) -> float | None:
        return _pooled(self.positions.values())

    @property
    def effort_rms(self) -> float | None:
        return _pooled(self.efforts.values())

    @property
    def joints(self) -> dict[str, dict[str, float | None]]:
        """Each joint's figures. What the log cannot show is None."""
        joints = {}
        for joint in self.joint_names:
            position, effort = self.positions.get(joint), self.efforts.get(joint)
            joints[joint] = {
                "position_rms": position.rms if position else None,
                "position_peak": position.peak if position else None,
                "effort_rms": effort.rms if effort else None,
                "effort_peak": effort.peak if effort else None,
                "lag": position.lag if position else None,
            }
        return joints

    @property
    def worst_joints(self) -> dict[str, str]:
        """For "position" and for "effort", where they are compared, the joint with the largest RMS."""
        channels = {"position": self.positions, "effort": self.efforts}
        return {
            kind: max((each.rms, joint) for joint, each in own.items())[1]
            for kind, own in channels.items()
            if own
        }

    @property
    def left_out(self) -> list[str]:
        """What the robot cannot have measured, each with its place in the log."""
        return list(self.log.left_out)

    def figures(self) -> dict[str, Any]:
        """As plain data."""
        keys = ("time_offset", "position_rms", "effort_rms", "joints", "left_out")
        return {key: getattr(self, key) for key in keys}

    def write_report(self, path: str | os.PathLike[str]) -> None:
        """One HTML page, which needs no other file."""
        from pose_sim.calibration.report.page import comparison_page  # Plotly is slow to import.

        check_output(Path(path), self.inputs)
        write_atomically(Path(path), comparison_page(self))

    def _repr_html_(self) -> str:
        from pose_sim.calibration.report.page import comparison_page, framed

        return framed(comparison_page(self))

    def __repr__(self) -> str:
        figures = (f"{key} {value:.3g}" for key, value in self.figures().items() if isinstance(value, float))
        return f"<Comparison of {self.model.name} with {self.log.source}: {', '.join(figures)}>"


def compare(
    robot: str | os.PathLike[str] | Model,
    log: LogLike,
    config: ConfigLike = None,
    *,
    time_offset: float | None = None,
) -> Comparison:
    """Simulates a log's commands, or with none, works out the efforts of its measured motion.

    Args:
        robot, config: As for a Simulator.
        log: A Log, or the path of one.
        time_offset: Seconds by which the measurements trail the commands. By default it is estimated.
    """
    model = update_model(robot, config) if isinstance(robot, Model) else load_model(robot, config)
    log = for_robot(log, model)
    if time_offset is not None and not math.isfinite(time_offset):
        raise CommandError(f"time_offset must be a number of seconds, not {time_offset}.")
    result = _simulated(model, log, time_offset) if log.has_commands else _along_motion(model, log)
    names = (name for name in (robot, config) if isinstance(name, str | os.PathLike) and not is_text(name))
    return replace(result, inputs=(*(Path(name).absolute() for name in names), *filter(None, [log.path])))


def _simulated(model: Model, log: Log, time_offset: float | None) -> Comparison:
    sim = simulator_for(without_noise(model), log)
    if led := led_joints(log, sim.model):
        logger.warning(
            "%s has no commands for %s: led along the measured motion, and not compared.",
            log.source,
            ", ".join(led),
        )
    offset = time_offset
    if offset is None:
        offset = lag if abs(lag := apparent_lag(log)) > LONGEST_DELAY else 0.0
    comparison = _replayed(sim, model, log, offset)
    for _ in range(4 if time_offset is None else 0):
        driven = [
            channel for joint, channel in comparison.positions.items() if (joint, "command") in log.signals
        ]
        change = refine_lag([(channel.simulated, channel.measured) for channel in driven], within=0.5)
        if abs(change) < _SETTLED:
            break
        comparison = _replayed(sim, model, log, comparison.time_offset + change)
    require_finite(sim, log)
    return comparison


def sensed_efforts(measured: Array, instant: Array, mean: Array) -> Array:
    """Of the simulated efforts (times, DoFs), those that can be held against the measured ones.

    A drive ripples at the rate of its commands, and a stiff one by far more than its load. Samples at that
    rate all catch one phase of it, which a shift of 0.1 ms turns into another. So each is compared with the
    mean over its interval, unless the model is so good that it has the phase too.
    """
    spread = sum(
        np.nanvar(column) * np.isfinite(column).sum() for column in measured.T if np.isfinite(column).any()
    )
    return (
        instant
        if np.nansum((measured - instant) ** 2) < min(np.nansum((measured - mean) ** 2), 0.2**2 * spread)
        else mean
    )


def _replayed(sim: Simulator, model: Model, log: Log, offset: float) -> Comparison:
    lag = offset + float(model.settings.controller.delay)
    parts = sample_times(log, model, offset)
    runs = [Replay(log, sim.model, times, lag).play(sim, lag, READINGS) for times in parts]
    settled = np.concatenate([times >= times[0] + min(SETTLING, np.ptp(times) / 4) for times in parts])
    positions, *readings = (np.concatenate(tables, axis=1)[0, settled] for tables in zip(*runs, strict=True))
    measured = Stretch.of(log, model, np.concatenate(parts)[settled])
    efforts = sensed_efforts(measured.efforts, *readings)
    joints = [joint for joint in model.joint if joint not in led_joints(log, sim.model)]
    return Comparison(
        log,
        model,
        offset,
        _channels(model, joints, measured.times, measured.positions, positions),
        _channels(model, joints, measured.times, measured.efforts, efforts),
    )


def _along_motion(model: Model, log: Log) -> Comparison:
    require_tree(model, log.source)
    parts, sim = sample_times(log, model), Simulator(model)
    motions = [Motion.measured(log, model, times, (times[0], times[-1])) for times in parts]
    efforts = np.concatenate(
        [rigid_efforts(sim, motion) + friction_efforts(model, motion)[0] for motion in motions]
    )
    measured = Stretch.of(log, model, np.concatenate(parts))
    channels = _channels(model, model.joint, measured.times, measured.efforts, as_recorded(model, efforts)[0])
    return Comparison(log, model, 0.0, {}, channels)


def _channels(
    model: Model, joints: Iterable[str], times: Array, measured: Array, simulated: Array
) -> dict[str, Channel]:
    channels = {}
    for joint in joints:
        dof = model.dofs[joint].start
        if (known := ~np.isnan(measured[:, dof])).any():
            channels[joint] = Channel(
                *(Signal(times[known], table[known, dof]) for table in (measured, simulated))
            )
    return channels


def _pooled(channels: Iterable[Channel]) -> float | None:
    residuals = [channel.residual for channel in channels]
    return float(np.sqrt(np.mean(np.concatenate(residuals) ** 2))) if residuals else None
