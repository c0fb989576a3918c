"""The public Simulator, and its work on the host."""

from pose_sim.simulator.api import Simulator, batch_of

__all__ = ["Simulator", "batch_of"]
