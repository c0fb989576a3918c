"""Times rivals in turn, so that whatever else the machine is doing slows them alike."""

import statistics
import time
from dataclasses import dataclass

import numpy as np

ROUNDS = 15


@dataclass
class Timing:
    microseconds: list[float]
    """Per world-step, in each round."""
    positions: np.ndarray

    @property
    def median(self):
        return statistics.median(self.microseconds)

    def times_faster_than(self, other):
        return statistics.median(
            theirs / ours for ours, theirs in zip(self.microseconds, other.microseconds, strict=True)
        )


def race(entries, clock=time.process_time, rounds=ROUNDS):
    """`entries` maps a name to a runner and its number of world-steps. A first round warms up."""
    timings = {name: Timing([], np.empty(0)) for name in entries}
    for _ in range(1 + rounds):
        for name, (runner, world_steps) in entries.items():
            run = runner()
            next(run)
            start = clock()
            timings[name].positions = next(run)
            timings[name].microseconds.append((clock() - start) / world_steps * 1e6)
    for timing in timings.values():
        del timing.microseconds[0]
    return timings


def table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()
