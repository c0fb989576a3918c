"""Estimates parameters from batches of residuals, near prior values, and says how sure it is.

Each channel has noise of an unknown size, so the cost is the sum of the logarithms of the channels' mean
squares, plus the priors. A channel counts for as many samples as are independent: a model's errors last
for seconds, and taken for white noise they would overrule every prior.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import least_squares

from pose_sim.rotations import Array

Residuals = Callable[[Array], Iterable[tuple[Array, Array]]]
"""From values (worlds, parameters) to blocks of times and residuals (worlds, times, channels).

NaN in the first world marks a sample that is missing.
"""

_STEP = 1e-3  # Of a prior's spread, for finite differences.
_BLOCKS = (0.05, 0.25, 1.0)  # Seconds over which residuals are summed, to see how long they last.
_FLOOR = 1e-14  # A mean square below this is rounding.
_BLOWN_UP = 1e6
_PATIENCE = 3  # Evaluations with no gain, after which a search ends.


class Burden(NamedTuple):
    """What a departure from the prior must achieve to be believed. Both are needed."""

    deviations: float
    """The root of its chi-square."""
    share: float = 0.0
    """By which it shrinks the residuals. With enough data, the least flaw of a model is significant."""

    def is_met(self, chi_square: float, samples: float) -> bool:
        return chi_square > max(self.deviations**2, -2 * math.log(1 - self.share) * samples)


NO_BURDEN = Burden(0.0)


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
class Estimate:
    """A point, and the residuals to first order about it."""

    parameters: Sequence[Parameter]
    scores: Array
    products: Array
    """For each channel, the mean products of the residual and its derivatives: (channels, P + 1, P + 1)."""
    counts: Array
    independent: Array
    """For each channel, how many of its samples are independent."""

    @property
    def values(self) -> dict[str, float]:
        return {p.name: float(p.value(score)) for p, score in zip(self.parameters, self.scores, strict=True)}

    @property
    def mean_squares(self) -> Array:
        return self.products[:, 0, 0] + _FLOOR

    def cost(self, weights: Array) -> float:
        return float(weights @ np.log(self.mean_squares / _FLOOR) + self.scores @ self.scores) / 2

    def derivatives(self, weights: Array) -> tuple[Array, Array]:
        """The cost's gradient, and its Gauss-Newton Hessian."""
        total = np.tensordot(weights / self.mean_squares, self.products, axes=1)
        hessian = total[1:, 1:] * (1 + 1e-12 * np.eye(len(self.scores))) + np.eye(len(self.scores))
        return total[0, 1:] + self.scores, hessian

    def covariance(self) -> Array:
        """Of the scores."""
        return np.asarray(np.linalg.inv(self.derivatives(self.independent)[1]), float)

    def deviations(self) -> dict[str, float]:
        """Each value's standard deviation."""
        scores, values = np.sqrt(np.abs(np.diag(self.covariance()))), self.values
        return {
            p.name: float(score * p.spread * (values[p.name] if p.logarithmic else 1.0))
            for p, score in zip(self.parameters, scores, strict=True)
        }

    def beats(self, other: Estimate, burden: Burden) -> bool:
        weights = (self.independent + other.independent) / 2
        return burden.is_met(2 * (other.cost(weights) - self.cost(weights)), weights.sum())


def estimate(residuals: Residuals, parameters: Sequence[Parameter], start: Mapping[str, float]) -> Estimate:
    """The most probable values. Those that `start` lacks begin at their centres."""
    lower, upper = (np.array([p.score(getattr(p, end)) for p in parameters]) for end in ("lower", "upper"))
    scores = np.clip([p.score(start.get(p.name, p.centre)) for p in parameters], lower, upper)
    best = _linearised(residuals, parameters, scores)
    # As the fit improves its residuals whiten, and the data counts for more against the priors.
    for _ in range(3):
        weights, best = best.independent, _search(residuals, best, lower, upper)
        if best.independent.sum() < 2 * weights.sum():
            break
    return best


def needed(estimate: Estimate) -> Estimate:
    """The estimate without the groups that the data does not call for, and the rest moved to make up for it.

    The least likely are tried first, so that they cannot stand in for likelier ones.
    """
    scores, covariance = estimate.scores.copy(), estimate.covariance()
    kept = np.ones(len(scores), bool)
    burdens = {p.group: p.burden for p in estimate.parameters if p.group}
    # An amount that has stayed at zero would, to first order, be free to stand in as a negative one.
    absent = {
        p.group
        for p, score, variance in zip(estimate.parameters, scores, np.diag(covariance), strict=True)
        if p.centre == p.lower and score**2 < variance / 4
    }
    for group in sorted(
        burdens, key=lambda g: (g in absent, burdens[g].share, burdens[g].deviations), reverse=True
    ):
        own = np.flatnonzero([p.group == group for p in estimate.parameters])
        block = covariance[np.ix_(own, own)]
        # Once an amount is gone its place has no effect, which to first order would be counted twice.
        amounts = np.array([p.centre == p.lower for p in estimate.parameters if p.group == group])
        change = scores[own] * amounts if amounts.any() else scores[own]
        chi_square = float(change @ np.linalg.solve(block, change))
        if group in absent or not burdens[group].is_met(chi_square, estimate.independent.sum()):
            regression = np.linalg.solve(block, covariance[own]).T
            scores -= regression @ change
            covariance = covariance - regression @ covariance[own]
            kept[own] = False
    rows = np.append(True, kept)
    return replace(
        estimate,
        parameters=[p for p, keep in zip(estimate.parameters, kept, strict=True) if keep],
        scores=scores[kept],
        products=estimate.products[:, rows][:, :, rows],
    )


def mean_squares(residuals: Residuals, table: Array) -> Array:
    """(worlds, channels), for each row of values."""
    blocks = np.concatenate([block for _, block in residuals(table)], axis=1)
    return np.asarray(np.nansum(blocks**2, axis=1) / np.maximum((~np.isnan(blocks)).sum(axis=1), 1) + _FLOOR)


def _search(residuals: Residuals, first: Estimate, lower: Array, upper: Array) -> Estimate:
    """SciPy sees a problem of P + 1 rows with the same cost, gradient and Hessian as the whole."""
    weights, tried = first.independent, [first]
    tolerance = max(0.1, 1e-4 * weights.sum())
    padding = 10 * (weights.sum() + first.cost(weights))

    def condensed(move: Array) -> tuple[Array, Array]:
        if np.abs(first.scores + move - tried[-1].scores).max() > 1e-8:
            costs = [each.cost(weights) for each in tried]
            if min(costs[:-_PATIENCE], default=math.inf) - min(costs) < tolerance:
                raise StopIteration
            tried.append(_linearised(residuals, first.parameters, first.scores + move))
        gradient, hessian = tried[-1].derivatives(weights)
        root = np.linalg.cholesky(hessian)
        along = solve_triangular(root, gradient, lower=True)
        rest = math.sqrt(max(2 * (tried[-1].cost(weights) + padding) - along @ along, 0.0))
        return np.append(along, rest), np.vstack([root.T, np.zeros(len(move))])

    def errors(move: Array) -> Array:
        return condensed(move)[0]

    def jacobian(move: Array) -> Array:
        return condensed(move)[1]

    # A start on a bound would be moved off it by a hair, which SciPy then takes for the size of a step.
    low, high = np.minimum(lower - first.scores, -1e-9), np.maximum(upper - first.scores, 1e-9)
    with contextlib.suppress(StopIteration):
        least_squares(
            errors,
            np.zeros(len(low)),
            jacobian,
            bounds=(low, high),
            ftol=tolerance / (first.cost(weights) + padding),
            max_nfev=25,
        )
    return min(tried, key=lambda each: each.cost(weights))


def _linearised(residuals: Residuals, parameters: Sequence[Parameter], scores: Array) -> Estimate:
    """One batch: a world at the point, and one a small step along each parameter."""
    size = len(parameters) + 1
    stepped = scores + _STEP * np.eye(size, size - 1, -1)
    values = np.column_stack([p.value(column) for p, column in zip(parameters, stepped.T, strict=True)])
    products, counts, lasting = [], [], []
    for times, block in residuals(values):
        known = ~np.isnan(block[0])
        rows = np.ascontiguousarray(block.transpose(2, 0, 1))
        np.clip(rows, -_BLOWN_UP, _BLOWN_UP, out=rows)
        np.copyto(rows, 0.0, where=~known.T[:, None])
        rows[:, 1:] -= rows[:, :1]
        products.append(rows @ rows.transpose(0, 2, 1))
        counts.append(known.sum(axis=0))
        lasting.append([_block_squares(times, rows[:, 0], seconds) for seconds in _BLOCKS])
    count, scale = np.sum(counts, axis=0), np.append(1.0, np.full(size - 1, 1 / _STEP))
    total = np.sum(products, axis=0) * np.outer(scale, scale)
    squares = total[:, 0, 0] + _FLOOR
    independent = count * squares / np.maximum(np.sum(lasting, axis=0).max(axis=0), squares)
    return Estimate(parameters, scores, total / np.maximum(count, 1)[:, None, None], count, independent)


def _block_squares(times: Array, residuals: Array, seconds: float) -> Array:
    """Per channel, the squares of the sums over blocks of time. For white noise, its sum of squares."""
    starts = np.flatnonzero(np.diff((times - times[0]) // seconds, prepend=-1))
    return np.asarray((np.add.reduceat(residuals, starts, axis=1) ** 2).sum(axis=1))
