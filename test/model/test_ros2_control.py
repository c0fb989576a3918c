"""All that <ros2_control> says about a joint is done, or noted."""

import math

import numpy as np
import pytest
from model.files import LIMIT, joint, link, notes_on, robot

from pose_sim import Simulator
from pose_sim.model import load_model
from pose_sim.model.description import Mimic

MIMIC = '<mimic joint="a" multiplier="2"/>'


def params(**values):
    return "".join(f'<param name="{name}">{value}</param>' for name, value in values.items())


def command(name="position", inside=""):
    return f'<command_interface name="{name}">{inside}</command_interface>'


def state(name="position", inside=""):
    return f'<state_interface name="{name}">{inside}</state_interface>'


def listed(name, inside, attributes=""):
    entry = f'<joint name="{name}" {attributes}>{inside}</joint>'
    return f'<ros2_control name="hardware" type="system">{entry}</ros2_control>'


def pair(*blocks, b=LIMIT):
    """Two arms on one base."""
    joints = joint("a", "base", "left"), joint("b", "base", "right", inside=b)
    return robot(link("base", None), link("left"), link("right"), *joints, *blocks)


def gains(model, name):
    return model.settings.joints[name].stiffness, model.settings.joints[name].damping


HANGING = math.pi / 2
SWING = listed("b", state(inside=params(initial_value=HANGING + 0.2)))


@pytest.mark.parametrize(
    ("urdf", "config"),
    [
        (pair(listed("a", command()), SWING), None),
        (pair(listed("a", command()), SWING), {"controller": {"gravity_compensation": True}}),
        (pair(SWING, b=""), None),
    ],
    ids=["beside a commanded one", "under gravity compensation", "alone, with no effort limit"],
)
def test_a_joint_that_is_only_read_swings_as_a_pendulum(urdf, config):
    sim = Simulator(urdf, config)
    half_period = math.pi * math.sqrt((0.01 + 0.2**2) / (9.81 * 0.2)) * (1 + 0.2**2 / 16)
    sim.step(round(half_period / sim.time_step))
    # The held arm sags by less than 1 mrad, and the step's own damping takes less from the swing.
    np.testing.assert_allclose(sim.positions[0], [0, HANGING - 0.2], atol=2e-3)
    assert notes_on(sim.model, "no motor, unless given gains: b")


@pytest.mark.parametrize(
    ("joints", "expected"),
    [
        ({"b": {"stiffness": 5}}, (5, 0)),
        ({"*": {"damping": 1}}, (0, 1)),
        ({"b": {"stiffness": "auto"}}, (None, None)),
    ],
)
def test_gains_give_it_a_motor(joints, expected):
    model = load_model(pair(listed("a", command()), SWING), {"joints": joints})
    assert (gains(model, "b"), model.notes) == (expected, ())


def test_an_arm_that_is_only_watched_keeps_its_motors():
    model = load_model(pair(listed("a", state()), listed("b", state())))
    assert gains(model, "a") == gains(model, "b") == (None, None)
    assert notes_on(model, "keep their motors: a, b")


def test_the_blocks_of_one_joint_add_up():
    model = load_model(
        pair(listed("a", command()), SWING, listed("b", command("effort")), listed("b", state()))
    )
    assert (model.joint["b"].command_interfaces, gains(model, "b")) == (("effort",), (None, None))
    assert model.settings.joints["b"].initial_position == (HANGING + 0.2,)


def test_a_leader_that_is_commanded_through_its_follower_has_a_motor():
    model = load_model(pair(listed("a", state()), listed("b", command()), b=LIMIT + MIMIC))
    assert gains(model, "a") == (None, None)


@pytest.mark.parametrize("word", ["false", "False"])
def test_mimic_false_frees_a_follower(word):
    sim = Simulator(pair(listed("a", command()), listed("b", command(), f'mimic="{word}"'), b=LIMIT + MIMIC))
    sim.reset_joint_targets([0.01, 0.03])
    sim.step(2000)
    np.testing.assert_allclose(sim.positions[0], [0.01, 0.03], atol=1e-3)  # What automatic gains promise.


@pytest.mark.parametrize(
    ("own", "inside", "attributes", "mimic", "note"),
    [
        ("", params(mimic="a", multiplier=-1), "", Mimic("a", -1), "as on Humble: b"),
        ("", params(mimic="a", offset=0.5), 'mimic="true"', Mimic("a", 1, 0.5), "as on Humble: b"),
        (MIMIC, params(mimic="a", multiplier=-1), "", Mimic("a", 2), "differ from it: b"),
        ("", command(), 'mimic="true"', None, "no <mimic> move on their own: b"),
        ("", command() + params(mimic="c"), "", None, "move on their own: b (c)"),
    ],
)
def test_other_ways_to_speak_of_a_mimic(own, inside, attributes, mimic, note):
    model = load_model(pair(listed("a", command()), listed("b", inside, attributes), b=LIMIT + own))
    assert model.joint["b"].mimic == mimic
    assert notes_on(model, note)


NARROW, OFF = params(min=-1, max=1), '<limits enable="false"/>'


@pytest.mark.parametrize(
    ("block", "note"),
    [
        (listed("a", command(inside=NARROW)), "a (position -1 to 1)"),
        (listed("a", command("velocity", params(max=0.5))), "a (velocity -inf to 0.5)"),
        (listed("a", command(inside=NARROW + OFF)), "still keep to their <limit>: a"),
        (listed("a", command(inside=NARROW) + OFF), "still keep to their <limit>: a"),
        (listed("a", command() + state("velocity", params(initial_value=1))), "start at rest"),
        (listed("a", command(inside=params(initial_value=1))), "hold their start"),
        (listed("c", command()), "that the URDF lacks are ignored: c"),
    ],
)
def test_what_is_not_done_is_noted_and_changes_nothing(block, note):
    model = load_model(pair(block))
    assert len(model.notes) == 1
    assert note in model.notes[0]
    assert model.settings == load_model(pair()).settings


@pytest.mark.parametrize("bounds", [params(min=-2, max=6.28), params(min="{-2*pi}", max="")])
def test_bounds_that_change_nothing_get_no_note(bounds):
    assert load_model(pair(listed("a", command(inside=bounds)))).notes == ()
