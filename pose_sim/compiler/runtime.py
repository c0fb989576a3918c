"""Warp itself: starting it, and having it build and load a generated module."""

import functools
import sys
import tempfile
import types
from pathlib import Path
from typing import Any

SOURCE = "kernel.py"
"""A module's file. Warp reads a kernel's source from there."""


@functools.cache
def warp() -> Any:
    """Warp, started without its greeting. Importing it takes half a second, so that waits until needed."""
    import warp as wp

    with wp.ScopedLogLevel(wp.LOG_WARNING):
        try:
            wp.init()
        except OSError:  # It cannot create its own cache, which our kernels do not use.
            wp.config.kernel_cache_dir = tempfile.gettempdir()
            wp.init()
    return wp


def build(folder: Path, machine: str) -> Path:
    """Compiles the folder's module for "cpu", or for a GPU such as "sm_90", which need not be present."""
    wp, options = warp(), _options(machine) or {"device": "cpu"}
    with wp.ScopedLogLevel(wp.LOG_WARNING):
        (binary,) = wp.compile_aot_module(_imported(folder), module_dir=folder, strip_hash=True, **options)
    for listing in (*folder.glob("*.cpp"), *folder.glob("*.cu")):  # The module holds the same text.
        listing.unlink()
    return Path(binary)


def load(folder: Path, machine: str, device: str) -> Any:
    """The kernel that was built there."""
    wp, module = warp(), sys.modules.get(folder.name) or _imported(folder)
    with wp.ScopedLogLevel(wp.LOG_WARNING):
        wp.load_aot_module(module, device=device, module_dir=folder, strip_hash=True, **_options(machine))
    return module.run


def _options(machine: str) -> dict[str, Any]:
    """Left to itself, Warp would compile for the oldest card that it sees."""
    kind, _, architecture = machine.partition("_")
    return {"arch": int(architecture), "use_ptx": kind == "compute"} if architecture else {}


def _imported(folder: Path) -> types.ModuleType:
    """The module takes its folder's name."""
    path, module = folder / SOURCE, types.ModuleType(folder.name)
    module.__file__, sys.modules[folder.name] = str(path), module
    exec(compile(path.read_text(), path, "exec"), module.__dict__)
    return module
