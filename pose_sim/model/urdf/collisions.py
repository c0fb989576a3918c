"""What a URDF says about contact: <collision> shapes, and the friction in <gazebo> tags.

Nothing here is an error, since a robot without contact needs none of it. What cannot be used is noted.
"""

from dataclasses import replace
from functools import cache

from pose_sim.errors import ModelError
from pose_sim.model.contact_settings import GROUND
from pose_sim.model.description import Shape
from pose_sim.model.notes import Notes
from pose_sim.model.urdf.friction import with_friction
from pose_sim.model.urdf.markup import Element
from pose_sim.model.urdf.reader import UrdfTree
from pose_sim.model.urdf.shapes import read_origin, read_scale
from pose_sim.model.urdf.source import Source

_FORMS = ("box", "sphere", "cylinder", "capsule", "drake:capsule", "mesh")


def with_contact(tree: UrdfTree, source: Source, prefix: str, notes: Notes) -> UrdfTree:
    """The same tree, with the collision shapes and the friction of its links."""
    reader = _CollisionReader(source, notes)
    links = tuple(
        replace(link, collisions=reader.read(element, link.name))
        for link, element in zip(tree.links, source.robot.all("link"), strict=True)
    )
    settings = with_friction(
        tree.link_settings, {link.name: link for link in links}, source.robot, prefix, notes
    )
    if GROUND in settings:
        notes.add(f"A link is named {GROUND!r}, which is also what contact calls the ground")
    return replace(tree, links=links, link_settings=settings)


class _CollisionReader:
    def __init__(self, source: Source, notes: Notes) -> None:
        self._find, self._notes = cache(source.packages.file), notes

    def read(self, link: Element, name: str) -> tuple[Shape, ...]:
        shapes = []
        for element in link.all("collision"):
            try:
                shapes.append(self._shape(element, name))
            except ModelError as error:
                self._notes.add(f"A malformed collision shape is left out: {str(error).rstrip('.')}")
        return tuple(filter(None, shapes))

    def _shape(self, element: Element, link: str) -> Shape | None:
        forms = element.optional("geometry").children
        known = [form for form in forms if form.tag in _FORMS]
        if not known:
            what = f"<{forms[0].tag}>" if forms else "no geometry"
            self._notes.add("Collision shapes of an unknown kind are left out", f"{link} ({what})")
            return None
        if len(known) > 1:
            self._notes.add("Of several shapes in one <geometry>, only the first collides", link)
        shape = self._read(known[0], element)
        if not _has_size(shape):
            self._notes.add("Collision shapes with a size of zero or less are left out", link)
            return None
        if shape.kind == "mesh" and shape.path is None:
            missing = f"{link} ({known[0].required('filename')})"
            self._notes.add("Collision meshes that were not found are left out", missing)
            return None
        return shape

    def _read(self, form: Element, collision: Element) -> Shape:
        origin = read_origin(collision)
        if form.tag == "box":
            return Shape("box", origin, form.numbers("size", 3))
        if form.tag == "sphere":
            return Shape("sphere", origin, (form.number("radius"),))
        if form.tag == "mesh":
            path = self._find(form.required("filename"))
            return Shape("mesh", origin, read_scale(form), str(path) if path else None)
        radius, length = form.number("radius"), form.number("length")
        if form.tag == "cylinder":
            return Shape("cylinder", origin, (radius, length))
        return Shape("capsule", origin, (radius, length)) if length else Shape("sphere", origin, (radius,))


def _has_size(shape: Shape) -> bool:
    """A mesh's negative scale mirrors it."""
    return all(shape.size) if shape.kind == "mesh" else min(shape.size) > 0
