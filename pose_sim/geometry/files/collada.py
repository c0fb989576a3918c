"""Collada, with its unit and the transforms of its nodes. Like RViz and Gazebo, it ignores <up_axis>."""

import io
import math
import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from pose_sim.errors import ModelError
from pose_sim.geometry.extra import require
from pose_sim.geometry.files.counting import check_count
from pose_sim.geometry.polygons import triangulate
from pose_sim.model.text import DECIMAL, comma_hint, decode
from pose_sim.model.urdf.markup import tidy
from pose_sim.rotations import Array

# Only these are read, so that a lost texture does no harm while any fault of the geometry is an error.
_LIBRARIES = ("library_geometries", "library_nodes", "library_visual_scenes", "scene")
_NOT_GEOMETRY = (
    "bind_material",
    "instance_camera",
    "instance_light",
    "extra",
    "asset",
    "lines",
    "linestrips",
)


def read_collada(file: Path) -> Array:
    require("collada", str(file))
    from collada import Collada

    root = ElementTree.fromstring(tidy(decode(file.read_bytes())))
    metres = _unit(root)
    _check_positions(root)
    if root.find(".//{*}instance_controller") is not None:
        raise ModelError("the mesh is skinned. Export it without its armature.")
    root[:] = [child for child in root if _tag(child) in _LIBRARIES]
    for element in root.iter():
        element[:] = [child for child in element if _tag(child) not in _NOT_GEOMETRY]
    document = Collada(io.BytesIO(ElementTree.tostring(root)))
    pieces, count = [np.empty((0, 3, 3))], 0
    for scene in [document.scene] if document.scene else document.scenes[:1]:
        for placed in scene.objects("geometry"):
            matrix = metres * np.array(placed.matrix, float)
            for primitive in placed.original.primitives:
                corners = _corners(primitive) @ matrix[:3, :3].T + matrix[:3, 3]
                check_count(count := count + len(corners))
                pieces.append(corners[:, ::-1] if np.linalg.det(matrix[:3, :3]) < 0 else corners)
    return np.concatenate(pieces)


def _tag(element: ElementTree.Element) -> str:
    return element.tag.rpartition("}")[2]


def _unit(root: ElementTree.Element) -> float:
    unit = root.find("{*}asset/{*}unit")
    text = "1" if unit is None else unit.get("meter", "1").strip()
    if not (re.fullmatch(DECIMAL, text) and 0 < float(text) < math.inf):
        raise ModelError(f'<unit meter="{text[:40]}"> must be a number > 0.{comma_hint(text)}')
    return float(text)


def _check_positions(root: ElementTree.Element) -> None:
    """pycollada would read NaN as zero."""
    used = {given.get("source") for given in root.iterfind(".//{*}input[@semantic='POSITION']")}
    for source in root.iterfind(".//{*}source"):
        if f"#{source.get('id')}" in used and "nan" in source.findtext("{*}float_array", "").lower():
            raise ModelError("the mesh is damaged: a vertex is not finite.")


def _corners(primitive: Any) -> Array:
    if primitive.vertex is None or not len(primitive):
        return np.empty((0, 3, 3))
    vertices, indices = np.array(primitive.vertex, float), np.array(primitive.vertex_index, np.int64)
    if indices.min() < 0:
        raise ModelError("the mesh is damaged: a face has a negative index.")
    if indices.ndim == 1:
        indices = triangulate(vertices, indices, np.array(primitive.vcounts, np.int64))
    return vertices[indices]
