"""A rigid body that floats by itself: its centre of mass moves in a straight line, however it spins.

A step moves the origin of the body's frame in a straight line instead, which is off by a first-order
term wherever that origin is not the centre. Here the origin is carried round the centre exactly.
"""

from pose_sim.dynamics.features import Features
from pose_sim.dynamics.fields import POSITIONS, TIME_STEP, UNDER_WAY
from pose_sim.dynamics.math import rotation
from pose_sim.dynamics.math.scalar import Scalars, where_each
from pose_sim.dynamics.math.spatial import Inertia, Vec3
from pose_sim.dynamics.multibody.tree import WORLD, Tree
from pose_sim.dynamics.world import World


def free_bodies(tree: Tree, features: Features) -> dict[int, slice]:
    """Those that nothing but forces act on, with their six DoFs."""
    if features.large_joint_drives:
        return {}
    held = {body.parent for body in tree.bodies} | {tree.frames[link].body for link in features.tracked_links}
    held |= {end.body for loop in tree.loops for end in (loop.first, loop.second)}
    return {
        body: tree.model.dofs[joint.name]
        for joint in tree.model.movable_joints
        if joint.type == "floating"
        and tree.frames[joint.parent].body == WORLD
        and (body := tree.frames[joint.child].body) not in held
    }


def about_its_centre(
    world: World, dofs: slice, inertia: Inertia, middle: Scalars, positions: Scalars, velocities: Scalars
) -> tuple[Scalars, Scalars]:
    """Its six new positions and velocities, from those that the step found with its bias at `middle`.

    The first step from a state that was set stays as it is, and so is the plain acceleration of that state.
    """
    (h,), before, after, velocity = (
        world[TIME_STEP],
        world[POSITIONS][dofs],
        positions[dofs],
        velocities[dofs],
    )
    centre, spin, new_spin = inertia.centre(), Vec3(*middle[dofs][3:]), Vec3(*velocity[3:])
    arm, new_arm = (rotation.exp(Vec3(*pose[3:])).matrix().apply(centre) for pose in (before, after))
    # The bias held the centripetal acceleration that would have taken the origin round.
    of_centre = Vec3(*velocity[:3]) + new_spin.cross(arm) + spin.cross(spin.cross(arm)) * h
    exact = Vec3(*before[:3]) + of_centre * h - (new_arm - arm), of_centre - new_spin.cross(new_arm)
    return (
        [*where_each(world[UNDER_WAY][0] > 0, list(exact[0]), after[:3]), *after[3:]],
        [*where_each(world[UNDER_WAY][0] > 0, list(exact[1]), velocity[:3]), *velocity[3:]],
    )
