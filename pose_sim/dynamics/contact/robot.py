"""The robot as contact sees it: its bodies' motions one way, and their loads in its variables the other."""

import functools
import operator
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from pose_sim.dynamics.collision.tables import BODIES
from pose_sim.dynamics.contact.graph import find_link
from pose_sim.dynamics.contact.matrix import Loads, add_crossing, clear_crossings
from pose_sim.dynamics.contact.tables import BLOCKS, CHANGES, NODES, VERTICES, Node
from pose_sim.dynamics.math import blocks
from pose_sim.dynamics.math.linear import Symmetric
from pose_sim.dynamics.math.scalar import Scalar, Scalars
from pose_sim.dynamics.math.spatial import EYE, ZERO, Spatial, Transform, Vec3
from pose_sim.dynamics.multibody.kinematics import Kinematics
from pose_sim.dynamics.multibody.rigid_body import Placement, motions, twists
from pose_sim.dynamics.multibody.tree import WORLD, Tree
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
        self._children: dict[int, list[int]] = defaultdict(list)
        for index, body in enumerate(self._tree.bodies):
            self._children[body.parent].append(index)
        self._axes = {
            dof: axis.seen_at(-start.base_from_body(index).translation)
            for index, body in enumerate(self._tree.bodies)
            for dof, axis in zip(body.dofs, self._placements[index].axes, strict=True)
        }
        """At the world's origin."""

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
        matrix, impulses = Symmetric(tree.num_dofs), [0.0] * tree.num_dofs
        for root in self._children[WORLD]:
            self._gather(root, matrix, impulses)

        def across_branches() -> None:
            clear_crossings(world, len(tree.variables))
            for row, (dof, variable) in enumerate(terms(tree)):
                world.set_row(AXES, row, self._axes[dof].scaled(tree.coupling[dof][variable]))
            for body in world.each(len(self._numbers), 1):
                vertex = world.row(VERTICES, body)
                world.when(
                    (vertex.is_listed > 0) & (vertex.degree > 0), _project_links, body, len(tree.variables)
                )

        world.branch(crossings > 0, across_branches, None)
        of_variables = matrix.substituted(tree.coupling, len(tree.variables))
        return Loads(world, of_variables, tree.variable_forces(impulses), is_touched, crossings > 0)

    def _gather(self, first: int, matrix: Symmetric, impulses: list[Scalar]) -> tuple[Node, Scalar]:
        """As the composite-rigid-body algorithm does, for the limb that starts at a body and all beyond it.

        Gives their sum at that body's parent, and whether there is any. Limbs that touch nothing are skipped.
        """
        world, tree, limb = self._world, self._tree, [first]
        while len(self._children[limb[-1]]) == 1:
            limb += self._children[limb[-1]]
        beyond = [self._gather(child, matrix, impulses) for child in self._children[limb[-1]]]
        numbers = [self._numbers[body] for body in limb if body in self._numbers]
        is_touched = sum(world.row(VERTICES, number).is_listed for number in numbers) > 0
        is_touched = functools.reduce(operator.or_, (touched for _, touched in beyond), is_touched)
        above = {
            dof: [d for b in tree.path(body) for d in tree.bodies[b].dofs if b != body or d <= dof]
            for body in limb
            for dof in tree.bodies[body].dofs
        }

        def project() -> tuple[Node, dict[int, Scalar], dict[int, list[Scalar]]]:
            total, own, rows = functools.reduce(Node.plus, (node for node, _ in beyond), Node()), {}, {}
            for body in reversed(limb):
                if body in self._numbers:
                    total = total.plus(world.row(NODES, self._numbers[body]))
                parent_from_body, axes = self._placements[body]
                origin = self._start.base_from_body(body).translation
                for dof, axis in zip(tree.bodies[body].dofs, axes, strict=True):
                    column = blocks.times(blocks.symmetric(total.matrix), axis).acting_at(origin)
                    own[dof], rows[dof] = (
                        axis.dot(total.impulse),
                        [self._axes[other].dot(column) for other in above[dof]],
                    )
                total = total.moved(parent_from_body.translation)
            return total, {dof: own[dof] for dof in above}, {dof: rows[dof] for dof in above}

        nothing = (
            Node(),
            dict.fromkeys(above, 0.0),
            {dof: [0.0] * len(others) for dof, others in above.items()},
        )
        total, own, rows = world.branch(is_touched, project, nothing)
        for dof, others in above.items():
            impulses[dof] = own[dof]
            for other, entry in zip(others, rows[dof], strict=True):
                matrix.add(dof, other, entry)
        return total, is_touched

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
