"""Runs a drive on the simulator's joints. The wheels move the base through contact, and so may slip."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from pose_sim.control.controllers.bases.chassis import Chassis
from pose_sim.control.controllers.bases.drive import Drive
from pose_sim.control.controllers.bases.glide import Glide
from pose_sim.control.controllers.bases.odometry import Twist
from pose_sim.control.controllers.bases.reference import Reference
from pose_sim.control.controllers.controller import Controller, Goal, Result, Status, interface_names
from pose_sim.control.controllers.hardware import Hardware
from pose_sim.control.controllers.parameters import Declaration
from pose_sim.control.setpoints.spline import TIME_TOLERANCE
from pose_sim.rotations import Array


class BaseController(Controller):
    """Has its joints while it moves them. At a standstill, other commands can take them."""

    can_chain = True

    def __init__(
        self, kind: Callable[[Declaration], Drive], declaration: Declaration, hardware: Hardware
    ) -> None:
        self.drive = drive = kind(declaration)
        commanded = drive.wheels + drive.steering
        claims = interface_names(drive.wheels, ["velocity"]) + interface_names(drive.steering, ["position"])
        written = ("velocity", "position") if drive.steering else ("velocity",)
        read = ("position",) if drive.position_feedback else written
        super().__init__(declaration, hardware, drive.read or commanded, written, read, commanded, claims)
        self.chassis = Chassis(self._commander.sim.model, drive)
        self.followed: Twist | None = None
        """The reference of the last cycle."""
        self._reference = Reference(drive.wiring)
        self._read = hardware.dofs(self.joints)
        self._is_wheel = np.arange(len(commanded)) < len(drive.wheels)
        self._updated = 0.0
        self._glide = None
        if (joint := self.chassis.carrier) and joint.type == "planar":
            self._glide = Glide(self._commander, drive, self._dofs, joint, self.chassis.link)
        self.activate()

    @property
    def busy(self) -> bool:
        """The odometry must see every cycle."""
        return self.state == "active"

    @property
    def moving(self) -> bool:
        return super().busy

    def command(self, twist: Twist, sent: float, is_backed: Callable[[], bool] = lambda: True) -> None:
        """`is_backed` tells whether its sender is still there."""
        self._require_active()
        self._reference.set(twist, sent, self._commander.time, is_backed)

    def encoders(self) -> tuple[Array, Array]:
        """Positions, which never wrap, and velocities."""
        measure = self._hardware.measure
        return measure("position")[self._read], measure("velocity")[self._read]

    def activate(self) -> None:
        """The odometry goes on from where it was, whatever the wheels have done meanwhile."""
        self._reference.clear()
        self._updated, self.followed = self._commander.time, None
        self.drive.start(self.encoders()[0])
        if self._glide:
            self._glide.start()

    def reset(self) -> None:
        self.drive.odometry.place()
        self.activate()

    def update(self) -> None:
        now = self._commander.time
        if self._cycle_at(now) == self._cycle_at(self._updated):  # The simulation is paused.
            return
        elapsed, self._updated = now - self._updated, now
        self.followed, before = self._reference.take(now), self.drive.commands
        self.drive.cycle(self.followed, *self.encoders(), elapsed)
        self._write(self.drive.commands, self.drive.commands != before)
        if self._glide:
            self._glide.update(elapsed, self.period)

    def abort(self, reason: str) -> None:
        super().abort(reason)
        if self._glide:
            self._glide.stop()

    def _cycle_at(self, time: float) -> int:
        return math.floor((time + TIME_TOLERANCE) * self.update_rate)

    def _write(self, commands: Array, changed: NDArray[np.bool_]) -> None:
        rolls = commands[self._is_wheel].any()
        if not (self.goal and self.goal.active):
            if not (rolls or changed.any()):
                return
            self.goal, changed = Goal(self._commander), np.ones_like(changed)
        if changed.any():
            # A drive infers a velocity from a stream of positions, so a steady angle is not repeated.
            self.outlet.write(np.where(self._is_wheel | changed, commands, np.nan), self.goal)
        elif not rolls:
            self.goal.end(Result(Status.SUCCEEDED))

    def _hold(self) -> None:
        self.outlet.stop()
