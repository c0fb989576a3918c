"""Every value that can change while a simulator runs, as resolved from a robot and its configuration."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Number = float | NDArray[np.float64]
"""One value for all worlds, or an array of shape (worlds,)."""


@dataclass(frozen=True)
class Motor:
    stall_effort: Number = math.inf
    no_load_speed: Number = math.inf


@dataclass(frozen=True)
class Encoder:
    side: Literal["motor", "output"] = "motor"
    output_joint: str | None = None
    resolution: Number = 0.0
    noise: Number = 0.0
    offset: Number = 0.0
    delay: Number = 0.0


@dataclass(frozen=True)
class EffortSensor:
    scale: Number = 1.0
    offset: Number = 0.0


@dataclass(frozen=True)
class JointSettings:
    stiffness: Number | None = None  # None: automatic.
    damping: Number | None = None
    saturation: Number = -1.0
    effort_limit: Number = math.inf
    velocity_limit: Number = math.inf
    lower_limit: Number = -math.inf
    upper_limit: Number = math.inf
    armature: Number = 0.0
    passive_damping: Number = 0.0
    friction: Number = 0.0
    initial_position: tuple[Number, ...] = (0.0,)  # One per DoF.
    gravity_compensation: bool | None = None  # None: the controller's.
    backlash: Number | None = None  # None: the joint has no play.
    motor: Motor = Motor()
    encoder: Encoder = Encoder()
    effort_sensor: EffortSensor = EffortSensor()


@dataclass(frozen=True)
class Tracking:
    stiffness: Number = 0.0
    damping: Number = 0.0
    saturation: Number = -1.0


@dataclass(frozen=True)
class Payload:
    mass: Number = 0.0
    center: tuple[Number, ...] = (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class LinkSettings:
    mass: Number = 0.0
    center: tuple[Number, ...] = (0.0, 0.0, 0.0)
    inertia: tuple[Number, ...] = (0.0,) * 6  # ixx, ixy, ixz, iyy, iyz, izz: about the centre, in link axes.
    position: Tracking = Tracking()
    rotation: Tracking = Tracking()
    payload: Payload = Payload()


@dataclass(frozen=True)
class ControllerSettings:
    mode: Literal["implicit", "explicit"] = "implicit"
    rate: Number = 1000.0
    delay: Number = 0.0
    velocity_feedforward: bool | None = None  # None: true in implicit mode only.
    gravity_compensation: bool = False

    @property
    def infers_velocity(self) -> bool:
        """Whether a moving position target implies a target velocity."""
        if self.velocity_feedforward is None:
            return self.mode == "implicit"
        return self.velocity_feedforward


@dataclass(frozen=True)
class ExtraJointSettings:
    enabled: bool = True
    closing_speed: Number = 0.5


@dataclass(frozen=True)
class Settings:
    time_step: float = 0.001
    gravity: tuple[Number, ...] = (0.0, 0.0, -9.81)
    hold: Literal["zero_order", "first_order", "second_order", "override"] = "first_order"
    seed: int = 0
    controller: ControllerSettings = ControllerSettings()
    joints: Mapping[str, JointSettings] = field(default_factory=dict)  # Every movable joint.
    links: Mapping[str, LinkSettings] = field(default_factory=dict)  # Every link.
    extra_joints: Mapping[str, ExtraJointSettings] = field(default_factory=dict)
