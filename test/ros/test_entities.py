"""Spawning, listing, placing and seeing entities, between real processes."""

import math

import numpy as np
import pytest
from pytest import approx
from ros.stepped import Stepped, pose_of
from ros.world import CUBE, UPRIGHT, WITH_CONTACT, Entities, collision, urdf, xyz
from simulation_interfaces import srv
from simulation_interfaces.msg import EntityCategory, Result
from support.graph import Graph, seconds
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker, MarkerArray

OK, FAILED = Result.RESULT_OK, Result.RESULT_OPERATION_FAILED
Spawn, Scope = srv.SpawnEntity.Response, srv.ResetSimulation.Request
TABLE = [1, 0, -0.05, *UPRIGHT]
QUARTER_TURN = [0, 0, math.sqrt(0.5), math.sqrt(0.5)]
RESTING = 1e-4  # m. A body sinks by its weight over the contact's stiffness, which is far less.

CAN = urdf(
    collision("<cylinder radius='0.05' length='0.2'/>", "0 0 0.1"),
    centre="0 0 0.1",
    moments=(0.002375, 0.002375, 0.00075),
)
"""Its frame is at its foot."""
STOOL = """<sdf version="1.9"><model name="stool"><link name="all">
  <collision name="a"><pose>0.1 0 0.05 0 0 0</pose>
    <geometry><box><size>0.04 0.2 0.1</size></box></geometry></collision>
  <collision name="b"><pose>-0.1 0 0.05 0 0 0</pose>
    <geometry><box><size>0.04 0.2 0.1</size></box></geometry></collision>
  <collision name="c"><pose>0 0 0.11 0 0 0</pose>
    <geometry><box><size>0.24 0.2 0.02</size></box></geometry></collision>
</link></model></sdf>"""


@pytest.fixture(scope="module")
def served():
    with Graph() as graph:
        yield Stepped(
            graph, "arm", {**WITH_CONTACT, "objects": {"table": {"box": [1, 1, 0.1], "pose": TABLE}}}
        )


@pytest.fixture
def node(served):
    served.reset()
    return served


@pytest.fixture
def world(node):
    return Entities(node.graph)


def reset(node, scope):
    assert node.graph.call(srv.ResetSimulation, "reset_simulation", Scope(scope=scope)).result.result == OK


def test_a_spawned_cube_falls_and_rests_and_can_be_deleted(node, world):
    spawned = world.spawn("", pose=[1, 0, 0.25, *UPRIGHT])
    assert (spawned.result.result, spawned.result.error_message, spawned.entity_name) == (OK, "", "thing")
    assert world.names == ["arm", "table", "thing"]

    node.run(0.1)
    assert world.twist("thing") == approx([0, 0, -0.981, 0, 0, 0])
    node.run(0.5)
    assert world.pose("thing") == approx([1, 0, 0.05, *UPRIGHT], abs=RESTING)

    assert world.delete("thing").result == OK
    gone = world.delete("thing"), world.get("thing").result, world.set("thing", TABLE)
    assert [each.result for each in gone] == [Result.RESULT_NOT_FOUND] * 3
    assert world.delete("arm").result == FAILED


def test_an_entity_keeps_its_own_frame_though_its_shape_is_offset(node, world):
    frames = node.graph.listen(TFMessage, "/tf")
    assert world.spawn("can", CAN, [0, 0, 0.06, *UPRIGHT], "table").result.error_message == ""
    node.run(0.5)

    assert world.pose("can") == approx([1, 0, 0, *UPRIGHT], abs=RESTING)
    message = frames.until(lambda message: seconds(message.transforms[0].header.stamp) == approx(node.time))
    assert [(each.header.frame_id, each.child_frame_id) for each in message.transforms] == [
        ("base_link", "table"),
        ("base_link", "can"),
    ]
    assert pose_of(message.transforms[1].transform) == approx(world.pose("can"))

    # Turning about its foot, its centre moves at 0.1 m/s.
    assert world.set("can", [1, 0, 1, *UPRIGHT], [0, 0, 0, 0, 1, 0]).result == OK
    assert world.twist("can") == approx([0, 0, 0, 0, 1, 0])
    node.run(0.3)
    centre = world.pose("can")[0] + 0.1 * math.sin(0.3)
    assert centre == approx(1.03, abs=1e-6)


def test_several_shapes_keep_their_hollow_and_what_differs_is_said(node, world):
    file = node.graph.file("model.sdf", STOOL)
    spawned = world.spawn("", "", [1, 0, 0.001, *UPRIGHT], uri=file.as_uri())
    assert (spawned.result.result, spawned.entity_name) == (OK, "stool")
    assert (
        "uniform solid" in spawned.result.error_message and "centre of mass" in spawned.result.error_message
    )
    world.spawn("ball", urdf(collision("<sphere radius='0.04'/>")), [1, 0, 0.05, *UPRIGHT])
    node.run(0.3)

    assert world.pose("stool") == approx([1, 0, 0, *UPRIGHT], abs=RESTING)
    assert world.pose("ball")[:3] == approx([1, 0, 0.04], abs=RESTING)


def mesh(address):
    return urdf(collision(f"<mesh filename='{address}'/>"))


HINGE = "<link name='b'/><joint name='j' type='continuous'><parent link='body'/><child link='b'/></joint>"
BAD_SPAWNS = [
    ({"name": "table"}, Spawn.NAME_NOT_UNIQUE, "taken"),
    ({"name": "hand"}, Spawn.NAME_NOT_UNIQUE, "taken"),
    ({"name": "a\nb"}, Spawn.NAME_INVALID, "printable"),
    ({"text": ""}, Spawn.NO_RESOURCE, "Neither"),
    ({"uri": "/nowhere/a.urdf"}, Spawn.NO_RESOURCE, "no file"),
    ({"uri": "other://a.urdf"}, Spawn.UNSUPPORTED_FORMAT, "downloaded"),
    ({"text": "<mujoco/>"}, Spawn.UNSUPPORTED_FORMAT, "<mujoco>"),
    ({"text": urdf(more="<xacro:macro/>")}, Spawn.UNSUPPORTED_FORMAT, "xacro"),
    ({"text": CUBE[:-5]}, Spawn.RESOURCE_PARSE_ERROR, "cut short"),
    ({"text": urdf()}, Spawn.RESOURCE_PARSE_ERROR, "no <collision>"),
    ({"text": mesh("/nowhere/a.stl")}, Spawn.MISSING_ASSETS, "a.stl"),
    ({"text": mesh(__file__)}, Spawn.UNSUPPORTED_ASSETS, "STL"),
    ({"text": urdf(collision("<cone/>"))}, Spawn.UNSUPPORTED_ASSETS, "<cone>"),
    ({"text": urdf(collision("<sphere radius='1'/>"), more=HINGE)}, Result.RESULT_FEATURE_UNSUPPORTED, "'j'"),
    ({"text": urdf(collision("<sphere radius='1e9'/>"))}, FAILED, "sphere"),
    ({"frame": "tabel"}, Spawn.INVALID_POSE, "'table'?"),
    ({"pose": [0] * 7}, Spawn.INVALID_POSE, "zero quaternion"),
    ({"pose": [math.nan, 0, 0, *UPRIGHT]}, Spawn.INVALID_POSE, "finite"),
]


def test_a_bad_spawn_gets_the_standard_code_and_its_reason_and_changes_nothing(world):
    for fields, code, reason in BAD_SPAWNS:
        result = world.spawn(**{"name": "new", **fields}).result
        assert (result.result, reason in result.error_message) == (code, True), result.error_message

    assert world.names == ["arm", "table"]
    assert world.spawn("table", allow_renaming=True).entity_name == "table_1"


def test_a_state_is_set_in_the_frame_that_it_names(world):
    world.spawn("cube")
    assert world.set("table", [1, 0, 0, *QUARTER_TURN]).result == OK
    assert world.set("cube", [0.2, 0, 1, *UPRIGHT], [1, 0, 0, 0, 2, 0], "table").result == OK

    assert world.set("cube", TABLE, frame="nowhere").result == srv.SetEntityState.Response.INVALID_POSE
    assert world.set("cube", TABLE, [math.inf] * 6).result == FAILED
    assert world.set("table", TABLE, [1] * 6).result == world.set("arm", TABLE).result == FAILED
    assert world.pose("cube") == approx([1, 0.2, 1, *QUARTER_TURN])
    assert world.twist("cube") == approx([0, 1, 0, -2, 0, 0])
    assert world.pose("arm") == approx([0, 0, 0, *UPRIGHT])


def test_names_are_filtered_by_a_posix_expression_and_by_nothing_else(world):
    for name in ("cube1", "cube2", "a" * 60):
        world.spawn(name)

    assert list(world.list(filter="^cube[[:digit:]]$|abl").entities) == ["table", "cube1", "cube2"]
    assert list(world.list(filter="^(a+)+b").entities) == []  # Python's own matcher would take years.
    assert world.list(filter="(").result.result == FAILED
    assert world.list(categories=[EntityCategory()]).result.result == Result.RESULT_FEATURE_UNSUPPORTED


def test_a_reset_restores_the_world_as_far_as_its_scope_says(node, world):
    world.spawn("cube")
    world.set("table", [5, 0, 0, *UPRIGHT])
    node.run(0.1)

    reset(node, Scope.SCOPE_STATE)
    assert (world.pose("cube"), world.pose("table")) == (approx([1, 0, 1, *UPRIGHT]), approx(TABLE))
    world.set("table", [5, 0, 0, *UPRIGHT])
    reset(node, Scope.SCOPE_SPAWNED)
    assert (world.names, world.pose("table")[0]) == (["arm", "table"], 5)

    world.delete("table")
    world.spawn("table", CAN)
    reset(node, Scope.SCOPE_DEFAULT)
    assert (world.names, world.pose("table")) == (["arm", "table"], approx(TABLE))


def test_markers_show_each_object_in_its_frame_and_the_forces_that_carry_it(node, world):
    shapes, forces = (node.graph.listen(MarkerArray, f"pose_sim/{name}") for name in ("objects", "contacts"))
    world.spawn("can", CAN, [1, 0, 0, *UPRIGHT])
    node.run(0.5)

    clearing, table, can = shapes.until(lambda message: len(message.markers) == 3).markers
    assert (clearing.action, table.type, can.type) == (Marker.DELETEALL, Marker.CUBE, Marker.CYLINDER)
    assert (can.header.frame_id, can.frame_locked) == ("can", True)
    assert xyz(can.pose.position) + xyz(can.scale) == approx([0, 0, 0.1, 0.1, 0.1, 0.2])

    def carries_the_weight(message):
        spans = [np.subtract(xyz(each.points[1]), xyz(each.points[0])) / 0.03 for each in message.markers[1:]]
        return sum(span[2] * np.linalg.norm(span) for span in spans) == approx(0.6 * 9.81, rel=1e-3)

    forces.until(carries_the_weight)
    world.delete("can")
    shapes.until(lambda message: len(message.markers) == 2)
    forces.until(lambda message: len(message.markers) == 1)
