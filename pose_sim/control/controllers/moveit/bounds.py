"""The bounds within which MoveIt plans: the URDF's, narrowed by soft limits, then its own joint limits."""

from __future__ import annotations

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pose_sim.control.controllers.foreign_yaml import dotted
from pose_sim.errors import ConfigError
from pose_sim.model import Model
from pose_sim.model.text import comma_hint
from pose_sim.model.urdf.markup import parse_xml

JointLimits = Mapping[str, Mapping[str, Any]]
"""MoveIt's `joint_limits`: by joint, keys such as `max_position`."""


class Bounds(NamedTuple):
    lower: float = -math.inf
    upper: float = math.inf
    speed: float = math.inf


def planning_bounds(model: Model, joint_limits: JointLimits | None = None) -> dict[str, Bounds]:
    """Of the robot's one-DoF joints. MoveIt knows nothing of limits that the configuration changes."""
    bounds = {}
    for element in parse_xml(model.urdf, model.name).all("joint"):
        joint = model.joint.get(element.attributes.get("name", ""))
        if not joint or joint.dof_count > 1:
            continue
        limit, own = element.optional("limit"), (joint_limits or {}).get(joint.name, {})
        lower, upper, speed = (limit.number(key, 0.0, limit=True) for key in ("lower", "upper", "velocity"))
        lower = own.get("min_position", max(lower, joint.soft_range[0]))
        upper = own.get("max_position", min(upper, joint.soft_range[1]))
        if "has_velocity_limits" in own:
            speed = own.get("max_velocity", speed) if own["has_velocity_limits"] else 0.0
        if joint.type == "continuous" or lower >= upper:
            lower, upper = -math.inf, math.inf
        bounds[joint.name] = Bounds(lower, upper, abs(speed) or math.inf)
    return bounds


def read_joint_limits(data: Mapping[str, Any], path: Path) -> dict[str, dict[str, Any]]:
    """At whatever level the file has them. Whole numbers become real ones, as move_group takes no others."""
    limits: dict[str, dict[str, Any]] = {}
    for name, value in dotted(data).items():
        _, found, rest = f".{name}".partition(".joint_limits.")
        joint, _, key = rest.rpartition(".")
        if not (found and joint) or value is None:
            continue
        if key.startswith(("min_", "max_")):
            if isinstance(value, bool) or not isinstance(value, int | float) or math.isnan(value):
                raise ConfigError(f"{path}: {name} must be a number, not {value!r}.{comma_hint(value)}")
            value = float(value)
        limits.setdefault(joint, {})[key] = value
    return limits
