"""`pose_sim excite`: a motion to record a robot with."""

import argparse

import numpy as np

from pose_sim.cli.log_arguments import add_output_argument, guard_inputs, number, print_table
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
    from pose_sim.calibration.revelation import EFFORT_NOISE, POSITION_NOISE
    from pose_sim.recordings.csv_log import format_csv

    guard_inputs(arguments, arguments.output)
    log, revealed, notes = excitation(
        load_robot(arguments), arguments.duration, arguments.rate, arguments.share, abs(arguments.seed)
    )
    write_atomically(arguments.output, format_csv(log))
    print(
        f"The uncertainty to expect of a fit, with noise of {EFFORT_NOISE:.0%} of each effort limit and "
        f"{POSITION_NOISE * 1e3:g} mrad, and the present gains:"
    )
    rows = [["joint", "travel", "armature", "passive_damping", "friction", "stiffness", "damping"]]
    for joint, own in revealed.items():
        cells = [*(f"{value:.2g}" for value in own[:3]), *(f"{100 * value:.2g}%" for value in own[3:5])]
        told = ("poorly" if key in own.poorly else cell for key, cell in zip(rows[0][2:], cells, strict=True))
        rows.append([joint, f"{np.ptp(log.signals[joint, 'command'].values):.2g}", *told])
    print_table(rows)
    print(
        *notes,
        f"Wrote {arguments.output}. It knows only these obstacles: check it before a robot runs it.",
        sep="\n",
    )
    return 0
