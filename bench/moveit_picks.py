"""Stacks cubes under the real move_group, from seeded places, and then drops one. It needs a sourced MoveIt.

    python bench/moveit_picks.py                                                          # the bundled arm
    python bench/moveit_picks.py panda moveit_config:=moveit_resources_panda_moveit_config

The status is 1 if a cube ends over 3 mm from its goal, or MoveIt's scene over 1 mm from the truth.
"""

import argparse
import math
import random
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "examples"))

import rclpy
import stack_cubes
from moveit_msgs.msg import CollisionObject
from simulation_interfaces.srv import GetEntityState
from stack_cubes import SIDE, TABLE_TOP
from support.graph import Graph

PLACEMENT, AGREEMENT = 3e-3, 1e-3


def truth(graph):
    found = graph.call(GetEntityState, "get_entity_state", GetEntityState.Request(entity="cube")).state.pose
    return found.position.x, found.position.y, found.position.z


def lay_table(moveit, seeded):
    """The cubes are new each time, and so are fixed until MoveIt attaches one."""
    cube, base = ((seeded.uniform(0.38, 0.55), side * seeded.uniform(0.06, 0.2)) for side in (-1, 1))
    moveit.change([CollisionObject(operation=CollisionObject.REMOVE)])
    moveit.settle(0.6)  # MoveIt would merge the two changes into a move.
    stack_cubes.lay_table(moveit, cube, base)
    return (*base, TABLE_TOP + 1.5 * SIDE)


def measure(graph, moveit, count):
    seeded, errors, gaps = random.Random(0), [], []
    for _ in range(count):
        goal = lay_table(moveit, seeded)
        stack_cubes.pick(moveit, "cube")
        stack_cubes.place(moveit, "cube", on="base")
        errors.append(math.dist(truth(graph), goal))
        gaps.append(math.dist(truth(graph), moveit.position("cube")))
    print(
        f"{sum(error <= PLACEMENT for error in errors)} of {count} within {PLACEMENT * 1e3:g} mm. "
        f"The worst is {max(errors) * 1e3:.3f} mm off, and MoveIt's scene at most {max(gaps) * 1e3:.3f} mm.",
        flush=True,
    )

    lay_table(moveit, seeded)
    stack_cubes.pick(moveit, "cube")
    lifted = truth(graph)[2]
    assert graph.set_parameters({f"joints.{moveit.robot.finger_joint}.effort_limit": 0.2}).successful
    moveit.settle(2.0)
    x, y, z = moveit.position("base")
    moveit.move(x, y, z + 2 * stack_cubes.HOVER)
    moveit.detach("cube")
    moveit.settle(1.0)
    fall, gap = lifted - truth(graph)[2], math.dist(truth(graph), moveit.position("cube"))
    print(
        f"With 0.2 N it fell {fall * 1e3:.1f} mm. After the detach MoveIt's scene is {gap * 1e3:.3f} mm off."
    )
    return max(errors) <= PLACEMENT and max(*gaps, gap) <= AGREEMENT and fall > 0.9 * stack_cubes.HOVER


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("robot", nargs="?", choices=stack_cubes.ROBOTS, default="arm")
    parser.add_argument("launch_arguments", nargs="*")
    parser.add_argument("--picks", type=int, default=20)
    options = parser.parse_args()

    with Graph() as graph:
        arguments = ["rviz:=false", "planning_scene:=true", *options.launch_arguments]
        launch = graph.start(["ros2", "launch", "pose_sim", "moveit.launch.py", *arguments])
        rclpy.init(args=[], domain_id=graph.domain)
        try:
            moveit = stack_cubes.MoveIt(rclpy.create_node("stack_cubes"), stack_cubes.ROBOTS[options.robot])
            return int(not measure(graph, moveit, options.picks))
        finally:
            print(
                *(line for line in launch.output.splitlines() if "[ERROR]" in line or "time up" in line),
                sep="\n",
            )


if __name__ == "__main__":
    sys.exit(main())
