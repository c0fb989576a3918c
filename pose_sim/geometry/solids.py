"""What the mesh of a link, or of an object, collides as."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from pose_sim.geometry import mass
from pose_sim.geometry.convexity import hull_if_convex
from pose_sim.geometry.extra import require
from pose_sim.geometry.files import read_corners
from pose_sim.geometry.flats import levelled
from pose_sim.geometry.hulls import COPLANAR, LEAST_THICKNESS, Hull, as_polyhedron, hull_of
from pose_sim.geometry.memory import Memory
from pose_sim.geometry.mesh import Mesh
from pose_sim.geometry.polyhedron import Polyhedron, bounding_box
from pose_sim.geometry.splitting import split
from pose_sim.geometry.surfaces import as_surface
from pose_sim.model.limits import MAX_PARTS
from pose_sim.rotations import Array

_KEPT_BYTES = 256 << 20


@dataclass(frozen=True, eq=False)
class Solid:
    parts: tuple[Polyhedron, ...]
    """Hulls, or one surface."""
    centre: Array
    """Of mass, at uniform density, in the mesh's frame. A surface that holds no volume counts as a shell."""
    inertia: Array
    """(3, 3) About that centre, per kg."""
    notes: tuple[str, ...]
    """What was approximated, with its size. Each names the file."""


def _bytes(*parts: Polyhedron) -> int:
    return sum(array.nbytes + 128 for part in parts for array in part.arrays)


_hulls = Memory[Polyhedron](_bytes, _KEPT_BYTES)
_solids = Memory[Solid](lambda solid: _bytes(*solid.parts), _KEPT_BYTES)


def link_hull(path: str, scale: tuple[float, ...]) -> Polyhedron:
    """One hull around the whole mesh, at least `LEAST_THICKNESS` thick. A negative scale mirrors it."""
    return _hulls.get(
        path, tuple(scale), lambda: as_polyhedron(levelled(hull_of(_read(path, scale).vertices)))
    )


def object_solid(path: str, scale: tuple[float, ...], *, fixed: bool) -> Solid:
    """Hulls if the mesh or all its parts are convex. Else its triangles if fixed, and split if free."""
    return _solids.get(path, (tuple(scale), fixed), lambda: _solid(path, _read(path, scale), fixed))


def _read(path: str, scale: tuple[float, ...]) -> Mesh:
    require("scipy", path)
    return Mesh.welded(read_corners(path, scale))


def _solid(path: str, given: Mesh, fixed: bool) -> Solid:
    mesh, notes = given.cleaned(), list[str]()
    hulls = _convex_parts(mesh, notes) if len(mesh.triangles) else [hull_of(given.vertices)]
    # Dropping a triangle of no area can open a mesh, and so can dropping a wall that two parts share.
    closed = next(filter(_holds_volume, (mesh, given)), None)
    if not hulls and fixed:
        if dropped := len(given.triangles) - len(mesh.triangles):
            notes.append(f"{dropped:,} triangles that have no area or repeat others are left out")
        moments = _enclosed(closed) if closed else mass.of_shell(mesh)
        return _assembled(path, [as_surface(mesh)], moments, notes)
    if hulls:
        moments = _moments(hulls)
        if not fixed and _may_overlap(hulls):
            notes.append(f"where its {len(hulls)} parts overlap, its centre of mass and inertia count both")
    elif (whole := hull_of(mesh.vertices)).is_thickened:
        hulls, moments = [whole], _moments([whole])
        notes.append("it is flat and free, so it collides as its convex outline")
    else:
        hulls = [hull_of(points) for points in split(closed or mesh, path)]
        moments = _enclosed(closed) if closed else _moments(hulls)
        notes.append(_split_note(hulls, mesh, closed))
    if any(hull.is_thickened for hull in hulls):
        notes.append(f"what is thinner than {LEAST_THICKNESS * 1e3:g} mm is made that thick")
    return _assembled(path, [as_polyhedron(hull) for hull in hulls], moments, notes)


def _assembled(path: str, parts: Sequence[Polyhedron], moments: mass.Moments, notes: Sequence[str]) -> Solid:
    return Solid(tuple(parts), moments.centre, moments.inertia, tuple(f"{path}: {note}" for note in notes))


def _convex_parts(mesh: Mesh, notes: list[str]) -> list[Hull]:
    """The hull of the whole or of each connected part; none unless they are the mesh itself."""
    if whole := hull_if_convex(mesh):
        if _holds_volume(mesh) and mass.volume_of(mesh) < 0:
            notes.append("it is convex, and is taken as solid although its triangles face inward")
        return [whole]
    parts, hulls = mesh.parts(MAX_PARTS), list[Hull]()
    if len(parts) < 2 or _has_cavity(parts):
        return []
    for part in parts:
        if (hull := hull_if_convex(part)) is None:
            return []
        hulls.append(hull)
    return hulls


def _holds_volume(mesh: Mesh) -> bool:
    if not len(mesh.triangles) or not mesh.is_closed:
        return False
    return bool(abs(mass.volume_of(mesh)) > 1e-9 * mesh.extent * mesh.areas.sum())


def _has_cavity(parts: Sequence[Mesh]) -> bool:
    """Whether one part lies within another and faces the other way, as the inside of a closed room does."""
    solids = [(mass.volume_of(part), *bounding_box(part.vertices)) for part in parts if part.is_closed]
    return any(
        volume * other < 0 and (np.abs(centre - other_centre) < np.abs(half - other_half)).all()
        for (volume, centre, half), (other, other_centre, other_half) in combinations(solids, 2)
    )


def _may_overlap(hulls: Sequence[Hull]) -> bool:
    boxes = [bounding_box(hull.mesh.vertices) for hull in hulls]
    return any((np.abs(a[0] - b[0]) < a[1] + b[1] - COPLANAR).all() for a, b in combinations(boxes, 2))


def _enclosed(closed: Mesh) -> mass.Moments:
    """A part that faces inward and is no cavity was mirrored, and weighs as much as any other."""
    parts = closed.parts(MAX_PARTS)
    if len(parts) < 2 or not all(map(_holds_volume, parts)) or _has_cavity(parts):
        return mass.of_solid(closed)
    return mass.of_all([part._replace(amount=abs(part.amount)) for part in map(mass.of_solid, parts)])


def _moments(hulls: Sequence[Hull]) -> mass.Moments:
    return mass.of_all([mass.of_solid(hull.mesh) for hull in hulls])


def _split_note(hulls: Sequence[Hull], mesh: Mesh, closed: Mesh | None) -> str:
    points = np.concatenate([hull.mesh.vertices for hull in hulls])
    (centre, half), (true_centre, true_half) = bounding_box(points), bounding_box(mesh.vertices)
    beyond = max(0.0, (np.abs(centre - true_centre) + half - true_half).max())
    note = f"it is split into {len(hulls)} convex parts, which reach {beyond * 1e3:.1f} mm beyond its bounds"
    if closed is None:
        return f"{note}. It is not closed, so they also give its centre of mass and inertia"
    excess = _moments(hulls).amount / abs(_enclosed(closed).amount) - 1
    return f"{note} and have {abs(excess):.0%} {'less' if excess < 0 else 'more'} volume"
