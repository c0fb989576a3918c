"""The bundled arm pushes a box to a goal, by model predictive path integral control (MPPI).

    python examples/push_box.py

Ten times a second, the robot's one world is copied into many, which each try another way of the tool.
"""

import sys
import time

import numpy as np

from pose_sim import Simulator, rotations

SIDE, GOAL = 0.08, np.array([0.55, 0.15])
POINTING_DOWN = np.array([0.35, -0.22, 0.03, 1, 0, 0, 0])
"""Where the tool starts. It keeps that height and direction."""
CONFIG = {
    "time_step": 0.01,
    "ground": {"friction": 0.5},
    "contact": {"self_collision": False},
    "objects": {"box": {"box": [SIDE] * 3, "mass": 0.3, "pose": [0.42, -0.1, SIDE / 2, 0, 0, 0, 1]}},
}
WORLDS, ROWS, SUBSTEPS = 32, 10, 10
PERIOD = SUBSTEPS * CONFIG["time_step"]
SPREAD, TOP_SPEED = 0.06, 0.15  # Of the tool, in m/s.
TEMPERATURE = 0.1
"""As a share of the costs' standard deviation."""


class Planner:
    def __init__(self):
        self.sim = Simulator("arm", CONFIG, worlds=WORLDS, precision="float32")
        self.plan, self.random = np.zeros((ROWS, 2)), np.random.default_rng(0)

    def next_targets(self, robot):
        noise = self.random.normal(0, SPREAD, (WORLDS, ROWS // 5, 2)).repeat(5, axis=1)
        speeds = np.clip(self.plan + noise, -TOP_SPEED, TOP_SPEED)
        self.sim.restore(robot.snapshot())
        run = self.sim.rollout(
            joint_targets(robot, speeds), substeps=SUBSTEPS, record=("link_poses", "object_poses")
        )
        costs = cost(run.link_poses[:, :, robot.link_names.index("tool"), :2], run.object_poses[:, :, 0, :2])
        weights = np.exp((costs.min() - costs) / (TEMPERATURE * costs.std() + 1e-9))
        plan = np.average(speeds, axis=0, weights=weights)
        self.plan = np.vstack([plan[1:], plan[-1:]])
        return joint_targets(robot, plan[None, :1])[0]


def joint_targets(robot, speeds):
    """(worlds, rows, DoFs), for the tool's speeds along x and y, by the present Jacobian."""
    targets = robot.joint_targets
    moves = np.zeros((*speeds.shape[:2], 6))
    moves[..., :2] = PERIOD * speeds.cumsum(axis=1)
    moves[..., 2:] = rotations.difference(POINTING_DOWN, robot.link_poses(["tool"], targets)[0, 0])[2:]
    return targets + moves @ np.linalg.pinv(robot.link_jacobian("tool", targets)[0]).T


def cost(tool, box):
    """The box's distance from the goal, and a little of the tool's from behind the box."""
    distance = np.linalg.norm(GOAL - box, axis=-1, keepdims=True)
    behind = box - 0.7 * SIDE * (GOAL - box) / (distance + 1e-9)
    return (distance[..., 0] + 0.5 * np.linalg.norm(tool - behind, axis=-1)).sum(axis=1)


def main():
    robot, planner, durations = Simulator("arm", CONFIG, precision="float32"), Planner(), []
    robot.set_state(robot.solve_ik({"tool": POINTING_DOWN}, [0, 0.8, 0, 1.6, 0, 0.7, 0, 0, 0]).positions)
    robot.prepare()
    planner.next_targets(robot)  # It compiles.
    while (miss := np.linalg.norm(robot.object_pose("box")[0, :2] - GOAL)) > 0.01 and robot.time < 30:
        began = time.perf_counter()
        robot.rollout(planner.next_targets(robot), substeps=SUBSTEPS, record=())
        durations.append(time.perf_counter() - began)
    print(f"After {robot.time:.1f} s, the box is {1e3 * miss:.0f} mm from the goal.")
    mean, worst = 1e3 * np.mean(durations), 1e3 * max(durations)
    print(f"Each {1e3 * PERIOD:.0f} ms took {mean:.0f} ms to plan and simulate, and at worst {worst:.0f} ms.")
    return int(miss > 0.01)


if __name__ == "__main__":
    sys.exit(main())
