"""urdfdom, which Pinocchio parses with, accepts the description that is published, and reads it as we do."""

import math
from xml.etree import ElementTree

import numpy as np
import pinocchio
import pytest
from model.files import ARM, LIMIT, link, pendulum
from scipy.spatial.transform import Rotation
from support.files import PANDA, UR5

from pose_sim.model import load_model


def visual(geometry, more=""):
    return pendulum(arm=link("arm", inside=f"<visual><geometry>{geometry}</geometry>{more}</visual>"))


RED = '<material name="red"><color rgba="1 0 0 1"/></material>'
REFUSED_BY_URDFDOM = {
    "a spherical joint": pendulum(kind="spherical"),
    "no limit": pendulum(inside=""),
    "no limit on a slide": pendulum(kind="prismatic", inside=""),
    "no effort": pendulum(inside='<limit lower="-1" upper="1" velocity="1"/>'),
    "no velocity": pendulum(kind="continuous", inside='<limit effort="1"/>'),
    "an infinite limit": pendulum(inside='<limit lower="-inf" upper="1e999" effort="inf" velocity="1"/>'),
    "a bad limit on a fixed joint": pendulum(kind="fixed", inside='<limit effort="none"/>'),
    "no name": pendulum().replace(' name="test"', ""),
    "a later version": pendulum().replace('name="test"', 'name="test" version="1.7"'),
    "spaces around a name": pendulum().replace('link="arm"', 'link=" arm "'),
    "a space after a number": pendulum().replace('"50"', '"50 "'),
    "an empty number": pendulum(inside=LIMIT + '<dynamics damping="" friction="1"/>'),
    "a line break in a vector": pendulum(xyz="0.4\n0\t0"),
    "empty dynamics": pendulum(inside=LIMIT + '<dynamics K="1"/>'),
    "no k_velocity": pendulum(inside=LIMIT + '<safety_controller soft_upper_limit="1"/>'),
    "a mimic of nothing": pendulum(inside=LIMIT + "<mimic/>"),
    "a bad calibration": pendulum(inside=LIMIT + '<calibration rising="soon"/>'),
    "a material twice": pendulum(RED, RED),
    "an instruction": pendulum("<?editor fold?>"),
    "no products of inertia": pendulum().replace(' ixy="0"', ""),
    "one scale": visual('<mesh filename="a.stl" scale="2"/>'),
    "a capsule": visual('<capsule radius="1" length="2"/>'),
    "an unknown shape": visual("<heightmap/>"),
    "a nameless material": visual('<sphere radius="1"/>', '<material><color rgba="1 0 0 1"/></material>'),
}


@pytest.mark.parametrize("fault", REFUSED_BY_URDFDOM)
def test_urdfdom_has_no_complaint_and_the_robot_is_the_same(fault, capfd):
    model = load_model(REFUSED_BY_URDFDOM[fault])
    peer = pinocchio.buildModelFromXML(model.urdf)
    assert capfd.readouterr().err == ""
    assert sum(inertia.mass for inertia in peer.inertias) == 1
    again = load_model(model.urdf)
    assert (again.joints, again.links, again.settings) == (model.joints, model.links, model.settings)
    assert again.urdf == model.urdf


def test_what_only_later_versions_of_urdfdom_accept_is_written_out():
    limit = ElementTree.fromstring(load_model(pendulum(inside="<limit upper='1'/>")).urdf).find("joint/limit")
    assert (float(limit.get("effort")), float(limit.get("velocity"))) == (1e30, 1e30)


@pytest.mark.parametrize("pitch", [0.4, -2.0, math.pi / 2, -math.pi / 2, math.pi / 2 - 1e-8])
def test_a_quaternion_becomes_the_same_rotation_in_rpy(pitch):
    rotation = Rotation.from_euler("xyz", [0.3, pitch, -1.1])
    quaternion = " ".join(map(str, 2 * rotation.as_quat()))
    urdf = load_model(pendulum().replace('xyz="0.4 0 0"', f'rpy="1 1 1" quat_xyzw="{quaternion}"')).urdf
    assert "quat_xyzw" not in urdf
    placement = pinocchio.buildModelFromXML(urdf).jointPlacements[1]
    np.testing.assert_allclose(placement.rotation, rotation.as_matrix(), atol=1e-14)  # Rounding alone.


@pytest.mark.parametrize(("given", "read"), [("", [1, 0, 0]), ("0 0 2", [0, 0, 1])])
def test_an_axis_is_published_as_it_is_simulated(given, read):
    axis = ElementTree.fromstring(load_model(pendulum(axis=given)).urdf).find("joint/axis")
    assert [float(word) for word in axis.get("xyz").split()] == read


@pytest.mark.parametrize("kind", ["planar", "spherical", "floating"])
def test_robot_state_publisher_is_left_no_frame_that_the_node_publishes(kind):
    """It puts on /tf_static every joint that KDL cannot move, unless that joint is floating."""
    model = load_model(pendulum(kind=kind), {"bodies": {"other": {"urdf": pendulum(kind=kind)}}})
    for urdf in (model.urdf, model.body_urdfs["other"]):
        assert ElementTree.fromstring(urdf).find("joint").get("type") == "floating"
        assert load_model(urdf).joint["pivot"].type == kind


@pytest.mark.parametrize("text", [ARM, UR5.read_text(), PANDA.read_text()], ids=["arm", "ur5", "panda"])
def test_a_sound_description_is_untouched(text):
    assert load_model(text).urdf == text
