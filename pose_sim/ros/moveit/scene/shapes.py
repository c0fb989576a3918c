"""Between MoveIt's objects, which have any number of shapes, and the simulation's, which have one."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pose_sim import rotations
from pose_sim.errors import CommandError
from pose_sim.geometry.compound import SIDES, primitive_corners
from pose_sim.geometry.files import read_corners
from pose_sim.geometry.hulls import hull_of
from pose_sim.geometry.mass import volume_of
from pose_sim.geometry.mesh import Mesh
from pose_sim.model.contact_settings import ObjectSettings
from pose_sim.model.description import IDENTITY
from pose_sim.model.limits import MAX_TRIANGLES
from pose_sim.ros.moveit.scene.messages import Shape
from pose_sim.rotations import Array

PLANE_WIDTH, PLANE_THICKNESS = 100.0, 0.001
"""Metres. MoveIt's plane is thin too: either side of it is free."""

_GAP = 3e-6  # m. Each part shrinks by another amount, or two that are flush would be welded into one.


class Converted(NamedTuple):
    keys: dict[str, Any]
    """Of the simulation's object."""
    offset: Array
    """Its pose in the frame of MoveIt's."""
    notes: list[str]
    """What was approximated."""


def as_one_shape(shapes: Sequence[Shape], file: Path) -> Converted:
    """A lone box, sphere or cylinder is itself. Anything else is written to the file, as a mesh of parts."""
    notes = []
    if any(shape.kind == "plane" for shape in shapes):
        notes.append(f"a plane is a plate {PLANE_WIDTH:g} m wide and {PLANE_THICKNESS * 1e3:g} mm thick")
        if any(shape.kind == "plane" and shape.numbers[3] for shape in shapes):
            notes[-1] += ". It is where MoveIt's collision checks have it, at ax + by + cz = d, not -d"
        shapes = [_plate(shape) if shape.kind == "plane" else shape for shape in shapes]
    if len(shapes) == 1 and (only := shapes[0]).kind in ("box", "sphere", "cylinder"):
        sizes = only.numbers.tolist()
        keys = {only.kind: {"box": sizes, "sphere": sizes[0], "cylinder": sizes[::-1]}[only.kind]}
        return Converted(keys, only.object_from_shape, notes)
    if round_ones := [shape for shape in shapes if shape.kind in ("sphere", "cylinder", "cone")]:
        error = max(
            shape.numbers[-1] * (1 - math.cos(math.pi / SIDES) ** (1 + (shape.kind == "sphere")))
            for shape in round_ones
        )
        notes.append(f"its round shapes have {SIDES} sides, up to {error * 1e3:.2g} mm within the true ones")
    _write(file, [_as_mesh(shape, _GAP * (index % 8)) for index, shape in enumerate(shapes)])
    return Converted({"mesh": str(file), "scale": 1.0}, np.array(IDENTITY), notes)


def shapes_of(settings: ObjectSettings, offset: ArrayLike = IDENTITY) -> list[Shape]:
    """For an object of MoveIt's in whose frame the simulation's has that pose."""
    return [
        replace(each, object_from_shape=rotations.compose(offset, each.object_from_shape))
        for each in _shapes_of(settings)
    ]


def _shapes_of(settings: ObjectSettings) -> list[Shape]:
    if settings.mesh:
        mesh = Mesh.welded(read_corners(settings.mesh, settings.scale))
        return [Shape("mesh", mesh.vertices, triangles=mesh.triangles)]
    sizes = np.array(getattr(settings, settings.shape), float).ravel()
    if settings.shape in ("box", "sphere"):
        return [Shape(settings.shape, sizes)]
    ends = (-sizes[1] / 2, sizes[1] / 2) if settings.capsule else ()
    caps = [Shape("sphere", sizes[:1], np.array([0, 0, end, 0, 0, 0, 1])) for end in ends]
    return [Shape("cylinder", sizes[::-1]), *caps]


def volume(shapes: Sequence[Shape]) -> float:
    """Overlaps count twice, and a mesh that is not closed counts as its hull."""
    return sum(map(_volume, shapes))


def _volume(shape: Shape) -> float:
    if shape.kind == "mesh":
        mesh = Mesh.welded(shape.numbers[shape.triangles])
        return abs(volume_of(mesh if mesh.is_closed else hull_of(mesh.vertices).mesh))
    if shape.kind == "plane":
        raise CommandError("It has a plane, which cannot be picked up.")
    first, last = float(shape.numbers[0]), float(shape.numbers[-1])
    if shape.kind == "box":
        return float(shape.numbers.prod())
    return {"sphere": 4 / 3, "cylinder": 1.0, "cone": 1 / 3}[shape.kind] * math.pi * first * last**2


def _plate(plane: Shape) -> Shape:
    """Its face is the plane, and the rest lies behind the normal."""
    *normal, offset = plane.numbers / np.linalg.norm(plane.numbers[:3])
    # The shortest turn from z to the normal, of which there is none to -z.
    turn = (1.0, 0.0, 0.0, 0.0) if normal[2] < 1e-12 - 1 else (-normal[1], normal[0], 0.0, 1 + normal[2])
    pose = [*np.multiply(normal, offset - PLANE_THICKNESS / 2), *np.divide(turn, np.linalg.norm(turn))]
    sizes = np.array([PLANE_WIDTH, PLANE_WIDTH, PLANE_THICKNESS])
    return Shape("box", sizes, rotations.compose(plane.object_from_shape, pose))


def _as_mesh(shape: Shape, shrinkage: float) -> Mesh:
    """In the object's frame."""
    if shape.kind == "mesh":
        mesh = Mesh(shape.numbers, shape.triangles)
    else:
        sizes = np.maximum(shape.numbers - shrinkage, shape.numbers / 2).tolist()
        mesh = Mesh.welded(primitive_corners(shape.kind, sizes if shape.kind == "box" else sizes[::-1]))
    pose = shape.object_from_shape
    return Mesh(rotations.rotate(pose[3:], mesh.vertices) + pose[:3], mesh.triangles)


def _write(file: Path, parts: Sequence[Mesh]) -> None:
    """As OBJ, since STL would round the vertices."""
    if (count := sum(len(part.triangles) for part in parts)) > MAX_TRIANGLES:
        raise CommandError(f"Its shapes come to {count:,} triangles, and the limit is {MAX_TRIANGLES:,}.")
    first = 1
    with file.open("w") as stream:
        for part in parts:
            np.savetxt(stream, part.vertices, "v %.17g %.17g %.17g")
            np.savetxt(stream, part.triangles + first, "f %d %d %d")
            first += len(part.vertices)
