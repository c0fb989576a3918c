"""The package works as installed from its wheel, away from the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from sensor_msgs.msg import JointState
from support.files import ROOT


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """A prefix that holds the package alone. What it was built from is gone."""
    source, prefix = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("prefix")
    leftovers = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "install", "log", "test")
    shutil.copytree(ROOT, source, ignore=leftovers, dirs_exist_ok=True)
    alone = ["--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed"]
    subprocess.run([sys.executable, "-m", "pip", "install", *alone, "--prefix", prefix, source], check=True)
    shutil.rmtree(source)
    return prefix


@pytest.fixture(scope="module")
def environment(prefix):
    (package,) = prefix.glob("lib*/python*/site-packages/pose_sim")
    return {
        "PYTHONPATH": os.pathsep.join(filter(None, [str(package.parent), os.environ.get("PYTHONPATH")])),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
    }


def files(folder, pattern):
    found = (path for path in folder.glob(pattern) if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder) for path in found}


def test_it_holds_every_file_of_the_package(prefix):
    (package,) = prefix.glob("lib*/python*/site-packages/pose_sim")

    assert files(package, "**/*") == files(ROOT / "pose_sim", "**/*")
    for pattern in ("package.xml", "config/**/*", "launch/**/*", "urdf/**/*"):
        assert files(prefix / "share/pose_sim", pattern) == files(ROOT, pattern)
    assert (prefix / "share/ament_index/resource_index/packages/pose_sim").is_file()


def test_it_finds_its_own_robots(prefix, environment, tmp_path):
    program = "from pose_sim.paths import bundled; print(bundled('urdf', 'arm.urdf'))"

    found = subprocess.check_output(
        [sys.executable, "-c", program], env=os.environ | environment, cwd=tmp_path
    )

    assert Path(found.decode().strip()) == prefix / "share/pose_sim/urdf/arm.urdf"


@pytest.mark.parametrize("executable", ["sim_node", "compare_node"])
def test_its_nodes_refuse_a_missing_robot_with_one_message(executable, graph, prefix, environment, tmp_path):
    node = graph.start(
        [prefix / "lib/pose_sim" / executable, "--ros-args", "-p", "robot:=absent.urdf"],
        environment,
        tmp_path,
    )

    assert node.wait() == 2
    assert "absent.urdf" in node.output
    assert "Traceback" not in node.output


def test_its_node_runs_where_ros2_run_looks_for_it(graph, prefix, environment, tmp_path):
    node = graph.start(
        [prefix / "lib/pose_sim/sim_node", "--ros-args", "-p", "robot:=arm"], environment, tmp_path
    )

    assert "joint1" in graph.listen(JointState, "joint_states").latest.name
    assert node.stop() == 0
