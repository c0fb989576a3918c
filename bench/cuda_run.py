"""Launches what bench/cuda_pack.py packed: checks the GPU against the CPU, and times it beside MuJoCo."""

import argparse
import json
import os
import sys
import time
from pathlib import Path

import cupy
import mujoco
import mujoco.rollout
import numpy as np
from timing import race, table

RESULTS = ("positions", "velocities", "efforts")
AGREEMENT = {"float64": 1e-7, "float32": 1e-3}
"""In rad or m. Noise is drawn in float32, with each device's own logarithm and cosine."""
BATCHES = (256, 2048, 16_384, 131_072)

# Warp's launch_bounds_t<1> and array_t, which are the kernel's two arguments.
BOUNDS = np.dtype([("shape", "u4"), ("size", "u8"), ("coord_mult", "u8")], align=True)
ARRAY = np.dtype(
    [
        ("data", "u8"),
        ("grad", "u8"),
        ("shape", "i4", 4),
        ("strides", "i4", 4),
        ("ndim", "u2"),
        ("flags", "u2"),
    ],
    align=True,
)


class Case:
    """One kernel, with the packed worlds repeated to any number, laid out as pose_sim's launcher does."""

    def __init__(self, folder, entry):
        self.entry, self.data = entry, dict(np.load(folder / f"{entry['file']}.npz"))
        module = cupy.RawModule(path=str(folder / f"{entry['file']}.cubin"))
        self.kernel = module.get_function("run_cuda_kernel_forward")
        names, dtype = (
            (own for own in entry["tables"] if isinstance(own, str)),
            self.data["memory"].dtype,
        )
        self.shared = {name: cupy.asarray(np.append(self.data[name], np.zeros(16)), dtype) for name in names}
        _, self.steps, self.dofs = self.data["targets"].shape

    def runner(self, worlds, record=()):
        def tiled(rows):
            own = cupy.asarray(np.moveaxis(rows, 0, -1))
            return cupy.ascontiguousarray(own[..., cupy.arange(worlds) % len(rows)])

        start, targets = tiled(self.data["memory"]), tiled(self.data["targets"])
        depth, channels = self.entry["history"]
        memory, history = start.copy(), cupy.zeros((depth * channels + 1, worlds), start.dtype)
        results = [cupy.full(targets.shape, np.nan, start.dtype) for _ in record]
        entries = {"STEPS": self.steps, "INPUTS": 1, "OUTPUTS": len(record), "WORLDS": worlds, "DEPTH": depth}
        entries |= {
            "MEMORY": memory.data.ptr,
            "SLOTS": len(memory),
            "HISTORY": history.data.ptr,
            "SUBSTEPS": 1,
        }
        job = [entries.get(name, 0) for name in self.entry["job"]]
        for own in self.entry["tables"]:  # A shared one's name, or another's first slot and rows.
            job += [self.shared[own].data.ptr, max(len(self.data[own]), 1)] if isinstance(own, str) else own
        for field, rows in zip(("target", *record), (targets, *results), strict=True):
            job += [rows.data.ptr, 1, self.dofs * worlds, worlds, self.entry["slots"][field], self.dofs]
            job.append(rows.itemsize)
        orders, block = cupy.asarray(job, "i8"), self.entry["block_dim"]

        def run():
            memory[:], history[:] = start, 0
            arguments = (
                np.array((worlds, worlds, 1), BOUNDS),
                np.array((orders.data.ptr, 0, (len(job), 0, 0, 0), (8, 0, 0, 0), 1, 0), ARRAY),
            )
            cupy.cuda.Device().synchronize()
            yield
            self.kernel((-(-worlds // block),), (block,), arguments)
            cupy.cuda.Device().synchronize()
            yield results, targets

        return run

    def differences(self):
        """The largest of each result from the CPU's, over every tenth step."""
        worlds = len(self.data["memory"])
        _, (results, _) = self.runner(worlds, RESULTS)()
        found = (np.moveaxis(rows.get(), -1, 0)[:, 9::10] for rows in results)
        return [np.abs(rows - self.data[name]).max() for name, rows in zip(RESULTS, found, strict=True)]


def peer(stem, threads):
    """MuJoCo's runner and its number of world-steps, with 64 worlds for each thread."""
    model, data = mujoco.MjModel.from_binary_path(f"{stem}.mjb"), np.load(f"{stem}.npz")
    controls = np.tile(data["controls"], (threads, 1, 1))
    start = np.zeros((len(controls), mujoco.mj_stateSize(model, mujoco.mjtState.mjSTATE_FULLPHYSICS)))
    start[:, data["order"] + 1] = np.tile(data["start"], (threads, 1))
    workers, states = (
        [mujoco.MjData(model) for _ in range(threads)],
        np.empty((*controls.shape[:2], start.shape[1])),
    )

    def run():
        yield
        yield mujoco.rollout.rollout(model, workers, start, controls, state=states, persistent_pool=True)

    return run, controls.shape[0] * controls.shape[1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    index = json.loads((folder / "index.json").read_text())
    cases = [Case(folder, entry) for entry in index["cases"]]
    cores = len(os.sched_getaffinity(0))
    print(cupy.cuda.runtime.getDeviceProperties(0)["name"].decode(), f"and {cores} cores\n")

    rows, wrong = [], []
    for case in cases:
        name, precision, differences = case.entry["name"], case.entry["precision"], case.differences()
        rows.append([f"{name}, {precision}", *(f"{value:.0e}" for value in differences)])
        wrong += [] if differences[0] < AGREEMENT[precision] else [rows[-1][0]]
    table(["Largest difference from the CPU", "rad", "rad/s", "N·m"], rows)

    for robot, stem in index["peers"].items():
        entries = {
            "MuJoCo, one core": peer(folder / stem, 1),
            f"MuJoCo, {cores} cores": peer(folder / stem, cores),
        }
        for case in (case for case in cases if case.entry["name"] == robot):
            for worlds in BATCHES:
                name = f"{worlds:,} worlds, {case.entry['precision']}"
                entries[name] = (case.runner(worlds), worlds * case.steps)
        timings = race(entries, time.perf_counter, rounds=7)
        one = timings["MuJoCo, one core"]
        rows = [
            [name, f"{1e3 * t.median:.3g}", f"{t.times_faster_than(one):,.1f}×"]
            for name, t in timings.items()
        ]
        table([robot, "ns per world-step", "Speed"], rows)
        del entries, timings
    if wrong:
        sys.exit(f"The GPU and the CPU disagree on: {'; '.join(wrong)}.")


if __name__ == "__main__":
    main()
