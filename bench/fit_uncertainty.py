"""Counts how often the truth is within two of `fit`'s stated uncertainties, on arms that Pinocchio simulates.

Each seed draws other gains, friction and a control loop, and an arm that differs from its URDF.
"""

import argparse
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from timing import table

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from calibration.hardware import misses


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--without", nargs="*", default=[], choices=["command", "velocity", "effort"])
    arguments, found = parser.parse_args(), defaultdict(list)
    for seed in range(arguments.seeds):
        for name, miss in misses(seed, *arguments.without).items():
            found[name.rpartition(".")[2]].append(miss)
    lines = []
    for key, own in (*found.items(), ("all", [miss for each in found.values() for miss in each])):
        errors, stated = np.abs(own).T
        shares = np.mean(errors <= 2 * stated), np.median(errors), np.median(stated)
        lines.append([key, str(len(own)), *(f"{share:.1%}" for share in shares)])
    table(["Value", "Fitted", "Within two uncertainties", "Median error", "Median uncertainty"], lines)


if __name__ == "__main__":
    main()
