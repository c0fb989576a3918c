"""ROBOT, --config and --xacro, which mean the same to every command."""

import argparse
from typing import Any

from pose_sim.errors import ConfigError
from pose_sim.model import read_config


def add_robot_arguments(parser: argparse.ArgumentParser, *, optional: bool = False) -> None:
    parser.add_argument(
        "robot", metavar="ROBOT", nargs="?" if optional else None, help="a URDF or xacro file"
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


def robot_config(arguments: argparse.Namespace) -> dict[str, Any]:
    """The configuration of --config, with the arguments of --xacro laid over its own."""
    config = read_config(arguments.config) if arguments.config else {}
    if not arguments.xacro:
        return config
    own = config.get("xacro_args") or {}
    if not isinstance(own, dict):
        raise ConfigError(f"{arguments.config}: xacro_args must map names to values, not be {own!r}.")
    return {**config, "xacro_args": {**own, **dict(arguments.xacro)}}


def _xacro_argument(text: str) -> tuple[str, str]:
    name, separator, value = text.partition(":=")
    if not (name and separator):
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form NAME:=VALUE")
    return name, value
