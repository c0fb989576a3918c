"""Meshes as tools save them, and as accidents leave them."""

import sys

import numpy as np
import pytest
from geometry.meshes import ELL, ONE, ascii_stl, binary_stl, box, collada, obj, prism, saved

from pose_sim.errors import ModelError, PoseSimError
from pose_sim.geometry import mass
from pose_sim.geometry.files import counting, read_corners
from pose_sim.geometry.mesh import Mesh
from pose_sim.geometry.solids import link_hull
from pose_sim.model.limits import MAX_MESH_BYTES, MAX_TRIANGLES

VERTICES, POLYGONS = prism(ELL)
OBJ, DAE = obj(VERTICES, POLYGONS), collada(VERTICES, POLYGONS)
CUBES = np.concatenate([box(at=(x, y, 0.5)) for x, y in ((0.5, 0.5), (1.5, 0.5), (0.5, 1.5))])
BINARY, ASCII = binary_stl(CUBES), ascii_stl(CUBES)

SOUND = {
    "plain.stl": BINARY,
    "solidworks.STL": binary_stl(CUBES, b"solid Tr\xe4ger"),
    "padded.stl": BINARY + b"\r\n",
    "ascii.stl": ASCII,
    "capitals.Stl": ASCII.upper().replace("\n", "\r\n"),
    "mac.stl": ASCII.replace("\n", "\r").replace("  ", "\t"),
    "named.stl": ascii_stl(CUBES, "Träger vertex normal solid").encode("cp1252"),
    "notepad.stl": ASCII.encode("utf-16"),
    "bodies.stl": ascii_stl(CUBES[:12]) + ascii_stl(CUBES[12:], ""),
    "plain.obj": OBJ,
    "blender.OBJ": "# Blender\nmtllib lost.mtl\no Träger\nvt 0 0\nvn 0 0 1\n"
    + obj(VERTICES, POLYGONS, "{}/1/1"),
    "normals.obj": obj(VERTICES, POLYGONS, "{}//1").replace("\n", " # note\r\n").encode("utf-8-sig"),
    "rhino.obj": OBJ.replace("f 1 ", "f 1 \\\n"),
    "colours.obj": OBJ.replace("\nv", " 1 0 0\nv"),
    "relative.obj": obj(VERTICES, [[i - 13 for i in polygon] for polygon in POLYGONS]) + "v 9 9 9\n",
    "plain.dae": DAE,
    "spaced.DAE": "\n" + DAE.replace("2005/11", "2008/03"),
    "y_up.dae": collada(VERTICES, POLYGONS, "<up_axis>Y_UP</up_axis>"),
    "millimetres.dae": collada(
        np.multiply(VERTICES, 1000) - (500, 0, 0),
        POLYGONS,
        '<unit name="millimeter" meter="0.001"/>',
        "<node><translate>500 0 0</translate>{}</node>",
    ),
    "mirrored.dae": collada(
        [(-y, -x, z) for x, y, z in VERTICES],
        [polygon[::-1] for polygon in POLYGONS],
        nodes="<node><rotate>0 0 1 90</rotate><node><scale>-1 1 1</scale>{}</node></node>",
    ),
}


@pytest.mark.parametrize("name", SOUND)
def test_every_form_holds_the_same_solid(tmp_path, name):
    mesh = Mesh.welded(read_corners(saved(tmp_path, SOUND[name], name), ONE))

    solid = mass.of_solid(mesh)
    assert [solid.amount, *solid.centre] == pytest.approx([3, 5 / 6, 5 / 6, 0.5])
    assert mesh.areas[mesh.centroids[:, 2] > 0.99].sum() == pytest.approx(3)  # No fan covers the hollow.


def test_a_mirrored_mesh_keeps_its_outside(tmp_path):
    assert mass.volume_of(Mesh.welded(read_corners(saved(tmp_path, BINARY), (-1, 1, 2)))) == pytest.approx(6)


DAMAGED = {
    "empty.stl": (b"", "empty"),
    "none.stl": (binary_stl(CUBES[:0]), "no triangles"),
    "short.stl": (BINARY[:-20], "cut short"),
    "short_solid.stl": (binary_stl(CUBES, b"solid")[:-50], "cut short"),
    "miscounted.stl": (BINARY + BINARY[84:], "damaged"),
    "short_ascii.stl": (ASCII + ASCII[:900], "cut short"),
    "commas.stl": (ASCII.replace(".", ","), "damaged"),
    "lost_vertex.stl": (ASCII.replace("vertex", "", 3), "three vertices"),
    "nan.stl": (binary_stl(CUBES * (1, 1, np.nan)), "not finite"),
    "far.stl": (binary_stl(CUBES * 1e20), "limit"),
    "page.stl": ("<html>" + "Not found. " * 20, "not an STL"),
    "pointer.stl": ("version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "git lfs pull"),
    "points.obj": (obj(VERTICES, []), "no triangles"),
    "short.obj": (OBJ + "f 1 2", "line 21"),
    "commas.obj": (OBJ.replace("1.0", "1,0"), "with a point"),
    "index.obj": (OBJ + "f 1 2 13\n", "not among its 12"),
    "zero.obj": (OBJ + "f 0 1 2\n", "not among its 12"),
    "inf.obj": (OBJ.replace("1.0", "inf"), "not finite"),
    "short.dae": (DAE[:-200], "damaged"),
    "nan.dae": (DAE.replace("2.0", "NaN"), "not finite"),
    "unit.dae": (collada(VERTICES, POLYGONS, '<unit meter="0,001"/>'), "with a point"),
    "index.dae": (collada(VERTICES, [*POLYGONS, [0, 1, 12]]), "damaged"),
    "lost.dae": (
        collada(VERTICES, POLYGONS, nodes='<node>{}<instance_geometry url="#x"/></node>'),
        "damaged",
    ),
    "other.ply": ("ply\n", "STL, Collada"),
}


@pytest.mark.parametrize("name", DAMAGED)
def test_a_damaged_mesh_is_refused_by_name(tmp_path, name):
    content, cause = DAMAGED[name]
    with pytest.raises(ModelError, match=f"{name}: .*{cause}"):
        link_hull(saved(tmp_path, content, name), ONE)


def test_what_is_no_file_is_refused(tmp_path):
    (tmp_path / "folder.stl").mkdir()
    for name in ("folder.stl", "absent.stl"):
        with pytest.raises(ModelError, match=name):
            link_hull(str(tmp_path / name), ONE)


@pytest.mark.parametrize(
    ("size", "limit"), [(84 + 50 * (MAX_TRIANGLES + 1), "2,000,000"), (MAX_MESH_BYTES + 1, "MiB")]
)
def test_a_file_is_refused_by_its_size(tmp_path, size, limit):
    with (tmp_path / "huge.stl").open("wb") as file:
        file.write(bytes(80) + (MAX_TRIANGLES + 1).to_bytes(4, "little"))
        file.truncate(size)
    with pytest.raises(ModelError, match=f"huge.stl: .*{limit}"):
        link_hull(file.name, ONE)


@pytest.mark.parametrize("name", ["ascii.stl", "plain.obj", "plain.dae"])
def test_text_is_held_to_the_limit_on_triangles(tmp_path, monkeypatch, name):
    monkeypatch.setattr(counting, "MAX_TRIANGLES", 19)
    with pytest.raises(ModelError, match="more triangles than the limit"):
        link_hull(saved(tmp_path, SOUND[name], name), ONE)


@pytest.mark.parametrize(
    ("module", "package", "name"),
    [
        ("trimesh", "trimesh", "ascii.stl"),
        ("scipy", "scipy", "plain.obj"),
        ("collada", "pycollada", "plain.dae"),
    ],
)
def test_a_missing_library_is_named_with_its_remedy(tmp_path, monkeypatch, module, package, name):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(PoseSimError, match=rf"needs {package},.*pip install '\.\[contact\]'"):
        link_hull(saved(tmp_path, SOUND[name], name), ONE)
