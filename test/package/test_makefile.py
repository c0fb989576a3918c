"""Which ROS 2 `make` would use, and what it would install."""

import os
import subprocess

import pytest
from support.files import ROOT


@pytest.fixture
def plan(tmp_path):
    """Asks make what it would do in a checkout that has no .venv yet."""
    for name in ("Makefile", "package.xml", "requirements", "setup.py", "tools"):
        (tmp_path / name).symlink_to(ROOT / name)

    def plan(*words, **environment):
        return subprocess.run(
            ["make", "--dry-run", *words],
            cwd=tmp_path,
            env={"PATH": os.environ["PATH"], **environment},
            capture_output=True,
            text=True,
            check=True,
        ).stdout

    return plan


@pytest.mark.parametrize(("words", "rclpy"), [([], "ros-rclpy==9."), (["WHEELS=jazzy"], "ros-rclpy==7.")])
def test_without_ros_it_installs_the_wheels(plan, words, rclpy):
    commands = plan("test", *words)

    assert rclpy in commands
    assert "generate_interfaces" in commands


def test_beside_a_sourced_ros_it_installs_none_of_them(plan):
    commands = plan("test", ROS_DISTRO="jazzy")

    assert "--system-site-packages" in commands
    assert not any(word in commands for word in ("ros-rclpy", "requirements/ros.txt", "generate_interfaces"))


def test_beside_a_sourced_ros_the_environment_keeps_its_numpy(plan):
    installs = [line for line in plan("env", ROS_DISTRO="jazzy").splitlines() if "pip install" in line]

    assert any("[calibration,contact,gym,view]" in line for line in installs)
    assert all("numpy==" in line for line in installs)


def test_it_refuses_to_mix_earlier_wheels_with_a_sourced_ros(plan, tmp_path):
    (tmp_path / ".venv/installed/wheels-kilted").mkdir(parents=True)

    with pytest.raises(subprocess.CalledProcessError) as refusal:
        plan("run", ROS_DISTRO="jazzy")

    assert "Remove .venv" in refusal.value.stderr


def test_run_installs_only_what_it_needs(plan):
    assert not any(word in plan("run") for word in ("dev.txt", "[view]", "generate_interfaces"))
    assert "[view]" in plan("run", "ARGS=--view")
