"""Names every force of a step, and the motion that they balance. Only a step that can be seen does so.

M(q) a + bias(q, v) = efforts + limit_efforts + friction_efforts + loops + pushes
"""

from collections.abc import Mapping

from pose_sim.dynamics import fields
from pose_sim.dynamics.features import Features
from pose_sim.dynamics.integration.midpoint import Balance
from pose_sim.dynamics.integration.resolution import resolvable
from pose_sim.dynamics.integration.velocity import Problem
from pose_sim.dynamics.math.scalar import Scalar, Scalars, moved, where
from pose_sim.dynamics.world import Field


def report_forces(
    problem: Problem,
    features: Features,
    balance: Balance,
    end: Mapping[Field, Scalars],
    assist: Scalars,
    sound: Scalar,
) -> None:
    """`end` is the state after the step. One that was not sound has no forces."""
    world, tree, outcome = problem.world, problem.tree, balance.outcome
    (rate,) = world[fields.STEP_RATE]

    def report_rate(field: Field, changes: Scalars) -> None:
        world.report(field, [where(sound, change * rate, 0.0) for change in changes])

    forces = problem.drives.forces(problem.velocities)
    reactions = [
        own.reactions(*each) for own, *each in zip(forces, outcome.active, outcome.multipliers, strict=True)
    ]
    friction = [
        dry - d * v for (_, dry), d, v in zip(reactions, problem.viscosity, outcome.velocities, strict=True)
    ]
    if problem.transmissions:
        friction = moved(friction, problem.transmissions.impulses(outcome.velocities, outcome.motor_impulses))
    report_rate(fields.LIMIT_EFFORTS, tree.at_drives([of_stops for of_stops, _ in reactions]))
    report_rate(fields.FRICTION_EFFORTS, tree.at_drives(friction))
    world.report(fields.CONTROLLER_EFFORTS, moved(end[fields.EFFORTS], assist, -1.0))
    if problem.couplings:
        report_rate(fields.LOOP_WRENCH, problem.couplings.closures.impulses(outcome.loop_multipliers))
    if features.pushes:
        world.report(fields.APPLIED_PUSH, world[fields.PUSH])

    report_rate(fields.ACCELERATIONS, moved(end[fields.VELOCITIES], world[fields.VELOCITIES], -1.0))
    report_rate(
        fields.BALANCED_ACCELERATIONS,
        tree.dof_velocities(moved(outcome.velocities, problem.velocities, -1.0)),
    )
    middle = tree.dof_velocities(resolvable(world, tree, balance.velocities))
    world.report(fields.BALANCED_VELOCITIES, [where(sound, velocity, 0.0) for velocity in middle])
    world.report(fields.BALANCED_POSITIONS, world[fields.POSITIONS])
