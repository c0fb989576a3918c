"""Every configuration key: the settings' own, and those that are settled when a simulator is built.

Parsing, ROS parameters and the manual all follow from here.
"""

from collections.abc import Mapping

from pose_sim.model.config.fit_record import Record
from pose_sim.model.config.key import Key, Table, keys_of
from pose_sim.model.config.values import Arguments, Choice, Geometry, Integer, Name, Reals
from pose_sim.model.contact_settings import ObjectSettings
from pose_sim.model.joint_settings import JointSettings
from pose_sim.model.sensor_settings import SensorSettings
from pose_sim.model.settings import ExtraJointSettings, LinkSettings, Settings
from pose_sim.model.transmission_settings import TransmissionSettings

_MOUNT: Table = {
    "xacro_args": Key(Arguments(), "", "", "Arguments of a xacro file", settled=True),
    "base": Key(
        Choice(("fixed", "floating", "on_ground", "planar")),
        "",
        "fixed",
        "A floating base is on the joint `floating_base`, or on the URDF's own floating joint from `world`. "
        "`on_ground` floats too, and starts with its lowest point on the ground, which it implies. "
        "`planar` glides on the joint `planar_base`, and needs no ground",
        settled=True,
    ),
    "base_pose": Key(
        Geometry("pose"), "m", "the origin", "Where the root link is, or starts, in the world", settled=True
    ),
}

GENERAL: Table = {
    "version": Key(Integer(1, 1), "", "1", "The version of this format", settled=True),
    **_MOUNT,
    **keys_of(Settings),
    "fit": Key(
        Record(),
        "",
        "none",
        "Where [a fitted file](fitting.md) came from, and how well it is known. It changes no simulation",
        settled=True,
    ),
}
JOINT = keys_of(JointSettings)
LINK = keys_of(LinkSettings)
OBJECT = keys_of(ObjectSettings)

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
    **keys_of(ExtraJointSettings),
}

SECTIONS: Mapping[str, Table] = {
    "joints": JOINT,
    "links": LINK,
    "bodies": BODY,
    "extra_joints": EXTRA_JOINT,
    "objects": OBJECT,
    "transmissions": keys_of(TransmissionSettings),
    "sensors": keys_of(SensorSettings),
}
"""The sections that hold a table for each of several names."""
