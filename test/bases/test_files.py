"""What is read from a base controller's parameters, and what is said of one that will not work."""

import math
import re

import numpy as np
import pytest
from bases.cart import CART, CORNERS, RADIUS, TRACK, WHEELBASE, file_text, kind

from pose_sim.cli import main
from pose_sim.control.controllers.bases.kinds import kind_of
from pose_sim.control.controllers.bases.odometry import Twist
from pose_sim.control.controllers.parameters import Declaration
from pose_sim.paths import bundled
from pose_sim.ros.launching import sim_processes

OTHER = ("position_controllers/JointGroupPositionController", {"joints": ["front_right_steering"]})


def drive_of(declaration):
    return kind_of(declaration)(declaration)


def drive(name, namespace="", **changes):
    return drive_of(Declaration("base", *kind(name, **changes), namespace=namespace))


@pytest.mark.parametrize(
    ("name", "changes", "cause"),
    [
        ("diff_drive", {"wheel_radius": 0}, "wheel_radius must be positive, not 0"),
        ("diff_drive", {"wheel_radius": -0.05}, "wheel_radius must be positive, not -0.05"),
        ("diff_drive", {"wheel_radius": math.nan}, "wheel_radius must be a number"),
        ("diff_drive", {"wheel_radius": "5 cm"}, "wheel_radius must be a number"),
        ("diff_drive", {"wheel_separation": None}, "wheel_separation is missing"),
        ("diff_drive", {"left_wheel_radius_multiplier": 0.0}, "left_wheel_radius_multiplier cannot be 0"),
        ("diff_drive", {"left_wheel_names": ["rear_lft"]}, "No joint 'rear_lft'. Did you mean 'rear_left'"),
        ("diff_drive", {"left_wheel_names": ["rear_right"]}, "'rear_right' is named twice"),
        ("diff_drive", {"left_wheel_names": ["floating_base/0"]}, "is no joint of a wheel"),
        ("diff_drive", {"left_wheel_names": ["rear_left", "front_left"]}, "right_wheel_names must name 2"),
        ("diff_drive", {"base_frame_id": "base_lnk"}, "base_frame_id: there is no link 'base_lnk'"),
        ("diff_drive", {"odom_frame_id": "base_link"}, "odom_frame_id cannot be 'base_link'"),
        ("diff_drive", {"linear__x__max_velocity": -1.0}, "linear.x.max_velocity must be 0 or more"),
        ("diff_drive", {"angular__z__max_jerk": 1, "angular__z__min_jerk": 1}, "min_jerk must be 0 or less"),
        ("diff_drive", {"pose_covariance_diagonal": [0.1]}, "must be a list of six numbers"),
        ("diff_drive", {"velocity_rolling_window_size": 0}, "must be a whole number from 1"),
        ("diff_drive", {"cmd_vel_timeout": -1}, "cmd_vel_timeout must be a number of 0 or more"),
        ("mecanum", {"kinematics__wheels_radius": 0.0}, "kinematics.wheels_radius must be positive"),
        ("mecanum", {"rear_left_wheel_state_joint_name": "gone"}, "No joint 'gone'"),
        ("husarion", {"rear_left_wheel_name": None}, "rear_left_wheel_name is missing"),
        (
            "ackermann",
            {"steering_joints_names": ["front_left_steering"]},
            "steering_joints_names must name 2",
        ),
        ("bicycle", {"traction_wheel_radius": -1.0}, "traction_wheel_radius must be positive"),
        ("tricycle_steering", {"wheelbase": 0.0}, "wheelbase must be positive"),
        ("tricycle", {"steering__min_position": 1.0}, "min_position is above"),
    ],
)
def test_a_bad_parameter_is_named_and_the_other_controllers_run(cart, name, changes, cause):
    rig = cart(base=kind(name, **changes), other=OTHER)

    assert re.search(f"'base' is not served: .*controllers.yaml: .*{re.escape(cause)}", rig.said)
    assert {each.name: each.state for each in rig.manager.controllers.values()} == {"other": "active"}


BOLTED = CART.replace(
    "</robot>",
    '<link name="world"/><joint name="bolt" type="fixed">'
    '<parent link="world"/><child link="base_link"/></joint></robot>',
)
SOLID_AXLE = CART.replace(
    '"rear_right" type="continuous">', '"rear_right" type="continuous"><mimic joint="rear_left"/>'
)
SWAPPED = {"left_wheel_names": ["rear_right"], "right_wheel_names": ["rear_left"]}


@pytest.mark.parametrize(
    ("options", "controller", "advice"),
    [
        ({"ground": False}, kind("diff_drive"), "fixed to the world. Add ground:=true"),
        ({"urdf": BOLTED}, kind("diff_drive"), "fixed to the world. Configure base: on_ground"),
        ({"ground": False, "config": {"base": "floating"}}, kind("ackermann"), "has no floor"),
        ({}, kind("diff_drive", **SWAPPED), "left and right the other way round"),
        ({}, kind("diff_drive", left_wheel_radius_multiplier=-1), "drives rear_left backwards"),
        ({}, kind("diff_drive", wheel_radius=0.06), "radius for 0.06 m, and that of their shapes is 0.05 m"),
        ({}, kind("diff_drive", wheel_separation=TRACK / 2), "counts 2 turns for each"),
        ({}, kind("husarion", wheel_separation_x=1.1), "counts 0.5 turns for each"),
        ({}, kind("diff_drive", linear__x__max_velocity=3.0), "limit is reached at 2 m/s"),
        ({}, kind("diff_drive", angular__z__max_jerk=0.0), "cannot start: angular.z"),
        ({}, kind("diff_drive", odom_frame_id="world"), "'world' is a frame of the simulated world"),
        ({"urdf": re.sub("<collision>.*?</collision>", "", CART)}, kind("bicycle"), "has no grip"),
        ({"urdf": SOLID_AXLE}, kind("bicycle"), "one axle for both sides"),
    ],
)
def test_a_base_that_will_not_go_as_told_is_served_with_the_cause(cart, options, controller, advice):
    rig = cart(**options, base=controller)

    assert rig.base.state == "active"
    assert len(rig.manager.warnings) == 1 and advice in rig.manager.warnings[0]


@pytest.mark.parametrize("name", ["diff_drive", "mecanum", "husarion", "ackermann", "tricycle_steering"])
def test_nothing_is_held_against_a_base_that_fits_its_urdf(cart, name):
    rig = cart(base=kind(name))

    assert not rig.manager.warnings and not rig.base.declaration.ignored()


def test_friction_is_assumed_only_where_none_is_given(cart):
    own = {"friction_direction": [1, 0, 0], "friction_across": 0.5}
    links = cart({"links": {"rear_left_wheel": own}}, base=kind("mecanum")).sim.model.settings.links
    assert (links["rear_left_wheel"].friction_across, links["rear_right_wheel"].friction_across) == (0.5, 0)

    rover = re.sub("<gazebo.*</gazebo>", "", bundled("urdf", "rover.urdf").read_text(), flags=re.DOTALL)
    wheels = {f"{side}_wheel_names": [f"{side}_wheel_joint"] for side in ("left", "right")}
    for config, friction in ((None, 0), ({"links": {"caster": {"friction": 0.3}}}, 0.3)):
        rig = cart(config, urdf=rover, base=kind("diff_drive", **wheels))
        assert rig.sim.model.settings.links["caster"].friction == friction
        assert ("slides freely: caster" in rig.said) == (config is None)


def test_a_steered_wheel_that_cannot_roll_is_a_skate(cart):
    rig = cart(
        urdf=CART.replace('"front_left" type="continuous"', '"front_left" type="fixed"'), base=kind("bicycle")
    )
    skate = rig.sim.model.settings.links["front_left_wheel"]

    assert (skate.friction_direction, skate.friction_across) == ((0, 1, 0), 0)
    assert "slides freely ahead, and grips sideways: front_left_wheel" in rig.said


@pytest.mark.parametrize(
    ("namespace", "changes", "prefix"),
    [
        ("", {}, ""),
        ("/fleet/one", {}, "fleet/one/"),
        ("/one", {"tf_frame_prefix": "/two"}, "two/"),
        ("/one", {"tf_frame_prefix": "~/base/"}, "one/base/"),
        ("/one", {"tf_frame_prefix": "two", "tf_frame_prefix_enable": False}, ""),
    ],
)
def test_frames_have_the_namespace_or_their_own_prefix(namespace, changes, prefix):
    assert drive("diff_drive", namespace, **changes).wiring.prefix == prefix
    assert drive("ackermann", namespace, **changes).wiring.prefix == ""


def test_humbles_lower_limit_of_acceleration_holds_both_for_braking_and_in_reverse():
    limits = {"linear__x__max_acceleration": 1.0, "linear__x__min_acceleration": -3.0}
    limiter = drive("diff_drive", use_stamped_vel=False, **limits).limiters[0]
    speeds = [limiter(wanted, 0.1) for wanted in (9, 9, 9, 9, -9, -9, -9, 0)]

    assert speeds == pytest.approx([0.1, 0.2, 0.3, 0.4, 0.1, -0.2, -0.5, -0.4])


@pytest.mark.parametrize(
    ("front_steering", "steered", "driven"), [(True, "front", "rear"), (False, "rear", "front")]
)
def test_parameters_named_for_the_front_and_rear_mean_the_same(front_steering, steered, driven):
    today = drive("ackermann", steering_track_width=0.2)
    keys = {
        "front_steering": front_steering,
        "wheelbase": WHEELBASE,
        f"{driven}_wheels_names": list(today.wheels),
        f"{driven}_wheels_radius": RADIUS,
        f"{driven}_wheel_track": TRACK,
        f"{steered}_wheels_names": list(today.steering),
        f"{steered}_wheels_radius": 1.0,
        f"{steered}_wheel_track": 0.2,
    }
    former = drive_of(Declaration("base", kind("ackermann")[0], keys))
    for each in (today, former):
        each.start(np.zeros(4))
        each.cycle(Twist(0.5, 0, 0.7), np.full(4, 0.3), np.ones(4), 0.01)

    assert (former.wheels, former.steering) == (today.wheels, today.steering)
    assert former.commands == pytest.approx(today.commands)
    assert former.wiring.unstamped_command == "base/reference_unstamped"


def test_check_reports_a_base_controller(tmp_path, capsys):
    (robot := tmp_path / "cart.urdf").write_text(CART)
    (file := tmp_path / "controllers.yaml").write_text(file_text(base=kind("mecanum", wheels_per_side=2)))

    assert main(["check", str(robot), "--controllers", str(file)]) == 0
    report = " ".join(capsys.readouterr().out.split())
    assert f"active, 100 Hz, commands on base/reference: {', '.join(CORNERS)}" in report
    assert "Add ground:=true (--ground)" in report and "base: wheels_per_side" in report


def test_under_the_real_controller_manager_the_base_is_left_without_a_parent(tmp_path, monkeypatch):
    for package in ("controller_manager", "joint_state_topic_hardware_interface"):
        (tmp_path / "share" / package).mkdir(parents=True)
        (tmp_path / "share" / package / "package.xml").write_text(
            f"<package><name>{package}</name></package>"
        )
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    served, real = (
        sim_processes({"robot": "rover", "controller_manager": flag})[0] for flag in ("false", "true")
    )

    assert "world_under_base" not in served.parameters and real.parameters["world_under_base"]
