"""What links and objects collide as, from the code that gives the solver its shapes."""

from collections.abc import Iterator

import numpy as np
import trimesh
import viser

from pose_sim import rotations
from pose_sim.dynamics.collision.tables import Kind
from pose_sim.dynamics.math.rotation import Pose
from pose_sim.geometry.polyhedron import Polyhedron
from pose_sim.rotations import Array
from pose_sim.scene.colliders import Collider, Part

_COLORS = ((45, 212, 191), (125, 211, 252), (190, 242, 100))  # So that the parts of a split mesh show.


def add_collider(
    scene: viser.SceneApi, parent: str, collider: Collider, first_color: tuple[int, int, int] | None = None
) -> viser.FrameHandle:
    """Under the node of its link or object."""
    node = scene.add_frame(f"{parent}/collider", show_axes=False)
    for i, (vertices, faces) in enumerate(triangles(collider)):
        color = first_color if first_color and not i else _COLORS[i % len(_COLORS)]
        scene.add_mesh_simple(
            f"{node.name}/{i}", vertices, faces, color=color, opacity=0.5, flat_shading=True
        )
    return node


def triangles(collider: Collider) -> Iterator[tuple[Array, Array]]:
    """Each part's vertices and faces, in the frame of the link or object."""
    for part in collider.parts:
        vertices, faces = _polygons(part.polyhedron) if part.polyhedron else _primitive(part)
        pose = np.array(Pose.of(collider.origin.inverse() @ part.frame).pack(), float)
        yield pose[:3] + rotations.rotate(pose[3:], vertices), faces


def _polygons(polyhedron: Polyhedron) -> tuple[Array, Array]:
    """Each as a fan."""
    starts, corners = polyhedron.corner_starts, polyhedron.corners
    firsts = np.repeat(starts[:-1], np.diff(starts))
    (thirds,) = np.nonzero(np.arange(len(corners)) - firsts >= 2)
    return polyhedron.vertices, corners[np.column_stack([firsts[thirds], thirds - 1, thirds])]


def _primitive(part: Part) -> tuple[Array, Array]:
    """Its core, rounded by its radius."""
    x, y, z = map(float, part.half)
    if part.kind is Kind.CYLINDER:
        angles = np.linspace(0, 2 * np.pi, 32, endpoint=False)
        points = np.array(
            [(x * np.cos(angle), y * np.sin(angle), end) for angle in angles for end in (-z, z)]
        )
    else:
        points = trimesh.bounds.corners([(-x, -y, -z), (x, y, z)])
    if part.radius:
        ball = trimesh.creation.icosphere(subdivisions=2, radius=float(part.radius))
        points = (points[:, None] + ball.vertices).reshape(-1, 3)
    hull = trimesh.convex.convex_hull(np.unique(points, axis=0))
    return hull.vertices, hull.faces
