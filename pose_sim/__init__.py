"""A robot simulator for control work. What this module exports is the whole public Python interface."""

from pose_sim.control.setpoints.holds import RotationHold, SetpointHold
from pose_sim.errors import CommandError, ConfigError, DeviceError, ModelError, PoseSimError
from pose_sim.simulator import Simulator
from pose_sim.simulator.controller_params import PoseControllerParams, TrackingParams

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
