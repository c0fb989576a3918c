"""An SDF of one model, whose links cannot move against each other."""

import math

import numpy as np

from pose_sim.model import inertia
from pose_sim.model.description import IDENTITY, Pose, Shape
from pose_sim.model.packages import Packages
from pose_sim.model.rigid.body import Mass, NotRigidError, RigidBody, UnsupportedAssetError, find_mesh
from pose_sim.model.urdf.markup import Element
from pose_sim.model.urdf.shapes import read_origin
from pose_sim.model.urdf.source import Source

_MOMENTS = {"ixx": 1.0, "ixy": 0.0, "ixz": 0.0, "iyy": 1.0, "iyz": 0.0, "izz": 1.0}  # As SDF's defaults.
_UNUSED = ("plugin", "sensor", "light", "kinematic", "gravity", "velocity_decay", "bounce", "contact", "mu2")


def from_sdf(source: Source) -> RigidBody:
    """Its frame is the model's."""
    model = _only_model(source.robot)
    body = RigidBody(model.attributes.get("name", "").strip(), _is_static(model))
    if _pose(model) != IDENTITY:
        body.notes.add("The model's own <pose> is replaced by the one that it is spawned at")
    if unused := sorted({f"<{element.tag}>" for element in model.walk() if element.tag in _UNUSED}):
        body.notes.add("These tags have no effect", *unused)
    for link in model.all("link"):
        collisions = link.all("collision")
        body.add_link(_pose(link), [_shape(each, source.packages) for each in collisions], _mass(link))
        for collision in collisions:
            if mu := collision.optional("surface").optional("friction").optional("ode").first("mu"):
                body.frictions.append(mu.parse(mu.text, "<mu>", 1)[0])
    return body


def _only_model(root: Element) -> Element:
    models = [element for element in root.walk() if element.tag in ("model", "include")]
    if [(each.tag, each.parent) for each in models] != [("model", root)]:
        raise NotRigidError("An SDF to be spawned has one <model>, and no <world> or <include>.")
    return models[0]


def _is_static(model: Element) -> bool:
    if _is_true(model.optional("static").text):
        return True
    groups = {name: {name} for name in ("world", *(link.required("name") for link in model.all("link")))}
    for joint in model.all("joint"):
        if (kind := joint.required("type")) != "fixed":
            raise NotRigidError(
                f"Only one rigid body can be spawned, and {joint.required('name')!r} is {kind}."
            )
        ends = [joint.optional(end).text.strip() for end in ("parent", "child")]
        if not groups.keys() >= set(ends):
            raise joint.error(f"its parent and child must be links, not {ends}.")
        joined = groups[ends[0]] | groups[ends[1]]
        groups |= dict.fromkeys(joined, joined)
    if loose := [
        name for name, group in groups.items() if name != "world" and len(group | {"world"}) < len(groups)
    ]:
        raise NotRigidError(
            f"Only one rigid body can be spawned, and {loose[0]!r} is not fixed to all the rest."
        )
    return len(groups["world"]) > 1


def _is_true(text: str) -> bool:
    return text.strip().lower() in ("true", "1")


def _numbers(owner: Element, tag: str, *default: float) -> tuple[float, ...]:
    element = owner.optional(tag)
    return element.parse(element.text, f"<{tag}>", len(default)) if element.text.strip() else default


def _pose(owner: Element) -> Pose:
    element = owner.optional("pose")
    given = element.attributes
    parent = "__model__" if owner.tag == "link" else (owner.parent or owner).attributes.get("name", "")
    if (frame := given.get("relative_to") or given.get("frame")) and frame != parent:
        raise element.error(
            f"a <pose> relative to {frame!r} is not supported. Give it in its parent's frame."
        )
    if given.get("rotation_format") == "quat_xyzw":
        values, key = _numbers(owner, "pose", *IDENTITY), "quat_xyzw"
    else:
        values, key = _numbers(owner, "pose", *IDENTITY[:6]), "rpy"
        if _is_true(given.get("degrees", "")):
            values = (*values[:3], *map(math.radians, values[3:]))
    attributes = {"xyz": " ".join(map(repr, values[:3])), key: " ".join(map(repr, values[3:]))}
    origin = Element("origin", attributes, element.source, element.line, owner)
    return read_origin(Element("", {}, element.source, element.line, owner, [origin]))


def _mass(link: Element) -> Mass:
    inertial = link.optional("inertial")
    if _is_true(inertial.attributes.get("auto", "")) and not inertial.first("mass"):
        raise inertial.error("an automatic <inertial> needs a <mass> here.")
    (amount,) = _numbers(inertial, "mass", 1.0)
    if amount <= 0:
        raise inertial.error("<mass> must be positive.")
    moments = [_numbers(inertial.optional("inertia"), tag, default)[0] for tag, default in _MOMENTS.items()]
    return Mass(amount, np.zeros(3), inertia.to_matrix(moments)).seen_from(_pose(inertial))


def _shape(collision: Element, packages: Packages) -> Shape:
    forms, pose = collision.optional("geometry").children, _pose(collision)
    if len(forms) != 1:
        raise collision.error("a <geometry> has one shape.")
    form = forms[0]
    if form.tag == "mesh" and not form.first("submesh"):
        path = find_mesh(form.optional("uri").text.strip(), packages)
        return Shape("mesh", pose, _numbers(form, "scale", 1.0, 1.0, 1.0), path)
    radius = _numbers(form, "radius", 0.5 if form.tag == "capsule" else 1.0)
    if form.tag == "box":
        shape = Shape("box", pose, _numbers(form, "size", 1.0, 1.0, 1.0))
    elif form.tag == "sphere":
        shape = Shape("sphere", pose, radius)
    elif form.tag in ("cylinder", "capsule"):
        size = radius + _numbers(form, "length", 1.0)
        shape = Shape("cylinder" if form.tag == "cylinder" else "capsule", pose, size)
    else:
        cause = f"<{form.tag}> is none of box, sphere, cylinder, capsule and a whole mesh."
        raise UnsupportedAssetError(str(form.error(cause)))
    if min(shape.size) <= 0:
        raise form.error(f"the sizes of a <{form.tag}> must be positive.")
    return shape
