"""The targets of one step and their velocities, from the commands that the world holds."""

from collections.abc import Mapping
from typing import NamedTuple

from pose_sim.dynamics import fields
from pose_sim.dynamics.delay import delayed, past
from pose_sim.dynamics.features import Features
from pose_sim.dynamics.math import rotation
from pose_sim.dynamics.math.rotation import Pose
from pose_sim.dynamics.math.scalar import Scalar, Scalars, nearest_integer, together, where, where_each
from pose_sim.dynamics.math.spatial import Spatial, Vec3
from pose_sim.dynamics.multibody.kinematics import Kinematics, advance, difference
from pose_sim.dynamics.multibody.tree import Tree
from pose_sim.dynamics.world import World


class LinkSetpoint(NamedTuple):
    """In the world's axes. The linear velocity is that of the link's origin."""

    pose: Pose
    velocity: Spatial


class Setpoints(NamedTuple):
    positions: Scalars
    velocities: Scalars
    links: Mapping[str, LinkSetpoint]


def take_setpoints(world: World, tree: Tree, features: Features) -> Setpoints:
    """Where each target is at the end of this step. A velocity that was given is used up."""
    targets = world[fields.TARGET]
    inferred = world[fields.STEP_RATE][0] * world[fields.INFERS_VELOCITY][0]
    changes = difference(tree, targets, world[fields.PREVIOUS_TARGET])
    given = world[fields.VELOCITY_GIVEN][0] > 0
    together(inferred, given)
    velocities = where_each(given, world[fields.TARGET_VELOCITY], [change * inferred for change in changes])
    world[fields.PREVIOUS_TARGET], world[fields.VELOCITY_GIVEN] = targets, [0.0]

    links = (
        _take_link_setpoints(world, tree, features.tracked_links, velocities)
        if features.tracked_links
        else {}
    )
    setpoints = Setpoints(targets, velocities, links)
    return _late(world, tree, setpoints) if features.command_delay else setpoints


def _take_link_setpoints(
    world: World, tree: Tree, links: list[str], velocities: Scalars
) -> dict[str, LinkSetpoint]:
    now, by_velocity = (
        Kinematics(tree, tree.coupled(world[fields.TARGET])),
        world[fields.VELOCITY_GIVEN][0] > 0,
    )
    targets = []
    for link in links:
        given, by_joints = world[fields.LINK_TARGET_GIVEN.of(link)][0] > 0, Pose.of(now.world_from_link(link))
        targets.append(Pose.unpack(where_each(given, world[fields.LINK_TARGET.of(link)], by_joints.pack())))

    def carried_back() -> list[Scalar]:
        """A joint velocity that was given carries each link's target along, wherever that target is."""
        moved = tree.coupled(advance(tree, world[fields.TARGET], velocities, -world[fields.TIME_STEP][0]))
        before = Kinematics(tree, moved)
        moves = (before.world_from_link(link) @ now.world_from_link(link).inverse() for link in links)
        return [
            x
            for move, target in zip(moves, targets, strict=True)
            for x in Pose.of(move @ target.transform()).pack()
        ]

    previous = [value for link in links for value in world[fields.PREVIOUS_LINK_TARGET.of(link)]]
    olds = world.branch(by_velocity, carried_back, previous)
    rate = world[fields.STEP_RATE][0] * where(by_velocity, 1.0, world[fields.INFERS_VELOCITY][0])

    setpoints = {}
    for index, (link, target) in enumerate(zip(links, targets, strict=True)):
        old = Pose.unpack(olds[7 * index : 7 * index + 7])
        turn = rotation.log(target.rotation.times(old.rotation.inverse()))
        inferred = [*((target.position - old.position) * rate), *(turn * rate)]
        velocity = where_each(
            world[fields.LINK_VELOCITY_GIVEN.of(link)][0] > 0, world[fields.LINK_VELOCITY.of(link)], inferred
        )
        world[fields.PREVIOUS_LINK_TARGET.of(link)], world[fields.LINK_VELOCITY_GIVEN.of(link)] = (
            target.pack(),
            [0.0],
        )
        setpoints[link] = LinkSetpoint(target, Spatial.unpack(velocity))
    return setpoints


def _late(world: World, tree: Tree, setpoints: Setpoints) -> Setpoints:
    (lag,) = world[fields.COMMAND_LAG]

    def smooth(values: Scalars | Vec3) -> list[Scalar]:
        return [delayed(world, value, lag) for value in values]

    def stepped(values: Scalars) -> list[Scalar]:
        """For rotations, whose coordinates can jump, and so cannot be interpolated."""
        return [past(world, value, nearest_integer(lag)) for value in values]

    positions = smooth(setpoints.positions)
    for dofs in tree.balls:
        positions[dofs] = stepped(setpoints.positions[dofs])
    links = {
        link: LinkSetpoint(
            Pose.unpack(smooth(pose.position) + stepped(pose.pack()[3:])),
            Spatial(Vec3(*smooth(velocity.linear)), Vec3(*smooth(velocity.angular))),
        )
        for link, (pose, velocity) in setpoints.links.items()
    }
    return Setpoints(positions, smooth(setpoints.velocities), links)
