"""What every kind of base does in a cycle, with neither a simulator nor a clock."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from pose_sim.control.controllers.bases import keys
from pose_sim.control.controllers.bases.limits import Limiter
from pose_sim.control.controllers.bases.odometry import Odometry, Twist
from pose_sim.control.controllers.bases.wiring import Wiring
from pose_sim.control.controllers.parameters import Declaration
from pose_sim.rotations import Array


class Drive(ABC):
    """Its arrays have an entry for each wheel, and then one for each steering joint."""

    wiring: Wiring
    wheels: tuple[str, ...]
    steering: tuple[str, ...] = ()
    read: tuple[str, ...] = ()
    """The joints whose state it takes, if they are others than those that it commands."""
    radius: float
    """The wheels', before any multiplier."""
    limiters: Sequence[Limiter] = ()
    open_loop = False
    position_feedback = False
    odometry: Odometry

    def start(self, positions: Array) -> None:
        """From rest, with the encoders at these positions. The odometry stays where it is."""
        self.commands = np.concatenate([np.zeros(len(self.wheels)), positions[len(self.wheels) :]])
        """The wheels' speeds and the steering angles."""
        self.twist = Twist()
        """What those were worked out from."""
        self._positions = positions
        for limiter in self.limiters:
            limiter.reset()

    def cycle(self, reference: Twist | None, positions: Array, velocities: Array, period: float) -> None:
        """Renews the commands and the odometry. With no reference, it stops."""
        count = len(self.wheels)
        speeds = (positions - self._positions) / period if self.position_feedback else velocities
        self._positions, angles = positions, positions[count:]
        self.twist = self._limited(reference or Twist(), period)
        self.commands = self._commands(self.twist if reference else None, angles, period)
        self.odometry.advance(self.twist if self.open_loop else self.rolled(speeds[:count], angles), period)

    @abstractmethod
    def rolled(self, speeds: Array, angles: Array) -> Twist:
        """Forward kinematics: the base's twist if no wheel slips."""

    @abstractmethod
    def speeds_for(self, twist: Twist) -> Array:
        """Inverse kinematics: the wheels' speeds, once the steering has got there."""

    def _limited(self, twist: Twist, period: float) -> Twist:
        return Twist(twist.x, 0.0, twist.yaw)

    def _commands(self, twist: Twist | None, angles: Array, period: float) -> Array:
        return self.speeds_for(self.twist)

    def _choose_feedback(self, declaration: Declaration, *, by_position: bool | None) -> None:
        """`by_position` is the default, or None if there is no such choice."""
        self.open_loop = declaration.flag("open_loop")
        self.position_feedback = by_position is not None and declaration.flag(
            "position_feedback", by_position
        )
        window = keys.window(declaration)
        self.odometry = Odometry(1 if self.open_loop else window)
