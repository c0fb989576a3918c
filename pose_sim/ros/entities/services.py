"""The services that spawn, delete, list and place entities."""

import itertools
import logging
import subprocess
from collections.abc import Callable, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any

import numpy as np
from geometry_msgs.msg import Twist, Vector3
from rclpy.node import Node
from simulation_interfaces import msg, srv

from pose_sim import rotations
from pose_sim.errors import CommandError, ModelError, PoseSimError
from pose_sim.model.contact_settings import GROUND
from pose_sim.model.limits import MAX_PATTERN_LENGTH
from pose_sim.model.rigid import body
from pose_sim.model.rigid.reading import read_rigid_body
from pose_sim.ros.entities.spawning import Spawner
from pose_sim.ros.entities.states import NotFoundError, PoseError, States
from pose_sim.ros.node.loop import Loop
from pose_sim.ros.node.messages import to_pose, to_stamp
from pose_sim.ros.node.objects import WorldObjects
from pose_sim.ros.node.slow_services import answer_on
from pose_sim.rotations import Array

logger = logging.getLogger(__name__)

FEATURES = (
    "SPAWNING",
    "DELETING",
    "SPAWNING_RESOURCE_STRING",
    "ENTITY_STATE_GETTING",
    "ENTITY_STATE_SETTING",
)
FORMATS = ("urdf", "sdf")

_LONGEST_NAME = 255
_FARTHEST = 1e6
_FILTER_SECONDS = 2


class _UnsupportedError(CommandError):
    pass


class _NameTakenError(CommandError):
    pass


class _BadNameError(CommandError):
    pass


Codes = Mapping[type[PoseSimError], int]
"""The first kind that an error is of gives its code."""

_Result, _Spawn = msg.Result, srv.SpawnEntity.Response
_CODES: Codes = {
    NotFoundError: _Result.RESULT_NOT_FOUND,
    _UnsupportedError: _Result.RESULT_FEATURE_UNSUPPORTED,
    PoseSimError: _Result.RESULT_OPERATION_FAILED,
}
_SPAWN_CODES: Codes = {
    _NameTakenError: _Spawn.NAME_NOT_UNIQUE,
    _BadNameError: _Spawn.NAME_INVALID,
    PoseError: _Spawn.INVALID_POSE,
    body.FormatError: _Spawn.UNSUPPORTED_FORMAT,
    body.NoResourceError: _Spawn.NO_RESOURCE,
    body.MissingAssetError: _Spawn.MISSING_ASSETS,
    body.UnsupportedAssetError: _Spawn.UNSUPPORTED_ASSETS,
    body.NotRigidError: _Result.RESULT_FEATURE_UNSUPPORTED,
    ModelError: _Spawn.RESOURCE_PARSE_ERROR,
    **_CODES,
}
_SET_CODES: Codes = {PoseError: srv.SetEntityState.Response.INVALID_POSE, **_CODES}


class EntityServices:
    def __init__(self, node: Node, loop: Loop, objects: WorldObjects) -> None:
        self._node, self._loop, self._objects = node, loop, objects
        self._states, self._spawner = States(loop.commander, objects), Spawner(loop, objects)
        # A spawn may have to compile, or to split a mesh. Nothing else waits for that but a deletion.
        changing, listing = ThreadPoolExecutor(1, "spawning"), ThreadPoolExecutor(1, "listing")
        self._serve(srv.SpawnEntity, "spawn_entity", self._spawn, _SPAWN_CODES, changing)
        self._serve(srv.DeleteEntity, "delete_entity", self._delete, _CODES, changing)
        self._serve(srv.GetEntities, "get_entities", self._list, _CODES, listing)
        self._serve(srv.GetEntityState, "get_entity_state", self._get_state, _CODES)
        self._serve(srv.SetEntityState, "set_entity_state", self._set_state, _SET_CODES)

    def _serve(
        self,
        service_type: Any,
        name: str,
        act: Callable[[Any, Any], str | None],
        codes: Codes,
        worker: Executor | None = None,
    ) -> None:
        """What `act` returns is said beside the success."""

        def respond(request: Any, response: Any) -> Any:
            try:
                code, message = _Result.RESULT_OK, act(request, response) or ""
            except PoseSimError as error:
                code, message = (
                    next(own for kind, own in codes.items() if isinstance(error, kind)),
                    str(error),
                )
            except Exception as error:  # Such as a full disk. No request is worth the simulation.
                logger.exception("%s failed.", name)
                code, message = _Result.RESULT_OPERATION_FAILED, str(error)
            response.result = _Result(result=code, error_message=message)
            return response

        service = self._node.create_service(service_type, name, respond)
        if worker:
            answer_on(worker, self._node, service)

    def _spawn(self, request: Any, response: Any) -> str:
        pose, frame = _pose(request.initial_pose.pose), request.initial_pose.header.frame_id
        resource = getattr(request, "entity_resource", request)  # Where later releases have these two.
        rigid = read_rigid_body(resource.uri, resource.resource_string)
        name = self._free_name(request.name or rigid.name, request.allow_renaming)
        world_from_frame = self._loop.call(lambda: self._states.frame(frame))
        notes = self._spawner.spawn(name, rigid, rotations.compose(world_from_frame, pose))
        response.entity_name = name
        if said := " ".join(f"{note}." for note in notes):
            logger.warning("Spawned %r. %s", name, said)
        return said

    def _free_name(self, name: str, may_rename: bool) -> str:
        if not (name.strip() and name.isprintable() and len(name) <= _LONGEST_NAME) or name.startswith("/"):
            raise _BadNameError(
                f"{name!r:.80} is no name. One is 1 to {_LONGEST_NAME} printable characters, the first not /."
            )
        taken = {*self._states.names, *self._loop.commander.sim.link_names, GROUND, "world"}
        if name in taken and not may_rename:
            raise _NameTakenError(f"The name {name!r} is taken. Give another, or set allow_renaming.")
        candidates = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(1)))
        return next(candidate for candidate in candidates if candidate not in taken)

    def _delete(self, request: Any, _: Any) -> None:
        self._states.require(request.entity)
        if request.entity not in self._objects.settings:
            raise CommandError(
                f"{request.entity!r} is part of the compiled step. Only objects can be deleted."
            )
        self._loop.wait(self._objects.remove([request.entity]))

    def _list(self, request: Any, response: Any) -> None:
        filters, names = request.filters, self._states.names
        if filters.categories or filters.tags.tags or filters.bounds.type != msg.Bounds.TYPE_EMPTY:
            raise _UnsupportedError("Entities can be filtered by name alone.")
        response.entities = _matching(names, filters.filter) if filters.filter else names

    def _get_state(self, request: Any, response: Any) -> None:
        stamp, (pose, twist) = self._loop.call(lambda: (self._loop.stamp(), self._states.get(request.entity)))
        if not np.isfinite([*pose, *twist]).all():
            raise CommandError("The state is no longer finite. Reset the simulation.")
        state = response.state
        state.header.stamp, state.header.frame_id = (
            to_stamp(stamp),
            self._loop.commander.sim.model.world_frame,
        )
        linear, angular = (Vector3(x=x, y=y, z=z) for x, y, z in twist.reshape(2, 3).tolist())
        state.pose, state.twist = to_pose(pose), Twist(linear=linear, angular=angular)

    def _set_state(self, request: Any, _: Any) -> str:
        state = request.state
        # Later releases say which parts are meant.
        pose = _pose(state.pose) if getattr(request, "set_pose", True) else None
        twist = _vectors(state.twist) if getattr(request, "set_twist", True) else None
        if twist is not None and not np.abs(twist).max() <= _FARTHEST:
            raise CommandError(f"The twist is not finite, or is beyond the limit of {_FARTHEST:g}.")

        def apply() -> None:
            present, frame = self._states.get(request.entity), self._states.frame(state.header.frame_id)
            self._states.set(
                request.entity,
                present[0] if pose is None else rotations.compose(frame, pose),
                present[1] if twist is None else rotations.rotate(frame[3:], twist).ravel(),
            )

        self._loop.call(apply)
        return "The acceleration is not set: it follows from the forces." * bool(
            _vectors(state.acceleration).any()
        )


def _vectors(message: Any) -> Array:
    return np.array([[each.x, each.y, each.z] for each in (message.linear, message.angular)])


def _pose(message: Any) -> Array:
    position, rotation = message.position, message.orientation
    pose = np.array([position.x, position.y, position.z, rotation.x, rotation.y, rotation.z, rotation.w])
    if not np.abs(pose).max() <= _FARTHEST:
        raise PoseError(f"The pose is not finite, or is beyond the limit of {_FARTHEST:g}.")
    if (length := np.linalg.norm(pose[3:])) < 1e-9:
        raise PoseError("The pose has a zero quaternion.")
    pose[3:] /= length
    return pose


def _matching(names: list[str], pattern: str) -> list[str]:
    """grep has the standard's POSIX dialect, and can be ended. In `re`, a pattern can stall all threads."""
    if len(pattern) > MAX_PATTERN_LENGTH:
        raise CommandError(f"The filter is longer than the limit of {MAX_PATTERN_LENGTH} characters.")
    try:
        found = subprocess.run(
            ["grep", "-Eze", pattern],
            input="".join(f"{name}\0" for name in names),
            capture_output=True,
            encoding="utf-8",
            timeout=_FILTER_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise CommandError(f"The filter takes longer than the limit of {_FILTER_SECONDS} s.") from None
    if found.returncode not in (0, 1):
        raise CommandError(f"The filter is no POSIX extended regular expression: {found.stderr.strip()}")
    return found.stdout.split("\0")[:-1]
