"""The joint targets that link targets imply."""

import numpy as np

from pose_sim import rotations
from pose_sim.analysis.arrays import Array
from pose_sim.dynamics.math.rotation import perpendiculars
from pose_sim.dynamics.math.spatial import Vec3
from pose_sim.model.description import IDENTITY, Model

_BLEND = 0.5
"""Within this many radians of a half turn, a hinge's target blends into one that is continuous there."""


def has_gains(model: Model, link: str) -> bool:
    settings = model.settings.links[link]
    return any(
        np.any(part.stiffness) or np.any(part.damping) for part in (settings.position, settings.rotation)
    )


def joint_targets_from_links(model: Model, poses: Array, near: Array) -> Array:
    """Each joint's share of its child's target, as seen from its parent's.

    `poses` is (N, links, 7), in the order of the model's links. Angles take the turn that is nearest
    to `near`, (N or 1, num_dofs), so a target that crosses pi stays continuous.
    """
    joints = model.movable_joints
    index = {name: i for i, name in enumerate([*(link.name for link in model.links), None])}
    poses = np.concatenate([poses, np.broadcast_to(IDENTITY, (len(poses), 1, 7))], axis=1)
    frames = np.reshape([joint.parent_from_joint for joint in joints], (-1, 7))
    world_from_joint = rotations.compose(poses[:, [index[joint.parent] for joint in joints]], frames)
    relative = rotations.compose(
        rotations.invert(world_from_joint), poses[:, [index[j.child] for j in joints]]
    )

    axes = np.reshape([joint.axis for joint in joints], (-1, 3))
    shifts, turns = relative[..., :3], rotations.log(relative[..., 3:])
    along = (turns * axes).sum(axis=-1)
    twist = 2 * np.arctan2((relative[..., 3:6] * axes).sum(axis=-1), relative[..., 6])
    share = np.clip((np.linalg.norm(turns, axis=-1) - np.pi) / _BLEND + 1, 0, 1)
    previous = near[:, [model.dofs[joint.name].stop - 1 for joint in joints]]
    angles = previous + _wrapped(along + share * _wrapped(twist - along) - previous)

    targets = np.empty((len(poses), model.num_dofs))
    for i, joint in enumerate(joints):
        columns = targets[:, model.dofs[joint.name]]
        if joint.type == "prismatic":
            columns[:, 0] = shifts[:, i] @ axes[i]
        elif joint.type in ("spherical", "floating"):
            columns[:] = np.concatenate([shifts[:, i], turns[:, i]], axis=1)[:, -joint.dof_count :]
        else:
            columns[:, -1] = angles[:, i]
            if joint.type == "planar":
                columns[:, :2] = shifts[:, i] @ np.transpose(
                    [tuple(v) for v in perpendiculars(Vec3(*joint.axis))]
                )
    return targets


def _wrapped(angle: Array) -> Array:
    return np.asarray(angle - 2 * np.pi * np.rint(angle / (2 * np.pi)))
