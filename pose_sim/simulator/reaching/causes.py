"""Why a link has not arrived."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pose_sim import rotations
from pose_sim.analysis.arrays import Array
from pose_sim.dynamics import fields
from pose_sim.dynamics.reference import fields as reference
from pose_sim.simulator.reaching.detours import rehearse
from pose_sim.simulator.reaching.lead import Lead
from pose_sim.simulator.touches import Contact, Touches

if TYPE_CHECKING:
    from pose_sim.simulator.batch import Batch

_PATIENCE = 30  # Periods.
_STILL = 0.02  # rad/s


class Unreached(NamedTuple):
    cause: str
    """One of "out of reach", "joint limit", "effort limit" and "contact"."""
    sentence: str


def target_error(batch: Batch, lead: Lead, link: str) -> Array:
    """(worlds, 6): the target less the pose, in the world's axes. Zero for whatever has no target."""
    poses = batch.mechanism.link_poses([link], batch.engine[fields.POSITIONS].astype(float))[:, 0]
    error = rotations.difference(lead.engine[reference.AIM.of(link)], poses)
    return np.asarray(error * lead.engine[reference.AIMED.of(link)].repeat(3, axis=1))


def unreached(batch: Batch) -> dict[str, Unreached]:
    """The links that are kept from their targets, each as in the first world where it is."""
    found = {}
    for lead in batch.leads.all:
        engine = lead.engine
        stuck, behind = (engine[field][:, 0] >= _PATIENCE for field in (reference.STUCK, reference.BEHIND))
        spent = (np.abs(batch.engine[fields.EFFORTS]) >= batch.engine[fields.EFFORT_LIMIT]) & lead.led
        still = (np.abs(batch.engine[fields.VELOCITIES]) * lead.led).max(axis=1) < _STILL
        held = behind & (still | spent.any(axis=1))
        for link in lead.links if (stuck | held).any() else ():
            errors = np.linalg.norm(target_error(batch, lead, link).reshape(-1, 2, 3), axis=2)
            if len(worlds := np.flatnonzero((stuck | held) & (errors > reference.TOLERANCE).any(axis=1))):
                world = int(worlds[0])
                cause, why = (
                    _held(batch, lead, link, world, spent[world])
                    if held[world]
                    else _stuck(batch, lead, world)
                )
                place = f" in world {world} ({len(worlds)} of {engine.worlds} have not arrived)" * (
                    engine.worlds > 1
                )
                distance, angle = 1e3 * errors[world]
                sentence = (
                    f"Link {link!r} is {distance:.1f} mm and {angle:.0f} mrad from its target{place}: {why}."
                )
                found[link] = Unreached(cause, sentence)
    return found


def _held(batch: Batch, lead: Lead, link: str, world: int, spent: Array) -> tuple[str, str]:
    """The robot does not follow its reference."""
    if touches := _obstacles(batch, lead.chains[link], world):
        hardest = max(touches, key=lambda touch: float(np.linalg.norm(touch.force)))
        return "contact", f"contact between {hardest.first!r} and {hardest.second!r} is in the way"
    if spent.any():
        return "effort limit", f"the effort limit of {_names(batch, spent)} holds it back"
    return "effort limit", "its joints give way, in their drives or by their backlash"


def _obstacles(batch: Batch, chain: Array, world: int) -> list[Contact]:
    """The contacts between things that these DoFs move against each other."""
    tree, touches = batch.tree, Touches(batch.stage).contacts(world) if batch.stage else []
    movers = {
        name: {body for body in tree.path(frame.body) if chain[tree.bodies[body].dofs[0]]}
        for name, frame in tree.frames.items()
    }
    # A free object that touches only the chain is being carried.
    carried = {name for name, each in batch.model.settings.objects.items() if each.mass is not None}
    carried -= {name for touch in touches if not any(map(movers.get, touch[:2])) for name in touch[:2]}
    return [
        touch
        for touch in touches
        if movers.get(touch.first, set()) != movers.get(touch.second, set()) and carried.isdisjoint(touch[:2])
    ]


def _stuck(batch: Batch, lead: Lead, world: int) -> tuple[str, str]:
    """The reference gets no nearer. A limit is to blame only if it would arrive with none."""
    pinned, only = lead.engine[reference.AT_LIMIT][world] > 0, np.arange(lead.engine.worlds) == world
    if pinned.any() and (lead.interpreted or rehearse(lead, only, reference.LAST_AIM, unlimited=True)[0][0]):
        return "joint limit", f"the joint limit of {_names(batch, pinned)} is in the way"
    return "out of reach", "that is out of reach"


def _names(batch: Batch, dofs: Array) -> str:
    return ", ".join(dict.fromkeys(batch.tree.joints[dof].name for dof in np.flatnonzero(dofs)))
