"""The links and joints as MuJoCo's bodies, drawn where they start so that a new MjData starts there too."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any
from xml.etree.ElementTree import Element as Node

import numpy as np
from numpy.typing import ArrayLike

from pose_sim import rotations
from pose_sim.calibration.export.markup import add, assign, listed
from pose_sim.calibration.export.masses import assumed_armatures, loaded
from pose_sim.calibration.export.mjcf_drives import Drives, interval
from pose_sim.dynamics.math.rotation import Pose, quaternion
from pose_sim.dynamics.math.spatial import Mat3, Vec3
from pose_sim.dynamics.multibody.tree import WORLD as STILL
from pose_sim.model import inertia
from pose_sim.model.bodies import WORLD
from pose_sim.model.description import IDENTITY, Joint
from pose_sim.model.settings import LinkSettings
from pose_sim.rotations import Array
from pose_sim.simulator import Simulator, batch_of

_PARTS = {"planar": ("/x", "/y", "/yaw"), "floating": ("/x", "/y", "/z", "/rotation")}


def placement(pose: ArrayLike) -> dict[str, Any]:
    """MuJoCo's quaternions begin with w."""
    position, rotation = np.split(np.asarray(pose, float), [3])
    return {
        "pos": position if position.any() else None,
        "quat": np.roll(rotation, 1) if rotation[:3].any() else None,
    }


class Bodies:
    def __init__(self, sim: Simulator, drives: Drives, world: Node) -> None:
        self._model, self._drives, self._batch = sim.model, drives, batch_of(sim)
        self._positions = np.asarray(sim.positions)[0]
        self._assumed = assumed_armatures(sim)
        self.of: dict[str | None, Node] = {None: world}
        """Each link's body."""
        self.joint_names: dict[int, str] = {}
        """MuJoCo's joints that may have drives, by their first DoF."""
        self._starts: dict[Node, list[float]] = defaultdict(list)
        self._names = {WORLD, *self._model.link_index, *self._model.settings.objects}
        self._impossible: list[str] = []
        self._turned: list[str] = []
        outbound = defaultdict[str | None, list[Joint]](list)
        for joint in self._model.joints:
            outbound[joint.parent].append(joint)
        ordered = outbound[None]
        for joint in ordered:
            self._write_link(joint)
            ordered += outbound[joint.child]

    @property
    def start(self) -> list[float]:
        """As qpos."""
        return [value for body in self.of[None].iter("body") for value in self._starts[body]]

    def unused(self, name: str) -> str:
        """A name for another body."""
        while name in self._names:
            name += "_"
        self._names.add(name)
        return name

    def write_free(self, body: Node, name: str, pose: ArrayLike) -> Node:
        pose = np.asarray(pose, float)
        self._starts[body] = [*pose[:3], *np.roll(pose[3:], 1)]
        return add(assign(body, **placement(pose)), "joint", name=name, type="free")

    def write_inertial(self, body: Node, link: LinkSettings) -> None:
        """By its principal axes, which MuJoCo would find less exactly."""
        moments, axes = np.linalg.eigh(inertia.to_matrix(np.array(link.inertia)))
        moments = np.maximum(moments, 0)
        if (excess := moments[2] * (1 + 1e-14) - moments[0] - moments[1]) > 0:
            moments[:2] += excess / 2
            self._impossible += [body.attrib["name"]] * bool(excess > 1e-9 * moments[2])
        turn = quaternion(Mat3(*(Vec3(*row) for row in (axes * np.linalg.det(axes)).tolist())))
        frame = placement(Pose(Vec3(*link.center), turn).pack()) | {"pos": link.center}
        add(body, "inertial", **frame, mass=link.mass, diaginertia=moments)

    def left_out(self) -> Iterator[str]:
        yield from listed(
            "Inertias that no body can have, whose two least moments are raised", self._impossible
        )
        joints = self._model.settings.joints
        balls = (self._batch.tree.joints[dofs.start].name for dofs in self._batch.tree.balls)
        yield from listed(
            "The axes of a ball's dry friction, which in MuJoCo are the child's",
            (name for name in balls if joints[name].friction),
        )

    def notes(self) -> Iterator[str]:
        yield from listed("Only the keyframe 'start' has the initial rotation of", self._turned)

    def _write_link(self, joint: Joint) -> None:
        model, name = self._model, joint.child
        link = model.settings.links[name]
        if name == WORLD and joint.parent is None and joint.parent_from_joint == IDENTITY:
            self.of[name] = self.of[None]
            return
        is_free = self._is_free(joint)
        parent = self.of[None if is_free else joint.parent]
        body = self.of[name] = add(parent, "body", name=self.unused(name) if name == WORLD else name)
        if is_free:
            pose = self._batch.mechanism.link_poses([name], self._positions[None])[0, 0]
            assign(
                self.write_free(body, joint.name, pose), **self._passive(joint, model.dofs[joint.name].start)
            )
        else:
            assign(
                body, **placement(rotations.compose(joint.parent_from_joint, self._write_joints(body, joint)))
            )
        is_carried = self._drives.carries(name)
        assign(body, gravcomp=1 if is_carried else None)
        if is_carried and link.payload.mass and not link.payload.known:
            weight = add(body, "body", name=self.unused(f"{name}/payload"))
            self.write_inertial(weight, LinkSettings(link.payload.mass, link.payload.center))
        else:
            link = loaded(link)
        if link.mass or any(link.inertia):
            self.write_inertial(body, link)

    def _is_free(self, joint: Joint) -> bool:
        """MuJoCo's free joint hangs from the world, and has no drive."""
        if joint.type != "floating" or self._batch.tree.frames[joint.parent].body != STILL:
            return False
        dofs = self._model.dofs[joint.name]
        return not any(self._drives.acts_on(dof) for dof in range(dofs.start, dofs.stop))

    def _write_joints(self, body: Node, joint: Joint) -> Array:
        """Returns how far they have moved the link at the start, but for a ball, which has no `ref`."""
        moved = np.array(IDENTITY)
        parts = [part for part in self._batch.tree.bodies if self._batch.tree.joints[part.dofs[0]] is joint]
        for part, suffix in zip(parts, _PARTS.get(joint.type, ("",)), strict=False):
            dof, own = part.dofs[0], self._model.settings.joints[joint.name]
            name = _unused(joint.name + suffix, self._model.joint) if suffix else joint.name
            self.joint_names[dof] = name
            node = add(body, "joint", name=name, type=part.kind)
            start = self._positions[part.dofs]
            if part.kind == "ball":
                self._starts[body] += np.roll(rotations.exp(start), 1).tolist()
                self._turned += [joint.name] * bool(start.any())
            else:
                self._starts[body] += start.tolist()
                axis = np.array([*part.axis])
                # The joints of one body have their axes in its frame, which the hinge of a planar one turns.
                if joint.type == "planar":
                    axis = rotations.rotate(rotations.exp(-self._yaw(joint)), axis)
                assign(
                    node, axis=axis, ref=start[0] or None, range=interval(own.lower_limit, own.upper_limit)
                )
                motion = np.array([*part.axis]) * start
                step = (*motion, 0, 0, 0, 1) if part.kind == "slide" else (0, 0, 0, *rotations.exp(motion))
                moved = rotations.compose(moved, step)
            assign(node, **self._passive(joint, dof), **self._drives.of_joint(dof, part.kind))
        return moved

    def _yaw(self, joint: Joint) -> Array:
        turn: Array = np.array(joint.axis) * self._positions[self._model.dofs[joint.name]][2]
        return turn

    def _passive(self, joint: Joint, dof: int) -> dict[str, object]:
        own = self._model.settings.joints[joint.name]
        values = {
            "armature": own.armature + self._assumed.get(dof, 0.0),
            "damping": own.passive_damping,
            "frictionloss": own.friction,
        }
        return {key: value for key, value in values.items() if value}


def _unused(name: str, taken: Collection[str]) -> str:
    return _unused(f"{name}_", taken) if name in taken else name
