"""`pose_sim excite`: a motion to record a robot with."""

import argparse

from pose_sim.cli.log_arguments import add_output_argument, guard_inputs, number
from pose_sim.cli.robot_arguments import add_robot_arguments, load_robot


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_robot_arguments(parser)
    add_output_argument(parser, "F.csv", "the position commands")
    parser.add_argument("--duration", metavar="S", type=number(2, 600), default=30.0, help="default 30")
    parser.add_argument("--rate", metavar="HZ", type=number(20, 2000), default=200.0, help="default 200")
    parser.add_argument(
        "--share",
        type=number(0.01, 0.95),
        default=0.5,
        help="of each joint's range, speed and spare effort to use (default 0.5)",
    )
    parser.add_argument("--seed", type=int, default=0, help="another seed gives another motion")


def run(arguments: argparse.Namespace) -> int:
    from pose_sim.calibration.excitation import excitation
    from pose_sim.calibration.files import write_atomically
    from pose_sim.recordings.csv_log import format_csv

    guard_inputs(arguments, arguments.output)
    log = excitation(
        load_robot(arguments), arguments.duration, arguments.rate, arguments.share, abs(arguments.seed)
    )
    write_atomically(arguments.output, format_csv(log))
    print(f"Wrote {arguments.output}. It knows nothing of collisions: check it before a robot runs it.")
    return 0
