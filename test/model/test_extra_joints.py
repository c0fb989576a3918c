"""Other bodies, and the joints that close loops or join bodies."""

import pytest
from model.files import ARM, BOX, notes_on, refusal

from pose_sim.model import load_model

BODIES = {"box": {"urdf": BOX, "base": "floating", "base_pose": [1, 2, 3, 0, 0, 0, 1]}}
GRASP = {"joint_type": "fixed", "link1_name": "tool", "link2_name": "box/base"}


def config(**keys):
    return {"bodies": BODIES, "extra_joints": [GRASP | keys]}


def test_a_bodys_links_and_joints_carry_its_name():
    model = load_model(
        ARM, {"bodies": BODIES | {"other": {"urdf": ARM}}, "joints": {"other/*": {"damping": 2}}}
    )
    assert model.settings.joints["box/floating_base"].initial_position == (1, 2, 3, 0, 0, 0)
    assert model.joint["other/follower"].mimic.leader == "other/finger"
    assert (model.settings.joints["other/elbow"].damping, model.settings.joints["elbow"].damping) == (2, None)
    assert model.world_frame == "base"


@pytest.mark.parametrize(
    ("keys", "link"),
    [
        ({}, "box/base"),
        ({"body2_name": "box"}, "box/base"),
        ({"body2_name": "box", "link2_name": "base"}, "box/base"),
        ({"body2_name": "crate", "link2_name": "base"}, "box/base"),
        ({"body2_name": "arm", "link2_name": "base"}, "base"),
        ({"link2_name": "world"}, None),
    ],
)
def test_a_link_is_named_in_full_or_by_its_body(keys, link):
    assert load_model(ARM, config(**keys)).extra_joints[0].link2 == link


def test_frames_turn_by_degrees_and_axes_are_normalised():
    keys = {"joint_type": "hinge", "axis": [0, 3, 4], "translation_in_link2": [1, 2, 3]}
    (hinge,) = load_model(ARM, config(**keys, rotation_in_link2=[0, 0, 2, 60])).extra_joints
    assert hinge.link2_from_joint == pytest.approx([1, 2, 3, 0, 0, 0.5, 0.75**0.5])
    assert hinge.axis == pytest.approx([0, 0.6, 0.8])


def test_a_joint_that_can_move_nothing_is_not_passed_over_in_silence():
    assert notes_on(load_model(ARM, config(name="weld", link2_name="hand")), "can move nothing: weld")


REFUSED = {
    "not 'hinje'. Did you mean 'hinge'?": config(joint_type="hinje"),
    "no link is named 'tol'. Did you mean 'tool'?": config(link1_name="tol"),
    "no link is named 'box/lid'": config(body2_name="box", link2_name="lid"),
    "no body is named 'bux'. Did you mean 'box'?": config(body2_name="bux"),
    "axis: must be [x, y, z], not zero": config(axis=[0, 0, 0]),
    "with an axis that is not zero": config(rotation_in_link1=[0, 0, 0, 90]),
    "joins 'tool' to itself": config(link2_name="tool"),
    "joins 'world' to itself": config(link1_name="world", link2_name="world"),
    "the name 'a' is repeated": {"extra_joints": [GRASP | {"name": "a"}] * 2},
    "several bodies have the robot name 'crate'": config(body2_name="crate")
    | {"bodies": BODIES | {"b": {"urdf": BOX}}},
    "bodies.box: a body needs a name and a urdf": {"bodies": {"box": {}}},
    "bodies.box.urdf: /nowhere/box.urdf: no such file": {"bodies": {"box": {"urdf": "/nowhere/box.urdf"}}},
    "there are 65, and the limit is 64": {"extra_joints": [GRASP] * 65},
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_bad_extra_joint_or_body_is_refused_by_name(cause):
    assert cause in refusal(ARM, REFUSED[cause])
