"""`pose_sim fit`: a configuration that matches recordings."""

from __future__ import annotations

import argparse
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

from pose_sim.cli.log_arguments import (
    LOG_HELP,
    add_output_argument,
    add_topic_arguments,
    guard_inputs,
    load_log,
    print_table,
)
from pose_sim.cli.robot_arguments import add_robot_arguments, load_robot, robot_config
from pose_sim.model import Model, dump_config, load_model

if TYPE_CHECKING:
    from pose_sim.calibration.fit.fitting import Fit
    from pose_sim.recordings.log import Log


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_robot_arguments(parser)
    parser.add_argument("logs", metavar="LOG", type=Path, nargs="+", help=LOG_HELP)
    add_output_argument(parser, "F.yaml", "the configuration")
    parser.add_argument("--validate", metavar="LOG", type=Path, help="another motion, to check the result on")
    add_topic_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from tqdm import tqdm

    from pose_sim.calibration.files import write_atomically
    from pose_sim.calibration.fit.fitting import fit
    from pose_sim.calibration.stretches import require_measurements

    guard_inputs(arguments, arguments.output, *arguments.logs, arguments.validate)
    model = load_robot(arguments)
    logs = [load_log(arguments, path, model) for path in [*arguments.logs, arguments.validate] if path]
    for log in logs:
        require_measurements(log)
    # The delay lets warnings about the robot come first.
    with tqdm(bar_format="Fitting: {n} batches in {elapsed}{postfix}", mininterval=1, delay=0.5) as progress:

        def on_batch(title: str) -> None:
            progress.set_postfix_str(title, refresh=False)
            progress.update()

        result = fit(model, robot_config(arguments), logs[: len(arguments.logs)], on_batch)
    fitted = load_model(arguments.robot, result.config)
    write_atomically(arguments.output, dump_config(result.config, arguments.output.parent))
    _print_values(result)
    _print_errors(model, fitted, logs, len(arguments.logs))
    print(f"\nWrote {arguments.output}.")
    return 0


def _print_values(result: Fit) -> None:
    if result.choices:
        print_table([("chosen", ""), *((name, _show(value)) for name, value in result.choices.items())])
        print()
    rows = [(each.name, f"{each.value:.4g}", f"± {each.deviation:.2g}") for each in result.values]
    print_table([("fitted", "value", "uncertainty"), *rows])
    for title, names in (
        ("Left as they were", result.unchanged),
        ("Not revealed by this motion", result.unrevealed),
    ):
        if names:
            print("\n" + textwrap.fill(f"{title}: {', '.join(names)}.", 110, subsequent_indent="  "))
    for source, offset in result.clock_offsets.items():
        print(
            f"\n{source}: measurements trail commands by a further {offset:.4f} s, taken as a clock offset."
        )


def _print_errors(before: Model, after: Model, logs: list[Log], fitted_count: int) -> None:
    from pose_sim.calibration.compare.comparison import compare
    from pose_sim.calibration.quiet import quiet_simulators

    rows = [("RMS error", "position before, mrad", "after", "effort before, N·m", "after")]
    for index, log in enumerate(logs):
        with quiet_simulators():
            old, new = compare(before, log), compare(after, log)
        figures = ((old.position_rms, 1e3), (new.position_rms, 1e3), (old.effort_rms, 1), (new.effort_rms, 1))
        position_before, position, effort_before, effort = (
            "-" if rms is None else f"{rms * scale:.3f}" for rms, scale in figures
        )
        name = log.source if index < fitted_count else f"{log.source} (validation)"
        rows.append((name, position_before, position, effort_before, effort))
    print()
    print_table(rows)


def _show(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value).lower()
