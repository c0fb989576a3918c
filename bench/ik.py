"""solve_ik beside mink, on poses drawn from the joints' ranges. Prints the table of docs/performance.md."""

import argparse
import itertools
import logging
import math
import sys
import time

import mink
import mujoco
import numpy as np
from peers import PANDA, bare
from timing import table

from pose_sim import Simulator
from pose_sim.simulator.inverse_kinematics import RESTARTS, TOLERANCE

ROUNDS = 10
SINGLY = 100
"""Poses of each round that are also asked for one by one."""
MINK = {"lm_damping": 0.03, "orientation_cost": 0.3, "passes": 12, "least_gain": 0.03}
"""Of those that were tried, these take the fewest QPs."""


def ur5e():
    """From the Denavit-Hartenberg parameters and the ranges that Universal Robots publishes."""
    rows = [(0.1625, 0, 1), (0, -0.425, 0), (0, -0.3922, 0), (0.1333, 0, 1), (0.0997, 0, -1), (0.0996, 0, 0)]
    origins = ["", *(f'<origin xyz="{a} 0 {d}" rpy="{twist * math.pi / 2} 0 0"/>' for d, a, twist in rows)]
    inertial = (
        '<inertial><mass value="1"/><inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial>'
    )
    parts = ['<link name="link0"/>']
    for index, origin in enumerate(origins, 1):
        end = math.pi if index == 3 else math.tau
        parts.append(f"""<link name="link{index}">{inertial}</link>
            <joint name="joint{index}" type="{"fixed" if index == 7 else "revolute"}">{origin}
            <parent link="link{index - 1}"/><child link="link{index}"/><axis xyz="0 0 1"/>
            <limit lower="{-end}" upper="{end}" effort="150" velocity="{math.pi}"/></joint>""")
    return f'<robot name="ur5e">{"".join(parts)}</robot>'


class Mink:
    """A frame task within the limits, stepped until it is there or stalls, and then restarted."""

    def __init__(self, urdf, link):
        spec = mujoco.MjSpec.from_string(urdf)
        spec.compiler.fusestatic = False
        for joint in [joint for joint in spec.joints if "finger" in joint.name]:
            spec.delete(joint)
        self.model, self._link = spec.compile(), link
        self.lower, self.upper = self.model.jnt_range.T
        self._configuration, self._limits = (
            mink.Configuration(self.model),
            [mink.ConfigurationLimit(self.model)],
        )
        self._task = mink.FrameTask(
            link, "body", 1.0, MINK["orientation_cost"], lm_damping=MINK["lm_damping"]
        )
        self._starts = np.random.default_rng(1).uniform(
            self.lower, self.upper, (sum(RESTARTS), self.model.nq)
        )

    def poses(self, rows):
        found = []
        for positions in rows:
            self._configuration.update(positions[: self.model.nq])
            found.append(self._configuration.get_transform_frame_to_world(self._link, "body").wxyz_xyz)
        return np.array(found)[:, [4, 5, 6, 1, 2, 3, 0]]

    def solve(self, pose, seed):
        self._task.set_target(mink.SE3(pose[[6, 3, 4, 5, 0, 1, 2]]))
        any(map(self._descend, itertools.chain([seed[: self.model.nq]], self._starts)))
        return self._configuration.q

    def _descend(self, start):
        configuration, task, last = self._configuration, self._task, math.inf
        configuration.update(start)
        for _ in range(MINK["passes"]):
            error = task.compute_error(configuration).tolist()
            distance, angle = math.hypot(*error[:3]), math.hypot(*error[3:])
            if distance <= TOLERANCE[0] and angle <= TOLERANCE[1]:
                return True
            size = math.hypot(distance, MINK["orientation_cost"] * angle)
            if abs(last - size) < MINK["least_gain"] * size:
                break
            velocity, last = mink.solve_ik(configuration, [task], 1.0, "daqp", limits=self._limits), size
            configuration.integrate_inplace(velocity, 1.0)
        return False

    def have_reached(self, rows, targets):
        """By MuJoCo's kinematics, whoever found them."""
        rows, poses = rows[:, : self.model.nq], self.poses(rows)
        cosines = np.minimum(np.abs((poses[:, 3:] * targets[:, 3:]).sum(axis=1)), 1)
        errors = np.stack([np.linalg.norm((poses - targets)[:, :3], axis=1), 2 * np.arccos(cosines)], axis=1)
        within = (self.lower - 1e-9 <= rows) & (rows <= self.upper + 1e-9)
        return (errors <= TOLERANCE).all(axis=1) & within.all(axis=1)


def compare(name, urdf, link, count):
    sim, peer = Simulator(urdf), Mink(urdf, link)
    seed, size = sim.positions[0], peer.model.nq
    seed[:size] = (peer.lower + peer.upper) / 2
    targets = peer.poses(np.random.default_rng(0).uniform(peer.lower, peer.upper, (count, size)))
    solvers = {
        "mink": lambda poses: [peer.solve(pose, seed) for pose in poses],
        "pose_sim, in one call": lambda poses: sim.solve_ik({link: poses}, seed).positions,
        "pose_sim, one by one": lambda poses: [
            sim.solve_ik({link: p}, seed).positions[0] for p in poses[:SINGLY]
        ],
    }
    times, reached, distances = ({solver: [] for solver in solvers} for _ in range(3))
    sim.solve_ik({link: targets[0]})
    for poses in np.array_split(targets, ROUNDS):
        for solver, solve in solvers.items():
            start = time.process_time()
            found = np.array(solve(poses))
            times[solver].append((time.process_time() - start) / len(found) * 1e6)
            reached[solver] += peer.have_reached(found, poses[: len(found)]).tolist()
            distances[solver] += np.linalg.norm(found[:, :size] - seed[:size], axis=1).tolist()
    if np.mean(reached["pose_sim, in one call"]) < 0.995:
        sys.exit(f"solve_ik found under 99.5% of the {name}'s poses.")
    return [
        [
            f"{name}: {solver}",
            f"{np.mean(reached[solver]):.2%}",
            f"{np.median(times[solver]):,.0f}",
            f"{np.median(np.divide(times['mink'], times[solver])):.3g}×",
            f"{np.mean(distances[solver]):.1f}",
        ]
        for solver in solvers
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--poses", type=int, default=10_000)
    count = parser.parse_args().poses
    logging.disable(logging.WARNING)
    rows = [*compare("Panda", bare(PANDA), "panda_hand", count), *compare("UR5e", ur5e(), "link7", count)]
    table(["", "Found", "µs per pose", "Speed", "From the seed, rad"], rows)


if __name__ == "__main__":
    main()
