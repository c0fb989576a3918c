"""The admittance controller."""

from __future__ import annotations

import logging
from collections.abc import Sequence

import numpy as np

from pose_sim.control.controllers.chaining.admittance import Admittance
from pose_sim.control.controllers.chaining.chainable import ChainableController
from pose_sim.control.controllers.controller import INTERFACES, Goal, Result, Status, interface_names
from pose_sim.control.controllers.forward import sound_command
from pose_sim.control.controllers.hardware import Hardware
from pose_sim.control.controllers.parameters import Declaration
from pose_sim.control.controllers.sensor_broadcasters import WRENCH_INTERFACES
from pose_sim.control.sensors import ForceSensor
from pose_sim.control.setpoints.spline import Spline
from pose_sim.errors import CommandError, ConfigError
from pose_sim.rotations import Array

logger = logging.getLogger(__name__)

_TOPICS = ("joint_references", "wrench_reference", "status")
_RUNAWAY = 1e3  # rad/s or m/s, of a joint's offset.


class AdmittanceController(ChainableController):
    """Commands its reference positions plus the offset that the admittance gives."""

    def __init__(self, declaration: Declaration, hardware: Hardware) -> None:
        joints = declaration.names("joints")
        commanded = declaration.names("command_joints", joints)
        if len(commanded) != len(joints):
            raise ConfigError("command_joints must be as many as joints.")
        outputs = declaration.names("command_interfaces", choices=INTERFACES)
        inputs = declaration.names("state_interfaces", choices=INTERFACES)
        exported = declaration.names("chainable_command_interfaces", INTERFACES[:2], INTERFACES[:2])
        for key, interfaces in (("state_interfaces", inputs), ("chainable_command_interfaces", exported)):
            if "position" not in interfaces:
                raise ConfigError(f"{key} must have position.")
        super().__init__(declaration, hardware, joints, outputs, inputs, commanded)
        names = [f"{joint}/{interface}" for interface in exported for joint in joints]
        self._export(names, {joint: hardware.joint_behind(joint) for joint in joints})
        self._positions = interface_names(joints, ["position"])
        self.topics = {name: declaration.topic(f"~/{name}") for name in _TOPICS}

        self._measured_dofs = hardware.dofs(joints)
        self.law = Admittance(declaration, self._commander.sim, self._measured_dofs)
        self._sensor_name = name = declaration.text("ft_sensor.name")
        self.sensor_interfaces = interface_names([name], WRENCH_INTERFACES)
        self._sensor = (
            None if name in hardware.wrenches else ForceSensor(self._commander, name, self.law.sensor_frame)
        )
        self.sensors = [self._sensor] if self._sensor else []
        self._added = np.zeros(6)

    def set_positions(self, positions: Sequence[float]) -> None:
        self._refer(dict(zip(self._positions, sound_command(positions, self._positions), strict=True)))

    def set_wrench(self, frame: str, wrench: Array) -> None:
        """It is added to the sensor's readings from now on, so the robot presses with it on what it meets."""
        self._require_active()
        if frame.lstrip("/") not in ("", self.law.sensor_frame):
            raise CommandError(
                f"Its frame_id is {frame!r:.80}, and not the sensor's, {self.law.sensor_frame!r}."
            )
        self.activate()
        self._added = wrench

    def _begin(self) -> None:
        self.law.clear()
        self._added = np.zeros(6)
        positions = self._hardware.measure("position")[self._measured_dofs]
        self.references.write(dict(zip(self._positions, positions, strict=True)))
        self.outlet.follow(Spline.constant(self._commander.time, positions), self.goal)

    def _control(self, goal: Goal, elapsed: float) -> None:
        now, law = self._commander.time, self.law
        reading = self._sensor.read() if self._sensor else self._hardware.wrenches[self._sensor_name]()
        reference = self.references.at(now, self._positions)
        law.advance(self._hardware.measure("position"), reference, reading + self._added, elapsed)
        if not np.abs(law.joint_offset[1]).max() < _RUNAWAY:
            reason = f"The admittance is unstable at {self.update_rate} Hz. Give it more mass."
            logger.warning("%s stopped. %s", self.name, reason)
            self._stop(goal, Result(Status.ABORTED, reason))
            return
        # A ramp, since steps would shake the sensor. It goes on, as the next cycle may be a step late.
        start = self.outlet.setpoint()[0]
        target = self.references.at(now + self.period, self._positions) + law.joint_offset[0]
        ramp = Spline.through([now, now + 2 * self.period], np.array([start, 2 * target - start]))
        self.outlet.follow(ramp, goal, own_velocities="velocity" in self.command_interfaces)

    def _hold(self) -> None:
        self.outlet.follow(
            Spline.constant(self._commander.time, self._commander.sim.positions[0, self._dofs])
        )
