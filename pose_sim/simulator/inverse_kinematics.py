"""Inverse kinematics: which descents are made, side by side in lanes, and whose end is the answer."""

from __future__ import annotations

import math
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pose_sim.analysis.arrays import Array, finite, normalised, per_world, stacked
from pose_sim.analysis.assembly import attached_loops
from pose_sim.analysis.chain import Chain
from pose_sim.analysis.mechanism import Mechanism
from pose_sim.compiler.engine import Engine
from pose_sim.compiler.kernels import kernel
from pose_sim.compiler.routine import Routine
from pose_sim.compiler.target import Target
from pose_sim.dynamics import inverse_kinematics as descent
from pose_sim.dynamics.inverse_kinematics import Manner
from pose_sim.dynamics.multibody.tree import Tree
from pose_sim.dynamics.world import UNLIMITED
from pose_sim.errors import CommandError

TOLERANCE = np.array([1e-4, 1e-3])
"""Within so many metres and radians, a link has reached its target."""
NEAR = 1.0
"""A solution within this distance of the seed, over all joints, is not compared with others."""
RESTARTS = (8, 8, 16, 32, 64, 128)
"""In each round. A pose that has been reached takes no part in the next."""

_FIRST_SPREAD = 0.6
"""The share of each range, around the seed, that the first round starts from."""
_CLOSE = 0.01
"""A restart that ends within so many metres has very likely a solution beside it."""
_FARTHEST_SEED = 1e9
"""Beyond it, the rounding of an angle comes near the tolerance."""
_AT_ONCE = 256
"""Poses. That bounds the memory, and the time in which Ctrl-C is not heard."""
_ROUTINE = Routine(
    descent.descend,
    "inverse kinematics",
    descent.descend,
    {descent.MANNER: descent.MANNER.width},
    descent.TABLES,
)
_PATIENT = Manner(passes=200, least_gain=1e-7)
_HASTY = Manner(passes=12, least_gain=0.05, enough=_CLOSE / 2, damping=0.3)
_BRISK = Manner(passes=25, least_gain=0.02, enough=1e-6, damping=0.3)
_HOMEWARD = Manner(passes=20, least_gain=1e-3, pull=1e-3)


@dataclass(frozen=True)
class IkResult:
    positions: Array
    """(N, num_dofs)."""
    reached: Array
    """(N,): whether every link is within 0.1 mm and 1 mrad of its target."""
    position_errors: Array
    """(N, links), in the order of the targets."""
    rotation_errors: Array
    """Likewise. 0 for a position alone."""


def checked_targets(
    mechanism: Mechanism, targets: Mapping[str, ArrayLike], rows: int | None
) -> dict[str, Array]:
    """Each as (rows or 1, 3 or 7). With None for rows, any one number of them will do."""
    if not isinstance(targets, Mapping) or not targets:
        given = "an empty one" if isinstance(targets, Mapping) else f"a {type(targets).__name__}"
        raise CommandError(f"Link targets are a mapping from link names to poses, not {given}.")
    checked = {}
    for link, target in targets.items():
        mechanism.check_link(link)
        name = f"The target of {link!r}"
        values = finite(target, name)
        if values.shape[-1:] not in ((3,), (7,)):
            raise CommandError(
                f"{name} has shape {values.shape}. A pose is 7 numbers, and a position alone is 3."
            )
        values = per_world(values, name, rows, values.shape[-1])
        if np.abs(values[:, :3]).max(initial=0) > UNLIMITED:
            raise CommandError(f"{name} is beyond the limit of {UNLIMITED:g} m.")
        checked[link] = normalised(values, name) if values.shape[1] == 7 else values
        rows = rows if len(values) == 1 else len(values)
    return checked


class InverseKinematics:
    """On the host in float64. Any thread may ask."""

    def __init__(self, mechanism: Mechanism) -> None:
        self._lock, self._descents = threading.Lock(), lru_cache(32)(partial(_Descents, mechanism.tree))
        self.use(mechanism)

    def use(self, mechanism: Mechanism) -> None:
        """The same robot with other settings."""
        self._mechanism = mechanism
        self._limits: tuple[Array, Array] | None = None

    @staticmethod
    def prepare() -> None:
        """Compiles the one kernel, which serves every robot and link."""
        kernel(_ROUTINE, _target())

    @property
    def limits(self) -> tuple[Array, Array]:
        """Each as (worlds or 1, DoFs). A rotation vector has none."""
        if self._limits is None:
            lower, upper = (
                stacked(self._mechanism.model.per_dof(f"{end}_limit")) for end in ("lower", "upper")
            )
            for ball in self._mechanism.tree.balls:
                lower[:, ball], upper[:, ball] = -math.inf, math.inf
            self._limits = lower, upper
        return self._limits

    def solve(
        self,
        targets: Mapping[str, Array],
        seed: Array,
        bounds: tuple[Array, Array] | None = None,
    ) -> IkResult:
        """For `checked_targets`, with a seed and bounds of (N or 1, DoFs). The bounds replace the `limits`.

        They act only on the joints that carry the links, and the seed may be outside them.
        """
        links = tuple(targets)
        if np.abs(seed).max(initial=0) > _FARTHEST_SEED:
            raise CommandError(f"The seed is beyond the limit of {_FARTHEST_SEED:g}.")
        with self._lock:
            descents = self._descents(links)
            self._refuse_loops(descents.chain, links)
            tasks = _tasks(descents.chain, targets, seed, bounds or self.limits)
            parts = [
                descents.search(tasks.of(slice(first, first + _AT_ONCE)))
                for first in range(0, max(len(tasks.seed), 1), _AT_ONCE)
            ]
        ends = _Ends(*map(np.concatenate, zip(*parts, strict=True)))
        positions = descents.chain.positions(ends.unknowns, seed)
        return IkResult(positions, ends.reached, ends.misses[..., 0], ends.misses[..., 1])

    def _refuse_loops(self, chain: Chain, links: tuple[str, ...]) -> None:
        for loop in attached_loops(self._mechanism):
            if joints := chain.joints_in(loop):
                raise CommandError(
                    f"Inverse kinematics cannot keep the extra joint {loop.joint.name!r} closed, and would "
                    f"have to move {', '.join(joints)} in its loop to place {', '.join(map(repr, links))}."
                )


class _Tasks(NamedTuple):
    """A row of each for each pose."""

    aims: Array
    seed: Array
    lower: Array
    upper: Array

    def of(self, rows: Array | slice) -> _Tasks:
        return _Tasks(*(part[rows] for part in self))


class _Ends(NamedTuple):
    unknowns: Array
    misses: Array
    reached: Array
    distance: Array
    """From the seed."""
    error: Array
    """Of all links, in metres."""

    @property
    def rank(self) -> Array:
        """An error within the tolerance counts for a little, and so does the distance of a miss."""
        return _rank(self.reached, self.distance + 1e4 * self.error, self.error + 1e-5 * self.distance)

    def improve(self, rows: Array, others: _Ends) -> None:
        better = others.rank < self.rank[rows]
        for own, other in zip(self, others, strict=True):
            own[rows[better]] = other[better]


class _Descents:
    def __init__(self, tree: Tree, links: tuple[str, ...]) -> None:
        self.chain = chain = Chain(tree, links)
        self._engine = Engine(_ROUTINE, _target(), _target().lanes)
        for table, rows in chain.rows.items():
            self._engine.share(table, rows)
        self._engine.make_room(descent.room(chain.sizes))
        draws = np.random.default_rng(0).random((sum(RESTARTS), len(chain.dofs)))
        self._draws = np.split(draws, np.cumsum(RESTARTS[:-1]))

    def search(self, tasks: _Tasks) -> _Ends:
        best = self._descend(tasks, tasks.seed, _PATIENT)
        pending = np.flatnonzero(~best.reached | (best.distance > NEAR))
        if not len(far := pending):
            return best
        for draws in self._draws:
            own = tasks.of(pending)
            start = self._restart(own, draws, is_first=draws is self._draws[0])
            best.improve(pending, self._descend(own, start, _PATIENT))
            if not len(pending := pending[~best.reached[pending]]):
                break
        # A redundant arm is now anywhere along its self-motion.
        own = tasks.of(far)
        drawn_in = self._descend(own, best.unknowns[far], _HOMEWARD).unknowns
        best.improve(far, self._descend(own, drawn_in, _PATIENT))
        return best

    def _restart(self, tasks: _Tasks, draws: Array, *, is_first: bool) -> Array:
        """The most promising end of each task, from starts all over its ranges, of which a turn will do.

        The first round looks for a solution near the seed, and the others for any.
        """
        span = tasks.upper - tasks.lower
        span = np.where(self.chain.turns, np.minimum(span, math.tau), np.where(span < UNLIMITED, span, 0.0))
        span *= _FIRST_SPREAD if is_first else 1.0
        first = np.clip(tasks.seed - span / 2, tasks.lower, tasks.upper - span)
        starts = first[:, None] + span[:, None] * draws
        rows = np.arange(len(first))
        ends = self._descend(
            tasks.of(rows.repeat(len(draws))),
            starts.reshape(len(rows) * len(draws), span.shape[1]),
            _HASTY if is_first else _BRISK,
        )
        ranks = _rank(is_first & (ends.error < _CLOSE), ends.distance + 30 * ends.error, ends.error)
        return np.asarray(ends.unknowns[rows * len(draws) + ranks.reshape(len(rows), -1).argmin(axis=1)])

    def _descend(self, tasks: _Tasks, starts: Array, manner: Manner) -> _Ends:
        engine, (count, size), tips = self._engine, starts.shape, self.chain.sizes.tips
        steps = -(-count // engine.worlds)
        in_lanes = np.minimum(np.arange(steps * engine.worlds), count - 1).reshape(steps, engine.worlds).T
        given = np.stack([starts, tasks.seed, tasks.lower, tasks.upper], axis=2).reshape(count, 4 * size)
        engine[descent.MANNER] = np.array(manner)
        inputs = {descent.AIMS: tasks.aims.reshape(count, 8 * tips)[in_lanes], descent.GIVEN: given[in_lanes]}
        outputs = [(engine.layout[table], None) for table in (descent.POSITIONS, descent.MISSES)]
        unknowns, misses = (
            rows.transpose(1, 0, 2).reshape(steps * engine.worlds, rows.shape[2])[:count]
            for rows in engine.play(steps, inputs, outputs)
        )
        unknowns, misses = self._nearest_turn(tasks, unknowns[:, :size]), misses.reshape(count, tips, 2)
        distance = np.sqrt(np.square(unknowns - tasks.seed).sum(axis=1))
        squares = np.square(misses[..., 0]) + np.square(misses[..., 1] * tasks.aims[..., 7])
        reached = (misses <= TOLERANCE).all(axis=(1, 2))
        return _Ends(unknowns, misses, reached, distance, np.sqrt(squares.sum(axis=1)))

    def _nearest_turn(self, tasks: _Tasks, unknowns: Array) -> Array:
        wanted, least, most = ((end - unknowns) / math.tau for end in (tasks.seed, tasks.lower, tasks.upper))
        turns = np.clip(np.rint(wanted), np.ceil(least), np.floor(most)) * self.chain.turns
        return np.asarray(np.clip(unknowns + math.tau * turns, tasks.lower, tasks.upper))


def _rank(is_solution: Array, distance: Array, error: Array) -> Array:
    """The least is best. Solutions come first, by their distance, and then the others by their error."""
    return np.where(is_solution, -1 / (1 + distance), error)


def _tasks(chain: Chain, targets: Mapping[str, Array], seed: Array, bounds: tuple[Array, Array]) -> _Tasks:
    (count,) = np.broadcast_shapes(*(rows.shape[:1] for rows in (*targets.values(), seed, *bounds)))
    aims = np.zeros((count, len(targets), descent.AIMS.columns))
    for aim, target, lever in zip(aims.transpose(1, 0, 2), targets.values(), chain.levers, strict=True):
        aim[:, 6:] = 1.0, lever if target.shape[1] == 7 else 0.0
        aim[:, : target.shape[1]] = target
    start = chain.unknowns(seed)
    lower, upper = (
        np.where(chain.floats, start, np.where(chain.of_balls, end, bound[:, chain.dofs]))
        for bound, end in zip(bounds, (-math.inf, math.inf), strict=True)
    )
    return _Tasks(aims, *(np.broadcast_to(rows, (count, len(chain.dofs))) for rows in (start, lower, upper)))


def _target() -> Target:
    return Target.choose("cpu", "float64", worlds=2)
