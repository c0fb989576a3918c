"""Loads real robots with no configuration, lets each rest for 3 s, and shows how far it moved.

    python bench/all_robots.py           # every URDF of example-robot-data
    python bench/all_robots.py FILE...

A joint whose drive is at its effort limit may give way, so a robot with one only has to stay finite.
The status is 1 if any robot fails.
"""

import argparse
import importlib.metadata
import logging
import sys
import time
from pathlib import Path

import numpy as np

import pose_sim

REST = 3.0  # s
SAG = 1e-3  # rad or m: what automatic gains promise.
WITHOUT_LINKS = "ur3.urdf"


def example_robots() -> list[Path]:
    files = importlib.metadata.files("example-robot-data") or []
    return sorted(
        Path(file.locate()) for file in files if file.suffix == ".urdf" and file.name != WITHOUT_LINKS
    )


def rest(path: Path) -> tuple[bool, str]:
    """Whether a robot rests, and the figures that say so."""
    sim = pose_sim.Simulator(path, device="cpu")
    start = sim.positions
    sim.step(round(REST / sim.time_step))
    driven = np.zeros(sim.num_dofs, bool)
    for name in sim.automatic_joints:
        driven[sim.dofs(name)] = True
    sag = np.abs(sim.positions - start)[0, driven].max(initial=0)
    speed = np.abs(sim.velocities)[0, driven].max(initial=0)
    found = sim.diagnostics()
    finite = np.isfinite(sim.positions).all() and not found.halted_worlds
    figures = (
        f"{sim.num_dofs:3} DoFs  moved {sag:7.1e}  speed {speed:7.1e}  unconverged {found.unconverged_steps}"
    )
    if found.saturated_joints:
        figures += f"  too weak: {', '.join(found.saturated_joints)}"
    return bool(finite and (sag < SAG or found.saturated_joints)), figures


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("files", nargs="*", type=Path)
    paths = parser.parse_args().files or example_robots()
    logging.getLogger("pose_sim").setLevel(logging.ERROR)
    rested = 0
    for path in paths:
        began = time.process_time()
        try:
            passed, figures = rest(path)
        except pose_sim.PoseSimError as error:
            passed, figures = False, str(error)
        rested += passed
        print(
            f"{'ok' if passed else 'FAIL':4} {path.name:36} {time.process_time() - began:5.1f} s {figures}",
            flush=True,
        )
    print(f"{rested} of {len(paths)} robots rest.")
    return int(rested < len(paths))


if __name__ == "__main__":
    sys.exit(main())
