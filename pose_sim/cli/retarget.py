"""`pose_sim retarget`: implicit gains, as those of a sampled loop."""

import argparse

from pose_sim.cli.log_arguments import add_output_argument, guard_inputs, number, print_table
from pose_sim.cli.robot_arguments import add_robot_arguments, load_robot, robot_config
from pose_sim.errors import ConfigError
from pose_sim.model import dump_config, merge_config, unflatten


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_robot_arguments(parser)
    parser.add_argument("--rate", metavar="HZ", type=number(1), required=True, help="of the hardware's loop")
    parser.add_argument(
        "--delay", metavar="S", type=number(0, 1), default=0.0, help="within that loop (default 0)"
    )
    parser.add_argument(
        "--tolerance",
        metavar="SHARE",
        type=number(0),
        default=0.05,
        help="the error to accept, as a share of a step (default 0.05)",
    )
    parser.add_argument(
        "--nearest", action="store_true", help="write the nearest stable gains, even beyond the tolerance"
    )
    add_output_argument(parser, "F.yaml", "the configuration")


def run(arguments: argparse.Namespace) -> int:
    from pose_sim.calibration.files import write_atomically
    from pose_sim.calibration.retarget import LEAST_MARGIN, retarget

    guard_inputs(arguments, arguments.output)
    result = retarget(load_robot(arguments), arguments.rate, arguments.delay)
    rows = [["joint", "stiffness", "was", "damping", "was", "error, % of a step", "all joints at once"]]
    for joint, error in result.errors.items():
        names = f"joints.{joint}.stiffness", f"joints.{joint}.damping"
        gains = (f"{settings[name]:.4g}" for name in names for settings in (result.settings, result.original))
        rows.append([joint, *gains, f"{100 * error:.1f}", f"{100 * result.errors_together[joint]:.1f}"])
    print_table(rows)
    print(
        f"Stability margin: the loop stays stable with all gains raised by a factor of {result.margin:.2f}."
    )
    if result.link_slices:
        print(
            f"Link slices have no mapping to joint gains, and were left out: {', '.join(result.link_slices)}."
        )

    # A joint then also takes the errors of its neighbours' steps.
    together = max(result.errors_together.values()) > 2 * arguments.tolerance
    errors = result.errors_together if together else result.errors
    worst = max(errors, key=errors.__getitem__)
    loop = f"at {arguments.rate:g} Hz with a delay of {arguments.delay:g} s"
    if result.margin < LEAST_MARGIN:
        raise ConfigError(
            f"No gains near the implicit ones are stable {loop}. Raise the rate, or cut the delay."
        )
    if errors[worst] > arguments.tolerance:
        cause = (
            f"{', '.join(result.capped)} would need higher gains than are stable"
            if result.capped
            else "the loop's lag is too large a part of the response"
        )
        miss = (
            f"No stable gains {loop} match the response within {arguments.tolerance:.0%} of a step: "
            f"{cause}, and {worst} is off by {errors[worst]:.1%}."
        )
        if not arguments.nearest:
            raise ConfigError(
                f"{miss} Soften the gains, give joints their armature, raise the rate, "
                "or take the gains above with --nearest."
            )
        print(f"{miss} These are the nearest.")
    config = merge_config(robot_config(arguments), unflatten(result.settings))
    write_atomically(arguments.output, dump_config(config, arguments.output.parent))
    print(f"Wrote {arguments.output}.")
    return 0
