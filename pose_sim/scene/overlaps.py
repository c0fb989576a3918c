"""How deep colliders are in each other, by the step's own narrow phase on floats. Nothing is compiled."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from pose_sim.dynamics.collision.narrow import detect
from pose_sim.dynamics.collision.tables import (
    BODIES,
    CENSUS,
    CONVEX_POINTS,
    SHAPES,
    Axis,
    Body,
    Census,
    Couple,
)
from pose_sim.dynamics.fields import TIME_STEP
from pose_sim.dynamics.interpreter import Interpreter
from pose_sim.dynamics.math.spatial import Transform

if TYPE_CHECKING:
    from pose_sim.scene.scene import Layout

ROUNDING = 1e-6
"""Shapes that were drawn flush may overlap by this much."""


def on_floats(layout: "Layout") -> Interpreter:
    """The first world, with all that the narrow phase needs but its bodies."""
    world = Interpreter(
        lambda _: None, {SHAPES: layout.shapes[0], TIME_STEP: [0.0], **dict(layout.polyhedra.tables())}
    )
    world.set_row(CENSUS, 0, Census(points=CONVEX_POINTS))
    return world


def overlaps(
    layout: "Layout", frames: Sequence[Transform], is_wanted: Callable[[int, int], bool]
) -> dict[tuple[int, int], float]:
    """For the wanted pairs of colliders that overlap, in the first world. `frames` are the bodies'."""
    world = on_floats(layout)
    for index, frame in enumerate(frames):
        world.set_row(BODIES, index, Body(frame=frame))
    depths: dict[tuple[int, int], float] = {}
    for shapes in _near(world, len(layout.owners), frames):
        pair = layout.owners[min(shapes)], layout.owners[max(shapes)]
        if (
            pair[0] != pair[1]
            and is_wanted(*pair)
            and (depth := -detect(world, shapes, Axis(), 1).gap) > ROUNDING
        ):
            depths[pair] = max(depths.get(pair, 0.0), float(depth))
    return depths


def _near(world: Interpreter, count: int, frames: Sequence[Transform]) -> Iterator[Couple]:
    shapes = [world.row(SHAPES, index) for index in range(count)]
    boxes = np.array(
        [list(map(list, shape.bounds(frames[int(shape.body)] @ shape.frame, 0.0))) for shape in shapes]
    )
    for later in range(count):
        room = boxes[:later, 1] + boxes[later, 1] - np.abs(boxes[:later, 0] - boxes[later, 0])
        for earlier in np.flatnonzero((room > 0).all(axis=1)).tolist():
            yield Couple(*sorted((earlier, later), key=lambda index: shapes[index].rank))
