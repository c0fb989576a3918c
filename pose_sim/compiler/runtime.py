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


def cuda_available() -> bool:
    return bool(warp().is_cuda_available())


def build(folder: Path, **target: Any) -> Path:
    """Compiles the folder's module for a `device`, or for a GPU's `arch`, which need not be present."""
    wp = warp()
    with wp.ScopedLogLevel(wp.LOG_WARNING):
        (binary,) = wp.compile_aot_module(_imported(folder), module_dir=folder, strip_hash=True, **target)
    for listing in (*folder.glob("*.cpp"), *folder.glob("*.cu")):  # The module holds the same text.
        listing.unlink()
    return Path(binary)


def load(folder: Path, device: str) -> Any:
    """The kernel that was built there."""
    wp, module = warp(), _imported(folder)
    with wp.ScopedLogLevel(wp.LOG_WARNING):
        wp.load_aot_module(module, device=device, module_dir=folder, strip_hash=True)
    return module.run


def _imported(folder: Path) -> types.ModuleType:
    """The module takes its folder's name."""
    path, module = folder / SOURCE, types.ModuleType(folder.name)
    module.__file__, sys.modules[folder.name] = str(path), module
    exec(compile(path.read_text(), path, "exec"), module.__dict__)
    return module
