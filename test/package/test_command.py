"""What all commands share: their help, their robot arguments, and how they fail."""

import argparse
import importlib.metadata
import os
import subprocess
import sys

import pytest

from pose_sim.cli import COMMANDS, main
from pose_sim.cli.failures import exit_status
from pose_sim.cli.robot_arguments import add_robot_arguments, robot_config
from pose_sim.paths import bundled

OPTIONAL = (
    "mcap",
    "pandas",
    "plotly",
    "rclpy",
    "rosbags",
    "scipy",
    "tqdm",
    "trimesh",
    "viser",
    "warp",
    "xopen",
)
ARM = str(bundled("urdf", "arm.urdf"))


def run_without(modules, *words, **options):
    """Runs the command in a Python that cannot import those modules."""
    program = (
        f"import runpy, sys; sys.modules.update(dict.fromkeys({modules!r}));"
        "runpy.run_module('pose_sim', run_name='__main__')"
    )
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "timeout": 120, **options}
    return subprocess.run([sys.executable, "-c", program, *words], **options)


def parse(*words):
    parser = argparse.ArgumentParser()
    add_robot_arguments(parser)
    return parser.parse_args(words)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_needs_neither_ros_nor_warp_nor_an_extra(command):
    result = run_without(OPTIONAL, command, "--help")

    assert result.returncode == 0, result.stderr
    options = ["--no-run"] if command == "doctor" else ["ROBOT", "--config", "--xacro"]
    assert all(word in result.stdout for word in options)


def test_the_package_imports_without_an_extra_and_names_the_one_that_is_needed():
    program = f"import sys; sys.modules.update(dict.fromkeys({OPTIONAL!r})); from pose_sim import *; "
    program += "import pose_sim; print('imported'); pose_sim.compare"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=120)

    assert result.stdout == "imported\n"
    assert "'.[calibration]'" in result.stderr


def test_version_is_the_installed_one(capsys):
    with pytest.raises(SystemExit):
        main(["--version"])

    assert capsys.readouterr().out.split() == ["pose_sim", importlib.metadata.version("pose_sim")]


@pytest.mark.parametrize(
    ("missing", "words", "remedy"),
    [
        ("rclpy", ["run", ARM], "Source a ROS 2"),
        ("viser", ["run", ARM, "--view"], "'.[view]'"),
        ("scipy", ["fit", ARM, "log.csv", "--output", "fitted.yaml"], "'.[calibration]'"),
    ],
)
def test_a_missing_dependency_is_named_with_its_remedy(missing, words, remedy):
    result = run_without([missing], *words)

    assert result.returncode == 2
    assert missing in result.stderr
    assert remedy in result.stderr
    assert "Traceback" not in result.stderr


def test_bad_input_is_one_message_and_status_2(tmp_path):
    result = run_without([], "check", str(tmp_path / "absent.urdf"))

    assert result.returncode == 2
    (message,) = result.stderr.splitlines()
    assert "absent.urdf" in message


def test_a_file_that_cannot_be_written_is_named(tmp_path, capsys):
    assert exit_status(lambda: (tmp_path / "absent" / "out.csv").write_text("")) == 2
    assert "out.csv: No such file" in capsys.readouterr().err


def test_a_fault_of_the_program_keeps_its_traceback():
    with pytest.raises(ModuleNotFoundError):
        exit_status(lambda: importlib.import_module("pose_sim.absent"))


def test_a_closed_pipe_ends_the_command_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    result = run_without([], "check", ARM, stdout=writer)
    os.close(writer)

    assert result.returncode == 141
    assert "Broken pipe" not in result.stderr


def test_xacro_arguments_are_laid_over_those_of_the_configuration(tmp_path):
    config = tmp_path / "robot.yaml"
    config.write_text("time_step: 0.002\nxacro_args: {kept: a, replaced: b}\n")

    merged = robot_config(parse("r.xacro", f"--config={config}", "--xacro=replaced:=c:=d", "--xacro=empty:="))

    assert merged == {"time_step": 0.002, "xacro_args": {"kept": "a", "replaced": "c:=d", "empty": ""}}


@pytest.mark.parametrize("text", ["name=value", ":=value", "name"])
def test_a_malformed_xacro_argument_is_refused(text, capsys):
    with pytest.raises(SystemExit, match="2"):
        parse("r.xacro", "--xacro", text)

    assert f"{text!r} is not of the form NAME:=VALUE" in capsys.readouterr().err
