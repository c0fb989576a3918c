"""--moveit-config, --controllers and the choices among a package's files, for `run` and `check`."""

import argparse

_FILES = {
    "moveit_config": ("DIR", "the root folder of a MoveIt package"),
    "controllers": ("F", "a file of controllers to serve, or none"),
    "moveit_controllers": ("F", "the package's list of the controllers that MoveIt calls, if it has several"),
    "joint_limits": ("F", "its joint limits for MoveIt, likewise"),
    "srdf": ("F", "its SRDF, if it has several or none"),
}


def add_controller_arguments(parser: argparse.ArgumentParser) -> None:
    for name, (metavar, meaning) in _FILES.items():
        parser.add_argument(f"--{name.replace('_', '-')}", metavar=metavar, default="", help=meaning)
    parser.add_argument(
        "--planning-scene", action="store_true", help="keep the world and MoveIt's planning scene alike"
    )


def controller_files(arguments: argparse.Namespace) -> dict[str, str]:
    """Under the names of the node's parameters."""
    return {name: getattr(arguments, name) for name in _FILES}
