"""The node's dealings with move_group, on a thread of their own, since a mesh can take seconds."""

import logging
import math
import queue
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from action_msgs.msg import GoalStatus, GoalStatusArray
from moveit_msgs.msg import PlanningScene, PlanningSceneComponents
from moveit_msgs.srv import ApplyPlanningScene, GetPlanningScene
from rclpy.node import Node
from rclpy.qos import qos_profile_action_status_default

from pose_sim.errors import PoseSimError
from pose_sim.ros.moveit.scene.grasps import Grasps
from pose_sim.ros.moveit.scene.messages import empty_diff
from pose_sim.ros.moveit.scene.mirror import Mirror
from pose_sim.ros.node.inbox import Inbox, deserialized
from pose_sim.ros.node.loop import Job, Loop
from pose_sim.ros.node.objects import Keys, WorldObjects

logger = logging.getLogger(__name__)

_TOPIC = "monitored_planning_scene"
_ACTIONS = ("move_action", "execute_trajectory", "sequence_move_group", "execute_task_solution")
_UNDER_WAY = (GoalStatus.STATUS_ACCEPTED, GoalStatus.STATUS_EXECUTING, GoalStatus.STATUS_CANCELING)
_NAMES = PlanningSceneComponents.WORLD_OBJECT_NAMES
_WHOLE = (
    PlanningSceneComponents.ROBOT_STATE
    | PlanningSceneComponents.ROBOT_STATE_ATTACHED_OBJECTS
    | PlanningSceneComponents.WORLD_OBJECT_GEOMETRY
)
_PERIOD = 0.1  # Seconds between looks at the world.
_POLL = 0.25  # Seconds between questions to a move_group that publishes nothing.
_PATIENCE = 10.0  # Seconds, for move_group to appear or to answer.
_MOST_WAITING = 256 << 20  # Bytes of scenes. Beyond that they are passed over, and the scene is asked for.


class SceneFollower:
    """MoveIt hears of the world only between motions, since an object that moves into a path aborts it.

    Its diffs come up to a quarter of a second late, in which a hand would slide off an object that is still
    fixed. So it is also asked for its objects' names whenever a motion begins.

    On a busy machine, move_group's publishing thread can end as soon as it starts. So until a diff has come,
    the whole scene is asked for again and again.
    """

    def __init__(
        self,
        node: Node,
        loop: Loop,
        inbox: Inbox,
        objects: WorldObjects,
        awaited: Mapping[str, Keys],
        grasp: Callable[[], str],
    ) -> None:
        self._node, self._loop, self._inbox = node, loop, inbox
        self._folder = tempfile.TemporaryDirectory(prefix="pose_sim-scene-", ignore_cleanup_errors=True)
        grasps = Grasps(loop, objects, grasp)
        self._mirror = Mirror(loop, objects, grasps, awaited, Path(self._folder.name), inbox.refuse)
        self._jobs: queue.SimpleQueue[Job] = queue.SimpleQueue()
        self._bytes_in = self._bytes_out = 0
        self._publishers: frozenset[bytes] = frozenset()
        self._is_joined = self._is_current = self._has_goal = False
        self._asked: Any = None
        self._deadline = 0.0
        self._changes_heard = 0
        self._is_mute, self._poll_at, self._warn_at = True, 0.0, math.inf
        self._complain_at = time.monotonic() + _PATIENCE
        self._under_way: set[str] = set()

        self._get = node.create_client(GetPlanningScene, "get_planning_scene")
        self._apply = node.create_client(ApplyPlanningScene, "apply_planning_scene")
        self._topic = node.create_subscription(
            PlanningScene, _TOPIC, self._received, 100, raw=True
        ).topic_name
        for action in _ACTIONS:
            self._watch_action(action)
        loop.on_tick.append(self._watch_goals)
        loop.on_reset.append(partial(self._later, self._mirror.restart))
        loop.on_shutdown.append(self._folder.cleanup)

    def start(self) -> None:
        """Once the loop runs. A daemon, so that a mesh that is being read does not hold up the exit."""
        threading.Thread(target=self._run, name="planning scene", daemon=True).start()

    def _watch_action(self, action: str) -> None:
        def received(message: Any) -> None:
            self._later(self._read_status, action, message)

        topic = f"{action}/_action/status"
        self._node.create_subscription(GoalStatusArray, topic, received, qos_profile_action_status_default)

    def _later(self, job: Callable[..., object], *arguments: object) -> None:
        self._jobs.put(partial(job, *arguments))

    def _received(self, data: bytes) -> None:
        if self._bytes_in - self._bytes_out > _MOST_WAITING:
            self._inbox.skipped += 1
            self._is_current = False
        else:
            self._bytes_in += len(data)
            self._later(self._read, data)

    def _watch_goals(self) -> None:
        had_goal, self._has_goal = self._has_goal, self._loop.commander.has_goal
        if self._has_goal != had_goal:
            self._later(self._ask_for_names if self._has_goal else self._tell)

    # The rest is for its own thread.

    def _run(self) -> None:
        due = 0.0
        while not self._loop.ended:
            try:
                try:
                    job = self._jobs.get(timeout=max(due - time.monotonic(), 0))
                except queue.Empty:
                    job, due = self._look, time.monotonic() + _PERIOD
                job()
            except Exception as error:
                if self._loop.ended:
                    return
                if isinstance(error, PoseSimError):
                    self._inbox.refuse("the planning scene", error)
                else:
                    logger.exception("The planning scene and the world may differ.")

    def _look(self) -> None:
        found = self._node.get_publishers_info_by_topic(self._topic)
        if (publishers := frozenset(bytes(each.endpoint_gid) for each in found)) != self._publishers:
            # It is asked at the next look, by when it will have found the subscription too.
            if self._publishers - publishers:
                self._under_way.clear()
            self._publishers, self._is_joined, self._is_current = publishers, False, False
            self._complain_at, self._is_mute = time.monotonic() + _PATIENCE, True
            self._give_up_asking()
        elif not (publishers and self._get.service_is_ready() and self._apply.service_is_ready()):
            if time.monotonic() > self._complain_at:
                self._complain_at = math.inf
                logger.warning(
                    "Waiting for move_group: %s, get_planning_scene and apply_planning_scene.", self._topic
                )
        elif not self._is_current:
            self._ask(_WHOLE)
        else:
            self._tell()
            if self._is_mute:
                self._poll()

    def _poll(self) -> None:
        if time.monotonic() > self._warn_at:
            self._warn_at = math.inf
            logger.warning("move_group publishes nothing on %s, so it is being asked instead.", self._topic)
        if time.monotonic() > self._poll_at:
            self._ask(_WHOLE)

    def _read(self, data: bytes) -> None:
        self._bytes_out += len(data)
        scene = deserialized(data, PlanningScene)
        self._is_mute &= not scene.is_diff
        self._changes_heard += bool(
            not scene.is_diff or scene.world.collision_objects or scene.robot_state.attached_collision_objects
        )
        self._mirror.read(scene)

    def _read_status(self, action: str, message: Any) -> None:
        if not any(goal.status in _UNDER_WAY for goal in message.status_list):
            self._under_way.discard(action)
            self._tell()
        elif action not in self._under_way:
            self._under_way.add(action)
            self._ask_for_names()

    def _ask_for_names(self) -> None:
        if self._is_current:
            self._ask(_NAMES)

    def _ask(self, components: int) -> None:
        if self._asked and time.monotonic() < self._deadline:
            return
        self._give_up_asking()
        request = GetPlanningScene.Request(components=PlanningSceneComponents(components=components))
        self._asked, self._deadline = self._get.call_async(request), time.monotonic() + _PATIENCE
        self._asked.add_done_callback(partial(self._later, self._answered, components, self._changes_heard))

    def _give_up_asking(self) -> None:
        if self._asked:
            self._get.remove_pending_request(self._asked)
        self._asked = None

    def _answered(self, components: int, changes_heard: int, future: Any) -> None:
        if future is not self._asked:
            return
        self._asked, scene = None, future.result().scene
        if components == _NAMES:
            self._is_current &= {each.id for each in scene.world.collision_objects} == self._mirror.listed
        elif changes_heard == self._changes_heard:  # Otherwise it may be older than what has been heard.
            self._is_current = True
            self._mirror.read(scene, asked_for=True)
            # A scene of large meshes is dear, and is asked for less often.
            spent = time.monotonic() - (self._deadline - _PATIENCE)
            self._poll_at = time.monotonic() + max(_POLL, 4 * spent)
            if not self._is_joined:
                self._join()
        if not self._is_current:
            self._ask(_WHOLE)

    def _join(self) -> None:
        logger.info("Following the planning scene on %s.", self._topic)
        self._is_joined, self._complain_at, self._warn_at = True, math.inf, time.monotonic() + _PATIENCE
        self._send(empty_diff())  # A move_group that can publish answers even that with a diff.

    def _tell(self) -> None:
        is_moving = self._under_way or self._loop.commander.has_goal
        if self._is_current and not is_moving and (diff := self._mirror.changes()):
            self._send(diff)

    def _send(self, diff: PlanningScene) -> None:
        future = self._apply.call_async(ApplyPlanningScene.Request(scene=diff))
        future.add_done_callback(partial(self._later, self._applied))

    def _applied(self, future: Any) -> None:
        """A refusal means that an object has been attached or removed meanwhile."""
        self._is_current &= future.result().success
