"""Times this checkout beside another one, such as the last release, and compares their results.

    git worktree add ../release COMMIT && python bench/against.py ../release

Each runs in a process of its own, and they take turns.
"""

import argparse
import multiprocessing
import os
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

import numpy as np
from timing import table

ROUNDS = 101
COMPILING = "Compiling a chain of 100 joints"


def rows():
    """For each, what makes its runner, and its number of world-steps."""
    from peers import G1, PANDA, FourBar, Scenario, Simulator, bare, calls, panda_arm

    found = {}
    for robot, path in (("Panda", PANDA), ("Unitree G1", G1)):
        rollout = Scenario(bare(path)).pose_sim
        found[f"{robot}, one world"] = partial(rollout, 1, 8000), 8000
        for precision in ("float64", "float32"):
            runner = partial(rollout, 256, 500, precision=precision, threads=1)
            found[f"{robot}, 256 worlds, {precision}"] = runner, 256 * 500
    found["Hybrid"] = partial(panda_arm(hybrid=True).pose_sim, 1, 5000), 5000
    found["Four-bar"] = FourBar(5000).pose_sim, 5000
    found["`step()` from Python"] = lambda: calls(Simulator(PANDA).step, 5000), 5000
    return found


@cache
def prepared(name):
    make, world_steps = rows()[name]
    return make(), world_steps


def start(checkout):
    sys.path.insert(0, str(checkout))
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])  # Cores of a virtual machine differ in speed.


def names():
    return list(rows())


def measure(name):
    runner, world_steps = prepared(name)
    run = runner()
    next(run)
    began = time.process_time()
    positions = next(run)
    return (time.process_time() - began) / world_steps * 1e6, positions


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("other", type=Path)
    parser.add_argument("--only", default="", help="the rows whose names hold this")
    arguments = parser.parse_args()
    checkouts = Path(__file__).parents[1], arguments.other
    sides = [ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), start, (c,)) for c in checkouts]
    lines = []
    for name in (name for name in sides[0].submit(names).result() if arguments.only in name):
        rounds = [[side.submit(measure, name).result() for side in sides] for _ in range(ROUNDS)]
        times = np.array([[microseconds for microseconds, _ in pair] for pair in rounds])
        (_, ours), (_, theirs) = rounds[-1]
        ratio = statistics.median(times[:, 0] / times[:, 1])
        difference = "" if ours is None else f"{np.abs(ours - theirs).max():.0e}"
        lines.append(
            [name, *(f"{each:.3g}" for each in np.median(times, axis=0)), f"{ratio:.3f}", difference]
        )
    table(["Per world-step", "This, µs", "The other, µs", "Cost", "Differs by"], lines)
    if arguments.only in COMPILING:
        from speed import starts

        ours, theirs = (starts(100, 1, checkout)[0][0] for checkout in checkouts)
        row = [COMPILING, f"{ours:.1f}", f"{theirs:.1f}", f"{ours / theirs:.2f}"]
        table(["With a cold cache", "This, s", "The other, s", "Cost"], [row])


if __name__ == "__main__":
    main()
