"""One rigid body, as URDF and as SDF."""

import math

import numpy as np
import pytest
import trimesh
from pytest import approx

from pose_sim.errors import ModelError
from pose_sim.geometry.compound import as_stl
from pose_sim.model.description import IDENTITY, Shape
from pose_sim.model.rigid.body import NotRigidError, UnsupportedAssetError
from pose_sim.model.rigid.reading import read_rigid_body

BALL = "<collision name='c'><geometry><sphere><radius>0.1</radius></sphere></geometry></collision>"
JOINT = "<joint name='j' type='{}'><parent>{}</parent><child>b</child></joint>"

URDF = f"""<robot name="pair">
  <link name="a">
    <inertial><mass value="1"/><inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial>
  </link>
  <joint name="j" type="fixed">
    <parent link="a"/><child link="b"/><origin xyz="4 0 0" rpy="0 0 {math.pi / 2}"/>
  </joint>
  <link name="b">
    <inertial><mass value="3"/><inertia ixx="2" iyy="3" izz="4" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="1 0 0"/><geometry><cylinder radius="0.1" length="0.3"/></geometry></collision>
  </link>
  <gazebo reference="b"><mu1>0.3</mu1></gazebo>
</robot>"""
SDF = f"""<sdf version="1.9"><model name="pair"><link name="a"/>{JOINT.format("fixed", "a")}
  <link name="b"><pose degrees="true">4 0 0 0 0 90</pose>
    <inertial><mass>3</mass><inertia><ixx>2</ixx><iyy>3</iyy><izz>4</izz></inertia></inertial>
    <collision name="c"><pose relative_to="b" rotation_format="quat_xyzw">1 0 0 0 0 0 1</pose>
      <geometry><cylinder><radius>0.1</radius><length>0.3</length></cylinder></geometry>
      <surface><friction><ode><mu>0.3</mu></ode></friction></surface>
    </collision>
  </link>
</model></sdf>"""


def sdf(inside, more=""):
    return read_rigid_body("", f"<sdf><model name='m'><link name='b'>{inside}</link>{more}</model></sdf>")


@pytest.mark.parametrize("text", [URDF, SDF], ids=["urdf", "sdf"])
def test_links_on_fixed_joints_are_one_body(text):
    body = read_rigid_body("", text)

    (shape,) = body.shapes
    assert (body.name, shape.kind, shape.size, body.frictions) == ("pair", "cylinder", (0.1, 0.3), [0.3])
    assert shape.link_from_shape == approx([4, 1, 0, 0, 0, 0.5**0.5, 0.5**0.5])
    assert (body.mass.amount, body.mass.centre) == (4, approx([3, 0, 0]))
    assert body.mass.inertia == approx(np.diag([1 + 3, 1 + 2 + 12, 1 + 4 + 12]))


def test_an_sdf_is_fixed_if_it_is_static_or_joined_to_the_world():
    assert sdf(BALL).mass.amount == 1
    assert sdf(BALL, "<static>true</static>").mass is sdf(BALL, JOINT.format("fixed", "world")).mass is None


def test_what_has_no_effect_is_noted():
    assert list(sdf(BALL, "<plugin name='p'/>").notes) == ["These tags have no effect: <plugin>"]


@pytest.mark.parametrize(
    ("inside", "more", "error", "reason"),
    [
        (BALL, "<link name='a'/>", NotRigidError, "not fixed"),
        (BALL, JOINT.format("revolute", "world"), NotRigidError, "revolute"),
        (BALL, "<include/>", NotRigidError, "<include>"),
        (BALL + "<pose relative_to='j'/>", "", ModelError, "relative to 'j'"),
        (BALL + "<pose>1 2</pose>", "", ModelError, "6 finite numbers"),
        (BALL.replace("0.1", "-1"), "", ModelError, "positive"),
        (BALL.replace("sphere", "plane"), "", UnsupportedAssetError, "<plane>"),
        (
            BALL.replace("sphere>", "mesh><uri>other://a.stl</uri>", 1).replace("sphere", "mesh"),
            "",
            UnsupportedAssetError,
            "downloaded",
        ),
    ],
)
def test_an_sdf_that_cannot_be_simulated_as_it_is_meant_is_refused(inside, more, error, reason):
    with pytest.raises(error, match=reason):
        sdf(inside, more)


@pytest.mark.parametrize(
    ("kind", "size", "volume"),
    [
        ("box", (1, 2, 3), 6),
        ("sphere", (1,), 4 / 3 * math.pi),
        ("cylinder", (1, 2), 2 * math.pi),
        ("capsule", (1, 2), 10 / 3 * math.pi),
    ],
)
def test_a_part_of_a_compound_is_closed_convex_and_nearly_as_large_as_its_shape(tmp_path, kind, size, volume):
    (path := tmp_path / "part.stl").write_bytes(as_stl([Shape(kind, IDENTITY, size)]))
    mesh = trimesh.load_mesh(path)

    assert mesh.is_watertight and mesh.is_convex
    assert 0.98 * volume < mesh.volume < volume  # With 32 sides, a sphere lacks 1.6%.
