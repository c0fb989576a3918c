"""Small robots whose answers can be worked out by hand."""

from pose_sim import Simulator

ARM_INERTIA = 2.0 * 0.5**2 + 0.01
ARM_WEIGHT = 2.0 * 9.81 * 0.5
"""The pendulum's gravity torque at zero, where it is level. It falls towards positive angles."""


def link(name, mass=0.0, center="0 0 0", inertia=0.01):
    inertial = f"""<inertial><origin xyz="{center}"/><mass value="{mass}"/>
        <inertia ixx="{inertia}" iyy="{inertia}" izz="{inertia}" ixy="0" ixz="0" iyz="0"/></inertial>"""
    return f'<link name="{name}">{inertial if mass else ""}</link>'


def joint(name, parent, child, kind="continuous", xyz="0 0 0", axis="0 1 0", extra=""):
    return f"""<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>
        <origin xyz="{xyz}"/><axis xyz="{axis}"/>{extra}</joint>"""


def robot(*parts):
    return f'<robot name="test">{link("base")}{"".join(parts)}</robot>'


PENDULUM = robot(link("arm", 2.0, "0.5 0 0"), joint("pivot", "base", "arm"))


def pendulum(config=None, worlds=1, **pivot):
    return Simulator(PENDULUM, {"joints": {"pivot": pivot}} | (config or {}), worlds=worlds)
