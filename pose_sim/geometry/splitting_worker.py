"""The process that runs CoACD: MESH.npz PARTS.npz MOST_PARTS. Its text is part of the cache's keys."""

import os
import sys
import threading
import time

import numpy as np

_REMESHED_ABOVE = 20_000  # Triangles. CoACD cuts the mesh thousands of times.


def main(given: str, result: str, most_parts: str) -> None:
    import coacd

    threading.Thread(target=_end_with, args=(os.getppid(),), daemon=True).start()
    coacd.set_log_level("error")
    with np.load(given) as arrays:
        mesh = coacd.Mesh(arrays["vertices"], arrays["triangles"])
    remesh = "on" if len(mesh.indices) > _REMESHED_ABOVE else "auto"
    parts = coacd.run_coacd(mesh, max_convex_hull=int(most_parts), preprocess_mode=remesh, seed=0)
    points = [vertices for vertices, _ in parts if len(vertices)]
    if not points or not np.isfinite(np.concatenate(points)).all():
        sys.exit("it found none")
    np.savez(result, *points)


def _end_with(parent: int) -> None:
    """A parent that is killed cannot end this process."""
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
