"""The extra_joints section of a configuration: joints between links of any bodies, or to the world."""

from collections.abc import Mapping

from pose_sim.errors import suggestion
from pose_sim.model.bodies import WORLD
from pose_sim.model.config.parsing import Entry
from pose_sim.model.description import IDENTITY, ExtraJoint, Model
from pose_sim.model.notes import Notes
from pose_sim.model.urdf.shapes import as_pose

_DEFAULT_AXIS = (0.0, 0.0, 1.0)


def read_extra_joint(model: Model, name: str, entry: Entry, notes: Notes) -> ExtraJoint:
    values = entry.values
    for key in ("joint_type", "link1_name", "link2_name"):
        if key not in values:
            raise entry.error("", f"the extra joint {name!r} needs a {key}.")
    if values.get("name", name) != name:
        raise entry.error("name", f"differs from the key {name!r} that it stands under.")
    link1, link2 = _link(model, entry, 1), _link(model, entry, 2)
    if link1 == link2:
        raise entry.error("link2_name", f"the extra joint {name!r} joins {link1 or WORLD!r} to itself.")
    if _carrier(model, link1) == _carrier(model, link2):
        notes.add("Extra joints between links that are already rigidly joined can move nothing", name)
    frame1, frame2 = (
        as_pose(
            values.get(f"translation_in_link{end}", IDENTITY[:3])
            + values.get(f"rotation_in_link{end}", IDENTITY[3:])
        )
        for end in (1, 2)
    )
    if "axis" not in values and values["joint_type"] in ("hinge", "piston"):
        notes.add("Extra joints with no axis use the z axis of their frame", name)
    return ExtraJoint(
        name, values["joint_type"], link1, link2, frame1, frame2, values.get("axis", _DEFAULT_AXIS)
    )


def check_unchanged(model: Model, joint: ExtraJoint, entry: Entry) -> None:
    """Refuses the keys of an entry that would make another joint of an existing one."""
    built: Mapping[str, object] = {
        "name": joint.name,
        "joint_type": joint.type,
        "axis": joint.axis,
        "translation_in_link1": joint.link1_from_joint[:3],
        "translation_in_link2": joint.link2_from_joint[:3],
        "rotation_in_link1": joint.link1_from_joint[3:],
        "rotation_in_link2": joint.link2_from_joint[3:],
    }
    changed = [key for key, value in built.items() if entry.values.get(key, value) != value]
    for end, link in ((1, joint.link1), (2, joint.link2)):
        if f"link{end}_name" in entry.values:
            changed += [f"link{end}_name"] * (_link(model, entry, end) != link)
        elif f"body{end}_name" in entry.values:
            raise entry.error(f"body{end}_name", f"needs a link{end}_name.")
    if changed:
        raise entry.error(
            changed[0], f"the geometry of {joint.name!r} is settled when the simulator is built."
        )


def _link(model: Model, entry: Entry, end: int) -> str | None:
    """The link at one end, or None for the world."""
    key = f"link{end}_name"
    name, prefix = entry.values[key], _prefix(model, entry, f"body{end}_name")
    links = model.inbound_joint
    if prefix + name in links and prefix + name != WORLD:
        return str(prefix + name)
    if name == WORLD:
        return WORLD if WORLD in links and links[WORLD].parent and not prefix else None
    if name in links and name.startswith(prefix):
        return str(name)
    valid = [link.removeprefix(prefix) for link in links if link.startswith(prefix)]
    raise entry.error(key, f"no link is named {prefix + name!r}. {suggestion(name, [*valid, WORLD])}")


def _prefix(model: Model, entry: Entry, key: str) -> str:
    """What the names of a body's links begin with."""
    if (body := entry.values.get(key)) is None:
        return ""
    if body in model.body_urdfs:
        return f"{body}/"
    prefixes = [""] * (body == model.name) + [
        f"{key}/" for key, name in model.body_names.items() if name == body
    ]
    if len(prefixes) > 1 and prefixes[0]:
        raise entry.error(key, f"several bodies have the robot name {body!r}. Use a key of bodies.")
    if prefixes or body == WORLD:
        return prefixes[0] if prefixes else ""
    valid = [model.name, *model.body_names, *model.body_names.values()]
    raise entry.error(key, f"no body is named {body!r}. {suggestion(body, valid)}")


def _carrier(model: Model, link: str | None) -> str | None:
    """The nearest link, towards the root, that has a movable joint; None for the world."""
    while link is not None and not model.inbound_joint[link].dof_count:
        link = model.inbound_joint[link].parent
    return link
