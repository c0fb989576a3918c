"""The `compare_node` executable: the simulation beside a running robot. Nothing it publishes is a command."""

import logging
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory

from pose_sim.calibration.compare.divergence import Divergence
from pose_sim.calibration.compare.feed import Command
from pose_sim.calibration.compare.shadow import Sample, Shadow
from pose_sim.control.setpoints.track import LARGEST_VALUE
from pose_sim.errors import CommandError, ConfigError, PoseSimError
from pose_sim.model import load_model
from pose_sim.recordings import messages
from pose_sim.recordings.log import COMMANDS, MEASUREMENTS, Key, logged_joints
from pose_sim.ros.compare_options import COMPARE_OPTIONS
from pose_sim.ros.compat import unpacking
from pose_sim.ros.node.options import declare_options, xacro_arguments
from pose_sim.ros.node.outputs import JointPublisher
from pose_sim.ros.node.process import LoopNode, run_node

logger = logging.getLogger(__name__)

# Best effort, so that a stall here can never hold up the robot's own publishers.
_LISTEN = QoSProfile(depth=500, reliability=ReliabilityPolicy.BEST_EFFORT)
_TICK = 0.04  # Seconds.
_REPORT_PERIOD = 1.0
_SILENCE = 2.0
_QUIET = 5.0  # Before another refusal from the same source is logged.


class CompareNode(LoopNode):
    """Callbacks check a message and queue it. A timer on the same thread does the simulating."""

    def __init__(self) -> None:
        super().__init__("pose_sim_compare")
        options = self._options = declare_options(self, COMPARE_OPTIONS)
        self.add_on_set_parameters_callback(self._on_set)
        if bool(options["robot"]) == bool(options["robot_description"]):
            raise ConfigError("Give either the parameter robot or robot_description.")
        robot, arguments = (
            options["robot"] or options["robot_description"],
            xacro_arguments(options["xacro_args"]),
        )
        model = self._model = load_model(robot, options["config"] or None, xacro_args=arguments)
        self._shadow, self._divergence = Shadow(model, options["time_offset"]), Divergence(model)
        self._divergence.allow(options["position_tolerance"], options["effort_tolerance"])
        self._names = logged_joints(model)
        self._dofs = [model.dofs[name].start for name in self._names]
        self._unusable = (0.0, "")  # Until when the robot's messages count as that, and why.
        self._measured_at: float | None = None
        self._reported: tuple[float, Any] = (0.0, None)
        self._refused, self._quiet_until = 0, dict[str, float]()

        self._simulated = JointPublisher(self, "~/simulated", self._names)
        self._errors = self.create_publisher(JointState, "~/error", 250)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._listen(JointState, "~/measured", self._measured)
        self._listen(JointState, "~/joint_commands", self._joint_commands)
        self._listen(JointTrajectory, "~/joint_trajectory", self._joint_trajectory)
        try:
            from control_msgs.msg import JointTrajectoryControllerState
        except ImportError:
            logger.warning("control_msgs is not installed, so there is no ~/controller_state.")
        else:
            self._listen(JointTrajectoryControllerState, "~/controller_state", self._controller_state)
        self.create_timer(_TICK, self._tick, clock=Clock(clock_type=ClockType.STEADY_TIME))
        logger.info("Ready to simulate %s beside the robot.", model.name)

    def _on_set(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            self._options |= {
                p.name: COMPARE_OPTIONS[p.name].parse(p.name, p.value)
                for p in parameters
                if p.name in COMPARE_OPTIONS
            }
        except PoseSimError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self._divergence.allow(self._options["position_tolerance"], self._options["effort_tolerance"])
        return SetParametersResult(successful=True)

    def _listen(self, message_type: type, topic: str, read: Callable[[Any, int, int], None]) -> None:
        def receive(message: Any, info: Mapping[str, int]) -> None:
            try:
                read(
                    message,
                    messages.nanoseconds(message.header.stamp),
                    info["received_timestamp"] or time.time_ns(),
                )
            except PoseSimError as error:
                self._refuse(topic, error)

        self.create_subscription(message_type, topic, unpacking(receive), _LISTEN)

    def _refuse(self, source: str, error: Exception) -> None:
        self._refused += 1
        if time.monotonic() >= self._quiet_until.get(source, 0.0):
            self._quiet_until[source] = time.monotonic() + _QUIET
            logger.warning("Ignored %s: %s", source, error)

    def _own(self, values: Mapping[Key, float], names: Iterable[str]) -> dict[Key, float]:
        """Those of the robot's own joints. Hardware often reports others beside them."""
        self._require_joint(names)
        own = {key: value for key, value in values.items() if key[0] in self._names}
        if any(abs(value) > LARGEST_VALUE for value in own.values()):
            raise CommandError(f"The message holds a value beyond {LARGEST_VALUE:g}.")
        return own

    def _require_joint(self, names: Iterable[str]) -> None:
        if not any(name in self._names for name in names):
            raise CommandError(f"None of {list(names)} is a joint of {self._model.name}.")

    def _measured(self, message: Any, stamp: int, arrival: int) -> None:
        values = self._own(messages.measurements(message), message.name)
        self._shadow.feed.measure(values, stamp or arrival, arrival)
        self._measured_at = time.monotonic()

    def _joint_commands(self, message: Any, stamp: int, arrival: int) -> None:
        values = self._own(messages.commands(message, self._model), message.name)
        self._shadow.feed.commands.append(Command(stamp, arrival, messages.JOINT_STATE, values))

    def _joint_trajectory(self, message: Any, stamp: int, arrival: int) -> None:
        self._require_joint(message.joint_names)
        own = {name: points for name, points in messages.trajectory(message).items() if name in self._names}
        self._shadow.feed.commands.append(Command(stamp, arrival, messages.TRAJECTORY, trajectories=own))

    def _controller_state(self, message: Any, stamp: int, arrival: int) -> None:
        values = self._own(messages.controller_state(message), message.joint_names)
        if not (references := {key: value for key, value in values.items() if key[1] in COMMANDS}):
            raise CommandError("The reference has no positions.")
        self._shadow.feed.commands.append(Command(stamp, arrival, messages.CONTROLLER_STATE, references))

    def _tick(self) -> None:
        timing = self._options["timing_tolerance"]
        try:
            samples = self._shadow.catch_up(time.time_ns(), timing)
        except PoseSimError as error:
            samples, self._unusable = [], (time.monotonic() + _SILENCE, str(error))
            self._refuse("the last messages", error)
        for sample in samples:
            self._divergence.add(sample, max(timing - abs(self._shadow.offset.drift), 0.0))
            self._publish(sample)
        now, state = time.monotonic(), (self._divergence.parted.tolist(), self._status()[0])
        if state != self._reported[1] or now - self._reported[0] >= _REPORT_PERIOD:
            self._reported = now, state
            self._report()

    def _publish(self, sample: Sample) -> None:
        self._simulated.publish(sample.stamp, *sample.simulated[:, self._dofs])
        if self._errors.get_subscription_count():
            errors = sample.error[:, self._dofs]
            measured = ~np.isnan(errors[0])
            message = JointState(
                name=[name for name, known in zip(self._names, measured, strict=True) if known]
            )
            message.header.stamp.sec, message.header.stamp.nanosec = divmod(sample.stamp, 1_000_000_000)
            for field, row in zip(MEASUREMENTS, errors[:, measured], strict=True):
                if np.isfinite(row).any():
                    setattr(message, field, row.tolist())
            self._errors.publish(message)

    def _status(self) -> tuple[bytes, str]:
        if self._measured_at is None:
            return DiagnosticStatus.OK, "Waiting for the first measurement."
        if time.monotonic() - self._measured_at > _SILENCE:
            return DiagnosticStatus.STALE, "Measurements have stopped."
        if time.monotonic() < self._unusable[0]:
            return DiagnosticStatus.WARN, f"The messages cannot be compared: {self._unusable[1]}"
        complaints = [
            f"the {quantity} of {name} by {self._divergence.errors[row, dof]:.3g}"
            for row, quantity in enumerate(("position", "effort"))
            for name, dof in zip(self._names, self._dofs, strict=True)
            if self._divergence.parted[row, dof]
        ]
        if complaints:
            return (
                DiagnosticStatus.WARN,
                f"The robot has parted from the simulation: {', '.join(complaints)}.",
            )
        if self._shadow.offset.is_sought:
            return DiagnosticStatus.OK, "Seeking the offset between the clocks of commands and measurements."
        return DiagnosticStatus.OK, " ".join(self._shadow.remarks) or "The robot and the simulation agree."

    def _report(self) -> None:
        values = {"ignored_messages": str(self._refused), "time_offset": f"{self._shadow.offset.value:z.4f}"}
        for kind, table in (("error", self._divergence.errors), ("tolerance", self._divergence.tolerances)):
            for quantity, row in zip(("position", "effort"), table[:, self._dofs], strict=True):
                values |= {
                    f"{name}/{quantity}_{kind}": f"{x:.3g}" for name, x in zip(self._names, row, strict=True)
                }
        level, text = self._status()
        if level == DiagnosticStatus.WARN:
            self.get_logger().warning(text, throttle_duration_sec=10.0)
        status = DiagnosticStatus(
            level=level,
            name=f"{self.get_fully_qualified_name().lstrip('/')}: agreement",
            message=text,
            hardware_id=self._model.name,
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(message)


def main() -> int:
    return run_node(CompareNode, sys.argv[1:])
