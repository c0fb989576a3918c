"""The targets of one step and their velocities, from the commands that the world holds."""

from collections.abc import Mapping
from typing import NamedTuple

from pose_sim.dynamics import rotation
from pose_sim.dynamics.delay import delayed, past
from pose_sim.dynamics.kinematics import Kinematics, advance, difference
from pose_sim.dynamics.rotation import Pose
from pose_sim.dynamics.scalar import Scalar, Scalars, nearest_integer, where_each
from pose_sim.dynamics.spatial import Spatial, Vec3
from pose_sim.dynamics.tree import Tree
from pose_sim.dynamics.world import Features, World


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
    targets = world["target"]
    inferred = world["step_rate"][0] * world["infers_velocity"][0]
    changes = difference(tree, targets, world["previous_target"])
    given = world["velocity_given"][0] > 0
    velocities = where_each(given, world["target_velocity"], [change * inferred for change in changes])
    world["previous_target"], world["velocity_given"] = targets, [0.0]

    now = Kinematics(tree, tree.coupled(targets))
    before = Kinematics(tree, tree.coupled(advance(tree, targets, velocities, -world["time_step"][0])))
    links = {link: _take_link_setpoint(world, link, now, before) for link in features.tracked_links}
    setpoints = Setpoints(targets, velocities, links)
    return _late(world, tree, setpoints) if features.command_delay else setpoints


def _take_link_setpoint(world: World, link: str, now: Kinematics, before: Kinematics) -> LinkSetpoint:
    by_joints = now.world_from_link(link)
    given = world[f"link_target_given/{link}"][0] > 0
    target = Pose.unpack(where_each(given, world[f"link_target/{link}"], Pose.of(by_joints).pack()))

    # A joint velocity that was given carries the link's target along, wherever that target is.
    carried = Pose.of(before.world_from_link(link) @ by_joints.inverse() @ target.transform())
    by_velocity = world["velocity_given"][0] > 0
    old = Pose.unpack(where_each(by_velocity, carried.pack(), world[f"previous_link_target/{link}"]))
    change = (*(target.position - old.position), *rotation.log(target.rotation.times(old.rotation.inverse())))
    (moves,) = where_each(by_velocity, [1.0], world["infers_velocity"])
    inferred = [value * (world["step_rate"][0] * moves) for value in change]
    velocity = where_each(
        world[f"link_velocity_given/{link}"][0] > 0, world[f"link_velocity/{link}"], inferred
    )

    world[f"previous_link_target/{link}"], world[f"link_velocity_given/{link}"] = target.pack(), [0.0]
    return LinkSetpoint(target, Spatial(Vec3(*velocity[:3]), Vec3(*velocity[3:])))


def _late(world: World, tree: Tree, setpoints: Setpoints) -> Setpoints:
    (lag,) = world["command_lag"]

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
