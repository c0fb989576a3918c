"""Given the same encoders and commands, each drive does what the real controller was recorded doing."""

import json

import numpy as np
import pytest
from support.files import REFERENCE

from pose_sim.control.controllers.bases.kinds import DRIVES
from pose_sim.control.controllers.bases.odometry import Twist
from pose_sim.control.controllers.bases.reference import Reference
from pose_sim.control.controllers.parameters import Declaration


def differences(trace):
    """The largest among the commands, and among the odometry's pose and twist."""
    drive, period = (
        DRIVES[trace["type"]](Declaration("base", trace["type"], trace["parameters"])),
        trace["period"],
    )
    assert [*drive.wheels, *drive.steering] == [claim.partition("/")[0] for claim in trace["claims"]]
    reference, worst = Reference(drive.wiring), np.zeros(2)
    drive.start(np.zeros(len(trace["claims"])))
    for cycle, (sent, positions, velocities, commands, odometry) in enumerate(trace["cycles"]):
        now = cycle * period
        if sent:
            reference.set(Twist(*sent), now, now)
        drive.cycle(reference.take(now), np.array(positions), np.array(velocities), period)
        ours = [*drive.odometry.pose[[0, 1, 5, 6]], *drive.odometry.twist]
        errors = [np.abs(drive.commands - commands).max(), np.abs(np.subtract(ours, odometry)).max()]
        worst = np.maximum(worst, errors)
    return worst


@pytest.mark.parametrize(
    "name",
    [
        "diff_drive",
        "diff_drive_velocity_feedback",
        "diff_drive_open_loop",
        "mecanum",
        "bicycle",
        "tricycle_steering",
        "ackermann",
        "ackermann_open_loop",
        "tricycle",
    ],
)
def test_commands_and_odometry_are_the_real_controllers(name):
    commands, odometry = differences(json.loads((REFERENCE / "bases" / f"{name}.json").read_text()))

    # A trace has nine decimals. tricycle_controller's limits remember their past in float32.
    assert commands < (1e-4 if name == "tricycle" else 1e-9)
    assert odometry < 1e-9
