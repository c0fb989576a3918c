"""Bases go where their wheels take them, and their odometry knows only the wheels."""

import math

import numpy as np
import pytest
from bases.cart import CORNERS, KINDS, kind
from bases.rig import Rig

from pose_sim.control.controllers.bases.odometry import Twist
from pose_sim.errors import CommandError

PLANAR = {"base": "planar"}
FREE_FRONT = {"joints": {name: {"stiffness": 0, "damping": 0} for name in ("front_left", "front_right")}}


def arc(twist, seconds):
    """Where a steady twist ends."""
    x, y, yaw = twist
    end = complex(x, y) * (np.exp(1j * yaw * seconds) - 1) / (1j * yaw)
    return [end.real, end.imag, yaw * seconds]


def test_the_rover_drives_a_square_and_then_stands_for_good():
    rig = Rig("rover")
    assert not rig.said
    corners = []
    for _ in range(4):
        for seconds, twist in (
            (4, (0.5, 0, 0)),
            (0.5, (0, 0, 0)),
            (1, (0, 0, math.pi / 2)),
            (0.5, (0, 0, 0)),
        ):
            rig.run(seconds, twist)
        corners.append([rig.truth[:2], rig.odometry[:2]])
    truth, odometry = np.swapaxes(corners, 0, 1)

    assert truth == pytest.approx(np.array([[2, 0], [2, 2], [0, 2], [0, 0]]), abs=0.005)
    assert odometry == pytest.approx(truth, abs=0.001)  # The wheels grip throughout.
    rig.run(1)
    parked = rig.truth
    rig.commander.advance(300_000)
    assert rig.truth == pytest.approx(parked, abs=1e-6)


def test_on_ice_the_wheels_spin_and_the_odometry_runs_ahead():
    friction, on_wheels = 0.02, 1 - (7.9 * 0.07 + 0.1 * 0.22) / (9 * 0.22)
    rig = Rig("rover", config={"ground": {"friction": friction}})
    rig.run(2, (1, 0, 0))

    # Speeding up takes another 1% of the load off the wheels.
    assert rig.truth[0] == pytest.approx(friction * 9.81 * on_wheels * 2**2 / 2, rel=0.03)
    assert rig.odometry[0] == pytest.approx(2 - 1 / (2 * 1.5), abs=0.01)


@pytest.mark.parametrize(
    ("name", "config", "twist"),
    [
        ("ackermann", FREE_FRONT, (0.3, 0, 0.4)),
        ("ackermann", FREE_FRONT, (-0.3, 0, 0.4)),
        ("mecanum", None, (0.2, -0.1, 0.4)),
        ("husarion", None, (-0.1, 0.2, -0.4)),
    ],
)
def test_wheels_that_grip_carry_a_base_along_the_arc_of_its_twist(cart, name, config, twist):
    rig = cart(config, base=kind(name))
    start = rig.truth
    rig.run(6, twist)

    # With no limit on its acceleration, a base slips for the first 40 ms or so.
    assert rig.truth - start == pytest.approx(arc(twist, 6), abs=0.03)
    assert rig.odometry == pytest.approx(rig.truth - start, abs=0.018)  # 1% of the path.
    assert rig.base.drive.odometry.twist == pytest.approx(twist, abs=1e-3)


@pytest.mark.parametrize("name", KINDS)
def test_a_planar_base_needs_no_floor_and_follows_its_wheels(cart, name):
    twist = (0.3, 0.1 * (name in ("mecanum", "husarion")), -0.4)
    rig = cart(PLANAR, ground=False, base=kind(name))
    start = rig.truth
    rig.run(2, twist)
    rig.run(2)

    assert not rig.said
    assert rig.truth - start == pytest.approx(rig.odometry, abs=0.003)  # A cycle's travel.
    assert rig.truth - start == pytest.approx(arc(twist, 2 + rig.base.drive.wiring.timeout), abs=0.02)
    assert rig.sim.velocities == pytest.approx(0, abs=1e-6)


def test_a_planar_base_is_no_faster_than_its_wheels_can_turn(cart):
    slow = {"joints": {name: {"velocity_limit": 2} for name in CORNERS}}
    rig = cart(PLANAR | slow, ground=False, base=kind("diff_drive", open_loop=True))
    rig.run(1, (0.5, 0, 0))

    assert (rig.truth[0], rig.odometry[0]) == pytest.approx((0.1, 0.5), abs=0.002)


def test_wheels_are_driven_through_pid_controllers(cart):
    def pid(joint):
        keys = {
            "dof_names": [joint],
            "command_interface": "velocity",
            "reference_and_state_interfaces": ["velocity"],
        }
        return "pid_controller/PidController", keys | {f"gains.{joint}.feedforward_gain": 0.5}

    chained = kind("diff_drive", left_wheel_names=["left/rear_left"], right_wheel_names=["right/rear_right"])
    rig = cart(PLANAR, ground=False, base=chained, left=pid("rear_left"), right=pid("rear_right"))
    rig.run(1, (0.4, 0, 0))
    assert rig.base.drive.odometry.twist == pytest.approx((0.2, 0, 0), abs=1e-3)

    rig.manager.switch([], ["base"], "strict")
    rig.run(0.5)
    assert rig.sim.velocities == pytest.approx(0, abs=1e-4)


def test_a_deactivated_base_stops_and_later_counts_on_from_where_it_was():
    rig = Rig("rover")
    rig.run(1, (0.3, 0, 0))
    rig.manager.switch([], ["base_controller"], "strict")
    counted = rig.odometry
    with pytest.raises(CommandError, match="inactive"):
        rig.base.command(Twist(1, 0, 0), rig.commander.time)
    rig.run(1)
    assert rig.sim.velocities == pytest.approx(0, abs=1e-4)

    rig.manager.switch(["base_controller"], [], "strict")
    rig.run(1)
    assert rig.odometry == pytest.approx(counted, abs=1e-5)


def test_a_standing_base_leaves_its_wheels_to_other_commands_and_counts_their_turns():
    rig = Rig("rover")
    rig.run(0.5, (0.1, 0, 0))
    rig.run(0.5, (0, 0, 0))
    before = rig.odometry
    rig.commander.command(rig.commander.dofs(rig.base.joints), None, np.ones(2), expires=False)
    rig.run(1, (0, 0, 0))

    assert rig.odometry - before == pytest.approx([0.08, 0, 0], abs=1e-3)


def test_a_command_with_no_timeout_lasts_as_long_as_its_sender(cart):
    rig, senders = cart(PLANAR, ground=False, base=kind("diff_drive", cmd_vel_timeout=0.0)), ["teleop"]
    rig.base.command(Twist(0.2, 0, 0), 0.0, lambda: bool(senders))
    rig.run(2)
    assert rig.base.drive.odometry.twist.x == pytest.approx(0.2, abs=1e-4)

    senders.clear()
    rig.run(0.6)
    assert rig.base.drive.odometry.twist.x == pytest.approx(0, abs=1e-4)


def test_a_reference_timeout_of_zero_is_one_cycle(cart):
    rig = cart(PLANAR, ground=False, base=kind("mecanum", reference_timeout=None))
    rig.base.command(Twist(0.2, 0, 0), 0.0)
    rig.run(0.5)

    assert "for one cycle, since reference_timeout is 0" in rig.said
    assert rig.truth[0] - 0.2 == pytest.approx(0.2 * 0.01, abs=1e-4)
