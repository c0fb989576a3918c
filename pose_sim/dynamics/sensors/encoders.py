"""What the encoders read."""

from collections.abc import Callable

from pose_sim.dynamics.delay import delayed
from pose_sim.dynamics.math.scalar import TINY, Scalar, Scalars, maximum, minimum, nearest_integer, where
from pose_sim.dynamics.multibody.tree import Tree
from pose_sim.dynamics.world import Features, Memory, World

State = Callable[[str], Scalars]
"""Gives the fields positions, velocities, play and play_velocity at one instant."""


def encoded_dofs(tree: Tree) -> list[int]:
    """Mimic followers and joints with several DoFs have no encoder of their own, and read true."""
    return [v.dof for v in tree.variables if v.joint.dof_count == 1 and v.kind != "play"]


def sensed(memory: Memory, tree: Tree, state: State) -> tuple[list[Scalar], list[Scalar]]:
    """The true position on each encoder's side of the play, and the motor's true velocity."""
    positions, velocities = list(state("positions")), list(state("velocities"))
    motor_positions = tree.split(positions, state("play"))
    motor_velocities = tree.split(velocities, state("play_velocity"))
    for dof in encoded_dofs(tree):
        play = tree.play(dof, state("positions"), state("play"))
        positions[dof] = motor_positions[tree.variable_of[dof]] + memory["output_side"][dof] * play
        velocities[dof] = motor_velocities[tree.variable_of[dof]]
    return positions, velocities


def digitised(memory: Memory, tree: Tree, features: Features, positions: Scalars) -> list[Scalar]:
    """Sensed positions with offset and noise, rounded to the resolution."""
    readings = list(positions)
    for dof in encoded_dofs(tree):
        value = positions[dof] + memory["encoder_offset"][dof]
        if features.encoder_noise:
            value = value + memory["encoder_noise"][dof] * memory.noise(dof)
        resolution = memory["encoder_resolution"][dof]
        readings[dof] = where(
            resolution > 0, resolution * nearest_integer(value / maximum(resolution, TINY)), value
        )
    return readings


def read(world: World, tree: Tree, features: Features, end: State) -> tuple[list[Scalar], list[Scalar]]:
    """The positions and velocities that the encoders report at the end of the step."""
    positions, velocities = sensed(world, tree, end)
    if features.encoder_delay:
        for ends, starts in zip((positions, velocities), sensed(world, tree, world.__getitem__), strict=True):
            for dof in encoded_dofs(tree):
                # The first step of a delay lies between this step's two ends; the rest is history.
                lag = world["encoder_lag"][dof]
                older = delayed(world, starts[dof], maximum(lag - 1, 0.0))
                ends[dof] = where(lag < 1, ends[dof] + (older - ends[dof]) * minimum(lag, 1.0), older)
    return digitised(world, tree, features, positions), velocities
