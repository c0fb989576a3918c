"""The `sim_node` executable."""

import sys

from pose_sim.ros.node import SimNode
from pose_sim.ros.process import run_node


def main() -> int:
    return run_node(SimNode, sys.argv[1:])
