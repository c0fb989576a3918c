"""A model's visual shapes as triangles, in the frames of their links."""

import logging
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import trimesh

from pose_sim.model.contact_settings import ObjectSettings
from pose_sim.model.description import IDENTITY, Model, Shape
from pose_sim.viewer.looks import object_color

logger = logging.getLogger(__name__)

_UNPAINTED = (0.72, 0.74, 0.78, 1.0)


@dataclass(frozen=True)
class Part:
    mesh: trimesh.Trimesh
    color: tuple[float, float, float, float] | None
    """None where the mesh has colours of its own."""


def link_parts(model: Model) -> dict[str, list[Part]]:
    """What to draw for each link. One whose meshes are lost, or a robot with no shapes, is a stick figure."""
    # A shape of no size is a common placeholder.
    shapes = {link.name: [shape for shape in link.visuals if all(shape.size)] for link in model.links}
    parts = {link: [part for shape in own for part in _parts(shape)] for link, own in shapes.items()}
    nothing_to_draw = not any(parts.values())
    for link in parts:
        if not parts[link] and (shapes[link] or nothing_to_draw):
            parts[link] = _sticks(model, link)
    return parts


def object_parts(name: str, settings: ObjectSettings) -> list[Part]:
    red, green, blue = (channel / 255 for channel in object_color(name, settings))
    size = settings.scale if settings.mesh else np.atleast_1d(getattr(settings, settings.shape)).tolist()
    kind = cast(Any, settings.shape)
    return _parts(Shape(kind, IDENTITY, tuple(size), settings.mesh, (red, green, blue, 1.0)))


def _parts(shape: Shape) -> list[Part]:
    link_from_shape = trimesh.transformations.quaternion_matrix(np.roll(shape.link_from_shape[3:], 1))
    link_from_shape[:3, 3] = shape.link_from_shape[:3]
    meshes = [mesh.apply_transform(link_from_shape) for mesh in _meshes(shape)]
    color = shape.color or _UNPAINTED
    return [Part(mesh, None if mesh.visual and mesh.visual.defined else color) for mesh in meshes]


def _meshes(shape: Shape) -> list[trimesh.Trimesh]:
    if shape.kind == "box":
        return [trimesh.creation.box(shape.size)]
    if shape.kind == "cylinder":
        return [trimesh.creation.cylinder(shape.size[0], shape.size[1], sections=96)]
    if shape.kind == "sphere":
        return [trimesh.creation.icosphere(subdivisions=4, radius=shape.size[0])]
    if shape.kind == "capsule":
        return [trimesh.creation.capsule(height=shape.size[1], radius=shape.size[0])]
    if shape.path is None:
        return []
    try:
        return [mesh.apply_scale(shape.size) for mesh in _read(shape.path)]
    except (
        Exception
    ) as error:  # Each format's reader fails in ways of its own, and no mesh is worth the view.
        logger.warning("%s cannot be drawn: %s", shape.path, error)
        return []


def _read(path: str) -> list[trimesh.Trimesh]:
    """A file's meshes, in metres."""
    meshes = [mesh for mesh in trimesh.load_scene(path).dump() if isinstance(mesh, trimesh.Trimesh)]
    meshes = [mesh.convert_units("meters") if mesh.units else mesh for mesh in meshes if len(mesh.faces)]
    if not meshes:
        raise ValueError("it has no triangles")
    return meshes


def _sticks(model: Model, link: str) -> list[Part]:
    """A ball at the link's origin, and a rod from there to each of its joints."""
    radius = 0.012
    ends = [joint.parent_from_joint[:3] for joint in model.joints if joint.parent == link]
    rods = [
        trimesh.creation.cylinder(radius, segment=[(0, 0, 0), end])
        for end in ends
        if np.linalg.norm(end) > radius
    ]
    return [Part(mesh, _UNPAINTED) for mesh in [trimesh.creation.icosphere(radius=2 * radius), *rods]]
