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

import mujoco
import mujoco.rollout
import numpy as np
from peers import G1, PANDA, TIME_STEP, Scenario, bare
from timing import race, table

from pose_sim import Simulator
from pose_sim.compiler import kernels, runtime
from pose_sim.compiler.target import Target, processor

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
    if runtime.cuda_available():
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
    slices = {"position": {"stiffness": 3000, "damping": 100}, "rotation": {"stiffness": 50, "damping": 5}}
    arm = re.sub(r'type="prismatic"', 'type="fixed"', bare(PANDA))
    scenarios = {
        "Joint slice": Scenario(arm),
        "Hybrid": Scenario(arm, config={"links": {"panda_hand": slices}}),
    }
    timings = race({name: (scenario.pose_sim(1, 5000), 5000) for name, scenario in scenarios.items()})
    joints = timings["Joint slice"]
    rows = [[name, f"{t.median:.3g}", f"{joints.times_faster_than(t):.2f}×"] for name, t in timings.items()]
    table(["The Panda's 7 arm joints", "µs per step", "Cost"], rows)


def four_bar(_):
    """The bundled four-bar with its crank driven at 6 rad/s. MuJoCo closes it with a connect equality."""
    steps, sim = 5000, Simulator("four_bar")
    (closure,), crank = sim.model.extra_joints, sim.joint_names[0]
    sim.update({"joints": {crank: {"stiffness": 0, "damping": 0.5}}})
    spec = mujoco.MjSpec.from_string(bare(sim.model.urdf))
    spec.option.timestep, spec.option.integrator = TIME_STEP, mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
    equality = spec.add_equality(type=mujoco.mjtEq.mjEQ_CONNECT, objtype=mujoco.mjtObj.mjOBJ_BODY)
    equality.name1, equality.name2, equality.data[:3] = (
        closure.link1,
        closure.link2,
        closure.link1_from_joint[:3],
    )
    spec.add_actuator(target=crank, trntype=mujoco.mjtTrn.mjTRN_JOINT).set_to_velocity(kv=0.5)
    model, start, speeds = spec.compile(), sim.snapshot(), np.full((steps, 3), 6.0)
    data = mujoco.MjData(model)

    def ours():
        yield sim.restore(start)
        yield sim.rollout(0 * speeds, velocities=speeds).positions[0, -1]

    def theirs():
        yield
        yield mujoco.rollout.rollout(model, data, np.zeros(7), speeds[:, :1])[0][0, -1, 1:4]

    timings = race({"MuJoCo": (theirs, steps), "pose_sim": (ours, steps)})
    rows = [
        [name, f"{t.median:.3g}", f"{t.times_faster_than(timings['MuJoCo']):.3g}×", f"{t.positions[0]:.3f}"]
        for name, t in timings.items()
    ]
    table(["Four-bar", "µs per step", "Speed", "Crank after 5 s, rad"], rows)


def call_overhead(_):
    sim = Simulator(PANDA)

    def calls():
        yield
        for _ in range(5000):
            sim.step()
        yield None

    table(
        ["One Panda world", "µs"], [["`step()` from Python", f"{race({'': (calls, 5000)})[''].median:.1f}"]]
    )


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


_COLD_START = """
import json, sys, time, numpy, pose_sim
start = time.process_time()
sim = pose_sim.Simulator(sys.stdin.read())
sim.step()
ready = time.process_time()
sim.rollout(0.01 * numpy.sin(numpy.arange(10_000) / 300)[:, None] * numpy.ones(sim.num_dofs), record=())
megabytes = int(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0]) / 1024
print(json.dumps([ready - start, (time.process_time() - ready) * 100, megabytes]))
"""


def chains(_):
    rows = []
    for joints in (10, 100):
        with tempfile.TemporaryDirectory() as cache:
            options = {"input": chain(joints), "text": True, "env": os.environ | {"POSE_SIM_CACHE": cache}}
            cold, warm = (
                json.loads(subprocess.check_output([sys.executable, "-c", _COLD_START], **options))
                for _ in "12"
            )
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
                ptx.write_text(re.sub(r"^\.version .*", ".version 8.0", ptx.read_text(), flags=re.MULTILINE))
                command = ["ptxas", "--verbose", "--gpu-name=sm_90", ptx, "--output-file", os.devnull]
                report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
            patterns = (r"(\d+) registers", r"(\d+) bytes spill stores")
            rows.append([f"{robot}, {precision}", *(max(map(int, re.findall(p, report))) for p in patterns)])
    table(["sm_90", "Registers", "Bytes spilled"], rows)


PARTS = (
    against_peers,
    threads,
    hybrid,
    four_bar,
    call_overhead,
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
    gpu = (
        runtime.warp().get_device("cuda").name if runtime.cuda_available() else "no GPU: not measured on one"
    )
    lanes = Target.choose("cpu", "float64", 2).lanes
    print(f"{name[1] if name else processor()}; {lanes} float64 lanes; {gpu}\n")
    for part in arguments.only:
        parts[part](arguments)


if __name__ == "__main__":
    main()
