"""The `compare_node` executable: the simulation beside a running robot. Nothing it publishes is a command."""

import logging
import sys
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory

from pose_sim.analysis.arrays import stacked
from pose_sim.analysis.friction import largest_frictions
from pose_sim.calibration.compare.divergence import Divergence, Thresholds
from pose_sim.calibration.compare.shadow import Command, Measurement, Sample, Shadow
from pose_sim.calibration.replay import per_dof, without_noise
from pose_sim.control.direct import spread
from pose_sim.control.setpoints.spline import Indices
from pose_sim.control.setpoints.track import LARGEST_VALUE, Samples
from pose_sim.errors import CommandError, ConfigError, PoseSimError
from pose_sim.model import load_model
from pose_sim.recordings.log import MEASUREMENTS
from pose_sim.ros.compare_options import COMPARE_OPTIONS
from pose_sim.ros.compat import unpacking
from pose_sim.ros.node.messages import joint_samples, nanoseconds
from pose_sim.ros.node.options import declare_options, xacro_arguments
from pose_sim.ros.node.outputs import JointPublisher
from pose_sim.ros.node.process import LoopNode, run_node
from pose_sim.rotations import Array
from pose_sim.simulator import Simulator

logger = logging.getLogger(__name__)

# Best effort, so that a stall here can never hold up the robot's own publishers.
_LISTEN = QoSProfile(depth=500, reliability=ReliabilityPolicy.BEST_EFFORT)
_TICK = 0.01  # Seconds.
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
        sim = Simulator(
            without_noise(load_model(robot, options["config"] or None, xacro_args=arguments)), device="cpu"
        )
        self._model, self._shadow = sim.model, Shadow(sim, partial(self._refuse, "a command"))
        self._commander = self._shadow.commander
        self._commander.prepare()
        self._names = [joint.name for joint in sim.model.movable_joints if joint.dof_count == 1]
        self._dofs = self._commander.dofs(self._names)
        self._divergence = Divergence(
            np.abs(stacked(largest_frictions(sim.model)) * per_dof(sim.model, "effort_sensor.scale"))[0, 0]
        )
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
        logger.info("Ready to simulate %s beside the robot.", sim.model.name)

    def _on_set(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            self._options |= {
                p.name: COMPARE_OPTIONS[p.name].parse(p.name, p.value)
                for p in parameters
                if p.name in COMPARE_OPTIONS
            }
        except PoseSimError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _listen(self, message_type: type, topic: str, read: Callable[[Any, int, int], None]) -> None:
        def receive(message: Any, info: Mapping[str, int]) -> None:
            try:
                read(message, nanoseconds(message.header.stamp), info["received_timestamp"] or time.time_ns())
            except PoseSimError as error:
                self._refuse(topic, error)

        self.create_subscription(message_type, topic, unpacking(receive), _LISTEN)

    def _refuse(self, source: str, error: Exception) -> None:
        self._refused += 1
        if time.monotonic() >= self._quiet_until.get(source, 0.0):
            self._quiet_until[source] = time.monotonic() + _QUIET
            logger.warning("Ignored %s: %s", source, error)

    def _known(self, names: list[str], rows: list[Array]) -> tuple[Indices, Array]:
        """The DoFs and the columns of the robot's own joints. Hardware often reports others beside them."""
        own = [index for index, name in enumerate(names) if name in self._names]
        values = np.array(rows)[:, own]
        if not own:
            raise CommandError(f"None of {names} is a joint of {self._model.name}.")
        if (np.abs(values) > LARGEST_VALUE).any():
            raise CommandError(f"The message holds a value beyond {LARGEST_VALUE:g}.")
        return self._commander.dofs([names[index] for index in own]), values

    def _fields(self, message: Any) -> tuple[Indices, Array]:
        rows = [spread(self._model, message.name, field, getattr(message, field)) for field in MEASUREMENTS]
        return self._known(message.name, rows)

    def _measured(self, message: Any, stamp: int, arrival: int) -> None:
        dofs, values = self._fields(message)
        state = np.full((3, self._model.num_dofs), np.nan)
        state[:, dofs] = values
        self._shadow.measurements.append(Measurement(stamp or arrival, arrival, state))
        self._measured_at = time.monotonic()

    def _joint_commands(self, message: Any, stamp: int, arrival: int) -> None:
        dofs, (positions, velocities, efforts) = self._fields(message)
        self._shadow.commands.append(
            Command(stamp, arrival, partial(self._commander.command, dofs, positions, velocities, efforts))
        )

    def _joint_trajectory(self, message: Any, stamp: int, arrival: int) -> None:
        samples = joint_samples(message)
        dofs, columns = self._known(message.joint_names, [np.arange(len(message.joint_names), dtype=float)])
        self._queue_samples(
            dofs, samples.columns(columns[0].astype(np.intp)), stamp, arrival, interpolated=False
        )

    def _controller_state(self, message: Any, stamp: int, arrival: int) -> None:
        reference = spread(self._model, message.joint_names, "position", message.reference.positions)
        dofs, positions = self._known(message.joint_names, [reference])
        if np.isnan(positions).any():
            raise CommandError("The reference has no position for some joints.")
        self._queue_samples(dofs, Samples(np.zeros(1), positions), stamp, arrival, interpolated=True)

    def _queue_samples(
        self, dofs: Indices, samples: Samples, stamp: int, arrival: int, *, interpolated: bool
    ) -> None:
        def apply(start: float) -> None:
            self._commander.sample(dofs, samples.delayed(start))

        self._shadow.commands.append(Command(stamp, arrival, apply, interpolated))

    def _tick(self) -> None:
        thresholds = Thresholds(
            *(self._options[f"{name}_tolerance"] for name in ("position", "effort", "timing"))
        )
        for sample in self._shadow.catch_up(time.time_ns()):
            self._divergence.add(sample, thresholds)
            self._publish(sample)
        now, parted = time.monotonic(), self._divergence.parted[:, self._dofs].tolist()
        if parted != self._reported[1] or now - self._reported[0] >= _REPORT_PERIOD:
            self._reported = now, parted
            self._report(parted)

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
                if np.isfinite(row).all():
                    setattr(message, field, row.tolist())
            self._errors.publish(message)

    def _report(self, parted: list[list[bool]]) -> None:
        values, complaints = {"ignored_messages": str(self._refused)}, []
        for quantity, errors, flags in zip(
            ("position", "effort"), self._divergence.errors[:, self._dofs], parted, strict=True
        ):
            for name, error, flag in zip(self._names, errors, flags, strict=True):
                values[f"{name}/{quantity}_error"] = f"{error:.3g}"
                complaints += [f"the {quantity} of {name} by {error:.3g}"] * flag
        level, text = DiagnosticStatus.OK, "The robot and the simulation agree."
        if self._measured_at is None:
            text = "Waiting for the first measurement."
        elif time.monotonic() - self._measured_at > _SILENCE:
            level, text = DiagnosticStatus.STALE, "Measurements have stopped."
        elif complaints:
            level, text = (
                DiagnosticStatus.WARN,
                f"The robot has parted from the simulation: {', '.join(complaints)}.",
            )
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
