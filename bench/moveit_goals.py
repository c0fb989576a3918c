"""Executes seeded goals at a robot's full speed, under all of MoveIt's checks, and shows how they ended.

    python bench/moveit_goals.py                                  # the bundled arm, on wall time
    python bench/moveit_goals.py PACKAGE --real-time-factor 4     # on simulated time
    python bench/moveit_goals.py ur_moveit_config --robot ur.urdf.xacro --xacro name:=ur --xacro ur_type:=ur5e

Each trajectory controller that is active gets the goals. The status is 1 if any goal fails, or ends
further than 2 mrad from its last point.
"""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

import numpy as np
import yaml
from controller_manager_msgs.srv import ListControllers
from moveit.client import MoveItClient, MoveItError
from support.graph import Graph

from pose_sim.control.controllers.moveit.package import MoveItPackage
from pose_sim.paths import default_ament_prefix

ACCURACY = 2e-3


def measure(graph, controller, limits, options):
    joints = list(dict.fromkeys(name.rpartition("/")[0] for name in controller.claimed_interfaces))
    simulated = options.real_time_factor is not None
    client = MoveItClient(graph, f"{controller.name}/follow_joint_trajectory", joints, use_sim_time=simulated)
    accelerations = np.array([limits[joint]["max_acceleration"] for joint in joints])
    done = []
    try:
        for execution in client.run(options.goals, options.seed, accelerations):
            done.append(execution)  # One by one, so that a failure leaves the count.
    except MoveItError as error:
        print(f"{controller.name}: goal {len(done) + 1} failed. {error}")
        return False
    error, overrun = (max(getattr(each, name) for each in done) for name in ("error", "overrun"))
    print(
        f"{controller.name}: {len(done)} goals, {sum(each.duration for each in done):.0f} s of motion, "
        f"none failed. Worst final error {error * 1e3:.2f} mrad, latest result {overrun * 1e3:.0f} ms."
    )
    return error <= ACCURACY


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("package", nargs="?", default="arm_moveit_config")
    parser.add_argument("--robot")
    parser.add_argument("--controllers")
    parser.add_argument("--xacro", action="append", default=[])
    parser.add_argument("--goals", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--real-time-factor", type=float, help="runs on simulated time, at this rate")
    options = parser.parse_args()

    default_ament_prefix()
    root = MoveItPackage.find(options.package).root
    limits = yaml.safe_load((root / "config/joint_limits.yaml").read_text())["joint_limits"]
    args = ["--moveit-config", root, *(f"--xacro={each}" for each in options.xacro)]
    args += ["--controllers", options.controllers] if options.controllers else []
    pace = {"publish_clock": True, "real_time_factor": options.real_time_factor}
    with Graph() as graph:
        node = graph.start_sim(options.robot, args=args, **(pace if options.real_time_factor else {}))
        listed = graph.call(ListControllers, "controller_manager/list_controllers").controller
        arms = [
            each for each in listed if each.state == "active" and "JointTrajectoryController" in each.type
        ]
        passed = [measure(graph, arm, limits, options) for arm in arms]
        if "gave that time up" in node.output:
            print("The machine stalled the node, which fell behind the wall clock.")
    return int(not (passed and all(passed)))


if __name__ == "__main__":
    sys.exit(main())
