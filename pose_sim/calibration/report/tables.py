"""A comparison's figures as text, for the terminal and the page alike."""

from collections.abc import Mapping

from pose_sim.calibration.compare.comparison import Comparison
from pose_sim.calibration.stretches import SETTLING

_SCALES = {"position_rms": 1e3, "position_peak": 1e3, "effort_rms": 1, "effort_peak": 1, "lag": 1e3}


def cell(key: str, figures: Mapping[str, float | None]) -> str:
    value = figures.get(key)
    return "-" if value is None else f"{value * _SCALES[key]:z.{1 if key == 'lag' else 3}f}"


def table_units(comparison: Comparison) -> tuple[str, str]:
    """Of positions and of efforts."""
    sliding = any(comparison.model.joint[joint].type == "prismatic" for joint in comparison.joint_names)
    return ("mrad or mm", "N·m or N") if sliding else ("mrad", "N·m")


def table(comparison: Comparison) -> list[list[str]]:
    """A header, a row for each joint, and one for all together."""
    position, effort = table_units(comparison)
    rows = [*comparison.joints.items(), ("all", comparison.figures())]
    return [
        ["joint", f"position RMS, {position}", "peak", f"effort RMS, {effort}", "peak", "lag, ms"],
        *([name, *(cell(key, figures) for key in _SCALES)] for name, figures in rows),
    ]


def remark(comparison: Comparison) -> str:
    if not comparison.log.has_commands:
        return "The log has no commands, so efforts are compared along the measured motion."
    return (
        f"Time offset: {comparison.time_offset:z.4f} s. Measurements trail commands by that much more "
        f"than the model explains, and it has been taken out. The replay has up to {SETTLING} s to settle, "
        "which are not compared."
    )
