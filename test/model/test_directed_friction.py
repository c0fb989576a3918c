"""Friction with a direction, from <gazebo> tags and from the configuration."""

import math

import pytest
from model.files import link, pendulum

from pose_sim import ConfigError
from pose_sim.model import load_model

TURNED = f'<origin rpy="{math.pi / 2} 0 0"/>'
WHEEL = link("arm", inside=f'<collision>{TURNED}<geometry><sphere radius="1"/></geometry></collision>')


def read(tags):
    model = load_model(pendulum(f'<gazebo reference="arm" xmlns:gz="gz">{tags}</gazebo>', arm=WHEEL))
    return model.settings.links["arm"], "".join(model.contact_notes)


def test_a_direction_is_in_the_frame_of_the_collision():
    own, said = read('<mu1>0.2</mu1><mu2 value="3"/><fdir1 value="0 0 2"/>')

    assert (own.friction, own.friction_across, own.friction_frame, said) == (0.2, 3, None, "")
    assert own.friction_direction == pytest.approx((0, -1, 0))


@pytest.mark.parametrize("attribute", ["gz:expressed_in", "ignition:expressed_in"])
def test_a_direction_can_be_expressed_in_another_link(attribute):
    ode = f'<mu2>0</mu2><fdir1 {attribute}="base">1 -1 0</fdir1>'
    own, said = read(f"<collision><surface><friction><ode>{ode}</ode></friction></surface></collision>")

    assert (own.friction, own.friction_across, own.friction_frame, said) == (1, 0, "base", "")
    assert own.friction_direction == pytest.approx((0.5**0.5, -(0.5**0.5), 0))


@pytest.mark.parametrize(
    ("fdir1", "cause"),
    [
        ("<fdir1>1 0</fdir1>", "not three numbers is ignored: arm (fdir1 '1 0')"),
        ('<fdir1 gz:expressed_in="chassis">1 0 0</fdir1>', "in no link is ignored: arm (chassis)"),
    ],
)
def test_a_direction_that_cannot_be_used_is_named(fdir1, cause):
    own, said = read(f"<mu1>1</mu1><mu2>0</mu2>{fdir1}")

    assert own.friction_across is None
    assert cause in said


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"friction_across": 0}, "needs a friction_direction"),
        ({"friction_direction": [0, 0, 0]}, "not zero"),
        ({"friction_direction": [1, 0, 0], "friction_frame": "bas"}, "Did you mean 'base'"),
    ],
)
def test_half_a_direction_is_refused(keys, cause):
    with pytest.raises(ConfigError, match=cause):
        load_model(pendulum(), {"links": {"arm": keys}})
