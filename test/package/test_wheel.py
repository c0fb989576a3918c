"""The package works as installed from its wheel, away from the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from sensor_msgs.msg import JointState
from support.files import ROOT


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
