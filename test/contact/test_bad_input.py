"""Bad input is refused by name, and changes nothing."""

import struct

import numpy as np
import pytest

from contact import scenes
from contact.parts import NOBODY, at, cube, gantry, table
from contact.scene import build
from pose_sim import PoseSimError, Simulator

BOX = {"box": [0.1, 0.1, 0.1]}
BAD_OBJECTS = {  # The keys, and what the message says beside the object's name.
    "no shape": ({"mass": 1}, "shape"),
    "two shapes": (BOX | {"sphere": 0.1}, "sphere"),
    "a flat box": ({"box": [0.1, 0, 0.1]}, "box"),
    "two sides": ({"box": [0.1, 0.1]}, "box"),
    "a negative radius": ({"sphere": -0.1}, "sphere"),
    "an endless cylinder": ({"cylinder": [0.1, np.inf]}, "cylinder"),
    "a thin capsule": ({"capsule": [0, 0.1]}, "capsule"),
    "no mass": (BOX | {"mass": 0}, "mass"),
    "a negative mass": (BOX | {"mass": -1}, "mass"),
    "a mass that is no number": (BOX | {"mass": np.nan}, "mass"),
    "masses for other worlds": (BOX | {"mass": [1, 2, 3]}, "mass"),
    "negative friction": (BOX | {"friction": -0.1}, "friction"),
    "no rotation": (BOX | {"pose": [0] * 7}, "pose"),
    "a misspelt key": (BOX | {"mas": 1}, "mass"),
    "a missing mesh": ({"mesh": "nowhere.stl"}, "nowhere.stl"),
}


def stack():
    sim = build(scenes.loose({"lower": cube(), "upper": cube(at(0.02, 0, 0.16, (0.1, 0, 0)))}))
    sim.step(60)
    return sim


def refuses(attempt, *words):
    sim, twin = stack(), stack()
    with pytest.raises(PoseSimError) as refusal:
        attempt(sim)

    assert all(word in str(refusal.value) for word in words), refusal.value
    assert sim.object_names == twin.object_names
    sim.step(100)
    twin.step(100)
    assert all(np.array_equal(sim.object_pose(name), twin.object_pose(name)) for name in twin.object_names)


@pytest.mark.parametrize(("keys", "word"), BAD_OBJECTS.values(), ids=BAD_OBJECTS)
def test_a_bad_object_is_refused_at_the_start_and_later(keys, word):
    refuses(lambda _: Simulator(NOBODY, {"objects": {"widget": keys}}), "widget", word)
    refuses(lambda sim: sim.add_object("widget", **keys), "widget", word)


@pytest.mark.parametrize("name", ["lower", "origin", "ground"])
def test_the_name_of_an_object_a_link_or_the_ground_is_taken(name):
    refuses(lambda sim: sim.add_object(name, **BOX), name)


def stl(count, *corners):
    """A binary STL that claims that many triangles, and has one if it is given its corners."""
    return (
        bytes(80)
        + struct.pack("<I", count)
        + (struct.pack("<12fH", 0, 0, 1, *corners, 0) if corners else b"")
    )


DAMAGED = {
    "empty": b"",
    "no triangles": stl(0),
    "cut short": stl(12, 0, 0, 0, 1, 0, 0, 0, 1, 0),
    "not a number": stl(1, 0, 0, 0, 1, 0, 0, 0, np.nan, 0),
    "noise": np.random.default_rng(0).bytes(1000),
}


@pytest.mark.parametrize("mass", [{}, {"mass": 1}], ids=["fixed", "free"])
@pytest.mark.parametrize("content", DAMAGED.values(), ids=DAMAGED)
def test_a_damaged_mesh_is_refused(content, mass, tmp_path):
    path = tmp_path / "broken.stl"
    path.write_bytes(content)

    refuses(lambda sim: sim.add_object("widget", mesh=str(path), **mass), "broken.stl")


def test_a_mesh_past_the_limit_of_triangles_is_refused(tmp_path):
    path, count = tmp_path / "huge.stl", 2_000_001
    with path.open("wb") as file:
        file.write(stl(count))
        file.truncate(84 + 50 * count)

    refuses(lambda sim: sim.add_object("widget", mesh=str(path)), "huge.stl", "2,000,000")


def test_a_thousand_objects_are_the_limit():
    posts = {f"post{i}": BOX | {"pose": at(0.2 * i)} for i in range(1000)}
    sim = Simulator(NOBODY, {"objects": posts})

    with pytest.raises(PoseSimError, match="1,000"):
        sim.add_object("straw", **BOX)
    with pytest.raises(PoseSimError, match="1,000"):
        Simulator(NOBODY, {"objects": posts | {"straw": BOX}})
    assert list(sim.object_names) == list(posts)


BAD_CALLS = {
    "remove": (lambda sim: sim.remove_object("uper"), "uper", "upper"),
    "pose": (lambda sim: sim.object_pose("uper"), "uper", "upper"),
    "velocity": (lambda sim: sim.object_velocity("uper"), "uper", "upper"),
    "state": (lambda sim: sim.set_object_state("uper", at()), "uper", "upper"),
    "wrench": (lambda sim: sim.contact_wrench("uper"), "uper", "upper"),
    "other": (lambda sim: sim.contact_wrench("lower", "grund"), "grund", "ground"),
    "a short pose": (lambda sim: sim.set_object_state("upper", [0, 0, 1, 0]), "pose"),
    "no rotation": (lambda sim: sim.set_object_state("upper", [0] * 7), "pose"),
    "a pose that is no number": (lambda sim: sim.set_object_state("upper", at(np.nan)), "pose"),
    "a bad twist with a good pose": (
        lambda sim: sim.set_object_state("upper", at(z=1), [np.inf] * 6),
        "velocity",
    ),
    "moving in another world": (lambda sim: sim.set_object_state("upper", at(z=1), worlds=[1]), "world"),
    "contacts of another world": (lambda sim: sim.contacts(1), "world"),
}


@pytest.mark.parametrize("case", BAD_CALLS.values(), ids=BAD_CALLS)
def test_a_bad_call_is_refused(case):
    refuses(*case)


@pytest.mark.parametrize(
    ("config", "word"),
    [
        ({"ground": {"friction": -1}}, "ground.friction"),
        ({"ground": {"height": np.inf}}, "ground.height"),
        ({"contact": {"stiffness": 0}}, "contact.stiffness"),
        ({"contact": {"enabled": "perhaps"}}, "contact.enabled"),
        ({"contact": {"exclude": [["tool", "brige"]]}}, "brige"),
        ({"contact": {"exclude": [["tool"]]}}, "exclude"),
        ({"links": {"tool": {"friction": -1}}}, "tool.friction"),
        ({"objects": {"tool": table()}}, "tool"),
    ],
)
def test_a_bad_setting_is_refused(config, word):
    with pytest.raises(PoseSimError, match=word):
        Simulator(gantry(), config)
