"""A suggestion is near, or absent."""

import pytest
from model.files import ARM, refusal

from pose_sim.errors import suggestion
from pose_sim.model import declaration

NAMES = ["arm", "center", "friction", "left_elbow_joint", "stiffness", "joint1", "joint2"]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("amr", "arm"),
        ("arn", "arm"),
        ("centre", "center"),
        ("STIFFNESS", "stiffness"),
        ("elbow", "left_elbow_joint"),
        ("panda_joint2", "joint2"),
    ],
)
def test_a_near_name_is_offered(typed, meant):
    assert suggestion(typed, NAMES) == f"Did you mean {meant!r}?"


@pytest.mark.parametrize("typed", ["wrench", "position", "x", "", 7])
def test_where_none_is_near_the_names_are_listed(typed):
    assert suggestion(typed, NAMES) == f"Valid names: {', '.join(NAMES)}."


def test_a_long_list_is_cut_short():
    assert suggestion("wrench", map(str, range(100))) == "Valid names: 0, 1, 2, 3, 4, 5, 6, 7 and 92 more."


def test_no_refusal_offers_what_is_far(tmp_path):
    (tmp_path / "gripper.urdf").touch()
    messages = [
        refusal(ARM, {"links": {"tool": {"wrench": 1}}}),
        refusal(ARM, {"hold": "smooth"}),
        refusal("links.tool.wrench", by=declaration),
        refusal(tmp_path / "leg.urdf"),
    ]
    assert [text for text in messages if "Did you mean" in text or not text.endswith(".")] == []
