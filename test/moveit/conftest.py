import pytest
from moveit.served import Served
from support.graph import Graph


@pytest.fixture(scope="module")
def shared_node():
    with Graph() as graph:
        yield Served(graph)


@pytest.fixture
def served(shared_node):
    shared_node.restore()
    return shared_node


@pytest.fixture
def own_node():
    """For a test that leaves the node of no use to others."""
    with Graph() as graph:
        yield Served(graph)
