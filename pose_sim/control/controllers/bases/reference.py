"""The twist that a base is asked for, for as long as that holds."""

from __future__ import annotations

from collections.abc import Callable

from pose_sim.control.controllers.bases.odometry import Twist
from pose_sim.control.controllers.bases.wiring import Wiring
from pose_sim.control.setpoints.spline import TIME_TOLERANCE
from pose_sim.errors import CommandError

_ROLL_CALL = 0.25  # Seconds between two looks for the sender of a command that has no timeout.


class Reference:
    def __init__(self, wiring: Wiring) -> None:
        self._timeout, self._once = wiring.timeout, wiring.lasts_one_cycle
        self._twist: Twist | None = None
        self._expiry = 0.0
        self._is_backed: Callable[[], bool] = lambda: True

    def set(
        self, twist: Twist, sent: float, now: float, is_backed: Callable[[], bool] = lambda: True
    ) -> None:
        """With no timeout, it holds for as long as `is_backed` says that its sender is there."""
        if self._timeout and now - sent > self._timeout + TIME_TOLERANCE:
            raise CommandError(
                f"Its stamp is {now - sent:.3g} s old, and the timeout is {self._timeout:g} s. "
                "Its sender must be on this node's clock: see publish_clock and use_sim_time."
            )
        self._twist, self._is_backed = twist, is_backed
        self._expiry = sent + self._timeout if self._timeout else now + _ROLL_CALL

    def clear(self) -> None:
        self._twist = None

    def take(self, now: float) -> Twist | None:
        if self._twist and not self._once and now > self._expiry + TIME_TOLERANCE:
            self._expiry = now + _ROLL_CALL
            if self._timeout or not self._is_backed():
                self.clear()
        twist = self._twist
        if self._once:
            self.clear()
        return twist
