"""`pose_sim simulate`: a log's commands, played with no ROS."""

import argparse
from pathlib import Path

from pose_sim.cli.log_arguments import (
    LOG_HELP,
    add_output_argument,
    add_topic_arguments,
    guard_inputs,
    load_log,
    number,
)
from pose_sim.cli.robot_arguments import add_robot_arguments, load_robot
from pose_sim.errors import CommandError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_robot_arguments(parser)
    parser.add_argument("log", metavar="LOG", type=Path, help=LOG_HELP)
    add_output_argument(parser, "F", "the CSV log")
    parser.add_argument(
        "--rate", metavar="HZ", type=number(1, 1e4), help="of the output; default: the log's own times"
    )
    add_topic_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from pose_sim.calibration.files import write_atomically
    from pose_sim.calibration.simulate import simulate
    from pose_sim.recordings.csv_log import format_csv

    guard_inputs(arguments, arguments.output, arguments.log)
    if arguments.output.suffix.lower() in (".mcap", ".db3"):
        raise CommandError(f"{arguments.output}: the output is CSV, not a bag. Name it so.")
    model = load_robot(arguments)
    result = simulate(model, load_log(arguments, arguments.log, model), arguments.rate)
    write_atomically(arguments.output, format_csv(result))
    return 0
