"""The pose controller's gains as three link-indexed lists."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from pose_sim.errors import ConfigError
from pose_sim.model.config.values import Number
from pose_sim.model.description import Model


@dataclass
class TrackingParams:
    """A spring and a damper. The spring's force levels off at stiffness * saturation; negative is never."""

    stiffness: Number = 0.0
    damping: Number = 0.0
    saturation: Number = -1.0


@dataclass
class PoseControllerParams:
    """One entry for each of `Simulator.link_names`; or one for all; or none, for all off.

    A link's entry in `joint` is for the joint that carries it, and is ignored if that has no drive.
    """

    joint: list[TrackingParams] = field(default_factory=list)
    link_position: list[TrackingParams] = field(default_factory=list)
    link_rotation: list[TrackingParams] = field(default_factory=list)


def read_params(model: Model) -> PoseControllerParams:
    def copy(gains: Any) -> TrackingParams:
        return (
            TrackingParams()
            if gains is None
            else TrackingParams(gains.stiffness + 0, gains.damping + 0, gains.saturation + 0)
        )

    settings, links = model.settings, [link.name for link in model.links]
    return PoseControllerParams(
        joint=[copy(settings.joints.get(model.inbound_joint[link].name)) for link in links],
        link_position=[copy(settings.links[link].position) for link in links],
        link_rotation=[copy(settings.links[link].rotation) for link in links],
    )


def params_as_config(model: Model, params: PoseControllerParams) -> dict[str, Any]:
    if not isinstance(params, PoseControllerParams):
        raise ConfigError(f"controller_params must be a PoseControllerParams, not a {type(params).__name__}.")
    joint, position, rotation = (
        _by_link(model, params, part) for part in ("joint", "link_position", "link_rotation")
    )
    outputs = {own.encoder.output_joint for own in model.settings.joints.values()}
    return {
        "joints": {
            j.name: joint[j.child] for j in model.movable_joints if not j.mimic and j.name not in outputs
        },
        "links": {link: {"position": position[link], "rotation": rotation[link]} for link in position},
    }


def _by_link(model: Model, params: PoseControllerParams, part: str) -> dict[str, dict[str, Any]]:
    entries, count = getattr(params, part), len(model.links)
    if not isinstance(entries, Sequence) or not all(isinstance(entry, TrackingParams) for entry in entries):
        raise ConfigError(f"controller_params.{part} must be a list of TrackingParams.")
    if len(entries) not in (0, 1, count):
        raise ConfigError(
            f"controller_params.{part} has {len(entries)} entries. It takes 0, 1 or {count}: one per link."
        )
    entries = entries or [TrackingParams()]
    return {link.name: asdict(entries[index % len(entries)]) for index, link in enumerate(model.links)}
