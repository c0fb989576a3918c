"""`pose_sim export`: the robot as configured, for another program."""

import argparse
import os
from collections.abc import Iterator
from pathlib import Path

from pose_sim.calibration.export.mjcf import as_mjcf
from pose_sim.calibration.export.urdf import as_urdf
from pose_sim.calibration.files import check_output, write_atomically
from pose_sim.cli.log_arguments import add_output_argument, guard_inputs
from pose_sim.cli.robot_arguments import add_robot_arguments, load_robot
from pose_sim.model import Model, resolve_robot
from pose_sim.model.notes import Notes
from pose_sim.model.packages import Packages
from pose_sim.model.urdf.source import is_text, locate, read_source
from pose_sim.simulator import Simulator


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_robot_arguments(parser)
    parser.add_argument("--format", choices=("urdf", "mjcf"), required=True, help="mjcf is MuJoCo's")
    add_output_argument(parser, "F", "the file")


def run(arguments: argparse.Namespace) -> int:
    output: Path = arguments.output
    guard_inputs(arguments, output)
    model, (robot, config) = load_robot(arguments), resolve_robot(arguments.robot, arguments.config)
    if output.exists():
        check_output(output, [config if isinstance(config, Path) else None, *_files_read(model, robot)])
    sim, folder = Simulator(model, device="cpu"), output.resolve().parent
    if arguments.format == "urdf":
        export = as_urdf(
            sim, Packages(Path.cwd() if is_text(robot) else locate(robot, Path.cwd()).parent), folder
        )
    else:
        export = as_mjcf(sim, folder)
    write_atomically(output, export.text())
    print(f"Wrote {output}.\n{export.summary()}".rstrip())
    return 0


def _files_read(model: Model, robot: str | os.PathLike[str]) -> Iterator[str | Path | None]:
    """The descriptions of all bodies, what they include, and the meshes."""
    for keys in model.mounts.values():
        description = keys.get("urdf", robot)
        yield None if is_text(description) else locate(description, Path.cwd())
        yield from read_source(description, keys["xacro_args"], Notes()).included
    yield from (shape.path for link in model.links for shape in (*link.visuals, *link.collisions))
    yield from (own.mesh for own in model.settings.objects.values())
