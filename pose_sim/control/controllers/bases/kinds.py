"""The types of controller that drive a base."""

from collections.abc import Callable, Mapping
from functools import partial

from pose_sim.control.controllers.bases.differential import DifferentialDrive
from pose_sim.control.controllers.bases.drive import Drive
from pose_sim.control.controllers.bases.mecanum import MecanumDrive
from pose_sim.control.controllers.bases.steered import SteeredDrive
from pose_sim.control.controllers.bases.tricycle import TricycleDrive
from pose_sim.control.controllers.parameters import Declaration

DRIVES: Mapping[str, Callable[[Declaration], Drive]] = {
    "diff_drive_controller/DiffDriveController": DifferentialDrive,
    "mecanum_drive_controller/MecanumDriveController": MecanumDrive,
    "ackermann_steering_controller/AckermannSteeringController": partial(SteeredDrive, wheels=2, steering=2),
    "bicycle_steering_controller/BicycleSteeringController": partial(SteeredDrive, wheels=1, steering=1),
    "tricycle_steering_controller/TricycleSteeringController": partial(SteeredDrive, wheels=2, steering=1),
    "tricycle_controller/TricycleController": TricycleDrive,
}


def kind_of(declaration: Declaration) -> Callable[[Declaration], Drive] | None:
    """None if it is no base's. A vendor's type is the standard one whose class name is part of its own."""
    return next((kind for name, kind in DRIVES.items() if name.partition("/")[2] in declaration.type), None)
