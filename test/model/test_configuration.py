"""What a configuration does to a robot, at the start and later."""

import math

import numpy as np
import pytest
import yaml
from model.files import ARM, BOX, joint, link, notes_on, pendulum, refusal, robot
from support.files import EXAMPLE_ROBOTS

from pose_sim.model import (
    declaration,
    dump_config,
    flatten,
    load_model,
    merge_config,
    read_config,
    unflatten,
    update_model,
)

ORIGIN = [0, 0, 0, 0, 0, 0, 1]


def gains(model):
    return {name: (own.stiffness, own.damping) for name, own in model.settings.joints.items()}


def joints(config, urdf=ARM, **options):
    return load_model(urdf, {"joints": config}, **options).settings.joints


def test_patterns_apply_in_order_key_by_key_and_pass_over_passive_joints():
    entries = {
        "wrist": {"stiffness": 1},
        "*": {"stiffness": 400, "damping": 40, "backlash": 0.01, "friction": 0.3},
        "elbow": {"damping": 4},
    }
    model = load_model(ARM, {"base": "floating", "joints": entries})
    assert gains(model) == {
        "floating_base": (0, 0),
        "shoulder": (400, 40),
        "elbow": (400, 4),
        "wrist": (400, 40),
        "finger": (400, 40),
        "follower": (0, 0),
    }
    follower, base = model.settings.joints["follower"], model.settings.joints["floating_base"]
    assert (follower.backlash, follower.friction, base.friction, model.notes) == (None, 0.3, 0, ())


def test_at_load_one_gain_makes_the_other_zero_and_later_it_changes_alone():
    model = load_model(ARM, {"joints": {"elbow": {"stiffness": 5}}})
    assert (gains(model)["elbow"], gains(model)["wrist"]) == ((5, 0), (None, None))
    changed = update_model(model, {"joints": {"wrist": {"damping": 2}, "elbow": {"stiffness": "auto"}}})
    assert (gains(changed)["elbow"], gains(changed)["wrist"]) == ((None, 0), (None, 2))
    assert gains(model)["elbow"] == (5, 0)


def test_a_floating_joint_takes_gains_by_name_and_a_follower_never():
    model = load_model(
        ARM, {"base": "floating", "joints": {"floating_base": {"damping": 3}, "follower": {"damping": 3}}}
    )
    assert (gains(model)["floating_base"], gains(model)["follower"]) == ((0, 3), (0, 0))
    assert notes_on(model, "ignored on mimic followers")


def test_limits_default_to_the_urdfs_and_null_is_none():
    elbow = joints({"elbow": {"effort_limit": None, "lower_limit": 0.5}})["elbow"]
    assert (elbow.effort_limit, elbow.velocity_limit, elbow.passive_damping) == (math.inf, 3, 0.2)
    assert elbow.initial_position == (0.5,)


def test_a_follower_keeps_up_with_its_leaders_start_and_range_unless_given_a_stop():
    model = update_model(load_model(ARM), {"joints": {"finger": {"upper_limit": 4, "initial_position": 3}}})
    follower = model.settings.joints["follower"]
    assert (follower.initial_position, follower.lower_limit) == ((-3,), -4)
    assert joints({"follower": {"lower_limit": -0.5}})["follower"].lower_limit == -0.5


def test_a_name_that_looks_like_a_pattern_is_a_name():
    assert joints({"a[0]": {"armature": 1}}, pendulum().replace("pivot", "a[0]"))["a[0]"].armature == 1


def test_numbers_may_differ_between_worlds_and_are_copied():
    stiffness = np.array([1, 2, 3])
    config = {
        "gravity": [0, 0, [-1, -2, -3]],
        "joints": {
            "elbow": {"stiffness": stiffness, "damping": np.float32(2), "initial_position": [0, 1, 2]}
        },
        "links": {"t*": {"payload": {"center": np.arange(9).reshape(3, 3)}}},
    }
    model = load_model(ARM, config, worlds=3)
    settings = update_model(model, unflatten(flatten(model)), worlds=3).settings
    stiffness[:] = 0
    assert settings.joints["elbow"].stiffness.tolist() == [1, 2, 3]
    assert settings.joints["elbow"].initial_position[0].tolist() == [0, 1, 2]
    assert settings.links["tool"].payload.center[0].tolist() == [0, 3, 6]
    assert np.transpose(settings.gravity).tolist() == [[0, 0, -1], [0, 0, -2], [0, 0, -3]]


def elbow(**keys):
    return {"joints": {"elbow": keys}}


OUTPUT = {"encoder": {"output_joint": "wrist"}}
REFUSED = {
    "timestep: unknown key. Did you mean 'time_step'?": {"timestep": 1},
    "Did you mean controller: {mode: ...}?": {"mode": "explicit"},
    "version: must be 1": {"version": 2},
    "Did you mean 'first_order'?": {"hold": "first"},
    "gravity: must be 3 numbers": {"gravity": [0, -9.81]},
    "a quaternion that is not zero": {"base_pose": [0] * 7},
    "must be true or false": {"controller": {"gravity_compensation": 1}},
    "no joint matches 'leg_*'": {"joints": {"leg_*": {}}},
    "'flange' is a fixed joint": {"joints": {"flange": {}}},
    "no link is named 'tol'. Did you mean 'tool'?": {"links": {"tol": {}}},
    "not True": elbow(stiffness=True),
    "not nan": elbow(armature=math.nan),
    "not inf": elbow(friction=math.inf),
    "not [1, -1]": elbow(damping=[1, -1]),
    "one for each world (2), but has the shape (3,)": elbow(damping=[1, 2, 3]),
    "one number for all worlds": {"time_step": [0.001, 0.002]},
    "3.0 is outside the range of 'elbow'": elbow(initial_position=3),
    "is above its upper limit": elbow(lower_limit=2.5),
    "needs a stall_effort": elbow(motor={"no_load_speed": 3}),
    "'follower' mimics 'finger', and so cannot have": {"joints": {"follower": {"backlash": 0.1}}},
    "negative principal moment": {"links": {"tool": {"inertia": [1, 2, 0, 1, 0, 1]}}},
    "'tool' has gains, which exist in implicit mode only": {
        "controller": {"mode": "explicit"},
        "links": {"tool": {"rotation": {"damping": 1}}},
    },
    "the output joint 'wirst' is no movable joint": elbow(encoder={"output_joint": "wirst"}),
    "the output joint 'elbow' is the motor's own": elbow(encoder={"output_joint": "elbow"}),
    "the output joint 'finger' is prismatic": elbow(encoder={"output_joint": "finger"}),
    "the output joint 'floating_base' has 6 DoFs": elbow(encoder={"output_joint": "floating_base"})
    | {"base": "floating"},
    "which has backlash too": elbow(backlash=0.1, **OUTPUT),
    "'wrist' is an encoder's output joint, and cannot be driven": {
        "joints": {"elbow": OUTPUT, "wrist": {"damping": 1}}
    },
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_bad_key_or_value_is_refused_by_name(cause):
    assert cause in refusal(ARM, REFUSED[cause], worlds=2)


def test_an_output_joint_is_passive_and_implies_the_output_side():
    own = joints({"*": {"stiffness": 9}, "elbow": OUTPUT})
    assert (own["wrist"].stiffness, own["wrist"].damping, own["elbow"].encoder.side) == (0, 0, "output")
    assert (
        joints({"elbow": {"encoder": {"side": "motor", "output_joint": "wrist"}}})["elbow"].encoder.side
        == "motor"
    )


def test_a_base_pose_is_the_mount_of_a_fixed_base_and_the_start_of_a_floating_one():
    pose = [1, 2, 3, 0, 0, 1, 1]
    fixed, floating = (load_model(ARM, {"base": base, "base_pose": pose}) for base in ("fixed", "floating"))
    assert fixed.inbound_joint["base"].parent_from_joint == pytest.approx([1, 2, 3, 0, 0, 0.5**0.5, 0.5**0.5])
    assert floating.settings.joints["floating_base"].initial_position == pytest.approx(
        [1, 2, 3, 0, 0, math.pi / 2]
    )
    assert floating.dofs["floating_base"] == slice(0, 6)
    assert (load_model(ARM).world_frame, fixed.world_frame, floating.world_frame) == (
        "base",
        "world",
        "world",
    )


def test_a_world_link_that_would_move_gives_up_its_name():
    urdf = robot(link("world", None), link("base"), joint("weld", "world", "base", "fixed"))
    assert list(load_model(urdf).inbound_joint) == ["world", "base"]
    model = load_model(urdf, {"base": "floating"})
    assert list(model.inbound_joint) == list(load_model(model.urdf).inbound_joint) == ["world_mount", "base"]
    assert notes_on(model, "world_mount")


def test_a_base_that_floats_already_gets_no_second_joint():
    urdf = robot(link("world", None), link("base"), joint("free", "world", "base", "floating"))
    assert list(load_model(urdf, {"base": "floating"}).joint) == ["free"]


def test_the_go1_floats_although_it_has_a_fixed_joint_of_that_name():
    go1 = EXAMPLE_ROBOTS / "go1_description/urdf/go1.urdf"
    model = load_model(go1, {"base": "floating", "base_pose": [0, 0, 0.4, 0, 0, 0, 1]})
    assert (model.num_dofs, model.dofs["floating_base"]) == (18, slice(0, 6))
    assert model.settings.joints["floating_base"].initial_position == (0, 0, 0.4, 0, 0, 0)
    assert notes_on(model, "renamed 'floating_base_'")


@pytest.mark.parametrize(
    ("world_mass", "name", "kind", "movable"),
    [
        (None, "floating_base", "fixed", ["floating_base"]),
        (None, "weld", "fixed", ["floating_base"]),
        (1, "floating_base", "floating", ["floating_base"]),
        (1, "free", "floating", ["free"]),
        (1, "floating_base", "prismatic", ["floating_base_", "floating_base"]),
    ],
)
def test_a_base_floats_once_whatever_joins_it_to_the_world(world_mass, name, kind, movable):
    urdf = robot(link("world", world_mass), link("base"), joint(name, "world", "base", kind))
    model = load_model(urdf, {"base": "floating"})
    assert list(model.joint) == movable
    assert model.joint[movable[0]].type == "floating"


FULL = {
    "base_pose": [0, 0, 1, 0, 0, 0, 1],
    "joints": {"shoulder": {"backlash": 0, "stiffness": 5}, "elbow": OUTPUT},
    "links": {"tool": {"position": {"stiffness": 100}}},
    "bodies": {"box": {"urdf": BOX, "base": "floating"}},
    "extra_joints": [{"joint_type": "ball", "link1_name": "tool", "link2_name": "box/base"}],
}


def test_what_was_built_may_be_said_again():
    model = load_model(ARM, FULL)
    assert update_model(model, FULL) == update_model(model, unflatten(flatten(model))) == model


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"base": "floating"}, "base:"),
        ({"base_pose": ORIGIN}, "base_pose:"),
        ({"xacro_args": {"a": 1}}, "xacro_args:"),
        ({"bodies": {"ball": {"urdf": BOX}}}, "bodies.ball:"),
        ({"bodies": {"box": {"base": "fixed"}}}, "bodies.box.base:"),
        ({"extra_joints": {"other": {"enabled": True}}}, "extra_joints.other:"),
        ({"extra_joints": [{"link1_name": "hand"}]}, "extra_joints[0].link1_name:"),
        ({"extra_joints": [{"translation_in_link2": [0, 0, 1]}]}, "extra_joints[0].translation_in_link2:"),
        ({"joints": {"finger": {"backlash": 0.1}}}, "joints.finger.backlash:"),
        ({"joints": {"shoulder": {"backlash": None}}}, "joints.shoulder.backlash:"),
        (elbow(encoder={"output_joint": None}), "joints.elbow.encoder.output_joint:"),
    ],
)
def test_what_was_built_cannot_be_changed(change, named):
    message = refusal(load_model(ARM, FULL), change, by=update_model)
    assert message.startswith(named)
    assert "built" in message


@pytest.mark.parametrize(
    "entries", [{"extra_joint_0": {"enabled": False}}, [{"name": "extra_joint_0", "enabled": False}]]
)
def test_an_update_changes_the_keys_given_and_no_other(entries):
    model = load_model(ARM, FULL)
    before = flatten(model)
    after = flatten(update_model(model, {"extra_joints": entries, "joints": {"shoulder": {"backlash": 0.1}}}))
    changed = {key: value for key, value in after.items() if before[key] != value}
    assert changed == {"joints.shoulder.backlash": 0.1, "extra_joints.extra_joint_0.enabled": False}


def test_dotted_names_may_hold_dots_and_slashes():
    assert unflatten(
        {"joints.box/a.b.encoder.offset": 1, "links.x.payload.mass": 2, "controller.rate": 3}
    ) == {
        "joints": {"box/a.b": {"encoder": {"offset": 1}}},
        "links": {"x": {"payload": {"mass": 2}}},
        "controller": {"rate": 3},
    }
    assert declaration("links.a.b.position.stiffness").unit == "N/m"
    assert "Did you mean 'joints.a.damping'?" in refusal("joints.a.dampign", by=declaration)


@pytest.mark.parametrize("order", [["*", "elbow"], ["elbow", "*"]])
@pytest.mark.parametrize("changed", ["*", "elbow", "wrist"])
def test_merged_changes_win_whatever_the_order_of_patterns(order, changed):
    entries = {"*": {"stiffness": 1, "damping": 2}, "elbow": {"stiffness": 3, "damping": 4, "armature": 5}}
    base, changes = (
        {"joints": {name: entries[name] for name in order}},
        {"joints": {changed: {"stiffness": 9}}},
    )
    assert load_model(ARM, merge_config(base, changes)) == update_model(load_model(ARM, base), changes)


def test_a_written_configuration_moves_with_its_folder(tmp_path):
    (tmp_path / "a/out").mkdir(parents=True)
    (tmp_path / "a/box.urdf").write_text(BOX)
    (tmp_path / "a/c.yaml").write_text(yaml.safe_dump(FULL | {"bodies": {"box": {"urdf": "box.urdf"}}}))
    changes = {"extra_joints": {"extra_joint_0": {"enabled": False}}, **elbow(armature=np.float64(1e-5))}
    merged = merge_config(tmp_path / "a/c.yaml", changes)
    (tmp_path / "a/out/c.yaml").write_text(dump_config(merged, tmp_path / "a/out"))
    (tmp_path / "a").rename(tmp_path / "b")
    expected = update_model(load_model(ARM, tmp_path / "b/c.yaml"), changes)
    assert load_model(ARM, read_config(tmp_path / "b/out/c.yaml")).settings == expected.settings
