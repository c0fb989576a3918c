"""The pairs of links that pass through each other, and why."""

from collections.abc import Collection, Iterator
from itertools import combinations, product

import numpy as np

from pose_sim.dynamics.multibody.kinematics import Kinematics
from pose_sim.dynamics.multibody.tree import WORLD, Tree
from pose_sim.model import Model

Names = frozenset[str]
"""Two of them."""

ADJACENT = "parent and child"
OVERLAPPING = "overlap at the start"
GLIDING = "on a planar joint, and on the ground at the start"
JOINED = "joined by an extra joint"
CONFIGURED = "contact.exclude"
NO_SELF_COLLISION = "contact.self_collision is off"


def machine_of(model: Model, link: str) -> str:
    """The first link of the robot or body that this is part of. What floats on a joint is one of its own."""
    while (joint := model.inbound_joint[link]).parent is not None and joint.type != "floating":
        link = joint.parent
    return link


def glides(tree: Tree, kinematics: Kinematics, link: str) -> bool:
    """Whether a level planar joint carries it."""
    return any(
        np.all(abs(kinematics.base_from_body(index).rotation.apply(body.axis).z) > 1 - 1e-9)
        for index in tree.path(tree.frames[link].body)
        if (body := tree.bodies[index]).kind == "hinge" and tree.joints[body.dofs[0]].type == "planar"
    )


def adjacent(tree: Tree, shaped: Collection[str]) -> Iterator[Names]:
    """A body's links with those of the nearest body before it that has a shape.

    Of the links that are fixed in the world, only those that it hangs from count: a wall is no parent.
    """
    model, on_body = tree.model, _by_body(tree, shaped)
    for joint in model.movable_joints:
        parents: list[str] = []
        above = joint
        while above.parent is not None and above.type != "floating":
            body = tree.frames[above.parent].body
            if body != WORLD and body in on_body:
                parents = on_body[body]
                break
            parents += [above.parent] * (above.parent in shaped)
            above = model.inbound_joint[above.parent]
        yield from map(frozenset, product(on_body.get(tree.frames[joint.child].body, ()), parents))


def by_settings(model: Model, tree: Tree, shaped: Collection[str]) -> dict[Names, str]:
    settings, on_body = model.settings, _by_body(tree, shaped)
    reasons = dict.fromkeys(map(frozenset, settings.contact.exclude), CONFIGURED)
    for joint in (joint for joint in model.extra_joints if settings.extra_joints[joint.name].enabled):
        ends = (
            on_body.get(body, [])
            if (body := tree.frames[link].body) != WORLD
            else [str(link)] * (link in shaped)
            for link in (joint.link1, joint.link2)
        )
        reasons |= dict.fromkeys(map(frozenset, product(*ends)), JOINED)
    if not settings.contact.self_collision:
        machines = {link: machine_of(model, link) for link in shaped}
        own = (pair for pair in combinations(shaped, 2) if machines[pair[0]] == machines[pair[1]])
        reasons |= dict.fromkeys(map(frozenset, own), NO_SELF_COLLISION)
    return reasons


def _by_body(tree: Tree, links: Collection[str]) -> dict[int, list[str]]:
    found: dict[int, list[str]] = {}
    for link in links:
        found.setdefault(tree.frames[link].body, []).append(link)
    return found
