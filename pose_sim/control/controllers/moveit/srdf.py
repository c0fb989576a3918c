"""What an SRDF says about contact: the pairs that never collide, and whether the robot is fixed."""

from dataclasses import replace

from pose_sim.control.controllers.moveit.discovery import Discovery
from pose_sim.errors import PoseSimError
from pose_sim.model import Model, update_model
from pose_sim.model.urdf.markup import Element


def fixes_robot(moveit: Discovery) -> bool:
    """Whether it has a fixed virtual joint, so that MoveIt plans for a base that never moves."""
    try:
        joints = moveit.srdf.robot.all("virtual_joint") if moveit.srdf else []
    except PoseSimError:
        return False
    return any(joint.attributes.get("type", "").strip().lower() == "fixed" for joint in joints)


def with_disabled_collisions(model: Model, moveit: Discovery) -> Model:
    """Adds to `contact.exclude` what the SRDF disables among the robot's links. It turns no contact on."""
    try:
        srdf = moveit.srdf
    except PoseSimError as error:  # The node can do without. Launching move_group will say what is wrong.
        note = f"The SRDF is not read, so the pairs that it disables collide: {error}"
        return replace(model, contact_notes=(*model.contact_notes, note))
    if srdf is None:
        return model
    bodies = tuple(f"{body}/" for body in model.body_urdfs)
    links = {link.name: link for link in model.links if not link.name.startswith(bodies)}
    shaped = [name for name, link in links.items() if link.collisions]
    alone = [each.attributes.get("link", "").strip() for each in srdf.robot.all("disable_default_collisions")]
    enabled = set(map(frozenset, _pairs(srdf.robot, "enable_collisions")))
    defaults = [
        (link, other) for link in alone for other in shaped if frozenset((link, other)) not in enabled
    ]
    pairs = {frozenset(pair): pair for pair in model.settings.contact.exclude}
    for pair in (*_pairs(srdf.robot, "disable_collisions"), *defaults):
        if pair[0] != pair[1] and all(name in links for name in pair):
            pairs.setdefault(frozenset(pair), pair)
    return update_model(model, {"contact": {"exclude": list(pairs.values())}})


def _pairs(srdf: Element, tag: str) -> list[tuple[str, str]]:
    listed = (each.attributes for each in srdf.all(tag))
    return [(pair.get("link1", "").strip(), pair.get("link2", "").strip()) for pair in listed]
