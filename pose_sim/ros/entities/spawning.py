"""Makes an object of a rigid body, and says where the two differ."""

import hashlib
import math
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from pose_sim import rotations
from pose_sim.dynamics.math.rotation import Pose
from pose_sim.errors import PoseSimError
from pose_sim.geometry.compound import SIDES, as_stl
from pose_sim.geometry.solids import object_solid
from pose_sim.model.description import IDENTITY, Shape
from pose_sim.model.rigid.body import Mass, RigidBody, UnsupportedAssetError
from pose_sim.ros.node.loop import Loop
from pose_sim.ros.node.objects import WorldObjects
from pose_sim.rotations import Array
from pose_sim.scene.colliders import Thing
from pose_sim.simulator import batch_of

_ALIKE = 0.02  # Of the largest moment, or of the radius of gyration. Files round their figures.


class Spawner:
    """For one thread, which is not the loop's."""

    def __init__(self, loop: Loop, objects: WorldObjects) -> None:
        self._loop, self._objects = loop, objects
        self._folder: tempfile.TemporaryDirectory[str] | None = None

    def spawn(self, name: str, body: RigidBody, world_from_body: Array) -> list[str]:
        """Returns what was assumed or approximated."""
        notes, mass = list(body.notes), body.mass
        shape = self._one_shape(body, notes)
        body_from_shape = np.array(shape.link_from_shape)
        keys = _keys(shape) | {"pose": rotations.compose(world_from_body, body_from_shape).tolist()}
        if mass:
            keys["mass"] = mass.amount
        if body.frictions:
            keys["friction"] = min(body.frictions)
            if len(set(body.frictions)) > 1:
                notes.append(f"It has one friction, the least that is given: {keys['friction']:g}")
        self._loop.wait(self._objects.add(name, keys, origin=rotations.invert(body_from_shape)))
        scene = batch_of(self._loop.commander.sim).scene
        if scene and (thing := scene.things.get(name)):  # Unless a reset has come since.
            notes += thing.notes
            notes += (
                _differences(mass, _uniform(thing, mass.amount).seen_from(body_from_shape)) if mass else ()
            )
        return notes

    def _one_shape(self, body: RigidBody, notes: list[str]) -> Shape:
        shape = body.shapes[0]
        try:
            if len(body.shapes) > 1:
                shape = Shape("mesh", IDENTITY, (1.0, 1.0, 1.0), self._file(as_stl(body.shapes)))
                if any(each.kind not in ("box", "mesh") for each in body.shapes):
                    notes.append(f"It has several shapes, so the round ones are polyhedra of {SIDES} sides")
            if shape.path:  # What is read is kept, and a fault is known to be the mesh's.
                object_solid(shape.path, shape.size, fixed=body.mass is None)
        except PoseSimError as error:
            raise UnsupportedAssetError(str(error)) from None
        return shape

    def _file(self, mesh: bytes) -> str:
        """It lasts until a later one finds it out of use."""
        self._folder = self._folder or tempfile.TemporaryDirectory(prefix="pose_sim-")
        path = Path(self._folder.name, f"{hashlib.sha256(mesh).hexdigest()[:16]}.stl")
        used = {str(path), *(own.mesh for own in self._objects.settings.values())}
        for other in path.parent.iterdir():
            if str(other) not in used:
                other.unlink()
        if not path.exists():
            path.write_bytes(mesh)
        return str(path)


def _keys(shape: Shape) -> dict[str, Any]:
    if shape.path:
        return {"mesh": shape.path, "scale": list(shape.size)}
    return {shape.kind: shape.size[0] if shape.kind == "sphere" else list(shape.size)}


def _uniform(thing: Thing, amount: float) -> Mass:
    """As it is simulated, in the object's frame."""
    principal = Mass(amount, np.zeros(3), amount * np.diag(list(thing.gyration)))
    return principal.seen_from(Pose.of(thing.collider.origin.inverse()).pack())


def _differences(given: Mass, simulated: Mass) -> Iterator[str]:
    largest = np.linalg.norm(simulated.inertia, 2)
    if (shift := math.dist(given.centre, simulated.centre)) > _ALIKE * math.sqrt(largest / given.amount):
        yield f"Its density is uniform, which puts its centre of mass {shift * 1e3:.3g} mm from the one given"
    if np.linalg.norm(given.inertia - simulated.inertia, 2) > _ALIKE * largest:
        ours, theirs = (
            ", ".join(f"{moment:.3g}" for moment in np.diag(mass.inertia)) for mass in (simulated, given)
        )
        yield f"Its inertia is that of a uniform solid, with ixx, iyy and izz of {ours} kg·m², not {theirs}"
