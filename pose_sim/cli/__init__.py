"""The `pose_sim` command.

Each command is a module of this package with `add_arguments(parser)` and `run(arguments) -> int`. Only the
chosen one is imported, and it imports ROS or an extra inside `run`, so that its help works without them.
"""

import argparse
import importlib
import io
import logging
import sys
from collections.abc import Sequence
from typing import NoReturn
from xml.etree import ElementTree

from pose_sim.cli.failures import exit_status
from pose_sim.paths import bundled, default_ament_prefix

COMMANDS = {
    "run": "Run the simulator as a ROS 2 node.",
    "check": "Show a robot's joints and gains, and every repair or assumption made.",
    "simulate": "Play a log's commands, with no ROS.",
    "compare": "Compare the simulation with a recording.",
    "fit": "Write a configuration that matches recordings.",
    "excite": "Write a motion to record a robot with.",
    "retarget": "Turn implicit gains into those of a sampled loop.",
    "export": "Write the robot as configured, as URDF or MJCF.",
    "doctor": "Say what this machine offers, and check and time its CPU and GPUs.",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command line, and returns its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    _set_up_process()
    return exit_status(lambda: _run_command(words))


def run_executable(module: str) -> NoReturn:
    """Runs the `main()` of a node's module, and ends the process as a command would."""
    _set_up_process()
    sys.exit(exit_status(lambda: importlib.import_module(module).main()))


def _set_up_process() -> None:
    default_ament_prefix()
    if isinstance(sys.stdout, io.TextIOWrapper):  # Names and units may be beyond the locale's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="%(levelname)s: %(message)s")
    logging.getLogger("pose_sim").setLevel(logging.INFO)


def _run_command(words: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="pose_sim", description="A robot simulator for control work.")
    parser.add_argument("--version", action="version", version=_version())
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if words[:1] == [name]:
            command = importlib.import_module(f"{__name__}.{name}")
            command.add_arguments(subparser)
            subparser.set_defaults(run_command=command.run)
    arguments = parser.parse_args(words)
    status: int = arguments.run_command(arguments)
    return status


def _version() -> str:
    return f"pose_sim {ElementTree.parse(bundled('package.xml')).findtext('version')}"
