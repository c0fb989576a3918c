"""Everything that can touch, under some settings. A scene never changes: new settings give a new one."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from pose_sim.analysis import assembly
from pose_sim.analysis.arrays import Array, scalars, stacked
from pose_sim.analysis.mechanism import Mechanism
from pose_sim.dynamics.collision import tables
from pose_sim.dynamics.collision.tables import CONVEX_POINTS, SURFACE_POINTS, Census, Friction, Kind, Mobility
from pose_sim.dynamics.contact import robot
from pose_sim.dynamics.math.rotation import Pose
from pose_sim.dynamics.math.scalar import Scalar
from pose_sim.dynamics.math.spatial import IDENTITY, Transform, Vec3
from pose_sim.dynamics.multibody.kinematics import Kinematics
from pose_sim.dynamics.multibody.tree import Tree
from pose_sim.dynamics.world import Table
from pose_sim.errors import ConfigError
from pose_sim.model import Model
from pose_sim.model.contact_settings import GROUND
from pose_sim.model.limits import MAX_SHAPES
from pose_sim.scene import colliders, exclusions
from pose_sim.scene.colliders import Collider, Thing
from pose_sim.scene.exclusions import Names
from pose_sim.scene.overlaps import overlaps
from pose_sim.scene.polyhedra import Polyhedra
from pose_sim.scene.rows import as_array, as_columns, joined

_SKIM = 1e-3


class Layout:
    """Colliders, with the rows that their shapes have."""

    def __init__(self, members: Sequence[tuple[Collider, int]], last: Layout | None = None) -> None:
        """Each with its row of BODIES."""
        self.colliders, self.bodies = [each for each, _ in members], [body for _, body in members]
        self.names = [collider.name for collider in self.colliders]
        self.index = {name: index for index, name in enumerate(self.names)}
        self.counts = np.array([len(collider.parts) for collider in self.colliders], int)
        self.firsts = np.cumsum(self.counts) - self.counts
        self.owners: list[int] = np.repeat(np.arange(len(members)), self.counts).tolist()
        """Each shape's collider."""
        if len(self.owners) > MAX_SHAPES:
            raise ConfigError(
                f"The links and objects have {len(self.owners):,} shapes, and the limit is {MAX_SHAPES:,}."
            )
        meshes = [part.polyhedron for collider in self.colliders for part in collider.parts]
        self.polyhedra = Polyhedra(filter(None, meshes))
        if last and last.polyhedra.members == self.polyhedra.members:
            self.polyhedra = last.polyhedra
        self.shapes = joined(tables.SHAPES, [collider.rows for collider in self.colliders])
        columns = as_columns(tables.SHAPES, self.shapes)
        columns.body[:] = np.repeat(self.bodies, self.counts)
        columns.start[:] = [self.polyhedra.start(mesh) if mesh else 0 for mesh in meshes]


class RobotShapes:
    """The links' colliders, and the pairs of them that the robot as it was built leaves out."""

    def __init__(self, mechanism: Mechanism) -> None:
        tree, model = mechanism.tree, mechanism.model
        self.is_loaded = model.settings.has_contact
        """Objects can fall, and things be attached, with no mesh read."""
        self.members = list(colliders.of_links(tree)) if self.is_loaded else []
        layout = Layout(self.members)
        self.excluded: dict[Names, str] = dict.fromkeys(
            exclusions.adjacent(tree, layout.index), exclusions.ADJACENT
        )
        names = layout.names
        machines = [exclusions.machine_of(model, name) for name in names]

        def is_wanted(a: int, b: int) -> bool:
            is_known = (
                layout.bodies[a] == layout.bodies[b] or frozenset((names[a], names[b])) in self.excluded
            )
            return machines[a] == machines[b] and not is_known

        start = _assembled(mechanism)[:1]
        kinematics, frames = Kinematics(tree, scalars(start)), _body_frames(tree, start)
        found = overlaps(layout, frames, is_wanted)
        self.excluded |= {frozenset((names[a], names[b])): exclusions.OVERLAPPING for a, b in found}
        self.gliding = {
            collider.name: min(np.min(part.lowest(frames[body])) for part in collider.parts)
            for collider, body in self.members
            if exclusions.glides(tree, kinematics, collider.name)
        }
        """The links that a level planar joint carries, each with the height of its lowest point."""


class Scene:
    def __init__(self, mechanism: Mechanism, last: Scene | None) -> None:
        """It takes from the last one whatever has not changed."""
        self.model, self._tree = mechanism.model, mechanism.tree
        settings, known = self.model.settings, last.things if last else {}
        self.robot: RobotShapes = last.robot if last and last.robot.is_loaded else RobotShapes(mechanism)
        self.things: Mapping[str, Thing] = {
            name: colliders.updated(known[name], own) if name in known else colliders.of_object(name, own)
            for name, own in settings.objects.items()
        }
        self.first_object = 1 + len(self._tree.massive_bodies)
        of_objects = (
            (thing.collider, body) for body, thing in enumerate(self.things.values(), self.first_object)
        )
        is_same_ground = last and last.model.settings.ground is settings.ground
        self.ground: Collider = (
            last.ground if last and is_same_ground else colliders.of_ground(settings.ground)
        )
        self.layout: Layout = Layout(
            [(self.ground, 0), *self.robot.members, *of_objects], last.layout if last else None
        )
        links = [collider.name for collider, _ in self.robot.members]
        self.excluded = exclusions.by_settings(self.model, self._tree, links) | self.robot.excluded
        if settings.ground.enabled:
            sunk = (
                name
                for name, low in self.robot.gliding.items()
                if np.any(low < settings.ground.height + _SKIM)
            )
            self.excluded |= {frozenset((GROUND, name)): exclusions.GLIDING for name in sunk}
        has_meshes = np.isin(
            as_columns(tables.SHAPES, self.layout.shapes).kind, [Kind.SURFACE, Kind.HULL]
        ).any()
        self.pitch = SURFACE_POINTS if has_meshes else CONVEX_POINTS

    @staticmethod
    def following(last: Scene | None, mechanism: Mechanism) -> Scene:
        """The last one itself, if these settings change nothing in it."""
        if last and all(map(colliders.is_equal, _sources(last.model), _sources(mechanism.model))):
            return last
        return Scene(mechanism, last)

    @property
    def bodies(self) -> int:
        return self.first_object + len(self.things)

    @functools.cached_property
    def names(self) -> list[str]:
        """The ground, every link and every object: what a contact or a weld is between."""
        return [GROUND, *self.model.link_index, *self.things]

    def frame(self, name: int) -> tuple[int, Transform]:
        """The body of one of those, and its own frame in that."""
        if name > len(self.model.links):
            return self.first_object + name - 1 - len(self.model.links), self.things[
                self.names[name]
            ].collider.origin
        body, frame = self._tree.frames[self.names[name] if name else None]
        return robot.body_numbers(self._tree).get(body, 0), frame

    def owners(self, shapes: Array, is_weld: Array) -> Array:
        """Those of manifolds' shapes. A weld has them in place of shapes."""
        links = (1 + self.model.link_index[collider.name] for collider, _ in self.robot.members)
        of_colliders = np.array([0, *links, *range(1 + len(self.model.links), len(self.names))])
        return np.where(is_weld, shapes, of_colliders[[*self.layout.owners, 0]].take(shapes, mode="clip"))

    def renumbering(self, old: Scene) -> tuple[Array, Array, Array]:
        """The number here of each of another scene's shapes, bodies and names, or -1 if it is gone."""
        firsts = dict(zip(self.layout.colliders, self.layout.firsts, strict=True))
        shapes = [
            firsts[each] + part if each in firsts else -1
            for each in old.layout.colliders
            for part in range(len(each.parts))
        ]
        rows = {thing.collider: row for row, thing in enumerate(self.things.values())}
        things = [rows.get(thing.collider) for thing in old.things.values()]
        bodies, names = (
            np.array([*range(first), *(-1 if row is None else first + row for row in things)])
            for first in (self.first_object, 1 + len(self.model.links))
        )
        return np.array([*shapes, -1]), bodies, names

    def has_the_rows_of(self, other: Scene) -> bool:
        """Whether the contacts of one mean the same in the other: only sizes, masses and frictions differ."""

        def rows(scene: Scene) -> list[object]:
            layout, settings = scene.layout, scene.model.settings
            objects = [(name, own.shape, own.mesh, own.scale) for name, own in settings.objects.items()]
            shapes = layout.names, layout.counts.tolist(), scene.pitch, scene.mobilities()
            return [*objects, *shapes, settings.has_contact, set(scene.excluded)]

        return other is self or rows(other) == rows(self)

    def shared_rows(self) -> Iterator[tuple[Table[Any], Array]]:
        """All but the polyhedra's."""
        layout, (paths, carriers) = self.layout, robot.paths(self._tree)
        count = len(layout.colliders) if self.model.settings.has_contact else 0
        census = Census(self.bodies, len(self.things), count, len(layout.owners), self.pitch)
        yield tables.CENSUS, as_array(tables.CENSUS, [census])[0]
        yield tables.EXCLUDED, np.concatenate([np.zeros(0), *self._flags.values()])[:, None]
        yield robot.PATHS, np.array(paths, float)
        yield robot.CARRIERS, np.array(carriers, float).reshape(-1, robot.CARRIERS.columns)

    def world_rows(self) -> Iterator[tuple[Table[Any], Array]]:
        """Those that no step changes."""
        layout = self.layout
        lengths = np.array([len(self._flags.get(index, ())) for index in range(len(layout.colliders))])
        columns = layout.bodies, layout.firsts, layout.counts, np.cumsum(lengths) - lengths, lengths
        yield tables.COLLIDERS, np.column_stack(columns)[None].astype(float)

        yield tables.SHAPES, layout.shapes
        yield tables.FRICTIONS, as_array(tables.FRICTIONS, self._frictions())[:, layout.owners]

    def mobilities(self) -> list[Mobility]:
        things = (
            Mobility.FIXED if thing.settings.mass is None else Mobility.FREE for thing in self.things.values()
        )
        return [Mobility.FIXED, *[Mobility.JOINTED] * (self.first_object - 1), *things]

    def reaches(self) -> Array:
        """(worlds or 1, bodies)."""
        found: list[Scalar] = [0.0] * self.bodies
        for collider, body in zip(self.layout.colliders[1:], self.layout.bodies[1:], strict=True):
            found[body] = np.maximum(found[body], collider.reach)
        return stacked(found)

    def start(self, mechanism: Mechanism) -> Array:
        """The initial positions, with whatever is `on_ground` standing on it."""
        tree, model, positions = self._tree, mechanism.model, _assembled(mechanism)
        frames, heights = _body_frames(tree, positions), {}
        for joint in model.standing_joints:
            lows = [
                part.lowest(frames[body])
                for collider, body in self.robot.members
                if exclusions.machine_of(model, collider.name) == model.joint[joint].child
                for part in collider.parts
            ]
            if lows:
                heights[model.dofs[joint].start + 2] = model.settings.ground.height - functools.reduce(
                    np.minimum, lows
                )
        if not heights:
            return mechanism.initial_positions()
        return stacked(value + heights.get(dof, 0.0) for dof, value in enumerate(scalars(positions)))

    def overlapping(self, positions: Array) -> dict[tuple[str, str], float]:
        """How deep those that do collide are in each other, with the objects where they start."""
        names, found = self.layout.names, overlaps(self.layout, self.frames(positions[:1]), self.can_touch)
        return {(names[a], names[b]): depth for (a, b), depth in found.items()}

    def frames(self, positions: Array) -> list[Transform]:
        """Of the bodies, with the objects where they start in the first world."""
        poses = (Pose.unpack(stacked(thing.settings.pose)[0].tolist()) for thing in self.things.values())
        origins = (thing.collider.origin.inverse() for thing in self.things.values())
        of_objects = (pose.transform() @ origin for pose, origin in zip(poses, origins, strict=True))
        return [*_body_frames(self._tree, positions), *of_objects]

    def can_touch(self, first: int, second: int) -> bool:
        """Of two colliders."""
        layout, mobilities = self.layout, self.mobilities()
        bodies = {layout.bodies[first], layout.bodies[second]}
        can_move = len(bodies) == 2 and any(mobilities[body] for body in bodies)
        return can_move and frozenset((layout.names[first], layout.names[second])) not in self.excluded

    @property
    def notes(self) -> Iterator[str]:
        model = self.model
        yield from model.contact_notes
        yield from (note for thing in self.things.values() for note in thing.notes)
        shaped = {exclusions.machine_of(model, collider.name) for collider, _ in self.robot.members}
        for joint in (joint for joint in model.standing_joints if model.joint[joint].child not in shaped):
            yield f"Nothing that {joint!r} carries has a collision shape, so it will fall through the ground."
        if model.num_dofs and not shaped and not model.standing_joints:
            yield "No link has a collision shape, so the robot touches nothing."

    def _frictions(self) -> Iterator[Friction]:
        """Each collider's."""
        settings = self.model.settings

        def isotropic(given: Scalar | None) -> Friction:
            friction = settings.contact.friction if given is None else given
            return Friction(friction, friction)

        yield isotropic(settings.ground.friction)
        for collider, _ in self.robot.members:
            own = settings.links[collider.name]
            row = isotropic(own.friction)
            if own.friction_across is not None and own.friction_direction:
                body, frame = self.frame(self.names.index(own.friction_frame or collider.name, 1))
                row = Friction(
                    row.along, own.friction_across, frame.rotation.apply(Vec3(*own.friction_direction)), body
                )
            yield row
        yield from (isotropic(own.friction) for own in settings.objects.values())

    @functools.cached_property
    def _flags(self) -> dict[int, Array]:
        """For each collider that passes through an earlier one, its run in EXCLUDED."""
        index, flags = self.layout.index, dict[int, Array]()
        for pair in (pair for pair in self.excluded if len(pair) == 2 and pair <= index.keys()):
            earlier, later = sorted(index[name] for name in pair)
            flags.setdefault(later, np.zeros(later))[earlier] = 1.0
        return dict(sorted(flags.items()))


def _sources(model: Model) -> list[object]:
    """All in the settings that a scene follows from. Unchanged settings stay the same objects."""
    settings = model.settings
    joints = (joint.enabled for joint in settings.extra_joints.values())
    frictions = (
        (link.friction, link.friction_across, link.friction_direction, link.friction_frame)
        for link in settings.links.values()
    )
    things = (tuple(map(id, settings.objects.values())), tuple(settings.objects))
    return [id(settings.ground), id(settings.contact), *things, *joints, *frictions]


def _assembled(mechanism: Mechanism) -> Array:
    positions = mechanism.initial_positions()
    return assembly.assemble(mechanism, positions) if assembly.attached_loops(mechanism) else positions


def _body_frames(tree: Tree, positions: Array) -> list[Transform]:
    kinematics = Kinematics(tree, scalars(positions))
    return [IDENTITY, *map(kinematics.base_from_body, tree.massive_bodies)]
