"""Automatic joint gains: stiff enough to hold within a milliradian, damped enough not to ring."""

from __future__ import annotations

import functools
from dataclasses import replace
from functools import cached_property

import numpy as np

from pose_sim.analysis.friction import largest_frictions
from pose_sim.analysis.loads import JointLoad, assumed_rotors, joint_loads, least_inertias, support_loads
from pose_sim.analysis.mechanism import Mechanism
from pose_sim.dynamics.math.scalar import moved
from pose_sim.model.config.values import Number
from pose_sim.model.description import Model
from pose_sim.model.settings import Settings

SAG = 0.5e-3
"""The error, in radians or metres, at which the spring carries the largest load."""
SUPPORT_SAG = 5e-3
"""The same, with contact, for a floating robot's whole weight at the end of one limb."""
FREQUENCY = 100.0
"""The least natural frequency, in rad/s."""
TIME_CONSTANTS = (0.04, 0.25)
"""The range of damping over stiffness, in seconds."""


def automatic_joints(settings: Settings) -> tuple[str, ...]:
    return tuple(
        name for name, own in settings.joints.items() if own.stiffness is None or own.damping is None
    )


class AutomaticGains:
    """Chosen for the robot as it was built, so that changing its payload or limits leaves them alone."""

    def __init__(self, mechanism: Mechanism) -> None:
        self._mechanism = mechanism
        self.rotors = assumed_rotors(mechanism)
        """The armature of each DoF that needs one and is given none."""

    @cached_property
    def loads(self) -> dict[str, JointLoad]:
        return joint_loads(self._mechanism)

    def fill(self, model: Model) -> Model:
        """The model, with a number for every gain that it leaves open."""
        settings = model.settings
        joints = dict(settings.joints)
        for name in automatic_joints(settings):
            explicit = settings.controller.mode == "explicit"
            stiffness, damping = self._sampled(name, settings) if explicit else self.implicit[name]
            if settings.has_contact and not explicit and name in self._supporting:
                firmer = np.maximum(self._supporting[name] / (SUPPORT_SAG * stiffness), 1.0)
                stiffness, damping = stiffness * firmer, damping * firmer
            own = joints[name]
            joints[name] = replace(
                own,
                stiffness=_plain(stiffness) if own.stiffness is None else own.stiffness,
                damping=_plain(damping) if own.damping is None else own.damping,
            )
        return replace(model, settings=replace(settings, joints=joints))

    def _inertia(self, name: str) -> Number:
        return self.loads[name].inertia + self.rotors.get(self._mechanism.model.dofs[name].start, 0.0)

    @cached_property
    def implicit(self) -> dict[str, tuple[Number, Number]]:
        """Each joint's stiffness and damping, whether or not it has its own."""
        mechanism = self._mechanism
        friction = mechanism.tree.folded(largest_frictions(mechanism.model), 1)
        friction = moved(friction, mechanism.of_motors("friction", 1))
        drag = moved(mechanism.folded("passive_damping", 2), mechanism.of_motors("passive_damping", 2))
        stiffness, braking = {}, [np.asarray(0.0)]
        for name, own in mechanism.model.settings.joints.items():
            dof = mechanism.model.dofs[name].start
            inertia, weight = self._inertia(name), self.loads[name].gravity_effort
            # Passive damping makes the joint lag by its ratio to the stiffness: keep that to a millisecond.
            demands = ((weight + friction[dof]) / SAG, FREQUENCY**2 * inertia, drag[dof] / 1e-3)
            stiffness[name] = functools.reduce(np.maximum, demands)
            if own.stiffness is None:
                # Critical damping overshoots, since a drive at its effort limit cannot brake in time.
                spare = np.maximum(own.effort_limit - weight, 1e-9)
                braking.append(np.minimum(own.velocity_limit, 1e6) * inertia / (2 * spare))
        time_constant = np.clip(functools.reduce(np.maximum, braking), *TIME_CONSTANTS)
        return {name: (value, time_constant * value) for name, value in stiffness.items()}

    @cached_property
    def _supporting(self) -> dict[str, Number]:
        return support_loads(self._mechanism)

    @cached_property
    def _least_inertias(self) -> tuple[dict[str, Number], Number]:
        return least_inertias(self._mechanism, self.rotors)

    def _sampled(self, name: str, settings: Settings) -> tuple[Number, Number]:
        """A sampled damper is unstable once its rate of decay exceeds one over its lag. Use half of that."""
        stiffness, damping = self.implicit[name]
        least, crowding = self._least_inertias
        period = np.maximum(1 / settings.controller.rate, settings.time_step)
        lag = period / 2 + settings.joints[name].encoder.delay
        damping = np.minimum(damping, least[name] / (2 * crowding * lag))
        return np.minimum(stiffness, damping**2 / (2 * self._inertia(name))), damping


def _plain(value: Number) -> Number:
    return float(value) if np.ndim(value) == 0 else value
