"""MoveIt's shapes as the simulation's, against closed forms."""

import math

import numpy as np
import pytest
from moveit_msgs.msg import CollisionObject
from pytest import approx

from pose_sim import rotations
from pose_sim.geometry.files import read_corners
from pose_sim.geometry.mass import volume_of
from pose_sim.geometry.mesh import Mesh
from pose_sim.geometry.solids import object_solid
from pose_sim.model.contact_settings import ObjectSettings
from pose_sim.ros.moveit.scene.messages import Shape, are_alike, read_shapes, to_object
from pose_sim.ros.moveit.scene.shapes import as_one_shape, shapes_of, volume

ONE = (1.0, 1.0, 1.0)


def shape(kind, sizes, at=(0, 0, 0)):
    return Shape(kind, np.array(sizes, float), np.array([*at, 0, 0, 0, 1.0]))


@pytest.mark.parametrize(
    ("kind", "sizes", "true"),
    [
        ("box", [0.1, 0.2, 0.3], 0.006),
        ("sphere", [0.1], 4e-3 * math.pi / 3),
        ("cylinder", [0.3, 0.1], 3e-3 * math.pi),
        ("cone", [0.3, 0.1], 1e-3 * math.pi),
    ],
)
def test_each_primitive_of_several_has_its_volume(tmp_path, kind, sizes, true):
    shapes = [shape(kind, sizes), shape(kind, sizes, at=(1, 0, 0))]
    mesh = Mesh.welded(read_corners(as_one_shape(shapes, tmp_path / "a.obj").keys["mesh"], ONE))

    assert volume(shapes) == approx(2 * true, rel=1e-12)
    assert mesh.is_closed and 0.98 < volume_of(mesh) / (2 * true) <= 1  # A sphere of 32 sides lacks 1.6%.


def test_boxes_that_share_a_face_or_a_corner_stay_convex_parts(tmp_path):
    shapes = [shape("box", [1, 1, 1]), shape("box", [1, 1, 1], (1, 0, 0)), shape("box", [1, 1, 3], (0, 0, 1))]
    file = as_one_shape(shapes, tmp_path / "a.obj").keys["mesh"]

    assert [len(part.vertices) for part in object_solid(file, ONE, fixed=True).parts] == [8, 8, 8]


@pytest.mark.parametrize("normal", [(0, 0, 2), (0, 0, -1), (1, -2, 2)])
def test_the_face_of_a_planes_plate_is_the_plane(tmp_path, normal):
    keys, offset, _ = as_one_shape([shape("plane", [*normal, 0.7])], tmp_path / "a.obj")
    face = np.array([[1, 1, 1], [-1, 1, 1], [1, -1, 1], [0, 0, -1]]) * keys["box"] / 2
    heights = (rotations.rotate(offset[3:], face) + offset[:3]) @ normal - 0.7  # As FCL reads it.

    assert heights / np.linalg.norm(normal) == approx([0, 0, 0, -0.001], abs=1e-12)


def test_a_capsule_and_a_mesh_reach_moveit_whole(tmp_path):
    file = as_one_shape([shape("cone", [0.3, 0.1])], tmp_path / "a.obj").keys["mesh"]
    capsule, cone = (
        shapes_of(ObjectSettings(capsule=(0.1, 0.4))),
        shapes_of(ObjectSettings(mesh=file, scale=(2, 2, 2))),
    )

    assert [(each.kind, *each.numbers, each.object_from_shape[2]) for each in capsule] == [
        ("cylinder", 0.4, 0.1, 0),
        ("sphere", 0.1, -0.2),
        ("sphere", 0.1, 0.2),
    ]
    assert volume(cone) == approx(8e-3 * math.pi, rel=0.01)  # 32 sides lack 0.6%.
    for shapes in (capsule, cone):
        assert are_alike(read_shapes(to_object("a", CollisionObject.ADD, shapes=shapes)), shapes)
