"""What a user should know about a running simulation."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from pose_sim.analysis import assembly
from pose_sim.analysis.arrays import Array, stacked
from pose_sim.analysis.loads import NO_INERTIA, rotor_inertias
from pose_sim.analysis.stability import overintegrated_joints, unstable_joints
from pose_sim.dynamics import fields
from pose_sim.dynamics.forces.integral import Integral
from pose_sim.dynamics.forces.motor import AT_FULL_VOLTAGE, STALL_EFFORT
from pose_sim.dynamics.world import UNLIMITED
from pose_sim.simulator.batch import Batch
from pose_sim.simulator.reaching.causes import unreached
from pose_sim.simulator.touches import Touches

CUT = (
    "Speeds that the time step cannot resolve were cut: see cut_steps in the diagnostics. "
    "A shorter time_step, or a velocity_limit, avoids that."
)

_NAMED_WORLDS = 5
_FALLEN = 1.0  # Metres.
_DEEP = 0.005  # Metres.


@dataclass(frozen=True)
class Diagnostics:
    """Over all worlds."""

    unconverged_steps: int
    halted_worlds: tuple[int, ...]
    """Those whose state stopped being finite. They keep their last finite one until set_state or reset."""
    saturated_joints: tuple[str, ...]
    """Drives that were at their effort limit in the last step."""
    overloaded_joints: tuple[str, ...]
    """Joints that link slices took past it."""
    gaps: Mapping[str, float]
    """How far each attached extra joint is open, in metres."""
    warnings: tuple[str, ...]
    cut_steps: int = 0
    """Steps that cut a speed because they could not resolve it."""
    braked_joints: tuple[str, ...] = ()
    """Joints that their speed limit held back in the last step."""
    weak_joints: tuple[str, ...] = ()
    """Drives that give all that they have, and cannot carry their load."""
    falling_joints: tuple[str, ...] = ()
    """Joints that gravity has taken over a metre away, with nothing to stop them."""
    unreached_links: Mapping[str, str] = field(default_factory=dict)
    """What keeps each link that is being moved from its target, if anything does."""


def diagnose(batch: Batch) -> Diagnostics:
    engine, efforts = batch.engine, batch.engine[fields.EFFORTS]
    gaps = {}
    if loops := assembly.attached_loops(batch.mechanism):
        distances = np.linalg.norm(
            assembly.gaps(batch.mechanism, engine[fields.POSITIONS])[0][..., :3], axis=-1
        )
        gaps = {loop.joint.name: float(gap) for loop, gap in zip(loops, distances.max(axis=0), strict=True)}
    braked, weak, falling = _braked(batch), _names(batch, _weak(batch)), _names(batch, _falling(batch))
    unaided = _names(
        batch, braked & (efforts * engine[fields.VELOCITIES] <= 0)
    )  # No drive ran into the limit.
    links = unreached(batch)
    sentences = {
        "The drive of {} is too weak for its load. Raise its effort_limit, or lighten the load.": weak,
        "Nothing holds {}, which will fall for ever. Fix it, attach it or give it gains.": falling,
        "The speed limit is braking {}, with a force that no drive gives: see limit_efforts.": unaided,
    }
    return Diagnostics(
        unconverged_steps=int(engine[fields.UNCONVERGED_STEPS].sum(dtype=float)),
        halted_worlds=tuple(_halted(batch).tolist()),
        saturated_joints=_names(batch, _of_drives(batch, _at_effort_limit(batch)) != 0),
        overloaded_joints=_names(batch, np.abs(efforts) > engine[fields.EFFORT_LIMIT] * (1 + 1e-6)),
        gaps=gaps,
        warnings=(
            *warnings(batch),
            *(text.format(", ".join(names)) for text, names in sentences.items() if names),
            *_deep_contacts(batch),
            *(each.sentence for each in links.values()),
        ),
        cut_steps=int(engine[fields.CUT_STEPS].sum(dtype=float)),
        braked_joints=_names(batch, braked),
        weak_joints=weak,
        falling_joints=falling,
        unreached_links={link: each.cause for link, each in links.items()},
    )


def warnings(batch: Batch) -> Iterator[str]:
    halted = _halted(batch)
    if len(halted):
        names = ", ".join(map(str, halted[:_NAMED_WORLDS])) + (", ..." if len(halted) > _NAMED_WORLDS else "")
        share = f"{len(halted)} of {batch.engine.worlds}"
        crowded = ", or it had more contacts than there was room for" if batch.features.contact else ""
        yield f"World {names} halted ({share}): its state stopped being finite{crowded}."
    if batch.engine[fields.CUT_STEPS].any():
        yield CUT
    yield from open_gaps(batch)
    if Integral in batch.features.laws and not batch.features.explicit:
        for joint in overintegrated_joints(batch.mechanism, batch.engine[fields.POSITIONS].astype(float)):
            yield (
                f"The drive of joint {joint!r} oscillates ever more: its integral is above "
                "stiffness × damping / inertia. Lower it, or raise the other two."
            )
    if batch.features.explicit and batch.tree.variables:
        positions = batch.engine[fields.POSITIONS].astype(float)
        for world in halted[:_NAMED_WORLDS] if len(halted) else [0]:
            place = f" in world {world}" if batch.engine.worlds > 1 else ""
            for joint, cause in unstable_joints(
                batch.mechanism, batch.gains.rotors, positions[world], world
            ).items():
                yield (
                    f"The sampled loop of joint {joint!r} is unstable{place}: {cause}. "
                    "Lower its gains, raise controller.rate, or give it its real armature."
                )


def open_gaps(batch: Batch) -> Iterator[str]:
    for loop in assembly.attached_loops(batch.mechanism):
        gaps = batch.engine[fields.REST_GAP].reshape(batch.engine.worlds, -1, 2, 3)
        gap = gaps[:, batch.model.extra_joints.index(loop.joint)]
        sizes = zip(np.linalg.norm(gap, axis=-1).max(axis=0), ("m", "rad"), strict=True)
        if size := " and ".join(f"{value:.3g} {unit}" for value, unit in sizes if value):
            yield (
                f"Extra joint {loop.joint.name!r} has a gap of {size} that no motion can close. "
                "The gap is kept as it is, and the joint holds otherwise."
            )


def rotor_notes(batch: Batch) -> Iterator[str]:
    tree, given = batch.tree, rotor_inertias(batch.mechanism)
    assumed = {
        tree.joints[dof].name: rotor
        for dof, rotor in batch.gains.rotors.items()
        if np.min(given[dof]) < NO_INERTIA
    }
    if assumed:
        listing = ", ".join(f"{name} ({rotor:.3g})" for name, rotor in reversed(assumed.items()))
        yield f"An armature was assumed for joints with no inertia of their own: {listing}."


def _deep_contacts(batch: Batch) -> Iterator[str]:
    if batch.stage and (deepest := Touches(batch.stage).deepest()) and deepest.depth > _DEEP:
        yield (
            f"{deepest.first!r} and {deepest.second!r} are over {_DEEP * 1e3:g} mm inside each other. "
            "Unless they were put so, the load needs a higher contact.stiffness."
        )


def _halted(batch: Batch) -> Array:
    return np.flatnonzero(batch.engine[fields.HALTED])


def _braked(batch: Batch) -> Array:
    engine = batch.engine
    velocities = engine[fields.VELOCITIES].copy()
    velocities[:, list(batch.tree.play_of)] -= engine[fields.PLAY_VELOCITY]
    at_limit = np.abs(velocities) >= engine[fields.VELOCITY_LIMIT] * (1 - 1e-5)
    return np.asarray(at_limit & (engine[fields.LIMIT_EFFORTS] * velocities < 0))


def _at_effort_limit(batch: Batch) -> Array:
    """For each variable: its drive alone, or with the link slices."""
    flags = (field for field in (fields.AT_EFFORT_LIMIT, fields.SLIPPING) if field in batch.engine.layout)
    return np.asarray(np.any([batch.engine[field] for field in flags], axis=0))


def _weak(batch: Batch) -> Array:
    """At its limit, and either gravity asks more at its pose or at its target, or friction holds it."""
    engine, strength = batch.engine, batch.engine[fields.EFFORT_LIMIT]
    spent = _at_effort_limit(batch)
    if STALL_EFFORT in engine.layout:
        spent, strength = spent | (engine[AT_FULL_VOLTAGE] != 0), np.minimum(strength, engine[STALL_EFFORT])
    spent = (_of_drives(batch, spent) != 0) & (strength > 0)
    if not spent.any():
        return np.asarray(spent)
    stuck = (
        (engine[fields.VELOCITIES] == 0)
        & (engine[fields.LIMIT_EFFORTS] == 0)
        & (engine[fields.FRICTION_EFFORTS] != 0)
    )
    poses = engine[fields.POSITIONS], batch.targets.joints()
    loads = np.maximum(*(np.abs(batch.mechanism.weights(each.astype(float))) for each in poses))
    return np.asarray(spent & (stuck | (loads > strength)))


def _falling(batch: Batch) -> Array:
    engine, tree = batch.engine, batch.tree
    held = {body for loop in assembly.attached_loops(batch.mechanism) for body in tree.bodies_in(loop)}
    if batch.scene and batch.model.settings.has_contact and batch.model.settings.ground.enabled:
        held |= {
            body for link, _ in batch.scene.robot.members for body in tree.path(tree.frames[link.name].body)
        }
    slides = [
        body.dofs[0] for index, body in enumerate(tree.bodies) if body.kind == "slide" and index not in held
    ]
    positions, velocities = engine[fields.POSITIONS].astype(float), engine[fields.VELOCITIES]
    end = np.where(velocities > 0, engine[fields.UPPER_LIMIT], engine[fields.LOWER_LIMIT])
    away = (positions - batch.initial_positions) * np.sign(velocities) > _FALLEN
    loose = (
        away
        & (np.abs(end) > UNLIMITED / 2)
        & (engine[fields.EFFORTS] == 0)
        & np.isin(range(tree.num_dofs), slides)
    )
    return np.asarray(
        loose & (batch.mechanism.weights(positions) * np.sign(velocities) < -1e-9) if loose.any() else loose
    )


def _of_drives(batch: Batch, of_variables: Array) -> Array:
    return stacked(batch.tree.at_drives(list(of_variables.T)), len(of_variables))


def _names(batch: Batch, flags: Array) -> tuple[str, ...]:
    """The joints with a DoF that is flagged in any world."""
    return tuple(dict.fromkeys(batch.tree.joints[dof].name for dof in np.flatnonzero(flags.any(axis=0))))
