"""The speeds that a step can resolve. Faster ones are cut, so that no gain can make a robot run away."""

from pose_sim.dynamics.features import Features
from pose_sim.dynamics.fields import RESOLVED_SPEED, STEP_RATE
from pose_sim.dynamics.math.scalar import Scalar, Scalars, clamp, largest, together
from pose_sim.dynamics.multibody.tree import Tree
from pose_sim.dynamics.world import World

LOOP_TURN = 0.2
"""Radians that a joint in a loop may turn in one step. A stiff drive could otherwise outrun the closure."""
TRACKING_TURN = 1.5
"""The same under a link slice, which cannot tell a whole turn in each step from rest."""


def resolvable(
    world: World, tree: Tree, velocities: Scalars, *, but_for_wheels: bool = False
) -> list[Scalar]:
    """Turns held to a radian a step, beyond which the bias force, being quadratic, would feed on itself.

    A wheel, which carries no other joint, cannot, and so may keep any speed.
    """
    (rate,), held = world[STEP_RATE], list(velocities)
    for index in _turning(tree, but_for_wheels):
        held[index] = clamp(velocities[index], -rate, rate)
    return list(together(*held))


def is_cut(world: World, tree: Tree, features: Features, old: Scalars, new: Scalars) -> Scalar:
    """Whether the old velocities were beyond that, or the new ones are held by a loop's or a slice's turn."""
    cut = largest(old[index] for index in _turning(tree, but_for_wheels=True)) > world[STEP_RATE][0]
    if tree.loops or features.tracked_links:
        for dof, index in tree.variable_of.items():
            cut |= abs(new[index]) >= world[RESOLVED_SPEED][dof] * (1 - 8 * world.epsilon)
    return cut


def _turning(tree: Tree, but_for_wheels: bool) -> list[int]:
    parents = {body.parent for body in tree.bodies}
    return [
        tree.variable_of[dof]
        for index, body in enumerate(tree.bodies)
        if body.kind != "slide" and not (but_for_wheels and body.kind == "hinge" and index not in parents)
        for dof in body.dofs
        if dof in tree.variable_of
    ]
