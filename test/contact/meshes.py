"""Concave meshes. Each stands on z = 0."""

import numpy as np
import trimesh


def saved(mesh, folder):
    """The keys of an object with that shape."""
    path = folder / f"{mesh.identifier_hash[:8]}.stl"
    mesh.export(path)
    return {"mesh": str(path)}


def square_bin(inside, wall, height):
    """One closed surface. `inside` is half the width of its hollow, and `wall` its bottom too."""
    near, far = np.sqrt(2) * inside, np.sqrt(2) * (inside + wall)
    profile = [(0, 0), (far, 0), (far, height), (near, height), (near, wall), (0, wall)]
    turn = trimesh.transformations.rotation_matrix(np.pi / 4, [0, 0, 1])
    return trimesh.creation.revolve(profile, sections=4, transform=turn)


def crate():
    """Five boards that overlap and share no corner: a bottom of 10 mm, and walls up to 80 mm."""
    boards = [[(-0.058, -0.058, 0), (0.058, 0.058, 0.01)]]
    for low, high in ((-0.06, -0.05), (0.05, 0.06)):
        boards += [[(low, -0.059, 0.002), (high, 0.059, 0.08)], [(-0.059, low, 0.002), (0.059, high, 0.08)]]
    return trimesh.util.concatenate([trimesh.creation.box(bounds=board) for board in boards])


def drilled_plate():
    """20 mm thick. Its hole of 20 mm has 128 sides, which come within 9.997 mm of the axis."""
    return trimesh.creation.annulus(0.01, 0.05, segment=[(0, 0, 0), (0, 0, 0.02)], sections=128)
