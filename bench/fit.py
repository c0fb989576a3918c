"""Times `pose_sim compare` and `pose_sim fit` on logs of the bundled 7-joint arm, as a user runs them.

The logs are the simulator's own, with hidden values and noise, at 500 Hz. The first fit starts with an empty
kernel cache; the other runs reuse it. With --against, another checkout's fit takes turns with this one's.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from pose_sim.calibration.excitation import excitation
from pose_sim.calibration.simulate import simulate
from pose_sim.model import load_model
from pose_sim.recordings.csv_log import format_csv
from pose_sim.recordings.log import Signal

HERE = Path(__file__).resolve().parents[1]
NOISE = {"position": 5e-5, "velocity": 5e-3, "effort": 0.05}
TYPICAL = {"stiffness": 800, "damping": 40, "armature": 0.3, "passive_damping": 2.0, "friction": 1.5}
HIDDEN = {
    f"joint{index + 1}": {key: size * value for key, value in TYPICAL.items()}
    for index, size in enumerate([1, 1.2, 0.8, 0.7, 0.3, 0.25, 0.15])
}


def record(path: Path, seconds: float) -> None:
    model = load_model(
        "arm", {"controller": {"mode": "explicit", "rate": 500, "delay": 0.01}, "joints": HIDDEN}
    )
    log, random = simulate(model, excitation(model, seconds, 500, 0.5, seed=0).log), np.random.default_rng(0)
    signals = {
        (joint, quantity): Signal(
            own.times, own.values + random.normal(0, NOISE.get(quantity, 0), len(own.times))
        )
        for (joint, quantity), own in log.signals.items()
        if joint in HIDDEN
    }
    path.write_text(format_csv(replace(log, signals=signals)))


def measure(title: str, words: list[object], cache: Path, checkout: Path = HERE) -> tuple[float, float]:
    """Seconds on the clock, and of CPU time."""
    started = time.perf_counter()
    environment = {**os.environ, "POSE_SIM_CACHE": str(cache), "PYTHONPATH": str(checkout)}
    argv = [sys.executable, "-m", "pose_sim", *map(str, words)]
    process = subprocess.Popen(
        argv, cwd=checkout, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(argv)} failed.")
    wall, cpu = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    print(f"{title:<36} {wall:6.1f} s  {cpu:6.1f} s of CPU  {usage.ru_maxrss / 1024:6.0f} MB", flush=True)
    return wall, cpu


def race(fit: list[object], cache: Path, other: Path, rounds: int) -> None:
    measure("The other fit, compiling", fit, cache, other)
    pairs = [
        (measure("The other fit", fit, cache, other), measure("This fit", fit, cache)) for _ in range(rounds)
    ]
    wall, cpu = np.median([np.divide(ours, theirs) for theirs, ours in pairs], axis=0)
    print(f"This fit takes {wall:.2f} of the other's time, and {cpu:.2f} of its CPU time.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, nargs="+", default=[60, 600], help="the logs' lengths")
    parser.add_argument("--against", metavar="CHECKOUT", type=Path, help="such as that of the last release")
    parser.add_argument("--rounds", type=int, default=3, help="of that race")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        log, fitted, cache = (Path(name, file) for file in ("log.csv", "fitted.yaml", "cache"))
        for index, seconds in enumerate(arguments.seconds):
            # In a process of its own: a child's peak memory starts from its parent's.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(record, log, seconds).result()
            fit, compare = (
                ["fit", "arm", log, "--output", fitted],
                ["compare", "arm", log, "--config", fitted],
            )
            if index == 0:
                measure(f"fit {seconds:g} s, compiling", fit, cache)
            measure(f"fit {seconds:g} s", fit, cache)
            if arguments.against:
                race(fit, cache, arguments.against.resolve(), arguments.rounds)
            measure(f"compare {seconds:g} s", compare, cache)
            measure(
                f"compare {seconds:g} s, with a report",
                [*compare, "--report", Path(name, "report.html")],
                cache,
            )
            joints = load_model("arm", fitted).settings.joints
            worst = max(
                abs(getattr(joints[joint], key) / value - 1)
                for joint, own in HIDDEN.items()
                for key, value in own.items()
            )
            print(f"The worst of the {len(HIDDEN) * len(TYPICAL)} hidden values is off by {worst:.1%}.\n")


if __name__ == "__main__":
    main()
