"""Robots that nothing drives or damps, and the share of their first energy that they have over time."""

import numpy as np
from physics.cases import PASSIVE
from physics.robots import joint, robot

from pose_sim import Simulator


def body(name, center, moments):
    tensor = 'ixx="{}" iyy="{}" izz="{}" ixy="0" ixz="0" iyz="0"'.format(*moments)
    inertial = f'<origin xyz="{center}"/><mass value="1"/><inertia {tensor}/>'
    return f'<link name="{name}"><inertial>{inertial}</inertial></link>'


def chain(length):
    """Level at zero, with axes that are not parallel."""
    axes = ("0 1 0", "0 0.6 0.8")
    names = ["base", *(f"rod{index}" for index in range(length))]
    links = (body(name, "0.15 0 0", (1e-3, 8e-3, 8e-3)) for name in names[1:])
    joints = (joint(f"joint{i}", *names[i : i + 2], xyz="0.3 0 0", axis=axes[i % 2]) for i in range(length))
    return robot(*links, *joints)


def kinetic(sim):
    return 0.5 * np.einsum("wi,wij,wj->w", sim.velocities, sim.mass_matrix(), sim.velocities)


def tumbling(center):
    """A box at 10 and at 30 rad/s about each axis."""
    box = f'<robot name="box">{body("box", center, (0.01, 0.02, 0.025))}</robot>'
    sim = Simulator(box, {"base": "floating", "gravity": [0, 0, 0]}, worlds=2)
    sim.set_state(np.zeros(6), [[0, 0, 0, 10, 10, 10], [0, 0, 0, 30, 30, 30]])
    return sim


def swinging(length, time_step=1e-3):
    """A chain that is let go, level in one world and ever more bent in three others."""
    sim = Simulator(chain(length), {"time_step": time_step, "joints": {"*": PASSIVE}}, worlds=4)
    sim.set_state(np.random.default_rng(0).uniform(-0.3, 0.3, (4, length)) * np.arange(4)[:, None])
    return sim


def of_chain(sim):
    """Above that of hanging at rest."""
    _, _, z, qx, qy, qz, qw = sim.link_poses(sim.link_names[1:]).T
    heights = z + 0.15 * 2 * (qx * qz - qw * qy)
    return kinetic(sim) + 9.81 * (heights.sum(axis=0) + (0.3 * np.arange(sim.num_dofs) + 0.15).sum())


def shares(sim, energy, duration):
    """At 3,000 instants, for each world."""
    start, found = energy(sim), []
    for _ in range(3000):
        sim.step(round(duration / sim.time_step / 3000))
        found.append(energy(sim) / start)
    return np.array(found)
