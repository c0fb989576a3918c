"""What the simulation and the view's process say to each other.

They take turns: a `Setup`, answered by the port, and then one `Frame` for each `Request`. So at most one
frame is ever on its way, and none while no browser is open.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from pose_sim.model.contact_settings import ObjectSettings
from pose_sim.model.description import Model
from pose_sim.rotations import Array
from pose_sim.viewer.looks import Arrows

Action = Literal["pause", "resume", "reset", "release"]


@dataclass(frozen=True)
class Setup:
    model: Model
    tip_link: str | None
    """The link that has the handle at first."""
    host: str
    port: int


@dataclass(frozen=True)
class Grab:
    """A user's hold on a link or an object."""

    link: str
    """Or the object's name, which no link has."""
    point: Array
    """In its frame."""
    pointer: Array
    """Where that point is pulled to, in the world."""


@dataclass(frozen=True)
class Drop:
    """A cube to be dropped in, and the floor that it needs if there is no ground."""

    side: float
    position: Array
    floor: float
    floor_width: float


@dataclass
class Request:
    """What users did since the last frame. Of several targets for one name, the newest counts."""

    joint_targets: dict[str, float] = field(default_factory=dict)
    link_targets: dict[str, Array] = field(default_factory=dict)
    action: Action | None = None
    grab: Grab | None = None
    """In every request for as long as it lasts."""
    drop: Drop | None = None
    forces: bool = False
    """Whether the frame is to have the contact forces."""


@dataclass(frozen=True)
class Frame:
    """One world at one instant. The arrays have one entry per DoF."""

    time: float
    paused: bool
    positions: Array
    joint_targets: Array
    """Where it is, for a DoF that no spring pulls."""
    efforts: Array
    link_targets: Mapping[str, Array]
    """World from link, for the links that follow a target of their own."""
    ahead: bool
    """Whether some targets are those that the view gave while paused, and that are not yet due."""
    driven: NDArray[np.bool_]
    """Whether a target would move the DoF."""
    why_no_handle: str
    """Empty if links take targets."""
    refusal: str
    """Why the request was not carried out as it was given, if it was not."""
    compiling: bool
    push_force: float | None
    ground: float | None
    """Its height."""
    objects: Mapping[str, ObjectSettings] | None
    """None if they are those of the last frame."""
    object_poses: Array
    arrows: Arrows | None
