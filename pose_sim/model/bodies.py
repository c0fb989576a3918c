"""A description mounted in the world: the robot, or one of the other bodies."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any
from xml.etree import ElementTree

from pose_sim import rotations
from pose_sim.errors import ModelError
from pose_sim.model.description import IDENTITY, Joint
from pose_sim.model.notes import Notes
from pose_sim.model.settings import JointSettings
from pose_sim.model.urdf.estimates import estimate_inertials
from pose_sim.model.urdf.markup import Element
from pose_sim.model.urdf.reader import UrdfTree, parents_first, read_urdf
from pose_sim.model.urdf.shapes import ShapeReader
from pose_sim.model.urdf.source import Source, read_source

WORLD = "world"


@dataclass(frozen=True)
class MountedTree:
    """A tree whose first joint mounts its root in the world."""

    prefix: str
    source: Source
    tree: UrdfTree


def load_body(
    robot: str | os.PathLike[str], prefix: str, keys: Mapping[str, Any], notes: Notes
) -> MountedTree:
    """The body that a description and its base, base_pose and xacro_args make."""
    source = read_source(robot, keys.get("xacro_args", {}), notes)
    if not prefix and is_placed(keys):
        source = _without_world_link(source, notes)
    tree = read_urdf(source, prefix, notes)
    floating = keys.get("base") == "floating"
    outbound = [joint for joint in tree.joints if joint.parent == tree.root]
    if floating and not tree.link_settings[tree.root].mass and [j.type for j in outbound] == ["floating"]:
        notes.add("The base already floats on a joint of the URDF, so no joint is added", outbound[0].name)
        floating = False
    if _lacks_inertials(tree, floating):
        tree = _with_estimates(tree, source, prefix, notes)
    return MountedTree(prefix, source, _mounted(tree, prefix, floating, keys.get("base_pose", IDENTITY)))


def is_placed(keys: Mapping[str, Any]) -> bool:
    """Whether the world frame is another than the root link's."""
    return keys.get("base") == "floating" or "base_pose" in keys


def _mounted(tree: UrdfTree, prefix: str, floating: bool, pose: Any) -> UrdfTree:
    taken = {joint.name for joint in tree.joints}
    if not floating:
        mount = Joint(_unused(prefix + "fixed_base", taken), "fixed", None, tree.root, pose)
        return replace(tree, joints=(mount, *tree.joints))
    mount = Joint(prefix + "floating_base", "floating", None, tree.root)
    if mount.name in taken:
        raise ModelError(f"base: floating adds the joint {mount.name!r}, and the URDF has one of that name.")
    start = JointSettings(initial_position=(*pose[:3], *rotations.log(pose[3:]).tolist()))
    return replace(
        tree, joints=(mount, *tree.joints), joint_settings={mount.name: start, **tree.joint_settings}
    )


def _lacks_inertials(tree: UrdfTree, floating: bool) -> bool:
    """Whether there are links that move, and none of them has any inertia."""
    moving = {tree.root} if floating else set()
    for joint in parents_first(tree.root, tree.joints):
        if joint.dof_count or joint.parent in moving:
            moving.add(joint.child)
    links = [tree.link_settings[name] for name in moving]
    return bool(links) and not any(link.mass or any(link.inertia) for link in links)


def _with_estimates(tree: UrdfTree, source: Source, prefix: str, notes: Notes) -> UrdfTree:
    reader = ShapeReader(source, notes)
    shapes = {}
    for link, element in zip(tree.links, source.robot.all("link"), strict=True):
        collisions = reader.read(element, "collision", link.name)
        usable = any(shape.kind != "mesh" or shape.path for shape in collisions)
        shapes[link.name] = collisions if usable else link.visuals or collisions
    estimates = estimate_inertials(tree, shapes)
    given = {name: link for name, link in tree.link_settings.items() if link.mass}
    mass = sum(float(link.mass) for link in (estimates | given).values())
    notes.add(
        f"No moving link of {prefix.rstrip('/') or tree.name} has an inertial: masses ({mass:.3g} kg in all) "
        "and inertias are estimated from the geometry, so efforts are estimates too"
    )
    return replace(tree, link_settings=estimates | given)


def _without_world_link(source: Source, notes: Notes) -> Source:
    """A link called world moves with the base, so it gives its name up to the frame that does not."""
    names = {link.attributes.get("name", "").strip() for link in source.robot.all("link")}
    if WORLD not in names:
        return source
    name = _unused("world_mount", names)
    for element in source.robot.walk():
        attribute = {"link": "name", "parent": "link", "child": "link"}.get(element.tag, "")
        if element.attributes.get(attribute, "").strip() == WORLD:
            element.attributes[attribute] = name
    notes.add(f"The URDF's link {WORLD!r} moves with the base, and is renamed {name!r}")
    return replace(source, text=ElementTree.tostring(_standard(source.robot), encoding="unicode"))


def _standard(element: Element) -> ElementTree.Element:
    converted = ElementTree.Element(element.tag, element.attributes)
    converted.text = element.text
    converted.extend(map(_standard, element.children))
    return converted


def _unused(name: str, taken: set[str]) -> str:
    while name in taken:
        name += "_"
    return name
