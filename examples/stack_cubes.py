#!/usr/bin/env python3
"""Stacks one cube on another, through MoveIt's own action and planning scene.

    ros2 launch pose_sim moveit.launch.py planning_scene:=true
    python3 examples/stack_cubes.py

For the Panda, launch with moveit_config:=moveit_resources_panda_moveit_config, and pass `panda`.
Nothing here knows of the simulator. For a robot of your own, add a line to ROBOTS.
"""

import argparse
import math
import sys
import time
from typing import NamedTuple

import rclpy
from geometry_msgs.msg import Point, Pose, Quaternion
from moveit_msgs import msg
from moveit_msgs.action import MoveGroup
from moveit_msgs.srv import ApplyPlanningScene, GetPlanningScene
from rclpy.action import ActionClient
from sensor_msgs.msg import JointState
from shape_msgs.msg import SolidPrimitive


class Robot(NamedTuple):
    base: str
    arm: str
    """The planning group."""
    tip: str
    """Its last link, whose z points out of the gripper."""
    reach: float
    """From there to between the fingertips, in metres."""
    turn: float
    """About the vertical, in radians, with which the fingers close along the base's x or y."""
    gripper: str
    finger_joint: str
    """Its position is half the opening."""
    fingers: tuple[str, ...]


ROBOTS = {
    "arm": Robot(
        "base_link", "arm", "tool", 0.0, math.pi,
        "gripper", "finger_joint", ("left_finger", "right_finger"),
    ),
    "panda": Robot(
        "panda_link0", "panda_arm", "panda_link8", 0.1034, -math.pi / 4,
        "hand", "panda_finger_joint1", ("panda_leftfinger", "panda_rightfinger"),
    ),
}  # fmt: skip

SIDE, TABLE_TOP, HOVER = 0.04, 0.1, 0.1
OPEN = 0.035
# The fingers press because they are asked to go further than they can. This is within the default
# goal_tolerance of ros2_controllers, so their goal succeeds even without allow_stalling.
CLOSED = SIDE / 2 - 0.008
SPEED, ACCELERATION = 0.3, 0.1
"""As shares of the limits."""
PATIENCE = 120.0


class MoveIt:
    def __init__(self, node, robot):
        self.node, self.robot, self.speeds = node, robot, None
        self._move = ActionClient(node, MoveGroup, "move_action")
        self._get = node.create_client(GetPlanningScene, "get_planning_scene")
        self._apply = node.create_client(ApplyPlanningScene, "apply_planning_scene")
        node.create_subscription(JointState, "joint_states", lambda m: setattr(self, "speeds", m.velocity), 1)
        self.wait(lambda: self.speeds, "joint_states")
        for is_ready in (
            self._move.server_is_ready,
            self._get.service_is_ready,
            self._apply.service_is_ready,
        ):
            self.wait(is_ready, "move_group")

    def wait(self, condition, what):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            if time.monotonic() > deadline:
                sys.exit(f"Gave up waiting for {what}.")
            rclpy.spin_once(self.node, timeout_sec=0.05)

    def result(self, future):
        self.wait(future.done, "move_group's answer")
        return future.result()

    def settle(self, seconds=0.3):
        """A gripper reports success within its tolerance, while its fingers still move."""
        start = time.monotonic()
        self.wait(lambda: time.monotonic() > start + seconds and max(map(abs, self.speeds)) < 1e-3, "rest")

    def scene(self):
        return self.result(self._get.call_async(GetPlanningScene.Request())).scene

    def position(self, name):
        found = next(each.pose.position for each in self.scene().world.collision_objects if each.id == name)
        return found.x, found.y, found.z

    def change(self, objects=(), attached=(), **fields):
        scene = msg.PlanningScene(is_diff=True, **fields)
        scene.world.collision_objects = list(objects)
        scene.robot_state = msg.RobotState(is_diff=True, attached_collision_objects=list(attached))
        if not self.result(self._apply.call_async(ApplyPlanningScene.Request(scene=scene))).success:
            sys.exit("move_group refused a change of its scene.")

    def box(self, name, sizes, position):
        shape = SolidPrimitive(type=SolidPrimitive.BOX, dimensions=list(sizes))
        box = msg.CollisionObject(id=name, pose=pose(position), primitives=[shape], primitive_poses=[Pose()])
        box.header.frame_id = self.robot.base
        return box

    def allow(self, name, others):
        """Lets a plan have these touch."""
        matrix = self.scene().allowed_collision_matrix
        names, rows = matrix.entry_names, matrix.entry_values
        for new in sorted({name, *others} - set(names)):
            names.append(new)
            rows.append(msg.AllowedCollisionEntry())
        for a, row in zip(names, rows, strict=True):
            old = [*row.enabled, *[False] * (len(names) - len(row.enabled))]
            row.enabled = [
                was or any({a, b} == {name, other} for other in others)
                for b, was in zip(names, old, strict=True)
            ]
        self.change(allowed_collision_matrix=matrix)

    def attach(self, name, operation=msg.CollisionObject.ADD):
        held = msg.CollisionObject(id=name, operation=operation)
        touching = list(self.robot.fingers)
        self.change(
            attached=[
                msg.AttachedCollisionObject(link_name=self.robot.tip, object=held, touch_links=touching)
            ]
        )

    def detach(self, name):
        self.attach(name, msg.CollisionObject.REMOVE)

    def grip(self, position):
        goal = msg.JointConstraint(
            joint_name=self.robot.finger_joint,
            position=position,
            tolerance_above=1e-4,
            tolerance_below=1e-4,
            weight=1.0,
        )
        self._execute(self.robot.gripper, msg.Constraints(joint_constraints=[goal]), pipeline_id="ompl")
        self.settle()

    def move(self, x, y, z):
        """Takes the fingertips there in a straight line, pointing down."""
        robot, half = self.robot, self.robot.turn / 2
        there = msg.PositionConstraint(link_name=robot.tip, weight=1.0)
        there.constraint_region.primitives = [SolidPrimitive(type=SolidPrimitive.SPHERE, dimensions=[1e-4])]
        there.constraint_region.primitive_poses = [pose((x, y, z + robot.reach))]
        down = msg.OrientationConstraint(link_name=robot.tip, weight=1.0)
        down.orientation = Quaternion(x=math.cos(half), y=math.sin(half), z=0.0, w=0.0)
        down.absolute_x_axis_tolerance = down.absolute_y_axis_tolerance = down.absolute_z_axis_tolerance = (
            1e-3
        )
        there.header.frame_id = down.header.frame_id = robot.base
        goal = msg.Constraints(position_constraints=[there], orientation_constraints=[down])
        self._execute(robot.arm, goal, pipeline_id="pilz_industrial_motion_planner", planner_id="LIN")
        self.settle(0.0)  # Pilz plans only from rest.

    def _execute(self, group, constraints, **planner):
        goal = MoveGroup.Goal()
        goal.request = request = msg.MotionPlanRequest(
            group_name=group, goal_constraints=[constraints], **planner
        )
        request.allowed_planning_time, request.start_state.is_diff = 10.0, True
        request.max_velocity_scaling_factor, request.max_acceleration_scaling_factor = SPEED, ACCELERATION
        scene = goal.planning_options.planning_scene_diff
        scene.is_diff = scene.robot_state.is_diff = True
        handle = self.result(self._move.send_goal_async(goal))
        if (
            code := self.result(handle.get_result_async()).result.error_code.val
        ) != msg.MoveItErrorCodes.SUCCESS:
            sys.exit(f"MoveIt failed to move {group}, with code {code}. Its log says why.")


def pose(position):
    x, y, z = position
    return Pose(position=Point(x=x, y=y, z=z))


def lay_table(moveit, cube=(0.45, -0.1), base=(0.45, 0.1)):
    height = TABLE_TOP + SIDE / 2
    table = moveit.box("table", (0.4, 0.6, 0.04), (0.5, 0.0, TABLE_TOP - 0.02))
    cubes = [moveit.box(name, [SIDE] * 3, (*at, height)) for name, at in (("cube", cube), ("base", base))]
    moveit.change([table, *cubes])
    moveit.allow("cube", ["table", "base", *moveit.robot.fingers])


def pick(moveit, name):
    x, y, z = moveit.position(name)
    moveit.grip(OPEN)
    moveit.move(x, y, z + HOVER)
    moveit.move(x, y, z)
    moveit.grip(CLOSED)
    moveit.attach(name)
    moveit.move(x, y, z + HOVER)


def place(moveit, name, on):
    x, y, z = moveit.position(on)
    z += SIDE + 0.0005  # It falls the rest, and is not pressed down.
    moveit.move(x, y, z + HOVER)
    moveit.move(x, y, z)
    moveit.grip(OPEN)
    moveit.detach(name)
    moveit.move(x, y, z + HOVER)
    moveit.settle()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("robot", nargs="?", choices=ROBOTS, default="arm")
    robot = ROBOTS[parser.parse_args(rclpy.utilities.remove_ros_args()[1:]).robot]
    rclpy.init()
    moveit = MoveIt(rclpy.create_node("stack_cubes"), robot)
    lay_table(moveit)
    pick(moveit, "cube")
    place(moveit, "cube", on="base")
    x, y, z = moveit.position("base")
    error = math.dist(moveit.position("cube"), (x, y, z + SIDE))
    print(f"MoveIt's scene has the cube {error * 1e3:.2f} mm from the top of the other.")
    return int(error > 0.003)


if __name__ == "__main__":
    sys.exit(main())
