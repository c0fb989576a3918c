"""The rates of the next positions and velocities along directions in the present ones and in the feedforward.

It is the step itself, on dual numbers. An active set has no rates, so within one the derivative is exact.
"""

from dataclasses import replace
from enum import IntEnum
from typing import Any

from pose_sim.dynamics import fields
from pose_sim.dynamics.collision import broad
from pose_sim.dynamics.collision.tables import (
    CENSUS,
    COLLIDERS,
    FRICTIONS,
    MANIFOLDS,
    POINTS,
    SHAPES,
    TALLY,
    Kind,
)
from pose_sim.dynamics.contact import solver
from pose_sim.dynamics.derivatives.dual_world import UNSETTLED, DualWorld
from pose_sim.dynamics.derivatives.duals import dual, rates_of, value_of
from pose_sim.dynamics.features import Features
from pose_sim.dynamics.math.scalar import Scalar, Scalars, largest, negate, where, where_each
from pose_sim.dynamics.multibody.tree import Tree
from pose_sim.dynamics.sensors import encoders
from pose_sim.dynamics.step import step
from pose_sim.dynamics.world import Field, Role, Table, World, rows

BY = (fields.POSITIONS, fields.VELOCITIES, fields.FEEDFORWARD)
DIRECTION = Field("direction", Role.INPUT, "a change of each of those three", "dof", len(BY))
RATES = Field(
    "rates", Role.OUTPUT, "for each direction, of the positions and of the velocities", "dof", 2 * len(BY)
)
FAULT = Field("fault", Role.OUTPUT, "a Fault, and the two shapes that it is about", "world", 3)
FIELDS = (DIRECTION, UNSETTLED, FAULT, RATES)

_STEADY = (SHAPES, FRICTIONS, COLLIDERS, broad.SHAPE_BOXES, broad.COLLIDER_BOXES)
"""No force moves with these."""
TWINS: dict[Table[Any], Table[Any]] = {
    table: Table(f"rates of {table.name}", table.blank, most=table.most)
    for table in solver.TABLES
    if not (table.shared or table in _STEADY) and any(type(cell) is not int for cell in table.cells)
}
"""They start at zero."""


class Fault(IntEnum):
    NONE = 0
    HALTED = 1
    UNCONVERGED = 2
    NOT_FINITE = 3
    CURVED = 4


def directions_at_once(features: Features) -> int:
    """Three share the step's own work, and two of them reach little of it. But a table hides its zeros."""
    return 1 if features.contact else len(BY)


def differentiate(world: World, tree: Tree, features: Features) -> None:
    count = directions_at_once(features)
    own = DualWorld(world, count, TWINS if features.contact else {})
    for place, (field, changes) in enumerate(zip(BY, rows(world[DIRECTION], tree.num_dofs), strict=True)):
        own.given[field] = [
            dual(value, (change if index == place % count else 0.0 for index in range(count)))
            for value, change in zip(world[field], changes, strict=True)
        ]
    _hold_still(own, tree, features)
    if features.explicit and features.encoders:
        _read_the_state(own, tree)
    if features.contact:
        _seek_points_anew(world)
    step(own, tree, replace(features, command_delay=False, encoder_delay=False, encoder_noise=False))

    ends = [rates_of(x, count) for field in BY[:2] for x in own.written[field]]
    rates = [end[index] for index in range(count) for end in ends]
    world[RATES] = rates + [0.0] * (len(world[RATES]) - len(rates))
    fault = [_fault(own, sum(map(abs, rates), 0.0)), 0.0, 0.0]
    world[FAULT] = _curved_contact(world, fault) if features.contact else fault


def _hold_still(world: DualWorld, tree: Tree, features: Features) -> None:
    """The targets. The state is one of its own instant, as any that is set."""
    world.given |= {fields.TARGET_VELOCITY: [0.0] * tree.num_dofs, fields.VELOCITY_GIVEN: [1.0]}
    for link in features.tracked_links:
        world.given |= {fields.LINK_VELOCITY.of(link): [0.0] * 6, fields.LINK_VELOCITY_GIVEN.of(link): [1.0]}
    world.given[fields.UNDER_WAY] = [0.0]


def _read_the_state(world: DualWorld, tree: Tree) -> None:
    """A sampled loop's readings move with what they are of."""
    readings = (fields.ENCODER_POSITIONS, fields.ENCODER_VELOCITIES)
    for field, sensed in zip(readings, encoders.sensed(world, tree, world.__getitem__), strict=True):
        world.given[field] = [
            dual(value_of(x), rates_of(true)) for x, true in zip(world[field], sensed, strict=True)
        ]


def _seek_points_anew(world: World) -> None:
    """Or one that rolls with its shape would seem to be fixed on it."""
    for index in world.each(world.row(TALLY, 0).manifolds):
        manifold = world.row(MANIFOLDS, index)
        world.update(MANIFOLDS, index, covered=where(manifold.is_weld > 0, manifold.covered, 0.0))


def _curved_contact(world: World, fault: Scalars) -> Scalars:
    """A cylinder's contact with anything but a face is found only to a tolerance, which has no derivative."""

    def visit(last: Scalars, index: Scalar) -> Scalars:
        def add(total: Scalar, row: Scalar) -> Scalar:
            return total + largest(world.row(TWINS[POINTS], row).held)

        manifold = world.row(MANIFOLDS, index)
        first, second = (world.row(SHAPES, shape).kind for shape in manifold.shapes)
        is_flat = (first == Kind.PLANE) | (manifold.axis.face > 0) | (manifold.is_weld > 0)
        is_curved = ((first == Kind.CYLINDER) | (second == Kind.CYLINDER)) & negate(is_flat)
        matters = world.fold(manifold.points, add, 0.0, index * world.row(CENSUS, 0).points) > 0
        return where_each(is_curved & matters, [float(Fault.CURVED), *manifold.shapes], last)

    return world.fold(world.row(TALLY, 0).manifolds, visit, fault)


def _fault(world: DualWorld, size: Scalar) -> Scalar:
    (halted,), (failures,) = world.written[fields.HALTED], world.written[fields.UNCONVERGED_STEPS]
    fault = where(size < 1e300, float(Fault.NONE), float(Fault.NOT_FINITE))
    fault = where(value_of(failures > world[fields.UNCONVERGED_STEPS][0]), float(Fault.UNCONVERGED), fault)
    return where(value_of(halted) > 0, float(Fault.HALTED), fault)
