"""Masses and inertias for a description that has none, from its geometry."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pose_sim import rotations
from pose_sim.model import inertia
from pose_sim.model.description import Joint, Shape
from pose_sim.model.settings import LinkSettings
from pose_sim.model.urdf.reader import UrdfTree, parents_first
from pose_sim.rotations import Array

DENSITY = 1000.0  # kg/m³. Arms are hollow shells around motors, and come out near water.
LOAD_SHARE = 0.5  # Of a joint's effort limit, at most, goes to holding the links out level.
_GRAVITY = 9.81
_LEAST_SIZE = 1e-3  # m. Flat shapes get this thickness.


class Solid(NamedTuple):
    """A part of a link at unit density: volume, centre, and inertia about the centre."""

    volume: float
    center: Array
    inertia: Array


def estimate_inertials(tree: UrdfTree, shapes: Mapping[str, Sequence[Shape]]) -> dict[str, LinkSettings]:
    """Every link as a solid of its shapes, or of rods to its children where they cannot be measured."""
    moving = {joint.child for joint in tree.joints if joint.dof_count} or {tree.root}
    spans: dict[str | None, list[Array]] = {}
    for joint in tree.joints:
        spans.setdefault(joint.parent, []).append(np.array(joint.parent_from_joint[:3]))
    solids = {}
    for name in tree.link_settings:
        parts = [part for part in map(_solid, shapes[name]) if part]
        if not parts and (shapes[name] or name in moving):
            parts = [_rod(span) for span in spans.get(name, [np.zeros(3)])]
        if parts:
            solids[name] = _union(parts)
    densities = _densities(tree, solids)
    return tree.link_settings | {
        name: LinkSettings(
            densities[name] * solid.volume,
            tuple(solid.center.tolist()),
            inertia.to_entries(densities[name] * solid.inertia),
        )
        for name, solid in solids.items()
    }


def _densities(tree: UrdfTree, solids: Mapping[str, Solid]) -> dict[str, float]:
    """Each link's density: lowered beyond any joint that could not carry its links in every pose."""
    ordered = parents_first(tree.root, tree.joints)
    mass, moment = dict.fromkeys(tree.link_settings, 0.0), dict.fromkeys(tree.link_settings, 0.0)
    for name, solid in solids.items():
        mass[name] = DENSITY * solid.volume
        moment[name] = mass[name] * math.hypot(*solid.center)
    shares = {}
    for joint in reversed(ordered):
        load = _GRAVITY * (mass if joint.type == "prismatic" else moment)[joint.child]
        share = shares[joint.child] = min(1.0, LOAD_SHARE * _strength(tree, joint) / load) if load else 1.0
        lever = math.hypot(*joint.parent_from_joint[:3])
        mass[str(joint.parent)] += share * mass[joint.child]
        moment[str(joint.parent)] += share * (moment[joint.child] + lever * mass[joint.child])
    densities = {tree.root: DENSITY}
    for joint in ordered:
        densities[joint.child] = densities[str(joint.parent)] * shares[joint.child]
    return densities


def _strength(tree: UrdfTree, joint: Joint) -> float:
    if joint.dof_count != 1:
        return math.inf
    if joint.mimic is None:
        return float(tree.joint_settings[joint.name].effort_limit)
    # A leader carries its followers, on a share of its effort each.
    joints = 1 + sum(bool(other.mimic and other.mimic.leader == joint.mimic.leader) for other in tree.joints)
    return (
        float(tree.joint_settings[joint.mimic.leader].effort_limit)
        / max(abs(joint.mimic.multiplier), 1)
        / joints
    )


def _solid(shape: Shape) -> Solid | None:
    size = np.maximum(np.abs(shape.size), _LEAST_SIZE)
    if shape.kind == "mesh":
        solid = _mesh(shape)
    elif shape.kind == "box":
        solid = _symmetric(size.prod(), size**2 / 12)
    elif shape.kind == "cylinder":
        solid = _symmetric(math.pi * size[0] ** 2 * size[1], size[[0, 0, 1]] ** 2 / (4, 4, 12))
    else:
        solid = _symmetric(4 / 3 * math.pi * size[0] ** 3, size[[0, 0, 0]] ** 2 / 5)
    if solid is None:
        return None
    position, rotation = shape.link_from_shape[:3], shape.link_from_shape[3:]
    center = position + rotations.rotate(rotation, solid.center)
    return Solid(solid.volume, center, inertia.rotated(solid.inertia, rotation))


def _symmetric(volume: float, variances: Array) -> Solid:
    """A solid about the origin, from the mean squares of its x, y and z."""
    return Solid(float(volume), np.zeros(3), volume * np.diag(variances.sum() - variances))


def _mesh(shape: Shape) -> Solid | None:
    """A mesh's convex hull, since few meshes are watertight."""
    if shape.path is None:
        return None
    try:
        import trimesh

        hull = trimesh.convex.convex_hull(trimesh.load_mesh(shape.path).vertices * np.array(shape.size))
        solid = Solid(float(hull.volume), np.array(hull.center_mass), np.array(hull.moment_inertia))
    except Exception:  # trimesh is optional, and its readers raise anything for a damaged file.
        return None
    return solid if 0 < solid.volume < math.inf else None


def _rod(span: Array) -> Solid:
    """A round bar from the link's origin, as stout as the links of an arm; a small lump for no span."""
    length = max(math.hypot(*span), 0.05)
    radius = max(length / 8, 0.02)
    volume = math.pi * radius**2 * length
    spread = np.outer(span, span) / 12 + np.eye(3) * radius**2 / 4
    return Solid(volume, span / 2, volume * (np.trace(spread) * np.eye(3) - spread))


def _union(parts: Sequence[Solid]) -> Solid:
    volume = sum(part.volume for part in parts)
    center = np.sum([part.volume * part.center for part in parts], axis=0) / volume
    total = np.zeros((3, 3))
    for part in parts:
        arm = part.center - center
        total += part.inertia + part.volume * (arm @ arm * np.eye(3) - np.outer(arm, arm))
    return Solid(volume, center, total)
