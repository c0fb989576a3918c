import sys

import pytest
import yaml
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


@pytest.fixture
def package(tmp_path):
    """Writes text or YAML data, by its path in the package, and returns its root."""

    def write(files):
        (tmp_path / "rig_config/config").mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            file = tmp_path / "rig_config" / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text if isinstance(text, str) else yaml.safe_dump(text, sort_keys=False))
        return tmp_path / "rig_config"

    return write


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Writes a file under share/ of the only ROS installation, which starts out empty."""
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "install"))
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "install"))

    def write(name, text=""):
        file = tmp_path / "install/share" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)

    return write
