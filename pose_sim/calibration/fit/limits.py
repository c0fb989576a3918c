"""The limits of a model that its recordings go past. The simulator's are hard, so they have to give way."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.ndimage import median_filter

from pose_sim.calibration.fit.segments import Segment
from pose_sim.model import Model
from pose_sim.recordings.log import Log

_ROOM = 1.25


def widened_limits(model: Model, logs: Sequence[Log], segments: Sequence[Segment]) -> dict[str, float]:
    """As dotted settings. A joint that only rests on a limit, or saturates at it, keeps it."""
    speeds = np.abs(np.concatenate([segment.motion.velocities for segment in segments])).max(axis=0)
    widened = {}
    for joint in dict.fromkeys(joint for log in logs for joint in log.quantity("position")):
        if model.joint[joint].mimic:
            continue
        own, prefix = model.settings.joints[joint], f"joints.{joint}"
        if (speed := speeds[model.dofs[joint].start]) > 1.03 * own.velocity_limit:
            widened[f"{prefix}.velocity_limit"] = _ROOM * speed
        efforts = [
            abs(float((each - own.effort_sensor.offset) / own.effort_sensor.scale))
            for each in _extremes(logs, joint, "effort")
        ]
        if (effort := max(efforts, default=0.0)) > 1.1 * own.effort_limit:
            widened[f"{prefix}.effort_limit"] = _ROOM * effort
        positions = _extremes(logs, joint, "position")
        if min(positions) < own.lower_limit - 0.005:
            widened[f"{prefix}.lower_limit"] = math.floor(min(positions) * 20 - 1) / 20
        if max(positions) > own.upper_limit + 0.005:
            widened[f"{prefix}.upper_limit"] = math.ceil(max(positions) * 20 + 1) / 20
    return {name: float(f"{value:.4g}") for name, value in widened.items()}


def _extremes(logs: Sequence[Log], joint: str, quantity: str) -> list[float]:
    """The least and the greatest value in each log, spikes aside."""
    signals = [
        median_filter(log.signals[joint, quantity].values, 5)
        for log in logs
        if (joint, quantity) in log.signals
    ]
    return [float(extreme(values)) for values in signals for extreme in (np.min, np.max)]
