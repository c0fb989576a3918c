"""A link's mesh as one hull. STL holds float32, so lengths agree to about 1e-7 of the mesh."""

import math
import os
import pickle

import numpy as np
import pytest
import trimesh
from geometry.meshes import ONE, assert_sound, box, climb, cup, face_areas, saved
from scipy.spatial.transform import Rotation
from support.files import PANDA

from pose_sim.geometry.hulls import LEAST_THICKNESS
from pose_sim.geometry.memory import Memory
from pose_sim.geometry.solids import link_hull
from pose_sim.model import load_model

TURN = Rotation.from_rotvec([0.3, -0.5, 0.7]).as_matrix()
DIRECTIONS = np.random.default_rng(0).normal(size=(50, 3))


def test_a_box_of_many_triangles_has_six_faces_of_four_corners(tmp_path):
    fine = trimesh.creation.box((0.1, 0.2, 0.3)).subdivide().subdivide().subdivide()
    hull = link_hull(saved(tmp_path, fine.triangles @ TURN.T + (0.1, 0.2, 0.3)), ONE)

    assert_sound(hull)
    assert hull.centre == pytest.approx([0.1, 0.2, 0.3], abs=1e-6)
    assert np.diff(hull.corner_starts).tolist() == [4] * 6
    assert sorted(face_areas(hull)) == pytest.approx([0.02, 0.02, 0.03, 0.03, 0.06, 0.06], rel=1e-5)
    assert len(hull.vertices) == 8  # On any other, a climb could stop among level neighbours.
    assert hull.tree is None and not hull.across.any()


def test_a_round_cap_keeps_sixteen_corners_and_nearly_the_most_area_that_those_can_have(tmp_path):
    hull = link_hull(saved(tmp_path, trimesh.creation.cylinder(0.1, 0.2, sections=100).triangles), ONE)

    assert_sound(hull)
    caps = np.abs(hull.normals[:, 2]) > 0.5
    assert len(hull.normals) == 102 and len(hull.vertices) == 200
    assert np.diff(hull.corner_starts)[caps].tolist() == [16, 16]
    regular = 8 * 0.1**2 * math.sin(math.tau / 16)
    assert face_areas(hull)[caps] == pytest.approx(regular, rel=0.01)  # Corners are dropped greedily.


def test_faces_do_not_creep_round_a_smooth_surface(tmp_path):
    """Each strip is 0.4 µm from its neighbour's plane, far within what merges."""
    hull = link_hull(saved(tmp_path, trimesh.creation.cylinder(0.01, 0.02, sections=1000).triangles), ONE)

    assert_sound(hull)
    widest = 2 * math.sqrt(2 * 1e-5 / 0.01) + math.tau / 1000  # The angle of a chord that sags by 10 µm.
    assert math.tau / widest < len(hull.normals) < 2 * math.tau / widest


@pytest.mark.parametrize("corners", [cup(), trimesh.creation.icosphere(4, 0.002).triangles, box()])
def test_climbing_the_edges_finds_the_farthest_point_of_the_mesh(tmp_path, corners):
    hull = link_hull(saved(tmp_path, corners), ONE)

    assert_sound(hull)
    for direction in DIRECTIONS:
        reach = climb(hull, direction) + hull.centre @ direction
        assert reach == pytest.approx((corners @ direction).max(), abs=1e-7)


def test_a_negative_scale_mirrors_and_the_normals_still_point_out(tmp_path):
    hull = link_hull(saved(tmp_path, box(at=(1, 2, 3))), (-2.0, 1.0, 0.5))

    assert_sound(hull)
    assert (hull.centre.tolist(), hull.half.tolist()) == ([-2, 2, 1.5], [1, 0.5, 0.25])


@pytest.mark.parametrize(
    ("corners", "thin"),
    [([(0, 0, 0), (1, 0, 0), (0, 1, 0)], 1), ([(0, 0, 0), (1, 0, 0), (2, 0, 0)], 2), ([(1, 1, 1)] * 3, 3)],
    ids=["flat", "line", "point"],
)
def test_what_has_no_volume_gets_the_least_thickness(tmp_path, corners, thin):
    hull = link_hull(saved(tmp_path, np.array([corners]) @ TURN.T), ONE)

    assert_sound(hull)
    widths = np.ptp(hull.vertices @ hull.normals.T, axis=0)
    assert np.isclose(widths, LEAST_THICKNESS, rtol=0.01).sum() == 2 * thin


def test_the_pandas_hulls_are_sound():
    shapes = [shape for link in load_model(PANDA).links for shape in link.collisions if shape.path]

    assert len(shapes) >= 9
    for shape in shapes:
        hull = link_hull(shape.path, shape.size)
        assert_sound(hull)
        reference = trimesh.load_mesh(shape.path).convex_hull
        assert face_areas(hull).sum() == pytest.approx(reference.area, rel=0.01)  # Large faces lose corners.


def test_a_hull_is_made_once_until_its_file_changes_and_can_be_pickled(tmp_path):
    path = saved(tmp_path, box())
    first = link_hull(path, ONE)
    assert link_hull(path, ONE) is first
    assert np.array_equal(pickle.loads(pickle.dumps(first)).corners, first.corners)

    saved(tmp_path, box((2, 2, 2)))
    os.utime(path, (1, 1))
    assert link_hull(path, ONE).half.tolist() == [1, 1, 1]


def test_a_full_memory_forgets_what_was_used_longest_ago(tmp_path):
    path, memory = saved(tmp_path, box()), Memory(len, most=6)
    for key in "abac":
        memory.get(path, key, lambda: "old")

    assert [memory.get(path, key, lambda: "new") for key in "acb"] == ["old", "old", "new"]
