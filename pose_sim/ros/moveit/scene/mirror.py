"""Makes in the world the changes that were made in MoveIt's scene, and lists those that go the other way.

MoveIt does not say who made a change, so what was sent is remembered, and known by its pose when it returns.
"""

import itertools
import logging
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from moveit_msgs.msg import AttachedCollisionObject, CollisionObject, PlanningScene

from pose_sim import rotations
from pose_sim.errors import CommandError, PoseSimError, suggestion
from pose_sim.model.contact_settings import SHAPE_KEYS, ObjectSettings
from pose_sim.ros.moveit.scene.frames import Frames
from pose_sim.ros.moveit.scene.grasps import Grasps
from pose_sim.ros.moveit.scene.messages import (
    Shape,
    are_alike,
    empty_diff,
    is_near,
    read_pose,
    read_shapes,
    to_object,
)
from pose_sim.ros.moveit.scene.shapes import as_one_shape, shapes_of
from pose_sim.ros.node.loop import Loop
from pose_sim.ros.node.objects import Keys, WorldObjects
from pose_sim.rotations import Array

logger = logging.getLogger(__name__)

TOLERANCE = 1e-4, 1e-3
"""The metres and radians that an object moves before MoveIt is told."""

_ECHO_WAIT = 2.0  # Seconds. MoveIt merges its changes, so one that another has overtaken never returns.


@dataclass
class _Twin:
    """An object as MoveIt has it. Poses are in the planning frame."""

    shapes: list[Shape]
    offset: Array
    """The pose of the simulation's object in this one's frame."""
    form: object
    """The shape that the simulation's object had when the two were last alike."""
    is_own: bool
    """Whether the simulation had it first."""
    pose: Array | None = None
    """The last that was heard."""
    sent: deque[Array] = field(default_factory=lambda: deque(maxlen=8))
    quiet_until: float = 0.0
    is_leaving: bool = False

    @property
    def is_arriving(self) -> bool:
        return self.pose is None and not self.is_leaving and time.monotonic() < self.quiet_until

    def hear(self, pose: Array) -> bool:
        """Takes the pose, and says whether it is one that was sent."""
        self.pose = pose
        if not any(is_near(pose, each) for each in self.sent):
            return False
        while not is_near(pose, self.sent.popleft()):
            pass
        if not self.sent and not self.is_leaving:
            self.quiet_until = 0.0
        return True


class Mirror:
    """For one thread, which is not the loop's."""

    def __init__(
        self,
        loop: Loop,
        objects: WorldObjects,
        grasps: Grasps,
        awaited: Mapping[str, Keys],
        folder: Path,
        refuse: Callable[[str, object], None],
    ) -> None:
        """`awaited` has the keys, but for a shape, that the configuration gives to objects of MoveIt's."""
        self._loop, self._objects, self._grasps, self._refuse = loop, objects, grasps, refuse
        self._frames = Frames(loop)
        self._configured = {
            **{name: {"mass": own.mass, "friction": own.friction} for name, own in objects.settings.items()},
            **awaited,
        }
        self._files = (folder / f"{number}.obj" for number in itertools.count())
        self._written: set[Path] = set()
        self._twins: dict[str, _Twin] = {}
        self.listed: set[str] = set()
        """The names in MoveIt's world, with those that were refused."""
        self._foreseen: set[str] = set()
        """What has changed in a scene that was asked for, and so may be in the next diff again."""
        self._unsendable: dict[str, object] = {}
        self._knows_of_octomap = False
        self._to_detach: set[str] = set()

    def read(self, scene: Any, *, asked_for: bool = False) -> None:
        """A diff, or a whole scene. An object that is refused stays as it was, and the others change."""
        with self._refusing("the robot's state"):
            self._frames.read(scene.robot_state)
        world = {each.id: each for each in scene.world.collision_objects}
        listed = scene.robot_state.attached_collision_objects
        held = {each.object.id: each for each in listed if each.object.operation == CollisionObject.ADD}
        gone = {name for name, each in world.items() if each.operation == CollisionObject.REMOVE}
        is_diff = scene.is_diff and not asked_for
        self.listed = ((self.listed if is_diff else set()) | world.keys()) - gone - held.keys()
        before = {name: twin.pose for name, twin in self._twins.items()}

        for name in gone - held.keys() if is_diff else self._twins.keys() - world.keys() - held.keys():
            with self._refusing(f"the removal of {name!r}"):
                self._remove(name, is_explicit=is_diff)
        for name, each in held.items():
            with self._refusing(f"the attached object {name!r}"):
                self._attach(each)
        for name in sorted(world.keys() - gone - held.keys(), key=lambda name: self._turn(world[name])):
            with self._refusing(f"the object {name!r}"):
                self._place(world[name], is_news=is_diff and name not in self._foreseen)

        changed = {name for name, twin in self._twins.items() if not _is_same(before.get(name), twin.pose)}
        self._foreseen = self._foreseen | changed if asked_for else set()
        if scene.world.octomap.octomap.data and not self._knows_of_octomap:
            self._knows_of_octomap = True
            logger.warning("The planning scene's octomap is not simulated.")

    def restart(self) -> None:
        """After a reset nothing is held, and MoveIt is to hear that too."""
        self._to_detach |= {name for name in self._twins if name in self._grasps}

    def changes(self) -> PlanningScene | None:
        """The diff that gives MoveIt the world as it is, which is then taken as sent."""
        settings, poses = self._loop.call(lambda: (self._objects.settings, self._objects.poses()))
        self._delete_unused_files(settings)
        frame, now = self._frames.planning_frame, time.monotonic()
        poses = rotations.compose(rotations.invert(self._frames.world_from(frame)), poses)
        diff = empty_diff()
        for name, twin in self._twins.items():
            if name in self._grasps and (name in self._to_detach or name not in settings):
                detach = AttachedCollisionObject(object=to_object(name, CollisionObject.REMOVE))
                diff.robot_state.attached_collision_objects.append(detach)
                self._grasps.end(name)
                twin.pose, twin.quiet_until = None, 0.0
            if name not in settings and now >= twin.quiet_until:
                diff.world.collision_objects.append(to_object(name, CollisionObject.REMOVE))
                twin.is_leaving, twin.quiet_until = True, now + _ECHO_WAIT
        self._to_detach = set()
        for (name, own), pose in zip(settings.items(), poses, strict=True):
            is_due = name not in self._twins or now >= self._twins[name].quiet_until
            if is_due and name not in self._grasps and np.isfinite(pose).all():
                diff.world.collision_objects.extend(self._update(name, own, pose))
        return diff if diff.world.collision_objects else None

    def _update(self, name: str, own: ObjectSettings, pose: Array) -> Iterator[CollisionObject]:
        twin, form, frame = self._twins.get(name), _form(own), self._frames.planning_frame
        if twin and twin.form == form and not twin.is_leaving:
            pose = rotations.compose(pose, rotations.invert(twin.offset))
            if twin.pose is not None and is_near(pose, twin.pose, *TOLERANCE):
                return
            yield to_object(name, CollisionObject.MOVE, frame, pose)
        elif self._unsendable.get(name) == form:
            return
        else:
            try:
                offset = rotations.invert(self._objects.origin(name))
                twin = self._twins[name] = _Twin(shapes_of(own, offset), offset, form, is_own=True)
            except PoseSimError as error:  # Its file has gone.
                self._unsendable[name] = form
                logger.warning("%r cannot go into the planning scene: %s", name, error)
                return
            pose = rotations.compose(pose, rotations.invert(offset))
            yield to_object(name, CollisionObject.ADD, frame, pose, twin.shapes)
        twin.sent.append(pose)
        twin.quiet_until = time.monotonic() + _ECHO_WAIT

    def _turn(self, message: Any) -> tuple[bool, float, str]:
        """The world runs on between two objects, so what may bear another comes before it."""
        own = self._objects.settings.get(message.id)
        mass = own.mass if own else self._configured.get(message.id, {}).get("mass")
        return mass is not None, message.pose.position.z, message.id

    def _place(self, message: Any, *, is_news: bool) -> None:
        """`is_news`: somebody has put it there just now, even if MoveIt had it there before."""
        if message.operation != CollisionObject.ADD:
            raise CommandError(f"Its operation is {ord(message.operation)}. move_group sends ADD or REMOVE.")
        name, shapes, twin = message.id, read_shapes(message), self._twins.get(message.id)
        given = read_pose(message.pose.position, message.pose.orientation)
        pose = rotations.compose(self._frames.world_from(message.header.frame_id), given)
        if twin and are_alike(shapes, twin.shapes):
            was_there, own_pose = _is_same(twin.pose, given), rotations.compose(pose, twin.offset)
            is_let_go = name in self._grasps and self._grasps.has_carried(name, own_pose)
            self._grasps.end(name)
            if twin.hear(given) or is_let_go or (was_there and not is_news):
                return
            if name in self._objects.settings:
                self._loop.wait(self._objects.move(name, own_pose))
                return
        self._build(name, shapes, pose, {}).pose = given

    def _attach(self, message: Any) -> None:
        name, link, given = message.object.id, message.link_name, message.object.pose
        if link not in (links := self._loop.commander.sim.model.link_index):
            raise CommandError(f"There is no link {link!r}. {suggestion(link, links)}")
        shapes, twin, own = (
            read_shapes(message.object),
            self._twins.get(name),
            self._objects.settings.get(name),
        )
        if twin and name in self._grasps and own is None:  # Deleted here, which MoveIt has yet to hear.
            return
        link_from_object = read_pose(given.position, given.orientation)
        is_known = twin and own and are_alike(shapes, twin.shapes)
        mass = own.mass if own else self._configured.get(name, {}).get("mass")
        freed = {} if mass else {"mass": self._grasps.mass_for(name, shapes)}
        if not (twin and is_known):
            pose = rotations.compose(self._frames.world_from(link), link_from_object)
            twin = self._build(name, shapes, pose, freed)
        elif freed:
            self._loop.wait(self._objects.put({name: freed}))
        twin.pose, twin.quiet_until = None, 0.0
        twin.sent.clear()
        self._grasps.begin(name, link, rotations.compose(link_from_object, twin.offset))

    def _build(self, name: str, shapes: list[Shape], world_from_object: Array, more: Keys) -> _Twin:
        """Adds an object, or gives it another shape."""
        self._written.add(file := next(self._files))
        converted, is_new = as_one_shape(shapes, file), name not in self._objects.settings
        pose = rotations.compose(world_from_object, converted.offset).tolist()
        keys = {**(self._configured.get(name, {}) if is_new else {}), **converted.keys, **more, "pose": pose}
        self._loop.wait(self._objects.put({name: keys}, origins={name: rotations.invert(converted.offset)}))
        self._grasps.end(name)
        if not is_new:  # Its `pose` may have been this one already.
            self._loop.wait(self._objects.move(name, pose))
        for note in converted.notes:
            logger.warning("MoveIt's object %r is approximated: %s.", name, note)
        own = self._objects.settings.get(name)
        twin = self._twins[name] = _Twin(shapes, converted.offset, own and _form(own), is_own=False)
        return twin

    def _remove(self, name: str, *, is_explicit: bool) -> None:
        """A whole scene that lacks one of the simulation's own may be that of a new move_group."""
        if (twin := self._twins.get(name)) is None:
            return
        if not is_explicit and twin.is_arriving:
            return
        del self._twins[name]
        self._grasps.end(name)
        if name in self._objects.settings and not twin.is_leaving and (is_explicit or not twin.is_own):
            self._loop.wait(self._objects.remove([name]))

    def _delete_unused_files(self, settings: Mapping[str, ObjectSettings]) -> None:
        used = {Path(own.mesh) for own in settings.values() if own.mesh}
        for file in self._written - used:
            file.unlink(missing_ok=True)
        self._written &= used

    @contextmanager
    def _refusing(self, what: str) -> Iterator[None]:
        try:
            yield
        except PoseSimError as error:
            if self._loop.ended:
                raise
            self._refuse(f"{what} of the planning scene", error)


def _is_same(a: Array | None, b: Array | None) -> bool:
    return a is b or (a is not None and b is not None and is_near(a, b))


def _form(settings: ObjectSettings) -> object:
    return [getattr(settings, key) for key in (*SHAPE_KEYS, "scale")]
