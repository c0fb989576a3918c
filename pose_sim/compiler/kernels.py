"""Builds and loads the Warp kernel of a robot, a set of features and a target."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import sys
import tempfile
import threading
import types
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pose_sim.compiler import cache
from pose_sim.compiler.emit import module_source
from pose_sim.compiler.target import Target, processor
from pose_sim.compiler.trace import Program, lay_out, slot_count, trace
from pose_sim.dynamics.multibody.tree import Tree
from pose_sim.dynamics.step import step
from pose_sim.dynamics.world import Features, fields


@dataclass(frozen=True)
class Kernel:
    function: Any
    channels: int
    """Values that it keeps a history of."""
    operations: int


_lock = threading.Lock()
_by_structure: dict[Hashable, Kernel] = {}
_by_source: dict[str, Any] = {}


@functools.cache
def warp() -> Any:
    """Warp, started quietly. Importing it takes half a second, so that waits until it is needed."""
    import warp as wp

    wp.config.log_level = wp.LOG_ERROR
    with _dropping_from_stderr(b"Could not find or load the NVIDIA CUDA driver"):
        try:
            wp.init()
        except OSError:  # It cannot create its own cache, which our kernels do not use.
            wp.config.kernel_cache_dir = tempfile.gettempdir()
            wp.init()
    return wp


@contextlib.contextmanager
def _dropping_from_stderr(phrase: bytes) -> Iterator[None]:
    """Warp's native code prints that there is no GPU, which is no news to someone who uses the CPU."""
    with tempfile.TemporaryFile() as captured, os.fdopen(os.dup(2), "wb") as real:
        os.dup2(captured.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(real.fileno(), 2)
            captured.seek(0)
            real.writelines(line for line in captured if phrase not in line)


def cuda_available() -> bool:
    return bool(warp().is_cuda_available())


def kernel(tree: Tree, features: Features, target: Target) -> Kernel:
    """Compiled once, then kept in the process and on disk. A kernel that is ready never waits for another."""
    key = (tree.structure, features, target)
    if key not in _by_structure:
        with _lock:
            if key not in _by_structure:
                program, source = generate(tree, features, target)
                _by_structure[key] = Kernel(_load(source, target), len(program.remembered), len(program.live))
    return _by_structure[key]


def generate(tree: Tree, features: Features, target: Target) -> tuple[Program, str]:
    layout = lay_out(fields(tree, features))
    program = trace(lambda world: step(world, tree, features), layout, target.epsilon)
    return program, module_source(program, slot_count(layout), target)


def compile_for_cuda(source: str, architecture: int, folder: Path, *, ptx: bool = False) -> Path:
    """Build a generated module for a GPU such as sm_90, which need not be in this machine."""
    module = _import(source, _name(source, f"sm_{architecture}"), folder)
    (binary,) = warp().compile_aot_module(
        module, arch=architecture, module_dir=folder, use_ptx=ptx, strip_hash=True
    )
    return Path(binary)


def _load(source: str, target: Target) -> Any:
    wp = warp()
    device = wp.get_device(target.device)
    name = _name(source, f"sm_{device.arch}" if device.is_cuda else processor())

    def build(folder: Path) -> None:
        wp.compile_aot_module(
            _import(source, name, folder), device=device, module_dir=folder, strip_hash=True
        )
        for listing in (*folder.glob("*.cpp"), *folder.glob("*.cu")):  # The module holds the same text.
            listing.unlink()

    if name not in _by_source:
        with cache.entry(name, build) as folder:
            module = sys.modules.get(name) or _import(source, name, folder)
            wp.load_aot_module(module, device=device, module_dir=folder, strip_hash=True)
        _by_source[name] = module.run
    return _by_source[name]


def _name(source: str, machine: str) -> str:
    digest = hashlib.sha256("\n".join((source, warp().__version__, machine)).encode())
    return f"step_{digest.hexdigest()[:24]}"


def _import(source: str, name: str, folder: Path) -> types.ModuleType:
    path = folder / "kernel.py"  # Warp reads a kernel's source from its file.
    if not path.exists():
        path.write_text(source)
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = str(path)
    exec(compile(source, path, "exec"), module.__dict__)
    return module
