"""How dependably untuned arms reach link targets. Prints the tables of docs/link-targets.md.

python bench/link_targets.py fr3.urdf:fr3_hand_tcp:0,-0.785,0,-2.356,0,1.571,0.785 --node
"""

import argparse
import logging
import sys
from pathlib import Path

import numpy as np
from peers import EXAMPLES, PANDA
from timing import race, table

from pose_sim import Simulator, rotations
from pose_sim.control.capacity import per_dof

ARMS = (
    f"{PANDA}:panda_hand_tcp:0,-0.785,0,-2.356,0,1.571,0.785",
    f"{EXAMPLES}/ur_description/urdf/ur5_robot.urdf:tool0:0,-1.2,1.4,-1.7,-1.5,0",
    f"{EXAMPLES}/so_arm_description/urdf/so101.urdf:gripper_frame_link:0,-0.5,0.5,0.8,0",
)
SECONDS, TOLERANCE = 8, (1e-3, 1e-2)


class Arm:
    def __init__(self, text):
        self.path, self.link, ready = text.rsplit(":", 2)
        self.name, self.sim = Path(self.path).stem, Simulator(self.path)
        self.default = self.sim.positions[0]
        self.ready = self.default.copy()
        self.ready[: ready.count(",") + 1] = ready.split(",")
        self.limits = per_dof(self.sim, "effort_limit")

    def poses(self, count):
        lower, upper = (np.clip(per_dof(self.sim, f"{end}_limit"), -7, 7) for end in ("lower", "upper"))
        drawn = np.random.default_rng(0).uniform(lower, upper, (count, len(lower)))
        return self.sim.link_poses([self.link], drawn)[:, 0]


def sizes(errors):
    return np.linalg.norm(errors.reshape(*errors.shape[:-1], 2, 3), axis=-1)


def in_python(arm, start, poses):
    """When each world last missed its pose, and the largest share of an effort limit in any step."""
    sim = Simulator(arm.path, worlds=len(poses))
    sim.set_state(start)
    sim.move_links({arm.link: poses})
    late, most = np.zeros(len(poses)), 0.0
    while sim.time < SECONDS - 1e-9:
        efforts = sim.rollout(np.tile(start, (100, 1)), record=["efforts"]).efforts
        most = max(most, (np.abs(efforts) / arm.limits).max())
        late[(sizes(sim.target_error(arm.link)) > TOLERANCE).any(axis=1)] = sim.time + 0.1
    return late, most


def through_the_node(arm, start, poses):
    """How many a node in another process reaches, and that share again, over its states."""
    sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
    from ros.stepped import Stepped, pose_stamped
    from support.domains import isolate_ros
    from support.graph import Graph

    isolate_ros()
    joints = {
        name: {"initial_position": float(at)} for name, at in zip(arm.sim.joint_names, start, strict=True)
    }
    joints = {name: keys for name, keys in joints.items() if not arm.sim.model.joint[name].mimic}
    reached, most = 0, 0.0
    with Graph() as graph:
        node = Stepped(graph, arm.path, {"joints": joints}, tip_link=arm.link, publish_rate=10)
        for pose in poses:
            node.reset()
            node.send("target_pose", pose_stamped(pose))
            end = arm.sim.link_poses([arm.link], np.array(node.run(SECONDS).position))[0, 0]
            reached += (sizes(rotations.difference(pose, end)) <= TOLERANCE).all()
            most = max(most, (np.abs([state.effort for state in node.states.messages]) / arm.limits).max())
    return reached, most


def jumps(arms, arguments):
    rows = []
    for arm in arms:
        for name, start in (("default", arm.default), ("ready", arm.ready)):
            poses = arm.poses(arguments.poses)
            late, most = in_python(arm, start, poses)
            row = [arm.name, name, (late <= SECONDS).sum(), f"{np.median(late):.1f} / {late.max():.1f}"]
            reached, share = through_the_node(arm, start, poses) if arguments.node else ("", 0.0)
            rows.append([*row, reached, f"{max(most, share):.2f}"])
    table(
        ["Arm", "From", "Reached", "Seconds, median / most", "Through the node", "Most effort / limit"], rows
    )


def circles(arms, _):
    """Radius 0.1 m, level, at 0.3 m/s and 100 samples a second. A lap is 210 of them."""
    rows = []
    for arm in (
        arm for arm in arms if np.linalg.matrix_rank(arm.sim.link_jacobian(arm.link, arm.ready)[0]) == 6
    ):
        sim, errors, laps = arm.sim, [], []
        sim.set_state(arm.ready)
        start = sim.link_pose(arm.link)[0]
        for angle in 2 * np.pi * np.arange(4 * 210 + 1) / 210:
            pose = start + 0.1 * np.r_[np.sin(angle), 1 - np.cos(angle), np.zeros(5)]
            errors.append(np.linalg.norm(sim.link_pose(arm.link)[0, :3] - pose[:3]))
            laps.append(sim.positions[0])
            sim.move_links({arm.link: pose})
            sim.step(10)
        first, later = (1e3 * np.sqrt(np.mean(np.square(part))) for part in (errors[:210], errors[210:]))
        drift = 1e3 * np.abs(np.diff(laps[210::210], axis=0)).max()
        rows.append([arm.name, f"{first:.2f}", f"{later:.2f}", f"{drift:.2g}"])
    table(["A circle", "First lap, mm RMS", "Later laps", "Joints return within, mrad"], rows)


def cost(arms, _):
    """256 worlds on one core, for 2 s."""
    arm, worlds = arms[0], 256
    sim, far = Simulator(arm.path, worlds=worlds, threads=1), arm.poses(worlds)
    near = arm.ready + np.random.default_rng(0).uniform(-0.3, 0.3, (worlds, sim.num_dofs)) * (arm.limits > 0)
    ways = [
        sim.link_poses([arm.link], arm.ready + share * (near - arm.ready))[:, 0]
        for share in np.linspace(0, 1, 200)
    ]

    def runner(*commands):
        def run():
            sim.set_state(arm.ready)
            yield
            for command in commands:
                sim.move_links({arm.link: command}) if command.shape[1] == 7 else sim.reset_joint_targets(
                    command
                )
                sim.step(2000 // len(commands))
            yield None

        return run, 2000 * worlds

    assert sim.num_dofs != 7, "Poses and joint targets are told apart by their length."
    entries = {"The joint slice alone": runner(near), "A jump nearby": runner(ways[-1])}
    timings = race(entries | {"A jump anywhere": runner(far), "A stream at 100 Hz": runner(*ways)}, rounds=7)
    joints = timings["The joint slice alone"]
    rows = [[name, f"{t.median:.3g}", f"{joints.times_faster_than(t):.2f}×"] for name, t in timings.items()]
    table([f"256 worlds of {arm.name}", "µs per world-step", "Cost"], rows)


def main():
    parts = {part.__name__: part for part in (jumps, circles, cost)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("arms", nargs="*", default=ARMS, help="each as URDF:LINK:READY,POSE")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--poses", type=int, default=100)
    parser.add_argument("--node", action="store_true", help="also through a node, which takes minutes")
    arguments = parser.parse_args()
    logging.getLogger("pose_sim").setLevel(logging.ERROR)
    arms = [Arm(text) for text in arguments.arms]
    for part in arguments.only:
        parts[part](arms, arguments)


if __name__ == "__main__":
    main()
