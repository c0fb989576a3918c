"""Where the frames that MoveIt names are in the simulation."""

from typing import Any

import numpy as np

from pose_sim import rotations
from pose_sim.errors import CommandError, suggestion
from pose_sim.model.bodies import WORLD
from pose_sim.model.description import IDENTITY
from pose_sim.ros.moveit.scene.messages import read_pose
from pose_sim.ros.node.loop import Loop
from pose_sim.rotations import Array


class Frames:
    """Links, the world, and the parent of the SRDF's virtual joint."""

    def __init__(self, loop: Loop) -> None:
        self._loop, self._sim = loop, loop.commander.sim
        self._model = model = self._sim.model
        self._root = next(joint.child for joint in model.joints if joint.parent is None)
        self.planning_frame = model.world_frame
        self._root_from_virtual: dict[str, Array] = {}

    def read(self, state: Any) -> None:
        """Takes from a RobotState the planning frame, and where that has the robot."""
        joints = state.multi_dof_joint_state
        self.planning_frame = state.joint_state.header.frame_id or self.planning_frame
        for name, transform in zip(joints.joint_names, joints.transforms, strict=False):
            if name not in self._model.joint:
                pose = read_pose(transform.translation, transform.rotation)
                self._root_from_virtual = {self.planning_frame: rotations.invert(pose)}

    def world_from(self, frame: str) -> Array:
        """Not for the loop's own thread."""
        if frame == self._model.world_frame:
            return np.array(IDENTITY)
        if frame in self._model.link_index:
            return np.array(self._loop.call(lambda: self._sim.link_pose(frame)[0]), float)
        # Where MoveIt has a base that moves is always a little out of date.
        if frame in self._root_from_virtual and self._model.mounts[""]["base"] == "fixed":
            return rotations.compose(self.world_from(self._root), self._root_from_virtual[frame])
        if frame == WORLD or frame in self._root_from_virtual:
            return np.array(IDENTITY)
        known = [WORLD, *self._root_from_virtual, *self._model.link_index]
        raise CommandError(f"There is no frame {frame!r}. {suggestion(frame, known)}")
