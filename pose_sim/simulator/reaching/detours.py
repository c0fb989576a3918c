"""Decides when a reference leaves the local way for one through joint space, and where that leads."""

from __future__ import annotations

import math
from enum import IntEnum
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pose_sim.analysis.arrays import Array
from pose_sim.compiler.engine import Engine
from pose_sim.dynamics.reference import fields as reference
from pose_sim.dynamics.reference.fields import AIMED, DETOUR, MISS, RANGE, REFERENCE, STUCK, TOLERANCE
from pose_sim.dynamics.world import UNLIMITED, Field
from pose_sim.errors import CommandError
from pose_sim.simulator.reaching.bounds import comfortable
from pose_sim.simulator.reaching.lead import DESTINATION, LONG_PERIOD, ORIGIN, STAGE, Lead

if TYPE_CHECKING:
    from pose_sim.simulator.batch import Batch


class Stage(IntEnum):
    STREAM = 0
    NEW_JUMP = 1
    LOCAL_JUMP = 2
    """Its rehearsal arrived. Should it get stuck all the same, it may still go round."""
    SETTLED_JUMP = 3


class _Solutions(NamedTuple):
    positions: Array
    reached: Array
    miss: Array


_ROUNDS, _PERIODS = 12, 10  # How often a rehearsal is looked at, and after how many periods.
_ARRIVED = 0.5  # Tolerances. The rest is left to the drives.
_PATIENCE = 10  # Periods of being stuck, before a jump goes round after all.
_FIRST_TRIES, _RETRY = (
    (2, 4, 8, 16),
    32,
)  # Likewise, before a stream tries to unfold, and between later tries.
_UNFOLDING_TIME = 1.0  # Seconds.
_AT_THE_START, _UNFOLDING = 0.25, 1.2  # Radians, in any joint.


def decide(batch: Batch, lead: Lead) -> None:
    """Before each period."""
    engine = lead.engine
    stage, stuck = engine[STAGE][:, 0], engine[STUCK][:, 0]
    if not (stuck.any() or (stage == Stage.NEW_JUMP).any()):
        return
    miss, best = engine[MISS].T
    failed = np.isin(stage, [Stage.NEW_JUMP, Stage.LOCAL_JUMP]) & (stuck >= _PATIENCE) & (miss > _ARRIVED)
    if (new := stage == Stage.NEW_JUMP).any() and not lead.interpreted:  # On floats, that takes too long.
        arrives, best[new] = rehearse(lead, new, DESTINATION)
        failed[new], stage[new] = ~arrives, Stage.LOCAL_JUMP
    stage[failed] = Stage.SETTLED_JUMP
    engine[STAGE] = stage[:, None]
    if failed.any():
        _go_round(batch, lead, failed, best)
    is_due = (stuck > 0) & (np.isin(stuck, _FIRST_TRIES) | (stuck % _RETRY == 0))
    if (folded := (stage == Stage.STREAM) & is_due).any():
        folded &= (np.abs(engine[REFERENCE] - engine[ORIGIN]) * lead.led).max(axis=1) < _AT_THE_START
        _unfold(batch, lead, folded)


def end_detour(engine: Engine, worlds: Array) -> None:
    """The posture to keep is then the present one."""
    if (worlds := worlds & (engine[DETOUR][:, 0] > 0)).any():
        engine.write(reference.POSTURE, comfortable(engine[REFERENCE], engine[RANGE]), worlds)
        engine.write(DETOUR, 0.0, worlds)


def rehearse(lead: Lead, worlds: Array, aims: Field, *, unlimited: bool = False) -> tuple[Array, Array]:
    """Whether the local way arrives in each of these worlds, in long strides, and how near it gets."""
    engine = lead.copy(worlds)
    engine[reference.REHEARSAL], engine[reference.PERIOD] = 1.0, LONG_PERIOD
    for field in (DETOUR, reference.UNFOLDING, reference.SHORTFALL, reference.IDLE):
        engine[field] = 0.0
    for link in lead.links:
        engine[reference.AIM.of(link)] = engine[reference.LAST_AIM.of(link)] = engine[aims.of(link)]
        engine[reference.AIM_INTERVAL.of(link)] = 0.0
    if unlimited:
        engine[RANGE] = np.repeat([-UNLIMITED, UNLIMITED], len(lead.dofs))
    misses, going = np.zeros((engine.worlds, 2)), np.ones(engine.worlds, bool)
    for _ in range(_ROUNDS):
        engine.step(_PERIODS)
        before, misses[going] = misses[:, 1].copy(), engine[MISS][going]
        going &= (misses[:, 0] > _ARRIVED) & (np.abs(misses[:, 1] - before) > 0.01 * misses[:, 1])
        if not going.any():
            break
    return misses[:, 0] <= _ARRIVED, misses[:, 1]


def _go_round(batch: Batch, lead: Lead, worlds: Array, local_miss: Array) -> None:
    """Where inverse kinematics arrives, or gets clearly nearer than the local way."""
    found = _solve(batch, lead, worlds, DESTINATION, math.inf)
    taken = found.reached | (found.miss < local_miss - np.maximum(TOLERANCE[0], 0.02 * local_miss))
    _head_for(lead.engine, found.positions, taken)
    lead.engine.write(DETOUR, 1.0, taken)


def _unfold(batch: Batch, lead: Lead, worlds: Array) -> None:
    """For a stream that starts in a singular pose, or in a corner of the joints' ranges.

    If a solution is near, the joint that has farthest to go is sent there, and the others make up for that.
    """
    engine, found = lead.engine, _solve(batch, lead, worlds, reference.LAST_AIM, _UNFOLDING)
    way = found.positions - engine[REFERENCE]
    is_farthest = np.arange(way.shape[1]) == np.abs(way).argmax(axis=1, keepdims=True)
    _head_for(engine, found.positions, found.reached)
    engine.write(reference.UNFOLDING, np.sign(way) * is_farthest, found.reached)
    engine.write(reference.TIME_LEFT, _UNFOLDING_TIME, found.reached)


def _head_for(engine: Engine, positions: Array, worlds: Array) -> None:
    engine.write(reference.WAYPOINT, positions, worlds)
    engine.write(reference.POSTURE, comfortable(positions, engine[RANGE]), worlds)


def _solve(batch: Batch, lead: Lead, worlds: Array, aims: Field, within: float) -> _Solutions:
    """In these worlds, for the joints that are led and within so much of their reference."""
    engine, present = lead.engine, lead.engine[REFERENCE]
    ranges = np.split(engine[RANGE], 2, axis=1)
    lower, upper = (np.where(lead.led, np.clip(present + way, *ranges), present) for way in (-within, within))
    solutions = _Solutions(present.copy(), np.zeros_like(worlds), np.full(len(worlds), math.inf))
    aimed = np.stack([engine[AIMED.of(link)].sum(axis=1) for link in lead.links], axis=1)
    for parts in np.unique(aimed[worlds], axis=0):
        rows = worlds & (aimed == parts).all(axis=1)
        targets = {
            link: engine[aims.of(link)][rows, : 7 if count == 2 else 3]
            for link, count in zip(lead.links, parts, strict=True)
            if count
        }
        bounds = lower[rows], upper[rows]
        try:
            found = batch.queries.inverse_kinematics.solve(targets, np.clip(present[rows], *bounds), bounds)
        except CommandError:  # It cannot keep a loop closed, which leaves the local way.
            continue
        errors = np.hstack(
            [found.position_errors, found.rotation_errors * [lead.levers[link] for link in targets]]
        )
        solutions.positions[rows], solutions.reached[rows] = found.positions, found.reached
        solutions.miss[rows] = np.linalg.norm(errors, axis=1)
    return solutions
