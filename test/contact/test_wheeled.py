"""Friction with a direction, and a base that glides on a planar joint."""

import numpy as np
import pytest

from contact.parts import CART, TOOL, WHEEL_RADIUS, at, cube, gantry, table
from contact.scene import Scene, force, play, times
from pose_sim import ConfigError, Simulator

PRESS = 20.0


@pytest.mark.parametrize(("along", "across"), [(0.6, 0.2), (0.2, 0.6), (0.6, 0.0), (5.0, 0.3)])
@pytest.mark.parametrize("frame", ["tool", "stand"])
@pytest.mark.parametrize("degrees", [0, 30, 135])
def test_sliding_friction_is_the_point_of_its_ellipse_that_takes_most_energy(along, across, frame, degrees):
    angle = np.radians(degrees)
    axes = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    keys = {"friction": along, "friction_across": across, "friction_direction": [*axes[0], 0.7]}
    config = {
        "gravity": [0, 0, 0],
        "objects": {"table": table(-TOOL, friction=0.8)},
        "links": {"tool": keys | {"friction_frame": frame}},
        "joints": {"x": {"stiffness": 1e6, "damping": 1e4}, "z": {"stiffness": 0, "damping": 10}},
    }
    pressing = {"z": np.full(1000, -PRESS)}
    sim = play(Scene(gantry(), config, 1.0, {"x": 0.2 * times(1.0)}, pressing)).sim

    radii = np.minimum([along, across], 0.8)
    stretched = radii * axes[:, 0]
    expected = -PRESS * (radii * stretched / np.linalg.norm(stretched)) @ axes
    assert force(sim, "tool") == pytest.approx([*expected, PRESS], abs=1e-3 * PRESS)


def test_a_planar_base_starts_at_its_pose_and_goes_where_it_is_told():
    sim = Simulator(CART, {"base": "planar", "base_pose": at(1, 2, 0.3, (0, 0, 2.5)), "ground": {}})
    sim.step(100)
    assert sim.link_pose("chassis")[0] == pytest.approx(at(1, 2, 0.3, (0, 0, 2.5)), abs=1e-9)

    targets = sim.positions
    targets[:, sim.dofs("planar_base")] = [1.5, 1, 3]
    sim.reset_joint_targets(targets)
    sim.step(2000)
    assert sim.link_pose("chassis")[0] == pytest.approx(at(1.5, 1, 0.3, (0, 0, 3)), abs=1e-6)


def test_a_planar_base_does_not_drag_its_wheels_through_a_ground_and_still_pushes_a_box():
    start = at(z=WHEEL_RADIUS - 0.01)
    objects = {"box": cube(at(0.3, z=0.05))}
    sim = Simulator(CART, {"base": "planar", "base_pose": start, "ground": {}, "objects": objects})
    for _ in range(1500):
        sim.set_joint_targets(sim.joint_targets + np.eye(5)[0] * 2e-4)
        sim.step()

    assert not force(sim, "left_wheel").any()
    assert sim.object_pose("box")[0, 0] == pytest.approx(0.3 + 0.15 + 0.05, abs=1e-3)


def test_a_planar_base_cannot_be_tilted():
    with pytest.raises(ConfigError, match="a planar base is level"):
        Simulator(CART, {"base": "planar", "base_pose": at(turn=(0.1, 0, 0))})
