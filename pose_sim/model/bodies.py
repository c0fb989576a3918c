"""A description mounted in the world: the robot, or one of the other bodies."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any
from xml.etree import ElementTree

from pose_sim import rotations
from pose_sim.errors import ConfigError
from pose_sim.model.description import IDENTITY, Joint, Pose
from pose_sim.model.joint_settings import JointSettings
from pose_sim.model.notes import Notes
from pose_sim.model.urdf.estimates import estimate_inertials
from pose_sim.model.urdf.published import as_node
from pose_sim.model.urdf.reader import UrdfTree, parents_first, read_urdf
from pose_sim.model.urdf.shapes import ShapeReader, as_pose
from pose_sim.model.urdf.source import Source

WORLD = "world"
_WORLD_MOUNT = "world_mount"


@dataclass(frozen=True)
class MountedTree:
    """A tree whose first joint mounts its root in the world."""

    prefix: str
    source: Source
    tree: UrdfTree
    standing_joints: tuple[str, ...] = ()


def mount(source: Source, prefix: str, keys: Mapping[str, Any], notes: Notes) -> MountedTree:
    """The body that a description and its base and base_pose make."""
    stands = keys.get("base") == "on_ground"
    pose = keys.get("base_pose", IDENTITY)
    if stands and (taken := _joints_from_world(read_urdf(source, prefix, Notes()), prefix)):
        return _standing_on(taken, source, prefix, pose, notes)
    if not prefix and is_placed(keys):
        source = _without_world_link(source, notes)
    tree = read_urdf(source, prefix, notes)
    if keys.get("base") == "planar":
        return _gliding(tree, source, prefix, pose, notes)
    floating = stands or keys.get("base") == "floating"
    if floating and (own := _floating_mount(tree, prefix)):
        notes.add("The base already floats on a joint of the URDF, so no joint is added", own.name)
        floating = False
    if _lacks_inertials(tree, floating):
        tree = _with_estimates(tree, source, prefix, notes)
    mounted = _floated(tree, prefix, pose, notes) if floating else _fixed(tree, prefix, pose)
    return MountedTree(prefix, source, mounted, (mounted.joints[0].name,) if stands else ())


def is_placed(keys: Mapping[str, Any]) -> bool:
    """Whether the world frame is another than the root link's."""
    return keys.get("base", "fixed") != "fixed" or "base_pose" in keys


def is_fixed_to_world(source: Source) -> bool:
    """Whether its root is a link called world, from which it does not float."""
    tree = read_urdf(source, "", Notes())
    return tree.root == WORLD and not _floating_mount(tree, "")


def _joints_from_world(tree: UrdfTree, prefix: str) -> list[Joint]:
    """What `on_ground` takes over: the URDF's floating joints from the world, or else its one fixed joint."""
    outbound = [joint for joint in tree.joints if joint.parent == tree.root]
    if _floating_mount(tree, prefix):
        return [joint for joint in outbound if joint.type == "floating"]
    is_mount = tree.root == prefix + WORLD and [joint.type for joint in outbound] == ["fixed"]
    return outbound if is_mount else []


def _standing_on(taken: list[Joint], source: Source, prefix: str, pose: Pose, notes: Notes) -> MountedTree:
    """The joints float, with their origins as their start. ROS gets a description that says so."""
    names = tuple(joint.name for joint in taken)
    for element in source.robot.all("joint"):
        if prefix + element.required("name") in names:
            was_fixed = element.required("type") == "fixed"
            kept = ("parent", "child") if was_fixed else ("parent", "child", "limit", "dynamics")
            element.children = [child for child in element.children if child.tag in kept]
            element.attributes["type"] = "floating"
    source = replace(source, text=ElementTree.tostring(as_node(source.robot), encoding="unicode"))
    if not prefix and taken[0].parent != WORLD:
        source = _without_world_link(source, notes)
    notes.add("The base stands on the ground, and floats on the URDF's own joint", *names)
    tree = read_urdf(source, prefix, notes)
    if _lacks_inertials(tree, floating=False):
        tree = _with_estimates(tree, source, prefix, notes)
    settings = dict(tree.joint_settings)
    for joint in taken:
        start = _coordinates(as_pose(rotations.compose(pose, joint.parent_from_joint)))
        settings[joint.name] = replace(settings[joint.name], initial_position=start)
    return MountedTree(
        prefix, source, _fixed(replace(tree, joint_settings=settings), prefix, IDENTITY), names
    )


def _gliding(tree: UrdfTree, source: Source, prefix: str, pose: Pose, notes: Notes) -> MountedTree:
    """The plane is level, at the pose's height."""
    if own := _floating_mount(tree, prefix):
        raise ConfigError(f"base: planar cannot carry a URDF that floats on its own joint, {own.name!r}.")
    x, y, z, *tilt, yaw = _coordinates(pose)
    if max(map(abs, tilt)) > 1e-9:
        raise ConfigError("base_pose: a planar base is level, so it can only be turned about z.")
    if _lacks_inertials(tree, floating=True):
        tree = _with_estimates(tree, source, prefix, notes)
    if own := _floating_mount(tree, prefix, "planar"):
        notes.add("The base already moves on a planar joint of the URDF, so no joint is added", own.name)
        return MountedTree(prefix, source, _fixed(tree, prefix, pose))
    joint = Joint(
        prefix + "planar_base", "planar", None, tree.root, (0.0, 0.0, z, *IDENTITY[3:]), (0.0, 0.0, 1.0)
    )
    return MountedTree(prefix, source, _carried(tree, joint, (x, y, yaw), notes))


def _coordinates(pose: Pose) -> tuple[float, ...]:
    return (*pose[:3], *rotations.log(pose[3:]).tolist())


def _floating_mount(tree: UrdfTree, prefix: str, kind: str = "floating") -> Joint | None:
    """The URDF's own joint of that kind, from the world or from a root link that only stands for it."""
    outbound = [joint for joint in tree.joints if joint.parent == tree.root]
    is_world = tree.root.removeprefix(prefix) in (WORLD, _WORLD_MOUNT)
    if is_world or (len(outbound) == 1 and not tree.link_settings[tree.root].mass):
        return next((joint for joint in outbound if joint.type == kind), None)
    return None


def _fixed(tree: UrdfTree, prefix: str, pose: Pose) -> UrdfTree:
    name = _unused(prefix + "fixed_base", {joint.name for joint in tree.joints})
    return replace(tree, joints=(Joint(name, "fixed", None, tree.root, pose), *tree.joints))


def _floated(tree: UrdfTree, prefix: str, pose: Pose, notes: Notes) -> UrdfTree:
    return _carried(
        tree, Joint(prefix + "floating_base", "floating", None, tree.root), _coordinates(pose), notes
    )


def _carried(tree: UrdfTree, base: Joint, start: tuple[float, ...], notes: Notes) -> UrdfTree:
    """A fixed joint has no settings or commands, so one that has the mount's name gives it up."""
    name, joints, verb = base.name, tree.joints, "floats" if base.type == "floating" else "moves"
    spare = _unused(name, {joint.name for joint in joints})
    if name in tree.joint_settings:
        notes.add(f"The URDF has a movable joint {name!r}, so the base {verb} on {spare!r}")
        base = replace(base, name=spare)
    elif name != spare:
        notes.add(f"The base {verb} on {name!r}, so the URDF's fixed joint of that name is renamed {spare!r}")
        joints = tuple(replace(joint, name=spare) if joint.name == name else joint for joint in joints)
    settings = {base.name: JointSettings(initial_position=start), **tree.joint_settings}
    return replace(tree, joints=(base, *joints), joint_settings=settings)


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
    name = _unused(_WORLD_MOUNT, names)
    for element in source.robot.walk():
        attribute = {"link": "name", "parent": "link", "child": "link"}.get(element.tag, "")
        if element.attributes.get(attribute, "").strip() == WORLD:
            element.attributes[attribute] = name
    notes.add(f"The URDF's link {WORLD!r} moves with the base, and is renamed {name!r}")
    return replace(source, text=ElementTree.tostring(as_node(source.robot), encoding="unicode"))


def _unused(name: str, taken: set[str]) -> str:
    while name in taken:
        name += "_"
    return name
