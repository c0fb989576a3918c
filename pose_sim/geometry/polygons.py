"""Polygons in a plane: their convex outlines, and their triangles."""

import heapq
import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from pose_sim.geometry.polyhedron import Indices
from pose_sim.rotations import Array

Point = tuple[float, float, int]
"""Two coordinates, and which vertex it is."""

_STRAIGHT = 1e-7  # m. A corner that stands out less than this from its neighbours' line is rounding.


def plane_axes(normals: Array) -> tuple[Array, Array]:
    """For (N, 3) unit normals, two axes each, whose cross product is that normal."""
    first = np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)])
    first /= np.linalg.norm(first, axis=1, keepdims=True)
    return first, np.cross(normals, first)


def outline(points: Iterable[Point], most: int) -> list[int]:
    """The vertices of the convex hull, anticlockwise. Beyond `most`, those of least area are left out."""
    ordered = sorted(points)
    ring = _chain(ordered) + _chain(reversed(ordered))
    if len(ring) > most or any(_is_straight(ring[i - 2], ring[i - 1], ring[i]) for i in range(len(ring))):
        ring = _thinned(ring, most)
    return [point[2] for point in ring]


def triangulate(vertices: Array, corners: Indices, counts: Indices) -> Indices:
    """The (T, 3) triangles of polygons, given all their corners in a row and how many each has."""
    starts, fans = np.cumsum(counts) - counts, np.maximum(counts - 2, 0)
    polygons, firsts = np.repeat(np.arange(len(counts)), fans), np.cumsum(fans) - fans
    seconds = starts[polygons] + np.arange(len(polygons)) - firsts[polygons] + 1
    triangles = corners[np.stack([starts[polygons], seconds, seconds + 1], axis=1)]
    if counts.max(initial=0) <= 3:
        return triangles
    a, b, c = vertices[triangles].transpose(1, 0, 2)
    turns, normals = np.cross(b - a, c - a), np.zeros((len(counts), 3))
    np.add.at(normals, polygons, turns)
    # A fan that folds over itself would cover the polygon's hollows.
    for polygon in np.unique(polygons[np.einsum("tx,tx->t", turns, normals[polygons]) < 0]):
        own, normal = corners[starts[polygon] :][: counts[polygon]], normals[polygon]
        u, v = plane_axes(normal[None] / np.linalg.norm(normal))
        flat = vertices[own] @ np.concatenate([u, v]).T
        triangles[firsts[polygon] :][: fans[polygon]] = own[np.array(list(_ears(flat)))]
    return triangles


def _turn(a: Point, b: Point, c: Point) -> float:
    """Twice the triangle's area, which is positive anticlockwise."""
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])


def _is_straight(a: Point, b: Point, c: Point) -> bool:
    return _turn(a, b, c) < _STRAIGHT * math.hypot(c[0] - a[0], c[1] - a[1])


def _chain(points: Iterable[Point]) -> list[Point]:
    """Half of Andrew's monotone chain."""
    chain: list[Point] = []
    for point in points:
        while len(chain) > 1 and _turn(chain[-2], chain[-1], point) <= 0:
            chain.pop()
        chain.append(point)
    return chain[:-1]


def _thinned(ring: Sequence[Point], most: int) -> list[Point]:
    """Visvalingam's method: drops the corner that adds least area, again and again."""
    around = {i: [(i - 1) % len(ring), (i + 1) % len(ring)] for i in range(len(ring))}

    def cost(i: int) -> float:
        corner = ring[around[i][0]], ring[i], ring[around[i][1]]
        return 0.0 if _is_straight(*corner) else _turn(*corner)

    queue = sorted((cost(i), i) for i in around)
    while len(around) > 3:
        area, i = heapq.heappop(queue)
        if i not in around or area != cost(i):
            continue
        if area and len(around) <= most:
            break
        before, after = around.pop(i)
        around[before][1], around[after][0] = after, before
        for neighbour in (before, after):
            heapq.heappush(queue, (cost(neighbour), neighbour))
    return [ring[i] for i in around]


def _ears(points: Array) -> Iterator[tuple[int, int, int]]:
    """Clips corners off an anticlockwise polygon. One that crosses itself loses any, once none is an ear."""
    left, at, misses = list(range(len(points))), 0, 0
    while len(left) > 2:
        at %= len(left)
        ear = left[at - 1], left[at], left[(at + 1) % len(left)]
        if misses >= len(left) or _is_ear(points[list(ear)], points[left]):
            yield ear
            del left[at]
            misses = 0 if misses < len(left) else misses
        else:
            at, misses = at + 1, misses + 1


def _is_ear(triangle: Array, points: Array) -> bool:
    sides, arms = np.roll(triangle, -1, axis=0) - triangle, points[:, None] - triangle
    within = (sides[:, 0] * arms[..., 1] - sides[:, 1] * arms[..., 0] >= 0).all(axis=1)
    is_convex = sides[0, 0] * sides[1, 1] > sides[0, 1] * sides[1, 0]
    return bool(is_convex and not (within & np.all(np.any(arms, axis=2), axis=1)).any())
