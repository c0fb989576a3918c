"""The environment of every test, and the real robots that many of them use."""

import os

import pytest
from support.domains import isolate_ros
from support.files import PANDA, UR5

from pose_sim.paths import default_ament_prefix

isolate_ros()
default_ament_prefix()
# Unchecked, a float field given an int serialises garbage without an error.
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"


@pytest.fixture(scope="session")
def ur5():
    """The path of example-robot-data's UR5."""
    return UR5


@pytest.fixture(scope="session")
def panda():
    """The path of example-robot-data's Panda, with its hand."""
    return PANDA


@pytest.fixture
def graph():
    """A ROS domain of the test's own, with a client in it."""
    from support.graph import Graph  # Here, so that the other tests need no ROS.

    with Graph() as graph:
        yield graph
