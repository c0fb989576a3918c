"""Objects, and the few small robots that all scenes share: new joints compile, and new shapes do not."""

import numpy as np
from scipy.spatial.transform import Rotation

from contact.scene import G

ON_ITS_SIDE = (np.pi / 2, 0, 0)
"""Turns z onto -y, so that a cylinder rolls along x."""


def at(x=0.0, y=0.0, z=0.0, turn=(0, 0, 0)):
    return [x, y, z, *Rotation.from_rotvec(turn).as_quat()]


def table(top=0.0, size=1.0, **keys):
    return {"box": [size, size, 0.1], "pose": at(z=top - 0.05), **keys}


def cube(pose=None, side=0.1, mass=1.0, **keys):
    return {"box": [side] * 3, "mass": mass, "pose": pose or at(z=side / 2), **keys}


def world(objects, friction=0.5, slope=0.0, ground=True):
    """A configuration with one friction for everything. A slope in degrees tilts gravity towards +x."""
    tilt = np.radians(slope)
    config = {"gravity": [G * np.sin(tilt), 0, -G * np.cos(tilt)], "contact": {"friction": friction}}
    return config | {"objects": objects} | ({"ground": {"friction": friction}} if ground else {})


def shape(geometry, xyz="0 0 0", rpy="0 0 0"):
    return f'<collision><origin xyz="{xyz}" rpy="{rpy}"/><geometry><{geometry}/></geometry></collision>'


def link(name, mass, inertia, shapes=""):
    tensor = f'<inertia ixx="{inertia}" iyy="{inertia}" izz="{inertia}" ixy="0" ixz="0" iyz="0"/>'
    return f'<link name="{name}"><inertial><mass value="{mass}"/>{tensor}</inertial>{shapes}</link>'


def joint(name, kind, parent, child, xyz="0 0 0", axis="0 0 1", extra=""):
    limit = '<limit lower="-1" upper="1" effort="1000" velocity="100"/>' if kind == "prismatic" else ""
    return f"""<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>
        <origin xyz="{xyz}"/><axis xyz="{axis}"/>{limit}{extra}</joint>"""


def robot(name, *parts):
    return f'<robot name="{name}">{"".join(parts)}</robot>'


NOBODY = robot("nobody", link("origin", 1, 0.01))

TOOL = 0.02
"""Half the side of the gantry's tool, which starts at the origin."""


def gantry(tool='box size="0.04 0.04 0.04"', stand="", extra=""):
    """A tool of 1 kg on slides along x and z, behind the fixed joint `sensor`."""
    return robot(
        "gantry",
        link("stand", 1, 0.01, stand),
        link("bridge", 2, 0.01),
        '<link name="flange"/>',
        link("tool", 1, 1e-3, shape(tool)),
        joint("x", "prismatic", "stand", "bridge", axis="1 0 0"),
        joint("z", "prismatic", "bridge", "flange"),
        joint("sensor", "fixed", "flange", "tool"),
        extra,
    )


_PAD = 'box size="0.02 0.01 0.02"'

VICE = robot(
    "vice",
    link("stand", 1, 0.01),
    link("palm", 2, 0.01, shape(_PAD, "0 -0.025 0")),
    link("finger", 0.05, 1e-5, shape(_PAD)),
    joint("lift", "prismatic", "stand", "palm", "0 0 0.5"),
    joint("grip", "prismatic", "palm", "finger", "0 0.025 0", "0 -1 0"),
)
"""A fixed pad and a driven one, 40 mm apart and 0.5 m up."""


def tongs(palm=""):
    """Two pads 60 mm apart and 20 mm up. `right` mimics `left`, so they meet at 30 mm."""
    return robot(
        "tongs",
        link("palm", 1, 0.01, palm),
        link("left_pad", 0.05, 1e-5, shape(_PAD)),
        link("right_pad", 0.05, 1e-5, shape(_PAD)),
        joint("left", "prismatic", "palm", "left_pad", "0 0.035 0.02", "0 -1 0"),
        joint("right", "prismatic", "palm", "right_pad", "0 -0.035 0.02", "0 1 0", '<mimic joint="left"/>'),
    )


LEVER = robot(
    "lever",
    link("stand", 1, 0.01),
    link("arm", 2, 0.2, shape('sphere radius="0.01"', "0.5 0 0")),
    joint("pivot", "continuous", "stand", "arm"),
)

WHEEL_RADIUS, TRACK, AXLE = 0.05, 0.3, 0.05
_WHEEL = shape(f'cylinder radius="{WHEEL_RADIUS}" length="0.03"', rpy=f"{np.pi / 2} 0 0")

CART = robot(
    "cart",
    link("chassis", 10, 0.1, shape('box size="0.3 0.2 0.05"', "0 0 0.02")),
    link("left_wheel", 0.5, 6e-4, _WHEEL),
    link("right_wheel", 0.5, 6e-4, _WHEEL),
    link("caster", 0.1, 1e-5, shape('sphere radius="0.02"')),
    joint("left", "continuous", "chassis", "left_wheel", f"{AXLE} {TRACK / 2} 0", "0 1 0"),
    joint("right", "continuous", "chassis", "right_wheel", f"{AXLE} {-TRACK / 2} 0", "0 1 0"),
    joint("mount", "fixed", "chassis", "caster", "-0.15 0 -0.03"),
)
