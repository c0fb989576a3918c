"""The robot as contact sees it: its bodies' motions one way, and their loads in its variables the other."""

from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from pose_sim.dynamics.collision.tables import BODIES
from pose_sim.dynamics.contact.graph import find_link
from pose_sim.dynamics.contact.matrix import IMPULSES, Loads, add_entry
from pose_sim.dynamics.contact.tables import BLOCKS, CHANGES, NODES, VERTICES
from pose_sim.dynamics.math import blocks
from pose_sim.dynamics.math.blocks import Block
from pose_sim.dynamics.math.scalar import Scalar, Scalars
from pose_sim.dynamics.math.spatial import EYE, ZERO, Spatial, Transform, Vec3
from pose_sim.dynamics.multibody.kinematics import Kinematics
from pose_sim.dynamics.multibody.rigid_body import Placement, motions, twists
from pose_sim.dynamics.multibody.tree import Tree
from pose_sim.dynamics.world import Table, World


class Path(NamedTuple):
    """The DoFs that carry a body, as a run in CARRIERS."""

    start: Scalar = 0
    length: Scalar = 0


class Carrier(NamedTuple):
    """A DoF with backlash is two of them: one for each variable that moves it."""

    axis: Scalar = 0
    variable: Scalar = 0


PATHS = Table("paths", Path(), shared=True)
CARRIERS = Table("carriers", Carrier(), shared=True)
AXES = Table("axes", Spatial())
"""The motion that a unit of a variable gives through one DoF, at the world's origin."""


def body_numbers(tree: Tree) -> dict[int, int]:
    """Each of the tree's bodies that has links, as a row of BODIES."""
    return {body: number for number, body in enumerate(tree.massive_bodies, start=1)}


def terms(tree: Tree) -> list[tuple[int, int]]:
    """A DoF and a variable that moves it, for each row of AXES."""
    return [(dof, variable) for dof, row in enumerate(tree.coupling) for variable in row]


def paths(tree: Tree) -> tuple[list[Path], list[Carrier]]:
    """The rows of both tables."""
    runs: list[list[Carrier]] = [[]]
    for body in tree.massive_bodies:
        dofs = {dof for index in tree.path(body) for dof in tree.bodies[index].dofs}
        runs.append(
            [Carrier(axis, variable) for axis, (dof, variable) in enumerate(terms(tree)) if dof in dofs]
        )
    starts = accumulate(map(len, runs), initial=0)
    return list(map(Path, starts, map(len, runs))), [carrier for run in runs for carrier in run]


class Robot:
    def __init__(self, world: World, start: Kinematics) -> None:
        self._world, self._tree, self._start = world, start.tree, start
        self._numbers = body_numbers(start.tree)
        self._placements = dict(self._in_world_axes())

    def place(self, velocities: Scalars, centres: dict[int, Vec3]) -> None:
        """`centres` are those of the bodies whose origins go round them: see `free_bodies`."""
        tree, rates = self._tree, self._tree.dof_velocities(velocities)
        moving, curving = twists(tree, self._placements, rates), motions(tree, self._placements, ZERO, rates)
        for body, number in self._numbers.items():
            frame, (spin, spin_rate, acceleration) = self._start.base_from_body(body), curving[body]
            if body in centres:
                acceleration += spin.cross(spin.cross(frame.rotation.apply(centres[body])))
            self._world.update(
                BODIES, number, frame=frame, twist=moving[body], acceleration=Spatial(acceleration, spin_rate)
            )

    def move(self, changes: Scalars) -> None:
        """Gives its bodies the twists of these changes of its variables."""
        moving = twists(self._tree, self._placements, self._tree.dof_velocities(changes))
        for body, number in self._numbers.items():
            self._world.set_row(CHANGES, number, moving[body])

    def loads(self, is_touched: Scalar, crossings: Scalar) -> Loads:
        """What is left on its bodies once the objects are eliminated."""
        world, tree = self._world, self._tree
        loads = Loads(world, tree, is_touched, crossings)
        loads.clear()

        def project() -> None:
            axes = {
                dof: axis.seen_at(-self._start.base_from_body(index).translation)
                for index, body in enumerate(tree.bodies)
                for dof, axis in zip(body.dofs, self._placements[index].axes, strict=True)
            }
            for row, (dof, variable) in enumerate(terms(tree)):
                world.set_row(AXES, row, axes[dof].scaled(tree.coupling[dof][variable]))
            for body in world.each(len(self._numbers), 1):
                world.when(world.row(VERTICES, body).is_listed > 0, _project_body, body, len(tree.variables))

        world.branch(is_touched, project, None)
        return loads

    def _in_world_axes(self) -> Iterator[tuple[int, Placement]]:
        for index, body in enumerate(self._tree.bodies):
            parent = self._start.base_from_body(body.parent).rotation
            offset = parent.apply(self._start.parent_from_body(index).translation)
            # In the joint's frame, where they are constant.
            axes = (
                [Spatial(angular=axis) for axis in EYE]
                if body.kind == "ball"
                else self._start.local_axes(index)
            )
            axes = [axis.rotated(body.parent_from_joint.rotation).rotated(parent) for axis in axes]
            yield index, Placement(Transform(EYE, offset), axes)


def _project_body(world: World, body: Scalar, variables: int) -> None:
    node, path = world.row(NODES, body), world.row(PATHS, body)
    impulse = node.impulse.acting_at(world.row(BODIES, body).frame.translation)
    for row in world.each(path.length, path.start):
        axis, variable = world.row(CARRIERS, row)
        world.set_row(IMPULSES, variable, world.row(IMPULSES, variable) + world.row(AXES, axis).dot(impulse))
    _project(world, blocks.symmetric(node.matrix), body, None, variables)

    def from_earlier_body(_: None, other: Scalar) -> None:
        link = world.branch(
            world.row(VERTICES, other).is_listed > 0, lambda: find_link(world, other, body), -1
        )
        world.branch(
            link >= 0,
            lambda: _project(world, blocks.square(world.row(BLOCKS, link)), body, other, variables),
            None,
        )

    world.branch(
        world.row(VERTICES, body).degree > 0, lambda: world.fold(body - 1, from_earlier_body, None, 1), None
    )


def _project(world: World, block: Block, moved: Scalar, other: Scalar | None, variables: int) -> None:
    """Adds Jᵀ block J for a body's own block. For a link from another, it adds the transpose too."""
    loaded = moved if other is None else other
    columns, rows = world.row(PATHS, moved), world.row(PATHS, loaded)
    origin, at = (world.row(BODIES, body).frame.translation for body in (moved, loaded))
    for index in world.each(columns.length):
        column = world.row(CARRIERS, columns.start + index)
        impulse = blocks.times(block, world.row(AXES, column.axis).seen_at(origin)).acting_at(at)
        if other is None:
            add_entry(
                world,
                variables,
                column.variable,
                column.variable,
                0.5 * world.row(AXES, column.axis).dot(impulse),
            )
        for place in world.each(index if other is None else rows.length, rows.start):
            row = world.row(CARRIERS, place)
            add_entry(world, variables, row.variable, column.variable, world.row(AXES, row.axis).dot(impulse))
