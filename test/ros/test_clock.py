"""Stamps and simulation time. A test cannot set the machine's clock, so it shifts Python's."""

import time

import pytest

from pose_sim.ros.node.clock import Clock


@pytest.mark.parametrize("jump", [3600, -3600])
def test_a_jump_of_the_wall_clock_moves_the_stamps_and_not_the_pace(monkeypatch, jump):
    clock = Clock(simulated_stamps=False)
    clock.anchor(5.0, 1.0)
    due, stamp, real = clock.due(6.0), clock.stamp(5.0), time.time_ns
    monkeypatch.setattr(time, "time_ns", lambda: real() + jump * 10**9)

    assert clock.due(6.0) == due
    assert (clock.stamp(5.0) - stamp) / 1e9 == pytest.approx(jump, abs=1)
    assert clock.time_of(clock.stamp(5.0) + 10**9, 5.0) == pytest.approx(6.0, abs=0.1)


def test_wall_stamps_are_spaced_as_the_steps_are():
    clock = Clock(simulated_stamps=False)
    clock.anchor(0.0, 2.0)

    assert clock.stamp(1.0) - clock.stamp(0.0) == pytest.approx(0.5e9, abs=10)
    assert clock.time_of(clock.stamp(1.0), 0.0) == pytest.approx(1.0)


def test_a_command_from_before_a_stall_was_given_up_does_not_land_in_the_past():
    clock, posted = Clock(simulated_stamps=False), time.monotonic() - 2
    clock.anchor(5.0, 1.0)

    assert clock.simulation_time(posted, 5.0) == 5.0
