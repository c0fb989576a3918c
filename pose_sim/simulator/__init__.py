"""The public Simulator, and its work on the host."""

from pose_sim.simulator.api import Simulator

__all__ = ["Simulator"]
