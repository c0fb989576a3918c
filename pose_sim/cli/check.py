"""`pose_sim check`: what the simulator makes of a robot, before anything is compiled or run."""

import argparse
import logging
import math
import textwrap
from collections.abc import Iterator
from operator import attrgetter

import numpy as np

from pose_sim.cli.contact_report import contact_sections
from pose_sim.cli.controller_arguments import add_controller_arguments, controller_files
from pose_sim.cli.controller_report import controller_sections
from pose_sim.cli.robot_arguments import add_ground_argument, add_robot_arguments
from pose_sim.control.controllers.selection import Selection
from pose_sim.errors import ConfigError
from pose_sim.model import Model
from pose_sim.model.config.keys import JOINT
from pose_sim.model.config.values import Number
from pose_sim.model.description import Joint
from pose_sim.model.joint_settings import JointSettings
from pose_sim.model.transmission_settings import MOTOR_KEYS
from pose_sim.simulator import Simulator

_TABLE = "Joints (SI units; load is the largest effort of gravity)"
_COLUMNS = ("joint", "type", "lower", "upper", "start", "velocity", "effort", "load", "stiffness", "damping")
_IN_TABLE = {"lower_limit", "upper_limit", "initial_position", "velocity_limit", "effort_limit", *_COLUMNS}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_robot_arguments(parser, optional=True)
    add_ground_argument(parser)
    add_controller_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    selection = Selection(
        arguments.robot or "",
        arguments.config,
        dict(arguments.xacro),
        controller_files(arguments),
        ground=arguments.ground,
        planning_scene=arguments.planning_scene,
    )
    if not selection.robot:
        raise ConfigError("Name a robot, or a MoveIt package with --moveit-config.")
    bringup = selection.load()
    logging.disable(logging.WARNING)  # The report has what the simulator would log.
    try:
        sim = Simulator(bringup.model, device="cpu")
        controllers = controller_sections(sim, bringup, selection) if selection.names_files else []
    finally:
        logging.disable(logging.NOTSET)
    print(_summary(sim.model))
    for title, lines in (
        (_TABLE, _joint_table(sim)),
        ("Other joint settings", _other_settings(sim.model)),
        ("Transmissions", _transmissions(sim.model)),
        ("Link gains and payloads", _links(sim.model)),
        ("Extra joints", _extra_joints(sim.model)),
        *contact_sections(sim),
        ("Repairs and assumptions", sim.notes or ["None."]),
        ("Warnings", [warning for warning in sim.diagnostics().warnings if warning not in sim.notes]),
        ("Drives too weak for their load", _weak_drives(sim)),
        *controllers,
    ):
        if text := "\n".join(lines if title == _TABLE else map(_wrap, lines)):
            print(f"\n{title}\n{textwrap.indent(text, '  ')}")
    return 0


def _summary(model: Model) -> str:
    settings = model.settings
    mass = sum(link.mass + link.payload.mass for link in settings.links.values())
    return (
        f"{model.name}: {len(model.links)} links, {len(model.movable_joints)} movable joints, "
        f"{model.num_dofs} DoFs, {mass:.4g} kg\n"
        f"World frame {model.world_frame}, {settings.controller.mode} mode, step {settings.time_step:g} s"
    )


def _joint_table(sim: Simulator) -> Iterator[str]:
    rows: list[tuple[str, ...]] = [(*_COLUMNS, "drive")]
    for joint in sim.model.movable_joints:
        own = sim.model.settings.joints[joint.name]
        start = own.initial_position[0] if joint.dof_count == 1 else math.inf
        limits = (own.lower_limit, own.upper_limit, start, own.velocity_limit, own.effort_limit)
        load = round(_load(sim, joint), 6) if _is_driven(own) else math.inf
        numbers = (*limits, load, own.stiffness or 0.0, own.damping or 0.0)
        rows.append((joint.name, joint.type, *map(_show, numbers), _drive(sim, joint)))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, kind, *cells, drive in rows if rows[1:] else ():
        aligned = (cell.rjust(width) for cell, width in zip(cells, widths[2:-1], strict=True))
        yield "  ".join((name.ljust(widths[0]), kind.ljust(widths[1]), *aligned, drive))


def _drive(sim: Simulator, joint: Joint) -> str:
    if mimic := joint.mimic:
        return f"mimics {mimic.multiplier:g} * {mimic.leader}" + (
            f" {mimic.offset:+g}" if mimic.offset else ""
        )
    if joint.name in sim.automatic_joints:
        return "automatic"
    return "configured" if _is_driven(sim.model.settings.joints[joint.name]) else "passive"


def _other_settings(model: Model) -> Iterator[str]:
    """What the table has no column for, wherever it is not the default."""
    readers = {key: attrgetter(key) for key in JOINT if key not in _IN_TABLE}
    for name, own in model.settings.joints.items():
        changed = {key: read(own) for key, read in readers.items() if read(own) != read(JointSettings())}
        if changed:
            yield f"{name}: {', '.join(f'{key}={value}' for key, value in changed.items())}"


def _transmissions(model: Model) -> Iterator[str]:
    for name, own in model.settings.transmissions.items():
        for motor, row in enumerate(own.matrix):
            terms = " ".join(
                f"{ratio:+g} * {joint}" for joint, ratio in zip(own.joints, row, strict=True) if ratio
            )
            values = ", ".join(f"{key}={getattr(own, key)[motor]:g}" for key in MOTOR_KEYS)
            yield f"{name}, motor {motor + 1} turns with {terms.removeprefix('+')}: {values}"


def _links(model: Model) -> Iterator[str]:
    for name, link in model.settings.links.items():
        for kind, gains in (("position", link.position), ("rotation", link.rotation)):
            if gains.stiffness or gains.damping:
                saturation = f", saturation {gains.saturation:g}" if gains.saturation > 0 else ""
                yield f"{name}: {kind} stiffness {gains.stiffness:g}, damping {gains.damping:g}{saturation}"
        if link.payload.mass:
            center = ", ".join(map(_show, link.payload.center))
            unknown = "" if link.payload.known else ", which the controller does not know"
            yield f"{name}: payload {link.payload.mass:g} kg at [{center}]{unknown}"


def _extra_joints(model: Model) -> Iterator[str]:
    for joint in model.extra_joints:
        state = "attached" if model.settings.extra_joints[joint.name].enabled else "released"
        yield f"{joint.name}: {joint.type} from {joint.link1 or 'world'} to {joint.link2 or 'world'}, {state}"


def _weak_drives(sim: Simulator) -> Iterator[str]:
    for joint in sim.model.movable_joints:
        own, load = sim.model.settings.joints[joint.name], _load(sim, joint)
        strength = min(float(own.effort_limit), float(own.motor.stall_effort))
        if _is_driven(own) and load > strength:
            unit = "N" if joint.type == "prismatic" else "N·m"
            yield (
                f"{joint.name}: gravity asks up to {load:.3g} {unit}, and the drive has {strength:.3g}. "
                "It will give way in some poses."
            )


def _is_driven(settings: JointSettings) -> bool:
    return bool(settings.stiffness or settings.damping)


def _load(sim: Simulator, joint: Joint) -> float:
    return float(np.max(sim.joint_loads[joint.name].gravity_effort))


def _show(value: Number) -> str:
    if not math.isfinite(value):
        return "-"
    return f"{value:.0f}" if 1e3 <= math.fabs(value) < 1e9 else f"{value:z.4g}"


def _wrap(line: str) -> str:
    return textwrap.fill(line, 108, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)
