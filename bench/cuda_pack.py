"""Packs the CUDA kernels, their inputs and the CPU's results into a folder, for bench/cuda_run.py.

This half needs Warp and no GPU. The other needs a GPU and CuPy, and neither Warp nor pose_sim.
"""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path

import mujoco
import numpy as np
from peers import G1, PANDA, Scenario, bare

from pose_sim.compiler import kernels
from pose_sim.compiler.job import Job
from pose_sim.compiler.target import Target

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from compiler import variants
from contact import scene
from contact_races import RACES

WORLDS, STEPS = 64, 500
RESULTS = ("positions", "velocities", "efforts")
ROBOTS = {"Panda": PANDA, "Unitree G1": G1}


def cases(precision):
    """A name, a simulator at its start and a table of targets. The tests' variants cover every feature."""
    for name in variants.VARIANTS:
        sim = variants.simulator(name, worlds=WORLDS, precision=precision, device="cpu")
        yield name, sim, variants.targets(sim, WORLDS)
    for name, path in ROBOTS.items():
        scenario = Scenario(bare(path))
        sim = scenario.simulator(worlds=WORLDS, precision=precision, device="cpu")
        targets = scenario.targets(WORLDS, STEPS)
        sim.set_state(targets[:, 0])
        yield name, sim, targets[:, 1:]
    for name in ("pick", "trot"):
        scenes = [RACES[name].scene(seed) for seed in range(WORLDS)]
        sim = scene.build(*scenes, precision=precision, device="cpu")
        targets = scene.commands(sim, scenes)["targets"]
        sim.rollout(targets[:, :-STEPS], record=())
        yield RACES[name].title, sim, targets[:, -STEPS:]


def pack(sim, targets, architecture, stem):
    engine = sim._batch.engine
    target = Target.choose("cuda", engine.target.precision, WORLDS)
    _, source = kernels.generate(engine.routine, target)
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(kernels.compile_for_cuda(source, architecture, Path(folder)), f"{stem}.cubin")
    snapshot = sim.snapshot()
    expected = sim.rollout(targets, record=RESULTS)
    sim.restore(snapshot)  # Its tables keep the room that the run took, so the GPU will not pause.
    start, shared = engine.image(), {}
    if own := sim._batch.scene:
        shared = {table.name: rows for table, rows in (*own.layout.polyhedra.tables(), *own.shared_rows())}
    results = {name: values[:, 9::10] for name, values in vars(expected).items()}
    np.savez_compressed(stem, memory=start.memory, targets=targets, **results, **shared)
    return {
        "file": stem.name,
        "block_dim": target.block_dim,
        "job": [entry.name for entry in Job][: Job.TABLES],
        "tables": [
            table.name if table.shared else [engine.layout[table].start, engine.room[table]]
            for table in engine.routine.tables
        ],
        "history": start.history.shape[1:],
        "slots": {field.name: slots.start for field, slots in engine.layout.items()},
    }


def pack_peer(scenario, stem):
    (model, order), targets = scenario.mujoco_model(), scenario.targets(WORLDS, STEPS)
    mujoco.mj_saveModel(model, f"{stem}.mjb")
    np.savez_compressed(stem, order=order, start=targets[:, 0], controls=scenario.controls(targets))
    return stem.name


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--architecture", type=int, default=90, help="90 for sm_90")
    arguments = parser.parse_args()
    folder = arguments.folder
    folder.mkdir(parents=True, exist_ok=True)
    index = {"cases": [], "peers": {}}
    for precision in ("float64", "float32"):
        for name, sim, targets in cases(precision):
            entry = pack(sim, targets, arguments.architecture, folder / f"case{len(index['cases'])}")
            index["cases"].append(entry | {"name": name, "precision": precision})
    for number, (name, path) in enumerate(ROBOTS.items()):
        index["peers"][name] = pack_peer(Scenario(bare(path)), folder / f"peer{number}")
    (folder / "index.json").write_text(json.dumps(index))


if __name__ == "__main__":
    main()
