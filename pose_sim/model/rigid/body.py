"""What a description of one rigid body says, and the ways in which it can be of no use."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pose_sim import rotations
from pose_sim.errors import ModelError
from pose_sim.model import inertia
from pose_sim.model.description import Shape
from pose_sim.model.notes import Notes
from pose_sim.model.packages import Packages
from pose_sim.model.urdf.shapes import as_pose
from pose_sim.rotations import Array

_LOCAL_SCHEMES = ("file", "package", "model")


class NoResourceError(ModelError):
    """There is no such file."""


class FormatError(ModelError):
    """It is neither URDF nor SDF, or it is not on this machine."""


class NotRigidError(ModelError):
    """It is more than one rigid body."""


class MissingAssetError(ModelError):
    """A mesh was not found."""


class UnsupportedAssetError(ModelError):
    """A shape or a mesh cannot be used."""


class Mass(NamedTuple):
    amount: float
    centre: Array
    inertia: Array
    """(3, 3) About that centre."""

    def seen_from(self, frame_from_own: ArrayLike) -> "Mass":
        pose = np.asarray(frame_from_own, float)
        centre = pose[:3] + rotations.rotate(pose[3:], self.centre)
        return Mass(self.amount, centre, inertia.rotated(self.inertia, pose[3:]))


@dataclass
class RigidBody:
    """All of its links, in its own frame."""

    name: str
    static: bool = False
    shapes: list[Shape] = field(default_factory=list)
    masses: list[Mass] = field(default_factory=list)
    frictions: list[float] = field(default_factory=list)
    notes: Notes = field(default_factory=Notes)

    def add_link(self, body_from_link: ArrayLike, shapes: Sequence[Shape], mass: Mass) -> None:
        for shape in shapes:
            pose = as_pose(rotations.compose(body_from_link, shape.link_from_shape))
            self.shapes.append(replace(shape, link_from_shape=pose))
        self.masses.append(mass.seen_from(body_from_link))

    @property
    def mass(self) -> Mass | None:
        """None if it is fixed."""
        if self.static or not (total := sum(part.amount for part in self.masses)):
            return None
        centre = np.sum([part.amount * part.centre for part in self.masses], axis=0) / total
        matrix = np.zeros((3, 3))
        for part in self.masses:
            lever = part.centre - centre
            matrix += part.inertia + part.amount * (lever @ lever * np.eye(3) - np.outer(lever, lever))
        return Mass(total, centre, matrix)


def is_local(address: str) -> bool:
    scheme, separator, _ = address.partition("://")
    return not separator or scheme in _LOCAL_SCHEMES


def find_mesh(address: str, packages: Packages) -> str:
    if not is_local(address):
        raise UnsupportedAssetError(f"The mesh {address!r:.200} is no local file, and nothing is downloaded.")
    if (path := packages.file(address)) is None:
        raise MissingAssetError(f"The mesh {address!r:.200} was not found.")
    return str(path)
