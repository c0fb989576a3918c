"""Every value that can change while a simulator runs, each with its configuration key."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Literal

from pose_sim.model.config.key import (
    AMOUNT,
    DELAY,
    FRICTION,
    POSITIVE,
    SATURATION,
    SATURATION_DOC,
    URDF,
    Key,
)
from pose_sim.model.config.values import (
    Choice,
    Flag,
    Geometry,
    Integer,
    Name,
    Number,
    Optional,
    Real,
    Reals,
)
from pose_sim.model.contact_settings import ContactSettings, GroundSettings, ObjectSettings
from pose_sim.model.joint_settings import JointSettings
from pose_sim.model.sensor_settings import SensorSettings
from pose_sim.model.transmission_settings import TransmissionSettings


@dataclass(frozen=True)
class PositionGains:
    stiffness: Annotated[Number, Key(AMOUNT, "N/m", "0", "Pulls the link's origin to its target")] = 0.0
    damping: Annotated[Number, Key(AMOUNT, "N·s/m", "0", "Damps the position error")] = 0.0
    saturation: Annotated[Number, Key(SATURATION, "m", "-1", SATURATION_DOC)] = -1.0


@dataclass(frozen=True)
class RotationGains:
    stiffness: Annotated[Number, Key(AMOUNT, "N·m/rad", "0", "Turns the link to its target")] = 0.0
    damping: Annotated[Number, Key(AMOUNT, "N·m·s/rad", "0", "Damps the rotation error")] = 0.0
    saturation: Annotated[Number, Key(SATURATION, "rad", "-1", SATURATION_DOC)] = -1.0


@dataclass(frozen=True)
class Payload:
    mass: Annotated[Number, Key(AMOUNT, "kg", "0", "A point mass that the link carries")] = 0.0
    center: Annotated[
        tuple[Number, ...], Key(Reals(3), "m", "[0, 0, 0]", "Where it is, in the link's frame")
    ] = (0.0, 0.0, 0.0)
    known: Annotated[
        bool, Key(Flag(), "", "true", "Whether gravity compensation and the model's queries know of it")
    ] = True


@dataclass(frozen=True)
class LinkSettings:
    mass: Annotated[Number, Key(AMOUNT, "kg", URDF, "The link's own mass")] = 0.0
    center: Annotated[
        tuple[Number, ...], Key(Reals(3), "m", URDF, "Its centre of mass, in the link's frame")
    ] = (0.0, 0.0, 0.0)
    inertia: Annotated[
        tuple[Number, ...],
        Key(Reals(6), "kg·m²", URDF, "ixx, ixy, ixz, iyy, iyz, izz: about that centre, in the link's axes"),
    ] = (0.0,) * 6
    position: PositionGains = PositionGains()
    rotation: RotationGains = RotationGains()
    payload: Payload = Payload()
    friction: Annotated[
        Number | None,
        Key(
            Optional(FRICTION, "auto"),
            "",
            "its `<gazebo>` mu1, else auto",
            "Its coefficient of friction in contact. `auto` is `contact.friction`",
        ),
    ] = None
    friction_across: Annotated[
        Number | None,
        Key(
            Optional(FRICTION, "auto"),
            "",
            "its `<gazebo>` mu2, else auto",
            "The same across `friction_direction`. `auto` is `friction`",
        ),
    ] = None
    friction_direction: Annotated[
        tuple[float, ...] | None,
        Key(
            Optional(Geometry("axis"), "auto"),
            "",
            "its `<gazebo>` fdir1, else auto",
            "Along which `friction` holds, such as a mecanum wheel's rollers' axles. `auto` is none",
        ),
    ] = None
    friction_frame: Annotated[
        str | None,
        Key(
            Optional(Name(), "auto"),
            "",
            "fdir1's `expressed_in`, else auto",
            "The link that this direction turns with. `auto` is the link itself",
        ),
    ] = None


@dataclass(frozen=True)
class ControllerSettings:
    mode: Annotated[
        Literal["implicit", "explicit"],
        Key(
            Choice(("implicit", "explicit")),
            "",
            "implicit",
            "`implicit` is stable at any gain. `explicit` is a sampled loop that reads the encoders",
        ),
    ] = "implicit"
    rate: Annotated[Number, Key(POSITIVE, "Hz", "1000", "The rate of the explicit loop")] = 1000.0
    delay: Annotated[
        Number, Key(DELAY, "s", "0", "Delays the target. A delay inside the loop is the encoder's")
    ] = 0.0
    velocity_feedforward: Annotated[
        bool | None,
        Key(
            Optional(Flag(), "auto"),
            "",
            "true in implicit mode",
            "Whether a moving position target implies a target velocity",
        ),
    ] = None
    gravity_compensation: Annotated[
        bool, Key(Flag(), "", "false", "Adds gravity's effort to every drive")
    ] = False
    limit_link_efforts: Annotated[
        bool, Key(Flag(), "", "false", "`effort_limit` bounds a joint's drive and the link slices together")
    ] = False

    @property
    def infers_velocity(self) -> bool:
        """Whether a moving position target implies a target velocity."""
        if self.velocity_feedforward is None:
            return self.mode == "implicit"
        return self.velocity_feedforward


@dataclass(frozen=True)
class ExtraJointSettings:
    enabled: Annotated[bool, Key(Flag(), "", "true", "Attached, or released")] = True
    closing_speed: Annotated[
        Number, Key(POSITIVE, "m/s", "0.5", "How fast a gap closes. Its angle closes at 4 rad/s for each m/s")
    ] = 0.5


@dataclass(frozen=True)
class Settings:
    time_step: Annotated[
        float, Key(Real("> 0", most=1, per_world=False), "s", "0.001", "The length of a step")
    ] = 0.001
    gravity: Annotated[tuple[Number, ...], Key(Reals(3), "m/s²", "[0, 0, -9.81]", "In the world frame")] = (
        0.0,
        0.0,
        -9.81,
    )
    hold: Annotated[
        Literal["zero_order", "first_order", "second_order", "override"],
        Key(
            Choice(("zero_order", "first_order", "second_order", "override")),
            "",
            "first_order",
            "How setpoints are filled in between samples. `override` uses a message's own derivatives",
        ),
    ] = "first_order"
    seed: Annotated[int, Key(Integer(0, 2**32 - 1), "", "0", "Seeds the noise of encoders and sensors")] = 0
    controller: ControllerSettings = ControllerSettings()
    ground: GroundSettings = field(default_factory=GroundSettings)
    contact: ContactSettings = field(default_factory=ContactSettings)
    joints: Mapping[str, JointSettings] = field(default_factory=dict)  # Every movable joint.
    links: Mapping[str, LinkSettings] = field(default_factory=dict)  # Every link.
    extra_joints: Mapping[str, ExtraJointSettings] = field(default_factory=dict)
    objects: Mapping[str, ObjectSettings] = field(default_factory=dict)  # In the order that they came.
    sensors: Mapping[str, SensorSettings] = field(default_factory=dict)  # Those that are configured.
    transmissions: Mapping[str, TransmissionSettings] = field(default_factory=dict)

    @property
    def has_contact(self) -> bool:
        if self.contact.enabled is None:
            return self.ground.enabled or bool(self.objects)
        return self.contact.enabled

    def differs_in_objects_alone(self, other: Settings) -> bool:
        """By identity, which a change leaves to whatever it does not name."""

        def parts(settings: Settings) -> Iterator[int]:
            for name, value in vars(settings).items():
                if name != "objects":
                    yield from map(id, value.values() if isinstance(value, Mapping) else [value])

        return self.has_contact == other.has_contact and list(parts(self)) == list(parts(other))
