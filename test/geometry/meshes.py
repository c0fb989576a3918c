"""Meshes as (T, 3, 3) corners, the files that tools make of them, and what every polyhedron must satisfy."""

import numpy as np
import trimesh

from pose_sim.geometry.polyhedron import MAX_CORNERS

ONE = (1.0, 1.0, 1.0)
# An L of area 3, anticlockwise, from a corner whose fan would cover its hollow.
ELL = [(2, 1), (1, 1), (1, 2), (0, 2), (0, 0), (2, 0)]


def box(size=ONE, at=(0, 0, 0)):
    return trimesh.creation.box(size).triangles + at


def prism(outline, height=1.0):
    """Its vertices, and its polygons, anticlockwise from outside."""
    count = len(outline)
    vertices = [(x, y, z) for z in (0, height) for x, y in outline]
    sides = [[i, (i + 1) % count, (i + 1) % count + count, i + count] for i in range(count)]
    return vertices, [[0, *range(count - 1, 0, -1)], list(range(count, 2 * count)), *sides]


def cup():
    """Radius 40 mm, height 80 mm, and walls of 8 mm."""
    profile = [(0, 0), (0.04, 0), (0.04, 0.08), (0.032, 0.08), (0.032, 0.008), (0, 0.008)]
    return trimesh.creation.revolve(profile, sections=16).triangles


def binary_stl(corners, header=b""):
    records = np.zeros(len(corners), [("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])
    records["corners"] = corners
    return header.ljust(80) + len(corners).to_bytes(4, "little") + records.tobytes()


def ascii_stl(corners, name="part"):
    def facet(triangle):
        vertices = "".join("      vertex {:.9e} {:.9e} {:.9e}\n".format(*corner) for corner in triangle)
        return f"  facet normal 0 0 0\n    outer loop\n{vertices}    endloop\n  endfacet\n"

    return f"solid {name}\n{''.join(map(facet, corners))}endsolid {name}\n"


def obj(vertices, polygons, corner="{}"):
    lines = ["v {} {} {}".format(*vertex) for vertex in vertices]
    lines += ["f " + " ".join(corner.format(index + 1) for index in polygon) for polygon in polygons]
    return "\n".join(lines) + "\n"


def collada(vertices, polygons, asset="", nodes="<node>{}</node>"):
    """With a material that is nowhere defined."""
    placed = (
        '<instance_geometry url="#g"><bind_material><technique_common><instance_material symbol="m" '
        'target="#lost"/></technique_common></bind_material></instance_geometry>'
    )
    numbers = " ".join(map(str, np.ravel(vertices)))
    return f"""<?xml version="1.0" encoding="utf-8"?>
<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
<asset>{asset}</asset>
<library_geometries><geometry id="g"><mesh>
<source id="p"><float_array id="a" count="{3 * len(vertices)}">{numbers}</float_array>
<technique_common><accessor source="#a" count="{len(vertices)}" stride="3">
<param name="X" type="float"/><param name="Y" type="float"/><param name="Z" type="float"/>
</accessor></technique_common></source>
<vertices id="v"><input semantic="POSITION" source="#p"/></vertices>
<polylist material="m" count="{len(polygons)}"><input semantic="VERTEX" source="#v" offset="0"/>
<vcount>{" ".join(str(len(polygon)) for polygon in polygons)}</vcount>
<p>{" ".join(str(index) for polygon in polygons for index in polygon)}</p></polylist>
</mesh></geometry></library_geometries>
<library_visual_scenes>
<visual_scene id="s">{nodes.replace("{}", placed)}</visual_scene></library_visual_scenes>
<scene><instance_visual_scene url="#s"/></scene>
</COLLADA>
"""


def saved(folder, content, name="mesh.stl"):
    """Corners are saved as a binary STL."""
    content = binary_stl(content) if isinstance(content, np.ndarray) else content
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return str(folder / name)


def polygons_of(shape):
    return np.split(shape.corners, shape.corner_starts[1:-1])


def face_areas(shape):
    """Signed, about each face's normal."""
    rings = (shape.vertices[polygon] for polygon in polygons_of(shape))
    turns = [np.cross(ring, np.roll(ring, -1, axis=0)).sum(axis=0) for ring in rings]
    return (turns * shape.normals).sum(axis=1) / 2


def assert_sound(shape):
    assert np.allclose([shape.vertices.max(axis=0), -shape.vertices.min(axis=0)], shape.half)
    assert np.allclose(np.linalg.norm(shape.normals, axis=1), 1)
    tails = np.repeat(np.arange(len(shape.vertices)), np.diff(shape.edge_starts)).tolist()
    edges = set(zip(tails, shape.edge_ends.tolist(), strict=True))
    assert edges == {edge[::-1] for edge in edges}
    beside = set(zip(tails, shape.edge_faces.tolist(), strict=True))
    for face, (polygon, normal) in enumerate(zip(polygons_of(shape), shape.normals, strict=True)):
        ring = shape.vertices[polygon]
        sides = np.roll(ring, -1, axis=0) - ring
        assert 3 <= len(ring) <= MAX_CORNERS
        assert (np.cross(sides, np.roll(sides, -1, axis=0)) @ normal > 0).all()
        assert beside >= {(vertex, face) for vertex in polygon.tolist()}
        top = (shape.vertices if shape.tree is None else ring) @ normal
        assert top.max() - (ring @ normal).min() < 1.001e-5  # Merged triangles are within 10 µm.


def climb(shape, direction):
    """How far a hull reaches, by walking its edges uphill from its first vertex."""
    heights, at = shape.vertices @ direction, 0
    while True:
        around = shape.edge_ends[shape.edge_starts[at] : shape.edge_starts[at + 1]]
        if heights[best := around[heights[around].argmax()]] <= heights[at]:
            return heights[at]
        at = best
