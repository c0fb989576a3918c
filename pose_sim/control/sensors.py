"""Force sensors and IMUs, where the robot's files put them and with the errors that they give them."""

from __future__ import annotations

import zlib
from typing import ClassVar

import numpy as np

from pose_sim import rotations
from pose_sim.control.commander import Commander
from pose_sim.errors import ConfigError, suggestion
from pose_sim.model import Model
from pose_sim.model.description import IDENTITY
from pose_sim.model.sensor_settings import SensorSettings
from pose_sim.model.urdf.sensors import Gaussian, Kind, gazebo_sensor
from pose_sim.rotations import Array

_DRIVERS_SUFFIX = (
    "_controller"  # Universal Robots' driver publishes tool0_controller beside the URDF's tool0.
)
_EXACT = SensorSettings()


class Sensor:
    """Its noise follows from the seed, its name and the step alone, so whoever reads it gets the same."""

    kind: ClassVar[Kind]
    quantities: ClassVar[tuple[str, ...]]

    def __init__(self, commander: Commander, name: str, frame: str) -> None:
        """It is on its configured link, or else where its <gazebo> sensor is, or else at the frame."""
        self.name, self._commander, self._sim = name, commander, commander.sim
        self.remarks: list[str] = []
        """What was assumed of it, or is amiss."""
        model, self._frame = self._sim.model, frame.lstrip("/")
        gazebo = gazebo_sensor(model, name, self.kind)
        if gazebo and gazebo.unsimulated:
            self.remarks.append(f"leaves out the <gazebo> sensor's {', '.join(gazebo.unsimulated)}.")
        noise = gazebo.noise if gazebo else {}
        self._described = np.array([noise.get(each, [Gaussian()] * 3) for each in self.quantities])
        self._gazebo = None if self._settings.link else gazebo
        self.link = self._settings.link or (gazebo.link if gazebo else self._link_at(model))
        self._link_from_sensor = np.array(self._gazebo.link_from_sensor if self._gazebo else IDENTITY)
        self._errors_of: Model | None = None

    @property
    def _settings(self) -> SensorSettings:
        return self._sim.model.settings.sensors.get(self.name, _EXACT)

    def _link_at(self, model: Model) -> str:
        if self._frame in model.link_index:
            return self._frame
        if (link := self._frame.removesuffix(_DRIVERS_SUFFIX)) in model.link_index:
            self.remarks.append(f"takes {link} for {self._frame}, which is no link.")
            return link
        raise ConfigError(
            f"the frame of the sensor {self.name!r}, {self._frame!r}, is no link. "
            f"{suggestion(self._frame, model.link_index)} Or configure sensors.{self.name}.link."
        )

    def _compare_axes(self, link_from_reading: Array) -> None:
        if self._frame in self._sim.model.link_index:
            link, frame = self._sim.link_poses([self.link, self._frame])[0, :, 3:]
            turn = rotations.multiply(rotations.conjugate(frame), rotations.multiply(link, link_from_reading))
            if (angle := np.degrees(np.linalg.norm(rotations.log(turn)))) > 0.1:
                self.remarks.append(f"reads {self.name} in axes that are {angle:.3g}° from {self._frame}'s.")

    def _errors(self) -> Array:
        """Of the present reading: a row for each quantity."""
        if self._errors_of is not self._sim.model:
            self._errors_of, (self._noise, self._bias) = self._sim.model, self._noise_and_bias()
        if not self._noise.any():
            return self._bias
        return self._random(self._commander.steps + 1).normal(self._bias, self._noise)

    def _noise_and_bias(self) -> tuple[Array, Array]:
        mean, noise, bias_mean, bias_stddev = np.moveaxis(self._described, -1, 0)
        random, noise = self._random(0), np.abs(noise)
        bias = mean + random.normal(bias_mean, np.abs(bias_stddev)) * random.choice((-1, 1), mean.shape)
        for row, quantity in enumerate(self.quantities):
            given = getattr(self._settings, quantity)
            noise[row], bias[row] = given.noise or noise[row], given.bias or bias[row]
        return noise, bias

    def _random(self, draw: int) -> np.random.Generator:
        return np.random.default_rng([self._sim.model.settings.seed, zlib.crc32(self.name.encode()), draw])


class ForceSensor(Sensor):
    kind = "force_torque"
    quantities = ("force", "torque")

    def __init__(self, commander: Commander, name: str, frame: str) -> None:
        super().__init__(commander, name, frame)
        self._joint = self._sim.model.inbound_joint[self.link]
        if not _bears_anything(self._sim.model, self.link):
            self.remarks.append(
                f"has {name} in {self._joint.name}, beyond which nothing has a mass or a shape. "
                "It reads pushes there, and no more."
            )
        self._compare_axes(self._axes())
        self.read()  # So that it is compiled now, and not under way.

    def read(self) -> Array:
        """Force, then torque about its own origin."""
        force, torque = wrench = self._sim.joint_wrench(self._joint.name)[0].reshape(2, 3)
        if self._gazebo:
            moved = force, torque - np.cross(self._link_from_sensor[:3], force)
            wrench = rotations.rotate(rotations.conjugate(self._axes()), moved)
            wrench *= -1 if self._gazebo.is_reversed else 1
        return np.ravel(wrench + self._errors())

    def _axes(self) -> Array:
        """The rotation link_from_reading."""
        frame = self._gazebo.frame if self._gazebo else "child"
        if frame == "parent":
            parent = self._sim.link_pose(self._joint.parent)[0] if self._joint.parent else np.array(IDENTITY)
            return rotations.multiply(rotations.conjugate(self._sim.link_pose(self.link)[0, 3:]), parent[3:])
        return self._link_from_sensor[3:] if frame == "sensor" else np.array(IDENTITY[3:])


class ImuSensor(Sensor):
    kind = "imu"
    quantities = ("orientation", "angular_velocity", "linear_acceleration")

    def __init__(self, commander: Commander, name: str, frame: str, reading_from_sensor: Array) -> None:
        """Its readings are turned by that rotation, errors and all."""
        super().__init__(commander, name, frame)
        self._reading_from_sensor = reading_from_sensor
        self._sensor_from_reading = rotations.conjugate(reading_from_sensor)
        self._compare_axes(rotations.multiply(self._link_from_sensor[3:], self._sensor_from_reading))
        self.read()

    def read(self) -> tuple[Array, Array, Array]:
        """Its orientation in the world, and in its own axes its angular velocity and its acceleration."""
        point, link_from_sensor = np.split(self._link_from_sensor, [3])
        world_from_link, *rates = (part[0] for part in self._sim.imu(self.link, point))
        errors = self._errors()
        orientation = world_from_link
        for turn in (link_from_sensor, rotations.exp(errors[0]), self._sensor_from_reading):
            orientation = rotations.multiply(orientation, turn)
        measured = rotations.rotate(rotations.conjugate(link_from_sensor), rates) + errors[1:]
        angular_velocity, acceleration = rotations.rotate(self._reading_from_sensor, measured)
        return orientation, angular_velocity, acceleration


def _bears_anything(model: Model, root: str) -> bool:
    """Whether the link or any beyond it has a mass, a shape or an extra joint."""
    joined = {link for joint in model.extra_joints for link in (joint.link1, joint.link2)}
    beyond = [root]
    for name in beyond:
        own = model.settings.links[name]
        if own.mass or own.payload.mass or name in joined or model.links[model.link_index[name]].collisions:
            return True
        beyond += [joint.child for joint in model.joints if joint.parent == name]
    return False
