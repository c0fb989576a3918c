"""`pose_sim fit`: a configuration that matches recordings."""

from __future__ import annotations

import argparse
import json
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pose_sim.cli.log_arguments import (
    LOG_HELP,
    add_output_argument,
    add_topic_arguments,
    guard_inputs,
    load_log,
    print_table,
)
from pose_sim.cli.robot_arguments import add_robot_arguments, load_robot, robot_config
from pose_sim.errors import CommandError
from pose_sim.model import resolve_robot

if TYPE_CHECKING:
    from pose_sim.calibration.fit.result import Fit


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_robot_arguments(parser)
    parser.add_argument("logs", metavar="LOG", type=Path, nargs="+", help=LOG_HELP)
    add_output_argument(parser, "F.yaml", "the configuration")
    parser.add_argument("--validate", metavar="LOG", type=Path, help="another motion, to check the result on")
    parser.add_argument("--report", metavar="F.html", type=Path, help="also write a page with plots")
    parser.add_argument("--json", action="store_true", help="print JSON, in SI units, in place of the tables")
    add_topic_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from tqdm import tqdm

    from pose_sim.calibration.fit.fitting import fit

    for output in filter(None, (arguments.output, arguments.report)):
        guard_inputs(arguments, output, *arguments.logs, arguments.validate)
    if arguments.report and arguments.report.resolve() == arguments.output.resolve():
        raise CommandError(f"--output and --report both name {arguments.output}.")
    model = load_robot(arguments)
    logs = [load_log(arguments, path, model) for path in arguments.logs]
    validation = arguments.validate and load_log(arguments, arguments.validate, model)
    # The delay lets warnings about the robot come first.
    with tqdm(bar_format="Fitting: {n} batches in {elapsed}{postfix}", mininterval=1, delay=0.5) as bar:

        def progress(title: str) -> None:
            bar.set_postfix_str(title, refresh=False)
            bar.update()

        robot, _ = resolve_robot(arguments.robot)
        result = fit(robot, logs, robot_config(arguments), validation, progress=progress)
    if arguments.report:
        result.write_report(arguments.report)
    result.save(arguments.output)
    if arguments.json:
        print(json.dumps(result.figures(), indent=2))
    else:
        _print_values(result)
        _print_errors(result)
        print(f"\nWrote {arguments.output}.")
    return 0


def _print_values(result: Fit) -> None:
    if result.choices:
        print_table([("chosen", ""), *((name, _show(value)) for name, value in result.choices.items())])
        print()
    rows = [("fitted", "value", "uncertainty")]
    for name, value in result.values.items():
        for index, (entry, deviation) in enumerate(np.broadcast(value, result.uncertainty[name])):
            rows.append(
                (f"{name}[{index}]" if np.ndim(value) else name, f"{entry:.4g}", f"± {deviation:.2g}")
            )
    print_table(rows)
    lists = ("Left as they were", result.unchanged), ("Not revealed by this motion", result.unrevealed)
    for text in (*(f"{title}: {', '.join(names)}." for title, names in lists if names), *result.notes):
        print("\n" + textwrap.fill(text, 110, subsequent_indent="  "))
    for source, offset in result.clock_offsets.items():
        print(
            f"\n{source}: measurements trail commands by a further {offset:.4f} s, taken as a clock offset."
        )


def _print_errors(result: Fit) -> None:
    rows = [("RMS error", "position before, mrad", "after", "effort before, N·m", "after")]
    for old, new, is_validation in result.trials:
        figures = ((old.position_rms, 1e3), (new.position_rms, 1e3), (old.effort_rms, 1), (new.effort_rms, 1))
        position_before, position, effort_before, effort = (
            "-" if rms is None else f"{rms * scale:.3f}" for rms, scale in figures
        )
        name = new.log.source + " (validation)" * is_validation
        rows.append((name, position_before, position, effort_before, effort))
    print()
    print_table(rows)


def _show(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value).lower()
