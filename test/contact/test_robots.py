"""Robots stand and grasp as their makers' files have them, with automatic gains."""

import xml.etree.ElementTree as ET

import numpy as np
import pytest
from ruamel.yaml import YAML
from scipy.spatial.transform import Rotation
from support.files import PANDA, ROOT

from contact import real_robots
from contact.parts import at, cube, joint, link, table
from contact.real_robots import CROUCH, FINGERS, G1, GO2, HAND_HEIGHT, TALOS, world_from_link
from contact.scene import G, force, play, times
from pose_sim import Simulator

CREEP = 1e-5
"""Metres: the floor of creep, and of slip in a grasp."""


@pytest.mark.parametrize(
    ("path", "start"), [(GO2, {}), (GO2, CROUCH), (G1, {}), (TALOS, {})], ids=["Go2", "crouch", "G1", "Talos"]
)
def test_it_stands_and_the_ground_carries_its_weight(path, start):
    joints = {name: {"initial_position": position} for name, position in start.items()}
    sim = Simulator(path, {"base": "on_ground", "joints": joints})
    base, begun = sim.dofs("floating_base"), sim.positions
    sim.step(5000)
    settled = sim.positions
    sim.step(2000)

    weight = G * sum(float(mass.get("value")) for mass in ET.parse(path).iterfind("link/inertial/mass"))
    carried = sum(force(sim, name, "ground") for name in sim.link_names)
    assert carried == pytest.approx([0, 0, weight], abs=1e-3 * weight)
    # It may tilt until all its feet are down, and has not fallen.
    assert settled[0, base][2] == pytest.approx(begun[0, base][2], abs=0.02)
    assert np.linalg.norm(settled[0, base][3:]) < 0.05
    assert sim.positions[0, base][:3] == pytest.approx(settled[0, base][:3], abs=10 * CREEP)
    assert sim.diagnostics().unconverged_steps == 0


def test_the_panda_lifts_a_cube_and_waves_it_without_creep():
    motion = play(real_robots.unedited_pick(13))
    poses = motion.objects["cube"].astype(float)
    first, last = (
        world_from_link(PANDA, motion, step, "panda_hand_tcp").actInv(poses[step, :3]) for step in (3500, -1)
    )

    assert poses[3500:, 2].min() > HAND_HEIGHT - 0.05
    assert first == pytest.approx([0, 0, 0.01], abs=0.004)  # The hand came down 3 mm off, and 10 mm above.
    assert last == pytest.approx(first, abs=CREEP)
    # Friction jams the cube a little askew, so the leader's spring is just over 20 mm short of its target.
    # The fingers share its force, give or take the wave.
    opening = motion.joints[FINGERS[0]][-1]
    assert 0.02 - 1e-5 < opening < 0.022
    sim = motion.sim
    across = Rotation.from_quat(sim.link_pose("panda_hand")[0, 3:]).apply([0, 1, 0])
    squeeze = (force(sim, "cube", "panda_rightfinger") - force(sim, "cube", "panda_leftfinger")) @ across
    assert squeeze == pytest.approx(opening * sim.model.settings.joints[FINGERS[0]].stiffness, rel=0.01)


def hanging_gripper(objects):
    """The bundled gripper, pointing down from a slide. Its pads end 14 mm above the table when it is open."""
    mount = joint("lift", "prismatic", "stand", "base", "0 0 0.198", "0 0 -1")
    mount = mount.replace("<origin ", f'<origin rpy="{np.pi} 0 0" ')
    urdf = (ROOT / "urdf/linkage_gripper.urdf").read_text()
    config = YAML(typ="safe").load(ROOT / "config/linkage_gripper.yaml")
    urdf = urdf.replace("</robot>", f"{link('stand', 1, 0.01)}{mount}</robot>")
    return Simulator(urdf, config | {"objects": objects})


def close_and_lift(sim):
    t = times(4)
    targets = np.zeros((len(t), sim.num_dofs))
    targets[:, sim.dofs("finger_joint").start] = 0.6 * np.minimum(t, 1)
    targets[:, sim.dofs("lift").start] = 0.1 * np.clip(t - 1.5, 0, 1)
    sim.rollout(targets)


def test_the_linkage_gripper_lifts_a_cube_with_the_force_that_its_cranks_give():
    sim = hanging_gripper({"table": table(), "cube": cube(at(z=0.02), 0.04, 0.2)})
    close_and_lift(sim)
    held = sim.object_pose("cube")
    sim.step(5000)

    # Each pad is at 0.034 - 0.06 sin q, and rises as it closes. By virtual work, the limit of 4 N·m presses
    # both, and lifts the cranks and rockers at 30 mm, and the fingers and the cube at 60 mm.
    angle = np.arcsin(0.014 / 0.06)
    lifting = G * np.sin(angle) * (2 * 0.05 * 0.03 + (2 * 0.04 + 0.2) * 0.06)
    squeeze = (4 - lifting) / (2 * 0.06 * np.cos(angle))
    assert sim.positions[0, sim.dofs("finger_joint")] == pytest.approx(angle, abs=1e-3)  # Pads give 8 µm.
    assert force(sim, "cube", "left_finger")[0] == pytest.approx(-squeeze, rel=1e-3)
    assert force(sim, "cube", "right_finger")[0] == pytest.approx(squeeze, rel=1e-3)
    assert held[0, 2] == pytest.approx(0.12, abs=1e-3)  # Automatic gains sag by up to that.
    assert sim.object_pose("cube")[0, :3] == pytest.approx(held[0, :3], abs=CREEP)
    assert max(sim.diagnostics().gaps.values()) < 1e-6


def test_the_linkage_gripper_closes_on_nothing_without_touching_itself():
    sim = hanging_gripper({"table": table()})
    close_and_lift(sim)

    assert sim.contacts() == []
    assert sim.positions[0, sim.dofs("finger_joint")] == pytest.approx(0.6, abs=1e-3)
