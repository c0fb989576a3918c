"""The node on the small robot, with one controller of each kind, and calls to them."""

import re

import yaml
from action_msgs.msg import GoalStatus
from control_msgs import action, msg
from controller_manager_msgs.srv import ListControllers, SwitchController
from moveit.client import action_client
from moveit.rig import ARM, ROBOT
from ros.stepped import Stepped
from std_srvs.srv import Trigger
from support.graph import trajectory

from pose_sim.control.controllers.type_names import BROADCASTER, GRIPPER, PARALLEL_GRIPPER, TRAJECTORY

SUCCEEDED, CANCELED = GoalStatus.STATUS_SUCCEEDED, GoalStatus.STATUS_CANCELED
ABORTED = GoalStatus.STATUS_ABORTED
SWEEP = [(1, (1, -1))]
CONTROLLERS = {
    "arm": (TRAJECTORY, {"joints": list(ARM)}),
    "hand": (GRIPPER, {"joint": "finger"}),
    "parallel": (PARALLEL_GRIPPER, {"joint": "finger"}),
    "servo": ("velocity_controllers/JointGroupVelocityController", {"joints": list(ARM)}),
    "gpio": ("vendor/GPIOController", {}),
    "joint_state_broadcaster": (BROADCASTER, {}),
}


def parameter_file(controllers, **manager):
    """The data of ros2_control's file, for each controller's type and parameters."""
    types = {name: {"type": kind} for name, (kind, _) in controllers.items()}
    sections = {"controller_manager": types | manager} | {
        name: keys for name, (_, keys) in controllers.items()
    }
    return {name: {"ros__parameters": keys} for name, keys in sections.items()}


class Served(Stepped):
    def __init__(self, graph, controllers=CONTROLLERS, manager=None, **parameters):
        text = yaml.safe_dump(parameter_file(controllers, **(manager or {})), sort_keys=False)
        super().__init__(
            graph, ROBOT, args=["--controllers", graph.file("controllers.yaml", text)], **parameters
        )
        self._clients = {}

    def send_goal(self, action_type, name, goal, feedback=None):
        """The goal's handle, with the future of its result as `ended`."""
        if name not in self._clients:
            self._clients[name] = action_client(self.graph, action_type, name)
        self.graph.wait(self._clients[name].server_is_ready, name)
        listener = None if feedback is None else lambda message: feedback.append(message.feedback)
        handle = self.graph.result(self._clients[name].send_goal_async(goal, listener))
        handle.ended = handle.get_result_async() if handle.accepted else None
        return handle

    def follow(self, points, names=ARM, feedback=None, **fields):
        goal = action.FollowJointTrajectory.Goal(trajectory=trajectory(names, points), **fields)
        return self.send_goal(action.FollowJointTrajectory, "arm/follow_joint_trajectory", goal, feedback)

    def grip(self, position, max_effort=0.0):
        goal = action.GripperCommand.Goal(
            command=msg.GripperCommand(position=position, max_effort=max_effort)
        )
        return self.send_goal(action.GripperCommand, "hand/gripper_cmd", goal)

    def ending(self, handle):
        """A trajectory goal's status and error code."""
        status, result = self.outcome(handle)
        return status, result.error_code

    def outcome(self, handle):
        """The status and the result."""
        response = self.graph.result(handle.ended)
        return response.status, response.result

    def switch(self, activate=(), deactivate=(), strictness=SwitchController.Request.STRICT):
        request = SwitchController.Request(
            activate_controllers=list(activate),
            deactivate_controllers=list(deactivate),
            strictness=strictness,
        )
        return self.graph.call(SwitchController, "controller_manager/switch_controller", request)

    def controllers(self):
        listed = self.graph.call(ListControllers, "controller_manager/list_controllers").controller
        return {controller.name: controller for controller in listed}

    def restore(self):
        """Makes it as it was at the start, but for the time."""
        assert self.switch(["arm", "hand"], strictness=SwitchController.Request.FORCE_AUTO).ok
        assert self.graph.call(Trigger, "pose_sim/reset").success

    def logged(self, pattern):
        self.graph.wait(lambda: re.search(pattern, self.process.output), f"{pattern!r} in the log")
