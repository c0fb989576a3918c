"""Every configuration key, declared once. Parsing, ROS parameters and the manual all follow from here."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from pose_sim.model.config.values import (
    Arguments,
    Choice,
    Coordinates,
    Flag,
    Geometry,
    Integer,
    Kind,
    Name,
    Optional,
    Real,
    Reals,
)
from pose_sim.model.description import Joint


@dataclass(frozen=True)
class Key:
    kind: Kind
    unit: str
    default: str
    doc: str
    settled: bool = False
    """Whether it is fixed once the simulator is built."""
    scope: Literal["any", "one_dof", "drive"] = "any"
    """Which joints have it: all, those of one DoF, or those of one DoF that are not mimic followers."""

    def applies_to(self, joint: Joint) -> bool:
        if self.scope == "any":
            return True
        return joint.dof_count == 1 and (self.scope == "one_dof" or joint.mimic is None)


Table = Mapping[str, Key]
"""Keys by their dotted names, which are also the paths of their fields in the settings."""

_ANY, _AMOUNT, _POSITIVE = Real(), Real(">= 0"), Real("> 0")
_LIMIT = Real("> 0", none=math.inf)
_DELAY = Real(">= 0", most=10)
_GAIN = Optional(_AMOUNT, "auto")
_SATURATION = Real("!= 0", none=-1.0)
_SATURATION_DOC = "The error from which the spring pulls no harder. Negative: none"
_URDF = "the URDF's"

_MOUNT: Table = {
    "xacro_args": Key(Arguments(), "", "", "Arguments of a xacro file", settled=True),
    "base": Key(
        Choice(("fixed", "floating")),
        "",
        "fixed",
        "A floating base is on the joint `floating_base`, or on the URDF's own floating joint from `world`",
        settled=True,
    ),
    "base_pose": Key(
        Geometry("pose"), "m", "the origin", "Where the root link is, or starts, in the world", settled=True
    ),
}

GENERAL: Table = {
    "version": Key(Integer(1, 1), "", "1", "The version of this format", settled=True),
    **_MOUNT,
    "time_step": Key(Real("> 0", most=1, per_world=False), "s", "0.001", "The length of a step"),
    "gravity": Key(Reals(3), "m/s²", "[0, 0, -9.81]", "In the world frame"),
    "hold": Key(
        Choice(("zero_order", "first_order", "second_order", "override")),
        "",
        "first_order",
        "How setpoints are filled in between samples. `override` uses a message's own derivatives",
    ),
    "seed": Key(Integer(0, 2**32 - 1), "", "0", "Seeds the encoders' noise"),
    "controller.mode": Key(
        Choice(("implicit", "explicit")),
        "",
        "implicit",
        "`implicit` is stable at any gain. `explicit` is a sampled loop that reads the encoders",
    ),
    "controller.rate": Key(_POSITIVE, "Hz", "1000", "The rate of the explicit loop"),
    "controller.delay": Key(_DELAY, "s", "0", "Delays the target. A delay inside the loop is the encoder's"),
    "controller.velocity_feedforward": Key(
        Optional(Flag(), "auto"),
        "",
        "true in implicit mode",
        "Whether a moving position target implies a target velocity",
    ),
    "controller.gravity_compensation": Key(Flag(), "", "false", "Adds gravity's effort to every drive"),
}

JOINT: Table = {
    "stiffness": Key(_GAIN, "N·m/rad", "auto", "The drive's position gain"),
    "damping": Key(_GAIN, "N·m·s/rad", "auto", "The drive's velocity gain"),
    "saturation": Key(_SATURATION, "rad", "-1", _SATURATION_DOC),
    "effort_limit": Key(
        Real(">= 0", none=math.inf),
        "N·m",
        _URDF,
        "Bounds the drive, feedforward and gravity compensation together",
    ),
    "velocity_limit": Key(_LIMIT, "rad/s", _URDF, "A hard limit"),
    "lower_limit": Key(Real(none=-math.inf), "rad", _URDF, "The lower end stop", scope="one_dof"),
    "upper_limit": Key(Real(none=math.inf), "rad", _URDF, "The upper end stop", scope="one_dof"),
    "armature": Key(_AMOUNT, "kg·m²", "0", "The rotor's inertia, seen from the joint"),
    "passive_damping": Key(_AMOUNT, "N·m·s/rad", _URDF, "Viscous friction"),
    "friction": Key(_AMOUNT, "N·m", _URDF, "Coulomb friction, which truly sticks"),
    "initial_position": Key(
        Coordinates(),
        "rad",
        "`<ros2_control>`'s, else nearest zero",
        "Where the joint starts, and a reset puts it",
    ),
    "gravity_compensation": Key(
        Optional(Flag(), "auto"), "", "the controller's", "Adds gravity's effort to this drive"
    ),
    "backlash": Key(
        Optional(_AMOUNT),
        "rad",
        "null",
        "Half the play. Adds a hidden passive joint, even at 0",
        scope="drive",
    ),
    "motor.stall_effort": Key(_LIMIT, "N·m", "null", "A DC motor's effort at rest", scope="drive"),
    "motor.no_load_speed": Key(
        _LIMIT, "rad/s", "null", "The speed at which it has no effort left", scope="drive"
    ),
    "encoder.side": Key(
        Choice(("motor", "output")),
        "",
        "motor; output with an `output_joint`",
        "The side of the play that the encoder reads, and the drive feeds back",
        scope="drive",
    ),
    "encoder.output_joint": Key(
        Optional(Name()),
        "",
        "null",
        "A passive joint of the URDF, whose position the encoder adds to this one's",
        settled=True,
        scope="drive",
    ),
    "encoder.resolution": Key(_AMOUNT, "rad", "0", "The size of one count", scope="drive"),
    "encoder.noise": Key(_AMOUNT, "rad", "0", "The standard deviation of a reading", scope="drive"),
    "encoder.offset": Key(_ANY, "rad", "0", "Added to each reading", scope="drive"),
    "encoder.delay": Key(_DELAY, "s", "0", "The age of a reading", scope="drive"),
    "effort_sensor.scale": Key(
        Real("!= 0"), "", "1", "A recording holds scale × effort + offset", scope="one_dof"
    ),
    "effort_sensor.offset": Key(
        _ANY, "the log's", "0", "What a recording holds at no effort", scope="one_dof"
    ),
}

LINK: Table = {
    "position.stiffness": Key(_AMOUNT, "N/m", "0", "Pulls the link's origin to its target"),
    "position.damping": Key(_AMOUNT, "N·s/m", "0", "Damps the position error"),
    "position.saturation": Key(_SATURATION, "m", "-1", _SATURATION_DOC),
    "rotation.stiffness": Key(_AMOUNT, "N·m/rad", "0", "Turns the link to its target"),
    "rotation.damping": Key(_AMOUNT, "N·m·s/rad", "0", "Damps the rotation error"),
    "rotation.saturation": Key(_SATURATION, "rad", "-1", _SATURATION_DOC),
    "payload.mass": Key(_AMOUNT, "kg", "0", "A point mass that the link carries"),
    "payload.center": Key(Reals(3), "m", "[0, 0, 0]", "Where it is, in the link's frame"),
    "mass": Key(_AMOUNT, "kg", _URDF, "The link's own mass"),
    "center": Key(Reals(3), "m", _URDF, "Its centre of mass, in the link's frame"),
    "inertia": Key(
        Reals(6), "kg·m²", _URDF, "ixx, ixy, ixz, iyy, iyz, izz: about that centre, in the link's axes"
    ),
}

BODY: Table = {
    "urdf": Key(Name("a path"), "", "required", "The body's URDF or xacro file", settled=True),
    **_MOUNT,
}


def _end(number: int) -> Table:
    return {
        f"link{number}_name": Key(Name(), "", "required", "A link, or `world`", settled=True),
        f"body{number}_name": Key(
            Name(),
            "",
            "the robot",
            "That link's body: a key of `bodies`, or a URDF's robot name",
            settled=True,
        ),
        f"translation_in_link{number}": Key(
            Reals(3, per_world=False), "m", "[0, 0, 0]", "The joint frame's origin in that link", settled=True
        ),
        f"rotation_in_link{number}": Key(
            Geometry("rotation"), "degrees", "none", "The joint frame's rotation in that link", settled=True
        ),
    }


EXTRA_JOINT: Table = {
    "name": Key(Name(), "", "`extra_joint_0`, …", "Names it in parameters and diagnostics", settled=True),
    "joint_type": Key(
        Choice(("ball", "hinge", "piston", "fixed")),
        "",
        "required",
        "A piston both turns about its axis and slides along it",
        settled=True,
    ),
    **_end(1),
    **_end(2),
    "axis": Key(Geometry("axis"), "", "[0, 0, 1]", "Of a hinge or piston, in the joint frame", settled=True),
    "enabled": Key(Flag(), "", "true", "Attached, or released"),
    "closing_speed": Key(
        _POSITIVE, "m/s", "0.5", "How fast a gap closes. Its angle closes at 4 rad/s for each m/s"
    ),
}

SECTIONS: Mapping[str, Table] = {"joints": JOINT, "links": LINK, "bodies": BODY, "extra_joints": EXTRA_JOINT}
"""The sections that hold a table for each of several names."""
