"""How simulation time, the steady clock and ROS stamps map onto one another."""

import time
from dataclasses import dataclass

from pose_sim.errors import CommandError

_DAY = 86_400.0
_JUMP = 1_000_000  # Nanoseconds by which the wall clock must move against the steady one to have jumped.


@dataclass(frozen=True)
class Pace:
    publish_rate: float = 100.0
    real_time_factor: float = 1.0  # 0: as fast as possible.
    publish_clock: bool = False
    start_paused: bool = False
    lockstep: bool = False
    lockstep_timeout: float = 1.0  # 0: never.
    clock_lag: float = 0.0


class Clock:
    """Ties simulation time to the steady clock, so that a jump of the wall clock moves only the stamps."""

    def __init__(self, *, simulated_stamps: bool) -> None:
        self._simulated_stamps = simulated_stamps
        self._wall_less_steady = time.time_ns() - time.monotonic_ns()
        self.anchor(0.0, 0.0)

    def anchor(self, now: float, rate: float) -> None:
        """From this moment, simulation time runs from `now` at `rate`. At 0 it is tied to nothing."""
        self._origin, self._steady_origin, self._rate = now, time.monotonic(), rate

    @property
    def paced(self) -> bool:
        return self._rate > 0

    def due(self, simulation_time: float) -> float:
        """The steady time at which a paced simulation gets there."""
        return self._steady_origin + (simulation_time - self._origin) / self._rate

    def simulation_time(self, steady: float, now: float) -> float:
        """Whatever happened during time that was given up happened when it ended."""
        return self._origin + max(steady - self._steady_origin, 0.0) * self._rate if self._rate else now

    def stamp(self, now: float) -> int:
        """In nanoseconds, the stamp of the present state."""
        if self._simulated_stamps:
            return round(now * 1e9)
        return round((self.due(now) if self._rate else time.monotonic()) * 1e9) + self._wall_offset()

    def time_of(self, stamp: int, now: float) -> float:
        """The simulation time of a stamp."""
        if self._simulated_stamps:
            simulation_time = stamp / 1e9
        else:
            simulation_time = now + (stamp - self.stamp(now)) / 1e9 * (self._rate or 1.0)
        if simulation_time > now + _DAY:
            clock = (
                "simulation time: set use_sim_time on the sender" if self._simulated_stamps else "wall time"
            )
            raise CommandError(f"The stamp is more than a day ahead. Stamps here are {clock}.")
        return simulation_time

    def _wall_offset(self) -> int:
        """Kept until the wall clock jumps, so that stamps are as evenly spaced as the steps."""
        before, wall, after = time.monotonic_ns(), time.time_ns(), time.monotonic_ns()
        if not wall - after - _JUMP < self._wall_less_steady < wall - before + _JUMP:
            self._wall_less_steady = wall - (before + after) // 2
        return self._wall_less_steady
