"""The ground, contact and objects in a configuration."""

import math

import numpy as np
import pytest
from model.files import ARM, refusal, write

from pose_sim.model import (
    dump_config,
    flatten,
    load_model,
    merge_config,
    unflatten,
    update_model,
    without_object,
)
from pose_sim.model.limits import MAX_OBJECTS

CUBE = {"box": [0.1, 0.2, 0.3], "mass": 1}


@pytest.mark.parametrize(
    ("text", "ground", "contact"),
    [
        ("{}", False, False),
        ("ground:", True, True),
        ("ground: {}", True, True),
        ("ground: true", True, True),
        ("ground: {height: -1}", True, True),
        ("ground: false", False, False),
        ("ground: {enabled: false, height: -1}", False, False),
        ("contact: {friction: 1}", False, False),
        ("contact: {enabled: true}", False, True),
        ("{ground: true, contact: {enabled: false}}", True, False),
        ("objects: {}", False, False),
        ("objects: {ball: {sphere: 1}}", False, True),
        ("{base: on_ground, ground: false}", False, False),
    ],
)
def test_contact_is_on_only_when_asked_for_and_no_round_trip_changes_that(tmp_path, text, ground, contact):
    file = write(tmp_path / "c.yaml", text)
    model = load_model(ARM, file)
    assert (model.settings.ground.enabled, model.settings.has_contact) == (ground, contact)

    dumped = write(tmp_path / "dumped.yaml", dump_config(merge_config(file, {"seed": 0}), tmp_path))
    assert load_model(ARM, dumped).settings == model.settings
    assert load_model(ARM, merge_config(file, unflatten(flatten(model)))).settings == model.settings
    assert update_model(model, unflatten(flatten(model))).settings == model.settings
    assert update_model(model, {"base": model.mounts[""]["base"]}).settings == model.settings


def test_a_merged_ground_keeps_what_the_change_does_not_say():
    off = {"ground": {"enabled": False, "height": 1}}

    assert merge_config(off, {"ground": True}) == {"ground": {"enabled": True, "height": 1}}
    assert merge_config({"ground": False}, {"ground": {"height": 1}}) == off


def test_objects_are_added_changed_and_removed_without_touching_the_others():
    excluded = [["cube", "tool"], ["ball", "ground"]]
    first = load_model(
        ARM, {"objects": {"cube": CUBE, "ball": {"sphere": 1}}, "contact": {"exclude": excluded}}
    )
    second = update_model(first, {"objects": {"can": {"capsule": [1, 2]}, "cube": {"cylinder": [3, 4]}}})
    cube, ball, can = second.settings.objects.values()

    assert (cube.box, cube.cylinder, cube.mass, can.capsule, can.mass) == (None, (3, 4), 1, (1, 2), None)
    assert ball is first.settings.objects["ball"] and first.settings.objects["cube"].box == (0.1, 0.2, 0.3)
    assert not any(name.startswith("objects") for name in flatten(second))
    third = without_object(second, "cube").settings
    assert list(third.objects) == ["ball", "can"] and third.contact.exclude == (("ball", "ground"),)
    assert "Did you mean 'cube'?" in refusal(second, "cub", by=without_object)


def test_each_world_may_have_its_own_size_mass_friction_and_pose():
    poses = [[0, 0, 1, 0, 0, 0, 2], [0, 0, 2, 1, 0, 0, 1]]
    keys = {"box": [1, 1, [2, 3]], "mass": [1, 2], "friction": np.array([0, 1]), "pose": poses}
    cube = load_model(ARM, {"objects": {"cube": keys}}, worlds=2).settings.objects["cube"]

    assert [cube.box[2].tolist(), cube.mass.tolist(), cube.friction.tolist()] == [[2, 3], [1, 2], [0, 1]]
    assert np.transpose(cube.pose)[:, 2:].ravel() == pytest.approx(
        [1, 0, 0, 0, 1, 2, math.sqrt(0.5), 0, 0, math.sqrt(0.5)]
    )
    assert "one for each world (3)" in refusal(ARM, {"objects": {"cube": keys}}, worlds=3)


def test_a_mesh_is_found_from_its_file_wherever_that_is_written(tmp_path):
    mesh = write(tmp_path / "meshes/bin.stl", "")
    file = write(tmp_path / "c.yaml", "objects: {bin: {mesh: meshes/bin.stl, scale: 1e-3}}")
    moved = write(tmp_path / "out/c.yaml", dump_config(file, tmp_path / "out"))
    model = load_model(ARM, moved)
    own = model.settings.objects["bin"]

    assert "../meshes/bin.stl" in moved.read_text()
    assert mesh.samefile(own.mesh) and own.scale == (1e-3,) * 3
    change = {"objects": {"bin": CUBE}}
    assert load_model(ARM, merge_config(file, change)).settings == update_model(model, change).settings


@pytest.mark.parametrize(
    ("name", "keys", "cause"),
    [
        ("a", {"mass": 1}, "objects.a: an object needs a shape"),
        ("a", {**CUBE, "sphere": 1}, "objects.a.sphere: an object has one shape"),
        ("cube", {"box": None}, "objects.cube: an object needs a shape"),
        ("a", {"box": [1, 0, 1]}, "objects.a.box: must be 3 numbers from 1e-05 to 10000"),
        ("a", {"box": 1}, "objects.a.box: must be 3 numbers"),
        ("a", {"sphere": math.nan}, "objects.a.sphere"),
        ("a", {"cylinder": [1, -1]}, "objects.a.cylinder"),
        ("cube", {"mass": 0}, "objects.cube.mass: must be a number from 1e-06"),
        ("cube", {"friction": -1}, "objects.cube.friction"),
        ("cube", {"pose": [0, 0, 1]}, "objects.cube.pose: must be [x, y, z, qx, qy, qz, qw]"),
        ("cube", {"pose": [0] * 7}, "quaternion that is not zero"),
        ("cube", {"scale": 2}, "objects.cube.scale: only a mesh"),
        ("a", {"mesh": __file__, "scale": [1, -1, 1]}, "objects.a.scale"),
        ("a", {"mesh": "lost.stl"}, "lost.stl: no such file"),
        ("a", {"spere": 1}, "Did you mean 'sphere'?"),
        ("tool", CUBE, "'tool' is the name of a link"),
        ("ground", CUBE, "'ground' is the name of the ground"),
        ("world", CUBE, "'world' is the name of the world"),
        (" ", CUBE, "needs a name"),
    ],
)
def test_a_bad_object_is_refused_by_name(name, keys, cause):
    model = load_model(ARM, {"objects": {"cube": CUBE}})

    assert cause in refusal(model, {"objects": {name: keys}}, by=update_model)
    assert model == load_model(ARM, {"objects": {"cube": CUBE}})


def test_there_is_a_limit_on_objects():
    full = load_model(ARM, {"objects": {f"cube{i}": CUBE for i in range(MAX_OBJECTS)}})

    assert update_model(full, {"objects": {"cube0": {"mass": 2}}}).settings.objects["cube0"].mass == 2
    assert "1,001, and the limit is 1,000" in refusal(full, {"objects": {"more": CUBE}}, by=update_model)


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"contact": {"exclude": [["uper", "fore"]]}}, "named 'uper'. Did you mean 'upper'?"),
        ({"contact": {"exclude": ["upper", "fore"]}}, "[[a, b], [c, d]]"),
        ({"contact": {"exclude": [["fore", "fore"]]}}, "paired with itself"),
        ({"contact": {"stiffness": 0}}, "contact.stiffness"),
        ({"contact": True}, "contact: must be a mapping"),
        ({"ground": 0}, "ground: must be true, false, or a mapping"),
        ({"ground": {"hight": 1}}, "Did you mean 'height'?"),
    ],
)
def test_bad_settings_of_contact_are_refused(config, cause):
    assert cause in refusal(ARM, config)
