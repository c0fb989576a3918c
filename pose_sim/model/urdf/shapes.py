"""The origins, shapes and colours of a URDF."""

import math
from collections.abc import Iterable
from contextlib import suppress
from typing import cast

from pose_sim.errors import ModelError
from pose_sim.model.description import Pose, Shape, Vector
from pose_sim.model.notes import Notes
from pose_sim.model.urdf.markup import Element
from pose_sim.model.urdf.source import Source
from pose_sim.rotations import unit

Color = tuple[float, float, float, float]
_ZERO = (0.0, 0.0, 0.0)


def as_pose(values: Iterable[float]) -> Pose:
    return cast(Pose, tuple(map(float, values)))


def as_vector(values: Iterable[float]) -> Vector:
    return cast(Vector, tuple(map(float, values)))


def read_origin(owner: Element) -> Pose:
    origin = owner.optional("origin")
    position = origin.numbers("xyz", 3, _ZERO)
    if "quat_xyzw" in origin.attributes:
        if rotation := unit(origin.numbers("quat_xyzw", 4)):
            return as_pose(position + rotation)
        raise origin.error("<origin quat_xyzw> is zero.")
    (sr, cr), (sp, cp), (sy, cy) = (
        (math.sin(a / 2), math.cos(a / 2)) for a in origin.numbers("rpy", 3, _ZERO)
    )
    rotation = (
        sr * cp * cy - cr * sp * sy,
        cr * sp * cy + sr * cp * sy,
        cr * cp * sy - sr * sp * cy,
        cr * cp * cy + sr * sp * sy,
    )
    return as_pose(position + rotation)


class ShapeReader:
    """Reads the shapes of one description. What cannot be drawn is noted, and stops nothing."""

    def __init__(self, source: Source, notes: Notes) -> None:
        self._packages = source.packages
        self._notes = notes
        self._colors: dict[str, Color] = {}
        for element in source.robot.walk():
            if element.tag == "material" and (color := _color(element)):
                self._colors.setdefault(element.attributes.get("name", ""), color)
        self._colors.pop("", None)

    def read(self, link: Element, tag: str, name: str) -> tuple[Shape, ...]:
        """A link's <visual> or <collision> shapes."""
        shapes = (self._shape(element, name) for element in link.all(tag))
        return tuple(shape for shape in shapes if shape)

    def _shape(self, element: Element, link: str) -> Shape | None:
        material = element.optional("material")
        color = _color(material) or self._colors.get(material.attributes.get("name", ""))
        origin = read_origin(element)
        for form in element.optional("geometry").children:
            given = {name for name, value in form.attributes.items() if value.strip()}
            if form.tag == "box" and "size" in given:
                return Shape("box", origin, form.numbers("size", 3), color=color)
            if form.tag in ("cylinder", "capsule") and {"radius", "length"} <= given:
                return Shape("cylinder", origin, (form.number("radius"), form.number("length")), color=color)
            if form.tag == "sphere" and "radius" in given:
                return Shape("sphere", origin, (form.number("radius"),), color=color)
            if form.tag == "mesh" and "filename" in given:
                path = self._packages.file(form.required("filename"))
                if path is None:
                    self._notes.add("Meshes that were not found are left out", form.required("filename"))
                return Shape("mesh", origin, read_scale(form), str(path) if path else None, color)
        self._notes.add("Shapes of an unknown kind or with no size are left out of links", link)
        return None


def read_scale(mesh: Element) -> tuple[float, ...]:
    if len(mesh.attributes.get("scale", "").split()) == 1:
        return (mesh.number("scale"),) * 3
    return mesh.numbers("scale", 3, (1.0, 1.0, 1.0))


def _color(material: Element) -> Color | None:
    with suppress(ModelError):
        return cast(
            Color, tuple(min(max(x, 0.0), 1.0) for x in material.optional("color").numbers("rgba", 4))
        )
    return None
