"""Shapes are drawn where, and as large as, the description says."""

import math

import numpy as np
import pytest
import trimesh

from pose_sim.model import load_model
from pose_sim.model.contact_settings import ObjectSettings
from pose_sim.scene.colliders import of_object
from pose_sim.viewer.colliders import triangles
from pose_sim.viewer.looks import Arrows
from pose_sim.viewer.shapes import link_parts, object_parts


def parts_of(visual):
    """What is drawn for a base with that visual, and a joint 0.5 m above it."""
    model = load_model(f"""
        <robot name="r">
          <link name="base">{visual and f"<visual>{visual}</visual>"}</link> <link name="tip"/>
          <joint name="j" type="continuous">
            <parent link="base"/> <child link="tip"/> <origin xyz="0 0 0.5"/>
          </joint>
        </robot>""")
    return link_parts(model)["base"]


def mesh_visual(path, scale="1 1 1"):
    return f'<geometry><mesh filename="{path}" scale="{scale}"/></geometry>'


def bounds(parts):
    points = np.concatenate([part.mesh.vertices for part in parts])
    return np.array([points.min(axis=0), points.max(axis=0)])


@pytest.mark.parametrize(
    ("geometry", "half_sides"),
    [
        ('<box size="0.2 0.4 0.6"/>', (0.1, 0.3, 0.2)),
        ('<cylinder radius="0.1" length="0.6"/>', (0.1, 0.3, 0.1)),
        ('<sphere radius="0.2"/>', (0.2, 0.2, 0.2)),
    ],
)
def test_a_primitive_has_its_size_origin_and_colour(geometry, half_sides):
    (part,) = parts_of(
        f'<origin xyz="1 2 3" rpy="{math.pi / 2} 0 0"/> <geometry>{geometry}</geometry>'
        '<material name="m"><color rgba="1 0.5 0 1"/></material>'
    )

    assert part.mesh.bounds == pytest.approx(np.outer([-1, 1], half_sides) + np.array([1, 2, 3]))
    assert part.color == (1, 0.5, 0, 1)


def test_a_mirrored_mesh_still_faces_outwards(tmp_path):
    trimesh.creation.box(bounds=[(0, 0, 0), (1, 2, 3)]).export(tmp_path / "box.stl")

    (part,) = parts_of(mesh_visual(tmp_path / "box.stl", scale="-0.1 0.1 0.1"))

    assert part.mesh.bounds == pytest.approx(np.array([(-0.1, 0, 0), (0, 0.2, 0.3)]))
    assert part.mesh.volume == pytest.approx(0.006)


def test_a_collada_file_in_millimetres_is_converted(tmp_path):
    text = trimesh.creation.box((100, 200, 300)).export(file_type="dae").decode()
    (tmp_path / "box.dae").write_text(text.replace("<asset>", '<asset><unit meter="0.001" name="mm"/>'))

    assert bounds(parts_of(mesh_visual(tmp_path / "box.dae")))[1] == pytest.approx((0.05, 0.1, 0.15))


@pytest.mark.parametrize("content", [None, b"", b"<COLLADA><cut short"])
def test_a_link_whose_mesh_is_missing_or_damaged_is_a_stick_to_its_joint(content, tmp_path):
    if content is not None:
        (tmp_path / "link.dae").write_bytes(content)

    assert bounds(parts_of(mesh_visual(tmp_path / "link.dae")))[1, 2] == pytest.approx(0.5)


@pytest.mark.parametrize("visual", ["", '<geometry><sphere radius="0"/></geometry>'])
def test_a_robot_with_nothing_to_draw_is_a_stick_figure(visual):
    assert bounds(parts_of(visual))[1, 2] == pytest.approx(0.5)


def test_a_vendors_meshes_keep_their_own_colours(ur5):
    parts = link_parts(load_model(ur5))["upper_arm_link"]

    assert {part.color for part in parts} == {None}
    assert 0.425 < np.ptp(bounds(parts), axis=0).max() < 0.6  # Its joints are 0.425 m apart.


@pytest.mark.parametrize(
    ("keys", "half"),
    [
        ({"box": (0.2, 0.4, 0.6)}, [0.1, 0.2, 0.3]),
        ({"sphere": 0.1}, [0.1] * 3),
        ({"cylinder": (0.1, 0.6)}, [0.1, 0.1, 0.3]),
        ({"capsule": (0.1, 0.6)}, [0.1, 0.1, 0.4]),
        ({}, None),
    ],
)
def test_an_object_and_its_collision_shape_are_drawn_alike(tmp_path, keys, half):
    bounds = half and np.array([np.negative(half), half])
    if not keys:  # A free mesh collides in its principal frame, which is not its own.
        mesh = trimesh.creation.box(
            [1, 2, 3], trimesh.transformations.compose_matrix(None, None, (1, 2, 3), (4, 5, 6))
        )
        mesh.export(tmp_path / "a.stl")
        keys, bounds = {"mesh": str(tmp_path / "a.stl")}, mesh.bounds
    settings = ObjectSettings(mass=1.0, **keys)

    (visual,), (collider,) = object_parts("a", settings), triangles(of_object("a", settings).collider)
    for drawn in (visual.mesh, trimesh.Trimesh(*collider)):
        assert drawn.is_volume and drawn.bounds == pytest.approx(bounds, abs=1e-3)  # Round ones have facets.


def test_of_too_many_arrows_the_strongest_are_kept_and_that_is_said():
    arrows = Arrows.of(np.zeros((300, 3)), np.outer(np.arange(1, 301), [0, 0, -1]))

    assert arrows.forces[:, 2].tolist() == list(range(300, 100, -1))
    assert arrows.cut == "Only the 200 strongest of 300 contacts are shown."
