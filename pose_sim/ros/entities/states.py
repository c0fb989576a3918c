"""Which entities there are, where they are, and putting them elsewhere."""

import numpy as np

from pose_sim import rotations
from pose_sim.control.commander import Commander
from pose_sim.errors import CommandError, suggestion
from pose_sim.model import Model
from pose_sim.model.description import IDENTITY, Joint
from pose_sim.ros.node.objects import WorldObjects
from pose_sim.rotations import Array


class NotFoundError(CommandError):
    """There is no such entity."""


class PoseError(CommandError):
    """A pose that is none, or is in an unknown frame."""


class States:
    """A twist is linear, then angular, in the world's axes at the entity's origin.

    `names` and `require` are for any thread, and the rest for the loop's.
    """

    def __init__(self, commander: Commander, objects: WorldObjects) -> None:
        self._commander, self._sim, self._objects = commander, commander.sim, objects
        self._bases = base_joints(self._sim.model)

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self._bases, *self._objects.settings]))

    def require(self, name: str) -> None:
        if name not in self._bases and name not in self._objects.settings:
            raise NotFoundError(f"There is no entity {name!r:.80}. {suggestion(name, self.names)}")

    def frame(self, name: str) -> Array:
        """World from the frame of that name: a link's, an object's or the world's."""
        model, name = self._sim.model, name.lstrip("/")
        if name in model.link_index:
            return np.array(self._sim.link_pose(name)[0])
        if name in self._objects.settings:
            return self.get(name)[0]
        if name in ("", "world"):
            return np.array(IDENTITY)
        known = ["world", *model.link_index, *self._objects.settings]
        raise PoseError(f"There is no frame {name!r:.80}. {suggestion(name, known)}")

    def get(self, name: str) -> tuple[Array, Array]:
        self.require(name)
        sim = self._sim
        if name in self._objects.settings:
            return _shifted(
                sim.object_pose(name)[0], sim.object_velocity(name)[0], self._objects.origin(name)
            )
        link = self._bases[name].child
        return sim.link_pose(link)[0], sim.link_jacobian(link)[0] @ sim.velocities[0]

    def set(self, name: str, pose: Array, twist: Array) -> None:
        self.require(name)
        if name in self._objects.settings:
            entity_from_object = rotations.invert(self._objects.origin(name))
            self._sim.set_object_state(name, *_shifted(pose, twist, entity_from_object))
            return
        sim, joint = self._sim, self._bases[name]
        if joint.type != "floating":
            raise CommandError(f"The base of {name!r} does not float. Configure it with base: floating.")
        parent = sim.link_pose(joint.parent)[0] if joint.parent else IDENTITY
        local = rotations.compose(rotations.invert(rotations.compose(parent, joint.parent_from_joint)), pose)
        dofs, positions, velocities = sim.dofs(joint.name), sim.positions[0], sim.velocities[0]
        positions[dofs] = [*local[:3], *rotations.log(local[3:])]
        velocities[dofs] = np.linalg.solve(sim.link_jacobian(joint.child, positions)[0][:, dofs], twist)
        self._commander.teleport(positions, velocities)


def _shifted(pose: Array, twist: Array, own_from_other: Array) -> tuple[Array, Array]:
    """The state of another frame of the same rigid body."""
    other = rotations.compose(pose, own_from_other)
    return other, np.concatenate([twist[:3] + np.cross(twist[3:], other[:3] - pose[:3]), twist[3:]])


def base_joints(model: Model) -> dict[str, Joint]:
    """The joint of the robot's base, and of each body's: its mount, or the URDF's own that it moves on."""
    bases = {}
    mounts = [joint for joint in model.joints if joint.parent is None]
    for name, mount in zip((model.name, *model.body_urdfs), mounts, strict=True):
        outbound = [joint for joint in model.joints if joint.parent == mount.child]
        is_stand_in = not mount.dof_count and [joint.type for joint in outbound] in (["floating"], ["planar"])
        bases[name] = outbound[0] if is_stand_in else mount
    return bases
