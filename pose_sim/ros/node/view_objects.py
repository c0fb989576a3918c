"""What users of the view do to objects: dropping boxes in, and carrying one about."""

import itertools
from concurrent.futures import Future

import numpy as np

from pose_sim import rotations
from pose_sim.ros.node.loop import Loop
from pose_sim.ros.node.objects import WorldObjects
from pose_sim.viewer.messages import Drop, Grab

_FLOOR = "floor"
_DENSITY = 500.0  # kg/m³
_CLEARANCE = 0.001  # m, between the floor and a base that stands at its height.
_RATE, _FASTEST = 20.0, 2.0  # 1/s and m/s, at which a carried object closes on the pointer.
_UPRIGHT = (0.0, 0.0, 0.0, 1.0)


class Dropper:
    def __init__(self, loop: Loop, objects: WorldObjects) -> None:
        self._sim, self._objects = loop.commander.sim, objects
        self._names = (f"box_{number}" for number in itertools.count(1))
        self._falling: list[tuple[Future[None], str]] = []

    def drop(self, drop: Drop) -> None:
        settings, news = self._sim.model.settings, ""
        name = next(name for name in self._names if name not in (*settings.objects, *settings.links))
        box = {"box": [drop.side] * 3, "mass": _DENSITY * drop.side**3, "pose": [*drop.position, *_UPRIGHT]}
        objects = {name: box}
        if not (settings.ground.enabled or _FLOOR in settings.objects or _FLOOR in settings.links):
            centre = [*drop.position[:2], drop.floor - _CLEARANCE - drop.side / 2]
            objects[_FLOOR] = {"box": [drop.floor_width] * 2 + [drop.side], "pose": [*centre, *_UPRIGHT]}
            news = "There was no ground, so a floor came with the box. Reset removes both."
        self._falling.append((self._objects.put(objects), news))

    def news(self) -> str:
        """Of a drop that has been made or refused since."""
        if not (self._falling and self._falling[0][0].done()):
            return ""
        done, news = self._falling.pop(0)
        return str(done.exception() or news)


def carry(loop: Loop, objects: WorldObjects, grab: Grab) -> None:
    """A free object gets a velocity towards the pointer, so it still collides. Others are put there."""
    sim = loop.commander.sim
    pose = sim.object_pose(grab.link)[0]
    way = grab.pointer - pose[:3] - rotations.rotate(pose[3:], grab.point)
    if loop.paused or objects.settings[grab.link].mass is None:
        pose[:3] += way
        sim.set_object_state(grab.link, pose)
    else:
        velocity = way * min(_RATE, 0.5 / sim.time_step)
        velocity *= _FASTEST / max(float(np.linalg.norm(velocity)), _FASTEST)
        sim.set_object_state(grab.link, pose, [*velocity, 0.0, 0.0, 0.0])
