"""The topics of the chainable controllers."""

from collections.abc import Callable
from functools import partial
from typing import Any

from control_msgs import msg
from geometry_msgs.msg import TransformStamped, TwistStamped, WrenchStamped
from rclpy.node import Node
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectoryPoint

from pose_sim import rotations
from pose_sim.control.controllers.chaining.admittance_controller import AdmittanceController
from pose_sim.control.controllers.chaining.pid_controller import PidController
from pose_sim.ros.node.inbox import Inbox
from pose_sim.ros.node.loop import Job, Loop
from pose_sim.ros.node.messages import to_header, to_quaternion, to_stamp, to_twist, to_wrench, wrench_of
from pose_sim.ros.node.outputs import to_transform
from pose_sim.ros.ros2_control.endpoints import StateTopic


class AdmittanceTopics(StateTopic):
    def __init__(self, controller: AdmittanceController, node: Node, loop: Loop, inbox: Inbox) -> None:
        super().__init__(node, msg.AdmittanceControllerState, controller.topics["status"])
        self._controller, self._loop = controller, loop
        self.subscriptions = [
            inbox.subscribe(JointTrajectoryPoint, controller.topics["joint_references"], self._read_point),
            inbox.subscribe(WrenchStamped, controller.topics["wrench_reference"], self._read_wrench),
        ]
        self._message = message = msg.AdmittanceControllerState()
        law = controller.law
        message.mass.data, message.damping.data = law.mass.tolist(), law.damping.tolist()
        message.stiffness.data = law.stiffness.tolist()
        message.selected_axes.data = law.selected.astype(int).tolist()
        message.ft_sensor_frame.data = law.sensor_frame

    def message(self) -> Any:
        message, law = self._message, self._controller.law
        header = to_header(self._loop.stamp(), law.base)
        offset = [*law.displacement[:3].tolist(), *rotations.exp(law.displacement[3:]).tolist()]
        message.admittance_position, message.ref_trans_base_ft = (
            TransformStamped(header=header, child_frame_id=frame, transform=to_transform(pose))
            for frame, pose in (
                ("admittance_offset", offset),
                (law.sensor_frame, law.base_from_reference.tolist()),
            )
        )
        message.rot_base_control = to_quaternion(law.base_from_control[3:])
        message.admittance_velocity = TwistStamped(header=header, twist=to_twist(law.velocity))
        message.admittance_acceleration = TwistStamped(header=header, twist=to_twist(law.acceleration))
        message.wrench_base = WrenchStamped(header=header, wrench=to_wrench(law.wrench))
        position, velocity, acceleration = law.joint_offset.tolist()
        message.joint_state = JointState(
            name=list(self._controller.joints), position=position, velocity=velocity, effort=acceleration
        )
        return message

    def _read_point(self, message: Any) -> Job:
        return partial(self._controller.set_positions, message.positions)

    def _read_wrench(self, message: Any) -> Job:
        return partial(self._controller.set_wrench, message.header.frame_id, wrench_of(message.wrench))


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
