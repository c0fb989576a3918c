import pytest
from support.graph import Graph


@pytest.fixture
def graph():
    with Graph() as graph:
        yield graph
