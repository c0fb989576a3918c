"""What commands do to the drives for as long as they last. This is state: the settings stay the user's."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from pose_sim.analysis.arrays import Array, stacked
from pose_sim.analysis.assembly import attached_loops
from pose_sim.analysis.mechanism import Mechanism
from pose_sim.dynamics import fields
from pose_sim.dynamics.forces.integral import INTEGRAL
from pose_sim.dynamics.forces.servo import CARRIES_WEIGHT, VELOCITY_INTEGRAL
from pose_sim.dynamics.world import UNLIMITED, Field
from pose_sim.model import Model
from pose_sim.model.settings import PositionGains, RotationGains


class Mode(IntEnum):
    POSITION = 0
    """The drive as it is configured."""
    VELOCITY = 1
    """No spring."""
    EFFORT = 2
    """No damper either."""
    COMPLIANT = 3
    """Yields to a link's slices: no spring, a light damper, and gravity compensation."""


def mode_of(position_given: ArrayLike, velocity_given: ArrayLike) -> Array:
    """What a joint command means, in the node and in a log."""
    return np.where(position_given, Mode.POSITION, np.where(velocity_given, Mode.VELOCITY, Mode.EFFORT))


@dataclass(frozen=True, eq=False)
class Modes:
    """Arrays are by DoF."""

    joints: Array
    effort_limits: Array
    """Where lower than the settings'."""
    dampings: Array
    """Of the compliant joints."""
    links: Mapping[str, tuple[PositionGains, RotationGains]] = field(default_factory=dict)
    live: bool = False
    """Whether a joint's mode may change at any step, with no time to compile."""
    servos: bool = False
    """Whether drives with automatic gains carry their own weight, and integrate an error of velocity."""

    @staticmethod
    def configured(dofs: int, *, live: bool = False, servos: bool = False) -> Modes:
        return Modes(np.zeros(dofs, int), np.full(dofs, math.inf), np.zeros(dofs), {}, live, servos)

    @cached_property
    def slack(self) -> Array:
        """Whose spring is off."""
        return np.asarray(self.joints != Mode.POSITION)

    @cached_property
    def as_configured(self) -> bool:
        return not self.slack.any() and bool(np.isinf(self.effort_limits).all())

    def with_joints(
        self, dofs: ArrayLike, mode: ArrayLike, *, effort_limit: float = math.inf, damping: ArrayLike = 0.0
    ) -> Modes:
        """Itself, if that changes nothing."""
        before = self.joints, self.effort_limits, self.dampings
        joints, limits, dampings = after = [array.copy() for array in before]
        chosen = np.asarray(dofs, np.intp)
        joints[chosen], limits[chosen], dampings[chosen] = mode, effort_limit, damping
        if all(map(np.array_equal, before, after)):
            return self
        return replace(self, joints=joints, effort_limits=limits, dampings=dampings)

    def with_link_gains(self, model: Model) -> Model:
        """The model whose links have the gains that are in force."""
        links = dict(model.settings.links)
        for name, (position, rotation) in self.links.items():
            links[name] = replace(links[name], position=position, rotation=rotation)
        return replace(model, settings=replace(model.settings, links=links)) if self.links else model


class DriveSettings:
    """The settings that modes act on, as (worlds or 1, DoFs), so that a change of mode reads no others."""

    def __init__(self, mechanism: Mechanism, declared: Model) -> None:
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
        outputs = set(model.per_dof("encoder.output_joint"))  # Such a joint is its motor's play.
        self._independent = np.array(
            [not (joint.mimic or joint.name in outputs) for joint in tree.joints], bool
        )

    def fields(self, modes: Modes) -> dict[Field, Array]:
        sprung, yielding = ~modes.slack, modes.joints == Mode.COMPLIANT
        damped, servos = modes.joints <= Mode.VELOCITY, self._automatic & modes.servos
        stiffness = self._stiffness * (sprung & self._geared)
        damping = np.where(yielding, modes.dampings, self._damping * damped) * self._geared
        passive = (stiffness == 0) & (damping == 0) & self._independent
        return {
            fields.STIFFNESS: stiffness,
            fields.DAMPING: damping,
            INTEGRAL: self._integral * sprung,
            fields.EFFORT_LIMIT: np.minimum(self._effort_limit, modes.effort_limits),
            fields.COMPENSATED: 1.0 * (self._compensated | yielding)[None],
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
