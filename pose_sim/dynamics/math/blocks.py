"""6 × 6 matrices of scalars, from a twist to an impulse: linear parts first. NumPy only arranges them."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pose_sim.dynamics.math.scalar import Scalar, Scalars, dot, maximum
from pose_sim.dynamics.math.spatial import EYE, Inertia, Mat3, Spatial, Vec3

Block = NDArray[Any]

_LOWER = np.tril_indices(6)
LOWER_ZEROS, SQUARE_ZEROS = [0.0] * 21, [0.0] * 36


def square(entries: Scalars) -> Block:
    return np.array(entries, object).reshape(6, -1)


def symmetric(lower: Scalars) -> Block:
    block = np.empty((6, 6), object)
    block[_LOWER] = block.T[_LOWER] = lower
    return block


def lower(block: Block) -> list[Scalar]:
    return list(block[_LOWER])


def of_parts(linear: Mat3, across: Mat3, angular: Mat3) -> Block:
    """A symmetric one, with `across` below the diagonal."""
    left, right = (*linear, *across), (*across.transpose(), *angular)
    return square([x for a, b in zip(left, right, strict=True) for x in (*a, *b)])


def of_inertia(inertia: Inertia) -> Block:
    return of_parts(EYE * inertia.mass, Mat3.skew(inertia.moment), inertia.rotational)


def shift(offset: Vec3) -> Block:
    """Takes a twist to the same motion's at an offset. Its transpose brings an impulse back."""
    upper = [x for a, b in zip(EYE, Mat3.skew(-offset), strict=True) for x in (*a, *b)]
    return square([*upper, *(x for row in EYE for x in (0.0, 0.0, 0.0, *row))])


def times(block: Block, vector: Spatial) -> Spatial:
    return Spatial.unpack([dot(row, vector.pack()) for row in block])


class Factor(NamedTuple):
    """L D Lᵀ: the entries of L below its diagonal, with 1 / D on it."""

    entries: Scalars

    @staticmethod
    def of(block: Block, epsilon: float) -> Factor:
        """Rounding cannot make a pivot negative."""
        rest = block.copy()
        for k in range(6):
            inverse, column = 1 / maximum(rest[k, k], epsilon * block[k, k]), rest[:, k].copy()
            rest[k, k] = inverse
            for i in range(k + 1, 6):
                rest[i, k] = column[i] * inverse
                for j in range(k + 1, i + 1):
                    rest[i, j] = rest[i, j] - rest[i, k] * column[j]
        return Factor(lower(rest))

    def forward(self, values: Scalars) -> list[Scalar]:
        """L⁻¹ values."""
        factor, solved = symmetric(self.entries), list[Scalar]()
        for i, value in enumerate(values):
            solved.append(value - dot(factor[i, :i], solved))
        return solved

    def scaled(self, values: Scalars) -> list[Scalar]:
        """D⁻¹ values."""
        return [
            inverse * value for inverse, value in zip(symmetric(self.entries).diagonal(), values, strict=True)
        ]

    def backward(self, values: Scalars) -> list[Scalar]:
        """L⁻ᵀ values."""
        factor, solved = symmetric(self.entries), list[Scalar]()
        for i in reversed(range(6)):
            solved.insert(0, values[i] - dot(factor[i + 1 :, i], solved))
        return solved
