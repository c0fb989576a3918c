"""The setpoint of every DoF over time."""

from collections.abc import Callable

import numpy as np

from pose_sim.control.setpoints.spline import Indices, Part, Setpoint, Spline
from pose_sim.control.setpoints.track import Hold, Samples, Track
from pose_sim.rotations import Array


class Schedule:
    """DoFs that were commanded together share a track, so that NumPy evaluates them in one go.

    Those that hold a position need none, which keeps a fast stream of direct commands cheap.
    """

    def __init__(self, positions: Array) -> None:
        self._size = len(positions)
        self._held, self._is_held = np.array(positions, float), np.ones(self._size, bool)
        self._groups: list[tuple[Indices, Track]] = []

    def queued(self, before: float) -> int:
        """The most samples that any DoF holds for earlier times."""
        return max((track.queued(before) for _, track in self._groups), default=0)

    def evaluate(self, times: Array) -> Setpoint:
        """Arrays of shape (times, DoFs)."""
        table = np.zeros((3, len(times), self._size))
        table[0] = self._held
        for dofs, track in self._groups:
            table[:, :, dofs] = track.spline.evaluate(times)
        return Setpoint(*table)

    def hold(self, dofs: Indices, positions: Array) -> None:
        """In place of all that these DoFs had."""
        self._held[dofs], self._is_held[dofs] = positions, True
        kept = ((members, track, ~self._is_held[members]) for members, track in self._groups)
        self._groups = [
            (members, track) if stays.all() else (members[stays], track.columns(np.flatnonzero(stays)))
            for members, track, stays in kept
            if stays.any()
        ]

    def follow(self, dofs: Indices, spline: Spline, now: float) -> None:
        """From its first knot on, the spline's columns replace what these DoFs had."""
        self._change(dofs, now, lambda track, part: Track.along(track.spline.then(spline.columns(part), now)))

    def sample(self, dofs: Indices, samples: Samples, now: float, hold: Hold) -> tuple[Array, Array]:
        """Returns how far a stream's new sample has moved the setpoint, and its interval in whole steps."""
        corrections, intervals = np.zeros((2, len(dofs)))

        def change(track: Track, part: Part) -> Track:
            new = track.sampled(samples.columns(part), now, hold)
            if new.interval < np.inf:
                corrections[part] = new.spline.origins[0] - track.spline.at(now).position
            intervals[part] = max(round(new.interval / hold.time_step, 0), 1) * hold.time_step
            return new

        self._change(dofs, now, change)
        return corrections, intervals

    def _change(self, dofs: Indices, now: float, change: Callable[[Track, Part], Track]) -> None:
        """Calls `change` with each track of these DoFs, and with where its columns are among them."""
        if len(self._groups) == 1 and self._groups[0][0].tolist() == dofs.tolist():  # As in a stream.
            self._groups = [(dofs, change(self._groups[0][1], slice(None)))]
            return
        place = np.full(self._size, -1)
        place[dofs] = np.arange(len(dofs))
        groups, untouched, changed = self._groups, [], []
        if len(held := dofs[self._is_held[dofs]]):
            groups = [*groups, (held, Track.along(Spline.constant(now, self._held[held])))]
        for members, track in groups:
            part = place[members]
            if part.max(initial=-1) < 0:
                untouched.append((members, track))
            elif part.min() >= 0:
                changed.append((members, change(track, part)))
            else:
                named, others = np.flatnonzero(part >= 0), np.flatnonzero(part < 0)
                untouched.append((members[others], track.columns(others)))
                changed.append((members[named], change(track.columns(named), part[named])))
        self._groups, self._is_held[dofs] = untouched + _merged(changed), False


def _merged(groups: list[tuple[Indices, Track]]) -> list[tuple[Indices, Track]]:
    """One group in place of several, once their tracks have the same times."""
    if len(groups) < 2:
        return groups
    members, tracks = zip(*groups, strict=True)
    knots, times = tracks[0].spline.knots, tracks[0].times
    if not all(
        np.array_equal(each.spline.knots, knots) and np.array_equal(each.times, times) for each in tracks
    ):
        return groups
    origins = np.hstack([track.spline.origins for track in tracks])
    rates = np.dstack([track.spline.rates for track in tracks])
    values = np.hstack([track.values for track in tracks])
    return [(np.concatenate(members), Track(Spline(knots, origins, rates), times, values))]
