"""The topics of the chainable controllers."""

from collections.abc import Callable
from functools import partial
from typing import Any

from control_msgs import msg
from rclpy.node import Node

from pose_sim.control.controllers.chaining.pid_controller import PidController
from pose_sim.ros.node.inbox import Inbox
from pose_sim.ros.node.loop import Job, Loop
from pose_sim.ros.node.messages import to_stamp
from pose_sim.ros.ros2_control.endpoints import StateTopic


class PidTopics(StateTopic):
    def __init__(self, controller: PidController, node: Node, loop: Loop, inbox: Inbox) -> None:
        super().__init__(node, msg.MultiDOFStateStamped, controller.topics["controller_state"])
        self._controller, self._loop = controller, loop
        takers = {"reference": controller.set_reference}
        if controller.is_told_its_state:
            takers["measured_state"] = controller.set_state
        self.subscriptions = [
            inbox.subscribe(msg.MultiDOFCommand, controller.topics[name], partial(_read_dofs, take))
            for name, take in takers.items()
        ]

    def message(self) -> Any:
        pid, message = self._controller, msg.MultiDOFStateStamped()
        message.header.stamp = to_stamp(self._loop.stamp())
        columns = (table.T.tolist() for table in (pid.reference, pid.feedback, pid.error, pid.output))
        for name, reference, feedback, error, output in zip(pid.names, *columns, strict=True):
            state = msg.SingleDOFState(name=name, time_step=pid.elapsed, output=output)
            state.reference, state.feedback, state.error = reference[0], feedback[0], error[0]
            if len(feedback) > 1:
                state.feedback_dot, state.error_dot = feedback[1], error[1]
            message.dof_states.append(state)
        return message


def _read_dofs(take: Callable[..., None], message: Any) -> Job:
    return partial(take, message.dof_names, message.values, message.values_dot)
