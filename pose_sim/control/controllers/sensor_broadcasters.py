"""The force-torque and IMU broadcasters."""

from __future__ import annotations

import numpy as np

from pose_sim import rotations
from pose_sim.control.controllers.controller import Controller, interface_names
from pose_sim.control.controllers.hardware import Hardware
from pose_sim.control.controllers.parameters import Declaration
from pose_sim.control.sensors import ForceSensor, ImuSensor
from pose_sim.errors import ConfigError
from pose_sim.rotations import Array

WRENCH_INTERFACES = tuple(f"{quantity}.{axis}" for quantity in ForceSensor.quantities for axis in "xyz")
_IMU_INTERFACES = (
    *(f"orientation.{axis}" for axis in "xyzw"),
    *(f"{quantity}.{axis}" for quantity in ImuSensor.quantities[1:] for axis in "xyz"),
)


class ForceTorqueBroadcaster(Controller):
    sensors: list[ForceSensor]

    def __init__(self, declaration: Declaration, hardware: Hardware) -> None:
        super().__init__(declaration, hardware, (), (), ())
        self.topic, self.frame_id = declaration.topic("~/wrench"), declaration.text("frame_id")
        whole = declaration.text("sensor_name", "")
        named = [declaration.text(f"interface_names.{each}", "") for each in WRENCH_INTERFACES]
        if bool(whole) == any(named):
            raise ConfigError("it needs either sensor_name or interface_names, and not both.")
        if whole:
            named = interface_names([whole], WRENCH_INTERFACES)
        self.sensor_interfaces = self.exported_states = [name for name in named if name]
        self._offset = np.array([declaration.real(f"offset.{each}") for each in WRENCH_INTERFACES])
        self._multiplier = np.array([declaration.real(f"multiplier.{each}", 1) for each in WRENCH_INTERFACES])

        # An interface whose name is not a standard one holds what the field that it fills stands for.
        self._sources: dict[int, tuple[str, int]] = {}
        for field, name in enumerate(named):
            if name:
                sensor, _, interface = name.rpartition("/")
                held = WRENCH_INTERFACES.index(interface) if interface in WRENCH_INTERFACES else field
                self._sources[field] = sensor or name, held
        names = dict.fromkeys(sensor for sensor, _ in self._sources.values())
        self.sensors = [ForceSensor(self._commander, name, self.frame_id) for name in names]
        if whole:
            hardware.wrenches[f"{self.name}/{whole}"] = self.read

    def read(self) -> Array:
        """(reading + offset) × multiplier. A field that has no interface is NaN."""
        readings, wrench = {sensor.name: sensor.read() for sensor in self.sensors}, np.full(6, np.nan)
        for field, (sensor, held) in self._sources.items():
            wrench[field] = readings[sensor][held]
        corrected: Array = (wrench + self._offset) * self._multiplier
        return corrected


class ImuBroadcaster(Controller):
    def __init__(self, declaration: Declaration, hardware: Hardware) -> None:
        super().__init__(declaration, hardware, (), (), ())
        self.topic, self.frame_id = declaration.topic("~/imu"), declaration.text("frame_id")
        name = declaration.text("sensor_name")
        self.sensor_interfaces = interface_names([name], _IMU_INTERFACES)
        offset = rotations.from_rpy(
            [declaration.real(f"rotation_offset.{each}") for each in ("roll", "pitch", "yaw")]
        )
        turn = rotations.matrix(offset)
        self.covariances = {}
        """Each quantity's, row by row. The offset does not turn that of the orientation."""
        for quantity in ImuSensor.quantities:
            given = np.reshape(declaration.reals(f"static_covariance_{quantity}", 9, (0.0,) * 9), (3, 3))
            self.covariances[quantity] = (
                given if quantity == "orientation" else turn @ given @ turn.T
            ).ravel()
        self.sensor = ImuSensor(self._commander, name, self.frame_id, offset)
        self.sensors = [self.sensor]
