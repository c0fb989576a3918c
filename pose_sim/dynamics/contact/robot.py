"""The robot as contact sees it: its bodies' motions one way, and their loads in its variables the other."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from itertools import accumulate
from typing import NamedTuple

from pose_sim.dynamics.collision.tables import BODIES
from pose_sim.dynamics.contact.graph import find_link
from pose_sim.dynamics.contact.matrix import Loads, add_crossing, clear_crossings
from pose_sim.dynamics.contact.tables import BLOCKS, CHANGES, NODES, VERTICES, Node
from pose_sim.dynamics.fields import GRAVITY
from pose_sim.dynamics.integration.resolution import resolvable
from pose_sim.dynamics.math import blocks
from pose_sim.dynamics.math.linear import Symmetric
from pose_sim.dynamics.math.scalar import Scalar, Scalars
from pose_sim.dynamics.math.spatial import ZERO, Inertia, Spatial, Vec3
from pose_sim.dynamics.multibody.inertia import of_variables
from pose_sim.dynamics.multibody.kinematics import Kinematics
from pose_sim.dynamics.multibody.rigid_body import Placements, motions, twists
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
    def __init__(
        self,
        world: World,
        start: Kinematics,
        placements: Placements,
        inertias: Mapping[int, Inertia],
        armatures: Scalars,
        geared: Symmetric,
    ) -> None:
        """The placements and the inertias are in the world's axes. `geared` is the transmissions' inertia."""
        self._world, self._tree, self._start = world, start.tree, start
        self._inertias, self._armatures, self._numbers = inertias, armatures, body_numbers(start.tree)
        self._placements, self._geared = placements, geared
        self._origins: dict[int, Vec3] = {}
        """From the origin of the first body that turns, which keeps them small wherever a robot has gone."""
        self._axes: dict[int, Spatial] = {}
        """Each DoF's, seen there."""
        turned: set[int] = set()
        for index, body in enumerate(self._tree.bodies):
            parent_from_body, axes = self._placements[index]
            is_turned = body.parent in turned
            self._origins[index] = (
                self._origins[body.parent] + parent_from_body.translation if is_turned else ZERO
            )
            turned |= {index} if is_turned or body.kind != "slide" else set()
            self._axes |= {
                dof: axis.seen_at(-self._origins[index]) for dof, axis in zip(body.dofs, axes, strict=True)
            }

    def place(self, unheld: Scalars, velocities: Scalars, free: Collection[int]) -> None:
        """The origins of the free bodies go round their centres: see `free_bodies`."""
        tree, gravity = self._tree, Vec3(*self._world[GRAVITY])
        rates = tree.dof_velocities(
            resolvable(self._world, tree, unheld)
        )  # As the bias has them, to share its work.
        moving = twists(tree, self._placements, tree.dof_velocities(velocities))
        curving = motions(tree, self._placements, gravity, rates)
        for body, number in self._numbers.items():
            frame, (spin, spin_rate, acceleration) = self._start.base_from_body(body), curving[body]
            acceleration += gravity + (
                spin.cross(spin.cross(self._inertias[body].centre())) if body in free else ZERO
            )
            self._world.update(
                BODIES, number, frame=frame, twist=moving[body], acceleration=Spatial(acceleration, spin_rate)
            )

    def move(self, changes: Scalars) -> None:
        """Gives its bodies the twists of these changes of its variables."""
        moving = twists(self._tree, self._placements, self._tree.dof_velocities(changes))
        for body, number in self._numbers.items():
            self._world.set_row(CHANGES, number, moving[body])

    def loads(self, is_touched: Scalar, crossings: Scalar) -> Loads:
        """Its inertia, with what is left on its bodies once the objects are eliminated."""
        world, tree = self._world, self._tree
        matrix, impulses = self._composite()

        def across_branches() -> None:
            clear_crossings(world, len(tree.variables))
            in_world = {
                dof: axis.seen_at(-self._start.base_from_body(index).translation)
                for index, body in enumerate(tree.bodies)
                for dof, axis in zip(body.dofs, self._placements[index].axes, strict=True)
            }
            for row, (dof, variable) in enumerate(terms(tree)):
                world.set_row(AXES, row, in_world[dof].scaled(tree.coupling[dof][variable]))
            for body in world.each(len(self._numbers), 1):
                vertex = world.row(VERTICES, body)
                world.when(
                    (vertex.is_listed > 0) & (vertex.degree > 0), _project_links, body, len(tree.variables)
                )

        world.branch(crossings > 0, across_branches, None)
        matrix = of_variables(tree, matrix, self._armatures, world.epsilon) + self._geared
        return Loads(world, matrix, tree.variable_forces(impulses), is_touched, crossings > 0)

    def _composite(self) -> tuple[Symmetric, list[Scalar]]:
        """The composite-rigid-body algorithm, with each body's own block as more of its inertia."""
        tree, totals = self._tree, defaultdict[int, Node](Node)
        matrix, impulses = Symmetric(tree.num_dofs), [0.0] * tree.num_dofs
        for index, (parent_from_body, axes) in reversed(list(self._placements.items())):
            body, total = tree.bodies[index], totals[index]
            if index in self._numbers:
                inertia = blocks.of_inertia(self._inertias[index])
                total = total.plus(Node(blocks.lower(inertia))).plus(
                    self._world.row(NODES, self._numbers[index])
                )
            above = [dof for ancestor in tree.path(body.parent) for dof in tree.bodies[ancestor].dofs]
            for dof, axis in zip(body.dofs, axes, strict=True):
                column, impulses[dof] = (
                    blocks.times(blocks.symmetric(total.matrix), axis),
                    axis.dot(total.impulse),
                )
                for other, other_axis in zip(range(body.dofs.start, dof + 1), axes, strict=False):
                    matrix.add(dof, other, other_axis.dot(column))
                for other in above:
                    matrix.add(dof, other, self._axes[other].dot(column.acting_at(self._origins[index])))
            totals[body.parent] = totals[body.parent].plus(total.moved(parent_from_body.translation))
        return matrix, impulses


def _project_links(world: World, body: Scalar, variables: int) -> None:
    """Those that come to it from earlier bodies."""

    def from_earlier_body(_: None, other: Scalar) -> None:
        link = world.branch(
            world.row(VERTICES, other).is_listed > 0, lambda: find_link(world, other, body), -1
        )
        world.when(link >= 0, _project, link, body, other, variables)

    world.fold(body - 1, from_earlier_body, None, 1)


def _project(world: World, link: Scalar, moved: Scalar, loaded: Scalar, variables: int) -> None:
    """Adds Jᵀ block J, and its transpose."""
    block, columns, rows = (
        blocks.square(world.row(BLOCKS, link)),
        world.row(PATHS, moved),
        world.row(PATHS, loaded),
    )
    origin, at = (world.row(BODIES, body).frame.translation for body in (moved, loaded))
    for index in world.each(columns.length, columns.start):
        column = world.row(CARRIERS, index)
        impulse = blocks.times(block, world.row(AXES, column.axis).seen_at(origin)).acting_at(at)
        for place in world.each(rows.length, rows.start):
            row = world.row(CARRIERS, place)
            add_crossing(
                world, variables, row.variable, column.variable, world.row(AXES, row.axis).dot(impulse)
            )
