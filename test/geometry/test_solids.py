"""An object's mesh as hulls, or as a surface. STL holds float32, so values agree to about 1e-6."""

import logging
import sys

import numpy as np
import pytest
import trimesh
from geometry.meshes import ELL, ONE, assert_sound, box, cup, face_areas, obj, prism, saved

from pose_sim.errors import ModelError, PoseSimError
from pose_sim.geometry import splitting
from pose_sim.geometry.solids import link_hull, object_solid
from pose_sim.model.limits import MAX_PARTS

TORUS = trimesh.creation.torus(0.1, 0.03, major_sections=40, minor_sections=17).triangles


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("POSE_SIM_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def is_surface(solid):
    return len(solid.parts) == 1 and solid.parts[0].tree is not None


def contains(solid, point):
    def depths(part):
        anchors = part.vertices[part.corners[part.corner_starts[:-1]]] + part.centre
        return ((anchors - point) * part.normals).sum(axis=1)

    return any((depths(part) > 0).all() for part in solid.parts)


@pytest.mark.parametrize("fixed", [True, False])
def test_a_box_is_one_hull_with_the_inertia_of_a_box(tmp_path, fixed):
    solid = object_solid(saved(tmp_path, box((1, 2, 3), (4, 5, 6))), (0.1, 0.1, 0.1), fixed=fixed)

    assert len(solid.parts) == 1 and not is_surface(solid) and solid.notes == ()
    assert solid.centre == pytest.approx([0.4, 0.5, 0.6])
    assert solid.inertia == pytest.approx(np.diag([0.13, 0.10, 0.05]) / 12, abs=1e-12)


def test_convex_is_convex_however_it_is_wound_repeated_or_finely_cut(tmp_path):
    ball = trimesh.creation.icosphere(5, 0.1).triangles.copy()
    ball[::3] = ball[::3, ::-1]
    solid = object_solid(saved(tmp_path, np.concatenate([ball, ball[:99]])), ONE, fixed=True)

    assert not is_surface(solid)
    assert solid.inertia == pytest.approx(0.4 * 0.1**2 * np.eye(3), abs=4e-6)  # Its facets are 0.02% inside.


def test_convex_parts_are_hulls_even_where_they_share_an_edge(tmp_path):
    steps = np.concatenate([box(), box(at=(1, 0, 1))])
    solid = object_solid(saved(tmp_path, steps), ONE, fixed=False)

    assert len(solid.parts) == 2 and solid.notes == ()
    assert solid.centre == pytest.approx([0.5, 0, 0.5])
    parallel_axes = 0.25 * np.array([[1, 0, -1], [0, 2, 0], [-1, 0, 1]])
    assert solid.inertia == pytest.approx(np.eye(3) / 6 + parallel_axes)


@pytest.mark.parametrize(
    ("corners", "said"),
    [
        (np.concatenate([box(), box(at=(0.3, 0.2, 0.1))]), "overlap"),
        (box()[:, ::-1], "face inward"),
        (box((1, 1, 1e-5)), "0.1 mm"),
        (np.array([[(0, 0, 0), (1, 0, 0), (0, 1, 0)]], float), "outline"),
        (np.zeros((1, 3, 3)), "0.1 mm"),
    ],
)
def test_what_is_assumed_is_said(tmp_path, corners, said):
    solid = object_solid(saved(tmp_path, corners), ONE, fixed=False)

    assert any(said in note and "mesh.stl" in note for note in solid.notes)
    assert np.linalg.eigvalsh(solid.inertia).min() > 0


def _drilled():
    """A metre across, with a hole of 2 mm that holds a hundred-millionth of its volume."""
    profile = [(0, 0), (0.5, 0), (0.5, 1), (0.001, 1), (0.001, 0.998), (0, 0.998)]
    return trimesh.creation.revolve(profile, sections=8).triangles


HOLLOW = {
    "cup": cup(),
    "small hole": _drilled(),
    "bin of sheets": box()[box()[:, :, 2].min(axis=1) < 0],
    "closed room": np.concatenate([box((2, 2, 2)), box()[:, ::-1]]),
    "many parts": np.concatenate([box(at=(2 * i, 0, 0)) for i in range(MAX_PARTS + 1)]),
    "large": trimesh.creation.torus(0.1, 0.03, major_sections=100, minor_sections=50).triangles,
}


@pytest.mark.parametrize("name", HOLLOW)
def test_a_fixed_mesh_with_a_hollow_keeps_its_triangles(tmp_path, name):
    solid = object_solid(saved(tmp_path, HOLLOW[name]), ONE, fixed=True)

    assert is_surface(solid) and solid.notes == ()
    assert_sound(solid.parts[0])
    assert len(solid.parts[0].normals) == len(HOLLOW[name])


def test_a_closed_concave_mesh_has_its_own_mass_properties(tmp_path):
    solid = object_solid(saved(tmp_path, obj(*prism(ELL)), "ell.obj"), ONE, fixed=True)

    assert face_areas(solid.parts[0]).sum() == pytest.approx(2 * 3 + 8)
    assert solid.centre == pytest.approx([5 / 6, 5 / 6, 0.5])
    xx, xy, zz = 11 / 36, -1 / 9, 1 / 12  # Of three unit cubes.
    assert solid.inertia == pytest.approx(np.array([[xx + zz, -xy, 0], [-xy, xx + zz, 0], [0, 0, 2 * xx]]))


def test_a_mirrored_part_weighs_as_much_as_its_original(tmp_path):
    right = np.add(TORUS, (0.5, 0, 0))
    pair = np.concatenate([right, right * (-1, 1, 1)])

    assert object_solid(saved(tmp_path, pair), ONE, fixed=True).centre == pytest.approx([0, 0, 0], abs=1e-7)


def test_a_walk_of_the_tree_finds_exactly_the_leaves_near_a_point(tmp_path):
    (surface,) = object_solid(saved(tmp_path, TORUS), ONE, fixed=True).parts
    tree, corners = surface.tree, surface.vertices[surface.corners].reshape(-1, 3, 3)

    def walk(point, reach):
        found, node = [], 0
        while node >= 0:
            hit = (np.abs(point - tree.centres[node]) <= tree.halves[node] + reach).all()
            found += range(tree.first_faces[node], tree.first_faces[node] + hit * tree.face_counts[node])
            node = tree.on_hit[node] if hit else tree.on_miss[node]
        return found

    assert walk(np.zeros(3), 1) == list(range(len(TORUS)))
    assert set(tree.face_counts) <= {0, 3, 4, 5}
    for point in surface.vertices[::7]:
        near = ((corners.min(axis=1) < point + 1e-3) & (corners.max(axis=1) > point - 1e-3)).all(axis=1)
        assert set(np.flatnonzero(near)) <= set(found := walk(point, 1e-3))
        assert len(found) < len(TORUS) / 10


def test_across_an_edge_is_the_flattest_neighbour_or_at_a_boundary_nothing(tmp_path):
    """Two floor tiles wound against each other, a wall on their seam, and a triangle with no area."""
    seam, left, right, up = [(0, 0, 0), (0, 1, 0)], (-1, 0, 0), (1, 0, 0), (0, 0, 1)
    corners = np.array([[*seam, up], [*seam, left], [*seam, right], [*seam, seam[0]]], float)
    solid = object_solid(saved(tmp_path, corners), ONE, fixed=True)
    (surface,) = solid.parts
    points = [tuple(point) for point in (surface.vertices + surface.centre).tolist()]

    assert_sound(surface)
    assert "1 triangles" in solid.notes[0]
    triangles, across = surface.corners.reshape(3, 3), surface.across.reshape(3, 3)
    beyond = {points[own[2]]: points[other[0]] for own, other in zip(triangles, across, strict=True)}
    assert (beyond[left], beyond[right]) == (right, left)
    assert np.array_equal(across[:, 1:], triangles[:, 1:])


def test_a_free_concave_mesh_is_split_once_and_keeps_its_hollow(tmp_path, cache, caplog, monkeypatch):
    text = obj(*prism(ELL))
    with caplog.at_level(logging.WARNING):
        solid = object_solid(saved(tmp_path, text, "ell.obj"), ONE, fixed=False)

    assert "ell.obj is concave" in caplog.text and "volume" in solid.notes[0]
    assert contains(solid, (1.5, 0.4, 0.5)) and contains(solid, (0.4, 1.5, 0.5))
    assert not contains(solid, (1.3, 1.3, 0.5))
    assert solid.centre == pytest.approx([5 / 6, 5 / 6, 0.5])

    monkeypatch.setitem(sys.modules, "coacd", None)
    again = object_solid(saved(tmp_path, text, "copy.obj"), ONE, fixed=False)
    assert all(np.array_equal(a.vertices, b.vertices) for a, b in zip(solid.parts, again.parts, strict=True))

    (kept,) = cache.glob("meshes/*")
    kept.write_bytes(kept.read_bytes()[:100])
    with pytest.raises(PoseSimError, match=r"third.obj.* coacd.*pip install '\.\[contact\]'"):
        object_solid(saved(tmp_path, text, "third.obj"), ONE, fixed=False)


def test_a_split_that_takes_too_long_is_ended(tmp_path, monkeypatch):
    monkeypatch.setattr(splitting, "MAX_SPLIT_SECONDS", 0)
    monkeypatch.setattr(splitting, "_PROGRESS_SECONDS", 0.001)

    with pytest.raises(ModelError, match=r"mesh\.stl: splitting it took longer"):
        object_solid(saved(tmp_path, cup()), ONE, fixed=False)


def test_a_links_bumpy_sole_is_levelled_and_a_round_side_is_not(tmp_path):
    rng = np.random.default_rng(0)
    sole = np.c_[rng.uniform(-1, 1, (40, 2)) * [0.1, 0.05], rng.uniform(0, 4e-4, 40)]
    foot, wheel = trimesh.convex.convex_hull([*sole, (0, 0, 0.1)]), trimesh.creation.cylinder(0.3, 0.2, 256)
    for name, mesh in (("foot.stl", foot), ("wheel.stl", wheel)):
        mesh.export(tmp_path / name)
    level, still_round = (link_hull(str(tmp_path / name), (1, 1, 1)) for name in ("foot.stl", "wheel.stl"))

    heights = np.sort(level.vertices[:, 2] + level.centre[2])
    assert heights[:-1] == pytest.approx(sole[:, 2].min(), abs=1e-7)
    assert np.hypot(*still_round.vertices[:, :2].T) == pytest.approx(0.3, abs=1e-6)
