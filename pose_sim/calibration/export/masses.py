"""The inertias that are simulated, in the terms that the formats have."""

from dataclasses import replace

import numpy as np

from pose_sim.analysis.loads import armatures
from pose_sim.model import inertia
from pose_sim.model.settings import LinkSettings
from pose_sim.simulator import Simulator, batch_of


def loaded(link: LinkSettings) -> LinkSettings:
    """With the payload as a part of the link, by the theorem of parallel axes."""
    payload = link.payload
    if not payload.mass:
        return replace(link, payload=type(payload)())
    mass, arm = link.mass + payload.mass, np.array(payload.center) - np.array(link.center)
    about_both = link.mass * payload.mass / mass * (arm @ arm * np.eye(3) - np.outer(arm, arm))
    return replace(
        link,
        mass=mass,
        center=tuple((np.array(link.center) + payload.mass / mass * arm).tolist()),
        inertia=inertia.to_entries(inertia.to_matrix(np.array(link.inertia)) + about_both),
        payload=type(payload)(known=payload.known),
    )


def assumed_armatures(sim: Simulator) -> dict[int, float]:
    """By DoF, what the simulator adds where a drive would otherwise move nothing."""
    batch = batch_of(sim)
    simulated, given = armatures(batch.mechanism, batch.gains.rotors), batch.mechanism.folded("armature", 2)
    added = np.ravel([np.ravel(simulated[dof] - given[dof]) for dof in batch.gains.rotors]).tolist()
    return {dof: armature for dof, armature in zip(batch.gains.rotors, added, strict=True) if armature}
