"""The spring by which the view pushes a link."""

import numpy as np
import pytest

from pose_sim import Simulator
from pose_sim.control.pull import Pull, allow_pushes, can_be_pushed, compile_pushes

# A rod with 0.1 kg·m² about its hinge, which is upright.
ROD = """<robot name="rod"><link name="post"/>
  <joint name="hinge" type="continuous"><parent link="post"/><child link="rod"/><axis xyz="0 0 1"/></joint>
  <link name="rod">
    <inertial><mass value="2"/><inertia ixx="0.1" iyy="0.1" izz="0.1" ixy="0" ixz="0" iyz="0"/></inertial>
  </link></robot>"""
TIP = np.array([0.5, 0.0, 0.0])


def rod(stiffness, damping):
    sim = Simulator(ROD, {"joints": {"hinge": {"stiffness": stiffness, "damping": damping}}})
    assert not can_be_pushed(sim)
    compile_pushes(sim)
    allow_pushes(sim)
    assert can_be_pushed(sim)
    return sim, Pull(sim, "rod")


def hold(sim, pull, anchor):
    angles = []
    for _ in range(300):  # 30 time constants, at the node's longest tick.
        force = pull.apply(TIP, anchor)
        sim.step(10)
        angles.append(sim.positions[0, 0])
    return angles, force


def test_a_free_link_comes_to_the_pointer_without_overshoot():
    angles, _ = hold(*rod(0.0, 0.0), 0.5 * np.array([np.cos(0.3), np.sin(0.3), 0.0]))

    assert angles[-1] == pytest.approx(0.3, abs=1e-6)
    assert max(angles) < 0.3 + 1e-6


def test_a_drive_gives_way_until_it_balances_the_pull_and_then_returns():
    sim, pull = rod(20.0, 2.0)
    anchor = np.array([0.5, 0.2, 0.0])

    (*_, angle), force = hold(sim, pull, anchor)

    tip = 0.5 * np.array([np.cos(angle), np.sin(angle), 0.0])
    assert force == pytest.approx(0.1 / 0.5**2 * 10.0**2 * (anchor - tip), abs=1e-6)  # At rest by then.
    assert 20.0 * angle == pytest.approx(np.cross(tip, force)[2], rel=1e-6)
    pull.end()
    sim.step(3000)
    assert sim.positions[0, 0] == pytest.approx(0.0, abs=1e-6)


def test_a_point_on_the_axis_is_pulled_as_if_it_had_the_robots_mass():
    _, pull = rod(0.0, 0.0)

    assert pull.apply(np.zeros(3), np.array([0.1, 0.0, 0.0])) == pytest.approx([2.0 * 10.0**2 * 0.1, 0, 0])
