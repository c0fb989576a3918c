"""Contact beside default MuJoCo: its speed, its accuracy, and how its cost grows."""

import argparse
import logging
import os
import pickle
import subprocess
import sys
import tempfile
import tracemalloc
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

import mujoco_scene
from contact import accuracy, real_robots, scene, scenes
from contact_races import RACES, difference
from timing import race, table

BATCHES = ("one", "float64", "float32")


class Ours:
    """Whole rollouts on one thread, a simulator to each group of scenes. They record the whole state."""

    def __init__(self, groups, **options):
        self.sims = [scene.build(*group, threads=1, device="cpu", **options) for group in groups]
        self.starts = [sim.snapshot() for sim in self.sims]
        self.calls = [
            scene.commands(sim, group) | {"record": (*scene.recorded(sim), "velocities"), "out": None}
            for sim, group in zip(self.sims, groups, strict=True)
        ]
        self.world_steps = sum(each.steps for group in groups for each in group)

    def run(self):
        for sim, start in zip(self.sims, self.starts, strict=True):
            sim.restore(start)
        yield
        for sim, call in zip(self.sims, self.calls, strict=True):
            call["out"] = sim.rollout(**call)
        yield None

    def motions(self):
        results = zip(self.sims, self.calls, strict=True)
        return [motion for sim, call in results for motion in scene.motions(sim, call["out"])]

    def unconverged_steps(self):
        return sum(sim.diagnostics().unconverged_steps for sim in self.sims)


class Theirs:
    def __init__(self, worlds):
        self.peers = [mujoco_scene.MujocoScene(each) for each in worlds]
        self.world_steps = sum(each.steps for each in worlds)

    def run(self):
        yield
        for peer in self.peers:
            peer.run()
        yield None

    def motions(self):
        return [peer.motion() for peer in self.peers]


def in_turn(rivals, rounds):
    return race({name: (rival.run, rival.world_steps) for name, rival in rivals.items()}, rounds=rounds)


def disagreements(contest, label, ours, theirs):
    if failed := [world for world, motion in enumerate(ours) if not contest.succeeded(motion)]:
        yield f"{label}: it went wrong in the worlds {failed}."
    for check in contest.checks:
        if not (apart := difference(check, ours, theirs)) <= check.tolerance:
            yield f"{label}: {check.title} is {apart:.2g} off MuJoCo's, over {check.tolerance}."


def speed(arguments):
    """MuJoCo and single worlds run the first few of the batch's worlds."""
    faults = []
    for contest in (RACES[name] for name in arguments.scenes):
        many = arguments.worlds if set(arguments.batches) - {"one"} else 0
        worlds = [contest.scene(seed) for seed in range(max(many, arguments.sample))]
        sample = worlds[: arguments.sample]
        rivals = {"MuJoCo": Theirs(sample)} | {
            name: Ours([[each] for each in sample])
            if name == "one"
            else Ours([worlds[:many]], precision=name)
            for name in arguments.batches
        }
        timings, theirs = in_turn(rivals, arguments.rounds), rivals["MuJoCo"].motions()
        rows = [["MuJoCo", f"{timings['MuJoCo'].median:.3g}", "1×", *[""] * (3 + len(contest.checks))]]
        for name in arguments.batches:
            title = "One world" if name == "one" else f"{many} worlds, {name}"
            floor, aim = (bounds[BATCHES.index(name)] for bounds in (contest.floors, contest.aims))
            ratio, ours = timings[name].times_faster_than(timings["MuJoCo"]), rivals[name].motions()
            speeds = f"{timings[name].median:.3g}", f"{ratio:.3g}×", verdict(floor, ratio >= floor), aim
            apart = (f"{difference(check, ours, theirs):.1g}" for check in contest.checks)
            rows.append([title, *speeds, rivals[name].unconverged_steps(), *apart])
            faults += disagreements(contest, f"{contest.title}, {title.lower()}", ours, theirs)
        checks = (f"Differs in {check.title}" for check in contest.checks)
        table([contest.title, "µs per world-step", "Speed", "Floor", "Aim", "Unconverged", *checks], rows)
    return faults


def verdict(floor, met):
    return f"{floor:g}" if met else f"{floor:g}: MISSED"


def scaling(arguments):
    """Memory is the most that Python and NumPy hold in building and stepping, with the kernel loaded."""
    scene.build(scenes.scattered(1)).step()
    rivals, peaks = {}, {}
    for count in arguments.objects:
        floor = scenes.scattered(count)
        tracemalloc.start()
        scene.build(floor).step(floor.steps)
        peaks[count] = tracemalloc.get_traced_memory()[1] / 1e3
        tracemalloc.stop()
        rivals |= {count: Ours([[floor]]), ("MuJoCo", count): Theirs([floor])}
    timings, rows = in_turn(rivals, arguments.rounds), []
    for count, peak in peaks.items():
        ours, theirs = timings[count], timings["MuJoCo", count]
        times = f"{ours.median:.3g}", f"{ours.median / count:.2g}", f"{ours.times_faster_than(theirs):.2g}×"
        rows.append([count, *times, f"{peak:,.0f}", f"{peak / count:.1f}"])
    table(["Objects on the ground", "µs per step", "Each", "Speed", "Peak kB", "Each"], rows)


# The compiler is a process of its own, so a start is on wall time. It counts importing pose_sim.
_START = """
import pickle, sys, time
robot, config = pickle.load(sys.stdin.buffer)
start = time.perf_counter()
import pose_sim
pose_sim.Simulator(robot, config).step()
print(time.perf_counter() - start)
"""


def cold_start(_):
    pick, floor = real_robots.unedited_pick(0), 15
    with tempfile.TemporaryDirectory() as cache:
        options = {
            "input": pickle.dumps((pick.robot, pick.config)),
            "env": os.environ | {"POSE_SIM_CACHE": cache},
        }
        cold, warm = (float(subprocess.check_output([sys.executable, "-c", _START], **options)) for _ in "12")
    row = ["The Panda, a table and a cube", f"{cold:.1f}", verdict(floor, cold <= floor), f"{warm:.1f}"]
    table(["To the first step", "Cold cache, s", "Floor", "Warm, s"], [row])


def closed_forms(_):
    def play(one):
        return scene.play(one, unconverged=one.steps)

    fast = accuracy.Row("The same at 10 m/s", lambda play: accuracy.tunnelling(play, 10), 10, 0)
    rows = []
    for row in accuracy.ROWS:
        for each in (row, fast) if row.measure is accuracy.tunnelling else (row,):
            ours, theirs = each.measure(play), each.measure(mujoco_scene.play)
            floor = "" if each is fast else verdict(each.floor, ours <= each.floor)
            rows.append([each.title, f"{theirs:.2g}", f"{ours:.2g}", floor, f"{each.aim:g}"])
    table(["", "MuJoCo", "pose_sim", "Floor", "Aim"], rows)


def positive(text):
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it must be 1 or more")
    return int(text)


def main():
    parts = {part.__name__: part for part in (speed, scaling, cold_start, closed_forms)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--scenes", nargs="+", choices=RACES, default=list(RACES))
    parser.add_argument("--batches", nargs="+", choices=BATCHES, default=list(BATCHES))
    parser.add_argument("--worlds", type=positive, default=256, help="in a batch")
    parser.add_argument(
        "--sample", type=positive, default=8, help="how many of them also run alone, and in MuJoCo"
    )
    parser.add_argument("--rounds", type=positive, default=5)
    parser.add_argument("--objects", nargs="+", type=positive, default=[20, 50, 100, 200], help="for scaling")
    arguments = parser.parse_args()
    logging.getLogger("pose_sim").setLevel(logging.ERROR)
    faults = [fault for part in arguments.only for fault in parts[part](arguments) or ()]
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
