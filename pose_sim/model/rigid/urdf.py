"""A URDF whose joints are all fixed."""

import numpy as np

from pose_sim import rotations
from pose_sim.model import inertia
from pose_sim.model.description import IDENTITY
from pose_sim.model.notes import Notes
from pose_sim.model.rigid.body import Mass, NotRigidError, RigidBody, UnsupportedAssetError, find_mesh
from pose_sim.model.urdf.collisions import with_contact
from pose_sim.model.urdf.reader import parents_first, read_urdf
from pose_sim.model.urdf.source import Source


def from_urdf(source: Source) -> RigidBody:
    """Its frame is the root link's. It is static if that is `world`, or a <gazebo> tag says so."""
    robot, notes = source.robot, Notes()
    for link in robot.all("link"):
        link.children = [child for child in link.children if child.tag != "visual"]
        for mesh in (element for element in link.walk() if element.tag == "mesh"):
            find_mesh(mesh.required("filename"), source.packages)
    tree = with_contact(read_urdf(source, "", notes), source, "", notes)
    if moving := [joint for joint in tree.joints if joint.dof_count]:
        raise NotRigidError(
            f"Only one rigid body can be spawned, and {moving[0].name!r} is {moving[0].type}."
        )
    flags = (gazebo.optional("static").text.strip().lower() for gazebo in robot.all("gazebo"))
    static = tree.root == "world" or any(flag in ("true", "1") for flag in flags)
    body = RigidBody(robot.attributes.get("name", "").strip(), static, notes=notes)
    frames = {tree.root: np.array(IDENTITY)}
    for joint in parents_first(tree.root, tree.joints):
        frames[joint.child] = rotations.compose(frames[joint.parent or ""], joint.parent_from_joint)
    for own, element in zip(tree.links, robot.all("link"), strict=True):
        if len(own.collisions) < len(element.all("collision")):
            raise UnsupportedAssetError(f"A shape of {own.name!r} cannot be used. {'. '.join(notes)}.")
        settings = tree.link_settings[own.name]
        mass = Mass(
            float(settings.mass), np.array(settings.center), inertia.to_matrix(np.array(settings.inertia))
        )
        body.add_link(frames[own.name], own.collisions, mass)
        if own.collisions and settings.friction is not None:
            body.frictions.append(float(settings.friction))
    if not static and body.mass is None:
        notes.add("It has no mass, so it is fixed")
    return body
