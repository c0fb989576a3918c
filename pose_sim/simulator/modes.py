"""What commands do to the drives for as long as they last. This is state: the settings stay the user's."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from pose_sim.analysis.arrays import Array, stacked
from pose_sim.analysis.assembly import attached_loops
from pose_sim.analysis.gains import AutomaticGains
from pose_sim.analysis.mechanism import Mechanism
from pose_sim.dynamics import fields
from pose_sim.dynamics.forces.integral import INTEGRAL
from pose_sim.dynamics.forces.servo import CARRIES_WEIGHT, VELOCITY_INTEGRAL
from pose_sim.dynamics.world import UNLIMITED, Field
from pose_sim.model import Model


class Mode(IntEnum):
    POSITION = 0
    """The drive as it is configured."""
    VELOCITY = 1
    """No spring."""
    EFFORT = 2
    """No damper either."""


def mode_of(position_given: ArrayLike, velocity_given: ArrayLike) -> Array:
    """What a joint command means, in the node and in a log."""
    return np.where(position_given, Mode.POSITION, np.where(velocity_given, Mode.VELOCITY, Mode.EFFORT))


@dataclass(frozen=True, eq=False)
class Modes:
    """Arrays are by DoF."""

    joints: Array
    effort_limits: Array
    """Where lower than the settings'."""
    lent: Array
    """(worlds or 1, DoFs): those with no spring of their own, which have automatic gains to move a link."""
    live: bool = False
    """Whether a joint's mode may change at any step, with no time to compile."""
    servos: bool = False
    """Whether drives with automatic gains carry their own weight, and integrate an error of velocity."""

    @staticmethod
    def configured(dofs: int, *, live: bool = False, servos: bool = False) -> Modes:
        return Modes(np.zeros(dofs, int), np.full(dofs, math.inf), np.zeros((1, dofs), bool), live, servos)

    @cached_property
    def slack(self) -> Array:
        """Whose spring is off."""
        return np.asarray(self.joints != Mode.POSITION)

    @cached_property
    def as_configured(self) -> bool:
        return not self.slack.any() and bool(np.isinf(self.effort_limits).all())

    def changed_worlds(self, old: Modes, worlds: int) -> Array | None:
        """A mask of those whose drives differ, or None for all."""
        is_alike = self.joints is old.joints and self.effort_limits is old.effort_limits
        if not (is_alike and (self.live, self.servos) == (old.live, old.servos)):
            return None
        return np.broadcast_to((self.lent != old.lent).any(axis=1), worlds)

    def with_joints(self, dofs: ArrayLike, mode: ArrayLike, *, effort_limit: float = math.inf) -> Modes:
        """Itself, if that changes nothing."""
        before = self.joints, self.effort_limits
        joints, limits = after = [array.copy() for array in before]
        chosen = np.asarray(dofs, np.intp)
        joints[chosen], limits[chosen] = mode, effort_limit
        if all(map(np.array_equal, before, after)):
            return self
        return replace(self, joints=joints, effort_limits=limits)


class DriveSettings:
    """The settings that modes act on, as (worlds or 1, DoFs), so that a change of mode reads no others."""

    def __init__(self, mechanism: Mechanism, declared: Model, gains: AutomaticGains) -> None:
        """`declared` is the mechanism's model with its automatic gains left open."""
        tree, model = mechanism.tree, mechanism.model
        self._stiffness, self._damping, self._integral, self._effort_limit = (
            np.minimum(stacked(model.per_dof(key)), UNLIMITED)
            for key in ("stiffness", "damping", "integral", "effort_limit")
        )
        self._compensated = np.array(_compensated(mechanism), bool)
        self._automatic = np.array([gain is None for gain in declared.per_dof("stiffness")], bool)
        unset = np.array([choice is None for choice in model.per_dof("gravity_compensation")], bool)
        self._may_carry = self._automatic & unset & ~self._compensated & _bears_the_trees_weight(mechanism)
        # The joint slice does not act on the translation of a floating joint.
        free = {
            b.dofs[0] for b in tree.bodies if b.kind == "slide" and tree.joints[b.dofs[0]].type == "floating"
        }
        self._geared = np.array([dof not in free for dof in range(tree.num_dofs)], bool)
        self._gains, self._joints = gains, tree.joints
        self.springless: Array = self._stiffness * self._geared == 0
        outputs = set(model.per_dof("encoder.output_joint"))  # Such a joint is its motor's play.
        self._independent = np.array(
            [not (joint.mimic or joint.name in outputs) for joint in tree.joints], bool
        )

    def fields(self, modes: Modes) -> dict[Field, Array]:
        sprung, damped, servos = ~modes.slack, modes.joints <= Mode.VELOCITY, self._automatic & modes.servos
        stiffness, damping = (
            self._stiffness * (sprung & self._geared),
            self._damping * (damped & self._geared),
        )
        if modes.lent.any():
            lent = [self._gains.implicit[joint.name] for joint in self._joints]
            stiffness = np.where(modes.lent, stacked(each[0] for each in lent), stiffness)
            damping = np.where(modes.lent, stacked(each[1] for each in lent), damping)
        passive = (stiffness == 0) & (damping == 0) & self._independent
        return {
            fields.STIFFNESS: stiffness,
            fields.DAMPING: damping,
            INTEGRAL: self._integral * sprung,
            fields.EFFORT_LIMIT: np.minimum(self._effort_limit, modes.effort_limits),
            fields.COMPENSATED: 1.0 * self._compensated[None],
            fields.HAS_PASSIVE_JOINTS: 1.0 * passive.any(axis=1, keepdims=True),
            VELOCITY_INTEGRAL: self._stiffness * (servos & (modes.joints == Mode.VELOCITY)),
            CARRIES_WEIGHT: 1.0 * (servos & self._may_carry & damped)[None],
        }


def _compensated(mechanism: Mechanism) -> list[bool]:
    """The controller's setting leaves out output joints, and floating joints without gains."""
    settings = mechanism.model.settings
    outputs = set(mechanism.model.per_dof("encoder.output_joint"))
    chosen = []
    for joint in mechanism.tree.joints:
        own, child = settings.joints[joint.name], settings.links[joint.child].position
        driven = joint.type != "floating" or any(
            np.any(g) for g in (child.stiffness, child.damping, own.stiffness)
        )
        default = settings.controller.gravity_compensation and driven and joint.name not in outputs
        chosen.append(default if own.gravity_compensation is None else own.gravity_compensation)
    return chosen


def _bears_the_trees_weight(mechanism: Mechanism) -> Array:
    """A DoF's load is that of the links beyond it, unless it floats with them or a loop shares them."""
    tree = mechanism.tree
    bears = np.ones(tree.num_dofs, bool)
    shared = {body for loop in attached_loops(mechanism) for body in tree.bodies_in(loop)}
    for index, body in enumerate(tree.bodies):
        floats = any(tree.joints[tree.bodies[each].dofs[0]].type == "floating" for each in tree.path(index))
        bears[body.dofs] = not (floats or index in shared)
    return bears
