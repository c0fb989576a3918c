"""A concave mesh as convex parts, by CoACD. That can take minutes, so results are kept on disk."""

import contextlib
import hashlib
import logging
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import numpy as np

from pose_sim.errors import ModelError
from pose_sim.geometry.extra import require
from pose_sim.geometry.mesh import Mesh
from pose_sim.model.limits import MAX_PARTS, MAX_SPLIT_SECONDS
from pose_sim.paths import cache_directory
from pose_sim.rotations import Array

logger = logging.getLogger(__name__)

_WORKER = Path(__file__).with_name("splitting_worker.py")
_KEPT = 1000  # Results, of some tens of kB each.
_PROGRESS_SECONDS = 10


def split(mesh: Mesh, path: str) -> list[Array]:
    """The vertices of each part. `path` names the mesh in messages."""
    content = hashlib.sha256(_WORKER.read_bytes() + mesh.vertices.tobytes() + mesh.triangles.tobytes())
    kept = cache_directory() / "meshes" / f"{content.hexdigest()[:32]}.npz"
    with contextlib.suppress(OSError, ValueError, EOFError, zipfile.BadZipFile):  # A zip checks its content.
        return _read(kept)
    require("coacd", path)
    with tempfile.TemporaryDirectory(prefix="pose_sim-") as folder:
        given, result = Path(folder, "mesh.npz"), Path(folder, "parts.npz")
        np.savez(given, vertices=mesh.vertices, triangles=mesh.triangles)
        _run(given, result, path)
        parts = _read(result)
        _keep(result.read_bytes(), kept)
    return parts


def _read(file: Path) -> list[Array]:
    with file.open("rb") as stream, np.load(stream) as parts:
        return [parts[name] for name in parts.files]


def _run(given: Path, result: Path, path: str) -> None:
    """In a process of its own, because CoACD cannot be interrupted, and some meshes crash it."""
    logger.warning("%s is concave, and is being split into convex parts. This is done once.", path)
    advice = "Simplify or repair the mesh, or give it as separate convex parts."
    command = [sys.executable, "-P", str(_WORKER), str(given), str(result), str(MAX_PARTS)]
    start, output = time.monotonic(), None
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        try:
            while output is None:
                try:
                    output = process.communicate(timeout=_PROGRESS_SECONDS)[1]
                except subprocess.TimeoutExpired:
                    if (spent := time.monotonic() - start) > MAX_SPLIT_SECONDS:
                        cause = f"splitting it took longer than the limit of {MAX_SPLIT_SECONDS} s"
                        raise ModelError(f"{path}: {cause}. {advice}") from None
                    logger.warning("Still splitting %s, after %.0f s.", path, spent)
        finally:
            process.kill()
    if process.returncode:
        said = output.decode(errors="replace").strip().rpartition("\n")[2] or f"status {process.returncode}"
        raise ModelError(f"{path}: CoACD could not split it into convex parts ({said}). {advice}")


def _keep(data: bytes, file: Path) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_suffix(f".{os.getpid()}")
        draft.write_bytes(data)
        draft.replace(file)
    except OSError as error:
        logger.warning(
            "Split meshes cannot be kept in %s (%s), so each start splits them. "
            "Set POSE_SIM_CACHE to a writable folder.",
            file.parent,
            error.strerror,
        )
    with contextlib.suppress(OSError):  # Another process may be trimming too.
        for old in sorted(file.parent.iterdir(), key=lambda each: each.stat().st_mtime)[:-_KEPT]:
            old.unlink()
