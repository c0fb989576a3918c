"""Wavefront OBJ: its vertices and faces.

trimesh cuts every polygon into a fan, which covers the hollows of a concave one.
"""

import re
from pathlib import Path

import numpy as np

from pose_sim.errors import ModelError
from pose_sim.geometry.files.counting import check_count
from pose_sim.geometry.polygons import triangulate
from pose_sim.model.text import comma_hint, decode
from pose_sim.rotations import Array


def read_obj(file: Path) -> Array:
    text = decode(file.read_bytes()).lstrip("\ufeff").rstrip("\x00\x1a")
    check_count(text.count("\nf "))
    text = re.sub(r"#.*", "", text.replace("\r\n", "\n").replace("\r", "\n")).replace("\\\n", " ")
    coordinates: list[float] = []
    corners: list[int] = []
    counts: list[int] = []
    # After a slash come a corner's texture and normal.
    for number, line in enumerate(re.sub(r"/\S*", "", text).split("\n"), start=1):
        keyword, *words = line.split() or [""]
        if keyword not in ("v", "f"):
            continue
        try:
            if len(words) < 3:
                raise ValueError
            if keyword == "v":
                coordinates += map(float, words[:3])
            else:  # A negative index counts back from the latest vertex.
                corners += [i - 1 if i >= 0 else len(coordinates) // 3 + i for i in map(int, words)]
                counts.append(len(words))
        except ValueError:
            raise ModelError(f"line {number} is damaged: {line[:60]!r}.{comma_hint(line)}") from None
    check_count(len(corners) - 2 * len(counts))
    vertices = np.array(coordinates).reshape(-1, 3)
    if corners and not 0 <= min(corners) <= max(corners) < len(vertices):
        raise ModelError(f"the mesh is damaged: a face has a vertex that is not among its {len(vertices):,}.")
    return vertices[triangulate(vertices, np.array(corners, np.int64), np.array(counts, np.int64))]
