"""Small robots, written inline."""

import pytest

from pose_sim.errors import PoseSimError
from pose_sim.model import load_model

LIMIT = '<limit lower="-2" upper="2" effort="50" velocity="3"/>'


def link(name, mass=1.0, moments=(0.01, 0.01, 0.01), inside="", rpy="0 0 0"):
    """A link with its mass 0.2 m along x; with no <inertial> for a mass of None."""
    ixx, iyy, izz = moments
    inertial = (
        f'<inertial><origin xyz="0.2 0 0" rpy="{rpy}"/><mass value="{mass}"/>'
        f'<inertia ixx="{ixx}" ixy="0" ixz="0" iyy="{iyy}" iyz="0" izz="{izz}"/></inertial>'
    )
    return f'<link name="{name}">{"" if mass is None else inertial}{inside}</link>'


def joint(name, parent, child, kind="revolute", inside=LIMIT, axis="0 1 0", xyz="0.4 0 0"):
    return (
        f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="{xyz}"/><axis xyz="{axis}"/>{inside}</joint>'
    )


def robot(*parts, name="test"):
    """A URDF with its first part on line 2, and one line for each."""
    return "\n".join((f'<robot name="{name}" xmlns:xacro="http://ros.org/wiki/xacro">', *parts, "</robot>\n"))


def pendulum(*more, arm=None, **options):
    return robot(link("base", None), arm or link("arm"), joint("pivot", "base", "arm", **options), *more)


def chain(count):
    links = (link(f"link{i}") for i in range(count + 1))
    return robot(*links, *(joint(f"joint{i}", f"link{i}", f"link{i + 1}") for i in range(count)))


ARM = robot(
    link("base", None),
    *map(link, ("upper", "fore", "hand", "left", "right")),
    link("tool", None),
    joint("shoulder", "base", "upper"),
    joint("elbow", "upper", "fore", inside=LIMIT + '<dynamics damping="0.2" friction="0.1"/>'),
    joint("wrist", "fore", "hand"),
    joint("finger", "hand", "left", "prismatic"),
    joint("follower", "hand", "right", "prismatic", LIMIT + '<mimic joint="finger" multiplier="-1"/>'),
    joint("flange", "hand", "tool", "fixed"),
    name="arm",
)
BOX = robot(link("base"), name="crate")


def refusal(*arguments, by=load_model, **options):
    """The message with which a robot or configuration is refused."""
    with pytest.raises(PoseSimError) as caught:
        by(*arguments, **options)
    return str(caught.value)


def notes_on(model, subject):
    return [note for note in model.notes if subject in note]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path
