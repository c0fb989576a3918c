"""What `attach` makes: six points that hold both ways, which the step solves among its contacts.

So each world has welds of its own, and making one compiles nothing. Names are as the scene numbers them.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from pose_sim.analysis.arrays import Array, scalars, stacked
from pose_sim.compiler.memory import Cells
from pose_sim.dynamics import fields
from pose_sim.dynamics.collision.tables import MANIFOLDS, POINTS, Couple, Manifold, Point, Slack
from pose_sim.dynamics.contact.objects import OBJECTS
from pose_sim.dynamics.math.rotation import Pose
from pose_sim.dynamics.math.scalar import Scalar
from pose_sim.dynamics.math.spatial import AXES, IDENTITY, ZERO, Inertia, Transform, Vec3
from pose_sim.dynamics.multibody.kinematics import Kinematics
from pose_sim.dynamics.multibody.rigid_body import local_placements, twists
from pose_sim.dynamics.multibody.tree import WORLD
from pose_sim.dynamics.nests import leaves, rebuilt
from pose_sim.dynamics.world import UNLIMITED
from pose_sim.scene.rows import as_array, as_columns
from pose_sim.simulator.batch import Batch
from pose_sim.simulator.manifolds import Manifolds

FIRMNESS = 1e3
"""A weld's points are so many times as stiff as a contact's, for each kg that they hold, and never less."""


class Welds:
    """Of some worlds."""

    def __init__(self, batch: Batch, memory: Cells) -> None:
        assert batch.stage
        self._batch, self._memory, self._stage, self._scene = batch, memory, batch.stage, batch.stage.scene
        self._found = Manifolds(memory, self._scene.pitch)

    def in_force(self) -> dict[tuple[int, int], Array]:
        """For each holder and what it holds, a mask of the worlds."""
        columns = self._found.columns
        exists, ends = (
            self._found.exists & (columns.is_weld > 0),
            np.stack(columns.shapes, axis=-1).astype(int),
        )
        return {
            (a, b): (exists & (ends == (a, b)).all(axis=-1)).any(axis=1)
            for a, b in np.unique(ends[exists], axis=0).tolist()
        }

    def release(self, held: int) -> None:
        self._drop(held)
        self._save()

    def make(self, holder: int, held: int) -> None:
        """In place of any that holds it already. The two no longer collide."""
        self._drop(held)
        bodies = Couple(*(self._scene.frame(end)[0] for end in (holder, held)))
        self._found.exists &= ~np.isin(self._found.columns.bodies, bodies).all(axis=0)
        placement = self.placement(holder, held)
        mass, centre, size = self._bulk(bodies.second)
        firmness, points = np.sqrt(np.maximum(FIRMNESS * mass, 1.0)), []
        for side in (size, -size):
            for along, beside in zip(AXES, (*AXES[1:], AXES[0]), strict=True):
                anchor, normal = centre + beside * side, placement.rotation.apply(along) * firmness
                points.append(Point(anchor, normal, ZERO, normal.dot(placement.point(anchor))))
        never = Slack(UNLIMITED, UNLIMITED)
        row = Manifold(
            Couple(holder, held), bodies, points=3, placement=placement, slack=never, covered=UNLIMITED
        )
        rows, cells = (
            as_array(MANIFOLDS, [row._replace(is_weld=1, centre=centre, size=size)] * 2),
            as_array(POINTS, points),
        )
        self._found.append(rows, cells.reshape(len(cells), 2, 3, -1))
        self._save()

    def carry(self, holder: int, held: int, placement: Transform) -> None:
        """Puts an object where it was in its holder's body, moving with that."""
        tree, memory, (body, _) = self._batch.tree, self._memory, self._scene.frame(holder)
        kinematics, frame = Kinematics(tree, scalars(memory[fields.POSITIONS])), self._frame(body)
        moving = twists(tree, local_placements(kinematics), scalars(memory[fields.VELOCITIES]))
        origin = placement @ self._scene.frame(held)[1]
        twist = (
            moving[[WORLD, *tree.massive_bodies][body]].seen_at(origin.translation).rotated(frame.rotation)
        )
        state = stacked(Pose.of(frame @ origin).upright().pack()), stacked(twist.pack())
        self._stage.place({self._scene.names[held]: state}, self._memory)

    def placement(self, holder: int, held: int) -> Transform:
        return self._frame(self._scene.frame(holder)[0]).to(self._frame(self._scene.frame(held)[0]))

    def _drop(self, held: int) -> None:
        columns = self._found.columns
        self._found.exists &= ~((columns.is_weld > 0) & (columns.shapes.second == held))

    def _save(self) -> None:
        self._found.save(self._scene.pitch)
        self._stage.forget([], self._memory)

    def _frame(self, body: int) -> Transform:
        """Where a body is now. Its row has where the last step began."""
        tree, memory, first = self._batch.tree, self._memory, self._scene.first_object
        if body >= first:
            return as_columns(OBJECTS, memory.rows(OBJECTS)[:, body - first].astype(float)).pose.transform()
        kinematics = Kinematics(tree, scalars(memory[fields.POSITIONS]))
        return kinematics.base_from_body(tree.massive_bodies[body - 1]) if body else IDENTITY

    def _bulk(self, body: int) -> tuple[Scalar, Vec3, Scalar]:
        """Its mass, its centre, and how far from that its mass lies."""
        if body >= self._scene.first_object:
            own = as_columns(
                OBJECTS, self._memory.rows(OBJECTS)[:, body - self._scene.first_object].astype(float)
            )
            return own.mass, ZERO, np.sqrt(sum(own.moments) / own.mass)
        inertia = self._batch.mechanism.inertias[self._batch.tree.massive_bodies[body - 1]]
        inertia = Inertia.unpack(list(map(self._memory.pick, inertia.pack())))
        return inertia.mass, inertia.centre(), np.maximum(inertia.gyration(), 0.05)


@contextmanager
def carried_along(batch: Batch, memory: Cells) -> Iterator[None]:
    """When the robot is teleported, objects go with their links, and bodies are held where they land."""
    welds = []
    for ends, mask in Welds(batch, memory).in_force().items() if batch.stage else ():
        worlds = memory.only(np.flatnonzero(mask))
        welds.append((ends, worlds, Welds(batch, worlds).placement(*ends)))
    yield
    for (holder, held), worlds, placement in welds:
        kept = Welds(batch, worlds).in_force().get((holder, held), np.zeros(worlds.worlds, bool))
        if len(rows := np.flatnonzero(~kept)):
            if held > len(batch.model.links):
                own = (value[rows] if np.ndim(value) else value for value in leaves(placement))
                Welds(batch, worlds.only(rows)).carry(holder, held, rebuilt(placement, own))
            Welds(batch, worlds.only(rows)).make(holder, held)
