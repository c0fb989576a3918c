"""Objects and contact forces for RViz: markers, and a frame for each object."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, TransformStamped, Vector3
from rclpy.node import Node
from std_msgs.msg import ColorRGBA, Header
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker, MarkerArray

from pose_sim import rotations
from pose_sim.model.contact_settings import ObjectSettings
from pose_sim.ros.node.frames import LATCHED
from pose_sim.ros.node.loop import Job, Loop
from pose_sim.ros.node.messages import to_pose, to_stamp
from pose_sim.ros.node.objects import WorldObjects
from pose_sim.ros.node.outputs import STATE_QOS, to_transform
from pose_sim.rotations import Array
from pose_sim.viewer.looks import FORCE_COLOR, Arrows, object_color

logger = logging.getLogger(__name__)

_PERIOD = 1 / 30  # s of wall time.
_REST = 4
"""So many times as long as it took to publish, so that a thousand objects leave the loop its time."""


class Scenery:
    """The loop's thread copies a few arrays, and another makes the messages."""

    def __init__(self, node: Node, loop: Loop, objects: WorldObjects) -> None:
        self._loop, self._objects, self._world = loop, objects, loop.commander.sim.model.world_frame
        self._shapes = node.create_publisher(MarkerArray, "~/objects", LATCHED)
        self._contacts = node.create_publisher(MarkerArray, "~/contacts", 1)
        self._frames = node.create_publisher(TFMessage, "/tf", STATE_QOS)
        self._worker = ThreadPoolExecutor(1, "scenery")
        self._work: Future[None] | None = None
        self._due = 0.0
        self._told = (-1, 0)
        """The revision that was last published, and the number of subscribers since."""
        loop.on_publish.append(self._look)
        loop.on_shutdown.append(self._worker.shutdown)

    def _look(self) -> None:
        if (now := time.monotonic()) < self._due or (self._work and not self._work.done()):
            return
        self._due, objects, jobs = now + _PERIOD, self._objects, list[Job]()
        if objects.settings and self._frames.get_subscription_count():
            frames = objects.settings, objects.origins, objects.poses()
            jobs.append(partial(self._publish_frames, self._loop.stamp(), *frames))
        # A volatile subscriber, as RViz's is by default, gets nothing that was latched.
        told, self._told = self._told, (objects.revision, self._shapes.get_subscription_count())
        if self._told[1] and self._told != told:
            jobs.append(partial(self._publish_shapes, objects.settings, objects.origins))
        if self._contacts.get_subscription_count():
            jobs.append(partial(self._publish_contacts, self._loop.stamp(), objects.arrows()))
        if jobs:
            self._work = self._worker.submit(self._run, jobs)

    def _run(self, jobs: list[Callable[[], object]]) -> None:
        started = time.thread_time()
        try:
            for job in jobs:
                job()
        except Exception:  # A future would keep it to itself.
            logger.exception("The objects or contacts were not published.")
        self._due = max(self._due, time.monotonic() + _REST * (time.thread_time() - started))

    def _publish_frames(
        self, stamp: int, objects: Mapping[str, ObjectSettings], origins: Mapping[str, Array], poses: Array
    ) -> None:
        if not np.isfinite(poses).all():
            return
        header, transforms = Header(stamp=to_stamp(stamp), frame_id=self._world), []
        for name, pose in zip(objects, poses, strict=True):
            frame = rotations.compose(pose, origins[name]) if name in origins else pose
            transforms.append(
                TransformStamped(header=header, child_frame_id=name, transform=to_transform(frame.tolist()))
            )
        self._frames.publish(TFMessage(transforms=transforms))

    def _publish_shapes(self, objects: Mapping[str, ObjectSettings], origins: Mapping[str, Array]) -> None:
        """Each is locked to its object's frame, so it needs no message when that moves."""
        markers = [self._clearing()]
        for name, own in objects.items():
            color = _color(object_color(name, own))
            for number, (kind, size, height) in enumerate(_forms(own)):
                pose = np.array([0.0, 0.0, height, 0.0, 0.0, 0.0, 1.0])
                pose = rotations.compose(rotations.invert(origins[name]), pose) if name in origins else pose
                marker = Marker(ns=name, id=number, type=kind, pose=to_pose(pose), scale=_vector(*size))
                marker.header.frame_id, marker.frame_locked, marker.color = name, True, color
                marker.mesh_resource = Path(own.mesh).absolute().as_uri() if own.mesh else ""
                markers.append(marker)
        self._shapes.publish(MarkerArray(markers=markers))

    def _publish_contacts(self, stamp: int, arrows: Arrows) -> None:
        common = {"header": Header(stamp=to_stamp(stamp), frame_id=self._world), "color": _color(FORCE_COLOR)}
        markers = [self._clearing()]
        for number, ends in enumerate(arrows.ends().tolist()):
            points, scale = [Point(x=x, y=y, z=z) for x, y, z in ends], _vector(0.003, 0.007, 0.0)
            markers.append(
                Marker(ns="forces", id=number, type=Marker.ARROW, points=points, scale=scale, **common)
            )
        if arrows.cut:
            scale = _vector(0.0, 0.0, 0.05)
            markers.append(
                Marker(ns="note", type=Marker.TEXT_VIEW_FACING, text=arrows.cut, scale=scale, **common)
            )
        self._contacts.publish(MarkerArray(markers=markers))

    def _clearing(self) -> Any:
        return Marker(header=Header(frame_id=self._world), action=Marker.DELETEALL)


def _forms(own: ObjectSettings) -> Iterator[tuple[int, tuple[Any, ...], Any]]:
    """Each marker's type, scale and height."""
    if own.box:
        yield Marker.CUBE, own.box, 0.0
    elif own.sphere:
        yield Marker.SPHERE, (2 * own.sphere,) * 3, 0.0
    elif round_shape := own.cylinder or own.capsule:
        width, length = 2 * round_shape[0], round_shape[1]
        yield Marker.CYLINDER, (width, width, length), 0.0
        for end in (-0.5, 0.5) if own.capsule else ():
            yield Marker.SPHERE, (width,) * 3, end * length
    else:
        yield Marker.MESH_RESOURCE, own.scale, 0.0


def _vector(x: float, y: float, z: float) -> Any:
    return Vector3(x=float(x), y=float(y), z=float(z))


def _color(color: tuple[int, int, int]) -> Any:
    red, green, blue = (channel / 255 for channel in color)
    return ColorRGBA(r=red, g=green, b=blue, a=1.0)
