"""Where a MoveIt package starts its robot."""

from __future__ import annotations

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any

from pose_sim.control.controllers.foreign_yaml import read_foreign, section
from pose_sim.control.controllers.moveit.bounds import Bounds
from pose_sim.control.controllers.moveit.package import MoveItPackage
from pose_sim.errors import ConfigError
from pose_sim.model import Model, update_model


def with_initial_positions(
    model: Model, config: Mapping[str, Any], package: MoveItPackage, bounds: Mapping[str, Bounds]
) -> Model:
    """Applies initial_positions.yaml, where neither the configuration nor ros2_control has a say.

    A joint that starts at zero for want of anything better starts within MoveIt's bounds.
    """
    file = package.file("config/initial_positions.yaml")
    listed = section(read_foreign(file), "initial_positions") if file else {}
    configured = [
        name for name, keys in (config.get("joints") or {}).items() if "initial_position" in (keys or {})
    ]
    changes = {}
    for name, (lower, upper, _) in bounds.items():
        joint, own = model.joint[name], model.settings.joints[name]
        if joint.mimic or any(fnmatchcase(name, pattern) for pattern in configured):
            continue
        stops = float(own.lower_limit), float(own.upper_limit)
        value = start = float(own.initial_position[0])
        if name in listed and joint.command_interfaces is None:
            if isinstance(value := listed[name], bool) or not isinstance(value, int | float):
                raise ConfigError(
                    f"{file}: the initial position of {name!r} must be a number, not {value!r}."
                )
        elif start not in (_clipped(0.0, *stops), _clipped(_clipped(0.0, *joint.soft_range), *stops)):
            continue
        # The Setup Assistant writes zero for every joint, whatever its range.
        if (value := _clipped(_clipped(value, lower, upper), *stops)) != start:
            changes[name] = {"initial_position": value}
    return update_model(model, {"joints": changes}) if changes else model


def _clipped(value: float, lower: float, upper: float) -> float:
    return min(max(value, lower), upper)
