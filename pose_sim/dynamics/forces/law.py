"""The one shape of every law that acts on a joint by itself."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple

from pose_sim.dynamics.integration.active_set import ActiveSet, JointForces, Line
from pose_sim.dynamics.math.scalar import Scalar, Scalars
from pose_sim.dynamics.world import Field, World
from pose_sim.model.joint_settings import JointSettings


class JointStep(NamedTuple):
    """One DoF during a step. Its lines are in the change of velocity from `trial`."""

    dof: int
    h: Scalar
    velocity: Scalar
    """At the start of the step."""
    trial: Scalar
    error: Line
    """Target less feedback: at the end of the step, or for a sampled loop as it is read."""
    velocity_error: Line
    interval: Scalar
    """For how long those errors count: the step, or a sampled loop's period when it is due and else 0."""


class JointEnd(NamedTuple):
    """How that step ended. Its lines are in the change of velocity from the final one."""

    step: JointStep
    active: ActiveSet


class Law:
    fields: ClassVar[tuple[Field, ...]] = ()
    """Its own. They exist only in a step that has the law."""

    def __init__(self, world: World) -> None:
        self.world = world

    @staticmethod
    def is_used_by(joint: JointSettings) -> object:
        """True, or true in some world, if a step with this joint needs the law."""
        return False

    def apply(self, joint: JointStep, forces: JointForces) -> None:
        """Adds to a joint's forces, which are impulses: h times an effort."""

    def advance(self, joints: Sequence[JointEnd]) -> Mapping[Field, Scalars]:
        """Its state at the end of the step."""
        return {}
