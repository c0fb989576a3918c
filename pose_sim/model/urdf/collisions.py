"""What a URDF says about contact: <collision> shapes, and the friction in <gazebo> tags.

Nothing here is an error, since a robot without contact needs none of it. What cannot be used is noted.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from pose_sim.errors import ModelError
from pose_sim.model.config.key import FRICTION
from pose_sim.model.contact_settings import GROUND
from pose_sim.model.description import Shape
from pose_sim.model.notes import Notes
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
    settings = dict(tree.link_settings)
    for name, friction in _frictions(source.robot, prefix, notes).items():
        if name in settings:
            settings[name] = replace(settings[name], friction=friction)
        else:
            notes.add("Friction in a <gazebo> tag whose reference is no link is ignored", name)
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


def _frictions(robot: Element, prefix: str, notes: Notes) -> dict[str, float]:
    """By reference. Of several values for one link, the last holds."""
    first: dict[str, float] = {}
    second: dict[str, float] = {}
    for gazebo in robot.all("gazebo"):
        if not (reference := gazebo.attributes.get("reference", "").strip()):
            continue
        for element in _coefficients(gazebo):
            if (value := _coefficient(element, prefix + reference, notes)) is not None:
                (second if element.tag == "mu2" else first)[prefix + reference] = value
    if differing := [name for name, value in second.items() if value != first.get(name)]:
        notes.add(
            "Friction is the same in all directions, so a <gazebo> mu2 unlike mu1 is not used", *differing
        )
    return first


def _coefficients(gazebo: Element) -> Iterator[Element]:
    """Those in the tag itself, and those of SDF's <collision><surface><friction><ode>."""
    for element in gazebo.walk():
        parent = element.parent
        if element.tag in ("mu", "mu1", "mu2") and parent and (parent is gazebo or parent.tag == "ode"):
            is_torsional = parent.parent is not None and parent.parent.tag == "torsional"
            if not is_torsional:
                yield element


def _coefficient(element: Element, link: str, notes: Notes) -> float | None:
    text = element.attributes.get("value", element.text).strip()
    try:
        (value,) = element.parse(text, "", 1, limit=True)
    except ModelError:
        value = -1.0
    if value < 0:
        notes.add(
            "<gazebo> friction that is no number >= 0 is ignored", f"{link} ({element.tag} {text[:40]!r})"
        )
        return None
    if value > FRICTION.most:
        notes.add(f"<gazebo> friction above {FRICTION.most:,.0f} is taken as that", link)
    return min(value, FRICTION.most)
