"""`pose_sim compare`: the simulation against a recording."""

import argparse
import json
import sys
from pathlib import Path

from pose_sim.cli.log_arguments import (
    LOG_HELP,
    add_topic_arguments,
    guard_inputs,
    load_log,
    number,
    print_table,
)
from pose_sim.cli.robot_arguments import add_robot_arguments, load_robot
from pose_sim.errors import CommandError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_robot_arguments(parser)
    parser.add_argument("log", metavar="LOG", type=Path, help=LOG_HELP)
    parser.add_argument("--report", metavar="F.html", type=Path, help="also write a page with plots")
    parser.add_argument("--json", action="store_true", help="print JSON, in SI units, in place of the table")
    for quantity, unit in (("position", "rad"), ("effort", "N·m")):
        parser.add_argument(
            f"--max-{quantity}-rms",
            metavar="X",
            type=number(0),
            help=f"exit with status 1 past X {unit}, over all joints",
        )
    parser.add_argument(
        "--time-offset",
        metavar="S",
        type=number(-1e6, 1e6),
        help="by which measurements trail commands; default: estimated",
    )
    add_topic_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from pose_sim.calibration.compare.comparison import compare
    from pose_sim.calibration.report import tables

    if arguments.report:
        guard_inputs(arguments, arguments.report, arguments.log)
    model = load_robot(arguments)
    comparison = compare(model, load_log(arguments, arguments.log, model), time_offset=arguments.time_offset)
    failures = []
    for quantity in ("position", "effort"):
        limit, rms = getattr(arguments, f"max_{quantity}_rms"), getattr(comparison, f"{quantity}_rms")
        if limit is not None and rms is None:
            raise CommandError(f"--max-{quantity}-rms: {arguments.log} allows no comparison of {quantity}s.")
        if limit is not None and rms > limit:
            failures.append(f"The {quantity} RMS is {rms:.4g}, past the limit of {limit:g}.")

    if arguments.report:
        comparison.write_report(arguments.report)
    if arguments.json:
        print(json.dumps(comparison.figures(), indent=2))
    else:
        print_table(tables.table(comparison))
        print(tables.remark(comparison))
    for failure in failures:
        print(failure, file=sys.stderr)
    return 1 if failures else 0
