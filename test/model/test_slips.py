"""A slip that changes the robot gets a note, and what other tools add does not."""

import pytest
from model.files import LIMIT, notes_on, pendulum

from pose_sim.model import load_model

CONTROL = (
    '<ros2_control name="c" type="system"><joint name="pivot"><command_interface name="position"/>'
    '<state_interface name="position"><param name="initial_value">1</param></state_interface>'
    "</joint></ros2_control>"
)
SOUND = pendulum(CONTROL, inside=LIMIT + '<dynamics damping="1"/>')


@pytest.mark.parametrize(
    ("right", "wrong", "note"),
    [
        ("<axis", "<Axis", "<Axis> is ignored. If <axis> was meant, correct it: line 4 (joint 'pivot')"),
        ('<origin xyz="0.4', '<orgin xyz="0.4', "If <origin> was meant"),
        (
            '<origin xyz="0.4',
            '<origin zyx="0.4',
            "<origin zyx=...> is ignored. If <origin xyz=...> was meant",
        ),
        ("inertial>", "intertial>", "If <inertial> was meant, correct it: line 3 (link 'arm')"),
        ("<limit", "<limits", "If <limit> was meant"),
        ("effort=", "efort=", "<limit effort=...> was meant"),
        ("damping=", "dampening=", "<dynamics damping=...> was meant"),
        ("rpy=", "ryp=", "<origin rpy=...> was meant"),
        ("ixy=", "iyx=", "<inertia ixy=...> was meant"),
        ("ros2_control", "ros_control", "If <ros2_control> was meant"),
        ("<command_interface", "<command_interfaces", "If <command_interface> was meant"),
        ("initial_value", "inital_value", '<param name="initial_value"> was meant'),
        ('lower="-2" upper="2"', 'lower="-170" upper="170"', "Limits that look like degrees"),
        ('lower="-2" upper="2"', 'lower="0" upper="22.5"', "Limits that look like degrees"),
        ('rpy="0 0 0"', 'rpy="0 90 0"', "An rpy that looks like degrees is read as radians: line 3"),
    ],
)
def test_a_slip_is_noted_with_its_place(right, wrong, note):
    assert len(notes_on(load_model(SOUND.replace(right, wrong)), note)) == 1


@pytest.mark.parametrize(
    ("plain", "extended"),
    [
        ("<dynamics", '<dynamics D="1" K="7000" mu_viscous="16"'),
        ("<limit", '<drake:limit a="1"/><limit acceleration="5"'),
        ("<inertial>", "<self_collision_checking/><contact/><inertial>"),
        ('lower="-2" upper="2"', 'lower="-18.85" upper="18.85"'),
        ('lower="-2" upper="2"', 'lower="-1e16" upper="1e16"'),
    ],
)
def test_other_tools_names_and_joints_of_many_turns_get_none(plain, extended):
    assert load_model(SOUND.replace(plain, extended)).notes == ()
