"""The node follows a planning scene between real processes, and a Panda picks by it."""

import re

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import Point
from moveit.move_group import (
    CLOSED,
    FINGER,
    OPEN,
    SIDE,
    TABLE_TOP,
    MoveGroup,
    Picker,
    box,
    numbers,
    panda_arguments,
    panda_config,
    pose,
    table,
    thing,
)
from moveit_msgs.msg import AttachedCollisionObject, CollisionObject, PlanningScene
from pytest import approx
from ros.stepped import Stepped
from shape_msgs.msg import Mesh, MeshTriangle, Plane, SolidPrimitive
from simulation_interfaces.srv import DeleteEntity, GetEntities, GetEntityState, SetEntityState
from support.files import PANDA
from support.graph import Graph, by_name

RESTING = TABLE_TOP + SIDE / 2
TOLD = 2e-4
"""Metres. MoveIt is told of moves of more than 0.1 mm."""
OBJECTS = {
    "shelf": {"box": [0.2, 0.2, 0.02], "pose": [-0.5, 0.5, 0.09, 0, 0, 0, 1]},
    "ball": {"sphere": 0.03, "mass": 0.1, "pose": [-0.5, 0.5, 0.13, 0, 0, 0, 1]},
    "heavy": {"mass": 0.5},
}


class Cell(Stepped):
    def __init__(self, graph):
        self.moveit = MoveGroup(graph, [table()])
        super().__init__(graph, PANDA, panda_config(**OBJECTS), args=panda_arguments(graph), publish_rate=5)
        self.picker = Picker(graph, self.moveit, self.run)
        self.at_start = self.alike("table", "shelf", "ball")

    def objects(self):
        return set(self.graph.call(GetEntities, "get_entities").entities) - {"panda"}

    def truth(self, name):
        request = GetEntityState.Request(entity=name)
        return numbers(self.graph.call(GetEntityState, "get_entity_state", request).state.pose)[:3]

    def alike(self, *names):
        """Waits until both have these objects, and no others."""
        self.graph.wait(lambda: self.objects() == self.moveit.world.keys() == set(names), f"{names} in both")
        return dict(self.moveit.world)

    def add(self, *objects):
        self.moveit.add(*objects)
        self.graph.wait(lambda: self.objects() >= {each.id for each in objects}, "the objects")

    def agree(self, name):
        self.graph.wait(
            lambda: np.linalg.norm(self.truth(name) - self.moveit.position(name)) < TOLD,
            lambda: f"{name} at {self.truth(name)} to be where MoveIt has it, {self.moveit.position(name)}",
        )

    def catch_up(self):
        """Waits until the node has read all that MoveIt has said, and told it what there is to tell."""
        self.moveit.add(box("marker", (0, 0, -5)))
        self.moveit.flush()
        self.graph.wait(lambda: "marker" in self.objects(), "the marker")
        self.graph.call(DeleteEntity, "delete_entity", DeleteEntity.Request(entity="marker"))
        self.graph.wait(lambda: "marker" not in self.moveit.world, "the marker to go")
        self.moveit.flush()

    def count(self, pattern):
        return len(re.findall(pattern, self.process.output))

    def logged(self, pattern, after=0):
        self.graph.wait(lambda: self.count(pattern) > after, f"{pattern!r} in the log")

    def lift(self, name):
        """The diff of the attach comes only after the move, as it does after a short one."""
        heard, self.moveit.is_late = self.count("has attached"), True
        self.picker.attach(name)
        lifting = self.picker.start(*self.picker.hand.translation + np.array([0, 0, 0.1]))
        self.logged("has attached", heard)
        self.picker.finish(lifting)
        self.moveit.is_late = False


@pytest.fixture(scope="module")
def shared_cell():
    with Graph() as graph:
        yield Cell(graph)


@pytest.fixture
def cell(shared_cell):
    shared_cell.moveit.is_late = False
    assert shared_cell.graph.set_parameters({"grasp": "friction"}).successful
    shared_cell.reset()
    shared_cell.alike("shelf", "ball")
    shared_cell.add(table())
    shared_cell.picker.state = shared_cell.run(0.01)
    shared_cell.picker.grip(OPEN)
    return shared_cell


def test_on_joining_each_gets_the_objects_of_the_other(shared_cell):
    shelf, ball = (shared_cell.at_start[name] for name in ("shelf", "ball"))

    assert list(shelf.primitives[0].dimensions) == [0.2, 0.2, 0.02]
    assert (ball.primitives[0].type, list(ball.primitives[0].dimensions)) == (SolidPrimitive.SPHERE, [0.03])
    assert numbers(ball.pose) == approx(OBJECTS["ball"]["pose"], abs=TOLD)


def test_cubes_are_picked_by_friction_and_placed(cell):
    picker, seeded = cell.picker, np.random.default_rng(0)
    for index in range(20):
        (x, y), (to_x, to_y) = seeded.uniform([[0.38, -0.15], [0.38, 0.05]], [[0.52, -0.05], [0.52, 0.15]])
        cell.add(box(name := f"cube{index}", (x, y, RESTING)))
        picker.reach(name)
        assert picker.grip(CLOSED).result.reached_goal
        cell.lift(name)
        assert cell.truth(name)[2] == approx(RESTING + 0.1, abs=1e-3)
        picker.move(to_x, to_y, RESTING + 0.0005)
        picker.grip(OPEN)
        picker.detach(name)
        picker.move(to_x, to_y, RESTING + 0.1)

        assert np.linalg.norm(cell.truth(name) - [to_x, to_y, RESTING]) < 3e-3
        cell.agree(name)
        cell.moveit.remove(name)
    cell.logged(r"'cube0' is free from now on. At 500 kg/m³ it has 0.032 kg")


def test_a_weak_grasp_drops_the_cube_and_after_the_detach_moveit_has_it_where_it_fell(cell):
    cell.add(box("cube", (0.45, 0, RESTING)))
    cell.picker.reach("cube")
    cell.picker.grip(CLOSED)
    cell.lift("cube")
    cell.picker.grip(CLOSED, effort=0.2)  # Friction then bears 0.16 N of its 0.31.
    cell.picker.move(0.45, 0.15, RESTING + 0.1)
    cell.picker.detach("cube")

    cell.catch_up()
    cell.agree("cube")
    assert cell.truth("cube") == approx([0.45, 0, RESTING], abs=2e-3)


def test_fingers_stall_on_a_cube_as_in_ros2_controllers_and_the_log_names_the_setting(cell):
    cell.add(box("cube", (0.45, 0, RESTING)))
    cell.picker.reach("cube")
    ending = cell.picker.grip(0.0, effort=10.0, duration=1.5)

    assert ending.status == GoalStatus.STATUS_ABORTED
    assert (ending.result.stalled, ending.result.reached_goal) == (True, False)
    assert (ending.result.position, ending.result.effort) == approx((SIDE / 2, -10.0), abs=1e-4)
    cell.logged(f"hand: '{FINGER}' stalled.*allow_stalling: true")


def test_with_grasp_attach_open_fingers_carry_a_configured_mass_and_the_efforts_show_it(cell):
    assert cell.graph.set_parameters({"grasp": "attach"}).successful
    cell.picker.move(0.45, 0, RESTING + 0.1)
    empty = by_name(cell.run(0.3), "effort")["panda_joint2"]
    cell.add(box("heavy", (0.45, 0, RESTING)))
    cell.picker.reach("heavy")
    cell.lift("heavy")
    loaded = by_name(cell.run(0.3), "effort")["panda_joint2"]

    # The arm sags a little under it, and its redundant joint is not quite where it was.
    assert cell.truth("heavy") == approx([0.45, 0, RESTING + 0.1], abs=2e-3)
    assert empty - loaded == approx(0.5 * 9.81 * 0.45, rel=0.02)
    cell.picker.detach("heavy")
    cell.catch_up()
    cell.run(0.7)
    cell.agree("heavy")
    assert cell.truth("heavy")[2] == approx(RESTING, abs=1e-4)


def test_a_move_that_is_merged_with_a_detach_is_made(cell):
    cell.add(box("cube", (0.45, 0, RESTING)))
    cell.picker.reach("cube")
    cell.picker.grip(CLOSED)
    cell.lift("cube")
    cell.catch_up()
    cell.moveit.is_late = True
    cell.picker.detach("cube")
    cell.moveit.add(box("cube", (0.6, 0.2, RESTING)))

    cell.catch_up()
    assert cell.truth("cube") == approx([0.6, 0.2, RESTING], abs=1e-9)


def test_a_reset_lets_go_in_moveit_too(cell):
    cell.add(box("cube", (0.45, 0, RESTING)))
    cell.picker.reach("cube")
    cell.lift("cube")
    cell.reset()

    cell.alike("shelf", "ball")
    assert not cell.moveit.attached


def test_objects_move_and_vanish_and_what_stands_still_is_never_sent_back(cell):
    offset = box("post", (0.6, 0.2, 0.5))
    offset.primitive_poses = [pose(0, 0, 0.1)]
    cell.catch_up()
    cell.moveit.applied.clear()
    cell.add(offset)
    cell.run(0.3)
    assert cell.truth("post") == approx([0.6, 0.2, 0.5], abs=1e-9)

    offset.pose = pose(0.6, 0.3, 0.5, np.sqrt(0.5), 0, 0, np.sqrt(0.5))
    cell.moveit.add(offset)
    cell.moveit.remove("table")
    cell.catch_up()
    cell.moveit.publisher.publish(cell.moveit.whole())
    cell.catch_up()
    assert cell.truth("post") == approx([0.6, 0.3, 0.5], abs=1e-9)
    assert cell.objects() == {"shelf", "ball", "post"}
    assert {each.id for each in cell.moveit.applied} == {"marker"}

    cell.add(box("heavy", (0.6, 0.2, 0.6)))  # Over where the turn has taken the post's shape.
    assert cell.run(0.3) and cell.truth("heavy") == approx([0.6, 0.2, 0.5 + SIDE], abs=1e-4)


def test_what_is_fixed_comes_before_what_could_fall_through_it(cell):
    cell.add(box("heavy", (0.6, 0.2, 0.54)), box("stand", (0.6, 0.2, 0.5)), box("upper", (0, 0, 3)))

    assert cell.graph.call(GetEntities, "get_entities").entities[-3:] == ["stand", "upper", "heavy"]


def test_a_late_echo_does_not_stop_a_fall(cell):
    cell.add(box("heavy", (0.6, 0.2, 3.0)))
    cell.moveit.is_late = True
    cell.run(0.2)
    cell.agree("heavy")
    cell.run(0.2)
    cell.catch_up()
    cell.run(0.2)

    # Implicit Euler is half a step ahead.
    assert cell.truth("heavy")[2] == approx(3.0 - 9.81 * 0.6 * 0.601 / 2, abs=1e-6)


@pytest.mark.parametrize("sign", ["a controller's goal", "move_group's goal"])
def test_moveit_hears_of_a_move_only_once_the_motion_is_over(cell, sign):
    if sign == "a controller's goal":
        moving = cell.picker.start(0.4, 0, 0.4)
    else:
        cell.moveit.set_status(GoalStatus.STATUS_EXECUTING)
        cell.moveit.is_late = True
        cell.add(box("heard", (0, 0, -4)))  # With no diff, only since the node has asked.
        cell.moveit.is_late = False
    request = SetEntityState.Request(entity="ball")
    request.state.pose = pose(-0.45, 0.5, 0.13)
    for field in ("set_pose", "set_twist"):
        if hasattr(request, field):
            setattr(request, field, True)
    cell.graph.call(SetEntityState, "set_entity_state", request)
    for index in range(15):  # Each takes a diff, so together they outlast several of the node's looks.
        cell.add(box(f"passing{index}", (index, 0, -3)))
    assert cell.moveit.position("ball")[0] == approx(-0.5, abs=TOLD)

    if sign == "a controller's goal":
        cell.picker.finish(moving)
    else:
        cell.moveit.set_status(GoalStatus.STATUS_SUCCEEDED)
    cell.agree("ball")
    assert cell.truth("ball")[0] == approx(-0.45, abs=TOLD)


def tetrahedron(last=3):
    corners = [Point(x=x, y=y, z=z) for x, y, z in np.vstack([np.zeros(3), 0.1 * np.eye(3)]).tolist()]
    faces = ((0, 2, 1), (0, 1, 3), (0, 3, 2), (1, 2, last))
    return Mesh(vertices=corners, triangles=[MeshTriangle(vertex_indices=list(face)) for face in faces])


def test_a_plane_and_an_object_of_several_shapes_bear_a_cube(cell):
    drum = SolidPrimitive(type=SolidPrimitive.CYLINDER, dimensions=[0.2, 0.1])
    several = thing("several", (2, 0, 0), primitives=[drum], primitive_poses=[pose(0, 1, 0)])
    several.meshes, several.mesh_poses = [tetrahedron()], [pose(0, 0, 0, 1, 0, 0, 0)]
    cell.add(several, thing("floor", (0, 0, -0.5), planes=[Plane(coef=[0.0, 0.0, 2.0, -1.0])]))

    for x, y, top in ((2, 1, 0.1), (2.03, -0.03, 0.0), (2, 0.5, -1.0)):
        cell.moveit.add(box("heavy", (x, y, top + 0.05)))
        cell.catch_up()
        cell.run(0.3)
        cell.agree("heavy")
        assert cell.truth("heavy") == approx([x, y, top + SIDE / 2], abs=1e-4)
    cell.logged("'floor' is approximated: a plane is a plate 100 m wide")
    cell.logged("'several' is approximated: its round shapes have 32 sides, up to 0.48 mm")


def test_bad_objects_are_refused_with_their_reasons_and_the_world_stays(cell):
    prism = SolidPrimitive(type=SolidPrimitive.PRISM, dimensions=[0.1])
    bad = {
        "no frame 'nowhere'": box("lost", (0, 0, 1), frame="nowhere"),
        "uses vertex 7": thing("torn", (0, 0, 1), meshes=[tetrahedron(last=7)]),
        "positive dimensions": box("flat", (0, 0, 1), (0.1, 0.1, 0.0)),
        "is not within": box("table", (0, 0, float("nan"))),
        "has type 5": thing("prism", (0, 0, 1), primitives=[prism]),
        "those of no plane": thing("plane", (0, 0, 1), planes=[Plane()]),
        "has no shape": thing("empty", (0, 0, 1)),
        "is the name of a link": box("panda_hand", (0, 0, 1)),
    }
    scene = PlanningScene(is_diff=True)
    scene.world.collision_objects = list(bad.values())
    held = AttachedCollisionObject(link_name="paw", object=box("held", (0, 0, 0), frame="paw"))
    scene.robot_state.attached_collision_objects = [held]
    cell.moveit.publisher.publish(scene)

    for reason, each in bad.items():
        cell.logged(f"Refused the object '{each.id}' of the planning scene: .*{reason}")
    cell.logged("Refused the attached object 'held' .* no link 'paw'")
    assert cell.objects() == {"shelf", "ball", "table"}
    assert cell.truth("table") == approx([0.5, 0, TABLE_TOP - 0.02], abs=1e-9)


def test_a_new_move_group_gets_the_simulations_own_objects_and_is_followed_even_if_it_is_mute(cell):
    cell.moveit.stop()
    cell.moveit = MoveGroup(cell.graph, [box("new", (0, 0, -2))], period=1e3)
    cell.picker = Picker(cell.graph, cell.moveit, cell.run)

    assert cell.alike("shelf", "ball", "new")["ball"].operation == CollisionObject.ADD
    cell.add(box("newer", (0, 0, -3)))
    cell.moveit.stop()
    cell.moveit = MoveGroup(cell.graph)
    cell.picker = Picker(cell.graph, cell.moveit, cell.run)
    cell.alike("shelf", "ball")
