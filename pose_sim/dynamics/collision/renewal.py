"""Seeks a manifold's points again, and hands the old points' impulses on to the new."""

from pose_sim.dynamics.collision import friction
from pose_sim.dynamics.collision.found import FOUND, SAME_POINT
from pose_sim.dynamics.collision.narrow import ROUND_SLACK, allowance, detect
from pose_sim.dynamics.collision.tables import (
    BODIES,
    CENSUS,
    MANIFOLDS,
    POINTS,
    SHAPES,
    Kind,
    Point,
    Slack,
)
from pose_sim.dynamics.math.scalar import Scalar, maximum, where
from pose_sim.dynamics.math.spatial import Mat3, Transform, Vec3
from pose_sim.dynamics.nests import either
from pose_sim.dynamics.world import UNLIMITED, Table, World

DISPLACED = Table("displaced_points", Point())


def basis(point: Point, aspect: Scalar = 1.0) -> Mat3:
    """Its two tangents and its normal, as rows. A shorter second tangent makes the law's cone elliptic."""
    return Mat3(point.tangent, point.normal.cross(point.tangent) * aspect, point.normal)


def find_points(world: World, index: Scalar) -> None:
    manifold, start = world.row(MANIFOLDS, index), index * world.row(CENSUS, 0).points

    def count_loaded(count: Scalar, row: Scalar) -> Scalar:
        return count + where(world.row(POINTS, row).held.z > 0, 1, 0)

    loaded = world.fold(manifold.points, count_loaded, 0, start)
    gap, axis, count, covered, slack = world.call(detect, manifold.shapes, manifold.axis, loaded)
    first, second = (world.row(SHAPES, shape) for shape in manifold.shapes)
    margin = sum(allowance(world.row(BODIES, body)) for body in manifold.bodies)
    ellipse = friction.between(world, manifold.shapes, world.row(BODIES, first.body).frame.rotation)
    _take_found(world, index, count, first.frame, ellipse)
    world.update(
        MANIFOLDS,
        index,
        axis=axis,
        points=count,
        slack=either(ellipse.aspect < 1, Slack(ROUND_SLACK, ROUND_SLACK), slack),  # Tangents turn too.
        covered=maximum(where(gap > margin, gap, covered), margin),
        parted=where(gap > margin, 1, 0),
        friction=ellipse.major,
        aspect=ellipse.aspect,
        radius=second.radius,
        centre=second.frame.translation,
        axle=second.frame.rotation.transpose().z * where(second.kind == Kind.CYLINDER, 1.0, 0.0),
        size=second.half.norm() + second.radius,
    )


def _take_found(
    world: World, index: Scalar, count: Scalar, body_from_shape: Transform, ellipse: friction.Ellipse
) -> None:
    manifold, start = world.row(MANIFOLDS, index), index * world.row(CENSUS, 0).points

    def set_aside(displaced: Scalar, row: Scalar) -> Scalar:
        world.set_row(DISPLACED, displaced, old := world.row(POINTS, start + row))
        return displaced + where((row < manifold.points) & (old.held.z > 0), 1, 0)

    def renew(displaced: Scalar, row: Scalar) -> Scalar:
        """A point that is found again in its row, with the same axes, keeps its impulses. Most are."""
        new, old = _point(world, row, body_from_shape, manifold.placement), world.row(POINTS, start + row)

        def replace() -> Scalar:
            more = set_aside(displaced, row)
            world.set_row(POINTS, start + row, new._replace(tangent=ellipse.tangent(new.normal)))
            return more

        apart, turned = new.anchor - old.anchor, new.normal - old.normal
        is_other = (row >= manifold.points) | (apart.dot(apart) > (0.5 * SAME_POINT) ** 2)
        has_turned = (turned.dot(turned) > 0) | (ellipse.aspect < 1)
        displaced = world.branch(is_other | has_turned, replace, displaced)
        world.update(POINTS, start + row, anchor=new.anchor, offset=new.offset)
        return displaced

    displaced = world.fold(manifold.points - count, set_aside, world.fold(count, renew, 0), count)
    for row in world.each(where(count > 0, displaced, 0)):
        _hand_on(world, world.row(DISPLACED, row), start, count, manifold.size)


def _point(world: World, row: Scalar, body_from_shape: Transform, first_from_second: Transform) -> Point:
    """With no tangent yet."""
    found = world.row(FOUND, row)
    position, normal = body_from_shape.point(found.position), body_from_shape.rotation.apply(found.normal)
    anchor = first_from_second.rotation.transpose().apply(position - first_from_second.translation)
    return Point(anchor, normal, offset=normal.dot(position) - found.gap)


def _hand_on(world: World, old: Point, start: Scalar, count: Scalar, lever: Scalar) -> None:
    """Adds an old point's impulses to the nearest new one's, so that their sums stay."""

    def nearer(best: tuple[Scalar, Scalar], row: Scalar) -> tuple[Scalar, Scalar]:
        new = world.row(POINTS, row)
        apart, turned = new.anchor - old.anchor, (new.normal - old.normal) * lever
        distance = apart.dot(apart) + turned.dot(turned)
        return either(distance < best[1], (row, distance), best)

    row, _ = world.fold(count, nearer, (start, UNLIMITED), start)
    new = world.row(POINTS, row)
    turn = basis(new) @ basis(old).transpose()

    def turned(impulse: Vec3) -> Vec3:
        along = turn.apply(Vec3(impulse.x, impulse.y))
        return Vec3(along.x, along.y, impulse.z)

    world.update(POINTS, row, held=new.held + turned(old.held), trial=new.trial + turned(old.trial))
