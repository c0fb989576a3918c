"""The linear system of the bodies that touch, as a sparse matrix of 6 × 6 blocks. It runs alone.

Objects are eliminated, those with fewest neighbours first. What remains acts on the robot's bodies.
The order of elimination also tells which bodies are one island.
"""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from pose_sim.dynamics.collision.tables import BODIES, CENSUS, MANIFOLDS, Mobility
from pose_sim.dynamics.contact import objects
from pose_sim.dynamics.contact.tables import (
    BLOCKS,
    CHANGES,
    COUNTS,
    LINKS,
    LISTED,
    NODES,
    ORDER,
    TERMS,
    VERTICES,
    Counts,
    Link,
    Node,
    Vertex,
)
from pose_sim.dynamics.math import blocks
from pose_sim.dynamics.math.blocks import Block, Factor
from pose_sim.dynamics.math.scalar import Scalar, maximum, minimum, where
from pose_sim.dynamics.math.spatial import Spatial
from pose_sim.dynamics.nests import either
from pose_sim.dynamics.world import World

State = TypeVar("State")

NEVER = 1 << 20
"""The turn of a body that has not been eliminated."""


def condense(world: World, manifolds: Scalar) -> Scalar:
    """Sums the open manifolds and eliminates the objects. Gives how many links the robot has to itself."""
    for index in world.each(world.row(COUNTS, 0).listed):
        world.update(VERTICES, body := world.row(LISTED, index), is_listed=0)
        world.set_row(NODES, body, Node())
    world.set_row(COUNTS, 0, Counts())
    for index in world.each(manifolds):
        world.when(world.row(TERMS, index).is_open > 0, _add_manifold, index)

    def sweep(most: Scalar, _: Scalar) -> tuple[None, Scalar, Scalar]:
        def visit(least: Scalar, index: Scalar) -> Scalar:
            body = world.row(LISTED, index)
            vertex = world.row(VERTICES, body)
            waits = (world.row(BODIES, body).mobility == Mobility.FREE) & (vertex.turn == NEVER)
            world.when(waits & (vertex.degree <= most), _eliminate, body)
            return where(waits & (vertex.degree > most), minimum(least, vertex.degree), least)

        least = world.fold(world.row(COUNTS, 0).listed, visit, NEVER)
        return None, least < NEVER, maximum(most + 1, least - 1)

    world.branch(world.row(CENSUS, 0).objects > 0, lambda: world.repeat(sweep, 1), None)

    def add_links(total: Scalar, index: Scalar) -> Scalar:
        vertex = world.row(VERTICES, world.row(LISTED, index))
        return total + where(vertex.turn == NEVER, vertex.degree, 0)

    return world.fold(world.row(COUNTS, 0).listed, add_links, 0)


def expand(world: World) -> None:
    """The objects' changes of twist, from those of the robot's bodies."""
    count = world.row(COUNTS, 0).eliminated
    for step in world.each(count):
        turn = count - 1 - step
        body = world.row(ORDER, turn)
        node = world.row(NODES, body)

        def subtract(state: tuple[Spatial, Scalar], row: Scalar, link: Link) -> tuple[Spatial, Scalar]:
            coupled = blocks.times(blocks.square(world.row(BLOCKS, row)), world.row(CHANGES, link.end))
            return state[0].minus(coupled), world.row(VERTICES, link.end).island

        impulse, island = over_links(world, body, turn, subtract, (node.impulse, body))
        factor = Factor(node.matrix)
        world.set_row(CHANGES, body, Spatial.unpack(factor.backward(factor.scaled(impulse.pack()))))
        world.update(VERTICES, body, island=island)


def over_links(
    world: World, body: Scalar, turn: Scalar, visit: Callable[[State, Scalar, Link], State], state: State
) -> State:
    """Folds over a body's links to those that were not eliminated by that turn."""

    def step(place: tuple[Scalar, State], _: Scalar) -> tuple[Scalar, State]:
        row, so_far = place
        link = world.row(LINKS, row)
        remains = world.row(VERTICES, link.end).turn > turn
        return link.next, world.branch(remains, lambda: visit(so_far, row, link), so_far)

    vertex = world.row(VERTICES, body)
    return world.fold(vertex.links, step, (vertex.first_link, state))[1]


def find_link(world: World, start: Scalar, end: Scalar) -> Scalar:
    """Its row, or -1."""

    def visit(state: tuple[Scalar, Scalar], _: Scalar) -> tuple[Scalar, Scalar]:
        link = world.row(LINKS, state[0])
        return link.next, where(link.end == end, state[0], state[1])

    vertex = world.row(VERTICES, start)
    return world.fold(vertex.links, visit, (vertex.first_link, -1))[1]


def _add_manifold(world: World, index: Scalar) -> None:
    first, second = bodies = world.row(MANIFOLDS, index).bodies
    moves = [world.row(BODIES, body).mobility > 0 for body in bodies]
    for body, own in zip(bodies, moves, strict=True):
        world.branch(
            own & (world.row(VERTICES, body).is_listed == 0), partial(world.call, _enlist, body), None
        )

    def on_second() -> None:
        term = world.row(TERMS, index)
        _add(world, second, blocks.symmetric(term.matrix), term.impulse)

    def on_first() -> None:
        term = world.row(TERMS, index)
        shift = blocks.shift(term.offset)
        across = blocks.symmetric(term.matrix) @ shift
        _add(world, first, shift.T @ across, term.impulse.acting_at(term.offset).scaled(-1.0))
        # The robot is one island anyway, and is solved more quickly without links to itself.
        has_object = sum(world.row(BODIES, body).mobility for body in bodies) > 2 * Mobility.JOINTED
        presses = sum(blocks.symmetric(term.matrix).diagonal()[:3]) > 0
        world.when(moves[1] & (has_object | presses), _subtract_from_link, second, first, across)

    world.branch(moves[1], on_second, None)
    world.branch(moves[0], on_first, None)


def _enlist(world: World, body: Scalar) -> None:
    count, is_free = world.row(COUNTS, 0).listed, world.row(BODIES, body).mobility == Mobility.FREE
    world.set_row(LISTED, count, body)
    world.update(COUNTS, 0, listed=count + 1)
    world.set_row(VERTICES, body, Vertex(is_listed=1, turn=NEVER))
    world.branch(is_free, lambda: world.set_row(NODES, body, objects.untouched(world, body)), None)


def _add(world: World, body: Scalar, matrix: Block, impulse: Spatial) -> None:
    world.set_row(NODES, body, world.row(NODES, body).plus(Node(blocks.lower(matrix), impulse)))


def _subtract_from_link(world: World, start: Scalar, end: Scalar, block: Block) -> None:
    row = world.call(_link, start, end)
    total = blocks.square(world.row(BLOCKS, row)) - block
    world.set_row(BLOCKS, row, list(total.flat))
    world.set_row(BLOCKS, world.row(LINKS, row).twin, list(total.T.flat))


def _link(world: World, start: Scalar, end: Scalar) -> Scalar:
    """Its row. It is made if there is none, and sought from the end that has fewer."""
    is_shorter = world.row(VERTICES, start).links <= world.row(VERTICES, end).links
    found = find_link(world, *either(is_shorter, (start, end), (end, start)))

    def make() -> Scalar:
        count = world.row(COUNTS, 0).links
        world.require(LINKS, count + 2)
        world.require(BLOCKS, count + 2)
        for row, twin, here, there in ((count, count + 1, start, end), (count + 1, count, end, start)):
            vertex = world.row(VERTICES, here)
            world.set_row(LINKS, row, Link(there, vertex.first_link, twin))
            world.update(VERTICES, here, first_link=row, links=vertex.links + 1, degree=vertex.degree + 1)
        world.set_row(BLOCKS, count, blocks.SQUARE_ZEROS)
        world.update(COUNTS, 0, links=count + 2)
        return count

    return world.branch(found < 0, make, where(is_shorter, found, world.row(LINKS, found).twin))


def _eliminate(world: World, body: Scalar) -> None:
    """Leaves L D Lᵀ and L⁻¹ impulse in its node, and L⁻¹ block in each of its links."""
    node, turn = world.row(NODES, body), world.row(COUNTS, 0).eliminated
    factor = Factor.of(blocks.symmetric(node.matrix), world.epsilon)
    world.set_row(NODES, body, Node(factor.entries, Spatial.unpack(factor.forward(node.impulse.pack()))))
    world.update(VERTICES, body, turn=turn)
    world.set_row(ORDER, turn, body)
    world.update(COUNTS, 0, eliminated=turn + 1)

    def pass_on(done: Scalar, row: Scalar, link: Link) -> Scalar:
        own = world.row(NODES, body)
        columns = [Factor(own.matrix).forward(column) for column in blocks.square(world.row(BLOCKS, row)).T]
        reduced = blocks.square([x for column in columns for x in column]).T
        scaled = blocks.square([x for column in columns for x in Factor(own.matrix).scaled(column)])
        world.set_row(BLOCKS, row, list(reduced.flat))
        _add(world, link.end, -(scaled @ reduced), blocks.times(scaled, own.impulse).scaled(-1.0))
        world.update(VERTICES, link.end, degree=world.row(VERTICES, link.end).degree - 1)

        def fill(left: Scalar, other_row: Scalar, other: Link) -> Scalar:
            """The links before this one are reduced already."""

            def couple() -> None:
                _subtract_from_link(
                    world, link.end, other.end, scaled @ blocks.square(world.row(BLOCKS, other_row))
                )

            world.branch(left > 0, couple, None)
            return left - 1

        world.branch(done > 0, lambda: over_links(world, body, turn, fill, done), 0)
        return done + 1

    over_links(world, body, turn, pass_on, 0)
