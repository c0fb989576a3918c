"""A robot simulator for control work. What this module exports is the whole public Python interface."""

import importlib
from typing import TYPE_CHECKING

from pose_sim.control.setpoints.holds import RotationHold, SetpointHold
from pose_sim.errors import CommandError, ConfigError, DeviceError, ModelError, PoseSimError
from pose_sim.simulator import Simulator
from pose_sim.simulator.controller_params import PoseControllerParams, TrackingParams

if TYPE_CHECKING:
    from pose_sim.calibration.compare.comparison import Comparison as Comparison
    from pose_sim.calibration.compare.comparison import compare as compare
    from pose_sim.calibration.fit.fitting import fit as fit
    from pose_sim.calibration.fit.result import Fit as Fit
    from pose_sim.recordings.log import Log as Log
    from pose_sim.recordings.log import LogError as LogError
    from pose_sim.recordings.reading import read_log as read_log

__all__ = [
    "CommandError",
    "ConfigError",
    "DeviceError",
    "ModelError",
    "PoseControllerParams",
    "PoseSimError",
    "RotationHold",
    "SetpointHold",
    "Simulator",
    "TrackingParams",
]

# These need the calibration extra and are slow to import, so each is loaded when it is first used.
_CALIBRATION = {
    "Comparison": "calibration.compare.comparison",
    "Fit": "calibration.fit.result",
    "Log": "recordings.log",
    "LogError": "recordings.log",
    "compare": "calibration.compare.comparison",
    "fit": "calibration.fit.fitting",
    "read_log": "recordings.reading",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name == "gym":
            return importlib.import_module(f"{__name__}.gym")
        if name not in _CALIBRATION:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        try:
            return getattr(importlib.import_module(f"{__name__}.{_CALIBRATION[name]}"), name)
        except ModuleNotFoundError as error:
            error.add_note(
                f"pose_sim.{name} needs an extra: in its source folder, pip install '.[calibration]'."
            )
            raise

    def __dir__():
        return [*globals(), *_CALIBRATION]
