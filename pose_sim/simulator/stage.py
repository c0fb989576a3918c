"""A scene in an engine's tables: putting it there, changing it as the worlds run, and placing its objects."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pose_sim import rotations
from pose_sim.analysis.arrays import Array, stacked
from pose_sim.compiler.engine import Engine
from pose_sim.compiler.memory import Cells
from pose_sim.dynamics.collision import broad, manifolds
from pose_sim.dynamics.collision.tables import (
    BODIES,
    COLLIDERS,
    FRICTIONS,
    MANIFOLDS,
    PAIRS,
    POINTS,
    SHAPES,
    TALLY,
    Mobility,
)
from pose_sim.dynamics.contact import robot, solver
from pose_sim.dynamics.contact.objects import OBJECT_POSES, OBJECTS, Object
from pose_sim.dynamics.contact.tables import ROWS, TERMS
from pose_sim.dynamics.math.rotation import Pose
from pose_sim.dynamics.math.spatial import Vec3
from pose_sim.dynamics.multibody.tree import Tree
from pose_sim.dynamics.world import Table
from pose_sim.scene.colliders import Thing, is_equal
from pose_sim.scene.rows import as_array, as_columns
from pose_sim.scene.scene import Scene
from pose_sim.simulator.manifolds import Manifolds

MOVING: tuple[Table[Any], ...] = (OBJECTS, OBJECT_POSES, BODIES, TALLY)
"""All that a world with no contacts carries from step to step."""
_SET: dict[Table[Any], list[int]] = {
    **{table: list(range(table.columns)) for table in (SHAPES, FRICTIONS, COLLIDERS)},
    BODIES: [*BODIES.columns_of("mobility"), *BODIES.columns_of("reach")],
    OBJECTS: [*OBJECTS.columns_of("mass"), *OBJECTS.columns_of("moments"), *OBJECTS.columns_of("origin")],
}
"""The columns that follow from the settings."""


class Stage:
    def __init__(self, engine: Engine, scene: Scene, last: "Stage | None" = None) -> None:
        """Fills the tables that worlds share. `take_over` fills the others, unless a snapshot has."""
        self.engine, self.scene = engine, scene
        polyhedra = scene.layout.polyhedra
        is_known = last and last.engine is engine and last.scene.layout.polyhedra is polyhedra
        for table, rows in (*(() if is_known else polyhedra.tables()), *scene.shared_rows()):
            engine.share(table, rows)

    def take_over(self, old: Scene | None, tree: Tree) -> None:
        """From the scene whose state the engine holds. What both have keeps its state and its contacts."""
        engine, scene = self.engine, self.scene
        self._make_room(tree)
        known = old.things if old else {}
        rows = {name: row for row, name in enumerate(known)}
        sources = np.array([rows.get(name, 0) for name in scene.things], int)
        reshaped = [
            name
            for name, thing in scene.things.items()
            if name in known and thing.collider is not known[name].collider
        ]
        states = {name: self._state(rows[name]) for name in reshaped}
        for table in (OBJECTS, OBJECT_POSES):
            engine.set_rows(table, engine.rows(table)[:, sources])
        bodies = engine.rows(BODIES)[:, [*range(scene.first_object), *(scene.first_object + sources)]]
        bodies[:, 0] = BODIES.cells
        columns = as_columns(BODIES, bodies)
        columns.mobility[:], columns.reach[:] = scene.mobilities(), scene.reaches()
        engine.set_rows(BODIES, bodies)
        for table, values in scene.world_rows():
            engine.set_rows(table, values)
        self._renumber(old or scene)

        for name, thing in scene.things.items():
            if name not in known or not is_equal(thing.settings.pose, known[name].settings.pose):
                self.place({name: (stacked(thing.settings.pose), np.zeros((1, 6)))}, engine)
            elif name in states:
                pose, twist = states[name]
                self.place({name: (pose, twist * (thing.settings.mass is not None))}, engine)
            elif thing is not known[name]:
                self._weigh(list(scene.things).index(name), thing)

    def state(self, name: str) -> tuple[Array, Array]:
        """An object's pose, and its twist at its origin in the world's axes."""
        return self._state(list(self.scene.things).index(name))

    def place(self, states: dict[str, tuple[Array, Array]], memory: Cells) -> None:
        """Teleports objects in some worlds, each to a pose and a twist. Their contacts start afresh."""
        rows = {name: row for row, name in enumerate(self.scene.things)}
        for name, (pose, twist) in states.items():
            row = _object_row(self.scene.things[name], pose, twist, memory)
            memory.fill(OBJECTS, row, rows[name] * OBJECTS.columns)
            memory.fill(OBJECT_POSES, pose, rows[name] * OBJECT_POSES.columns)
        self.forget([self.scene.first_object + rows[name] for name in states], memory)

    def restart(self, memory: Cells) -> None:
        rest, things = np.zeros((1, 6)), self.scene.things
        self.place({name: (stacked(own.settings.pose), rest) for name, own in things.items()}, memory)

    def load(self, tables: Mapping[Any, Array], memory: Cells) -> bool:
        """The state that a scene with the same rows had. Gives whether its settings were others."""
        differs = np.zeros(memory.worlds, bool)
        for table, rows in ((name, rows) for name, rows in tables.items() if isinstance(name, Table)):
            if columns := _SET.get(table):
                own = memory.rows(table, self._count(table))
                rows = np.array(np.broadcast_to(rows[:, : own.shape[1]], own.shape))
                differs |= (rows[..., columns] != own[..., columns]).any(axis=(1, 2))
                rows[..., columns] = own[..., columns]
            memory.set_rows(table, rows)
        if differs.any():  # Its points are those of other shapes.
            stale = memory.only(np.flatnonzero(differs))
            found = Manifolds(stale, self.scene.pitch)
            found.columns.covered[found.columns.is_weld == 0] = 0.0
            found.save(self.scene.pitch)
            self.forget([], stale)
        return bool(differs.any())

    def drop_contacts(self, memory: Cells) -> None:
        memory[TALLY] = 0.0

    def forget(self, bodies: list[int], memory: Cells) -> None:
        """Drops the contacts of bodies that were moved by hand, and has the nearby pairs listed anew."""
        state, tally = memory.rows(BODIES), memory.rows(TALLY)
        columns = as_columns(BODIES, state)
        columns.allowance[:, bodies] = columns.skin[:] = columns.travelled[:] = 0.0
        as_columns(TALLY, tally).pairs[:] = 0.0
        memory.set_rows(BODIES, state)
        memory.set_rows(TALLY, tally)
        if bodies and tally.any():
            found = Manifolds(memory, self.scene.pitch)
            found.exists &= ~np.isin(found.columns.bodies, bodies).any(axis=0)
            found.save(self.scene.pitch)

    def _count(self, table: Table[Any]) -> int:
        """The rows in use, of one that has settings."""
        scene, layout = self.scene, self.scene.layout
        counts: dict[Table[Any], int] = {BODIES: scene.bodies, OBJECTS: len(scene.things)}
        return counts.get(table, len(layout.colliders if table is COLLIDERS else layout.owners))

    def _state(self, row: int) -> tuple[Array, Array]:
        own = as_columns(OBJECTS, self.engine.rows(OBJECTS)[:, row])
        pose, frame = self.engine.rows(OBJECT_POSES)[:, row], own.pose.transform()
        spin = frame.rotation.apply(own.spin)
        velocity = own.velocity + spin.cross(frame.rotation.apply(own.origin.position))
        return pose, stacked([*velocity, *spin]).astype(pose.dtype)

    def _weigh(self, row: int, thing: Thing) -> None:
        objects, mass = self.engine.rows(OBJECTS), _mass(thing)
        own = as_columns(OBJECTS, objects[:, row])
        own.mass[:] = mass
        for column, moment in zip(own.moments, thing.gyration * mass, strict=True):
            column[:] = moment
        self.engine.set_rows(OBJECTS, objects)

    def _make_room(self, tree: Tree) -> None:
        """What grows as the worlds run starts with what a scene at rest usually takes."""
        scene, layout = self.scene, self.scene.layout
        touching = 2 + scene.mobilities().count(Mobility.FREE)
        room: dict[Table[Any], int] = {
            **manifolds.SCRATCH,
            **dict.fromkeys((BODIES, *solver.BY_BODY), scene.bodies),
            **dict.fromkeys((OBJECTS, OBJECT_POSES), len(scene.things)),
            broad.SHAPE_BOXES: len(layout.owners),
            broad.COLLIDER_BOXES: len(layout.colliders),
            robot.AXES: len(robot.terms(tree)),
            **dict.fromkeys((PAIRS, broad.NEW_PAIRS), len(layout.owners)),
            **dict.fromkeys((MANIFOLDS, TERMS), touching),
            **dict.fromkeys((POINTS, ROWS), touching * scene.pitch),
        }
        self.engine.make_room(room)

    def _renumber(self, old: Scene) -> None:
        """Gives the manifolds the new rows of their shapes and bodies, and has their points sought again."""
        scene, found = self.scene, Manifolds(self.engine, old.pitch)
        columns, is_weld = found.columns, found.columns.is_weld > 0
        shapes, bodies, names = scene.renumbering(old)
        for shape, body in zip(columns.shapes, columns.bodies, strict=True):
            rows = shape.astype(int)
            shape[:] = np.where(is_weld, names.take(rows, mode="clip"), shapes.take(rows, mode="clip"))
            body[:] = bodies.take(body.astype(int), mode="clip")
        columns.covered[~is_weld] = 0.0
        collides = np.full(is_weld.shape, scene.model.settings.has_contact)
        owners = scene.owners(np.array(columns.shapes, int), is_weld)
        for pair in scene.excluded.keys() - old.excluded.keys():
            collides &= ~np.isin(owners, [end for end, name in enumerate(scene.names) if name in pair]).all(
                axis=0
            )
        found.exists &= (np.array([*columns.shapes, *columns.bodies]) >= 0).all(axis=0) & (is_weld | collides)
        found.save(scene.pitch)
        self.forget([], self.engine)


def _mass(thing: Thing) -> Any:
    return 0.0 if thing.settings.mass is None else thing.settings.mass


def _object_row(thing: Thing, pose: Array, twist: Array, memory: Cells) -> Array:
    origin, mass = Pose.of(thing.collider.origin), memory.pick(_mass(thing))
    centre = rotations.compose(pose, rotations.invert(np.array(origin.pack(), float)))
    velocity = twist[:, :3] + np.cross(twist[:, 3:], centre[:, :3] - pose[:, :3])
    spin = rotations.rotate(rotations.conjugate(centre[:, 3:]), twist[:, 3:])
    row = Object(
        Pose.unpack(list(centre.T)),
        Vec3(*velocity.T),
        Vec3(*spin.T),
        mass,
        Vec3(*map(memory.pick, thing.gyration)) * mass,
        origin,
    )
    return as_array(OBJECTS, [row])[:, 0]
