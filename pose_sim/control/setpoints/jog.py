"""A pose that moves at a twist for a while."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from pose_sim.control.setpoints.spline import DEGREE, POSES, Spline
from pose_sim.rotations import Array

_REIN = np.array([[0.025], [0.125]])  # The metres and radians of lead from which it slows down.


@dataclass(frozen=True)
class Jog:
    twist: Array
    """In the world's axes, at the pose's own origin."""
    start: float
    end: float

    def after(self, spline: Spline, now: float) -> Spline:
        """The spline until this starts, and then this from there. It rests where it ends."""
        return spline.then(self._line(spline.at(self.start).position), now)

    def reined(self, spline: Spline, pose: Array, now: float) -> Spline:
        """The spline from now on: slower, down to a halt, while it runs away from a link at this pose."""
        if now < self.start:
            return spline
        present, twist, _ = spline.at(now)
        ahead = POSES.difference(present, pose).reshape(2, 3) / _REIN
        runs_away = np.vdot(ahead, self.twist.reshape(2, 3) / _REIN) > 0
        pace = float(np.clip(2 - np.linalg.norm(ahead), 0, 1)) if runs_away else 1.0
        wanted = Jog(pace * self.twist, now, self.end)
        return spline if np.array_equal(twist, wanted.twist) else wanted._line(present)

    def _line(self, pose: Array) -> Spline:
        rates = np.zeros((2, DEGREE, 6))
        rates[0, 0] = self.twist
        last = POSES.add(pose, self.twist * (self.end - self.start)) if self.end < math.inf else pose
        return Spline(np.array([self.start, self.end]), np.array([pose, last]), rates, POSES)
