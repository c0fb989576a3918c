"""What real robot files contain: each loads, each repair is named once, and no sound value is altered."""

import math
import sys

import numpy as np
import pinocchio
import pytest
import trimesh
from model.files import LIMIT, joint, link, notes_on, pendulum, refusal, robot
from scipy.spatial.transform import Rotation
from support.files import EXAMPLE_ROBOTS

from pose_sim.model import load_model
from pose_sim.model.inertia import to_matrix


def shape(geometry, tag="visual"):
    return f'<{tag}><origin xyz="0.2 0 0"/><geometry>{geometry}</geometry></{tag}>'


def pivot(urdf):
    model = load_model(urdf)
    return model, model.settings.joints["pivot"]


def with_follower(mimic, kind="revolute", limit=LIMIT, **leader):
    return pendulum(link("tip"), joint("follower", "arm", "tip", kind, limit + mimic), **leader)


def control(name, inside):
    return f'<ros2_control name="{name}" type="system"><joint name="{name}">{inside}</joint></ros2_control>'


def initial_value(value):
    return f'<state_interface name="position"><param name="initial_value">{value}</param></state_interface>'


UNLIMITED = '<limit lower="-2" upper="2" effort="1e6" velocity="3"/>'
BAR = '<box size="0.4 0.1 0.05"/>'
BAR_INERTIA = 2 / 12 * np.diag([0.1**2 + 0.05**2, 0.4**2 + 0.05**2, 0.4**2 + 0.1**2])


def test_without_inertials_a_link_is_a_solid_of_its_collision_shape():
    shapes = shape('<sphere radius="1"/>') + shape(BAR, "collision")
    model = load_model(pendulum(arm=link("arm", None, inside=shapes), inside=UNLIMITED))
    arm = model.settings.links["arm"]
    assert (arm.mass, *arm.center) == pytest.approx((2.0, 0.2, 0, 0))
    assert to_matrix(arm.inertia) == pytest.approx(BAR_INERTIA)
    assert len(notes_on(model, "efforts are estimates")) == 1


def test_a_mesh_is_measured_at_its_scale_and_without_trimesh_guessed(tmp_path, monkeypatch):
    trimesh.creation.box((400, 100, 50)).export(tmp_path / "bar.stl")
    mesh = shape('<mesh filename="bar.stl" scale="-0.001 0.001 0.001"/>')
    (tmp_path / "r.urdf").write_text(pendulum(arm=link("arm", None, inside=mesh), inside=UNLIMITED))
    assert to_matrix(load_model(tmp_path / "r.urdf").settings.links["arm"].inertia) == pytest.approx(
        BAR_INERTIA
    )
    monkeypatch.setitem(sys.modules, "trimesh", None)
    assert load_model(tmp_path / "r.urdf").settings.links["arm"].mass > 0


def test_estimates_leave_a_weak_drive_able_to_carry_its_link():
    weak = '<limit lower="-2" upper="2" effort="0.5" velocity="3"/>'
    model = load_model(pendulum(arm=link("arm", None, inside=shape(BAR)), inside=weak))
    assert model.settings.links["arm"].mass * 9.81 * 0.2 == pytest.approx(0.25)


@pytest.mark.parametrize("mass", [None, 0])
def test_massless_links_stay_massless_beside_ones_with_mass(mass):
    model = load_model(pendulum(link("tip", mass, (0, 0, 0)), joint("twist", "arm", "tip")))
    assert (model.settings.links["tip"].mass, any(model.settings.links["tip"].inertia)) == (0, False)
    assert model.notes == ()


@pytest.mark.parametrize(
    ("given", "nearest"),
    [((0, 0, 0), (0, 0, 0)), ((1, 1, 5), (2, 2, 4)), ((-1, 2, 2), (0, 2, 2)), ((-1, -1, -1), (0, 0, 0))],
)
def test_an_impossible_inertia_becomes_the_nearest_possible_one(given, nearest):
    model = load_model(pendulum(arm=link("arm", 1, given)))
    matrix = to_matrix(model.settings.links["arm"].inertia)
    assert matrix == pytest.approx(np.diag(nearest), abs=1e-9)
    assert np.linalg.eigvalsh(matrix)[0] > 0
    assert len(notes_on(model, "nearest valid one: arm")) == 1


@pytest.mark.parametrize("moments", [(0, 0.1, 0.1), (0.3333, 0.3333, 0.6667), (3.5e-7, 3.5e-7, 3.5e-7)])
def test_rods_rounded_plates_and_tiny_inertias_are_sound(moments):
    model = load_model(pendulum(arm=link("arm", 1, moments)))
    assert tuple(np.diag(to_matrix(model.settings.links["arm"].inertia))) == moments
    assert model.notes == ()


def test_a_rotated_inertial_frame_turns_the_inertia():
    model = load_model(pendulum(arm=link("arm", 1, (2, 3, 4), rpy="0.3 -0.5 1.1")))
    rotation = Rotation.from_euler("xyz", [0.3, -0.5, 1.1]).as_matrix()
    expected = rotation @ np.diag([2, 3, 4]) @ rotation.T
    assert to_matrix(model.settings.links["arm"].inertia) == pytest.approx(expected, abs=1e-14)


def test_a_zero_effort_or_velocity_limit_is_none():
    model, settings = pivot(pendulum(inside='<limit lower="-1" upper="1" effort="0" velocity="0"/>'))
    assert (settings.effort_limit, settings.velocity_limit) == (math.inf, math.inf)
    assert len(notes_on(model, "pivot")) == 2


@pytest.mark.parametrize("bounds", ['lower="0" upper="0"', 'lower="1" upper="-1"', ""])
def test_a_range_with_nothing_in_it_is_none(bounds):
    model, settings = pivot(pendulum(inside=f'<limit {bounds} effort="5" velocity="1"/>'))
    assert (settings.lower_limit, settings.upper_limit) == (-math.inf, math.inf)
    assert len(notes_on(model, "no position limits: pivot")) == 1


@pytest.mark.parametrize(
    ("inside", "start"),
    [
        ('<limit lower="0" upper="1"/>', 0),
        ('<limit lower="-3" upper="-0.15"/>', -0.15),
        (
            '<limit lower="-3" upper="1"/><safety_controller soft_upper_limit="-0.07"/>',
            -0.07,
        ),
        (
            '<limit lower="0.5" upper="1"/><safety_controller soft_lower_limit="-2" soft_upper_limit="2"/>',
            0.5,
        ),
        ('<limit lower="0.5" upper="1"/><safety_controller soft_lower_limit="2" soft_upper_limit="3"/>', 0.5),
    ],
)
def test_a_joint_starts_at_the_point_of_its_range_nearest_zero(inside, start):
    assert pivot(pendulum(inside=inside))[1].initial_position == (start,)


@pytest.mark.parametrize(("value", "start", "notes"), [(0.7, 0.7, 0), (5, 2, 1)])
def test_a_joint_starts_at_its_ros2_control_value_within_its_range(value, start, notes):
    model, settings = pivot(
        pendulum(control("pivot", '<command_interface name="position"/>' + initial_value(value)))
    )
    assert (settings.initial_position, len(model.notes)) == ((start,), notes)


@pytest.mark.parametrize("inside", ['<limit lower="-1" upper="1" effort="5" velocity="1"/>', ""])
def test_a_continuous_joint_is_unbounded(inside):
    settings = pivot(pendulum(kind="continuous", inside=inside))[1]
    assert (settings.lower_limit, settings.upper_limit) == (-math.inf, math.inf)


@pytest.mark.parametrize(
    ("attributes", "kind", "start"),
    [("", "revolute", 0.5), ('multiplier="-1"', "continuous", -0.5), ('offset="0.25"', "revolute", 0.75)],
)
def test_a_follower_is_passive_and_starts_with_its_leader(attributes, kind, start):
    urdf = with_follower(
        f'<mimic joint="pivot" {attributes}/>', kind, inside='<limit lower="0.5" upper="1"/>'
    )
    follower = load_model(urdf).settings.joints["follower"]
    assert (follower.initial_position, follower.stiffness, follower.damping) == ((start,), 0, 0)


@pytest.mark.parametrize(("leader", "kind"), [("pivot", "fixed"), ("nobody", "revolute")])
def test_a_mimic_that_cannot_follow_is_a_warning(leader, kind):
    model = load_model(with_follower(f'<mimic joint="{leader}"/>', kind))
    assert not any(joint.mimic for joint in model.joints)
    assert len(notes_on(model, "follower")) == 1


def test_a_followers_range_is_widened_to_where_its_leader_takes_it():
    model = load_model(with_follower('<mimic joint="pivot" multiplier="-2" offset="1"/>'))
    follower = model.settings.joints["follower"]
    assert (follower.lower_limit, follower.upper_limit) == (-3, 5)
    assert len(notes_on(model, "widened")) == 1


def test_a_chain_of_mimics_follows_its_head_and_a_cycle_is_refused():
    parts = (
        link("a"),
        link("b"),
        joint("last", "a", "b", "continuous", '<mimic joint="middle" multiplier="3" offset="1"/>'),
        joint("middle", "arm", "a", "continuous", '<mimic joint="pivot" multiplier="2" offset="0.5"/>'),
    )
    mimic = load_model(pendulum(*parts)).joint["last"].mimic
    assert (mimic.leader, mimic.multiplier, mimic.offset) == ("pivot", 6, 2.5)
    assert "pivot -> last -> middle -> pivot" in refusal(pendulum(*parts, inside='<mimic joint="last"/>'))


def test_order_shared_names_and_a_fixed_joints_zero_axis_do_not_matter():
    model = load_model(
        robot(
            joint("tip", "arm", "tip", "fixed", axis="0 0 0"),
            *map(link, ("tip", "arm", "base")),
            joint("arm", "base", "arm", axis="0 0 2"),
        )
    )
    assert (model.world_frame, list(model.joint), model.notes) == ("base", ["arm"], ())
    assert model.joint["arm"].axis == (0, 0, 1)


@pytest.mark.parametrize(
    "address",
    [
        "package://named_otherwise/meshes/a b.stl",
        "package://unknown/meshes/a%20b.stl",
        "package://installed/other.stl",
        "file:///home/someone/robot/meshes/a b.stl",
        "..\\meshes\\a b.stl",
    ],
)
def test_meshes_are_found_through_ament_or_beside_the_file(tmp_path, monkeypatch, address):
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "install"))
    mesh = shape(f'<mesh filename="{address}" scale="-1 1 1"/>')
    files = {
        "src/robot/package.xml": "<package><name>named_otherwise</name></package>",
        "src/robot/urdf/r.urdf": pendulum(arm=link("arm", inside=mesh)),
        "src/robot/meshes/a b.stl": "a b.stl",
        "install/share/installed/other.stl": "other.stl",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (visual,) = load_model(tmp_path / "src/robot/urdf/r.urdf").links[1].visuals
    assert address.replace("%20", " ").endswith((tmp_path / visual.path).read_text())
    assert visual.size == (-1, 1, 1)


def test_a_missing_mesh_or_unknown_shape_stops_nothing():
    shapes = shape('<mesh filename="package://nowhere/a.stl"/>') * 2 + shape("<heightmap/>")
    model = load_model(pendulum(arm=link("arm", inside=shapes)))
    assert [visual.path for visual in model.links[1].visuals] == [None, None]
    assert " ".join(model.notes).count("package://nowhere/a.stl") == 1


def test_other_tools_tags_are_read_or_ignored():
    model = load_model(
        pendulum(
            link("tip"),
            joint("twist", "arm", "tip", inside=LIMIT + '<dynamics D="1" K="7000" damping="0.5"/>'),
            "<!-- note: x -->",
            '<gazebo reference="arm"><sensor:camera name="c">$(find nothing)</sensor:camera></gazebo>',
            '<transmission name="t"><joint name="pivot"/></transmission><sensor name="s"/>',
            control("pivot", '<command_interface name="position"/><command_interface name="velocity"/>'),
            control("twist", initial_value(0.3)),
        )
    )
    assert [joint.command_interfaces for joint in model.movable_joints] == [("position", "velocity"), ()]
    twist = model.settings.joints["twist"]
    assert (twist.initial_position, twist.passive_damping) == ((0.3,), 0.5)
    assert list(model.notes) == notes_on(model, "no motor")


def test_a_file_with_no_links_is_refused():
    assert "ur3.urdf, line 6: the robot has no links" in refusal(
        EXAMPLE_ROBOTS / "ur_description/urdf/ur3.urdf"
    )


@pytest.mark.parametrize(
    "path", [p for p in sorted(EXAMPLE_ROBOTS.rglob("*.urdf")) if p.name != "ur3.urdf"], ids=lambda p: p.name
)
def test_example_robots_load_with_the_mass_and_limits_that_pinocchio_reads(path):
    model = load_model(path)
    peer = pinocchio.buildModelFromUrdf(str(path))
    mass = sum(link.mass for link in model.settings.links.values())
    assert mass == pytest.approx(sum(inertia.mass for inertia in peer.inertias), rel=1e-12)
    for name, own in model.settings.joints.items():
        assert own.lower_limit <= own.initial_position[0] <= own.upper_limit
        assert own.effort_limit == (peer.effortLimit[peer.joints[peer.getJointId(name)].idx_v] or math.inf)
    assert len(set(model.notes)) == len(model.notes)
    assert notes_on(model, "was meant") + notes_on(model, "degrees") == []
