"""What planners and learners pay: rollouts, resets and derivatives. Prints the tables of docs/planning.md."""

import argparse
import subprocess
import sys
from pathlib import Path

import mujoco
import numpy as np
from peers import G1, PANDA, Scenario, bare
from timing import race, table

ROBOTS = {"Panda": PANDA, "Unitree G1": G1}
ROUNDS = 100
ROWS, SUBSTEPS = 25, 20
AGREEMENT = 0.05
"""MuJoCo's springs are explicit and ours implicit, which differs to first order in the step."""


def repeating(call, times=1, before=lambda: None):
    def run():
        before()
        yield
        for _ in range(times):
            call()
        yield None

    return run


def best(entries):
    """The least microseconds of each. Rounds are short, so that some escape whatever else is running."""
    return {name: min(timing.microseconds) for name, timing in race(entries, rounds=ROUNDS).items()}


def rollouts():
    rows = []
    for robot, path in ROBOTS.items():
        for worlds, precision in ((1, "float64"), (256, "float64"), (256, "float32")):
            times = rollout_times(Scenario(bare(path)), worlds, precision)
            bare_steps = times.pop("bare")
            costs = (f"{time / bare_steps:.2f}×" for time in times.values())
            rows.append([robot, f"{worlds}, {precision}", f"{bare_steps:.3g}", *costs])
    table(["", "Worlds", "Bare step, µs", "Link poses", "With `out=`", "No substeps"], rows)


def rollout_times(scenario, worlds, precision):
    """The bare steps are one call of `step`, which takes no table and records nothing."""
    sim = scenario.simulator(worlds=worlds, precision=precision, threads=1)
    count = ROWS * (8 if worlds == 1 else 1)
    steps, fine = count * SUBSTEPS, scenario.targets(worlds, count * SUBSTEPS)
    sim.set_state(fine[:, 0])
    coarse, fine = np.ascontiguousarray(fine[:, SUBSTEPS::SUBSTEPS]), np.ascontiguousarray(fine[:, 1:])
    start, options = sim.snapshot(), {"substeps": SUBSTEPS, "record": ("link_poses",)}
    out, every = sim.rollout(coarse, **options), sim.rollout(fine)
    calls = {
        "bare": lambda: sim.step(steps),
        "fresh": lambda: sim.rollout(coarse, **options),
        "reused": lambda: sim.rollout(coarse, **options, out=out),
        "every step": lambda: sim.rollout(fine, out=every),
    }
    return best(
        {
            name: (repeating(call, 1, lambda: sim.restore(start)), worlds * steps)
            for name, call in calls.items()
        }
    )


def resets():
    rows = []
    for worlds in (256, 4096):
        rows.append([f"{worlds:,}", *(f"{time:.3g}" for time in reset_times(worlds).values())])
    table(["Panda worlds, µs for 8 of them", "`reset`", "`set_state`", "`restore`", "A step of all"], rows)


def reset_times(worlds):
    sim = Scenario(bare(PANDA)).simulator(worlds=worlds, threads=1)
    mask, pose, snapshot = np.arange(worlds) % (worlds // 8) == 3, sim.positions[0], sim.snapshot([0])
    calls = (
        lambda: sim.reset(mask),
        lambda: sim.set_state(pose, worlds=mask),
        lambda: sim.restore(snapshot, mask),
        sim.step,
    )
    return best({index: (repeating(call, 5), 5) for index, call in enumerate(calls)})


def derivatives():
    times = derivative_times(Scenario(bare(PANDA)))
    rows = [[name, f"{time:.3g}", f"{times['MuJoCo, forward'] / time:.2g}×"] for name, time in times.items()]
    table(["A and B of the Panda", "µs per world", "Speed"], rows)


def derivative_times(scenario):
    (model, order), start = scenario.mujoco_model(), scenario.targets(256, 0)[:, 0]
    data, dofs = mujoco.MjData(model), model.nv
    data.qpos[order], data.qvel[:], data.ctrl[:] = start[0], 0.1, start[0]
    theirs = np.empty((2 * dofs, 2 * dofs)), np.empty((2 * dofs, dofs))

    def differences(centred):
        return repeating(
            lambda: mujoco.mjd_transitionFD(model, data, 1e-6, centred, *theirs, None, None), 20
        ), 20

    entries = {"MuJoCo, forward": differences(False), "MuJoCo, centred": differences(True)}
    for name, worlds, times in (("`linearize`, one world", 1, 100), ("`linearize`, 256 worlds", 256, 1)):
        sim = scenario.simulator(worlds=worlds, threads=1)
        sim.set_state(start[:worlds], 0.1)
        sim.reset_joint_targets(start[:worlds])
        entries[name] = repeating(sim.linearize, times), worlds * times
    times = best(entries)

    ours, state = sim.linearize(), [*order, *np.add(order, dofs)]
    expected = theirs[0][np.ix_(state, state)], theirs[1][state] / scenario.stiffness
    for name, found, other in zip("AB", ours, expected, strict=True):
        if (difference := np.abs(found[0] - other).max() / np.abs(other).max()) > AGREEMENT:
            sys.exit(f"Our {name} and MuJoCo's differ by {difference:.0%}.")
    return times


def mppi():
    subprocess.run([sys.executable, Path(__file__).parents[1] / "examples/push_box.py"], check=True)


PARTS = {part.__name__: part for part in (rollouts, resets, derivatives, mppi)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS)
    only = parser.parse_args().only
    for name in [only] if only else PARTS:
        PARTS[name]()
