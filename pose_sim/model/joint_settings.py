"""A joint's settings, each with its configuration key. None is automatic, or absent."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Annotated, Literal

from pose_sim.model.config.key import (
    AMOUNT,
    ANY,
    DELAY,
    LIMIT,
    POSITIVE,
    SATURATION,
    SATURATION_DOC,
    URDF,
    Key,
)
from pose_sim.model.config.values import (
    Choice,
    Coordinates,
    Flag,
    Name,
    Number,
    Optional,
    Real,
)


@dataclass(frozen=True)
class Motor:
    stall_effort: Annotated[
        Number, Key(LIMIT, "N·m", "null", "A DC motor's effort at rest", scope="drive")
    ] = math.inf
    no_load_speed: Annotated[
        Number, Key(LIMIT, "rad/s", "null", "The speed at which it has no effort left", scope="drive")
    ] = math.inf


@dataclass(frozen=True)
class StribeckCurve:
    friction: Annotated[
        Number | None, Key(Optional(AMOUNT), "N·m", "null", "Dry friction at rest", scope="drive")
    ] = None
    speed: Annotated[
        Number, Key(POSITIVE, "rad/s", "0.05", "The speed over which it falls to `friction`", scope="drive")
    ] = 0.05


@dataclass(frozen=True)
class Encoder:
    side: Annotated[
        Literal["motor", "output"],
        Key(
            Choice(("motor", "output")),
            "",
            "motor; output with an `output_joint`",
            "The side of the play that the encoder reads, and the drive feeds back",
            scope="drive",
        ),
    ] = "motor"
    output_joint: Annotated[
        str | None,
        Key(
            Optional(Name()),
            "",
            "null",
            "A passive joint of the URDF, whose position the encoder adds to this one's",
            settled=True,
            scope="drive",
        ),
    ] = None
    resolution: Annotated[Number, Key(AMOUNT, "rad", "0", "The size of one count", scope="drive")] = 0.0
    noise: Annotated[
        Number, Key(AMOUNT, "rad", "0", "The standard deviation of a reading", scope="drive")
    ] = 0.0
    offset: Annotated[Number, Key(ANY, "rad", "0", "Added to each reading", scope="drive")] = 0.0
    delay: Annotated[Number, Key(DELAY, "s", "0", "The age of a reading", scope="drive")] = 0.0


@dataclass(frozen=True)
class EffortSensor:
    scale: Annotated[
        Number, Key(Real("!= 0"), "", "1", "A recording holds scale × effort + offset", scope="one_dof")
    ] = 1.0
    offset: Annotated[
        Number, Key(ANY, "the log's", "0", "What a recording holds at no effort", scope="one_dof")
    ] = 0.0


@dataclass(frozen=True)
class JointSettings:
    stiffness: Annotated[
        Number | None, Key(Optional(AMOUNT, "auto"), "N·m/rad", "auto", "The drive's position gain")
    ] = None
    damping: Annotated[
        Number | None, Key(Optional(AMOUNT, "auto"), "N·m·s/rad", "auto", "The drive's velocity gain")
    ] = None
    integral: Annotated[
        Number,
        Key(
            AMOUNT,
            "N·m/(rad·s)",
            "0",
            "The gain on the integral of the error, which stops at a limit",
            scope="drive",
        ),
    ] = 0.0
    saturation: Annotated[Number, Key(SATURATION, "rad", "-1", SATURATION_DOC)] = -1.0
    effort_limit: Annotated[
        Number,
        Key(
            Real(">= 0", none=math.inf),
            "N·m",
            URDF,
            "Bounds the drive, feedforward and gravity compensation together",
        ),
    ] = math.inf
    velocity_limit: Annotated[Number, Key(LIMIT, "rad/s", URDF, "The top speed")] = math.inf
    velocity_limit_by: Annotated[
        Literal["stop", "drive"],
        Key(
            Choice(("stop", "drive")),
            "",
            "stop",
            "`stop` brakes with any force. With `drive`, the drive stops pushing and nothing brakes",
            scope="drive",
        ),
    ] = "stop"
    lower_limit: Annotated[
        Number, Key(Real(none=-math.inf), "rad", URDF, "The lower end stop", scope="one_dof")
    ] = -math.inf
    upper_limit: Annotated[
        Number, Key(Real(none=math.inf), "rad", URDF, "The upper end stop", scope="one_dof")
    ] = math.inf
    armature: Annotated[Number, Key(AMOUNT, "kg·m²", "0", "The rotor's inertia, seen from the joint")] = 0.0
    passive_damping: Annotated[Number, Key(AMOUNT, "N·m·s/rad", URDF, "Viscous friction")] = 0.0
    friction: Annotated[Number, Key(AMOUNT, "N·m", URDF, "Coulomb friction, which truly sticks")] = 0.0
    initial_position: Annotated[
        tuple[Number, ...],
        Key(
            Coordinates(),
            "rad",
            "`<ros2_control>`'s, else nearest zero",
            "Where the joint starts, and a reset puts it",
        ),
    ] = (0.0,)
    gravity_compensation: Annotated[
        bool | None,
        Key(Optional(Flag(), "auto"), "", "the controller's", "Adds gravity's effort to this drive"),
    ] = None
    backlash: Annotated[
        Number | None,
        Key(
            Optional(AMOUNT),
            "rad",
            "null",
            "Half the play. Adds a hidden passive joint, even at 0",
            scope="drive",
        ),
    ] = None
    stribeck: StribeckCurve = StribeckCurve()
    motor: Motor = Motor()
    encoder: Encoder = Encoder()
    effort_sensor: EffortSensor = EffortSensor()
