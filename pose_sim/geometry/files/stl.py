"""STL, binary and ASCII."""

import io
import re
from pathlib import Path

import numpy as np

from pose_sim.errors import ModelError
from pose_sim.geometry.extra import require
from pose_sim.geometry.files.counting import check_count
from pose_sim.model.text import decode
from pose_sim.rotations import Array

_HEADER = 84
_RECORD = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("colour", "<u2")])


def read_stl(file: Path) -> Array:
    """The size tells the two forms apart, since a binary file may begin with `solid` too."""
    with file.open("rb") as stream:
        count = int.from_bytes(stream.read(_HEADER)[80:], "little")
    expected, size = _HEADER + _RECORD.itemsize * count, file.stat().st_size
    if expected <= size < expected + _RECORD.itemsize:  # Some writers end with a newline, or pad.
        check_count(count)
        # Importing trimesh takes longer than all the hulls of an arm.
        return np.fromfile(file, _RECORD, count, offset=_HEADER)["corners"].astype(float)
    text = decode(file.read_bytes()).lower().strip("\ufeff\x00\x1a \t\r\n")
    if text.startswith("solid") and "\x00" not in text:
        require("trimesh", str(file))
        return _ascii(text)
    if size < _HEADER or "\x00" not in text:
        raise ModelError("this is not an STL file, or it is cut short.")
    fault = "cut short" if size < expected else "damaged"
    raise ModelError(
        f"the file is {fault}: its {count:,} triangles take {expected:,} bytes, and it has {size:,}."
    )


def _ascii(text: str) -> Array:
    from trimesh.exchange.stl import load_stl_ascii

    check_count(text.count("endfacet"))
    text = text.replace("\r", "\n")
    if not re.match(r"\s*end ?solid", text[text.rfind("\n") + 1 :]):
        raise ModelError("the file is cut short: it does not end with endsolid.")
    # As one solid with no name, since trimesh takes a name such as "vertex_cap" for a keyword.
    facets = re.sub(r"solid.*", "", text)
    loaded = load_stl_ascii(io.BytesIO(f"solid\n{facets}\nendsolid".encode()))
    points = np.array(loaded.get("vertices", ()), float)
    if len(points) != 3 * facets.count("endfacet"):
        raise ModelError("the mesh is damaged: a facet does not have three vertices of three numbers.")
    return points.reshape(-1, 3, 3)
