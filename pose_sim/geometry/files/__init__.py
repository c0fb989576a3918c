"""Mesh files, as triangles. A file that is damaged is refused, never read in part."""

import stat
import warnings
from pathlib import Path

import numpy as np

from pose_sim.errors import ModelError, PoseSimError
from pose_sim.geometry.files.collada import read_collada
from pose_sim.geometry.files.obj import read_obj
from pose_sim.geometry.files.stl import read_stl
from pose_sim.model.limits import MAX_MESH_BYTES
from pose_sim.rotations import Array

_READERS = {".stl": read_stl, ".dae": read_collada, ".obj": read_obj}
_FARTHEST = 1e7  # m. Map coordinates stay within it.


def stamp(path: str) -> tuple[int, int]:
    """A file's size and time, which change with it."""
    try:
        status = Path(path).stat()
    except (OSError, ValueError) as cause:
        raise ModelError(f"{path}: cannot be read: {getattr(cause, 'strerror', cause)}.") from None
    if not stat.S_ISREG(status.st_mode):
        raise ModelError(f"{path}: this is not a file.")
    return status.st_size, status.st_mtime_ns


def read_corners(path: str, scale: tuple[float, ...]) -> Array:
    """The (T, 3, 3) corners of a file's triangles, scaled. Mirrored ones keep their outside."""
    file, (size, _) = Path(path), stamp(path)
    if file.suffix.lower() not in _READERS:
        raise ModelError(f"{path}: a collision mesh must be STL, Collada (.dae) or OBJ. Convert it.")
    if size > MAX_MESH_BYTES:
        raise ModelError(f"{path}: the file is larger than the limit of {MAX_MESH_BYTES // 2**20} MiB.")
    try:
        with warnings.catch_warnings(action="ignore"):
            corners: Array = _read(file) * np.array(scale, float)
    except ModelError as cause:
        raise ModelError(f"{path}: {cause}") from None
    except OSError as cause:
        raise ModelError(f"{path}: cannot be read: {cause.strerror}.") from None
    except (PoseSimError, ImportError, MemoryError):
        raise
    except Exception as cause:  # Each library fails in ways of its own.
        raise ModelError(f"{path}: the mesh is damaged: {str(cause)[:200].rstrip('.')}.") from None
    if not len(corners):
        raise ModelError(f"{path}: the mesh has no triangles.")
    if not np.isfinite(corners).all():
        raise ModelError(f"{path}: the mesh is damaged: a vertex is not finite.")
    if (farthest := np.abs(corners).max()) > _FARTHEST:
        raise ModelError(f"{path}: a vertex is {farthest:.3g} m out, and the limit is {_FARTHEST:g} m.")
    return corners[:, ::-1] if np.prod(scale) < 0 else corners


def _read(file: Path) -> Array:
    with file.open("rb") as stream:
        start = stream.read(64)
    if not start:
        raise ModelError("the file is empty.")
    if start.startswith(b"version https://git-lfs"):
        raise ModelError("this is a Git LFS pointer, not the mesh. Run git lfs pull.")
    return _READERS[file.suffix.lower()](file)
