"""Objects: rigid bodies that are rows of a table. An object's frame is its principal one, at its centre."""

from typing import NamedTuple

from pose_sim.dynamics.collision.tables import BODIES, CENSUS, Mobility
from pose_sim.dynamics.contact.tables import CHANGES, Node
from pose_sim.dynamics.fields import GRAVITY, TIME_STEP
from pose_sim.dynamics.math import blocks, rotation
from pose_sim.dynamics.math.rotation import UNROTATED, Pose, Quat
from pose_sim.dynamics.math.scalar import TINY, Scalar, sqrt
from pose_sim.dynamics.math.spatial import EYE, ZERO, Mat3, Spatial, Vec3
from pose_sim.dynamics.nests import either
from pose_sim.dynamics.world import Table, World


class Object(NamedTuple):
    pose: Pose = Pose(ZERO, UNROTATED)
    velocity: Vec3 = ZERO
    spin: Vec3 = ZERO
    """In its own axes."""
    mass: Scalar = 0.0
    moments: Vec3 = ZERO
    origin: Pose = Pose(ZERO, UNROTATED)
    """The frame that users know it by, in its own."""

    @property
    def mobility(self) -> Vec3:
        return Vec3(*(1 / (moment + TINY * TINY) for moment in self.moments))


OBJECTS = Table("objects", Object())
OBJECT_POSES = Table("object_poses", Object().pose)
"""Of their origins."""


def place(world: World) -> None:
    """As bodies, each falling freely until a contact says otherwise."""
    census, fall = world.row(CENSUS, 0), Vec3(*world[GRAVITY]) * world[TIME_STEP][0]
    for index in world.each(census.objects):
        own, body = world.row(OBJECTS, index), census.bodies - census.objects + index
        frame = own.pose.transform()
        twist, wobble = Spatial(own.velocity, frame.rotation.apply(own.spin)), _wobble(own, own.spin)
        world.update(
            BODIES, body, frame=frame, twist=twist, acceleration=Spatial(angular=frame.rotation.apply(wobble))
        )
        is_free = world.row(BODIES, body).mobility == Mobility.FREE
        world.set_row(CHANGES, body, Spatial(either(is_free, fall, ZERO)))


def untouched(world: World, body: Scalar) -> Node:
    """A free body's equation, with gravity alone."""
    census = world.row(CENSUS, 0)
    own, axes = (
        world.row(OBJECTS, body - census.bodies + census.objects),
        world.row(BODIES, body).frame.rotation,
    )
    turning = Mat3(*(row.times(own.moments) for row in axes)) @ axes.transpose()
    weight = Vec3(*world[GRAVITY]) * (own.mass * world[TIME_STEP][0])
    return Node(blocks.lower(blocks.of_parts(EYE * own.mass, EYE * 0.0, turning)), Spatial(weight))


def advance(world: World) -> None:
    census = world.row(CENSUS, 0)
    for index in world.each(census.objects):
        body = census.bodies - census.objects + index
        world.when(world.row(BODIES, body).mobility == Mobility.FREE, _advance, index, body)


def _wobble(own: Object, spin: Vec3) -> Vec3:
    """The rate of its spin with no torque, by Euler's equations."""
    return spin.times(own.moments).cross(spin).times(own.mobility)


def _advance(world: World, index: Scalar, body: Scalar) -> None:
    """It turns about its spin at mid-step, which keeps both its angular momentum and its energy."""
    own, change, (h,) = world.row(OBJECTS, index), world.row(CHANGES, body), world[TIME_STEP]
    velocity = own.velocity + change.linear
    spin = middle = own.spin + world.row(BODIES, body).frame.rotation.transpose().apply(change.angular)
    momentum = spin.times(own.moments)
    for _ in range(2):
        middle = spin + _wobble(own, middle) * (0.5 * h)
    turn = rotation.exp(middle * h)
    turned = turn.matrix().transpose().apply(momentum)
    after = turned.times(own.mobility)
    scale = sqrt((spin.dot(momentum) + TINY * TINY) / (after.dot(turned) + TINY * TINY))  # For what is left.

    vector, w = own.pose.rotation.times(turn)
    length = 1.5 - 0.5 * (vector.dot(vector) + w * w)  # One of Newton's steps to its inverse.
    pose = Pose(own.pose.position + velocity * h, Quat(vector * length, w * length))
    world.update(OBJECTS, index, pose=pose, velocity=velocity, spin=after * scale)
    origin = Pose(pose.transform().point(own.origin.position), pose.rotation.times(own.origin.rotation))
    world.set_row(OBJECT_POSES, index, origin.upright())
