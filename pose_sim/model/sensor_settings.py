"""Where a force sensor or an IMU of the controllers' file is, and what it gets wrong."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated

from pose_sim.model.config.key import Key
from pose_sim.model.config.values import Name, Optional, Real, Worlds, refusal

_LARGEST = 1e9
_GAZEBO = "its `<gazebo>` sensor's, else 0"


@dataclass(frozen=True)
class PerAxis:
    """One number for x, y and z alike, or one for each."""

    least: float

    @property
    def accepts(self) -> str:
        return f"one number or three, from {self.least:g} to {_LARGEST:g}"

    def parse(self, value: object, worlds: Worlds) -> tuple[float, ...]:
        values = value if isinstance(value, list | tuple) else [value] * 3
        if len(values) != 3:
            raise refusal(self.accepts, value)
        each = Real(least=self.least, most=_LARGEST, per_world=False)
        return tuple(float(each.parse(entry, worlds)) for entry in values)


@dataclass(frozen=True)
class ReadingErrors:
    noise: Annotated[
        tuple[float, ...] | None,
        Key(Optional(PerAxis(0), "auto"), "the reading's", _GAZEBO, "The standard deviation of a reading"),
    ] = None
    bias: Annotated[
        tuple[float, ...] | None,
        Key(Optional(PerAxis(-_LARGEST), "auto"), "the reading's", _GAZEBO, "What is added to every reading"),
    ] = None


@dataclass(frozen=True)
class SensorSettings:
    link: Annotated[
        str | None,
        Key(
            Optional(Name()),
            "",
            "its `<gazebo>` sensor's, else its `frame_id`",
            "The link in whose frame it reads. A force sensor is in that link's parent joint",
            settled=True,
        ),
    ] = None
    force: ReadingErrors = ReadingErrors()
    torque: ReadingErrors = ReadingErrors()
    orientation: ReadingErrors = ReadingErrors()
    angular_velocity: ReadingErrors = ReadingErrors()
    linear_acceleration: ReadingErrors = ReadingErrors()
