"""Replays the recorded cases through the public interface, in any number of worlds."""

import json

import numpy as np
import yaml
from scipy.spatial.transform import Rotation
from support.files import REFERENCE

from pose_sim import PoseControllerParams, Simulator, TrackingParams

PASSIVE = {"stiffness": 0, "damping": 0}


def names(folder):
    return sorted(path.stem for path in (REFERENCE / folder).glob("*.json"))


def load(folder, name):
    return json.loads((REFERENCE / folder / f"{name}.json").read_text())


def held(case, key):
    """A command's value at every step."""
    rows = np.zeros((case["steps"], np.size(case["commands"][0][key])))
    for command in case["commands"]:
        rows[command["from_step"] :] = command[key]
    return rows


def sampled(case, rows):
    """The recorded steps of a rollout, apart from the initial state."""
    return rows[:, np.array(case["step"][1:]) - 1]


def run_drives(case, **options):
    joints = {
        joint["name"]: {
            "stiffness": joint["ke"],
            "damping": joint["kd"],
            "effort_limit": joint["effort_limit"],
            "armature": joint["armature"],
            "passive_damping": joint["damping"],
        }
        for joint in case["joints"]
    }
    sim = Simulator(
        REFERENCE / "drives" / case["urdf"], {"time_step": case["dt"], "joints": joints}, **options
    )
    return sim.rollout(held(case, "target_q"), velocities=held(case, "target_qd"))


def run_encoder(case, **options):
    side = "motor" if case["feedback"] == "motor" else "output"
    motor = {
        "stiffness": case["kp"],
        "damping": case["kd"],
        "effort_limit": case["max_effort"],
        "encoder": {"output_joint": "play", "side": side},
    }
    controller = {"mode": "explicit", "rate": 1 / case["dt"], "delay": case["delay_steps"] * case["dt"]}
    config = {"time_step": case["dt"], "controller": controller, "joints": {"motor": motor}}
    sim = Simulator(REFERENCE / "encoder" / case["urdf"], config, **options)
    return sim.rollout(held(case, "target_q") * [1, 0])


def run_pose_controller(case, **options):
    """Positions, the last link's position and the controller's force, each as (worlds, samples, ...)."""
    config = {"time_step": case["dt"], "gravity": case["gravity"], "joints": {"*": {"effort_limit": None}}}
    sim = Simulator(REFERENCE / "pose_controller" / case["urdf"], config, **options)
    links = [link["name"] for link in case["links"]]
    gains = {part: dict(zip(links, entries, strict=True)) for part, entries in case["gains"].items()}
    sim.controller_params = PoseControllerParams(
        **{
            part: [TrackingParams(**own.get(link, {})) for link in sim.link_names]
            for part, own in gains.items()
        }
    )
    sim.set_state(case["initial"]["q"], case["initial"]["qd"])
    operations = {
        "set_joints": sim.set_joint_targets,
        "set_links": sim.set_link_targets,
        "reset_joints": sim.reset_joint_targets,
        "reset_links": sim.reset_link_targets,
        "set_velocity": sim.set_target_velocity,
    }
    recorded, samples = {sample["step"] for sample in case["samples"]}, []
    for step in range(1, case["num_steps"] + 1):
        for command in case["commands"]:
            if command["step"] == step:
                operations[command["op"]](command["value"])
        sim.step()
        if step in recorded:
            samples.append((sim.positions, sim.link_pose(links[-1])[:, :3], sim.controller_efforts))
    return [np.stack(column, axis=1) for column in zip(*samples, strict=True)]


def loop_simulator(case, drives=(), time_step=1e-3, **options):
    folder = REFERENCE / "loops"
    config = yaml.safe_load((folder / case["extra_joints"]).read_text())
    config["time_step"] = time_step
    if case["joint_names"]:
        config["joints"] = {"*": PASSIVE} | {
            d["joint"]: {"stiffness": d["ke"], "damping": d["kd"]} for d in drives
        }
    if "free_body_urdf" in case:
        config["bodies"] = {"free": {"urdf": str(folder / case["free_body_urdf"]), "base": "floating"}}
    return Simulator(folder / case["urdf"], config, **options)


def trace_positions(trace):
    """The trace in the simulator's coordinates."""
    if "free_body" not in trace:
        return np.array(trace["q"])
    body = trace["free_body"]
    return np.hstack([trace["q"], body["position"], Rotation.from_quat(body["quaternion_xyzw"]).as_rotvec()])


def run_loop(case, trace, time_step=1e-3, **options):
    """The simulator at the end of the trace, and its positions at the trace's later samples."""
    sim = loop_simulator(case, trace["drives"], time_step, **options)
    sim.set_state(trace_positions(trace)[0])
    every = round(trace["t"][1] / time_step)
    targets, velocities = np.zeros((2, every * (len(trace["t"]) - 1), sim.num_dofs))
    for drive in trace["drives"]:
        targets[:, sim.dofs(drive["joint"])] = drive["target_q"]
        velocities[:, sim.dofs(drive["joint"])] = drive["target_qd"]
    return sim, sim.rollout(targets, velocities=velocities).positions[:, every - 1 :: every]
