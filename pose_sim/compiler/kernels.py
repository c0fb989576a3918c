"""The Warp kernel of a routine for a target: traced, compiled once, and kept in the process and on disk."""

from __future__ import annotations

import functools
import hashlib
import importlib.metadata
import logging
import os
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pose_sim.compiler import cache, gpus, runtime
from pose_sim.compiler.emit import module_source
from pose_sim.compiler.routine import Routine
from pose_sim.compiler.target import Target, processor
from pose_sim.compiler.trace import Program, trace
from pose_sim.compiler.worker import Worker

logger = logging.getLogger(__name__)

_LONG_COMPILE = 25_000
"""Operations from which a compile takes so long that even a quiet program's user should hear of it."""


@dataclass(frozen=True)
class Kernel:
    function: Any
    channels: int
    """Values that it keeps a history of."""
    operations: int


_lock = threading.Lock()
_by_routine: dict[tuple[Routine, Target], Kernel] = {}
_by_name: dict[tuple[str, str], Any] = {}
"""And by device."""


def kernel(routine: Routine, target: Target) -> Kernel:
    """A kernel that is ready never waits for another."""
    key = routine, target
    if key not in _by_routine:
        with _lock:
            if key not in _by_routine:
                program, source = generate(routine, target)
                operations = len(program.live)
                function = _load(source, target.device, routine.title, operations)
                _by_routine[key] = Kernel(function, len(program.remembered), operations)
    return _by_routine[key]


def generate(routine: Routine, target: Target) -> tuple[Program, str]:
    program = trace(routine, target.epsilon, target.lanes)
    return program, module_source(program, routine, target)


def compile_for_cuda(source: str, architecture: int, folder: Path, *, ptx: bool = False) -> Path:
    """Builds a generated module for a GPU such as sm_90, which need not be in this machine."""
    machine = f"{'compute' if ptx else 'sm'}_{architecture}"
    own = folder / _name(source, machine)
    own.mkdir()
    (own / runtime.SOURCE).write_text(source)
    return runtime.build(own, machine)


def _load(source: str, device: str, title: str, operations: int) -> Any:
    def build(folder: Path) -> None:
        level = logging.WARNING if operations >= _LONG_COMPILE else logging.INFO
        logger.log(
            level, "Compiling %s: %s operations. It is kept for the next time.", title, f"{operations:,}"
        )
        started = time.monotonic()
        (folder / runtime.SOURCE).write_text(source)
        _worker(os.getpid()).build(folder, machine)
        logger.log(level, "Compiled in %.1f s.", time.monotonic() - started)

    machine = "cpu" if device == "cpu" else gpus.survey().build_for(device)
    name = _name(source, processor() if device == "cpu" else machine)
    if (name, device) not in _by_name:
        with cache.entry(name, build) as folder:
            _by_name[name, device] = runtime.load(folder, machine, device)
    return _by_name[name, device]


@functools.cache
def _worker(process: int) -> Worker:
    """One for each process, since a forked child cannot share its parent's."""
    return Worker()


def _name(source: str, machine: str) -> str:
    digest = hashlib.sha256("\n".join((source, importlib.metadata.version("warp-lang"), machine)).encode())
    return f"{cache.PREFIX}{digest.hexdigest()[:24]}"
