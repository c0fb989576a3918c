"""Estimates parameters from batches of residuals, near prior values, and says how sure it is.

Each channel has noise of an unknown size, so the cost is the sum of the logarithms of the channels' mean
squares, plus the priors. Derivatives take a world for each parameter, and a step only a few. So the same
derivatives serve for as many Gauss-Newton steps as they can: the chord method.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import lsq_linear

from pose_sim.analysis.arrays import Array
from pose_sim.calibration.fit.misfit import FLOOR, Misfit

Residuals = Callable[[Array], Iterable[tuple[Array, Array]]]
"""From values (worlds, parameters) to blocks of times and residuals (worlds, times, channels).

NaN marks a sample that is missing. There are FEW worlds, or one more than there are parameters.
"""

FEW = 4

_STEP = 1e-3  # Of a prior's spread, for finite differences.
_LONGEST_STEP = 2.0  # Likewise.
_BLOWN_UP = 1e6
_MOST_STEPS = 8
_MOST_LINEARISATIONS = 12


class Burden(NamedTuple):
    """What a departure from the prior must achieve to be believed. Both are needed."""

    deviations: float
    """The root of its chi-square."""
    share: float = 0.0
    """By which it shrinks the residuals. With enough data, the least flaw of a model is significant."""

    def is_met(self, chi_square: float, samples: float) -> bool:
        return chi_square > max(self.deviations**2, -2 * math.log(1 - self.share) * samples)


NO_BURDEN = Burden(0.0)
_WORTHWHILE, _FAR = Burden(2.0, 0.005), Burden(2.0, 0.5)  # What steps must gain, to call for new derivatives.


@dataclass(frozen=True)
class Parameter:
    name: str
    centre: float
    """The value that it has unless the data says otherwise."""
    spread: float
    """The prior's standard deviation: of the value, or of its logarithm."""
    lower: float = -math.inf
    upper: float = math.inf
    logarithmic: bool = False
    group: str | None = None
    """Parameters of a group return to their centres together, unless the data bears the burden of proof."""
    burden: Burden = NO_BURDEN
    is_detail: bool = False
    """Whether it has no effect while the rest of its group is at the centre, like the place of no mass."""
    is_held: bool = False
    """Whether it stays at its centre, and only adds its doubt to that of the others."""

    def value(self, score: Array | float) -> Array:
        """At that many spreads from the centre."""
        offset = np.multiply(score, self.spread)
        value = self.centre * np.exp(np.clip(offset, -30, 30)) if self.logarithmic else self.centre + offset
        return np.asarray(np.maximum(value, self.lower))

    def score(self, value: float) -> float:
        if self.logarithmic:
            return math.log(value / self.centre) / self.spread if value > 0 else -math.inf
        return (value - self.centre) / self.spread


@dataclass(frozen=True)
class Slopes:
    """The residuals' derivatives by the scores."""

    samples: Array
    """(channels, parameters, times)."""
    products: Array
    """Their weighted sums of products, (channels, parameters, parameters)."""

    def of(self, kept: Array) -> Slopes:
        return Slopes(self.samples[:, kept], self.products[:, kept][:, :, kept])


@dataclass(frozen=True)
class Estimate:
    """A point, and the residuals to first order about it."""

    parameters: Sequence[Parameter]
    scores: Array
    misfit: Misfit
    slopes: Slopes

    @property
    def values(self) -> dict[str, float]:
        return self.values_at(self.scores)

    def values_at(self, scores: Array) -> dict[str, float]:
        return {p.name: float(p.value(score)) for p, score in zip(self.parameters, scores, strict=True)}

    @property
    def samples(self) -> float:
        """How many are independent."""
        return float(self.misfit.independent.sum())

    def cost(self, weights: Array) -> float:
        return _cost(weights, self.misfit.mean_squares, self.scores)

    @cached_property
    def hessian(self) -> Array:
        """The cost's, by Gauss and Newton."""
        total, eye = np.tensordot(self._precisions, self.slopes.products, axes=1), np.eye(len(self.scores))
        return np.asarray(total * (1 + 1e-10 * eye) + eye)

    @cached_property
    def covariance(self) -> Array:
        """Of the scores."""
        return np.asarray(np.linalg.inv(self.hessian), float)

    def gradient(self, residuals: Array) -> Array:
        """Of the data's part of the cost, if these were the residuals."""
        weighted = (self._precisions[:, None] * self.misfit.trust * residuals)[:, None]
        pairs = zip(self.slopes.samples, weighted, strict=True)
        return np.asarray(sum(np.sum(slopes * own, axis=1) for slopes, own in pairs if own.any()), float)

    def advantage(self, other: Estimate) -> tuple[float, float]:
        """The chi-square by which it fits better, and the number of independent samples."""
        weights = (self.misfit.independent + other.misfit.independent) / 2
        return 2 * (other.cost(weights) - self.cost(weights)), float(weights.sum())

    def beats(self, other: Estimate, burden: Burden) -> bool:
        return burden.is_met(*self.advantage(other))

    @property
    def _precisions(self) -> Array:
        misfit = self.misfit
        return np.asarray(misfit.independent / (np.maximum(misfit.counts, 1) * misfit.mean_squares))


def estimate(
    residuals: Residuals,
    parameters: Sequence[Parameter],
    start: Mapping[str, float],
    *,
    robust: bool = True,
    rough: bool = False,
) -> Estimate:
    """The most probable values. Those that `start` lacks begin at their centres.

    A rough estimate is good for its cost. Its derivatives, and so its covariance, may be from further away.
    """
    scores = np.clip([p.score(start.get(p.name, p.centre)) for p in parameters], *_bounds(parameters))
    for _ in range(_MOST_LINEARISATIONS):
        first = _linearised(residuals, parameters, scores, robust)
        best = _descended(residuals, first)
        is_settled = rough and not _WORTHWHILE.is_met(2 * _steps(best)[1], best.samples)
        if not best.beats(first, _FAR if is_settled else _WORTHWHILE):
            break
        scores = best.scores
    return best


def reduced(residuals: Residuals, whole: Estimate, kept: Array, scores: Array) -> Estimate:
    """The best values of some of an estimate's parameters, from those scores, with its derivatives."""
    parameters = [p for p, keep in zip(whole.parameters, kept, strict=True) if keep]
    scores = np.clip(scores[kept], *_bounds(parameters))
    found = evaluated(residuals, parameters, np.tile(scores, (FEW, 1)))[0]
    start = Estimate(parameters, scores, replace(whole.misfit, residuals=found), whole.slopes.of(kept))
    return _descended(residuals, start) if parameters else start


def evaluated(residuals: Residuals, parameters: Sequence[Parameter], scores: Array) -> Array:
    """(worlds, channels, times), for each row of scores, with 0 where a sample is missing."""
    blocks = [_tidied(block) for _, block in residuals(_table(parameters, scores))]
    return np.concatenate(blocks, axis=2)


def _cost(weights: Array, mean_squares: Array, scores: Array) -> float:
    return float(weights @ np.log(mean_squares / FLOOR) + scores @ scores) / 2


def _bounds(parameters: Sequence[Parameter]) -> list[Array]:
    ends = ("lower", -1e-12), ("upper", 1e-12)
    return [
        np.array([held if p.is_held else p.score(getattr(p, end)) for p in parameters]) for end, held in ends
    ]


def _table(parameters: Sequence[Parameter], scores: Array) -> Array:
    columns = [p.value(column) for p, column in zip(parameters, scores.T, strict=True)]
    return np.reshape(columns, scores.shape[::-1]).T


def _tidied(block: Array) -> Array:
    rows = np.clip(block, -_BLOWN_UP, _BLOWN_UP, out=block)
    rows[:, np.isnan(block[0])] = 0.0
    return rows.transpose(0, 2, 1)


def _descended(residuals: Residuals, point: Estimate) -> Estimate:
    """Each batch tries steps of several lengths, and the best is taken."""
    shrink = 1.0
    for count in range(_MOST_STEPS):
        steps, promise = _steps(point)
        if promise < 0.1:
            break
        trials, weights = point.scores + shrink * steps, point.misfit.independent
        found = evaluated(residuals, point.parameters, trials)
        costs = [_cost(weights, *each) for each in zip(point.misfit.measure(found), trials, strict=True)]
        best, gain = int(np.argmin(costs)), point.cost(weights) - min(costs)
        if gain > 0:
            point = replace(point, scores=trials[best], misfit=replace(point.misfit, residuals=found[best]))
        elif count == 0 and _WORTHWHILE.is_met(2 * promise, point.samples):
            shrink = 0.05  # The derivatives are fresh, so a step that is short enough must gain.
            continue
        if gain < max(0.3 * promise, 0.5, 2e-5 * point.samples):
            break
    return point


def _steps(point: Estimate) -> tuple[Array, float]:
    """FEW steps within the bounds, with and without Marquardt's damping, and what the boldest should gain."""
    hessian, gradient = point.hessian, point.gradient(point.misfit.residuals) + point.scores
    lower, upper = (
        np.clip(end - point.scores, -_LONGEST_STEP, _LONGEST_STEP) for end in _bounds(point.parameters)
    )
    scale = np.sqrt(np.diag(hessian))

    def solve(damping: float) -> Array:
        root = np.linalg.cholesky(hessian / np.outer(scale, scale) + damping * np.eye(len(scale)))
        target = -solve_triangular(root, gradient / scale, lower=True)
        return np.asarray(lsq_linear(root.T, target, (lower * scale, upper * scale), "bvls").x / scale)

    bold, careful = solve(0.0), solve(0.01)
    return np.array([bold, 0.5 * bold, careful, 0.25 * careful]), -float(
        bold @ (gradient + hessian @ bold / 2)
    )


def _linearised(
    residuals: Residuals, parameters: Sequence[Parameter], scores: Array, robust: bool
) -> Estimate:
    """One batch: a world at the point, and one a small step along each parameter."""
    size = len(parameters)
    times, known, centres, differences = [], [], [], []
    for own, block in residuals(_table(parameters, scores + _STEP * np.eye(size + 1, size, -1))):
        times.append(own)
        known.append(~np.isnan(block[0].T))
        rows = _tidied(block)
        centres.append(rows[0].copy())
        rows[1:] -= centres[-1]
        differences.append(rows[1:].astype(np.float32).transpose(1, 0, 2))
    misfit = Misfit(times, np.hstack(centres), np.hstack(known), robust)
    samples = np.concatenate(
        differences, axis=2, out=np.empty((len(centres[0]), size, misfit.known.shape[1]), np.float32)
    )
    samples /= _STEP
    weighted = (own * np.sqrt(trust) for own, trust in zip(samples, misfit.trust, strict=True))
    return Estimate(parameters, scores, misfit, Slopes(samples, np.array([own @ own.T for own in weighted])))
