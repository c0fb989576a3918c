"""The least and the most energy that undriven robots have, as shares of what they began with."""

import logging
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

from physics.energy import kinetic, of_chain, shares, swinging, tumbling
from timing import table


def main():
    logging.getLogger("pose_sim").setLevel(logging.ERROR)
    cases = {
        "A tumbling box, for 300 s": (tumbling("0 0 0"), kinetic, 300),
        "The same, with its centre off its origin": (tumbling("0.1 0.05 0"), kinetic, 300),
        "A chain of 3 joints, for 60 s": (swinging(3), of_chain, 60),
        "A chain of 18": (swinging(18), of_chain, 60),
        "A chain of 18, at 10 ms": (swinging(18, 0.01), of_chain, 60),
    }
    rows = []
    for name, (sim, energy, duration) in cases.items():
        found = shares(sim, energy, duration)
        rows.append([name, f"{found.min():.4f}", f"{found.max():.4f}", sim.diagnostics().cut_steps])
    table(["", "Least", "Most", "Steps cut"], rows)


if __name__ == "__main__":
    main()
