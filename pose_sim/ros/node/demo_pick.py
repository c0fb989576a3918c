"""The demonstration's last phase: the bundled arm picks a cube up by friction, and stacks it on another."""

from concurrent.futures import Future
from typing import Any

import numpy as np
from rclpy.duration import Duration
from trajectory_msgs.msg import (
    JointTrajectory,
    JointTrajectoryPoint,
    MultiDOFJointTrajectory,
    MultiDOFJointTrajectoryPoint,
)

from pose_sim.ros.node.loop import Loop
from pose_sim.ros.node.objects import WorldObjects
from pose_sim.ros.node.outputs import to_transform
from pose_sim.rotations import Array

FINGER = "finger_joint"

_SIDE, _TABLE = 0.04, 0.1  # m
_FROM, _ONTO = np.array([0.48, -0.12, _TABLE + _SIDE / 2]), np.array([0.48, 0.12, _TABLE + _SIDE / 2])
_UP = np.array([0.0, 0.0, 1.0])
_TO = _ONTO + _SIDE * _UP
_INTERVAL = 0.02  # s between samples.
_OPEN = 0.035
_SHUT = 0.008
"""The fingers meet the cube at 0.018, and their drive's stiffness makes the rest 10 N."""


def _box(sizes: list[float], centre: Array, **keys: float) -> dict[str, Any]:
    return {"box": sizes, "pose": [*centre.tolist(), 0.0, 0.0, 0.0, 1.0], **keys}


OBJECTS = {
    "table": _box([0.26, 0.44, _TABLE], np.array([0.48, 0.0, _TABLE / 2])),
    "cube": _box([_SIDE] * 3, _FROM, mass=0.2),
    "other_cube": _box([_SIDE] * 3, _ONTO, mass=0.2),
}

_MOVES = (  # Seconds, and where they take the tool and the fingers. The last is back to the start.
    (1.5, _FROM + 0.1 * _UP, _OPEN),
    (1.0, _FROM, _OPEN),
    (0.8, _FROM, _SHUT),
    (1.0, _FROM + 0.14 * _UP, _SHUT),
    (1.5, _TO + 0.1 * _UP, _SHUT),
    (1.2, _TO + 0.0005 * _UP, _SHUT),
    (0.6, _TO + 0.0005 * _UP, _OPEN),
    (0.8, _TO + 0.1 * _UP, _OPEN),
)
_TIMES = np.cumsum([0.0, *(seconds for seconds, _, _ in _MOVES), 1.5])


class Pick:
    DURATION = float(_TIMES[-1])

    def __init__(self, loop: Loop, objects: WorldObjects, home: Array, opening: float) -> None:
        """`home` is the tool's pose, which points down, and `opening` the fingers' position there."""
        self._loop, self._objects, self._rotation = loop, objects, home[3:]
        start = [*home[:3], opening]
        self._stops = np.array([start, *([*point, finger] for _, point, finger in _MOVES), start])
        self._laid_out: Future[None] = Future()

    @property
    def ready(self) -> bool:
        return self._laid_out.done()

    def lay_out(self) -> None:
        """Puts the table and the cubes where they start, whatever has become of them."""
        self._objects.put(OBJECTS, lasting=True)
        for name, keys in OBJECTS.items():
            self._laid_out = self._objects.move(name, keys["pose"])

    def trajectories(self, header: Any, tool: str, delay: float) -> tuple[Any, Any]:
        """A link target for the tool, and a joint target for the fingers."""
        links = MultiDOFJointTrajectory(header=header, joint_names=[tool])
        joints = JointTrajectory(header=header, joint_names=[FINGER])
        for time in np.linspace(0.0, self.DURATION, round(self.DURATION / _INTERVAL) + 1):
            (pose, opening), when = self._targets(time), Duration(seconds=delay + time).to_msg()
            transforms = [to_transform(pose.tolist())]
            links.points.append(MultiDOFJointTrajectoryPoint(transforms=transforms, time_from_start=when))
            joints.points.append(JointTrajectoryPoint(positions=[opening], time_from_start=when))
        return links, joints

    def _targets(self, time: float) -> tuple[Array, float]:
        """Of the tool and the fingers, along lines and from rest to rest."""
        index, part = divmod(float(np.interp(time, _TIMES, np.arange(len(_TIMES)))), 1.0)
        before, after = self._stops[int(index)], self._stops[min(int(index) + 1, len(_TIMES) - 1)]
        stop = before + (after - before) * part**3 * (10 - 15 * part + 6 * part**2)
        return np.concatenate([stop[:3], self._rotation]), float(stop[3])

    def progress(self) -> str:
        if not self.ready:
            return "compiling the step with contact"
        poses = self._loop.call(lambda: dict(zip(self._objects.settings, self._objects.poses(), strict=True)))
        if not {"cube", "other_cube"} <= poses.keys():
            return "a cube has gone"
        miss = np.linalg.norm(poses["cube"][:3] - poses["other_cube"][:3] - _SIDE * _UP)
        return f"cube {1e3 * miss:8.3f} mm from stacked"
