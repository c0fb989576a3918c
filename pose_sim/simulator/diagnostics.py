"""What a user should know about a running simulation."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from pose_sim.analysis import assembly
from pose_sim.analysis.arrays import Array
from pose_sim.analysis.loads import NO_INERTIA
from pose_sim.analysis.stability import unstable_loops
from pose_sim.simulator.batch import Batch

_NAMED_WORLDS = 5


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


def diagnose(batch: Batch) -> Diagnostics:
    engine, tree = batch.engine, batch.engine.tree
    saturated = np.flatnonzero(engine["drive_piece"].any(axis=0))
    overloaded = np.flatnonzero((np.abs(engine["efforts"]) > engine["effort_limit"] * (1 + 1e-6)).any(axis=0))
    gaps = {}
    if loops := assembly.attached_loops(batch.mechanism):
        distances = np.linalg.norm(assembly.gaps(batch.mechanism, engine["positions"])[0][..., :3], axis=-1)
        gaps = {loop.joint.name: float(gap) for loop, gap in zip(loops, distances.max(axis=0), strict=True)}
    return Diagnostics(
        unconverged_steps=int(engine["unconverged_steps"].sum(dtype=float)),
        halted_worlds=tuple(_halted(batch).tolist()),
        saturated_joints=tuple(dict.fromkeys(tree.variables[index].joint.name for index in saturated)),
        overloaded_joints=tuple(dict.fromkeys(tree.joints[dof].name for dof in overloaded)),
        gaps=gaps,
        warnings=tuple(warnings(batch)),
    )


def warnings(batch: Batch) -> Iterator[str]:
    halted = _halted(batch)
    if len(halted):
        names = ", ".join(map(str, halted[:_NAMED_WORLDS])) + (", ..." if len(halted) > _NAMED_WORLDS else "")
        share = f"{len(halted)} of {batch.engine.worlds}"
        yield f"World {names} halted ({share}): its state stopped being finite."
    yield from open_gaps(batch)
    if batch.engine.features.explicit and batch.engine.tree.variables:
        positions = batch.engine["positions"].astype(float)
        for world in halted[:_NAMED_WORLDS] if len(halted) else [0]:
            place = f" in world {world}" if batch.engine.worlds > 1 else ""
            for joint, cause in unstable_loops(
                batch.mechanism, batch.gains.rotors, positions[world], world
            ).items():
                yield (
                    f"The sampled loop of joint {joint!r} is unstable{place}: {cause}. "
                    "Lower its gains, raise controller.rate, or give it its real armature."
                )


def open_gaps(batch: Batch) -> Iterator[str]:
    for loop in assembly.attached_loops(batch.mechanism):
        gap = batch.engine[f"rest_gap/{loop.joint.name}"]
        sizes = zip(np.linalg.norm(gap.reshape(-1, 2, 3), axis=-1).max(axis=0), ("m", "rad"), strict=True)
        if size := " and ".join(f"{value:.3g} {unit}" for value, unit in sizes if value):
            yield (
                f"Extra joint {loop.joint.name!r} has a gap of {size} that no motion can close. "
                "The gap is kept as it is, and the joint holds otherwise."
            )


def rotor_notes(batch: Batch) -> Iterator[str]:
    tree, given = batch.engine.tree, batch.mechanism.folded("armature", 2)
    assumed = {
        tree.joints[dof].name: rotor
        for dof, rotor in batch.gains.rotors.items()
        if np.min(given[dof]) < NO_INERTIA
    }
    if assumed:
        listing = ", ".join(f"{name} ({rotor:.3g})" for name, rotor in reversed(assumed.items()))
        yield f"An armature was assumed for joints with no inertia of their own: {listing}."


def _halted(batch: Batch) -> Array:
    return np.flatnonzero(batch.engine["halted"])
