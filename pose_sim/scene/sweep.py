"""Whether a motion keeps the links clear of each other, the ground and the objects. Nothing is compiled."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from pose_sim.analysis.arrays import Array, stacked
from pose_sim.dynamics.collision.narrow import detect
from pose_sim.dynamics.collision.tables import BODIES, SHAPES, Axis, Body, Couple
from pose_sim.dynamics.math.spatial import Transform
from pose_sim.scene.overlaps import ROUNDING, on_floats
from pose_sim.scene.scene import Scene

CLEARANCE = 0.01
"""In metres. Shapes that start nearer than twice this must keep half of their gap."""
_FINEST = 0.002
"""How far two shapes may move against each other unseen."""


class Approach(NamedTuple):
    shapes: Couple
    row: int


class Sweep:
    """Objects stay where they start."""

    def __init__(self, scene: Scene, start: Array) -> None:
        self._scene, self._world, layout = scene, on_floats(scene.layout), scene.layout
        self._shapes = [self._world.row(SHAPES, index) for index in range(len(layout.owners))]
        pairs = [
            Couple(*sorted(pair, key=lambda index: self._shapes[index].rank))
            for pair in combinations(range(len(self._shapes)), 2)
            if scene.can_touch(*(layout.owners[index] for index in pair))
            and any(0 < self._shapes[index].body < scene.first_object for index in pair)
        ]
        self._start, self._needed = start, dict.fromkeys(pairs, np.nan)

    def names(self, shapes: Couple) -> list[str]:
        return [self._scene.layout.names[self._scene.layout.owners[index]] for index in shapes]

    def spare(self, shapes: Couple, positions: Array) -> float:
        """At most how much nearer two shapes may come."""
        if np.isnan(self._needed[shapes]):
            gap = self._gap(shapes, self._start)
            self._needed[shapes] = min(gap, gap / 2, CLEARANCE) - ROUNDING
        return self._gap(shapes, positions) - self._needed[shapes]

    def approaches(self, positions: Array) -> Iterator[Approach]:
        """For each pair that comes too near, the first of these rows in which it does.

        After each measurement, the rows are passed over until the pair may have used up its gap.
        """
        bodies = self._scene.frames(positions)
        frames = [bodies[int(shape.body)] @ shape.frame for shape in self._shapes]
        boxes = [
            [stacked(part, len(positions)) for part in shape.bounds(frame, CLEARANCE / 2)]
            for shape, frame in zip(self._shapes, frames, strict=True)
        ]
        for shapes in self._needed:
            (centre, half), (other_centre, other_half) = (boxes[index] for index in shapes)
            rows = np.flatnonzero((np.abs(centre - other_centre) < half + other_half).all(axis=1))
            travel = self._travel(shapes, frames, len(positions))[rows] if len(rows) else rows
            place = 0
            while place < len(rows):
                if (spare := self.spare(shapes, positions[rows[place]])) < 0:
                    yield Approach(shapes, int(rows[place]))
                    break
                place = int(travel.searchsorted(travel[place] + max(spare, _FINEST)))

    def _travel(self, shapes: Couple, frames: list[Transform], rows: int) -> Array:
        """By each row, at most how far a point of the second shape has gone in the first one's frame."""
        relative, second = frames[shapes[0]].to(frames[shapes[1]]), self._shapes[shapes[1]]
        shift, turn = (
            np.linalg.norm(np.diff(stacked(values, rows), axis=0), axis=1)
            for values in (relative.translation, (entry for row in relative.rotation for entry in row))
        )
        return np.cumsum([0.0, *(shift + turn / np.sqrt(2) * (second.half.norm() + second.radius))])

    def _gap(self, shapes: Couple, positions: Array) -> float:
        frames = self._scene.frames(positions[None])
        for body in (int(self._shapes[index].body) for index in shapes):
            self._world.set_row(BODIES, body, Body(frame=frames[body], allowance=CLEARANCE))
        return float(detect(self._world, shapes, Axis(), 1).gap)
