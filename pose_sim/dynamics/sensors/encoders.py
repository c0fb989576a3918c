"""What the encoders read."""

from collections.abc import Callable

from pose_sim.dynamics import fields
from pose_sim.dynamics.delay import delayed
from pose_sim.dynamics.features import Features
from pose_sim.dynamics.math.scalar import TINY, Scalar, Scalars, maximum, minimum, nearest_integer, where
from pose_sim.dynamics.multibody.tree import Tree
from pose_sim.dynamics.world import Field, Memory, World

Instant = Callable[[Field], Scalars]
"""Gives the positions and velocities of the DoFs and the plays, at one time."""


def encoded_dofs(tree: Tree) -> list[int]:
    """Mimic followers and joints with several DoFs have no encoder of their own, and read true."""
    return [v.dof for v in tree.variables if v.joint.dof_count == 1 and v.kind != "play"]


def sensed(memory: Memory, tree: Tree, state: Instant) -> tuple[list[Scalar], list[Scalar]]:
    """The true position on each encoder's side of the play, and the motor's true velocity."""
    positions, velocities = list(state(fields.POSITIONS)), list(state(fields.VELOCITIES))
    motor_positions = tree.split(positions, state(fields.PLAY))
    motor_velocities = tree.split(velocities, state(fields.PLAY_VELOCITY))
    for dof in encoded_dofs(tree):
        play = tree.play(dof, state(fields.POSITIONS), state(fields.PLAY))
        positions[dof] = motor_positions[tree.variable_of[dof]] + memory[fields.OUTPUT_SIDE][dof] * play
        velocities[dof] = motor_velocities[tree.variable_of[dof]]
    return positions, velocities


def digitised(memory: Memory, tree: Tree, features: Features, positions: Scalars) -> list[Scalar]:
    """Sensed positions with offset and noise, rounded to the resolution."""
    readings = list(positions)
    for dof in encoded_dofs(tree):
        value = positions[dof] + memory[fields.OFFSET][dof]
        if features.encoder_noise:
            value = value + memory[fields.NOISE][dof] * memory.noise(dof)
        resolution = memory[fields.RESOLUTION][dof]
        readings[dof] = where(
            resolution > 0, resolution * nearest_integer(value / maximum(resolution, TINY)), value
        )
    return readings


def read(world: World, tree: Tree, features: Features, end: Instant) -> tuple[list[Scalar], list[Scalar]]:
    """The positions and velocities that the encoders report at the end of the step."""
    positions, velocities = sensed(world, tree, end)
    if features.encoder_delay:
        for ends, starts in zip((positions, velocities), sensed(world, tree, world.__getitem__), strict=True):
            for dof in encoded_dofs(tree):
                # The first step of a delay lies between this step's two ends; the rest is history.
                lag = world[fields.ENCODER_LAG][dof]
                older = delayed(world, starts[dof], maximum(lag - 1, 0.0))
                ends[dof] = where(lag < 1, ends[dof] + (older - ends[dof]) * minimum(lag, 1.0), older)
    return digitised(world, tree, features, positions), velocities
