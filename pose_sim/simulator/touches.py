"""Reads the last step's contacts from the worlds' tables."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pose_sim.analysis.arrays import Array, stacked
from pose_sim.dynamics.collision.manifolds import basis
from pose_sim.dynamics.collision.tables import BODIES, MANIFOLDS, POINTS, TALLY
from pose_sim.dynamics.fields import TIME_STEP
from pose_sim.dynamics.math.spatial import Vec3
from pose_sim.scene.rows import as_columns
from pose_sim.simulator.stage import Stage


class Contact(NamedTuple):
    """A point that carried force in the last step. Vectors are in the world's axes."""

    first: str
    second: str
    position: Array
    normal: Array
    """From the first to the second."""
    depth: float
    """Negative where the gap closed during the step."""
    force: Array
    """On the second. The first gets its opposite."""


class Touches:
    """Those points in all worlds, each a row of these arrays. They are as they were when the step began."""

    def __init__(self, stage: Stage) -> None:
        engine, self._scene = stage.engine, stage.scene
        manifolds, points, self._bodies = (engine.rows(table) for table in (MANIFOLDS, POINTS, BODIES))
        index, place = np.divmod(
            np.arange(min(points.shape[1], manifolds.shape[1] * self._scene.pitch)), self._scene.pitch
        )
        exists = (index < as_columns(TALLY, engine.rows(TALLY)).manifolds) & (
            place < as_columns(MANIFOLDS, manifolds).points[:, index]
        )
        self.worlds, rows = np.nonzero(exists & (as_columns(POINTS, points).held.z[:, : len(index)] > 0))

        manifold = as_columns(MANIFOLDS, manifolds[self.worlds, index[rows]].astype(float))
        point = as_columns(POINTS, points[self.worlds, rows].astype(float))
        first, second = (
            as_columns(BODIES, self._bodies[self.worlds, body.astype(int)]).frame for body in manifold.bodies
        )
        normal, anchor = first.rotation.apply(point.normal), second.point(point.anchor)
        impulse = first.rotation.apply(basis(point).transpose().apply(Vec3(*point.grip, point.held.z)))
        self.colliders = np.array(self._scene.layout.owners, int)[np.array(manifold.shapes, int)].T
        self.positions, self.normals = (
            np.array(list(anchor - normal * manifold.radius)).T,
            np.array(list(normal)).T,
        )
        self.depths = point.offset - normal.dot(anchor - first.translation)
        self.forces = np.array(list(impulse)).T / engine[TIME_STEP][self.worlds]

    def contacts(self, world: int) -> list[Contact]:
        names = list(self._scene.layout.index)
        return [
            Contact(
                names[self.colliders[row, 0]],
                names[self.colliders[row, 1]],
                self.positions[row],
                self.normals[row],
                float(self.depths[row]),
                self.forces[row],
            )
            for row in np.flatnonzero(self.worlds == world)
        ]

    def on_links(self, links: Iterable[str]) -> Array:
        """(worlds, 6 × links)."""
        names = list(self._scene.layout.index)
        touched, nothing = (
            {names[index] for index in np.unique(self.colliders)},
            np.zeros((len(self._bodies), 6)),
        )
        return np.hstack([self.wrench(link) if link in touched else nothing for link in links])

    def wrench(self, name: str, other: str | None = None) -> Array:
        """(worlds, 6), about the origin of what is named."""
        layout, total = self._scene.layout, np.zeros((len(self._bodies), 6))
        if (own := layout.index.get(name)) is None:
            return total
        frame = as_columns(BODIES, self._bodies[:, layout.bodies[own]].astype(float)).frame
        origin = stacked(frame.point(layout.colliders[own].origin.translation))
        signs = (self.colliders == own) @ np.array([-1.0, 1.0])
        if other is not None:
            signs *= (self.colliders == layout.index.get(other, -1)).any(axis=1)
        forces = self.forces * signs[:, None]
        np.add.at(
            total, self.worlds, np.hstack([forces, np.cross(self.positions - origin[self.worlds], forces)])
        )
        return total
