"""A node with its view, for tests."""

import re

import psutil


def start_view(graph, robot, *flags):
    """The node's process, and the view's address once it is served."""
    node = graph.start_sim(robot, args=["--view", "--view-port=0", *flags])
    return node, graph.wait(lambda: re.search(r"The view is at (\S+)", node.output), "the view")[1]


def view_process(node):
    (child,) = [
        each for each in psutil.Process(node.pid).children() if "pose_sim.viewer.server" in each.cmdline()
    ]
    return child
