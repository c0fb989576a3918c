"""ROBOT, --config and --xacro, which mean the same to every command."""

import argparse
from typing import Any

from pose_sim.model import Model, load_model, merge_config, resolve_robot


def add_robot_arguments(parser: argparse.ArgumentParser, *, optional: bool = False) -> None:
    parser.add_argument(
        "robot",
        metavar="ROBOT",
        nargs="?" if optional else None,
        help="a URDF or xacro file, or the name of a bundled robot, such as arm",
    )
    parser.add_argument("--config", metavar="F", help="a YAML configuration")
    parser.add_argument(
        "--xacro",
        metavar="NAME:=VALUE",
        type=_xacro_argument,
        action="append",
        default=[],
        help="an argument for xacro, in place of the configuration's; may be repeated",
    )


def add_ground_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--ground",
        action="store_true",
        help="add a ground, and stand the robot on it unless it is fixed to the world",
    )


def load_robot(arguments: argparse.Namespace) -> Model:
    return load_model(arguments.robot, arguments.config, xacro_args=dict(arguments.xacro))


def robot_config(arguments: argparse.Namespace) -> dict[str, Any]:
    """The configuration of --config, or else a bundled robot's own, with --xacro laid over it."""
    _, config = resolve_robot(arguments.robot, arguments.config)
    return merge_config(config, {"xacro_args": dict(arguments.xacro)} if arguments.xacro else None)


def _xacro_argument(text: str) -> tuple[str, str]:
    name, separator, value = text.partition(":=")
    if not (name and separator):
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form NAME:=VALUE")
    return name, value
