"""Exports through the command, and drives the result in MuJoCo as the manual says."""

import mujoco
import numpy as np
import yaml

from pose_sim.cli import main

FITTED_PANDA = {
    "controller": {"gravity_compensation": True},
    "joints": {
        "panda_joint*": {
            "stiffness": 600,
            "damping": 30,
            "armature": 0.1,
            "friction": 0.8,
            "passive_damping": 0.4,
        },
        "panda_joint1": {"upper_limit": 0.5, "lower_limit": -0.1, "effort_limit": 40, "velocity_limit": 1.5},
    },
    "links": {
        "panda_link3": {
            "mass": 3.9,
            "center": [0.03, 0.02, -0.05],
            "inertia": [0.04, 0.001, 0, 0.03, 0, 0.02],
        },
        "panda_hand": {"payload": {"mass": 1.2, "center": [0.02, 0, 0.1]}, "friction": 1.5},
    },
    "transmissions": {
        "wrist": {
            "joints": ["panda_joint5", "panda_joint6"],
            "matrix": [[1, 0], [1, 1]],
            "armature": [0.05, 0.08],
            "friction": [0.5, 0.7],
            "passive_damping": [1, 1],
        }
    },
}


def export(folder, robot, config=None, form="urdf"):
    if str(robot).startswith("<"):
        (folder / "source.urdf").write_text(robot)
        robot = folder / "source.urdf"
    if isinstance(config, dict):
        (folder / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
        config = folder / "config.yaml"
    output, options = folder / f"exported.{form}", ["--config", str(config)] if config else []
    assert main(["export", str(robot), *options, "--format", form, "--output", str(output)]) == 0
    return output


def waves(sim, seconds=2.0, reach=0.3):
    """(steps, DoFs) targets that leave the start gently, towards the wider side of each range."""
    start, (lower, upper) = sim.positions[0], map(sim.model.per_dof, ("lower_limit", "upper_limit"))
    room = np.where(upper - start >= start - lower, upper - start, lower - start)
    times = sim.model.settings.time_step * np.arange(1, 1 + round(seconds / sim.model.settings.time_step))
    rates = np.random.default_rng(0).uniform(2, 4, len(start))
    return start + np.clip(room / 2, -reach, reach) * (1 - np.cos(rates * times[:, None])) / 2


def gap(sim, path, targets):
    """The farthest that a joint of one DoF is from ours, at any step."""
    model = mujoco.MjModel.from_xml_path(str(path))
    data, start = mujoco.MjData(model), sim.positions
    actuators = [model.actuator(index) for index in range(model.nu)]
    driven = [sim.dofs(each.name).start for each in actuators]
    controls = targets[:, driven]
    if sim.model.settings.controller.infers_velocity:
        speeds = np.diff(controls, axis=0, prepend=start[:, driven]) / model.opt.timestep
        kp, kv = -model.actuator_biasprm[:, 1:3].T
        controls = np.where(kp > 0, controls + kv / np.where(kp > 0, kp, 1) * speeds, speeds)
    for index in np.flatnonzero(model.actuator_delay):
        first = np.full((model.actuator_history[index, 0], 1), controls[0, index])
        mujoco.mj_initCtrlHistory(model, data, index, None, first)
    names = [joint.name for joint in sim.model.movable_joints if joint.dof_count == 1]
    columns, theirs = [model.joint(name).qposadr[0] for name in names], []
    for data.ctrl[:] in controls:
        mujoco.mj_step(model, data)
        theirs.append(data.qpos[columns])
    ours = sim.rollout(targets[None]).positions[0][:, [sim.dofs(name).start for name in names]]
    return np.abs(ours - theirs).max()
