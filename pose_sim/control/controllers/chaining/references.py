"""The reference interfaces of a chainable controller: what it is asked for, and by whom."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from pose_sim.control.ownership import Owner
from pose_sim.control.setpoints.spline import Setpoint, Spline
from pose_sim.rotations import Array


class Feed(NamedTuple):
    """One of a spline's columns, or a derivative of it. It is sampled when it is needed."""

    spline: Spline
    derivative: int
    column: int


class References:
    """Each is named `joint/interface`, and stands until it is written again. NaN is none."""

    def __init__(self, names: Iterable[str], joints: Mapping[str, str], wake: Callable[[], None]) -> None:
        """`joints` has the robot's joint behind each `joint`. `wake` is called before any is written."""
        self._sources: dict[str, float | Feed] = dict.fromkeys(names, math.nan)
        self.names, self.joints = tuple(self._sources), joints
        self._wake = wake
        self._owners: dict[str, Owner] = {}

    @property
    def serve_a_motion(self) -> bool:
        return any(owner.moves for owner in tuple(self._owners.values()))

    def at(self, time: float, names: Iterable[str] | None = None) -> Array:
        samples: dict[int, Setpoint] = {}
        values = []
        for name in self.names if names is None else names:
            source = self._sources.get(name, math.nan)
            if isinstance(source, Feed):
                if (key := id(source.spline)) not in samples:
                    samples[key] = source.spline.at(time)
                source = samples[key][source.derivative][source.column]
            values.append(source)
        return np.array(values, float)

    def write(self, sources: Mapping[str, float | Feed], owner: Owner | None = None) -> None:
        self._wake()
        self._displace(sources, "Its joints were taken by another goal.", spared=owner)
        self._sources.update(sources)
        if owner:
            self._owners.update(dict.fromkeys(sources, owner))

    def rest(self, names: Collection[str], time: float) -> None:
        """A position stays as it is at that time, and whatever else has a value becomes zero."""
        for name, value in zip(names, self.at(time, names).tolist(), strict=True):
            self._sources[name] = value if name.endswith("/position") or math.isnan(value) else 0.0

    def drop(self, reason: str) -> None:
        """The controller has lost its joints, and so have the goals that it served."""
        self._sources = dict.fromkeys(self.names, math.nan)
        self._displace(self.names, reason)

    def _displace(self, names: Iterable[str], reason: str, spared: Owner | None = None) -> None:
        for owner in dict.fromkeys(self._owners.pop(name, None) for name in names):
            if owner and owner is not spared:
                owner.displaced(reason)
