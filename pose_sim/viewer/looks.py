"""How objects and contact forces look, here and in RViz."""

import zlib
from dataclasses import dataclass

import numpy as np

from pose_sim.model.contact_settings import ObjectSettings
from pose_sim.rotations import Array

MAX_ARROWS = 200
FORCE_COLOR = (225, 20, 30)

_FIXED_COLOR = (56, 62, 76)
_FREE_COLORS = ((251, 146, 60), (250, 204, 21), (74, 222, 128), (167, 139, 250), (96, 165, 250))
_LENGTH = 0.03
"""Of one newton's arrow. Lengths go with the root of the force, so a cube's and a foot's both show."""


def object_color(name: str, settings: ObjectSettings) -> tuple[int, int, int]:
    if settings.mass is None:
        return _FIXED_COLOR
    return _FREE_COLORS[zlib.crc32(name.encode(errors="replace")) % len(_FREE_COLORS)]


@dataclass(frozen=True)
class Arrows:
    """The strongest contacts, in the world. Of a force and its opposite, a steep one is that upwards."""

    positions: Array
    forces: Array
    total: int

    @staticmethod
    def of(positions: Array, forces: Array) -> "Arrows":
        sizes = np.linalg.norm(forces, axis=1)
        (real,) = np.nonzero(np.isfinite(sizes + positions.sum(axis=1)) & (sizes > 0))
        rows = real[np.argsort(-sizes[real])[:MAX_ARROWS]]
        is_down = forces[rows, 2] < -0.5 * sizes[rows]
        return Arrows(positions[rows], np.where(is_down[:, None], -forces[rows], forces[rows]), len(real))

    @property
    def cut(self) -> str:
        """Empty unless some are left out."""
        shown = len(self.forces)
        return (
            f"Only the {shown} strongest of {self.total:,} contacts are shown." if shown < self.total else ""
        )

    def ends(self) -> Array:
        """(arrows, 2, 3): tail and head."""
        spans = _LENGTH * self.forces / np.sqrt(np.linalg.norm(self.forces, axis=1, keepdims=True))
        return np.stack([self.positions, self.positions + spans], axis=1)
