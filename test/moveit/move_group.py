"""move_group's planning scene as MoveIt 2.12 shows it to other nodes, and a Panda that picks by it."""

import copy
import functools
import threading

import numpy as np
import pinocchio
import yaml
from action_msgs.msg import GoalStatus, GoalStatusArray
from control_msgs.action import FollowJointTrajectory, GripperCommand
from geometry_msgs.msg import Pose
from moveit.client import action_client
from moveit.served import parameter_file
from moveit_msgs.msg import AttachedCollisionObject, CollisionObject, PlanningScene, PlanningSceneComponents
from moveit_msgs.srv import ApplyPlanningScene, GetPlanningScene
from rclpy.qos import qos_profile_action_status_default
from ros.stepped import pose_stamped
from shape_msgs.msg import SolidPrimitive
from support.files import PANDA
from support.graph import by_name, trajectory

from pose_sim.control.controllers.type_names import GRIPPER, TRAJECTORY

ARM, FINGER, HAND = [f"panda_joint{i}" for i in range(1, 8)], "panda_finger_joint1", "panda_hand_tcp"
READY = np.array([0, -0.785, 0, -2.356, 0, 1.571, 0.785])
FRAME = "panda_link0"
SIDE, TABLE_TOP = 0.04, 0.1
OPEN, CLOSED = 0.035, 0.012


def pose(*values):
    return pose_stamped([*values, 0, 0, 0, 1] if len(values) == 3 else values).pose


def numbers(message):
    at, turn = message.position, message.orientation
    return np.array([at.x, at.y, at.z, turn.x, turn.y, turn.z, turn.w])


def thing(name, at, frame=FRAME, **shapes):
    message = CollisionObject(id=name, pose=pose(*at), **shapes)
    message.header.frame_id = frame
    return message


def box(name, at, sizes=(SIDE,) * 3, frame=FRAME):
    shape = SolidPrimitive(type=SolidPrimitive.BOX, dimensions=sizes)
    return thing(name, at, frame, primitives=[shape], primitive_poses=[Pose()])


def table():
    return box("table", (0.5, 0, TABLE_TOP - 0.02), (0.4, 0.6, 0.04))


class MoveGroup:
    """Changes are merged into diffs. A move appears as an ADD, and an attach comes with no REMOVE."""

    def __init__(self, graph, objects=(), period=0.02):
        self._graph, self._lock = graph, threading.RLock()
        self.world, self.attached = {each.id: each for each in objects}, {}
        self.applied = []
        """The objects of every diff that it was sent."""
        self.is_late = False
        """Holds the diffs back."""
        self._changed, self._were_attached = set(), set()
        graph.result(graph.executor.create_task(self._start, period))

    def _start(self, period):
        node = self._graph.node
        self.publisher = node.create_publisher(PlanningScene, "monitored_planning_scene", 100)
        self._status = node.create_publisher(
            GoalStatusArray, "move_action/_action/status", qos_profile_action_status_default
        )
        self._services = [
            node.create_service(GetPlanningScene, "get_planning_scene", self._get),
            node.create_service(ApplyPlanningScene, "apply_planning_scene", self._apply),
        ]
        self._timer = node.create_timer(period, lambda: self.is_late or self.flush())

    def stop(self):
        def end():
            node = self._graph.node
            node.destroy_timer(self._timer)
            for service in self._services:
                node.destroy_service(service)
            return node.destroy_publisher(self.publisher) and node.destroy_publisher(self._status)

        self._graph.result(self._graph.executor.create_task(end))

    def add(self, *objects):
        with self._lock:
            self.world |= {each.id: each for each in objects}
            self._changed |= {each.id for each in objects}

    def remove(self, *names):
        with self._lock:
            self.world = {name: each for name, each in self.world.items() if name not in names}
            self._changed |= set(names)

    def attach(self, name, link, world_from_link):
        with self._lock:
            held = copy.deepcopy(self.world[name])
            held.pose = _pose(world_from_link.actInv(pinocchio.XYZQUATToSE3(numbers(held.pose))))
            held.header.frame_id = link
            self.attached[name] = AttachedCollisionObject(link_name=link, object=held)
            self.remove(name)

    def detach(self, name, world_from_link):
        with self._lock:
            held = self.attached.pop(name).object
            held.pose = _pose(world_from_link * pinocchio.XYZQUATToSE3(numbers(held.pose)))
            held.header.frame_id = FRAME
            self.add(held)

    def set_status(self, status):
        self._graph.wait(self._status.get_subscription_count, "a subscriber to the status")
        self._status.publish(GoalStatusArray(status_list=[GoalStatus(status=status)]))

    def position(self, name):
        return numbers(self.world[name].pose)[:3]

    def flush(self):
        """With nothing changed, it is a diff of the state alone, which lists no attached objects."""
        with self._lock:
            scene = self._scene(is_diff=True)
            for name in self._changed - self.attached.keys():
                gone = CollisionObject(id=name, operation=CollisionObject.REMOVE)
                scene.world.collision_objects.append(self.world.get(name, gone))
                if name in self._were_attached:
                    scene.robot_state.attached_collision_objects.append(AttachedCollisionObject(object=gone))
            if self._changed:
                scene.robot_state.attached_collision_objects.extend(self.attached.values())
            self._changed, self._were_attached = set(), set(self.attached)
            self.publisher.publish(scene)

    def whole(self):
        with self._lock:
            scene = self._scene(is_diff=False)
            scene.world.collision_objects = list(self.world.values())
            scene.robot_state.attached_collision_objects = list(self.attached.values())
            return scene

    def _scene(self, is_diff):
        scene = PlanningScene(is_diff=is_diff)
        scene.robot_state.is_diff, scene.robot_state.joint_state.header.frame_id = is_diff, FRAME
        return scene

    def _get(self, request, response):
        if request.components.components == PlanningSceneComponents.WORLD_OBJECT_NAMES:
            response.scene.world.collision_objects = [CollisionObject(id=name) for name in list(self.world)]
        else:
            response.scene = self.whole()
        return response

    def _apply(self, request, response):
        with self._lock:
            response.success = True
            for each in request.scene.robot_state.attached_collision_objects:
                self.detach(each.object.id, pinocchio.SE3.Identity())
            for each in request.scene.world.collision_objects:
                self.applied.append(each)
                if each.operation == CollisionObject.ADD:
                    self.add(each)
                elif each.id not in self.world:
                    response.success = False
                elif each.operation == CollisionObject.REMOVE:
                    self.remove(each.id)
                else:
                    self.add(moved := copy.deepcopy(self.world[each.id]))
                    moved.pose = each.pose
        return response


def _pose(transform):
    return pose(*pinocchio.SE3ToXYZQUAT(transform))


@functools.cache
def _panda():
    model = pinocchio.buildModelFromUrdf(str(PANDA))
    return model, model.createData(), model.getFrameId(HAND)


def _hand(joints):
    model, data, frame = _panda()
    pinocchio.framesForwardKinematics(model, data, np.array([*joints, 0, 0]))
    return data.oMf[frame].copy()


def _joints_for(position):
    """With the hand pointing down. Always from the same seed, or the elbow would wander."""
    joints = READY
    (model, data, frame), goal = _panda(), pinocchio.SE3(np.diag([1.0, -1.0, -1.0]), position)
    for _ in range(6):
        error = pinocchio.log6(_hand(joints).actInv(goal)).vector
        jacobian = pinocchio.computeFrameJacobian(model, data, np.array([*joints, 0, 0]), frame)[:, :7]
        joints = joints + np.linalg.pinv(jacobian) @ error
    return joints


def panda_arguments(graph):
    """For `pose_sim run`. As in the Panda's package, the gripper's controller has only its defaults."""
    arm = {"joints": ARM, "allow_nonzero_velocity_at_trajectory_end": True}
    controllers = parameter_file({"arm": (TRAJECTORY, arm), "hand": (GRIPPER, {"joint": FINGER})})
    return ["--planning-scene", "--controllers", graph.file("controllers.yaml", yaml.safe_dump(controllers))]


def panda_config(**objects):
    joints = {name: {"initial_position": float(start)} for name, start in zip(ARM, READY, strict=True)}
    return {"joints": joints, "objects": objects}


class Picker:
    """Sends the goals that move_group would. `run` lets seconds pass, and returns the state."""

    def __init__(self, graph, move_group, run):
        self._graph, self._move_group, self.run = graph, move_group, run
        self._arm = action_client(graph, FollowJointTrajectory, "arm/follow_joint_trajectory")
        self._hand = action_client(graph, GripperCommand, "hand/gripper_cmd")
        self.state = run(0.01)

    @property
    def joints(self):
        return np.array([by_name(self.state)[name] for name in ARM])

    @property
    def hand(self):
        return _hand(self.joints)

    def start(self, *position, duration=0.6):
        """A straight line. The future of its result."""
        start, points = self.hand.translation, []
        for share in np.linspace(0, 1, 9)[1:]:
            joints = _joints_for(start + (position - start) * share**2 * (3 - 2 * share))
            points.append((share * duration, joints))
        speeds = np.gradient([self.joints, *(joints for _, joints in points)], duration / 8, axis=0)[1:]
        speeds[-1] = 0
        points = [(*point, speed) for point, speed in zip(points, speeds, strict=True)]
        return self._send(self._arm, FollowJointTrajectory.Goal(trajectory=trajectory(ARM, points)))

    def finish(self, result, duration=0.7):
        self.state = self.run(duration)
        return self._graph.result(result)

    def move(self, *position):
        assert self.finish(self.start(*position)).status == GoalStatus.STATUS_SUCCEEDED

    def grip(self, position, effort=0.0, duration=0.7):
        goal = GripperCommand.Goal()
        goal.command.position, goal.command.max_effort = position, effort
        return self.finish(self._send(self._hand, goal), duration)

    def reach(self, name):
        x, y, z = self._move_group.position(name)
        self.move(x, y, z + 0.1)
        self.move(x, y, z)

    def attach(self, name):
        self._move_group.attach(name, HAND, self.hand)

    def detach(self, name):
        self._move_group.detach(name, self.hand)

    def _send(self, client, goal):
        self._graph.wait(client.server_is_ready, "the controller")
        return self._graph.result(client.send_goal_async(goal)).get_result_async()
