"""Joint commands that bypass the hold: what they add to the setpoint, and when that runs out."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from pose_sim.control.setpoints.spline import TIME_TOLERANCE, Indices
from pose_sim.control.setpoints.track import Hold
from pose_sim.errors import CommandError
from pose_sim.model import Model
from pose_sim.rotations import Array


def spread(model: Model, names: Sequence[str], interface: str, values: Sequence[float] | Array) -> Array:
    """One value for each name, NaN where there is none.

    A short array is for the joints that have this command interface, or else for all but mimic followers.
    """
    if len(values) == len(names):
        return np.array(values, float)
    result = np.full(len(names), np.nan)
    if not len(values):
        return result
    joints = [model.joint.get(name) for name in names]
    declared = [joint is not None and interface in (joint.command_interfaces or ()) for joint in joints]
    leaders = [joint is None or joint.mimic is None for joint in joints]
    for listed in (declared, leaders):
        if sum(listed) == len(values):
            result[listed] = values
            return result
    raise CommandError(f"The message has {len(values)} values of {interface} for {len(names)} names.")


@dataclass(frozen=True, eq=False)
class Lease:
    """For how long a command lasts."""

    duration: float
    renewed: Callable[[], bool] | None = None
    """Asked when that time is up."""


class DirectCommands:
    """Per DoF: a target velocity and until when it holds, a feedforward effort, and the lease on both."""

    def __init__(self, size: int) -> None:
        self.efforts = np.zeros(size)
        self._velocities = np.zeros(size)
        self._until = np.full(size, math.inf)
        self._expiry = np.full(size, math.inf)
        self._leases = np.full(size, None)
        self._last_positions = np.zeros(size)
        self._last_times = np.full(size, -math.inf)

    @property
    def next_expiry(self) -> float:
        """Of a lease."""
        return float(min(self._expiry.tolist(), default=math.inf))

    def velocities(self, starts: Array) -> Array:
        """A row for each of the steps that start at these times."""
        return self._velocities * (starts[:, None] + TIME_TOLERANCE < self._until)

    def set(self, dofs: Indices, velocities: Array, efforts: Array | float, until: Array | float) -> None:
        self._velocities[dofs], self.efforts[dofs] = velocities, efforts
        self._until[dofs], self._expiry[dofs] = until, math.inf

    def lease(self, dofs: Indices, lease: Lease, now: float) -> None:
        self._leases[dofs], self._expiry[dofs] = lease, now + lease.duration

    def clear(self, dofs: Indices) -> None:
        self._velocities[dofs] = self.efforts[dofs] = 0.0
        self._expiry[dofs], self._last_times[dofs] = math.inf, -math.inf

    def lapse(self, now: float) -> Indices:
        """Ends the velocities whose lease is up, and returns their DoFs."""
        due = self._expiry <= now + TIME_TOLERANCE
        for lease in set(self._leases[due]):
            if lease.renewed and lease.renewed():
                renewed = due & (self._leases == lease)
                self._expiry[renewed], due[renewed] = now + lease.duration, False
        dofs = np.flatnonzero(due)
        self._velocities[dofs], self._expiry[dofs] = 0.0, math.inf
        return dofs

    def travel_left(self, dofs: Indices, now: float, horizon: float) -> Array:
        """How far the velocities that end within the horizon have yet to go."""
        left: Array = self._until[dofs] - now
        left[(left < 0) | (left > horizon)] = 0.0
        return self._velocities[dofs] * left

    def implied_motion(self, dofs: Indices, positions: Array, time: float, hold: Hold) -> tuple[Array, Array]:
        """The velocity that a stream of positions implies, and for how long. A lone one implies none."""
        interval = time - self._last_times[dofs]
        change = positions - self._last_positions[dofs]
        self._last_positions[dofs], self._last_times[dofs] = positions, time
        streaming = (interval > TIME_TOLERANCE) & (interval <= hold.gap) & np.isfinite(change)
        interval = np.where(streaming, np.maximum(interval, hold.time_step), math.inf)
        # However long the timeout, a stream that has gone silent must not pull the joint off its position.
        return np.where(streaming, change, 0.0) / interval, np.minimum(hold.timeout(interval), 1.5 * interval)

    def continue_stream(self, dofs: Indices, positions: Array, time: float, now: float, hold: Hold) -> bool:
        """Sets the implied motion, provided that all these DoFs are in one stream."""
        last = set(self._last_times[dofs].tolist())
        if len(last) != 1 or not TIME_TOLERANCE < (interval := time - last.pop()) <= hold.gap:
            return False
        if not math.isfinite(sum((change := positions - self._last_positions[dofs]).tolist())):
            return False
        interval = max(interval, hold.time_step)
        self._last_positions[dofs], self._last_times[dofs] = positions, time
        self.set(dofs, change / interval, 0.0, now + min(float(hold.timeout(interval)), 1.5 * interval))
        return True
