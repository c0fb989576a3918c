"""From a declaration to a controller, and what a user should hear about the result."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import partial

from pose_sim.control.controllers.bases.advice import base_shortcomings
from pose_sim.control.controllers.bases.controller import BaseController
from pose_sim.control.controllers.bases.kinds import DRIVES
from pose_sim.control.controllers.broadcaster import Broadcaster
from pose_sim.control.controllers.chaining.admittance_controller import AdmittanceController
from pose_sim.control.controllers.chaining.passthrough import PassthroughController
from pose_sim.control.controllers.chaining.pid_controller import PidController
from pose_sim.control.controllers.controller import Controller
from pose_sim.control.controllers.forward import ForwardController
from pose_sim.control.controllers.gripper import GripperController
from pose_sim.control.controllers.hardware import Hardware
from pose_sim.control.controllers.parameters import Declaration, require_ros_name
from pose_sim.control.controllers.sensor_broadcasters import ForceTorqueBroadcaster, ImuBroadcaster
from pose_sim.control.controllers.trajectory_controller import TrajectoryController
from pose_sim.control.controllers.type_names import BROADCASTER, GRIPPER, PARALLEL_GRIPPER, TRAJECTORY
from pose_sim.errors import ConfigError, PoseSimError
from pose_sim.model import Model

TYPES: Mapping[str, Callable[[Declaration, Hardware], Controller]] = {
    TRAJECTORY: TrajectoryController,
    GRIPPER: GripperController,
    "effort_controllers/GripperActionController": GripperController,
    PARALLEL_GRIPPER: GripperController,
    "forward_command_controller/ForwardCommandController": ForwardController,
    "position_controllers/JointGroupPositionController": partial(ForwardController, interface="position"),
    "velocity_controllers/JointGroupVelocityController": partial(ForwardController, interface="velocity"),
    "effort_controllers/JointGroupEffortController": partial(ForwardController, interface="effort"),
    BROADCASTER: Broadcaster,
    "force_torque_sensor_broadcaster/ForceTorqueSensorBroadcaster": ForceTorqueBroadcaster,
    "imu_sensor_broadcaster/IMUSensorBroadcaster": ImuBroadcaster,
    "admittance_controller/AdmittanceController": AdmittanceController,
    "pid_controller/PidController": PidController,
    "passthrough_controller/PassthroughController": PassthroughController,
    **{name: partial(BaseController, kind) for name, kind in DRIVES.items()},
}


def build(declaration: Declaration, hardware: Hardware) -> Controller:
    """A vendor's type is served as the standard one whose class name is part of its own."""
    require_ros_name(declaration.name)
    if declaration.fault or not declaration.type:
        raise ConfigError(declaration.fault or "it has no type.")
    for name, builder in TYPES.items():
        if name.partition("/")[2] in declaration.type:
            return builder(declaration, hardware)
    raise ConfigError(f"its type, {declaration.type}, is not one that the simulator has.")


def build_for_moveit(declaration: Declaration, hardware: Hardware) -> tuple[Controller, str]:
    """As declared if MoveIt can call that. Otherwise as MoveIt's list describes it, with the reason."""
    try:
        called = build(declaration.called, hardware) if declaration.called else None
    except PoseSimError:
        called = None
    if called is None:
        return build(declaration, hardware), ""
    try:
        declared = build(declaration, hardware)
    except PoseSimError as error:
        return called, str(error)
    if declared.action_type != called.action_type:
        return called, f"a {declared.type} does not take MoveIt's {called.action_type} goals."
    return declared, ""


def shortcomings(controller: Controller, model: Model) -> Iterator[str]:
    """Where it will not do what its file intends."""
    settings = model.settings.joints
    joints = [model.joint[name] for name in controller.commanded if name in model.joint]
    if followers := [joint.name for joint in joints if joint.mimic]:
        yield f"commands {', '.join(followers)} in vain: a mimic joint follows its leader alone."
    gains = {joint.name: settings[joint.name] for joint in joints if not joint.mimic}
    passive = [name for name, own in gains.items() if not (own.stiffness or own.damping)]
    writes = isinstance(controller, ForwardController | PidController | PassthroughController)
    if passive and not (writes and "effort" in controller.command_interfaces):
        yield f"commands {', '.join(passive)} in vain: there is no drive. Configure its gains."
    for sensor in controller.sensors:
        yield from sensor.remarks
    chained = controller.declaration.parameters.get("command_joints")
    if isinstance(chained, list) and (
        absent := [name for name in chained if name not in controller.commanded]
    ):
        yield f"is not chained, since no controller here has {absent[0]}. It commands the joints' own drives."
    if (
        controller.action_type
        and controller.outlet.following
        and "position" not in controller.command_interfaces
    ):
        yield "passes on no positions, and its gains close no loop here. Chain it through positions."
    if isinstance(controller, Broadcaster) and controller.absent_interfaces:
        yield f"leaves out {', '.join(controller.absent_interfaces)}, which no joint has here."
    if isinstance(controller, BaseController):
        yield from base_shortcomings(controller, model)
