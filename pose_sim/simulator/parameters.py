"""From a model's settings and the drives' modes to the features of its step and its parameter fields."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import repeat
from typing import Any

import numpy as np

from pose_sim.analysis.arrays import Array, stacked
from pose_sim.analysis.assembly import attached_loops
from pose_sim.analysis.loads import armatures
from pose_sim.analysis.mechanism import Mechanism
from pose_sim.dynamics import fields
from pose_sim.dynamics.features import Features
from pose_sim.dynamics.forces.governor import TOP_SPEED
from pose_sim.dynamics.forces.laws import LAWS
from pose_sim.dynamics.forces.servo import Servo
from pose_sim.dynamics.integration.resolution import LOOP_TURN, TRACKING_TURN
from pose_sim.dynamics.math.scalar import Scalar, Scalars
from pose_sim.dynamics.math.spatial import Inertia
from pose_sim.dynamics.multibody.regrouping import regrouping_of
from pose_sim.dynamics.multibody.tree import WORLD
from pose_sim.dynamics.world import UNLIMITED, Field
from pose_sim.model.config.values import Number
from pose_sim.model.settings import PositionGains, RotationGains
from pose_sim.model.transmission_settings import MOTOR_KEYS
from pose_sim.simulator.modes import Modes

_SEEDS = 1 << 24
"""float32 holds the whole numbers up to here."""

Values = Iterator[tuple[Field, Scalars]]


def features_for(mechanism: Mechanism, modes: Modes, drives: Mapping[Field, Array]) -> Features:
    """What the settings need. `drives` has the fields that the modes act on."""
    model, settings = mechanism.model, mechanism.model.settings

    def nonzero(*keys: str) -> bool:
        return any(_any(value) for key in keys for value in model.per_dof(key))

    def tracked(part: str) -> frozenset[str]:
        moving = (name for name in settings.links if mechanism.tree.frames[name].body != WORLD)
        return frozenset(name for name in moving if _any(_gains(getattr(settings.links[name], part))))

    laws = {law for law in LAWS if any(_any(law.is_used_by(joint)) for joint in settings.joints.values())}
    imperfections = ("output_joint", "resolution", "noise", "offset", "delay")
    return Features(
        laws=frozenset(laws | {Servo} if modes.servos else laws),
        explicit=settings.controller.mode == "explicit",
        saturation=any(_any(value >= 0) for value in model.per_dof("saturation")),
        gravity_compensation=_any(drives[fields.COMPENSATED]),
        unknown_payloads=any(not link.payload.known for link in settings.links.values()),
        command_delay=_any(settings.controller.delay),
        encoders=bool(mechanism.tree.play_of) or nonzero(*(f"encoder.{key}" for key in imperfections)),
        encoder_delay=nonzero("encoder.delay"),
        encoder_noise=nonzero("encoder.noise"),
        large_joint_drives=_has_large_joint_drives(mechanism, modes),
        passive=modes.live or _any(drives[fields.HAS_PASSIVE_JOINTS]),
        contact=settings.has_contact or bool(settings.objects),
        clutches=settings.controller.limit_link_efforts,
        transmissions=any(_any(value) for key in MOTOR_KEYS for value in model.per_motor(key)),
        position_slices=tracked("position"),
        rotation_slices=tracked("rotation"),
    )


def _has_large_joint_drives(mechanism: Mechanism, modes: Modes) -> bool:
    model = mechanism.model
    for joint in (joint for joint in model.movable_joints if joint.dof_count > 1):
        own = model.settings.joints[joint.name]
        limits = own.effort_limit, own.velocity_limit, own.upper_limit, -own.lower_limit
        gains = own.stiffness, own.damping, own.friction, modes.lent[:, model.dofs[joint.name]]
        if any(map(_any, gains)) or any(_any(limit < math.inf) for limit in limits):
            return True
    return False


def history_depth(mechanism: Mechanism, features: Features) -> int:
    """How many past steps the longest delay reaches."""
    if not features.delays:
        return 0
    settings = mechanism.model.settings
    longest = max(
        np.max(delay) for delay in (settings.controller.delay, *mechanism.model.per_dof("encoder.delay"))
    )
    return int(min(longest / settings.time_step, UNLIMITED)) + 2


def parameter_fields(
    mechanism: Mechanism,
    rotors: Mapping[int, float],
    wanted: Iterable[Field],
    worlds: int,
    dtype: np.dtype[Any],
) -> dict[Field, Array]:
    """Those of the wanted fields that follow from the settings alone, each as (worlds or 1, length)."""
    wanted = set(wanted)
    found = (*_general(mechanism, worlds), *_joints(mechanism, rotors, wanted), *_links(mechanism, wanted))
    values = {field: _bounded(each) for field, each in found if field in wanted}
    limits = {field: _bounded(each) for field, each in _limits(mechanism) if field in wanted}
    return values | {
        field: inwards(each, dtype, up=field is fields.LOWER_LIMIT) for field, each in limits.items()
    }


def packed(inertias: Iterable[Inertia]) -> list[Scalar]:
    return [value for inertia in inertias for value in inertia.pack()]


def inwards(limits: Array, dtype: np.dtype[Any], *, up: bool = False) -> Array:
    """In the worlds' precision, and never looser than they were given."""
    nearest = limits.astype(dtype)
    looser = nearest < limits if up else nearest > limits
    return np.where(looser, np.nextafter(nearest, dtype.type(math.inf if up else -math.inf)), nearest)


def _general(mechanism: Mechanism, worlds: int) -> Values:
    settings = mechanism.model.settings
    h, controller = settings.time_step, settings.controller
    yield fields.TIME_STEP, [h]
    yield fields.STEP_RATE, [1 / h]
    yield fields.INFERS_VELOCITY, [float(controller.infers_velocity)]
    yield fields.GRAVITY, settings.gravity
    yield fields.CONTACT_STIFFNESS, [settings.contact.stiffness]
    yield fields.SAMPLE_STEPS, [np.maximum(_steps(1 / np.maximum(controller.rate, 1 / UNLIMITED), h), 1.0)]
    yield fields.COMMAND_LAG, [_steps(controller.delay, h)]
    yield fields.ENCODER_LAG, [_steps(delay, h) for delay in mechanism.model.per_dof("encoder.delay")]
    yield fields.SEED, [(np.arange(worlds) + settings.seed * 1_000_003 % _SEEDS) % _SEEDS]
    loops = [settings.extra_joints[loop.joint.name] for loop in mechanism.tree.loops]
    yield fields.ATTACHED, [float(loop.enabled) for loop in loops]
    yield fields.CLOSING_SPEED, [loop.closing_speed for loop in loops]


def _joints(mechanism: Mechanism, rotors: Mapping[int, float], wanted: Iterable[Field]) -> Values:
    tree, model = mechanism.tree, mechanism.model
    for field in wanted:
        if field.setting:
            values = [field.setting(model.settings.joints[joint.name]) for joint in tree.joints]
            yield field, tree.folded(values, field.fold) if field.fold else values
    yield fields.ARMATURE, armatures(mechanism, rotors)
    yield fields.MOTOR_ARMATURE, model.per_motor("armature")
    yield fields.MOTOR_DAMPING, model.per_motor("passive_damping")
    yield fields.MOTOR_FRICTION, model.per_motor("friction")
    plays, lower, upper = map(model.per_dof, ("backlash", "lower_limit", "upper_limit"))
    # A play cannot be wider than its joint's range.
    yield fields.BACKLASH, [np.minimum(plays[dof], (upper[dof] - lower[dof]) / 2) for dof in tree.play_of]


def _links(mechanism: Mechanism, wanted: Collection[Field]) -> Values:
    yield fields.INERTIA, packed(mechanism.inertias.values())
    yield fields.KNOWN_INERTIA, packed(mechanism.known_inertias.values())
    for field, inertias in (
        (fields.REGROUPED, mechanism.inertias),
        (fields.KNOWN_REGROUPED, mechanism.known_inertias),
    ):
        if field in wanted:
            yield field, packed(regrouping_of(mechanism.tree).regrouped(inertias).values())
    for name, link in mechanism.model.settings.links.items():
        for field, gains in ((fields.POSITION_GAINS, link.position), (fields.ROTATION_GAINS, link.rotation)):
            yield field.of(name), (gains.stiffness, gains.damping, gains.saturation)


def _limits(mechanism: Mechanism) -> Values:
    model = mechanism.model
    lower, upper, speeds = map(model.per_dof, ("lower_limit", "upper_limit", "velocity_limit"))
    resolved: list[Scalar] = [math.inf] * model.num_dofs
    for dof, turn in _largest_turns(mechanism):
        resolved[dof] = np.minimum(resolved[dof], turn / model.settings.time_step)
    for dof, leader, mimic in model.followers:
        if mimic.multiplier:
            for limits in (speeds, resolved):
                limits[leader] = np.minimum(limits[leader], limits[dof] / abs(mimic.multiplier))
            # A follower's own range only trims rounding: where it is really narrower, it follows anyway.
            low, high = mimic.range(lower[leader], upper[leader])
            lower[dof] = np.where(lower[dof] < low + 1e-9, lower[dof], -math.inf)
            upper[dof] = np.where(upper[dof] > high - 1e-9, upper[dof], math.inf)
    yield fields.LOWER_LIMIT, lower
    yield fields.UPPER_LIMIT, upper
    yield fields.RESOLVED_SPEED, resolved
    governed = [by == "drive" for by in model.per_dof("velocity_limit_by")]
    yield TOP_SPEED, list(map(np.where, governed, speeds, repeat(math.inf)))
    stopped = map(np.where, governed, repeat(math.inf), speeds)
    yield fields.VELOCITY_LIMIT, list(map(np.minimum, stopped, resolved))


def _largest_turns(mechanism: Mechanism) -> Iterator[tuple[int, Scalar]]:
    """How far a hinge may turn in one step, for those that an iteration has to follow."""
    tree = mechanism.tree

    def hinges(bodies: Iterable[int], turn: Scalar) -> Iterator[tuple[int, Scalar]]:
        return ((tree.bodies[index].dofs[0], turn) for index in bodies if tree.bodies[index].kind == "hinge")

    for loop in attached_loops(mechanism):
        yield from hinges(tree.bodies_in(loop), LOOP_TURN)
    for name, link in mechanism.model.settings.links.items():
        if _any(gains := _gains(link.position) + _gains(link.rotation)):
            yield from hinges(tree.path(tree.frames[name].body), np.where(gains > 0, TRACKING_TURN, math.inf))


def _gains(gains: PositionGains | RotationGains) -> Number:
    return gains.stiffness + gains.damping


def _any(value: object) -> bool:
    return bool(value.any() if isinstance(value, np.ndarray) else value)


def _bounded(values: Scalars) -> Array:
    return np.clip(stacked(values), -UNLIMITED, UNLIMITED)


def _steps(duration: Number, h: float) -> Scalar:
    """In steps. One that is meant to be whole is made so."""
    steps = duration / h
    return np.where(np.abs(steps - np.rint(steps)) < 1e-6, np.rint(steps), steps)
