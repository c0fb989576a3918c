"""The friction between two shapes, which may be less across some direction than along it."""

from typing import NamedTuple

from pose_sim.dynamics.collision.tables import BODIES, FRICTIONS, Couple
from pose_sim.dynamics.math.scalar import TINY, Scalar, maximum, minimum, sign, where
from pose_sim.dynamics.math.spatial import Mat3, Vec3
from pose_sim.dynamics.nests import either
from pose_sim.dynamics.world import World

UPRIGHT = 1e-4
"""Within this angle of the normal, a direction says nothing about the tangents."""


class Ellipse(NamedTuple):
    """Coulomb's cone, cut across."""

    major: Scalar
    aspect: Scalar
    """The minor axis over the major one."""
    direction: Vec3
    """In the first body's frame. Zero if neither shape has one."""
    is_minor: Scalar
    """Whether the direction is that of the minor axis."""

    def tangent(self, normal: Vec3) -> Vec3:
        """The major axis, as a unit vector."""
        across = normal.cross(self.direction)
        axis, size = either(self.is_minor, across, across.cross(normal)), across.norm()
        return either(size > UPRIGHT, axis * (1 / maximum(size, UPRIGHT)), _perpendicular(normal))


def between(world: World, shapes: Couple, world_from_first: Mat3) -> Ellipse:
    """Each coefficient is the smaller of its two. If both have a direction, the second's counts."""
    first, second = (world.row(FRICTIONS, shape) for shape in shapes)
    along, across = minimum(first.along, second.along), minimum(first.across, second.across)
    own = either(second.along != second.across, second, first)
    direction = world_from_first.transpose().apply(
        world.row(BODIES, own.body).frame.rotation.apply(own.direction)
    )
    major, is_round = maximum(along, across), along == across
    aspect = where(is_round, 1.0, minimum(along, across) / maximum(major, TINY))
    return Ellipse(major, aspect, direction * where(is_round, 0.0, 1.0), along < across)


def _perpendicular(normal: Vec3) -> Vec3:
    """A unit vector, with no branch and no square root (Duff and others, 2017)."""
    up = sign(normal.z)
    share = -normal.x / (up + normal.z)
    return Vec3(1 + up * normal.x * share, up * normal.y * share, -up * normal.x)
