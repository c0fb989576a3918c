"""The links' shapes, the ground and the objects as MuJoCo's geoms, and the pairs that never collide."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element as Node

import numpy as np

from pose_sim.calibration.export.markup import add, assign, child, listed
from pose_sim.calibration.export.mjcf_bodies import Bodies, placement
from pose_sim.errors import PoseSimError
from pose_sim.geometry.files import read_corners
from pose_sim.geometry.mesh import Mesh
from pose_sim.geometry.polyhedron import Polyhedron
from pose_sim.geometry.solids import link_hull, object_solid
from pose_sim.model import inertia
from pose_sim.model.config.values import Number
from pose_sim.model.contact_settings import GROUND
from pose_sim.model.description import Link, Shape
from pose_sim.model.settings import LinkSettings
from pose_sim.scene.colliders import Thing
from pose_sim.simulator import Simulator, batch_of

_HALVED = {"box": (0.5, 0.5, 0.5), "sphere": (1,), "cylinder": (1, 0.5), "capsule": (1, 0.5)}
"""MuJoCo's sizes, per unit of ours."""
_VISUAL, _HIDDEN = 2, 3
_STL_HEADER, _STL_TRIANGLE, _STL_MOST = 84, 50, 200_000


class Shapes:
    def __init__(self, sim: Simulator, root: Node, bodies: Bodies, folder: Path) -> None:
        self._root, self._bodies, self._folder = root, bodies, folder
        self._settings, scene = sim.model.settings, batch_of(sim).scene
        self._assets: dict[object, str] = {}
        self._unusable: list[str] = []
        self._concave: list[str] = []
        self._frictions: set[float] = set()
        self._owners = {name: body for name, body in bodies.of.items() if name}
        self._contact_notes = sim.model.contact_notes
        for link in sim.model.links:
            self._write_link(link)
        if self._settings.ground.enabled:
            self._write_ground()
        for name, thing in scene.things.items() if scene else ():
            self._write_object(name, thing)
        option = child(root, "option")
        if not (scene and self._settings.has_contact):
            assign(child(option, "flag"), contact="disable")
            return
        assign(option, cone="elliptic", impratio=10, fricmix="min" if len(self._frictions) > 1 else None)
        assign(child(option, "flag"), filterparent="disable")
        add(child(root, "default"), "geom", solref=(2 * self._settings.time_step, 1))
        for pair in sorted(
            sorted(pair) for pair in scene.excluded if len(pair) == 2 and pair <= self._owners.keys()
        ):
            first, second = (self._owners[name].get("name", "world") for name in pair)
            add(child(root, "contact"), "exclude", body1=first, body2=second)

    def left_out(self) -> Iterator[str]:
        yield from listed("Shapes that cannot be used", self._unusable)
        yield from listed("The hollows of fixed meshes, which collide as their convex hulls", self._concave)

    def notes(self) -> Iterator[str]:
        if self._settings.has_contact:
            yield "Contact follows MuJoCo's law, which is softer and creeps. A wheel has its flat tread."
        yield from self._contact_notes

    def _write_link(self, link: Link) -> None:
        body, friction = self._bodies.of[link.name], self._settings.links[link.name].friction
        for shape in link.visuals:
            if (geom := self._geom(body, link.name, shape, collides=False)) is not None:
                assign(geom, contype=0, conaffinity=0, group=_VISUAL, rgba=shape.color)
        is_drawn = body.find("geom") is not None
        for shape in link.collisions:
            if (geom := self._geom(body, link.name, shape, collides=True)) is not None:
                assign(geom, friction=self._friction(friction), group=_HIDDEN if is_drawn else None)

    def _geom(self, body: Node, link: str, shape: Shape, *, collides: bool) -> Node | None:
        frame = placement(shape.link_from_shape)
        if shape.kind != "mesh" and min(shape.size) > 0:
            return add(
                body, "geom", type=shape.kind, size=np.multiply(shape.size, _HALVED[shape.kind]), **frame
            )
        if shape.path is None:
            self._unusable.append(f"{link} ({'no mesh file' if shape.kind == 'mesh' else 'no size'})")
            return None
        try:
            mesh = (
                self._hull(link_hull(shape.path, shape.size))
                if collides
                else self._look(shape.path, shape.size)
            )
        except PoseSimError as error:
            self._unusable.append(f"{link} ({error})")
            return None
        return add(body, "geom", type="mesh", mesh=mesh, **frame)

    def _write_ground(self) -> None:
        ground = self._settings.ground
        body = self._owners[GROUND] = add(self._bodies.of[None], "body", name=self._bodies.unused(GROUND))
        friction = self._friction(ground.friction)
        add(
            body,
            "geom",
            name=GROUND,
            type="plane",
            size=(0, 0, 1),
            pos=(0, 0, ground.height),
            friction=friction,
        )

    def _write_object(self, name: str, thing: Thing) -> None:
        own, pose = thing.settings, np.array(thing.settings.pose)
        body = self._owners[name] = add(self._bodies.of[None], "body", name=name, **placement(pose))
        friction = self._friction(own.friction)
        if own.mesh is None:
            size = np.multiply(getattr(own, own.shape), _HALVED[own.shape])
            add(body, "geom", type=own.shape, size=size, friction=friction)
            centre, per_kg = np.zeros(3), np.diag([*thing.gyration])
        else:
            solid = object_solid(own.mesh, own.scale, fixed=own.mass is None)
            for part in solid.parts:
                add(body, "geom", type="mesh", mesh=self._hull(part), friction=friction)
                self._concave += [name] * bool(part.tree)
            centre, per_kg = solid.centre, solid.inertia
        if own.mass is not None:
            taken = {joint.get("name") for joint in self._bodies.of[None].iter("joint")}
            self._bodies.write_free(body, self._bodies.unused(name) if name in taken else name, pose)
            self._bodies.write_inertial(
                body, LinkSettings(own.mass, tuple(centre), inertia.to_entries(own.mass * per_kg))
            )

    def _friction(self, given: Number | None) -> float:
        friction = float(self._settings.contact.friction if given is None else given)
        self._frictions.add(friction)
        return friction

    def _hull(self, hull: Polyhedron) -> str:
        """The one that we collide with, by its vertices."""
        if hull not in self._assets:
            self._add_mesh(hull, "hull", vertex=np.round(hull.vertices + hull.centre, 9))
        return self._assets[hull]

    def _look(self, path: str, scale: Sequence[float]) -> str:
        """A binary STL by its file. MuJoCo reads no Collada or ASCII STL, so the rest are written out."""
        key, file = (path, tuple(scale)), Path(path).resolve()
        if key not in self._assets:
            mesh = Mesh.welded(read_corners(path, tuple(scale))).cleaned()
            if len(mesh.vertices) < 4:
                raise PoseSimError(f"{path}: a mesh needs four vertices in MuJoCo")
            if _is_binary_stl(file):
                address = file.relative_to(self._folder) if file.is_relative_to(self._folder) else file
                self._add_mesh(key, file.stem, file=str(address), scale=scale, inertia="shell")
            else:
                vertices = np.round(mesh.vertices, 7)
                self._add_mesh(key, file.stem, vertex=vertices, face=mesh.triangles, inertia="shell")
        return self._assets[key]

    def _add_mesh(self, key: object, stem: str, **attributes: object) -> None:
        name = self._assets[key] = f"{stem}_{len(self._assets)}"
        add(child(self._root, "asset"), "mesh", name=name, **attributes)


def _is_binary_stl(file: Path) -> bool:
    """And one that MuJoCo accepts."""
    with file.open("rb") as stream:
        count = int.from_bytes(stream.read(_STL_HEADER)[-4:], "little")
    is_whole = file.stat().st_size == _STL_HEADER + _STL_TRIANGLE * count
    return file.suffix.lower() == ".stl" and is_whole and count <= _STL_MOST
