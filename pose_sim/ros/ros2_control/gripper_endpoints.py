"""The gripper controllers' actions."""

from functools import partial
from typing import Any

from control_msgs import action
from sensor_msgs.msg import JointState

from pose_sim.control.controllers.controller import Result
from pose_sim.control.controllers.gripper import Grip, GripperController
from pose_sim.errors import CommandError
from pose_sim.ros.ros2_control.endpoints import ControllerAction


class GripperAction(ControllerAction[Grip]):
    action_type = action.GripperCommand
    _controller: GripperController

    def start(self, request: Any) -> Grip:
        return self._loop.call(
            partial(self._controller.start, request.command.position, request.command.max_effort)
        )

    def feedback_message(self, goal: Grip) -> Any:
        return self.action_type.Feedback(**self._fields(goal))

    def result_message(self, goal: Grip, result: Result) -> Any:
        return self.action_type.Result(**self._fields(goal), stalled=goal.stalled, reached_goal=goal.reached)

    def _fields(self, goal: Grip) -> dict[str, Any]:
        return {"position": goal.reading.position, "effort": goal.reading.effort}


class ParallelGripperAction(GripperAction):
    action_type = action.ParallelGripperCommand

    def start(self, request: Any) -> Grip:
        command = request.command
        if len(command.position) != 1:
            raise CommandError(f"It has {len(command.position)} positions, and must have exactly one.")
        limits = (values[0] if values else 0.0 for values in (command.effort, command.velocity))
        return self._loop.call(partial(self._controller.start, command.position[0], *limits))

    def _fields(self, goal: Grip) -> dict[str, Any]:
        values = {field: [value] for field, value in goal.reading._asdict().items()}
        return {"state": JointState(name=list(self._controller.joints), **values)}
