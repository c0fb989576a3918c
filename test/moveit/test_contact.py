"""The ground, and what an SRDF says about contact, as the launch files and the commands select them."""

import pytest
from model.files import joint, link, robot

from pose_sim.cli import main
from pose_sim.control.controllers.selection import Selection
from pose_sim.errors import ConfigError
from pose_sim.ros.launching import sim_processes
from pose_sim.ros.moveit.launching import moveit_processes

_BALL = '<collision><geometry><sphere radius="0.1"/></geometry></collision>'
ROBOT = robot(
    *(link(name, inside=_BALL) for name in "abcd"),
    *(joint(f"to_{child}", parent, child) for parent, child in ("ab", "bc", "cd")),
)


@pytest.fixture
def with_srdf(package):
    def write(inside):
        return str(
            package({"config/rig.urdf": ROBOT, "config/rig.srdf": f'<robot name="r">{inside}</robot>'})
        )

    return write


def test_the_pairs_that_the_srdf_disables_join_the_configured_ones_and_contact_stays_off(with_srdf):
    root = with_srdf(
        '<disable_collisions link1="a" link2="c"/><disable_collisions link1="a" link2="gone"/>'
        '<disable_collisions link1="b" link2="a"/><disable_collisions link1="b"/>'
        '<disable_default_collisions link="d"/><enable_collisions link1="a" link2="d"/>'
    )
    model = Selection("", {"contact": {"exclude": [["a", "b"]]}}, {}, {"moveit_config": root}).load().model

    assert model.settings.contact.exclude == (("a", "b"), ("a", "c"), ("d", "b"), ("d", "c"))
    assert not model.settings.has_contact


def test_a_broken_srdf_stops_nothing_and_is_noted_for_contact(with_srdf):
    model = Selection("", None, {}, {"moveit_config": with_srdf("<group>")}, ground=True).load().model

    assert "rig.srdf" in model.contact_notes[-1] and model.standing_joints


@pytest.mark.parametrize(("kind", "stands"), [("fixed", False), ("floating", True), ("planar", True)])
def test_the_base_has_one_transform_and_moves_only_if_moveit_allows_for_that(with_srdf, kind, stands):
    root = with_srdf(f'<virtual_joint name="v" type="{kind}" parent_frame="world" child_link="a"/>')
    model = Selection("", None, {}, {"moveit_config": root}, ground=True).load().model
    given = {"moveit_config": root, "ground": "true", "move_group": "false", "rviz": "false"}
    started = {process.executable: process for process in moveit_processes(given)}

    assert model.settings.ground.enabled and bool(model.standing_joints) == stands
    assert started["sim_node"].parameters["add_ground"] is True
    assert ("static_transform_publisher" in started) != stands


def test_the_launch_argument_reaches_the_node():
    assert sim_processes({"robot": "arm", "ground": "true"})[0].parameters["add_ground"] is True
    assert "add_ground" not in sim_processes({"robot": "arm", "ground": "false"})[0].parameters


def test_check_shows_the_robot_as_the_flag_stands_it(capsys):
    assert main(["check", ROBOT, "--ground"]) == 0
    assert "floating_base" in capsys.readouterr().out


def test_the_planning_scene_turns_contact_on_and_an_object_may_wait_for_its_shape():
    config = {"objects": {"cube": {"mass": 0.2}, "ball": {"sphere": 0.1}}}
    bringup = Selection(ROBOT, config, {}, {}, planning_scene=True).load()
    parameters = sim_processes({"robot": "arm", "planning_scene": "true", "grasp": "attach"})[0].parameters

    assert Selection(ROBOT, None, {}, {}, planning_scene=True).load().model.settings.has_contact
    assert (list(bringup.model.settings.objects), bringup.awaited_objects) == (
        ["ball"],
        {"cube": {"mass": 0.2}},
    )
    assert (parameters["planning_scene"], parameters["grasp"]) == (True, "attach")


@pytest.mark.parametrize(
    ("objects", "reason"),
    [
        ({"a": {"mass": 1}}, "name of a link"),
        ({"cube": {"mass": -1}}, "mass"),
        ({"cube": {"pose": [0, 0, 0, 0, 0, 0, 1]}}, "only a mass and a friction"),
    ],
)
def test_a_bad_object_without_a_shape_is_refused_at_the_start(objects, reason):
    with pytest.raises(ConfigError, match=reason):
        Selection(ROBOT, {"objects": objects}, {}, {}, planning_scene=True).load()


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ({"grasp": "attach"}, "planning_scene:=true too"),
        ({"grasp": "glue", "planning_scene": "true"}, "friction"),
        ({"planning_scene": "true", "publish_monitored_planning_scene": "false"}, "turns off"),
    ],
)
def test_arguments_that_would_leave_the_planning_scene_unheard_are_refused(given, reason):
    with pytest.raises(ConfigError, match=reason):
        moveit_processes(given)
