"""Closes loops by moving the joints, and finds what no motion can close."""

from __future__ import annotations

import numpy as np

from pose_sim.analysis.arrays import Array, scalars, stacked
from pose_sim.analysis.mechanism import Mechanism
from pose_sim.dynamics.multibody.gap import Gap
from pose_sim.dynamics.multibody.kinematics import Kinematics, advance
from pose_sim.dynamics.multibody.tree import LoopClosure
from pose_sim.errors import ConfigError

CLOSED = 1e-9
"""A gap below this, in metres or radians, is none."""
_PASSES = 100
_RESTARTS = 3
_LONGEST_MOVE = 0.5


def attached_loops(mechanism: Mechanism) -> list[LoopClosure]:
    settings = mechanism.model.settings.extra_joints
    return [loop for loop in mechanism.tree.loops if settings[loop.joint.name].enabled]


def gaps(mechanism: Mechanism, positions: Array) -> tuple[Array, Array]:
    """The attached loops' gaps as (N, loops, 6), and their Jacobian in the drives as (N, 6 loops, drives).

    Rows that a joint leaves free are zero.
    """
    tree, count = mechanism.tree, len(positions)
    kinematics, drives = Kinematics(tree, scalars(positions)), list(tree.variable_of.values())
    values, rates = [], []
    for gap in (Gap(loop, kinematics) for loop in attached_loops(mechanism)):
        for row in range(6):
            values.append(gap.value[row] if row in gap.rows else 0.0)
            rates += [gap.jacobian[row][drive] if row in gap.rows else 0.0 for drive in drives]
    return stacked(values, count).reshape(count, -1, 6), stacked(rates, count).reshape(
        count, len(values), len(drives)
    )


def assemble(mechanism: Mechanism, positions: Array) -> Array:
    """Nearby positions with the least gaps.

    Driven joints move only if passive ones cannot do as well, and passive ones that were placed
    somewhere only if those left at zero cannot.
    """
    tree, dofs = mechanism.tree, list(mechanism.tree.variable_of)
    gains = stacked(mechanism.model.per_dof("stiffness")) + stacked(mechanism.model.per_dof("damping"))
    limits = stacked(mechanism.model.per_dof("lower_limit")), stacked(mechanism.model.per_dof("upper_limit"))
    positions, passive, *_ = np.broadcast_arrays(positions, gains == 0, *limits)
    unplaced = np.stack(
        [~positions[:, mechanism.model.dofs[joint.name]].any(axis=1) for joint in tree.joints], axis=1
    )
    limits = np.minimum(limits[0], positions), np.maximum(limits[1], positions)

    best, least = positions, _size(gaps(mechanism, positions)[0])
    for movable in (passive & unplaced, passive, np.ones_like(passive)):
        free, nudges = movable[:, dofs], np.random.default_rng(0)
        # A linkage that is folded or stretched flat has no downhill direction until it is nudged.
        for attempt in range(1 + _RESTARTS):
            if (least < CLOSED).all() or not free.any():
                break
            start = _moved(mechanism, positions, free * nudges.normal(0, 0.2 * attempt, len(dofs)), limits)
            found, size = _descend(mechanism, start, free, limits)
            better = size < least * (1 - 1e-4) - CLOSED / 10
            best, least = np.where(better[:, None], found, best), np.where(better, size, least)
    return best


def _descend(
    mechanism: Mechanism, positions: Array, free: Array, limits: tuple[Array, Array]
) -> tuple[Array, Array]:
    """Levenberg-Marquardt, each world with its own damping."""
    dofs = list(mechanism.tree.variable_of)
    values, jacobian = gaps(mechanism, positions)
    damping, done = np.full(len(positions), 1e-4), np.zeros(len(positions), bool)
    for _ in range(_PASSES):
        residual = values.reshape(len(values), -1)
        downhill = -np.einsum("nrd,nr->nd", jacobian, residual)
        blocked = np.where(downhill < 0, (positions <= limits[0])[:, dofs], (positions >= limits[1])[:, dofs])
        usable = free & ~blocked
        columns = jacobian * usable[:, None]
        normal = columns.transpose(0, 2, 1) @ columns
        normal += (damping + 1e-14 * normal.max(axis=(1, 2)))[:, None, None] * np.eye(len(dofs))
        move = np.linalg.solve(normal, (downhill * usable)[..., None])[..., 0]
        longest = np.abs(move).max(axis=1)
        done |= longest < 1e-13
        if done.all():
            break
        trial = _moved(mechanism, positions, move / np.maximum(1, longest / _LONGEST_MOVE)[:, None], limits)
        trial_values, trial_jacobian = gaps(mechanism, trial)
        # A gap that cannot close swamps the rest of the size, so compare without adding them up first.
        change = ((trial_values - values) * (trial_values + values)).sum(axis=(1, 2))
        better = (change < 0) & ~done
        done |= ~better & (longest < 1e-7)
        damping = np.where(better, np.maximum(damping / 10, 1e-12), damping * 10)
        positions = np.where(better[:, None], trial, positions)
        values = np.where(better[:, None, None], trial_values, values)
        jacobian = np.where(better[:, None, None], trial_jacobian, jacobian)
    return positions, _size(values)


def _moved(mechanism: Mechanism, positions: Array, move: Array, limits: tuple[Array, Array]) -> Array:
    tree = mechanism.tree
    change = np.zeros_like(positions)
    change[:, list(tree.variable_of)] = move
    moved = np.clip(stacked(advance(tree, scalars(positions), scalars(change), 1.0)), *limits)
    return mechanism.model.coupled(moved)


def _size(values: Array) -> Array:
    return np.asarray(np.sqrt((values * values).sum(axis=(1, 2))))


def freedoms(mechanism: Mechanism, pose: Array) -> Array:
    """An orthonormal basis, as (drives, freedoms), of the motions that the loops allow in one pose."""
    if not attached_loops(mechanism):
        return np.eye(len(mechanism.tree.variable_of))
    _, strengths, directions = np.linalg.svd(gaps(mechanism, pose[None])[1][0])
    return directions[int((strengths > 2e-3 * strengths.max(initial=0) + 1e-12).sum()) :].T


def refuse_fighting_drives(mechanism: Mechanism, pose: Array, automatic: tuple[str, ...]) -> None:
    """Stiff drives on joints that cannot move independently would only fight each other."""
    tree = mechanism.tree
    names = [tree.joints[dof].name for dof in tree.variable_of]
    driven = [index for index, name in enumerate(names) if name in automatic]
    if not driven or not attached_loops(mechanism):
        return
    reach = freedoms(mechanism, pose)[driven]
    # Each row of this projector is zero unless that joint's motion is tied to the others'.
    ties = (
        np.eye(len(driven)) - reach @ np.linalg.pinv(reach, rcond=1e-3) if reach.size else np.eye(len(driven))
    )
    tied = [names[index] for index, share in zip(driven, ties.diagonal(), strict=True) if share > 1e-5]
    if tied:
        raise ConfigError(
            f"extra_joints: the joints {', '.join(dict.fromkeys(tied))} all have automatic gains, "
            f"but the loop leaves them {len(tied) - round(ties.trace())} freedom(s). "
            "Give those without a drive stiffness: 0 and damping: 0."
        )
