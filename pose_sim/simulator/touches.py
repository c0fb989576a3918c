"""Reads the last step's contacts from the worlds' tables."""

from typing import NamedTuple

import numpy as np

from pose_sim.analysis.arrays import Array, stacked
from pose_sim.dynamics.collision.renewal import basis
from pose_sim.dynamics.collision.tables import BODIES, MANIFOLDS, POINTS
from pose_sim.dynamics.fields import TIME_STEP
from pose_sim.dynamics.math.spatial import Transform, Vec3
from pose_sim.scene.rows import as_columns
from pose_sim.simulator.manifolds import Manifolds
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
    """Those points in all worlds, each a row of these arrays. They are where they were as the step began."""

    def __init__(self, stage: Stage, *, with_welds: bool = False) -> None:
        engine, scene, found = stage.engine, stage.scene, Manifolds(stage.engine, stage.scene.pitch)
        self._scene, self._bodies = scene, engine.rows(BODIES)
        counts = found.columns.points * found.exists * (with_welds | (found.columns.is_weld == 0))
        is_loaded = (np.arange(scene.pitch) < counts[..., None]) & (
            as_columns(POINTS, found.points).held.z != 0
        )
        self._worlds, index, place = np.nonzero(is_loaded)
        manifold = as_columns(MANIFOLDS, found.rows[self._worlds, index].astype(float))
        point = as_columns(POINTS, found.points[self._worlds, index, place].astype(float))

        first, second = (self._frame(self._worlds, body.astype(int)) for body in manifold.bodies)
        normal, anchor = first.rotation.apply(point.normal), second.point(point.anchor)
        impulse = first.rotation.apply(
            basis(point, manifold.aspect).transpose().apply(Vec3(*point.grip, point.held.z))
        )
        self._ends = scene.owners(np.array(manifold.shapes, int), manifold.is_weld > 0).T
        self._positions, self._normals, impulses = (
            np.column_stack(list(each)) for each in (anchor - normal * manifold.radius, normal, impulse)
        )
        self._depths = point.offset - normal.dot(anchor - first.translation)
        self._forces = impulses / engine[TIME_STEP][self._worlds]

    def contacts(self, world: int) -> list[Contact]:
        return list(map(self._contact, np.flatnonzero(self._worlds == world)))

    def deepest(self) -> Contact | None:
        return self._contact(self._depths.argmax()) if len(self._depths) else None

    def _contact(self, row: np.intp) -> Contact:
        first, second = (self._scene.names[end] for end in self._ends[row])
        return Contact(
            first,
            second,
            self._positions[row],
            self._normals[row],
            float(self._depths[row]),
            self._forces[row],
        )

    def on_links(self) -> Array:
        """(worlds, 6 × links)."""
        wrenches = np.zeros((len(self._bodies), len(self._scene.model.links), 6))
        for end in np.unique(self._ends):
            if 0 < end <= wrenches.shape[1]:
                wrenches[:, end - 1] = self._wrench(end, self._forces)
        return wrenches.reshape(len(wrenches), -1)

    def wrench(self, name: str, other: str | None = None) -> Array:
        """(worlds, 6), about the origin of what is named. A link that is called ground comes before it."""
        index = {name: end for end, name in enumerate(self._scene.names)}
        counts = other is None or (self._ends == index[other]).any(axis=1, keepdims=True)
        return self._wrench(index[name], self._forces * counts)

    def _wrench(self, end: int, forces: Array) -> Array:
        (body, body_from_own), total = self._scene.frame(end), np.zeros((len(self._bodies), 6))
        origin = stacked(self._frame(slice(None), body).point(body_from_own.translation))
        forces = forces * ((self._ends == end) @ np.array([[-1.0], [1.0]]))
        np.add.at(
            total, self._worlds, np.hstack([forces, np.cross(self._positions - origin[self._worlds], forces)])
        )
        return total

    def _frame(self, worlds: Array | slice, bodies: Array | int) -> Transform:
        return as_columns(BODIES, self._bodies[worlds, bodies].astype(float)).frame
