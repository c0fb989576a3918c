"""`pose_sim doctor`: what this machine offers, and whether its kernels agree with each other."""

import argparse
import importlib.metadata
import importlib.util
import os
import platform
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from pose_sim import Simulator
from pose_sim.analysis.arrays import Array
from pose_sim.compiler import gpus
from pose_sim.compiler.target import vector_bits
from pose_sim.paths import cache_directory
from pose_sim.simulator.options import CUDA_FROM_WORLDS, choose_threads

_STEPS, _COMPARED = 400, 8
_WORLDS = {"cpu": 256, "cuda": 8 * CUDA_FROM_WORLDS}
_AGREEMENT = {"float64": 1e-6, "float32": 1e-3}
"""In rad or m."""
_BOX: dict[str, Any] = {"box": [0.1, 0.1, 0.1], "mass": 1.0, "pose": [1.5, 0, 0.06, 0, 0, 0, 1]}
_SCENES: dict[str, dict[str, Any]] = {
    "Free space": {},
    "Contact": {"ground": {}, "objects": {"box": _BOX}},
}


class _Run(NamedTuple):
    positions: Array
    """At the end, in the first worlds: the joints', and then any object's."""
    microseconds: float
    """Per world-step."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--precision", choices=_AGREEMENT, default="float64", help="by default float64")
    parser.add_argument("--no-run", action="store_true", help="only say what was found")


def run(arguments: argparse.Namespace) -> int:
    """Ends with status 1 if a result is wrong."""
    for title, finding in _findings():
        print(f"{title:8}{finding}")
    if arguments.no_run:
        return 0
    print(f"\nThe bundled arm in {arguments.precision}, against one world on the CPU. A first run compiles.")
    agree = True
    for scene, config in _SCENES.items():
        expected = _run(config, "cpu", 1, "float64")
        print(f"{scene}\n  cpu, one world, float64: {expected.microseconds:.3g} µs a step", flush=True)
        for device in ("cpu", *(gpu.alias for gpu in gpus.survey().usable)):
            worlds = _WORLDS[device.partition(":")[0]]
            found = _run(config, device, worlds, arguments.precision)
            difference = np.abs(found.positions - expected.positions).max()
            is_right = bool(difference <= _AGREEMENT[arguments.precision])
            print(
                f"  {device}, {worlds:,} worlds: {found.microseconds:.3g} µs a world-step, "
                f"{'agrees to' if is_right else 'IS WRONG by'} {difference:.0e}",
                flush=True,
            )
            agree &= is_right
    if not gpus.survey().usable:
        print("\nCUDA was not checked, since no GPU can be used.")
    return 0 if agree else 1


def _findings() -> Iterator[tuple[str, str]]:
    yield "Python", f"{platform.python_version()}, NumPy {np.__version__}"
    yield "Warp", importlib.metadata.version("warp-lang")
    if not (rclpy := importlib.util.find_spec("rclpy")):
        yield "ROS 2", "None: there is no rclpy. Only the nodes need it."
    else:
        yield "ROS 2", f"{os.environ.get('ROS_DISTRO', 'Not sourced')}, with rclpy at {rclpy.origin}"
    bits = vector_bits()
    lanes = f"{bits // 64} float64 worlds at a time"
    yield "CPU", f"{platform.machine()}, {choose_threads(None)} threads, vectors of {bits} bits: {lanes}"
    found = gpus.survey()
    yield from (("GPU", f"{gpu.alias}, {gpu.name}, sm_{gpu.architecture}") for gpu in found.usable)
    yield from (("GPU", f"Not used. {obstacle}") for obstacle in found.obstacles)
    yield "Cache", str(cache_directory())


def _run(config: dict[str, Any], device: str, worlds: int, precision: str) -> _Run:
    """Worlds repeat a few motions, which one world makes in turn. The box lands and slides to rest."""
    sim = Simulator("arm", config, worlds=worlds, device=device, precision=precision)
    start, ends, seconds = sim.snapshot(), [], []
    for first in range(0, _COMPARED, min(worlds, _COMPARED)):
        shares = (1 + (first + np.arange(worlds)[:, None]) % _COMPARED) / _COMPARED
        for _ in range(3):  # The first time may compile, or make room.
            sim.restore(start)
            sim.set_joint_targets(sim.positions + 0.1 * shares)
            for name in sim.object_names:
                sim.set_object_state(name, _BOX["pose"], shares * [1.0, 0.5, 0, 0, 0, 0])
            began = time.perf_counter()
            sim.step(_STEPS)
            positions = sim.positions  # Waits for a GPU.
            seconds.append(time.perf_counter() - began)
        ends.append(np.hstack([positions, *map(sim.object_pose, sim.object_names)])[:_COMPARED])
    return _Run(np.vstack(ends), min(seconds) / (worlds * _STEPS) * 1e6)
