"""Several shapes as one mesh, since an object has one shape."""

from collections.abc import Sequence

import numpy as np

from pose_sim import rotations
from pose_sim.geometry.files import read_corners
from pose_sim.model.description import Shape
from pose_sim.rotations import Array

SIDES = 32
"""Of what is round."""

_APART = (
    5e-6  # m. Primitives shrink by this, or those that share a corner would be welded into a concave one.
)
_STL_TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])


def as_stl(shapes: Sequence[Shape]) -> bytes:
    """Each primitive stays a convex part of its own."""
    corners = np.concatenate([_placed(shape) for shape in shapes])
    triangles = np.zeros(len(corners), _STL_TRIANGLE)
    triangles["corners"] = corners
    return bytes(80) + len(corners).to_bytes(4, "little") + triangles.tobytes()


def _placed(shape: Shape) -> Array:
    corners = (
        read_corners(shape.path, shape.size) if shape.path else primitive_corners(shape.kind, shape.size)
    )
    placed: Array = shape.link_from_shape[:3] + rotations.rotate(shape.link_from_shape[3:], corners)
    return placed


def primitive_corners(kind: str, size: Sequence[float]) -> Array:
    """(T, 3, 3). The size of what is round is its radius, and then its length."""
    if kind == "box":
        box = _turned([(0, -1), (2**0.5, -1), (2**0.5, 1), (0, 1)], 4)
        box *= np.array(size) / 2 - _APART
        return box
    radius, half = size[0] - _APART, 0.0 if kind == "sphere" else size[1] / 2 - _APART
    if kind == "cylinder":
        return _turned([(0, -half), (radius, -half), (radius, half), (0, half)], SIDES)
    if kind == "cone":
        return _turned([(0, -half), (radius, -half), (0, half)], SIDES)
    angles = np.linspace(0, np.pi / 2, SIDES // 4 + 1)
    lower = list(zip(radius * np.sin(angles), -half - radius * np.cos(angles), strict=True))
    return _turned([*lower, *((x, -z) for x, z in lower[::-1][0 if half else 1 :])], SIDES)


def _turned(outline: Sequence[tuple[float, float]], sides: int) -> Array:
    """The (T, 3, 3) corners of a solid about z. Its radii and heights go up, from axis to axis."""
    radii, heights = np.array(outline, float).T[..., None]
    angles = (np.arange(sides) + 0.5) * 2 * np.pi / sides
    rings = np.stack(np.broadcast_arrays(radii * np.cos(angles), radii * np.sin(angles), heights), axis=-1)
    onward = np.roll(rings, -1, axis=1)
    below = np.stack([rings[1:-1], onward[1:-1], onward[2:]], axis=2)
    above = np.stack([rings[:-2], onward[1:-1], rings[1:-1]], axis=2)
    return np.concatenate([below, above]).reshape(-1, 3, 3)
