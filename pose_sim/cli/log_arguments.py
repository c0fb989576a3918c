"""What the commands that work with recordings have in common."""

import argparse
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pose_sim.calibration.files import check_output
from pose_sim.model import Model, resolve_robot

if TYPE_CHECKING:
    from pose_sim.recordings.log import Log

LOG_HELP = "a CSV file, or a bag"


def add_topic_arguments(parser: argparse.ArgumentParser) -> None:
    for option, what in (("--measured-topic", "measurements"), ("--command-topic", "commands")):
        parser.add_argument(option, metavar="TOPIC", help=f"a bag's topic of {what}, where several could be")
    parser.add_argument(
        "--command-joints",
        metavar="A,B,…",
        type=lambda text: text.split(","),
        help="a forward controller's joints, in its order; default: told by their motion",
    )
    for option, what in (("--start", "from"), ("--end", "up to")):
        parser.add_argument(
            option, metavar="S", type=number(0), help=f"use a log {what} S seconds after its beginning"
        )


def add_output_argument(parser: argparse.ArgumentParser, metavar: str, what: str) -> None:
    parser.add_argument("--output", metavar=metavar, type=Path, required=True, help=f"{what} to write")


def load_log(arguments: argparse.Namespace, path: Path, model: Model) -> "Log":
    from pose_sim.recordings.checks import for_robot
    from pose_sim.recordings.reading import read_log

    names = ("start", "end", "measured_topic", "command_topic", "command_joints")
    return for_robot(read_log(path, robot=model, **{name: getattr(arguments, name) for name in names}), model)


def guard_inputs(arguments: argparse.Namespace, output: Path, *logs: Path | None) -> None:
    robot, _ = resolve_robot(arguments.robot)
    check_output(output, [robot, arguments.config, *logs])


def number(least: float, most: float = math.inf) -> Callable[[str], float]:
    """The type of an option that takes a finite number within bounds."""

    def number(text: str) -> float:
        value = float(text)
        if not (math.isfinite(value) and least <= value <= most):
            bounds = f"of at least {least:g}" if math.isinf(most) else f"from {least:g} to {most:g}"
            raise argparse.ArgumentTypeError(f"{text} is not a number {bounds}")
        return value

    return number


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """The first column to the left, and the others to the right."""
    rows = [[cell if cell.isprintable() else repr(cell)[1:-1] for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *cells in rows:
        print("  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip())
