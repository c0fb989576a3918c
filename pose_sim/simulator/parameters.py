"""From a model's settings to the features of its step and the parameter fields of its worlds."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields, replace
from typing import Any

import numpy as np

from pose_sim.analysis.arrays import Array, stacked
from pose_sim.analysis.assembly import attached_loops
from pose_sim.analysis.loads import armatures
from pose_sim.analysis.mechanism import Mechanism
from pose_sim.dynamics.math.scalar import Scalar, Scalars
from pose_sim.dynamics.multibody.tree import WORLD
from pose_sim.dynamics.world import UNLIMITED, Features
from pose_sim.model.settings import Number, Tracking

LOOP_TURN = 0.2
"""Radians that a joint in a loop may turn in one step. A stiff drive could otherwise outrun the closure."""
TRACKING_TURN = 1.5
"""The same under a link slice, which cannot tell a whole turn in each step from rest."""
_SEEDS = 1 << 24
"""float32 holds the whole numbers up to here."""


def features_for(mechanism: Mechanism, used: Features) -> Features:
    """What the settings need, and whatever was used before: setting a number to zero must not recompile."""
    model, settings = mechanism.model, mechanism.model.settings

    def nonzero(*keys: str) -> bool:
        return any(_any(value) for key in keys for value in mechanism.model.per_dof(key))

    def tracked(part: str) -> frozenset[str]:
        moving = (name for name in settings.links if mechanism.tree.frames[name].body != WORLD)
        return frozenset(name for name in moving if _has_gains(getattr(settings.links[name], part)))

    large = [settings.joints[joint.name] for joint in model.movable_joints if joint.dof_count > 1]
    needed = Features(
        friction=nonzero("friction"),
        saturation=any(_any(value >= 0) for value in mechanism.model.per_dof("saturation")),
        motors=any(_any(value < math.inf) for value in mechanism.model.per_dof("motor.stall_effort")),
        gravity_compensation=any(_compensated(mechanism)),
        command_delay=_any(settings.controller.delay),
        encoders=bool(mechanism.tree.play_of)
        or nonzero(
            "encoder.output_joint", "encoder.resolution", "encoder.noise", "encoder.offset", "encoder.delay"
        ),
        encoder_delay=nonzero("encoder.delay"),
        encoder_noise=nonzero("encoder.noise"),
        large_joint_drives=any(
            any(map(_any, (own.stiffness, own.damping, own.friction)))
            or any(
                _any(limit < math.inf)
                for limit in (own.effort_limit, own.velocity_limit, own.upper_limit, -own.lower_limit)
            )
            for own in large
        ),
        position_slices=tracked("position"),
        rotation_slices=tracked("rotation"),
    )
    union: dict[str, Any] = {
        f.name: getattr(needed, f.name) | getattr(used, f.name) for f in fields(Features)
    }
    return replace(Features(**union), explicit=settings.controller.mode == "explicit")


def history_depth(mechanism: Mechanism, features: Features) -> int:
    """How many past steps the longest delay reaches."""
    if not (features.command_delay or features.encoder_delay):
        return 0
    settings = mechanism.model.settings
    longest = max(
        np.max(delay) for delay in (settings.controller.delay, *mechanism.model.per_dof("encoder.delay"))
    )
    return int(longest / settings.time_step) + 2


def parameter_fields(
    mechanism: Mechanism, rotors: Mapping[int, float], worlds: int, dtype: np.dtype[Any]
) -> Iterator[tuple[str, Array]]:
    """Every parameter that any variant of the step has, each as (worlds or 1, length)."""
    for name, values in (*_general(mechanism, worlds), *_drives(mechanism, rotors), *_links(mechanism)):
        yield name, np.clip(stacked(values), -UNLIMITED, UNLIMITED)
    for name, values in _limits(mechanism):
        yield name, _rounded(np.clip(stacked(values), -UNLIMITED, UNLIMITED), dtype, up=name == "lower_limit")


def _general(mechanism: Mechanism, worlds: int) -> Iterator[tuple[str, Scalars]]:
    settings = mechanism.model.settings
    h, controller = settings.time_step, settings.controller
    yield "time_step", [h]
    yield "step_rate", [1 / h]
    yield "infers_velocity", [float(controller.infers_velocity)]
    yield "gravity", settings.gravity
    yield "sample_steps", [np.maximum(_steps(1 / controller.rate, h), 1.0)]
    yield "command_lag", [_steps(controller.delay, h)]
    yield "output_side", [float(side == "output") for side in mechanism.model.per_dof("encoder.side")]
    yield "encoder_lag", [_steps(delay, h) for delay in mechanism.model.per_dof("encoder.delay")]
    for key in ("resolution", "offset", "noise"):
        yield f"encoder_{key}", mechanism.model.per_dof(f"encoder.{key}")
    yield "seed", [(np.arange(worlds) + settings.seed * 1_000_003 % _SEEDS) % _SEEDS]
    loops = [settings.extra_joints[loop.joint.name] for loop in mechanism.tree.loops]
    yield "attached", [float(loop.enabled) for loop in loops]
    yield "closing_speed", [loop.closing_speed for loop in loops]


def _drives(mechanism: Mechanism, rotors: Mapping[int, float]) -> Iterator[tuple[str, Scalars]]:
    tree = mechanism.tree
    # The joint slice does not act on the translation of a floating joint.
    free = {b.dofs[0] for b in tree.bodies if b.kind == "slide" and tree.joints[b.dofs[0]].type == "floating"}
    for key in ("stiffness", "damping"):
        yield key, [0.0 if dof in free else gain for dof, gain in enumerate(mechanism.model.per_dof(key))]
    yield "saturation", mechanism.model.per_dof("saturation")
    yield "compensated", [float(on) for on in _compensated(mechanism)]
    yield "armature", armatures(mechanism, rotors)
    yield "passive_damping", mechanism.folded("passive_damping", 2)
    yield "friction", mechanism.folded("friction", 1)
    yield "backlash", _backlash(mechanism)
    stall, speed = (
        mechanism.model.per_dof("motor.stall_effort"),
        mechanism.model.per_dof("motor.no_load_speed"),
    )
    yield "stall_effort", stall
    yield "motor_damping", [np.where(e < math.inf, e, 0.0) / v for e, v in zip(stall, speed, strict=True)]


def _backlash(mechanism: Mechanism) -> list[Scalar]:
    """A play cannot be wider than its joint's range."""
    plays, lower, upper = map(mechanism.model.per_dof, ("backlash", "lower_limit", "upper_limit"))
    return [np.minimum(plays[dof], (upper[dof] - lower[dof]) / 2) for dof in mechanism.tree.play_of]


def _links(mechanism: Mechanism) -> Iterator[tuple[str, Scalars]]:
    for body, inertia in mechanism.inertias.items():
        yield f"inertia/{body}", inertia.pack()
    for name, link in mechanism.model.settings.links.items():
        for part, gains in (("position", link.position), ("rotation", link.rotation)):
            yield f"{part}_gains/{name}", (gains.stiffness, gains.damping, gains.saturation)


def _limits(mechanism: Mechanism) -> Iterator[tuple[str, Scalars]]:
    lower, upper, speeds = map(mechanism.model.per_dof, ("lower_limit", "upper_limit", "velocity_limit"))
    for dof, turn in _largest_turns(mechanism):
        speeds[dof] = np.minimum(speeds[dof], turn / mechanism.model.settings.time_step)
    for dof, joint in enumerate(mechanism.tree.joints):
        if joint.mimic and (ratio := joint.mimic.multiplier):
            leader = mechanism.model.dofs[joint.mimic.leader].start
            speeds[leader] = np.minimum(speeds[leader], speeds[dof] / abs(ratio))
            # A follower's own range only trims rounding: where it is really narrower, it follows anyway.
            low, high = (
                ratio * end[leader] + joint.mimic.offset for end in (lower, upper)[:: 1 if ratio > 0 else -1]
            )
            lower[dof] = np.where(lower[dof] < low + 1e-9, lower[dof], -math.inf)
            upper[dof] = np.where(upper[dof] > high - 1e-9, upper[dof], math.inf)
    yield "lower_limit", lower
    yield "upper_limit", upper
    yield "velocity_limit", speeds
    yield "effort_limit", mechanism.model.per_dof("effort_limit")


def _largest_turns(mechanism: Mechanism) -> Iterator[tuple[int, Scalar]]:
    """How far a hinge may turn in one step, for those that an iteration has to follow."""
    tree = mechanism.tree

    def hinges(bodies: Iterable[int], turn: Scalar) -> Iterator[tuple[int, Scalar]]:
        return ((tree.bodies[index].dofs[0], turn) for index in bodies if tree.bodies[index].kind == "hinge")

    for loop in attached_loops(mechanism):
        yield from hinges(set(tree.path(loop.first.body)) ^ set(tree.path(loop.second.body)), LOOP_TURN)
    for name, link in mechanism.model.settings.links.items():
        gains = (
            link.position.stiffness + link.position.damping + link.rotation.stiffness + link.rotation.damping
        )
        if _any(gains):
            yield from hinges(tree.path(tree.frames[name].body), np.where(gains > 0, TRACKING_TURN, math.inf))


def _compensated(mechanism: Mechanism) -> list[bool]:
    """The controller's setting leaves out output joints, and floating joints without gains."""
    settings = mechanism.model.settings
    outputs = set(mechanism.model.per_dof("encoder.output_joint"))
    chosen = []
    for joint in mechanism.tree.joints:
        own, child = settings.joints[joint.name], settings.links[joint.child]
        driven = joint.type != "floating" or _has_gains(child.position) or _any(own.stiffness)
        default = settings.controller.gravity_compensation and driven and joint.name not in outputs
        chosen.append(default if own.gravity_compensation is None else own.gravity_compensation)
    return chosen


def _has_gains(gains: Tracking) -> bool:
    return _any(gains.stiffness) or _any(gains.damping)


def _any(value: object) -> bool:
    return bool(value.any() if isinstance(value, np.ndarray) else value)


def _steps(duration: Number, h: float) -> Scalar:
    """In steps. One that is meant to be whole is made so."""
    steps = duration / h
    return np.where(np.abs(steps - np.rint(steps)) < 1e-6, np.rint(steps), steps)


def _rounded(limits: Array, dtype: np.dtype[Any], *, up: bool) -> Array:
    """In the worlds' precision, and never looser than they were given."""
    nearest = limits.astype(dtype)
    looser = nearest < limits if up else nearest > limits
    return np.where(looser, np.nextafter(nearest, dtype.type(math.inf if up else -math.inf)), nearest)
