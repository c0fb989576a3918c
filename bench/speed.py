"""pose_sim beside its peers, and how its cost grows. Prints the tables of docs/performance.md."""

import argparse
import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pinocchio
from peers import G1, PANDA, FourBar, Scenario, bare, calls, panda_arm
from timing import race, table

from pose_sim import Simulator
from pose_sim.compiler import gpus, kernels
from pose_sim.compiler.target import Target, processor

CHECKOUT = Path(__file__).parents[1]
ROBOTS = {"Panda": PANDA, "Unitree G1": G1}
STEPS = 500
AGREEMENT = 2e-3
"""In rad or m. MuJoCo's springs are explicit and ours implicit, which differs to first order in the step."""


def against_peers(arguments):
    """Each entry's time per world-step, and MuJoCo's over it."""
    rows, ratios = {}, {}
    for robot, path in ROBOTS.items():
        scenario = Scenario(bare(path))
        entries = {
            "MuJoCo": (scenario.mujoco(16, STEPS), 16 * STEPS),
            "pose_sim, one world, float64": (scenario.pose_sim(1, 16 * STEPS), 16 * STEPS),
        }
        for precision in ("float64", "float32"):
            runner = scenario.pose_sim(256, STEPS, precision=precision, threads=1)
            entries[f"pose_sim, 256 worlds, {precision}"] = (runner, 256 * STEPS)
        timings = race(entries)
        baseline = timings["MuJoCo"]
        speeds = {name: (timing, timing.times_faster_than(baseline)) for name, timing in timings.items()}
        for name, timing in slow_or_on_gpu(scenario, arguments).items():
            speeds[name] = (timing, baseline.median / timing.median)

        long_run = race({"": (scenario.mujoco(1, 16 * STEPS), 1)}, rounds=0)[""]
        for name, (timing, ratio) in speeds.items():
            expected = (long_run if name.startswith("pose_sim, one") else baseline).positions
            difference = np.abs(timing.positions[:16] - expected[: len(timing.positions)]).max()
            if difference > AGREEMENT:
                sys.exit(f"{name} and MuJoCo disagree on the {robot} by {difference:.2g}.")
            rows.setdefault(name, []).extend([f"{timing.median:.3g}", f"{ratio:.3g}×", f"{difference:.0e}"])
            ratios.setdefault(robot, {})[name] = ratio
    header = ["", *(cell for robot in ROBOTS for cell in (f"{robot}, µs", "Speed", "Differs by"))]
    table(header, [[name, *cells] for name, cells in rows.items()])
    if arguments.plot:
        plot(ratios, arguments.plot)


def slow_or_on_gpu(scenario, arguments):
    with_warp = not arguments.no_mujoco_warp and importlib.util.find_spec("mujoco_warp")
    on_gpu, on_cpu = {}, {}
    if with_warp:
        on_cpu["MuJoCo Warp, CPU, 256 worlds, float32"] = (
            scenario.mujoco_warp(256, STEPS, "cpu"),
            256 * STEPS,
        )
    if gpus.survey().usable:
        worlds = 16_384
        for precision in ("float64", "float32"):
            runner = scenario.pose_sim(worlds, STEPS, record=(), precision=precision, device="cuda")
            on_gpu[f"pose_sim, GPU, {worlds:,} worlds, {precision}"] = (runner, worlds * STEPS)
        if with_warp:
            runner = scenario.mujoco_warp(worlds, STEPS, "cuda")
            on_gpu[f"MuJoCo Warp, GPU, {worlds:,} worlds, float32"] = (runner, worlds * STEPS)
    return race(on_cpu, rounds=2) | race(on_gpu, time.perf_counter, rounds=5)


def plot(ratios, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 2.6), layout="constrained")
    for axes, (robot, speeds) in zip(
        figure.subplots(1, len(ratios), sharex=True, sharey=True), ratios.items(), strict=True
    ):
        colors = ["#2b7bba" if name.startswith("pose_sim") else "#9a9a9a" for name in speeds]
        axes.bar_label(axes.barh(list(speeds), list(speeds.values()), color=colors), fmt="%.3g×", padding=3)
        axes.set(title=robot, xlabel="Speed relative to MuJoCo")
        axes.margins(x=0.15)
        axes.spines[["top", "right"]].set_visible(False)
    axes.invert_yaxis()
    figure.savefig(path, dpi=110)


def threads(_):
    rows = []
    for robot, path in ROBOTS.items():
        entries = {n: (Scenario(bare(path)).pose_sim(256, 2000, threads=n), 256 * 2000) for n in (1, 2)}
        timings = race(entries, time.perf_counter)
        rows.append([robot, f"{timings[2].times_faster_than(timings[1]):.2f}×"])
    table(["256 worlds, float64", "Two threads over one"], rows)


def hybrid(_):
    scenarios = {"Joint slice": panda_arm(hybrid=False), "Hybrid": panda_arm(hybrid=True)}
    timings = race({name: (scenario.pose_sim(1, 5000), 5000) for name, scenario in scenarios.items()})
    joints = timings["Joint slice"]
    rows = [[name, f"{t.median:.3g}", f"{joints.times_faster_than(t):.2f}×"] for name, t in timings.items()]
    table(["The Panda's 7 arm joints", "µs per step", "Cost"], rows)


def four_bar(_):
    linkage = FourBar(5000)
    timings = race({"MuJoCo": (linkage.mujoco(), 5000), "pose_sim": (linkage.pose_sim(), 5000)})
    rows = [
        [name, f"{t.median:.3g}", f"{t.times_faster_than(timings['MuJoCo']):.3g}×", f"{t.positions[0]:.3f}"]
        for name, t in timings.items()
    ]
    table(["Four-bar", "µs per step", "Speed", "Crank after 5 s, rad"], rows)


def call_overhead(_):
    timing = race({"": (calls(Simulator(PANDA).step, 5000), 5000)})[""]
    table(["One Panda world", "µs"], [["`step()` from Python", f"{timing.median:.1f}"]])


def queries(_):
    """Each called from Python with one pose. Pinocchio's results are left in its own arrays."""
    urdf, hand = bare(PANDA), "panda_hand"
    sim, model = Simulator(urdf), pinocchio.buildModelFromXML(urdf)
    data, frame, aligned = model.createData(), model.getFrameId(hand), pinocchio.LOCAL_WORLD_ALIGNED
    q, v, a = np.random.default_rng(0).uniform(0, 0.04, (3, sim.num_dofs))
    sim.set_state(q)

    def placement():
        pinocchio.forwardKinematics(model, data, q)
        return pinocchio.updateFramePlacement(model, data, frame)

    pairs = {
        "link_pose": (lambda: sim.link_pose(hand), placement),
        "link_poses": (
            lambda: sim.link_poses(None, q),
            lambda: pinocchio.framesForwardKinematics(model, data, q),
        ),
        "link_jacobian": (
            lambda: sim.link_jacobian(hand, q),
            lambda: pinocchio.computeFrameJacobian(model, data, q, frame, aligned),
        ),
        "mass_matrix": (lambda: sim.mass_matrix(q), lambda: pinocchio.crba(model, data, q)),
        "inverse_dynamics": (
            lambda: sim.inverse_dynamics(q, v, a),
            lambda: pinocchio.rnea(model, data, q, v, a),
        ),
    }
    rows = []
    for name, pair in pairs.items():
        ours, theirs = race({side: (calls(ask, 5000), 5000) for side, ask in enumerate(pair)}).values()
        rows.append(
            [
                f"`{name}`",
                f"{ours.median:.2g}",
                f"{theirs.median:.2g}",
                f"{theirs.times_faster_than(ours):.2f}×",
            ]
        )
    table(["The Panda", "µs", "Pinocchio, µs", "Cost"], rows)


def scaling(_):
    rows, scenario = [], Scenario(bare(PANDA))
    targets = scenario.targets(1, 20)[0]
    for worlds in (1000, 10_000, 100_000):
        tracemalloc.start()
        sim = scenario.simulator(worlds=worlds, device="cpu", threads=1)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        sim.set_state(targets[0])

        def run(sim=sim):
            yield
            sim.rollout(targets[1:], record=())
            sim.rollout(targets[-2::-1], record=())
            yield None

        rows.append(
            [
                f"{worlds:,}",
                f"{race({'': (run, 40 * worlds)}, rounds=5)[''].median:.3g}",
                f"{size / worlds:,.0f}",
            ]
        )
    table(["Panda worlds, float64", "µs per world-step", "Peak bytes per world"], rows)


def single_precision(_):
    rows = []
    for robot, path in ROBOTS.items():
        scenario = Scenario(bare(path))
        targets, runs = scenario.targets(16, 10_000), []
        for precision in ("float64", "float32"):
            sim = scenario.simulator(worlds=16, precision=precision)
            sim.set_state(targets[:, 0])
            runs.append(vars(sim.rollout(targets[:, 1:])).values())
        rows.append([robot, *(f"{np.abs(a - b).max():.0e}" for a, b in zip(*runs, strict=True))])
    table(["Largest error of float32 in 10 s", "rad", "rad/s", "N·m"], rows)


def chain(joints):
    inertia = '<mass value="1"/><inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/>'
    parts = (
        f"""<link name="link{i + 1}"><inertial><origin xyz="0 0 -0.05"/>{inertia}</inertial></link>
        <joint name="joint{i + 1}" type="revolute"><parent link="link{i}"/><child link="link{i + 1}"/>
        <origin xyz="0 0 -0.1"/><axis xyz="{i % 2} {1 - i % 2} 0"/>
        <limit lower="-2" upper="2" effort="1e4" velocity="3"/></joint>"""
        for i in range(joints)
    )
    return f'<robot name="chain"><link name="link0"/>{"".join(parts)}</robot>'


# The compiler is a process of its own, so a start is on wall time.
_COLD_START = """
import json, sys, time, numpy, psutil, pose_sim
start = time.perf_counter()
sim = pose_sim.Simulator(sys.stdin.read())
sim.step()
ready, used = time.perf_counter(), time.process_time()
sim.rollout(0.01 * numpy.sin(numpy.arange(10_000) / 300)[:, None] * numpy.ones(sim.num_dofs), record=())
statuses = [open(f"/proc/{p.pid}/status").read() for p in (psutil.Process(), *psutil.Process().children())]
megabytes = sum(int(status.partition("VmHWM:")[2].split()[0]) for status in statuses) / 1024
print(json.dumps([ready - start, (time.process_time() - used) * 100, megabytes]))
"""


def starts(joints, count=2, checkout=CHECKOUT):
    """With a cold cache, and then with a warm one: seconds to the first step, µs per step, and peak MB."""
    with tempfile.TemporaryDirectory() as cache:
        options = {"input": chain(joints), "cwd": checkout, "env": os.environ | {"POSE_SIM_CACHE": cache}}
        command = [sys.executable, "-c", _COLD_START]
        return [json.loads(subprocess.check_output(command, text=True, **options)) for _ in range(count)]


def chains(_):
    rows = []
    for joints in (10, 100, 256):
        cold, warm = starts(joints)
        rows.append(
            [joints, f"{cold[0]:.1f}", f"{warm[0]:.1f}", f"{warm[1]:.2g}", f"{cold[2]:.0f}", f"{warm[2]:.0f}"]
        )
    table(
        ["Joints in a chain", "First step, cold, s", "Warm, s", "µs per step", "Peak MB, cold", "Warm"], rows
    )


def registers(_):
    """What ptxas makes of the CUDA kernels. It needs the CUDA toolkit, and no GPU."""
    if not shutil.which("ptxas"):
        return
    rows = []
    for robot, path in ROBOTS.items():
        engine = Scenario(bare(path)).simulator()._batch.engine
        for precision in ("float64", "float32"):
            _, source = kernels.generate(engine.routine, Target.choose("cuda", precision, 1))
            with tempfile.TemporaryDirectory() as folder:
                ptx = kernels.compile_for_cuda(source, 90, Path(folder), ptx=True)
                # Warp's compiler may be newer than this ptxas, and uses nothing that is new.
                ptx.write_text(re.sub(r"^\.version .*", ".version 8.3", ptx.read_text(), flags=re.MULTILINE))
                command = ["ptxas", "--verbose", "--gpu-name=sm_90", ptx, "--output-file", os.devnull]
                report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
            spills, stack = (
                sum(map(int, re.findall(rf"(\d+) bytes {what}", report)))
                for what in ("spill stores", "stack")
            )
            passed = len(re.findall(r"^S\(.*\) = ", source, re.MULTILINE)) * np.dtype(precision).itemsize
            rows.append([f"{robot}, {precision}", spills, passed, stack])
    table(["Bytes, on sm_90", "Spilled", "Passed between sections", "Stack"], rows)


PARTS = (
    against_peers,
    threads,
    hybrid,
    four_bar,
    call_overhead,
    queries,
    scaling,
    single_precision,
    chains,
    registers,
)


def main():
    parts = {part.__name__: part for part in PARTS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--plot", type=Path, help="where to save the comparison as a picture")
    parser.add_argument("--no-mujoco-warp", action="store_true", help="its first run compiles for minutes")
    arguments = parser.parse_args()
    name = re.search(r"model name\s*: (.*?)( flags|$)", processor())
    gpu = next((each.name for each in gpus.survey().usable), "no GPU: not measured on one")
    lanes = Target.choose("cpu", "float64", 2).lanes
    print(f"{name[1] if name else processor()}; {lanes} float64 lanes; {gpu}\n")
    for part in arguments.only:
        parts[part](arguments)


if __name__ == "__main__":
    main()
