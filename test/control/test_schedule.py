"""How splines and samples become setpoints."""

import numpy as np
import pytest
from scipy.interpolate import BPoly
from scipy.spatial.transform import Rotation, Slerp

from pose_sim.control.setpoints.schedule import Schedule
from pose_sim.control.setpoints.spline import POSES, Spline
from pose_sim.control.setpoints.track import Hold, Samples, Track

STEP = 0.001


class Joints:
    """A schedule of three joints at zero, fed and read in plain numbers."""

    def __init__(self, mode="first_order", stream_timeout=None):
        self.schedule, self.hold = Schedule(np.zeros(3)), Hold(mode, STEP, stream_timeout)

    def send(self, now, points, dofs=(0,)):
        times, *rows = (np.array(column, float) for column in zip(*points, strict=True))
        samples = Samples(times, *(row.reshape(len(times), -1) for row in rows))
        self.schedule.sample(np.array(dofs), samples, now, self.hold)

    def positions(self, *times, dof=0):
        return self.schedule.evaluate(np.array(times)).position[:, dof]

    def velocities(self, *times, dof=0):
        return self.schedule.evaluate(np.array(times)).velocity[:, dof]


@pytest.mark.parametrize("derivatives", [0, 1, 2])
def test_splines_equal_scipys(derivatives):
    rows = np.random.default_rng(0).normal(size=(derivatives + 1, 4, 2))
    knots, times = [0.0, 0.3, 1.0, 1.2], np.linspace(0, 1.19, 53)
    peer = BPoly.from_derivatives(knots, rows.swapaxes(0, 1))

    for order, ours in enumerate(Spline.through(knots, *rows).evaluate(times)):
        np.testing.assert_allclose(ours, peer(times, order), atol=1e-9)


def test_a_piece_with_a_derivative_missing_is_of_lower_degree():
    spline = Spline.through([0, 1, 2], np.array([[0.0], [1], [2]]), np.array([[0], [0], [np.nan]]))

    np.testing.assert_allclose(spline.evaluate(np.array([0.25, 1.25, 9])).position[:, 0], [0.15625, 1.25, 2])


def test_one_point_ahead_is_a_ramp_that_rests_on_it():
    joints = Joints()
    joints.send(1, [(4, 0.6)])

    np.testing.assert_allclose(joints.positions(1, 2, 4, 9), [0, 0.2, 0.6, 0.6])
    np.testing.assert_allclose(joints.velocities(2, 4), [0.2, 0])


def test_a_zero_order_hold_steps_at_each_sample():
    joints = Joints("zero_order")
    joints.send(0, [(1, 0.5), (2, -1)])

    np.testing.assert_array_equal(joints.positions(0.999, 1, 1.999, 2), [0, 0.5, 0.5, -1])


def test_a_second_order_hold_recovers_a_parabola():
    joints, times = Joints("second_order"), np.linspace(0, 0.7, 29)
    joints.send(0, [(t, 3 * t * t - t) for t in (0, 0.1, 0.4, 0.5, 0.7)])

    np.testing.assert_allclose(joints.positions(*times), 3 * times**2 - times, atol=1e-12)


def test_a_message_replaces_only_its_joints_and_only_from_its_first_time():
    joints = Joints()
    joints.send(0, [(1, [1, 2]), (5, [5, 10])], dofs=(2, 0))
    joints.send(0.5, [(3, 0)], dofs=(0,))

    np.testing.assert_allclose(joints.positions(0.75, 1, 2, 3, 5), [1.5, 2, 1, 0, 0])
    np.testing.assert_allclose(joints.positions(0.75, 2, 5, dof=2), [0.75, 2, 5])
    np.testing.assert_array_equal(joints.positions(2, dof=1), 0)


def test_a_replacement_starts_from_the_present_setpoint():
    joints = Joints()
    joints.send(0, [(4, 4)])
    joints.send(1, [(2, 0)])

    np.testing.assert_allclose(joints.positions(1, 1.5, 2, 4), [1, 0.5, 0, 0])


def test_joints_that_were_commanded_apart_can_be_commanded_together():
    joints = Joints()
    for dof in range(3):
        joints.send(0, [(1, dof)], dofs=(dof,))
    for now in np.arange(2, 3, 0.1):
        joints.send(now, [(now, [now, 2 * now, 3 * now])], dofs=(1, 2, 0))

    np.testing.assert_allclose(joints.schedule.evaluate(np.array([2.95])).position[0], [8.85, 2.95, 5.9])


@pytest.mark.parametrize("mode", ["zero_order", "first_order", "second_order", "override"])
def test_a_lone_sample_and_the_first_after_a_gap_are_jumps(mode):
    joints = Joints(mode)
    for now, value in [(0.01, 1.0), (0.5, 2.0)]:
        joints.send(now, [(now, value, 5.0)])

        np.testing.assert_array_equal(joints.positions(now, now + 0.01, now + 1), value)
        np.testing.assert_array_equal(joints.velocities(now, now + 0.01), 0)


@pytest.mark.parametrize(("timeout", "lasts"), [(None, 0.03), (0.2, 0.2)])
def test_a_stream_that_stops_is_extrapolated_and_then_returns_smoothly(timeout, lasts):
    joints = Joints(stream_timeout=timeout)
    for now in (0, 0.02, 0.04):
        joints.send(now, [(now, now)])

    assert joints.positions(0.04 + lasts) == pytest.approx(0.04 + lasts)
    times = np.linspace(0.04, 0.04 + 4 * lasts, 4001)
    assert np.abs(np.diff(joints.velocities(*times))).max() < 0.01
    assert joints.positions(times[-1]) == 0.04


def test_each_order_follows_a_streamed_sine_better_than_the_one_below():
    errors = []
    for mode in ("zero_order", "first_order", "second_order"):
        joints, worst = Joints(mode), 0
        for now in np.arange(0, 1, 0.02):
            joints.send(now, [(now, np.sin(5 * now))])
            times = now + np.arange(1, 21) * STEP
            worst = max(worst, np.abs(joints.positions(*times) - np.sin(5 * times)).max() * (now > 0.05))
        errors.append(worst)

    # What is left is the next term of the series: x, x² and x³, with x = 5 rad/s * 20 ms.
    assert errors == pytest.approx([0.1, 0.01, 0.001], rel=0.05)


def test_samples_that_arrive_bunched_do_not_imply_a_great_speed():
    joints = Joints()
    for now, value in [(0, 0), (0.02, 0.02), (0.0599, 0.04), (0.06, 0.06)]:
        joints.send(now, [(now, value)])

    assert joints.velocities(0.061) == pytest.approx(1)


def test_override_takes_the_derivatives_of_the_message():
    joints = Joints("override")
    for now in (0, 0.02):
        joints.send(now, [(now, 1, 0.5, 2)])

    assert joints.velocities(0.03) == pytest.approx(0.52)


def test_a_long_stream_keeps_only_its_last_few_samples():
    joints = Joints()
    for now in np.arange(0, 5, 0.01):
        joints.send(now, [(now + 0.02, now)])

    assert joints.schedule.queued(np.inf) < 10


def test_poses_turn_along_the_short_arc_at_constant_speed():
    start, end = Rotation.from_rotvec([[0.3, -0.2, 1], [-2, 1, 0.5]])
    track = Track.along(Spline.constant(0, np.r_[0, 0, 0, start.as_quat()], POSES))
    samples = Samples(np.array([2.0]), np.r_[2, 4, 6, -end.as_quat()][None])

    times = np.linspace(0, 2, 9)
    poses = track.sampled(samples, 0, Hold("first_order", STEP)).spline.evaluate(times).position
    np.testing.assert_allclose(poses[:, :3], np.outer(times, [1, 2, 3]))
    expected = Slerp([0, 2], Rotation.concatenate([start, end]))(times)
    assert Rotation.from_quat(poses[:, 3:]).approx_equal(expected).all()
