"""Vectors, matrices, rigid transforms and inertias of scalars."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from pose_sim.dynamics.math.scalar import TINY, Scalar, Scalars, dot, sqrt


@dataclass(slots=True)
class Vec3:
    x: Scalar = 0.0
    y: Scalar = 0.0
    z: Scalar = 0.0

    def __iter__(self) -> Iterator[Scalar]:
        return iter((self.x, self.y, self.z))

    def __add__(self, other: Vec3) -> Vec3:
        return Vec3(self.x + other.x, self.y + other.y, self.z + other.z)

    def __sub__(self, other: Vec3) -> Vec3:
        return Vec3(self.x - other.x, self.y - other.y, self.z - other.z)

    def __neg__(self) -> Vec3:
        return Vec3(-self.x, -self.y, -self.z)

    def __mul__(self, factor: Scalar) -> Vec3:
        return Vec3(self.x * factor, self.y * factor, self.z * factor)

    def dot(self, other: Vec3) -> Scalar:
        return self.x * other.x + self.y * other.y + self.z * other.z

    def cross(self, other: Vec3) -> Vec3:
        return Vec3(
            self.y * other.z - self.z * other.y,
            self.z * other.x - self.x * other.z,
            self.x * other.y - self.y * other.x,
        )

    def norm(self) -> Scalar:
        return sqrt(self.dot(self))

    def unit(self) -> Vec3:
        return self * (1 / (self.norm() + TINY))

    def times(self, other: Vec3) -> Vec3:
        """Component by component."""
        return Vec3(self.x * other.x, self.y * other.y, self.z * other.z)

    def __abs__(self) -> Vec3:
        return Vec3(abs(self.x), abs(self.y), abs(self.z))


ZERO = Vec3()
AXES = (Vec3(x=1.0), Vec3(y=1.0), Vec3(z=1.0))


@dataclass(slots=True)
class Mat3:
    """A matrix, by rows."""

    x: Vec3
    y: Vec3
    z: Vec3

    @staticmethod
    def symmetric(xx: Scalar, xy: Scalar, xz: Scalar, yy: Scalar, yz: Scalar, zz: Scalar) -> Mat3:
        return Mat3(Vec3(xx, xy, xz), Vec3(xy, yy, yz), Vec3(xz, yz, zz))

    @staticmethod
    def outer(a: Vec3, b: Vec3) -> Mat3:
        return Mat3(b * a.x, b * a.y, b * a.z)

    @staticmethod
    def skew(a: Vec3) -> Mat3:
        """The matrix of the cross product with a."""
        return Mat3(Vec3(0.0, -a.z, a.y), Vec3(a.z, 0.0, -a.x), Vec3(-a.y, a.x, 0.0))

    def __iter__(self) -> Iterator[Vec3]:
        return iter((self.x, self.y, self.z))

    def __add__(self, other: Mat3) -> Mat3:
        return Mat3(self.x + other.x, self.y + other.y, self.z + other.z)

    def __sub__(self, other: Mat3) -> Mat3:
        return Mat3(self.x - other.x, self.y - other.y, self.z - other.z)

    def __mul__(self, factor: Scalar) -> Mat3:
        return Mat3(self.x * factor, self.y * factor, self.z * factor)

    def __matmul__(self, other: Mat3) -> Mat3:
        columns = other.transpose()
        return Mat3(columns.apply(self.x), columns.apply(self.y), columns.apply(self.z))

    def apply(self, vector: Vec3) -> Vec3:
        return Vec3(self.x.dot(vector), self.y.dot(vector), self.z.dot(vector))

    def transpose(self) -> Mat3:
        x, y, z = self.x, self.y, self.z
        return Mat3(Vec3(x.x, y.x, z.x), Vec3(x.y, y.y, z.y), Vec3(x.z, y.z, z.z))

    def upper(self) -> tuple[Scalar, ...]:
        """xx, xy, xz, yy, yz and zz: all there is to a symmetric matrix."""
        return (*self.x, self.y.y, self.y.z, self.z.z)


EYE = Mat3(*AXES)


class Spatial(NamedTuple):
    """A motion or a force; its moment-like part is taken at the origin of its frame."""

    linear: Vec3 = ZERO
    angular: Vec3 = ZERO

    @staticmethod
    def unpack(values: Scalars) -> Spatial:
        return Spatial(Vec3(*values[:3]), Vec3(*values[3:6]))

    def pack(self) -> tuple[Scalar, ...]:
        return (*self.linear, *self.angular)

    def minus(self, other: Spatial) -> Spatial:
        return Spatial(self.linear - other.linear, self.angular - other.angular)

    def scaled(self, factor: Scalar) -> Spatial:
        return Spatial(self.linear * factor, self.angular * factor)

    def rotated(self, rotation: Mat3) -> Spatial:
        """In other axes, at the same point."""
        return Spatial(rotation.apply(self.linear), rotation.apply(self.angular))

    def acting_at(self, point: Vec3) -> Spatial:
        """A force whose moment was taken at that point, with its moment at the origin."""
        return Spatial(self.linear, self.angular + point.cross(self.linear))

    def plus(self, other: Spatial) -> Spatial:
        return Spatial(self.linear + other.linear, self.angular + other.angular)

    def dot(self, other: Spatial) -> Scalar:
        """The power of a force along a motion."""
        return dot(self.pack(), other.pack())

    def velocity_at(self, point: Vec3) -> Vec3:
        return self.linear + self.angular.cross(point)

    def seen_at(self, point: Vec3) -> Spatial:
        """A motion, with the linear velocity of that point."""
        return Spatial(self.velocity_at(point), self.angular)


@dataclass(slots=True)
class Transform:
    """a_from_b: b's axes and origin, in a's coordinates."""

    rotation: Mat3
    translation: Vec3

    def __matmul__(self, other: Transform) -> Transform:
        return Transform(self.rotation @ other.rotation, self.point(other.translation))

    def inverse(self) -> Transform:
        rotation = self.rotation.transpose()
        return Transform(rotation, -rotation.apply(self.translation))

    def to(self, other: Transform) -> Transform:
        """b_from_c, for another that is a_from_c. Far from a's origin it rounds less than an inverse does."""
        inward = self.rotation.transpose()
        return Transform(inward @ other.rotation, inward.apply(other.translation - self.translation))

    def point(self, point: Vec3) -> Vec3:
        return self.translation + self.rotation.apply(point)

    def motion(self, motion: Spatial) -> Spatial:
        angular = self.rotation.apply(motion.angular)
        return Spatial(self.rotation.apply(motion.linear) + self.translation.cross(angular), angular)

    def force(self, force: Spatial) -> Spatial:
        linear = self.rotation.apply(force.linear)
        return Spatial(linear, self.rotation.apply(force.angular) + self.translation.cross(linear))


IDENTITY = Transform(EYE, ZERO)


@dataclass(slots=True)
class Inertia:
    """A body's mass, first moment of mass and rotational inertia about the origin of its frame."""

    mass: Scalar
    moment: Vec3
    rotational: Mat3

    @staticmethod
    def unpack(values: Scalars) -> Inertia:
        return Inertia(values[0], Vec3(*values[1:4]), Mat3.symmetric(*values[4:10]))

    def pack(self) -> tuple[Scalar, ...]:
        return (self.mass, *self.moment, *self.rotational.upper())

    def __add__(self, other: Inertia) -> Inertia:
        return Inertia(self.mass + other.mass, self.moment + other.moment, self.rotational + other.rotational)

    def centre(self) -> Vec3:
        return self.moment * (1 / (self.mass + TINY))

    def gyration(self) -> Scalar:
        """The root of the mean square of its mass's distance from the origin."""
        return sqrt(
            (self.rotational.x.x + self.rotational.y.y + self.rotational.z.z) / (2 * self.mass + TINY)
        )

    def momentum(self, motion: Spatial) -> Spatial:
        return Spatial(
            motion.linear * self.mass + motion.angular.cross(self.moment),
            self.rotational.apply(motion.angular) + self.moment.cross(motion.linear),
        )

    def moved(self, a_from_b: Transform) -> Inertia:
        """The inertia given in frame b, in frame a."""
        rotation, shift = a_from_b.rotation, a_from_b.translation
        before = rotation.apply(self.moment)
        xx, xy, xz, yy, yz, zz = (rotation @ self.rotational @ rotation.transpose()).upper()
        (x, y, z), (u, v, w), twice = shift, before + shift * 0.5 * self.mass, shift * 2.0
        shifted = Mat3.symmetric(
            xx + twice.y * v + twice.z * w,
            xy - x * v - y * u,
            xz - x * w - z * u,
            yy + twice.x * u + twice.z * w,
            yz - y * w - z * v,
            zz + twice.x * u + twice.y * v,
        )
        return Inertia(self.mass, before + shift * self.mass, shifted)


def point_mass(mass: Scalar, at: Vec3 = ZERO, rotational: Mat3 = EYE * 0.0) -> Inertia:
    """A mass at a point, with a rotational inertia about that point."""
    return Inertia(mass, ZERO, rotational).moved(Transform(EYE, at))


MASSLESS = point_mass(0.0)
