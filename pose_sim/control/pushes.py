"""Pushes from outside, which turn with their links and lapse."""

import heapq
import itertools
import math
from functools import partial

import numpy as np

from pose_sim import rotations
from pose_sim.control.commander import Commander, require_room
from pose_sim.control.pull import allow_pushes, can_be_pushed, compile_pushes
from pose_sim.control.setpoints.spline import TIME_TOLERANCE
from pose_sim.rotations import Array

RATE = 1000.0
"""How often, in Hz, `renew` is to be called."""

_NOTICE = 0.05  # Seconds ahead of a push from which `renew` is asked for: longer than any tick.


class Pushes:
    """One on each link, the newest. Only the commander's thread may call it."""

    def __init__(self, commander: Commander) -> None:
        self._commander, self._sim = commander, commander.sim
        self._waiting: list[tuple[float, int, str, Array]] = []
        self._order = itertools.count()
        self._acting: dict[str, tuple[Array, float]] = {}
        """Each link's wrench, and when it lapses."""
        self._compiling = False

    def push(self, link: str, wrench: Array, time: float) -> None:
        """In the link's axes and at its origin, from `time` or from now, for `command_timeout`."""
        require_room(len(self._waiting))
        heapq.heappush(self._waiting, (time, next(self._order), link, wrench))
        if not (can_be_pushed(self._sim) or self._compiling):
            self._commander.when_compiled(partial(compile_pushes, self._sim), self._compiled)
            self._compiling = True
        if time <= self._commander.time + TIME_TOLERANCE:
            self.renew()

    def busy(self) -> bool:
        """Whether `renew` has anything to do."""
        notice = max(_NOTICE, 2 * self._sim.time_step)
        return bool(self._acting or (self._waiting and self._waiting[0][0] <= self._commander.time + notice))

    def renew(self) -> None:
        """Starts and ends what is due, and gives the rest their links' present axes."""
        if not can_be_pushed(self._sim):
            return
        now = self._commander.time
        while self._waiting and self._waiting[0][0] <= now + TIME_TOLERANCE:
            *_, link, wrench = heapq.heappop(self._waiting)
            self._acting[link] = wrench, now + (self._commander.command_timeout or math.inf)
        for link, (wrench, end) in list(self._acting.items()):
            in_world = rotations.rotate(self._sim.link_pose(link)[0, 3:], wrench.reshape(2, 3)).ravel()
            if end <= now + TIME_TOLERANCE or not wrench.any():
                del self._acting[link]
                in_world = np.zeros(6)
            self._sim.set_wrench(link, in_world)

    def forget(self) -> None:
        """After a reset, which has taken them off the links."""
        self._waiting.clear()
        self._acting.clear()

    def _compiled(self) -> None:
        allow_pushes(self._sim)
        self.renew()
