"""The `sim_node` executable."""

import sys

from pose_sim.ros.node.process import run_node
from pose_sim.ros.node.simulator import SimNode


def main() -> int:
    return run_node(SimNode, sys.argv[1:])
