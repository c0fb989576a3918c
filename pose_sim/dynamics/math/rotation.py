"""Rotations of scalars: quaternions, rotation vectors and the Jacobians between their rates."""

from __future__ import annotations

from typing import NamedTuple

from pose_sim.dynamics.math.scalar import (
    TINY,
    Scalar,
    Scalars,
    atan2,
    maximum,
    sin_cos,
    sqrt,
    where,
    where_each,
)
from pose_sim.dynamics.math.spatial import EYE, Mat3, Transform, Vec3


class Quat(NamedTuple):
    vector: Vec3
    w: Scalar

    def times(self, other: Quat) -> Quat:
        """The other rotation, then this one."""
        vector = other.vector * self.w + self.vector * other.w + self.vector.cross(other.vector)
        return Quat(vector, self.w * other.w - self.vector.dot(other.vector))

    def inverse(self) -> Quat:
        return Quat(-self.vector, self.w)

    def near(self, other: Quat) -> Quat:
        """The same rotation, with the sign that is nearer to the other quaternion."""
        sign = where(self.vector.dot(other.vector) + self.w * other.w < 0, -1.0, 1.0)
        return Quat(self.vector * sign, self.w * sign)

    def matrix(self) -> Mat3:
        skew = Mat3.skew(self.vector)
        return EYE + (skew * self.w + skew @ skew) * 2.0


UNROTATED = Quat(Vec3(), 1.0)


class Pose(NamedTuple):
    position: Vec3
    rotation: Quat

    @staticmethod
    def unpack(values: Scalars) -> Pose:
        return Pose(Vec3(*values[:3]), Quat(Vec3(*values[3:6]), values[6]))

    @staticmethod
    def of(transform: Transform) -> Pose:
        return Pose(transform.translation, quaternion(transform.rotation))

    def pack(self) -> tuple[Scalar, ...]:
        return (*self.position, *self.rotation.vector, self.rotation.w)

    def upright(self) -> Pose:
        """The same pose, with qw >= 0."""
        return Pose(self.position, self.rotation.near(UNROTATED))

    def transform(self) -> Transform:
        return Transform(self.rotation.matrix(), self.position)


def about(axis: Vec3, angle: Scalar) -> Mat3:
    """Rodrigues' formula, in a form that leaves no work on the zeros of a coordinate axis."""
    sine, cosine = sin_cos(angle)
    along = Mat3.outer(axis, axis)
    return along + (EYE - along) * cosine + Mat3.skew(axis) * sine


def quaternion(r: Mat3) -> Quat:
    """Shepperd's method: normalise the column of 4 q qᵀ that has the largest diagonal entry."""
    xy, xz, yz = r.x.y + r.y.x, r.x.z + r.z.x, r.y.z + r.z.y
    wx, wy, wz = r.z.y - r.y.z, r.x.z - r.z.x, r.y.x - r.x.y
    columns = (
        (1 + r.x.x - r.y.y - r.z.z, xy, xz, wx),
        (xy, 1 - r.x.x + r.y.y - r.z.z, yz, wy),
        (xz, yz, 1 - r.x.x - r.y.y + r.z.z, wz),
    )
    pivot = 1 + r.x.x + r.y.y + r.z.z
    best = [wx, wy, wz, pivot]
    for index, column in enumerate(columns):
        best = where_each(column[index] > pivot, column, best)
        pivot = maximum(column[index], pivot)
    scale = 0.5 / sqrt(pivot)
    return Quat(Vec3(*best[:3]) * scale, best[3] * scale)


def exp(vector: Vec3) -> Quat:
    angle = vector.norm() + TINY
    sine, cosine = sin_cos(angle * 0.5)
    return Quat(vector * (sine / angle), cosine)


def log(rotation: Quat, near: Quat = UNROTATED) -> Vec3:
    """The rotation vector. It is continuous around `near`, so it may be longer than pi."""
    vector, w = rotation.near(near)
    sine = vector.norm() + TINY
    return vector * (2 * atan2(sine, w) / sine)


def _series(vector: Vec3, first: Scalar, second_by_angle_squared: Scalar, angle: Scalar) -> Mat3:
    across = Mat3.skew(vector * (1 / angle))
    return EYE + Mat3.skew(vector) * first + across @ across * second_by_angle_squared


def exp_jacobian(vector: Vec3) -> Mat3:
    """Maps the rate of a rotation vector to angular velocity."""
    angle = vector.norm() + TINY
    sine, cosine = sin_cos(angle * 0.5)
    ratio = 2 * sine / angle
    return _series(vector, 0.5 * ratio * ratio, 1 - ratio * cosine, angle)


def log_jacobian(vector: Vec3) -> Mat3:
    """Maps angular velocity to the rate of a rotation vector."""
    angle = vector.norm() + TINY
    sine, cosine = sin_cos(angle * 0.5)
    return _series(vector, -0.5, 1 - 0.5 * angle * cosine / sine, angle)


def perpendiculars(axis: Vec3) -> tuple[Vec3, Vec3]:
    """Two unit vectors that make a right-handed frame with a constant axis: x and y for z."""
    magnitudes = [abs(component) for component in axis]
    first = tuple(EYE)[(magnitudes.index(max(magnitudes)) + 1) % 3]
    first -= axis * first.dot(axis)
    first *= float(1 / first.norm())
    return first, axis.cross(first)
